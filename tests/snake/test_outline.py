"""Accuracy of `outline` against known truth."""

import pickle

import numpy as np
import pytest
import shapely
from scipy import ndimage

import rimline as rl
from rimline import phantoms
from rimline.phantoms.objects import SETTINGS, awkward_shape, ellipse, in_setting, painted
from rimline.phantoms.studies import cells

both_methods = pytest.mark.parametrize("method", ["auto", "published"])


@both_methods
@pytest.mark.parametrize(
    ("scene", "limit", "model"),
    [
        (lambda seed: phantoms.gaussian_regions(256, seed, phantoms.FIG6), 0.25, "gaussian"),
        (lambda seed: phantoms.gaussian_regions(256, seed, phantoms.FIG8), 0.42, "gaussian"),
        (lambda seed: phantoms.rayleigh_regions(256, seed), 0.30, "rayleigh"),
    ],
)
def test_the_papers_scenes(method, scene, limit, model, distances):
    errors, covered = [], []
    for seed in range(20, 28):
        phantom = scene(seed)
        found = rl.outline(phantom.image, phantom.click, method=method)
        assert (found.status, found.inside.name) == ("ok", model)
        assert found.inside.mean == pytest.approx(phantom.image[phantom.mask].mean(), rel=0.02)
        assert found.outside.std == pytest.approx(phantom.image[~phantom.mask].std(), rel=0.02)
        assert abs(found.area - shapely.Polygon(phantom.boundary).area) < 4 * found.area_std < 0.03 * found.area
        lengths = found.description_lengths
        assert len(found.curve.control_points) == min(lengths, key=lengths.get)
        errors.append(distances(found, phantom.boundary))
        covered.append(errors[-1] < 1.96 * found.uncertainty(200))
    assert np.mean(errors) < limit
    assert 0.9 < np.mean(covered) < 0.99


@both_methods
@pytest.mark.parametrize(
    ("model", "draw", "parameter", "value"),
    [
        ("poisson", lambda rng, mask: rng.poisson(np.where(mask, 6, 2)), "rate", 6),
        ("gamma", lambda rng, mask: rng.gamma(1.5, np.where(mask, 40, 12)), "shape", 1.5),
        ("rayleigh", lambda rng, mask: rng.rayleigh(np.where(mask, 20, 50)), "scale", 20),
    ],
)
def test_models_are_chosen_and_fitted(method, model, draw, parameter, value, oval, distances):
    image = draw(np.random.default_rng(1), oval.mask)
    for asked in ("auto", model):
        found = rl.outline(image, oval.click, model=asked, method=method)
        assert found.inside.name == model
        assert found.inside.parameters[parameter] == pytest.approx(value, rel=0.1)
        assert distances(found, oval.boundary).mean() < 0.45


@both_methods
def test_generalised_model(method, oval, distances):
    rng = np.random.default_rng(0)
    skewed, normal = rng.exponential(size=oval.mask.shape) - 1, rng.standard_normal(oval.mask.shape)
    image = np.stack([np.where(oval.mask, 1.5 + skewed, normal), np.where(oval.mask, normal, skewed)], axis=-1)
    found = rl.outline(image, oval.click, model="generalised", method=method)
    assert "gaussian" in found.inside.families and set(found.inside.families) != {"gaussian"}
    assert distances(found, oval.boundary).mean() < 0.4


@both_methods
@pytest.mark.parametrize("kind", ["inside", "outside", "mask", "reversed", "spline"])
def test_starts(method, kind, oval, distances):
    start = {
        "inside": ellipse((64, 112), 8),
        "outside": ellipse((62, 120), (50, 65)),
        "mask": np.roll(oval.mask, (4, -5), axis=(0, 1)),
        "reversed": [(40, 90), (40, 150), (85, 150), (85, 90)],
        "spline": rl.Spline(ellipse((60, 120), (35, 50))[::90]),
    }[kind]
    found = rl.outline(oval.image, start=start, method=method)
    assert found.status == "ok"
    assert distances(found, oval.boundary).mean() < 0.2


@both_methods
@pytest.mark.parametrize("name", ["neck", "spike", "s", "c", "square"])
def test_awkward_shapes_give_simple_curves(method, name, overlap):
    phantom = painted(*awkward_shape(name))
    found = rl.outline(phantom.image, phantom.click, method=method)
    assert shapely.LinearRing(found.curve.sample(1000).round(2)).is_simple
    # The published search is local: from one click it does not pass a long neck.
    assert overlap(found.mask, phantom.mask) > (0.6 if (method, name) == ("published", "neck") else 0.97)


