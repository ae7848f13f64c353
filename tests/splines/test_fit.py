import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline, splev, splprep
from skimage.measure import find_contours

from rimline.phantoms import polygon_mask, random_boundary
from rimline.phantoms.points import SHAPES, SPACINGS, noisy_points
from rimline.splines import fit
from rimline.splines.samples import rounding_variance, survey
from rimline.splines.untangle import untangled

METHODS = ("auto", "published")
seeds = st.integers(0, 10**6)


def line(points, closed=True):
    return shapely.LinearRing(points) if closed else shapely.LineString(points)


def distances(a, b, closed=True):
    """From places along each of two polylines to the other."""
    a, b, shares = line(a, closed), line(b, closed), np.linspace(0, 1, 100)
    return np.array([shapely.distance(p.interpolate(shares, normalized=True), q) for p, q in ((a, b), (b, a))])


def errors(found, truth):
    return distances(found.curve.polygon(1e-3), truth, found.curve.closed)


def test_published_is_equations_21_and_25():
    points, lengths = noisy_points("blob", 90).points, {}
    for k in range(4, 61):
        design = BSpline(np.arange(-3, k + 4), np.eye(k)[np.arange(k + 3) % k], 3)(np.arange(90) * k / 90)
        residuals = points - design @ np.linalg.pinv(design) @ points
        lengths[k] = k * np.log(256 * 300) + 90 * np.log(np.sqrt((residuals**2).mean(axis=0).prod()))
    found = fit(points, method="published", image_size=(256, 300))
    assert found.n_control_points == min(lengths, key=lengths.get)
    assert dict(found.description_lengths) == pytest.approx({k: lengths[k] for k in found.description_lengths})


def test_published_recovers_an_exact_spline():
    points = random_boundary(256, 3)[::10]
    found = fit(points, method="published")
    assert found.n_control_points == 11
    assert np.abs(found.residuals).max() < 1e-5


@pytest.mark.parametrize("method", METHODS)
def test_noise_lowers_the_order_and_is_estimated(method):
    clean, noisy = (fit(noisy_points("blob", 400, noise).points, method=method) for noise in (0.2, 3))
    assert noisy.n_control_points < clean.n_control_points
    assert noisy.residual_std == pytest.approx(3, rel=0.12)
    assert min(noisy.description_lengths, key=noisy.description_lengths.get) == noisy.n_control_points


@pytest.mark.parametrize("n", [200, 2000])
def test_is_more_accurate_than_splprep_told_the_noise(n):
    ratios = []
    for seed, shape in enumerate(SHAPES):
        points, truth, closed, noise = noisy_points(shape, n, 1.0, seed, SPACINGS[seed % 3])
        ring = np.vstack([points, points[:1]]) if closed else points
        peer = np.transpose(splev(np.linspace(0, 1, 1000), splprep(ring.T, s=2 * n * noise**2, per=closed)[0]))
        ratios.append(errors(fit(points, closed=closed), truth).mean() / distances(peer, truth, closed).mean())
    assert np.mean(ratios) < 0.9


@pytest.mark.parametrize("shape", ["box", "star", "zigzag"])
def test_exact_corners_stay_sharp(shape):
    points, truth, closed, _ = noisy_points(shape, 200, 0, spacing="uneven")
    found = fit(points, closed=closed)
    assert shapely.hausdorff_distance(line(found.curve.polygon(1e-3), closed), line(truth, closed)) < 0.3
    assert errors(found, truth).mean() < 0.02


def test_a_mask_outline_loses_its_staircase():
    truth = noisy_points("ellipse").truth
    found = fit(find_contours(polygon_mask(truth, (256, 256)), 0.5)[0])
    assert found.n_control_points < 20
    assert errors(found, truth).mean() < 0.1


@given(seeds, st.sampled_from(SHAPES), st.sampled_from([9, 40, 300]), st.sampled_from([1e-9, 0.01, 1e12]))
def test_units_direction_and_start_do_not_matter(seed, shape, n, scale):
    points, _, closed, _ = noisy_points(shape, n, 1.0, seed)
    plain = fit(points, closed=closed)
    order = np.roll(np.arange(n), seed if closed else 0)[::-1]
    other = fit((points[order] + 500) * scale, closed=closed)
    assert other.n_control_points == plain.n_control_points
    np.testing.assert_allclose(other.residuals / scale, plain.residuals[order], atol=1e-4)
    assert np.sqrt((plain.residuals**2).sum(axis=1).mean()) < 8
    assert not closed or other.curve.orientation == -plain.curve.orientation


@pytest.mark.parametrize("method", METHODS)
def test_repeats_a_closing_point_and_storage_do_not_matter(method):
    points = noisy_points("blob", 80, 1.0).points.round()
    index = np.append(np.arange(80).repeat(np.arange(80) % 3 + 1), [0, 0])
    plain, messy = fit(points, method=method), fit(np.asfortranarray(points[index], ">i2"), method=method)
    np.testing.assert_allclose(messy.curve.control_points, plain.curve.control_points)
    np.testing.assert_allclose(messy.residuals, plain.residuals[index])


def test_uneven_points_give_a_smooth_seam():
    points, truth, _, _ = noisy_points("ellipse", 60, 0, spacing="random")
    found = fit(points)
    assert errors(found, truth).max() < 0.3
    np.testing.assert_allclose(found.curve(1 - 1e-9, 1), found.curve(0, 1), atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("closed", [True, False])
def test_four_points_are_interpolated(method, closed):
    found = fit([(0, 0), (10, 0), (10, 6), (0, 6)], closed=closed, method=method)
    assert np.abs(found.residuals).max() < 1e-5
    assert found.curve.is_simple


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [4, 9, 30, 70, 100])
@pytest.mark.parametrize("shape", ["blob", "zigzag"])
def test_a_fixed_order(method, count, shape):
    points, truth, closed, _ = noisy_points(shape, 100, 0.3)
    found = fit(points, closed=closed, method=method, n_control_points=count)
    assert list(found.description_lengths) == [found.n_control_points] == [count]
    assert count < 30 or np.median(errors(found, truth)) < 0.5


