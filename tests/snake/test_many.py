import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from rimline import Image, Outline, Spline, outline_many
from rimline.image import Grid
from rimline.phantoms.studies import Blob, cells, field_of, touching_discs
from rimline.snake.walls import separated


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def scores(found, field):
    return [dice(each.mask, field.labels == label) for label, each in enumerate(found, 1)]


def assert_apart(found):
    shapes = [shapely.Polygon(each.curve.polygon(0.001)) for each in found if each.curve]
    assert all(shape.is_valid for shape in shapes)
    assert not any(a.intersects(b) for a, b in itertools.combinations(shapes, 2))
    assert sum(each.mask.astype(int) for each in found).max() <= 1


@pytest.fixture(scope="module")
def crowd():
    field = cells(320, 24)
    return field, outline_many(field.image, field.clicks)


@pytest.mark.parametrize("press", [0, 4, 10])
@pytest.mark.parametrize("seed", range(3))
def test_touching_discs_divide_their_boundary(press, seed):
    discs = touching_discs(press=press, seed=seed)
    found = outline_many(discs.image, discs.clicks)
    assert [each.status for each in found] == ["ok", "ok"]
    assert min(scores(found, discs)) >= 0.95
    assert_apart(found)


def test_each_cell_of_a_field_is_found(crowd):
    field, found = crowd
    assert np.mean(scores(found, field)) > 0.97
    assert min(scores(found, field)) > 0.85
    assert [each.options["at"] for each in found] == [(tuple(click),) for click in field.clicks.tolist()]
    assert all(each.area_std > 0 and (each.uncertainty(16) > 0).all() for each in found)
    assert_apart(found)


def test_order_of_the_clicks_changes_nothing(crowd):
    field, found = crowd
    order = np.random.default_rng(0).permutation(len(found))
    for index, again in zip(order, outline_many(field.image, field.clicks[order]), strict=True):
        np.testing.assert_array_equal(again.curve.control_points, found[index].curve.control_points)


def test_threads_agree(crowd):
    field, found = crowd
    with ThreadPoolExecutor(2) as pool:
        for again in pool.map(lambda _: outline_many(field.image, field.clicks), range(2)):
            assert [each.area for each in again] == [each.area for each in found]