@pytest.mark.parametrize("setting", SETTINGS)
def test_hard_settings_also_turned_inverted_and_enlarged(setting, overlap):
    scores = []
    for seed in range(3):
        image, mask, _, (row, col) = in_setting(setting, seed)
        scores += [
            overlap(rl.outline(image, (row, col)).mask, mask),
            overlap(rl.outline(-np.rot90(image), (image.shape[1] - 1 - col, row)).mask, np.rot90(mask)),
            overlap(rl.outline(np.kron(image, np.ones((2, 2))), (2 * row, 2 * col)).mask[::2, ::2], mask),
        ]
    assert np.mean(scores) > (0.9 if setting == "open-sided" else 0.96)


def test_the_band_widens_where_the_edge_is_missing(oval):
    rows, cols = np.ogrid[:160, :200]
    gap = oval.boundary[0]
    haze = 50 + 150 * np.exp(-((rows - gap[0]) ** 2 + (cols - gap[1]) ** 2) / 300)
    noise = np.random.default_rng(0).normal(0, 5, oval.mask.shape)
    found = rl.outline(np.minimum(np.maximum(50 + 100 * oval.mask, haze), 150) + noise, oval.click)
    away = np.linalg.norm(found.curve.sample(200) - gap, axis=1)
    assert found.uncertainty(200)[away < 20].mean() > 2 * found.uncertainty(200)[away > 45].mean()
    assert found.area_std > rl.outline(oval.image, oval.click).area_std


def test_nested_objects_are_alternatives(overlap):
    inner, outer = painted(ellipse((80, 95), 14), (80, 95)), painted(ellipse((78, 100), (40, 50)), (80, 95), seed=1)
    found = rl.outline(inner.image + outer.image, inner.click)
    choices = [found, *found.alternatives]
    assert 2 <= len(choices) <= 4
    for truth in (inner, outer):
        assert max(overlap(choice.mask, truth.mask) for choice in choices) > 0.95


@pytest.mark.parametrize("click", [(78, 132), (55, 90), (100, 110)])
def test_a_click_beside_a_nucleus_gives_the_cell(click, overlap):
    nucleus, cell = painted(ellipse((80, 95), 14), click), painted(ellipse((78, 100), (40, 50)), click, seed=1)
    assert overlap(rl.outline(nucleus.image + cell.image, click).mask, cell.mask) > 0.98


@pytest.mark.parametrize("turn", [0.3, 1.0, 2.2])
def test_a_needle_is_not_fattened(turn, overlap):
    needle = painted(ellipse((130, 140), (100, 5), turn), (130, 140), (260, 290))
    assert overlap(rl.outline(needle.image, needle.click).mask, needle.mask) > 0.96


@pytest.mark.parametrize("radius", [25, 32, 40])
def test_a_like_neighbour_is_left_out_or_taken_whole(radius, overlap):
    left, right = (painted(ellipse((80, 100 + side * 0.9 * radius), radius), (80, 80)) for side in (-1, 1))
    found = rl.outline(np.where(left.mask, left.image, right.image), (80, 100 - radius))
    assert max(overlap(found.mask, left.mask), overlap(found.mask, left.mask | right.mask)) > 0.96


def test_clicks_on_correlated_noise_and_between_cells_rarely_find_anything():
    rng, field = np.random.default_rng(0), cells(256, 24)
    ground = np.argwhere(ndimage.distance_transform_edt(field.labels == 0) > 8)
    blotches = (ndimage.gaussian_filter(rng.normal(size=(150, 170)), sigma) for sigma in np.linspace(0.7, 3, 12))
    found = [rl.outline(image, (70, 90)) for image in blotches]
    found += [rl.outline(field.image, click) for click in rng.choice(ground, 12)]
    assert sum(one.status == "ok" for one in found) <= 2


def test_a_large_object_that_differs_only_in_variance_is_no_body(overlap):
    for seed in range(12):
        phantom = phantoms.gaussian_regions(256, seed, phantoms.FIG8)
        assert overlap(rl.outline(phantom.image, phantom.click).mask, phantom.mask) > 0.98


def test_results_are_immutable_and_pickle(oval):
    found = rl.outline(oval.image, oval.click)
    copy = pickle.loads(pickle.dumps(found))
    assert copy.measurements() == found.measurements() and np.array_equal(copy.mask, found.mask)
    with pytest.raises(ValueError, match="read-only"):
        copy.mask[0, 0] = True
    with pytest.raises(AttributeError):
        copy.status = "other"
