import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from rimline.regions.families import FAMILIES
from rimline.regions.generalised import Generalised

TRUTHS = {
    "gaussian": stats.norm(),
    "exponential": stats.expon(),
    "gamma": stats.gamma(2.5),
    "rayleigh": stats.rayleigh(),
    "laplace": stats.laplace(),
    "beta": stats.beta(1.5, 2),
}
MIXING = np.array([[1.0, 0.5, 0.2], [0.3, 2.0, -0.6], [-0.4, 0.7, 1.5]])
SOURCES = ("exponential", "laplace", "gaussian")


@pytest.fixture(scope="module")
def sources():
    return np.column_stack([TRUTHS[name].rvs(20000, random_state=seed) for seed, name in enumerate(SOURCES)])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_recognised_and_matches_scipy(family, sign):
    truth = TRUTHS[family]
    model = Generalised.fit(sign * 7 * truth.rvs((20000, 1), random_state=0) + 100)
    assert model.families == (family,)
    x = truth.ppf([0.1, 0.3, 0.6, 0.9])
    assert model.log_density(sign * 7 * x[:, None] + 100) == pytest.approx(truth.logpdf(x) - np.log(7), abs=0.06)
    assert (model.mean, model.std) == pytest.approx((sign * 7 * truth.mean() + 100, 7 * truth.std()), rel=0.03)


def test_the_matrix_undoes_the_mixing(sources):
    model = Generalised.fit(sources @ MIXING.T)
    recovered = np.abs(model.matrix @ MIXING * sources.std(axis=0))
    assert [SOURCES[i] for i in recovered.argmax(axis=1)] == list(model.families)
    assert np.sort(recovered, axis=1) == pytest.approx(np.tile([0, 0, 1], (3, 1)), abs=0.07)
    truth = sum(TRUTHS[name].logpdf(s) for name, s in zip(SOURCES, sources.T, strict=True)).mean()
    assert model.log_density(sources @ MIXING.T).mean() == pytest.approx(truth - np.linalg.slogdet(MIXING)[1], abs=0.05)


def test_the_density_integrates_to_one(sources):
    model = Generalised.fit(sources[:, :2] @ MIXING[:2, :2].T)
    axis = np.arange(-30, 30, 0.05)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    assert np.exp(model.log_density(grid)).sum(dtype=float) * 0.05**2 == pytest.approx(1, abs=0.003)


def test_gaussian_family_is_the_multivariate_normal(sources):
    samples = sources @ MIXING.T
    samples = samples[np.abs(sources).max(axis=1) < 4]
    model = Generalised.fit(samples, families=("gaussian",))
    truth = stats.multivariate_normal(samples.mean(axis=0), np.cov(samples.T))
    near = samples[truth.logpdf(samples) > -8]
    assert model.log_density(near) == pytest.approx(truth.logpdf(near), abs=0.02)
    assert model.n_parameters == 3 + 6


def test_independent_channels_multiply(sources):
    model = Generalised.fit(sources, independent=True)
    alone = sum(Generalised.fit(sources[:, [c]]).log_density(sources[:50, [c]]) for c in range(3))
    assert model.families == SOURCES
    assert model.log_density(sources[:50]) == pytest.approx(alone, abs=0.02)


def test_channel_order_does_not_matter(sources):
    samples = sources @ MIXING.T
    expected = Generalised.fit(samples).log_density(samples[:200])
    for order in itertools.permutations(range(3)):
        shuffled = samples[:, order]
        assert Generalised.fit(shuffled).log_density(shuffled[:200]) == pytest.approx(expected, abs=0.01)


def test_an_outlier_neither_spoils_the_fit_nor_has_zero_likelihood(sources):
    samples = np.append(sources[:, 0], -1e9)[:, None]
    model = Generalised.fit(samples)
    assert model.families == ("exponential",)
    assert model.std == pytest.approx(1, abs=0.03)
    far = model.log_density(np.array([[-2], [-50], [-1e9], [1e300]]))
    assert np.isfinite(far).all()
    assert (np.diff(far) < 0).all()
    assert far[1] == pytest.approx(np.log(1e-3) + stats.cauchy(1).logpdf(-50), abs=0.05)
    assert np.isnan(model.log_density(np.array([[np.nan]]))).all()


def test_tied_levels_claim_no_more_than_certainty():
    model = Generalised.fit(np.array([[5]] * 990 + [[4], [6]] * 5, np.uint8))
    assert np.exp(model.log_density(np.arange(11)[:, None])).sum() == pytest.approx(1, abs=0.01)


def test_rescaling_and_pickling(sources):
    model, scale, offset = Generalised.fit(sources), np.array([2.0, 0.5, 3.0]), np.array([1.0, -4.0, 0.0])
    moved = pickle.loads(pickle.dumps(model.rescaled(scale, offset)))
    expected = model.log_density(sources[:50]) - np.log(3)
    assert moved.log_density(sources[:50] * scale + offset) == pytest.approx(expected, abs=1e-4)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=6), elements=st.floats(-1e6, 1e6, width=32)))
def test_any_few_samples_have_a_finite_density(samples):
    assert np.isfinite(Generalised.fit(samples).log_density(samples)).all()


def test_wrong_shapes_are_refused(sources):
    with pytest.raises(ValueError, match="samples has shape"):
        Generalised.fit(np.empty((0, 2)))
    with pytest.raises(ValueError, match="3 channels"):
        Generalised.fit(sources).log_density(np.zeros((4, 2)))
