"""Points and boxes are always honoured."""

import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

import rimline as rl
from rimline.phantoms.objects import ellipse, in_setting, painted

points = st.tuples(st.integers(0, 159), st.integers(0, 199))


@pytest.mark.parametrize("method", ["auto", "published"])
@given(at=st.lists(points, max_size=3, unique=True), avoid=st.lists(points, max_size=3, unique=True))
def test_any_points_are_honoured(method, oval, at, avoid):
    at = [oval.click, *at]
    assume(all(np.abs(np.subtract(a, b)).max() > 1 for a in at for b in avoid))
    found = rl.outline(oval.image, at, avoid=avoid, method=method)
    for choice in (found, *found.alternatives):
        assert all(choice.mask[point] for point in at) and not any(choice.mask[point] for point in avoid)
        assert shapely.LinearRing(choice.curve.polygon(0.01)).is_simple


@pytest.mark.parametrize("method", ["auto", "published"])
def test_a_box_bounds_the_object(method, oval, overlap):
    assert overlap(rl.outline(oval.image, box=(30, 72, 95, 170), method=method).mask, oval.mask) > 0.99
    cut = rl.outline(oval.image, oval.click, box=((30, 72), (95, 140)), method=method)
    assert cut.curve.bounds[3] <= 140 + 1e-6
    assert overlap(cut.mask, oval.mask & (np.arange(200) < 140)) > 0.95


def test_points_choose_between_nested_objects(overlap):
    inner, outer = painted(ellipse((80, 95), 14), (80, 95)), painted(ellipse((78, 100), (40, 50)), (80, 95), seed=1)
    image = inner.image + outer.image
    assert overlap(rl.outline(image, [inner.click, (78, 132)]).mask, outer.mask) > 0.98
    assert overlap(rl.outline(image, inner.click, avoid=(78, 132)).mask, inner.mask) > 0.95


def test_a_rough_mask_gets_better(overlap):
    for seed in range(3):
        phantom = in_setting("cluttered", seed)
        rough = np.kron(phantom.mask[::8, ::8], np.ones((8, 8), bool))
        assert overlap(rl.outline(phantom.image, start=rough).mask, phantom.mask) > 0.97 > overlap(rough, phantom.mask)


@pytest.mark.parametrize("kind", ["at", "avoid"])
def test_a_click_beside_the_boundary_changes_little(kind, overlap):
    for seed in range(3):
        image, _, _, click = in_setting("cluttered", seed)
        first = rl.outline(image, click)
        for point in first.curve.sample(4):
            outwards = (point - first.centroid) / np.linalg.norm(point - first.centroid)
            hints = {"at": [click, point + 2 * outwards]} if kind == "at" else {"avoid": point - 2 * outwards}
            assert overlap(rl.outline(image, **{"at": click} | hints).mask, first.mask) > 0.95


@pytest.mark.parametrize("method", ["auto", "published"])
@pytest.mark.parametrize("step", [(0, 1), (1, 0), (0, -1)])
def test_opposite_points_side_by_side_do_not_cut_the_object_in_two(method, step, overlap):
    phantom = painted(ellipse((20, 100), (50, 35)), (30, 100))
    inside = np.array([0, 128])
    found = rl.outline(phantom.image, [phantom.click, inside], avoid=inside + step, method=method)
    assert found.mask[tuple(inside)] and not found.mask[tuple(inside + step)]
    assert overlap(found.mask, phantom.mask) > 0.95