@pytest.mark.parametrize("shape", ["blob", "spiral"])
def test_another_degree(shape):
    points, truth, closed, _ = noisy_points(shape, 300, 0.5)
    found = fit(points, closed=closed, degree=2)
    assert found.curve.degree == 2 and errors(found, truth).mean() < 0.25


@given(seeds, st.integers(4, 120), st.booleans())
def test_a_simple_polygon_gives_a_simple_curve(seed, n, closed):
    rng = np.random.default_rng(seed)
    spiky = rng.uniform(0.02, 1, n) * np.exp(2j * np.pi * (np.arange(n) + rng.random(n)) / n)
    assert line(fit(np.column_stack([spiky.real, spiky.imag]), closed=closed).curve.polygon(1e-5), closed).is_simple


def test_a_thin_neck_stays_open():
    x = np.linspace(-1, 1, 60)
    width = (0.001 + np.abs(x) ** 3) * np.sqrt(1.01 - x * x)
    jitter = np.random.default_rng(0).normal(0, 0.02, 60)
    points = np.vstack([np.column_stack([x, jitter + width]), np.column_stack([x, jitter - width])[::-1]])
    found = fit(points)
    assert line(found.curve.polygon(1e-6)).is_simple
    assert found.curve.area == pytest.approx(shapely.Polygon(points).area, rel=0.15)


@pytest.mark.parametrize("closed", [True, False])
def test_the_last_resort_is_the_polygon(closed, monkeypatch):
    monkeypatch.setattr("rimline.splines.untangle._MAX_ROUNDS", 0)
    polygon = np.array([(0.0, 0), (5, 0), (1, 1), (0, 4)])
    curve, t = untangled(polygon, np.zeros(1), 3, closed)
    np.testing.assert_allclose(curve(t), polygon, atol=1e-12)
    assert curve.length == pytest.approx(line(polygon, closed).length)


def test_points_that_cross_keep_their_crossing():
    t = np.linspace(0, 2 * np.pi, 100)
    found = fit(np.column_stack([np.cos(t), np.sin(2 * t)]))
    assert not found.curve.is_simple and np.abs(found.residuals).max() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_straight_line(method):
    found = fit(np.column_stack([np.arange(50), np.full(50, 7)]), closed=False, method=method)
    assert found.n_control_points == 4 and found.curve.length == pytest.approx(49)


def test_threads_agree_and_results_pickle():
    points = noisy_points("star", 500).points
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(fit, [points] * 4):
            assert pickle.loads(pickle.dumps(found)).measurements() == fit(points).measurements()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": [(0, 0), (1, 0), (0, 1)] * 9}, "3 distinct points.*degree=2"),
        ({"points": [(1, 1)] * 5}, "1 distinct point,"),
        ({"points": []}, "shape"),
        ({"points": np.ones((2, 9))}, "transpose"),
        ({"points": [(0, 0), (1,)]}, "real numbers"),
        ({"points": [(0, 0), (1, np.nan)]}, r"points\[1\]"),
        ({"points": np.arange(20).reshape(10, 2)}, "closed=False"),
        ({"points": noisy_points().points * 1e200}, "too large"),
        ({"points": noisy_points().points * 1e-200}, "too small"),
        ({"method": "paper"}, "method='paper'"),
        ({"degree": 0}, "degree=0"),
        ({"n_control_points": 201}, "from 4 to 200"),
        ({"image_size": (0, 5)}, "image_size"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"points": noisy_points().points} | arguments)


def test_only_points_on_a_lattice_count_as_rounded():
    points = noisy_points("blob", 40, 1.0, 1).points
    assert rounding_variance(points, survey(points, True)[1]) == (0, 0)
    scaled = points.round() * (0.7, 1.3) + 0.123
    variances = np.array(rounding_variance(scaled, survey(scaled, True)[1])) * np.ptp(scaled, axis=0).sum() ** 2
    np.testing.assert_allclose(variances, np.array([0.7, 1.3]) ** 2 / 12, rtol=1e-6)


@given(seeds, st.sampled_from(SHAPES), st.integers(100, 400))
def test_the_curve_does_not_stray_in_gaps(seed, shape, n):
    points, truth, closed, _ = noisy_points(shape, n, 0.5, seed, "random")
    assert errors(fit(points, closed=closed), truth).max() < 2 * distances(points, truth, closed).max() + 3


def test_untangling_starts_with_enough_knots():
    polygon = np.array([(0.0, 0), (5, 0), (1, 1), (0, 4)])
    assert untangled(polygon, np.zeros(1), 1, True)[0].is_simple


@pytest.mark.parametrize("degree", [3, 5, 7])
@pytest.mark.parametrize("closed", [True, False])
def test_the_curve_stays_near_any_points(degree, closed):
    for seed in range(30):
        walk = np.random.default_rng(seed).standard_normal((10 + 4 * seed, 2)).cumsum(axis=0)
        reach = max(np.hypot(*np.diff(line(walk, closed).coords, axis=0).T).max() / 2, np.ptp(walk, axis=0).sum() / 20)
        curve = fit(walk, closed=closed, degree=degree).curve
        assert shapely.distance(shapely.points(curve.polygon()), line(walk, closed)).max() < 1.1 * reach