def test_odd_sizes_among_many_alike():
    blobs = [Blob((30 + 45 * (i // 2), 30 + 45 * (i % 2)), 12) for i in range(14)]
    field = field_of([*blobs, Blob((200, 230), 95), Blob((40, 200), 4)], (340, 360))
    assert min(scores(outline_many(field.image, field.clicks), field)) > 0.9


@pytest.mark.parametrize("clicks", [[(50, 60), (50, 60)], [(50, 60), (51, 60.5)], [(45, 52), (54, 68)]])
def test_one_object_goes_to_one_of_its_clicks(clicks):
    field = field_of([Blob((50, 60), 25)], (110, 120))
    found = sorted(outline_many(field.image, clicks), key=lambda each: each.area)
    assert [each.status for each in found] == ["duplicate", "ok"]
    assert dice(found[1].mask, field.labels == 1) > 0.97


def test_clicks_on_nothing_leave_the_objects_alone():
    field = field_of([Blob((40, 40), 18), Blob((40, 100), 18)], (160, 160), noise=0)
    field.image[140:, :20] = np.nan
    *objects, blank, missing = outline_many(field.image, [*field.clicks, (115, 110), (150, 10)])
    assert min(scores(objects, field)) > 0.97
    assert (blank.curve, missing.curve, missing.status) == (None, None, "no-data")


def test_a_nucleus_and_the_cell_around_it():
    cell, nucleus = field_of([Blob((80, 80), 55)], (160, 160), 0.05), field_of([Blob((80, 65), 15)], (160, 160), 0)
    inner, outer = found = outline_many(cell.image + 0.4 * nucleus.image, [(80, 65), (80, 110)])
    assert dice(inner.mask, nucleus.labels > 0) > 0.95
    assert dice(outer.mask, cell.labels > nucleus.labels) > 0.95
    assert_apart(found)


def test_cells_that_show_only_their_membranes():
    rng = np.random.default_rng(0)
    centres = np.argwhere(np.ones((6, 6))) * 32.0 + rng.uniform(10, 22, (36, 2))
    distances, owners = cKDTree(centres).query(np.indices((192, 192)).transpose(1, 2, 0), 2)
    image = np.exp(-(np.diff(distances)[..., 0] ** 2) / 8) + rng.normal(0, 0.1, (192, 192))
    (inner,) = np.nonzero((np.abs(centres - 96) < 64).all(axis=1))
    found = outline_many(image, centres[inner])
    assert np.mean([dice(each.mask, owners[..., 0] == i) for i, each in zip(inner, found, strict=True)]) > 0.85


def test_published_method_keeps_one_of_two_like_answers():
    field = field_of([Blob((40, 40), 18), Blob((40, 100), 18)], (80, 140))
    found = outline_many(field.image, [*field.clicks, (44, 103)], method="published")
    assert [each.status for each in found] == ["ok", "ok", "duplicate"]
    assert min(scores(found[:2], field)) > 0.95


def test_areas_are_physical():
    discs = touching_discs(press=0)
    large, _ = outline_many(Image(discs.image, spacing=(0.5, 0.5), unit="µm"), discs.clicks)
    assert (large.unit, large.area) == ("µm", pytest.approx(math.pi * 15**2, rel=0.03))


def test_progress_rises_to_one_and_cancels(crowd):
    field, shares = crowd[0], []
    outline_many(field.image, field.clicks, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.1 < 1 == shares[-1]
    with pytest.raises(ZeroDivisionError):
        outline_many(field.image, field.clicks, progress=lambda _: 1 / 0)


def test_a_notebook_shows_the_list_as_a_picture(crowd):
    assert "<img" in crowd[1]._repr_html_()


def test_no_points_and_bad_points():
    assert outline_many(np.zeros((9, 9)), []) == []
    with pytest.raises(ValueError, match=r"points=\(4, 12\) lies outside"):
        outline_many(np.zeros((9, 9)), [(1, 1), (4, 12)])


@given(st.lists(st.tuples(st.floats(-0.5, 63.5), st.floats(-0.5, 71.5)), min_size=1, max_size=9), st.integers(0, 9))
def test_any_clicks_give_outlines_that_do_not_overlap(clicks, seed):
    found = outline_many(cells(72, 5, radius=11, seed=seed).image[:64], clicks)
    assert len(found) == len(clicks)
    assert all(math.isfinite(each.area + each.area_std) for each in found)
    assert_apart(found)


def circle(centre, radius, deviation=0.5):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    curve = Spline(np.add(centre, radius * np.column_stack([np.cos(angles), np.sin(angles)])))
    grid, options = Grid((100, 100), (1.0, 1.0)), {"at": (tuple(centre),)}
    return Outline(status="ok", curve=curve, deviations=np.full(128, deviation), grid=grid, options=options)


def test_the_less_certain_curve_gives_way():
    before = [circle((50, 32), 20, 0.1), circle((50, 68), 20, 1.0)]
    after = separated(before, iter)
    sure, unsure = (old.area - new.area for old, new in zip(before, after, strict=True))
    assert unsure > 4 * abs(sure)
    assert after[1].area_std > before[1].area_std
    assert_apart(after)


def test_an_object_within_another_is_cut_out_of_it():
    inner, outer = circle((50, 40), 10), circle((50, 55), 35)
    after = separated([inner, outer], iter)
    assert after[0].area == pytest.approx(inner.area, rel=0.02)
    assert after[1].area == pytest.approx(outer.area - inner.area, rel=0.02)
    assert_apart(after)


@given(st.lists(st.tuples(st.floats(30, 70), st.floats(30, 70), st.floats(1, 25)), min_size=2, max_size=6))
def test_any_curves_are_separated(circles):
    assert_apart(separated([circle((row, col), radius) for row, col, radius in circles], iter))
