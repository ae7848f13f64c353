import subprocess
import sys

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from rimline.splines.arclength import resample
from rimline.splines.banded import solve_banded
from rimline.splines.crossing import find_crossing
from rimline.splines.scanline import fill_polygon, row_crossings

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 20), st.integers(0, 7))
def test_cyclic_solver_agrees_with_a_dense_one(seed, count, width):
    rng = np.random.default_rng(seed)
    band, right = rng.uniform(-1, 1, (count, width + 1)), rng.normal(size=(count, 2))
    band[:, 0] += 2 * width + 2
    dense = np.zeros((count, count))
    for (i, d), value in np.ndenumerate(band):
        dense[i, (i + d) % count] += value / (1 if d else 2)
    np.testing.assert_allclose(solve_banded(band, right), np.linalg.solve(dense + dense.T, right), atol=1e-12)


def test_an_undetermined_unknown_is_zero():
    assert solve_banded(np.array([(2.0, 0), (0, 0), (4, 0)]), np.ones((3, 1))).ravel().tolist() == [0.5, 0, 0.25]


@given(seeds, st.integers(4, 9), st.booleans())
def test_crossings_agree_with_shapely(seed, n, closed):
    for points in np.random.default_rng(seed).random((20, n, 2)):
        line = shapely.LinearRing(points) if closed else shapely.LineString(points)
        assert (find_crossing(points.repeat(2, axis=0), closed)[0] < 0) == line.is_simple


@given(seeds)
def test_row_crossings_sum_the_enclosed_pixels(seed):
    rng = np.random.default_rng(seed)
    triangle, image = rng.uniform(-10, 30, (3, 2)), rng.normal(size=(15, 22))
    inside, mask = shapely.contains_xy(shapely.Polygon(triangle), *np.ogrid[:15, :22]), np.zeros((15, 22), bool)
    fill_polygon(triangle, mask)
    assert (mask == inside).all()
    rows, cols, signs = row_crossings(triangle, 15, 22).T
    total = signs @ np.pad(image.cumsum(axis=1), ((0, 0), (1, 0)))[rows, cols]
    assert total == pytest.approx(image[inside].sum() * (1 if shapely.LinearRing(triangle).is_ccw else -1))


@given(seeds, st.booleans())
def test_resampling_agrees_with_shapely(seed, closed):
    points = np.random.default_rng(seed).random((6, 2)).repeat(2, axis=0)
    line = shapely.LinearRing(points) if closed else shapely.LineString(points)
    expected = shapely.line_interpolate_point(line, np.linspace(0, 1, 17, endpoint=not closed), normalized=True)
    np.testing.assert_allclose(resample(points, 17, closed), shapely.get_coordinates(expected), atol=1e-12)


def test_importing_loads_no_scipy_algorithms():
    code = "import sys, rimline.splines; sys.exit(any(f'scipy.{m}' in sys.modules for m in ('interpolate', 'linalg')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
