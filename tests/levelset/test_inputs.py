"""Arrays, clicks and starts as users bring them."""

from concurrent.futures import ThreadPoolExecutor

import dask.array
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import rimline as rl
from rimline.phantoms import fronts

CENTRE, RADIUS, CLICK = (38.3, 71.6), 22, (40, 68)
DISC = fronts.draw(fronts.ball(CENTRE, RADIUS), (90, 120), [CLICK], noise=8)
BYTES = np.rint(DISC.image + 60).astype(np.uint8)


def locked(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "image",
    [
        BYTES.astype(">i2"),
        BYTES.astype(np.float16),
        BYTES.astype(np.int64) + 2**40,
        255 - BYTES,
        locked(BYTES.astype(np.float32)),
        np.asfortranarray(BYTES),
        BYTES.astype(np.float32) + 1e6,
        BYTES * 1e-200,
        BYTES * 3.7e300,
        BYTES.astype(np.float32) * np.float32(1e-30),
        BYTES * 0.37 - 11,
        np.dstack([BYTES] * 3),
        dask.array.from_array(BYTES, 32),
        BYTES.tolist(),
    ],
)
def test_every_form_of_an_image_gives_the_same_contour(image):
    before = np.array(image)
    expected, found = rl.evolve(BYTES, CLICK), rl.evolve(image, CLICK)
    assert np.allclose(found.contours[0].points, expected.contours[0].points, atol=0.01)
    assert np.array_equal(np.asarray(image), before)


@pytest.mark.parametrize("unit", [1e-4, 1.0, 300.0])
@pytest.mark.parametrize("method", ["auto", "sparse", "published"])
def test_unequal_spacing_in_any_unit(unit, method):
    rows, cols = np.ogrid[:50, :130]
    image = np.clip(0.5 - fronts.ball((22.3, 41.2), 15)(rows, cols * 0.5), 0, 1)
    front = rl.evolve(image, (22, 80), spacing=(unit, unit / 2), method=method, snap=True)
    assert front.area == pytest.approx(np.pi * (15 * unit) ** 2, rel=0.01)
    assert front.perimeter == pytest.approx(2 * np.pi * 15 * unit, rel=0.01)
    assert front.centroid == pytest.approx((22.3, 82.4), abs=0.15)


def test_threshold_is_intensity_per_unit_length():
    disc = fronts.ramp_disc(64)  # it rises by 100 in 7 pixels
    status = [rl.evolve(disc.image, disc.clicks, threshold=t, sigma=0, spacing=0.5).status for t in (26, 36)]
    assert status == ["ok", "leaked"]


@pytest.mark.parametrize("offset", [0.0, 0.25, 0.5])
def test_thick_slices_give_a_round_ball_of_the_right_volume(offset, error):
    ball = fronts.thick_slice_ball(15, offset)
    front = rl.evolve(ball.image, ball.clicks, spacing=fronts.THICK_SLICES)
    assert front.volume == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.03) and error(ball, front) < 0.35


def test_the_click_decides_between_a_volume_and_channels():
    image = np.dstack([DISC.image] * 8)
    assert (rl.evolve(image, CLICK).ndim, rl.evolve(image, (*CLICK, 4)).ndim) == (2, 3)
    assert rl.evolve(image, direction="shrink", spacing=(1, 1)).ndim == 2
    assert rl.evolve(image, start=np.dstack([DISC.shape(*np.ogrid[:90, :120]) < -9] * 8)).ndim == 3


@pytest.mark.parametrize("direction", ["grow", "shrink"])
@pytest.mark.parametrize("how", ["nan", "inf", "valid", "masked"])
def test_ignored_pixels_are_bridged(how, direction, error):
    bad = np.random.default_rng(1).random(BYTES.shape) < 0.05
    bad[45] = bad[28:38, 64:78] = bad[:, :12] = True
    image = np.where(bad, {"nan": np.nan, "inf": np.inf}.get(how, 1e9), DISC.image)
    image = np.ma.array(image, mask=bad) if how == "masked" else image
    front = rl.evolve(image, CLICK, direction=direction, valid=~bad if how == "valid" else None)
    assert front.status == "ok" and len(front.contours) == 1 and error(DISC, front) < 0.2
    assert np.isfinite(front.phi).all()


def test_valid_cuts_the_object(dice):
    valid = np.broadcast_to(np.arange(120) < 80, BYTES.shape)
    front = rl.evolve(BYTES, CLICK, valid=valid)
    assert not front.mask[~valid].any() and dice(front.mask, DISC.mask & valid) > 0.98


@pytest.mark.parametrize("options", [{}, {"sigma": 1}, {"method": "sparse"}, {"direction": "shrink", "threshold": 1}])
@pytest.mark.parametrize("value", [7.0, np.nan])
def test_an_image_with_nothing_in_it(value, options):
    front = rl.evolve(np.full((30, 40), value), (9, 9), **options)
    assert (front.status, front.area, front.contours) == ("no-object", 0, ())
    assert np.isfinite([*front.phi.ravel(), front.threshold, front.sigma]).all()


