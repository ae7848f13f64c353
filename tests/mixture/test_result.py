import json
import pickle

import numpy as np
import pytest

from rimline import classify
from rimline.phantoms.mixtures import mixed_classes


@pytest.fixture(scope="module")
def shapes(disc):
    """A disc, a bar and a speck of one class, in an image with an ignored corner."""
    truth = disc.copy()
    truth[70:80, 10:50] = truth[5:8, 5:8] = True
    image = np.random.default_rng(0).normal(12.0 * truth)
    image[-3:, -3:] = np.nan
    return classify(image, 2, spacing=(0.5, 3.0))


def test_regions_come_largest_first_with_a_mask_and_a_point(shapes, disc):
    large, bar = shapes.regions(1)
    assert np.array_equal(large.mask, disc)
    assert large.mask[large.point]
    assert abs(large.point[0] - 35) <= 1
    assert (bar.pixels, bar.label) == (400, 1)
    assert [region.pixels for region in shapes.regions(-1, min_pixels=1)] == [disc.sum(), 400, 9]
    assert [region.label for region in shapes.regions()] == [0, 1, 1]
    with pytest.raises(ValueError, match="label=2"):
        shapes.regions(2)


def test_the_region_under_a_point(shapes):
    assert shapes.region_at((74.6, 12)).pixels == 400
    with pytest.raises(ValueError, match="ignored pixel"):
        shapes.region_at((89.5, 119.5))
    with pytest.raises(ValueError, match="outside"):
        shapes.region_at((100, 5))


def test_measurements_are_physical_and_plain(shapes, disc):
    measurements = json.loads(json.dumps(shapes.measurements()))
    assert measurements["sizes"][1] == 1.5 * (disc.sum() + 409)
    assert measurements["means"] == pytest.approx([0, 12], abs=0.1)
    assert sum(measurements["proportions"]) == pytest.approx(1)


def test_results_pickle_and_are_read_only(shapes):
    copy = pickle.loads(pickle.dumps(shapes))
    assert copy.measurements() == shapes.measurements()
    assert np.array_equal(copy.probabilities, shapes.probabilities)
    with pytest.raises(ValueError, match="read-only"):
        copy.labels[0, 0] = 1


@pytest.mark.parametrize("quantise", [False, True])
def test_fitted_densities_follow_the_histograms(quantise):
    image, truth = mixed_classes((200, 200), 2, channels=3, separation=6.0, seed=4)
    image = image * [8, 15, 11] + [50, 0, -300]
    image = np.round(image) if quantise else image
    found = classify(image, 2)
    for label in range(2):
        for channel, histogram in enumerate(found.histograms[label]):
            values = image[truth == label, channel]
            expected = np.histogram(values, histogram.edges)[0] / len(values)
            assert np.abs(histogram.observed * np.diff(histogram.edges) - expected).sum() < 0.05
        for histogram in (*found.histograms[label], *found.component_histograms[label]):
            assert np.abs(histogram.observed - histogram.fitted) @ np.diff(histogram.edges) < 0.1
