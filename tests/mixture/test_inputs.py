"""Images as users bring them."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes, integer_dtypes

from rimline import Image, classify
from rimline.mixture import DECISIONS, IGNORED, PRIORS
from rimline.phantoms.mixtures import smooth_labels


def test_channel_order_changes_only_the_names(three_channels):
    first = classify(three_channels.image, 3)
    assert np.mean(first.labels != three_channels.labels) < 0.02
    for order in itertools.permutations(range(3)):
        found = classify(three_channels.image[..., order], 3)
        renamed = np.argsort([model.mean[order[0]] for model in first.models])
        assert np.array_equal(renamed[found.labels], first.labels)
        for model, label in zip(found.models, renamed, strict=True):
            assert model.matrix == pytest.approx(first.models[label].matrix[:, order])


@pytest.mark.parametrize("scale", [[1e-200, 3.0, 7e150], [0.37, 1100.0, 12.5]])
def test_units_do_not_matter(three_channels, scale):
    first, shift = classify(three_channels.image, 3), np.array([-40, 1000, 3]) * scale
    found = classify(three_channels.image * np.array(scale) + shift, 3)
    assert np.mean(found.labels != first.labels) < 0.001
    for model, expected in zip(found.models, first.models, strict=True):
        assert (model.mean - shift) / scale == pytest.approx(expected.mean, abs=0.01)


def test_dtype_layout_and_inversion(three_classes):
    image = np.round(three_classes.image * 12 + 60).astype(np.uint8)
    image.flags.writeable = False
    expected = classify(image, 3).labels
    for same in (image.astype(">i2"), np.asfortranarray(image.astype(float)), image.tolist()):
        assert np.mean(classify(same, 3).labels != expected) < 0.001
    assert np.mean(classify(255 - image, 3).labels != 2 - expected) < 0.003


def test_where_the_channels_are(three_channels):
    image = three_channels.image
    expected = classify(image, 3, channel_axis=2).labels
    first = np.moveaxis(image, -1, 0)
    assert np.array_equal(classify(image, 3).labels, expected)
    assert np.array_equal(classify(first, 3, channel_axis=0).labels, expected)
    assert np.array_equal(classify(Image(first, ("channel", "space", "space")), 3).labels, expected)
    assert np.array_equal(classify(Image(first, ("time", "space", "space")), 3, channel_axis=0).labels, expected)
    assert np.array_equal(classify(image[:, :, None], 3).labels, expected[..., None])
    assert classify(image, 2, spacing=(1, 1, 5)).labels.shape == image.shape


def with_outliers(image):
    image = image.copy()
    image[5, 5], image[60, 9] = 1e30, -1e4
    return image


@pytest.mark.parametrize(("prior", "limit"), [("field", 0.02), ("chain", 0.05), ("none", 0.13)])
@pytest.mark.parametrize(
    "spoil",
    [
        with_outliers,
        lambda image: np.round(image + 20).astype(np.uint8),
        lambda image: image.clip(-0.5, 6.5),
        lambda image: np.dstack([image] * 3),
        lambda image: np.dstack([image, np.full_like(image, 255)]),
    ],
    ids=["outliers", "ties", "saturated", "repeated channels", "constant channel"],
)
def test_flawed_images(three_classes, spoil, prior, limit):
    found = classify(spoil(three_classes.image), 3, prior=prior)
    assert np.mean(found.labels != three_classes.labels) < limit


def test_a_blank_background_is_one_class(three_classes):
    found = classify(np.where(three_classes.labels == 0, 0, three_classes.image + 10))
    assert found.classes == 3
    assert np.array_equal(found.labels == 0, three_classes.labels == 0)


@pytest.mark.parametrize("prior", PRIORS)
def test_a_noise_free_image_is_given_back(prior):
    truth = smooth_labels((60, 70), 5, smoothing=3)
    assert np.array_equal(classify(truth, prior=prior).labels, truth)


def test_few_photons_and_flipped_bits_are_noise(disc):
    random = np.random.default_rng(0)
    for image in (random.poisson(np.where(disc, 3, 0.2)), disc ^ (random.random(disc.shape) < 0.1)):
        assert np.mean(classify(image, 2).labels != disc) < 0.005


@pytest.mark.parametrize("prior", PRIORS)
def test_ignored_pixels_have_no_class_and_no_say(three_classes, disc, prior):
    image, valid = three_classes.image, ~disc[:72, :100]
    found = classify(np.where(valid, image, 1e6), 3, valid=valid, prior=prior)
    assert np.array_equal(found.labels == IGNORED, ~valid)
    assert not found.probabilities[~valid].any()
    assert found.counts.sum() == valid.sum()
    for same in (np.where(valid, image, np.nan), np.where(valid, image, np.inf), np.ma.array(image, mask=~valid)):
        assert np.array_equal(classify(same, 3, prior=prior).labels, found.labels)


def test_statuses(disc):
    assert classify(np.full((20, 30), 7), 2).status == "constant"
    found = classify(disc, 4)
    assert found.status == "fewer-classes"
    assert np.array_equal(found.labels, disc)


@given(
    arrays(floating_dtypes() | integer_dtypes(), array_shapes(max_dims=4, max_side=5)),
    st.none() | st.integers(1, 4),
    st.sampled_from(PRIORS),
    st.sampled_from(DECISIONS),
)
def test_any_small_array_gives_a_sound_result(image, classes, prior, decision):
    finite = np.isfinite(image).all(axis=-1) if image.ndim == 4 else np.isfinite(image)
    if not finite.any():
        with pytest.raises(ValueError, match="no pixel"):
            classify(image, classes, prior=prior)
        return
    found = classify(image, classes, prior=prior, decision=decision)
    assert np.array_equal(found.labels >= 0, finite)
    assert found.probabilities.sum(axis=-1) == pytest.approx(finite.astype(float), abs=1e-4)
    assert np.isfinite([found.strength, *found.description_lengths.values()]).all()
    means = [np.atleast_1d(model.mean)[0] for model in found.models]
    assert means == sorted(means)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": 0}, "classes=0"),
        ({"classes": 33}, "from 1 to 32"),
        ({"prior": "potts"}, "prior='potts'"),
        ({"decision": "map"}, "decision='map'"),
        ({"families": ["cauchy"]}, "families='cauchy'"),
        ({"families": []}, "families="),
        ({"channel_axis": 2}, "channel_axis=2"),
        ({"seed": -1}, "seed=-1"),
        ({"valid": np.ones((3, 3))}, "valid has shape"),
        ({"valid": np.zeros((8, 9))}, "no pixel"),
        ({"image": np.zeros((2,) * 5)}, "4 spatial axes"),
        ({"image": np.broadcast_to(np.uint8(0), (1024,) * 3)}, "over the limit"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        classify(**{"image": np.zeros((8, 9))} | arguments)


def test_a_fraction_of_a_class_is_refused():
    with pytest.raises(TypeError, match=r"classes=2\.5"):
        classify(np.zeros((8, 9)), 2.5)


def test_threads_and_repeats_agree(three_classes):
    def run(seed):
        return classify(three_classes.image, 3, decision="annealing", seed=seed)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, [0, 1, 0, 1]))
    for found, expected in zip(results, [run(0), run(1)] * 2, strict=True):
        assert np.array_equal(found.labels, expected.labels)
        assert np.array_equal(found.probabilities, expected.probabilities)
    assert not np.array_equal(results[0].probabilities, results[1].probabilities)


def test_progress_rises_to_one_and_can_cancel(three_classes):
    seen = []
    classify(three_classes.image, 3, progress=seen.append)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)
    assert max(np.diff(seen)) < 0.5

    def cancel(done):
        if done > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        classify(three_classes.image, 3, progress=cancel)


def test_the_ends_of_float64(disc):
    found = classify(np.where(disc, 1e308, -1e308))
    assert np.array_equal(found.labels, disc)
    assert [model.mean for model in found.models] == pytest.approx([-1e308, 1e308])