@pytest.mark.parametrize(
    "image", [DISC.mask, np.clip(DISC.image, 5, 95), np.pad(DISC.image[:, :105] + 300, ((0, 0), (0, 60)))]
)
def test_noise_free_saturated_and_zero_padded_images(image, error):
    assert error(DISC, rl.evolve(image, CLICK)) < 0.25


def test_a_hot_pixel_changes_nothing(error):
    image = DISC.image.copy()
    image[0, 0] = image[80, 5] = 1e30
    assert error(DISC, rl.evolve(image, CLICK)) < 0.1


@pytest.mark.parametrize(
    ("centre", "radius", "click"),
    [((20.2, 30.4), 2.2, (20, 30)), ((31, 32), 33, (30, 30)), ((5, 40), 20, (0, 40)), ((0, 0), 30, (-0.5, -0.5))],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_objects_that_are_tiny_huge_or_cut(centre, radius, click, sign, dice):
    disc = fronts.draw(fronts.ball(centre, radius), (64, 66), [], noise=3)
    front = rl.evolve(sign * disc.image, click)
    assert front.status == "ok" and dice(front.mask, disc.mask) > (0.85 if radius < 3 else 0.98)
    assert front.area == pytest.approx(front.mask.sum(), abs=0.01 * front.mask.sum() + 3)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(("radius", "tolerance"), [(1.2, 0.3), (2.2, 0.05), (4, 0.03)])
def test_a_small_object_is_not_mistaken_for_its_blur(radius, tolerance, ndim):
    spot = fronts.draw(fronts.ball((20.2, 30.4, 15.1)[:ndim], radius), (64, 66, 30)[:ndim], [], noise=5)
    front = rl.evolve(spot.image, (20, 30, 15)[:ndim])
    found = np.sqrt(front.area / np.pi) if ndim == 2 else np.cbrt(front.volume * 3 / 4 / np.pi)
    assert found == pytest.approx(radius, rel=tolerance)


def test_a_colour_edge_with_no_change_of_brightness(error):
    image = np.dstack([DISC.image, 100 - DISC.image, np.full(BYTES.shape, 50)])
    assert error(DISC, rl.evolve(image, CLICK)) < 0.1


def test_an_object_between_a_darker_and_a_brighter_neighbour(dice):
    image = np.where(DISC.mask, 100.0, np.where(np.arange(120) < 72, 0, 140)) + DISC.image % 1
    assert dice(rl.evolve(image, CLICK).mask, DISC.mask) > 0.97


@pytest.mark.parametrize("click", [(80, 10), (5, 5), (40, 30), (75, 100)])
def test_a_click_on_the_background_gives_a_status(click):
    assert rl.evolve(BYTES, click).status == "no-object"
    assert rl.evolve(BYTES, click, threshold=15, sigma=1).status == "leaked"


@pytest.mark.parametrize("options", [{}, {"threshold": 8, "sigma": 1}])
@pytest.mark.parametrize("offset", [-1, 0, 1])
@pytest.mark.parametrize("width", [1, 7])
def test_a_click_on_the_boundary_finds_the_object(width, offset, options, dice):
    disc = fronts.ramp_disc(100, width)
    assert dice(rl.evolve(disc.image, (49, 82 + offset), **options).mask, disc.mask) > 0.99


@pytest.mark.parametrize(
    "outline",
    [
        shapely.union_all(
            [shapely.Point(40, 25).buffer(15), shapely.Point(42, 85).buffer(15), shapely.box(38, 25, 44, 85)]
        ),
        shapely.union(shapely.Point(40, 25).buffer(18), shapely.Polygon([(33, 25), (47, 25), (40, 90)])),
        shapely.LineString([(40, 25), (15, 25), (15, 55), (65, 55), (65, 85), (35, 85)]).buffer(6),
    ],
    ids=["neck", "spike", "S"],
)
def test_thin_and_bent_shapes_give_one_simple_curve(outline, dice):
    truth = shapely.contains_xy(outline, *np.ogrid[:80, :110])
    front = rl.evolve(truth * 100 + np.random.default_rng(0).normal(0, 5, truth.shape), (40, 25))
    (contour,) = front.contours
    assert dice(front.mask, truth) > 0.96 and shapely.Polygon(contour.points.round(3)).is_valid


SQUARE = np.array([(4.0, 4.0), (4, 123), (123, 123), (123, 4)])


@pytest.mark.parametrize(
    "start", [None, SQUARE, SQUARE[::-1], np.repeat(SQUARE[[0, 1, 2, 3, 0]], 2, axis=0), np.ones((128, 128), bool)]
)
def test_shrinking_splits_around_two_objects(start, error):
    heart = fronts.ventricles()
    front = rl.evolve(heart.image, start=start, direction="shrink")
    assert len(front.contours) == 2 and error(heart, front) < 0.15


def test_shrinking_keeps_the_clicked_piece_and_an_object_that_the_frame_cuts(dice):
    heart = fronts.ventricles()
    assert len(rl.evolve(heart.image, heart.clicks[0], direction="shrink").contours) == 1
    assert dice(rl.evolve(DISC.image[30:], direction="shrink").mask, DISC.mask[30:]) > 0.98


def test_growing_from_a_polygon_or_a_spline(error):
    corners = [(30, 62), (30, 80), (46, 80), (46, 62)]
    for start in (corners, rl.Spline(np.array(corners, float))):
        assert error(DISC, rl.evolve(BYTES, start=start)) < 0.1


class Counted:
    """A lazy array that counts the pixels read from it."""

    chunks = None

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim, self.read = array, array.shape, array.dtype, array.ndim, 0

    def __getitem__(self, window):
        self.read += self.array[window].size
        return self.array[window]


@pytest.mark.parametrize("options", [{}, {"threshold": 15, "sigma": 1}])
@pytest.mark.parametrize(("radius", "share"), [(30, 0.1), (118, 2), (200, 2)])
def test_a_large_image_is_read_only_as_far_as_the_object_needs(radius, share, options, error):
    disc = fronts.draw(fronts.ball((700.3, 400.6), radius), (1100, 1000), [(705, 390)], noise=5)
    image = Counted(disc.image)
    front = rl.evolve(image, disc.clicks, **options)
    assert error(disc, front) < 0.1 and front.mask.sum() == pytest.approx(disc.mask.sum(), rel=0.01)
    assert image.read < share * disc.image.size


def test_threads_agree_with_a_serial_call():
    calls = [{}, {"method": "sparse"}, {"direction": "shrink"}] * 4
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda options: rl.evolve(BYTES, CLICK, **options).phi, calls))
    assert all(np.array_equal(phi, rl.evolve(BYTES, CLICK, **o).phi) for phi, o in zip(found, calls, strict=True))


