"""The region models against SciPy's distributions, and the sums against masks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rimline.phantoms import polygon_mask, random_boundary
from rimline.regions.models import Samples, make_model, moments_of
from rimline.regions.sums import RegionSums
from rimline.splines.scanline import row_crossings


def samples_of(inside, outside):
    inside, outside = np.atleast_2d(np.float32(inside), np.float32(outside))
    return Samples(inside, outside, np.zeros(len(inside)), np.ones(len(inside)))


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("gaussian", stats.norm(40, 9)),
        ("gaussian", stats.multivariate_normal([5, 30, 10], [[4, 1, 0], [1, 9, -2], [0, -2, 3]])),
        ("rayleigh", stats.rayleigh(scale=30)),
        ("poisson", stats.poisson(4)),
        ("gamma", stats.gamma(2.5, scale=7)),
    ],
)
def test_log_densities_agree_with_scipy(name, truth):
    values = truth.rvs(20000, random_state=0)
    samples = samples_of(values.T, values.T)
    model = make_model(name, samples)
    features = model.features(samples.inside)
    moments = moments_of(features)
    total = np.vdot(model.form(moments, True), moments) + model.shared_log_density(features)
    expected = truth.logpmf(values) if name == "poisson" else truth.logpdf(values)
    assert total / len(values) == pytest.approx(expected.mean(), abs=2e-3)
    region = model.region(moments, True)
    assert region.mean == pytest.approx(values.mean(axis=0)) and region.std == pytest.approx(values.std(axis=0))


@given(st.floats(0.01, 100), st.floats(-1000, 1000), st.sampled_from([1, -1]))
def test_the_choice_ignores_scale_shift_and_sign(scale, shift, sign):
    rng = np.random.default_rng(0)
    draws = {"gaussian": rng.normal, "rayleigh": rng.rayleigh, "gamma": lambda s, size: rng.gamma(1.2, s, size)}
    for name, draw in draws.items():
        inside, outside = (sign * scale * (draw(s, size=2000) + shift) for s in (30, 60))
        assert make_model("auto", samples_of(inside, outside)).name == name


@given(st.integers(0, 1000), st.integers(1, 3), st.tuples(st.integers(20, 110), st.integers(20, 110)))
def test_sums_by_crossings_equal_sums_by_mask(seed, channels, shape):
    rng = np.random.default_rng(seed)
    features = rng.normal(3, 2, (channels, *shape)).astype(np.float32)
    features[:, rng.random(shape) < 0.1] = np.nan
    polygon = random_boundary(100, seed)[::20] - 10  # it may leave the image on any side
    expected = moments_of(features[:, polygon_mask(polygon, shape) & ~np.isnan(features[0])])
    assert RegionSums(features).inside(row_crossings(polygon, *shape)) == pytest.approx(expected, abs=1e-6)
