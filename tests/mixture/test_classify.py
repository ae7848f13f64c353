"""What `classify` finds on scenes with known truth."""

import numpy as np
import pytest
from scipy import stats

from rimline import classify
from rimline.mixture import DECISIONS, PRIORS
from rimline.phantoms.mixtures import gaussian_classes, mixed_classes, smooth_labels, two_sensors


def wrong(found, truth):
    return np.mean(found.labels != truth)


def wrong_either_way(found, truth):
    """For two classes with equal means, whose order is chance."""
    return min(wrong(found, truth), wrong(found, 1 - truth))


def test_two_sensors_that_differ_only_in_shape():
    image, truth = two_sensors(seed=20)
    found = classify(image, 2, channel_axis=-1)
    assert wrong_either_way(found, truth) < 0.04
    assert [sorted(families) for families in found.families] == [["exponential", "gaussian"]] * 2
    covariances = [np.linalg.inv(model.matrix.T @ model.matrix) for model in found.models]
    assert sorted(c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]) for c in covariances) == pytest.approx([0.3, 0.6], abs=0.04)
    assert wrong_either_way(classify(image, 2, families="gaussian"), truth) > 0.08


def test_three_class_volume():
    image, truth = gaussian_classes(seed=1)
    found = classify(image, 3)
    assert found.status == "ok"
    assert wrong(found, truth) < 0.026
    assert [model.mean for model in found.models] == pytest.approx([0, 1.5, 3], abs=0.05)
    assert [model.std for model in found.models] == pytest.approx([1, 1, 1], abs=0.04)


@pytest.mark.parametrize("decision", DECISIONS)
@pytest.mark.parametrize(("prior", "limit"), [("field", 0.012), ("chain", 0.04), ("none", 0.11)])
def test_each_prior_and_decision(three_classes, prior, limit, decision):
    found = classify(three_classes.image, 3, prior=prior, decision=decision)
    assert wrong(found, three_classes.labels) < limit
    assert found.probabilities.sum(axis=-1) == pytest.approx(1, abs=1e-4)
    if decision == "marginals":
        assert np.array_equal(found.labels, found.probabilities.argmax(axis=-1))


@pytest.mark.parametrize("classes", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("scene", [gaussian_classes, mixed_classes])
def test_the_number_of_classes(scene, classes):
    found = classify(scene((96, 96), classes, separation=2.0, seed=classes).image)
    assert found.classes == classes == min(found.description_lengths, key=found.description_lengths.get)


def test_description_length_is_the_entropy_in_the_callers_units():
    image = np.random.default_rng(0).normal(500, 40, (100, 100))
    assert classify(image).description_lengths[1] / image.size == pytest.approx(stats.norm(0, 40).entropy(), abs=0.05)


def test_a_signal_gives_back_its_chain():
    random = np.random.default_rng(0)
    truth = np.cumsum(random.random(20000) < 0.02) % 2
    found = classify(random.normal(1.5 * truth))
    assert found.classes == 2
    assert wrong(found, truth) < 0.04
    assert found.strength == pytest.approx(2 * np.log(0.98 / 0.02), abs=0.5)
    assert np.mean(1 - found.probabilities.max(axis=-1)) == pytest.approx(wrong(found, truth), rel=0.2)


@pytest.mark.parametrize("prior", PRIORS)
def test_scattered_labels_give_no_strength_and_keep_their_proportions(prior):
    random = np.random.default_rng(0)
    truth = random.random((100, 100)) < 0.1
    found = classify(random.normal(4.0 * truth), 2, prior=prior)
    assert abs(found.strength) < 0.5
    assert wrong(found, truth) < 0.016
    assert found.proportions == pytest.approx([0.9, 0.1], abs=0.015)


def test_speckle_widens_the_reach():
    truth = smooth_labels((160, 160), 2, seed=0, smoothing=10)
    found = classify(np.random.default_rng(1).exponential(3.0**truth), 2)
    assert found.reach > 2
    assert wrong(found, truth) < 0.05
    assert found.families == (("exponential",), ("exponential",))


def test_classes_that_differ_only_in_variance():
    truth = smooth_labels((160, 160), 3, seed=0, smoothing=10)
    found = classify(np.random.default_rng(1).normal(0, 3.0**truth), 3)
    by_spread = np.argsort(np.argsort([model.std for model in found.models]))
    assert np.mean(by_spread[found.labels] != truth) < 0.05


def test_a_rare_class_in_a_large_image():
    truth = np.zeros((700, 900), bool)
    truth[500:516, 300:316] = True
    found = classify(np.random.default_rng(0).normal(6.0 * truth), 2)
    assert np.count_nonzero(found.labels != truth) < 5
    assert found.models[1].mean == pytest.approx(6, abs=0.3)


def test_independent_channels_have_diagonal_matrices(three_channels):
    found = classify(three_channels.image, 3, independent=True, families=["laplace", "gaussian"])
    assert wrong(found, three_channels.labels) < 0.05  # the true channels are correlated
    assert all(np.count_nonzero(model.matrix) == 3 for model in found.models)
    assert {name for names in found.families for name in names} <= {"laplace", "gaussian"}


def test_thick_slices_pull_less():
    image, truth = (array[..., ::8] for array in gaussian_classes((48, 48, 96), 3, 1.5, seed=0))
    assert wrong(classify(image, 3, spacing=(1, 1, 8)), truth) < 0.8 * wrong(classify(image, 3), truth)
