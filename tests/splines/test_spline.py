import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from rimline.splines import Spline

seeds = st.integers(0, 10**6)


def blob(seed, degree=3, closed=True, free=False):
    """An off-centre, star-shaped curve in either direction; with `free`, uneven knots and one corner."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:: rng.choice([-1, 1])]
    points = (40, 55) + rng.uniform(12, 38, (12, 1)) * np.column_stack([np.cos(angles), 1.3 * np.sin(angles)])
    steps = rng.uniform(0.5, 2, 12 if closed else 12 - degree)
    steps[1:degree] = 0
    return Spline(points, degree, closed, np.append(0, steps.cumsum()) - 3 if free else None)


@given(seeds, st.integers(1, 5), st.booleans(), st.booleans())
def test_points_and_derivatives_agree_with_scipy(seed, degree, closed, free):
    curve = blob(seed, degree, closed, free)
    t = np.random.default_rng(seed).uniform(curve.breaks[0] - 0.1, curve.breaks[-1] + 0.1, (5, 7))
    for derivative in range(degree + 1):
        expected = curve.to_scipy()(t, derivative)
        np.testing.assert_allclose(curve(t, derivative), expected, atol=1e-9 * np.abs(expected).max())


def test_samples_end_on_the_ends_or_short_of_the_seam():
    corners = [(0, 0), (4, 0), (4, 2), (0, 2)]
    np.testing.assert_allclose(Spline(corners, 1).sample(4), corners)
    np.testing.assert_allclose(Spline(corners, 3, closed=False).sample(3), [(0, 0), (3, 1), (0, 2)])


@given(seeds, st.integers(1, 5), st.booleans())
def test_region_agrees_with_shapely(seed, degree, free):
    curve = blob(seed, degree, free=free)
    t = np.union1d(curve.parameters(20000), curve.breaks[:-1])
    oracle = shapely.Polygon(curve.to_scipy()(t))
    assert curve.area == pytest.approx(oracle.area, rel=1e-5)
    assert curve.length == pytest.approx(oracle.length, rel=1e-5)
    np.testing.assert_allclose(curve.centroid, oracle.centroid.coords[0], atol=1e-3)
    np.testing.assert_allclose(curve.bounds, oracle.bounds, atol=1e-3)
    assert curve.is_simple == oracle.is_valid
    rows, cols = np.nonzero(curve.mask((60, 70)) != shapely.contains_xy(oracle, *np.ogrid[:60, :70]))
    assert (shapely.distance(shapely.points(rows, cols), oracle.exterior) < 1e-3).all()


def test_length_of_an_open_curve():
    curve = blob(0, closed=False)
    speed = curve.to_scipy().derivative()
    assert curve.length == pytest.approx(quad(lambda t: np.hypot(*speed(t)), 0, 1, points=curve.breaks)[0])


def test_moments_of_a_distant_tilted_rectangle():
    axes = np.array([(0.8, 0.6), (0.6, -0.8)])
    curve = Spline(np.array([(-6, -1.5), (6, -1.5), (6, 1.5), (-6, 1.5)]) @ axes + 1e6, 1)
    np.testing.assert_allclose(curve.second_moments, axes.T @ np.diag([12, 0.75]) @ axes, atol=1e-8)
    lengths, directions = curve.principal_axes
    np.testing.assert_allclose(lengths, 4 * np.sqrt([12, 0.75]))
    np.testing.assert_allclose(directions, axes, atol=1e-9)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_circle_has_outward_normals_and_positive_curvature(direction):
    angles = direction * np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = Spline((3, 9) + 5 * np.column_stack([np.cos(angles), np.sin(angles)]))
    np.testing.assert_allclose(circle.normals(37), (circle.sample(37) - (3, 9)) / 5, atol=1e-3)
    np.testing.assert_allclose(circle.curvature(37), 0.2, rtol=1e-3)


def test_a_curve_that_stands_still_has_finite_normals():
    square = Spline(np.repeat([(0, 0), (4, 0), (4, 4), (0, 4)], 3, axis=0))
    np.testing.assert_allclose(np.hypot(*square.normals(24).T), 1)
    assert square.is_simple and square.area == pytest.approx(16)
    dot = Spline(np.ones((4, 2)))
    assert np.isfinite([*dot.curvature(5), *dot.normals(5).flat, *dot.centroid, *dot.polygon().flat]).all()
    assert not dot.is_simple and not dot.mask((3, 3)).any()


@given(seeds, st.integers(1, 5), st.booleans(), st.sampled_from([1.0, 0.01]))
def test_polygon_keeps_its_tolerance_and_the_corners(seed, degree, closed, tolerance):
    curve = blob(seed, degree, closed, free=True)
    polygon = curve.polygon(tolerance)
    line = shapely.LinearRing(polygon) if closed else shapely.LineString(polygon)
    assert shapely.distance(shapely.points(curve.sample(500)), line).max() <= tolerance
    assert np.abs(polygon - curve(curve.breaks[1])).sum(axis=1).min() < 1e-9


@given(seeds, st.integers(1, 5), st.booleans())
def test_clipping_agrees_with_shapely(seed, degree, free):
    curve, rng = blob(seed, degree, free=free), np.random.default_rng(seed)
    box = (*rng.uniform((0, 5), (38, 53)), *rng.uniform((42, 57), (80, 105)))
    parts = shapely.get_parts(shapely.Polygon(curve.polygon(1e-5)) & shapely.box(*box))
    clipped = curve.clipped(box)
    assert (shapely.Polygon(clipped.polygon(1e-5)) ^ max(parts, key=shapely.area)).area < 0.01
    assert clipped.is_simple and clipped.orientation == curve.orientation
    assert clipped.clipped(box) is clipped
    tighter = (box[0], box[1], box[2] - 1, box[3])  # three sides coincide with the first cut
    expected = shapely.get_parts(shapely.Polygon(clipped.polygon(1e-5)) & shapely.box(*tighter))
    assert clipped.clipped(tighter).area == pytest.approx(shapely.area(expected).max(), abs=0.01)


def test_clipping_into_parts_around_the_box_and_beside_it():
    arch = Spline([(0, 0), (10, 0), (10, 9), (0, 9), (0, 7), (8, 7), (8, 3), (0, 3)], 1)
    assert arch.clipped((-1, -1, 5, 20)).area == pytest.approx(15)
    assert arch.clipped((-1, -1, 5, 20), keep=(2, 8)).area == pytest.approx(10)
    assert arch.clipped((1, 1, 4, 2)).bounds == pytest.approx((1, 1, 4, 2))
    with pytest.raises(ValueError, match="no part"):
        arch.clipped((1, 4, 5, 6))


def test_a_figure_of_eight_is_not_simple():
    assert not Spline([(0, 0), (4, 0), (0, 5), (5, 4)]).is_simple


def test_is_immutable_and_pickles():
    points = blob(0).control_points.copy()
    curve = pickle.loads(pickle.dumps(Spline(points).transformed((2, 3), (1, -1))))
    np.testing.assert_allclose(curve.sample(9), blob(0).sample(9) * (2, 3) + (1, -1))
    with pytest.raises(ValueError, match="read-only"):
        curve.control_points[0] = 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"control_points": np.zeros((2, 5))}, "shape"),
        ({"control_points": np.full((5, 2), np.nan)}, "finite"),
        ({"degree": 0}, "degree=0"),
        ({"knots": [0, 1]}, "need 6"),
        ({"knots": [0, 2, 1, 3, 4, 5]}, "never falling"),
        ({"knots": [0, 1, 1, 1, 1, 2]}, "at most 3 times"),
        ({"knots": [0, 0, 1, 2, 2, 2]}, "at most 3 times"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        Spline(**{"control_points": np.eye(5, 2)} | arguments)
