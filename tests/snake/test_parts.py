"""The kernels of `outline` against independent implementations."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import rimline as rl
from rimline.phantoms import polygon_mask, random_boundary
from rimline.proposals import network
from rimline.proposals.planes import binned, depth_of, stretch
from rimline.proposals.tracing import trace_mask
from rimline.snake import handles
from rimline.snake.climb import polygon_of, stations
from rimline.snake.order import project

seeds = st.integers(0, 10_000)


@given(seeds)
def test_a_traced_mask_is_its_largest_part_without_holes(seed):
    mask = np.random.default_rng(seed).random((17, 23)) < 0.6
    labels, _ = ndimage.label(mask)
    largest = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    polygon = trace_mask(mask)
    assert shapely.LinearRing(polygon).is_simple and shapely.LinearRing(polygon).is_ccw
    assert np.array_equal(polygon_mask(polygon, mask.shape), ndimage.binary_fill_holes(largest, np.ones((3, 3))))


@pytest.mark.parametrize("count", [4, 11, 150])
def test_projection_is_least_squares(count):
    polygon = random_boundary(256, 3)
    ring = shapely.LinearRing(polygon)
    t = np.arange(4 * count) / (4 * count)
    points = shapely.get_coordinates(shapely.line_interpolate_point(ring, t, normalized=True))
    design = np.column_stack([rl.Spline(np.outer(unit, (1, 0))).to_scipy()(t)[:, 0] for unit in np.eye(count)])
    assert project(polygon, count) == pytest.approx(np.linalg.lstsq(design, points)[0], abs=1e-6)


def test_stations_lie_on_the_spline():
    control = random_boundary(200, 1)[::250].copy()
    table = stations(control, 1.0)
    curve = rl.Spline(control)
    assert polygon_of(table) == pytest.approx(curve.to_scipy()((table[:, -2] + table[:, -1]) / len(control)))
    assert table[:, 4].sum() == pytest.approx(curve.length, rel=1e-4)


@given(seeds)
def test_planes(seed):
    rng = np.random.default_rng(seed)
    plane, rows, cols = rng.random((12, 18), np.float32), rng.uniform(-2, 14, 7), rng.uniform(-2, 20, 9)
    expected = ndimage.map_coordinates(plane, np.meshgrid(rows, cols, indexing="ij"), order=1, mode="nearest")
    assert stretch(plane, rows, cols) == pytest.approx(expected, abs=1e-5)
    assert binned(plane, 3, 0) == pytest.approx(plane.reshape(4, 3, 6, 3).mean(axis=(1, 3)), abs=1e-5)
    polygon = random_boundary(40, seed)[::50].copy()
    inside = polygon_mask(polygon, (40, 36))
    distance = shapely.distance(shapely.points(*np.indices(inside.shape)), shapely.LinearRing(polygon))
    assert depth_of(polygon, inside, 6.0) == pytest.approx(np.minimum(distance, 6) * np.where(inside, 1, -1), abs=1e-4)


@pytest.mark.parametrize("taps", [1, 3])
def test_convolution(taps):
    rng = np.random.default_rng(0)
    x = np.pad(rng.standard_normal((8, 8, 5), np.float32), ((1, 1), (1, 1), (0, 0)))
    weight, bias = rng.standard_normal((taps, taps, 5, 32), np.float32), rng.standard_normal(32, np.float32)
    out = np.zeros((10, 10, 32), np.float32)
    network._convolve(x, weight, bias, 0.0, out)
    seen = x if taps == 3 else x[1:-1, 1:-1]
    expected = np.concatenate([signal.correlate(seen, weight[..., o], "valid") for o in range(32)], axis=-1) + bias
    assert out == pytest.approx(np.pad(np.maximum(expected, 0), ((1, 1), (1, 1), (0, 0))), abs=1e-4)


def test_a_pinned_point_stays_and_the_rest_refits(oval, distances):
    found = rl.outline(oval.image, oval.click)
    edited = handles(found) + 1.5
    edited[0] += (edited[0] - found.centroid) * 0.4
    adjusted = rl.adjust(oval.image, found, edited, pinned=[0])
    assert np.array_equal(handles(adjusted)[0], edited[0]) and len(handles(adjusted)) == len(edited)
    errors = distances(adjusted, oval.boundary)
    assert errors.max() > 4 and np.median(errors) < 0.4
    with pytest.raises(ValueError, match="crosses itself"):
        rl.adjust(oval.image, found, edited[[1, 0, *range(2, len(edited))]][::-1], pinned=[0])


def test_only_windows_of_a_lazy_array_are_read(oval, distances):
    class Huge:
        shape, ndim, dtype, chunks, read = (50_000, 50_000), 2, np.dtype(float), (512, 512), 0

        def __getitem__(self, window):
            rows, cols = (np.arange(*part.indices(50_000)) - 30_000 for part in window)
            self.read = max(self.read, np.ptp(rows), np.ptp(cols))
            inside = ((rows >= 0) & (rows < 160))[:, None] & (cols >= 0) & (cols < 200)
            return np.where(inside, oval.image[np.ix_(rows % 160, cols % 200)], 50.0)

    image = Huge()
    found = rl.outline(image, np.add(oval.click, 30_000))
    assert distances(found, oval.boundary + 30_000).mean() < 0.1
    assert 100 < image.read < 1200