@pytest.mark.parametrize("method", ["auto", "sparse", "published"])
@pytest.mark.parametrize("direction", ["grow", "shrink"])
@given(data=st.data())
def test_odd_inputs_give_a_consistent_front(method, direction, data):
    shape = data.draw(arrays.array_shapes(min_dims=2, max_dims=2 if method == "published" else 3, max_side=9))
    image = data.draw(arrays.arrays(st.sampled_from(["?", "u1", "i8", "f4", "f8"]), shape))
    click = [data.draw(st.floats(-0.5, n - 0.5)) for n in shape]
    threshold = data.draw(st.sampled_from([None, 1e-300, 1.0, 1e300]))
    sigma = data.draw(st.sampled_from([None, 0.0, 1.0, 1e6]))
    spacing = [data.draw(st.sampled_from([1.0, 0.3, 4.0])) for _ in shape]
    options = {"threshold": threshold, "sigma": sigma, "spacing": spacing, "method": method, "direction": direction}
    with np.errstate(all="raise", under="ignore"):
        front = rl.evolve(image, click, **options)
    assert np.array_equal(front.phi < 0, front.mask) and np.isfinite(front.phi).all()
    assert np.isfinite([value for value in front.measurements().values() if isinstance(value, float)]).all()
    assert front.mask.any() or front.status != "ok"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": (90, 3)}, "outside the 90×120 image"),
        ({"at": None}, "nothing to grow"),
        ({"at": (1, 2, 3)}, "2 coordinates"),
        ({"direction": "out"}, "direction='out'"),
        ({"threshold": 0}, "threshold=0"),
        ({"sigma": np.nan}, "sigma=nan"),
        ({"curvature": -1}, "curvature=-1"),
        ({"gamma": 0.5}, "gamma=0.5"),
        ({"l_max": 0}, "l_max=0"),
        ({"spacing": (1, 5000), "method": "published"}, "too uneven"),
        ({"spacing": (1, 5000), "method": "sparse"}, "too uneven"),
        ({"start": np.zeros((90, 120), bool)}, "start holds no pixel"),
        ({"start": np.ones((5, 5), bool)}, "start has shape"),
        ({"start": [(1, 1), (9, 9)]}, "no polygon"),
        ({"method": "flood", "curvature": 2}, "takes no steps"),
        ({"method": "published", "stop": "soft"}, "stop='soft'"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rl.evolve(BYTES, **{"at": CLICK} | options)


@pytest.mark.parametrize("size", [128, 1000])
def test_an_object_fainter_than_the_noise_is_found(size, dice):
    disc = fronts.draw(fronts.ball((60.3, 70.6), 30), (size, size), [(60, 70)], noise=120)
    assert dice(rl.evolve(disc.image, disc.clicks).mask, disc.mask) > 0.93


def test_a_fortran_ordered_volume_gives_the_same_front():
    ball = fronts.sphere(32)
    found = (rl.evolve(image[:, 2:, :-3], (16, 15, 16)) for image in (ball.image, np.asfortranarray(ball.image, float)))
    assert np.array_equal(*(front.mask for front in found))
