"""Arrays and clicks as users bring them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

import rimline as rl
from rimline.phantoms.objects import ellipse, painted

pytestmark = pytest.mark.parametrize("method", ["auto", "published"])


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(">i2"),
        lambda a: a.astype(np.float16),
        lambda a: a / 255,
        lambda a: a * 1e-30 + 1e-25,
        lambda a: a * 1e300,
        lambda a: a.astype(np.int64) + 10**12,
        lambda a: 255 - a,
        lambda a: read_only(a.copy()),
        np.asfortranarray,
        lambda a: a.tolist(),
        lambda a: a[..., None],
    ],
)
def test_the_form_of_the_array_does_not_matter(method, convert, oval, distances):
    image = oval.image.clip(0, 255).astype(np.uint8)
    given = convert(image)
    before = np.array(given)
    reference = rl.outline(image, oval.click, method=method)
    assert distances(rl.outline(given, oval.click, method=method), reference.curve.sample(2000)).max() < 0.02
    assert np.array_equal(given, before)


def test_unequal_spacing_gives_physical_lengths(method):
    phantom = painted(ellipse((50, 130), (15, 50)), (50, 130))  # round, at 2 × 0.6 mm
    found = rl.outline(rl.Image(phantom.image, spacing=(2.0, 0.6), unit="mm"), phantom.click, method=method)
    assert found.unit == "mm"
    assert found.area == pytest.approx(np.pi * 30**2, rel=0.02)
    assert found.perimeter == pytest.approx(2 * np.pi * 30, rel=0.01)
    assert found.axes == pytest.approx((60, 60), rel=0.02)
    assert found.centroid == pytest.approx((50, 130), abs=0.1)


@pytest.mark.parametrize("holes", ["scattered", "stripe", "block"])
@pytest.mark.parametrize("mark", ["nan", "inf", "valid"])
def test_ignored_pixels(method, holes, mark, oval, overlap):
    ignored = np.random.default_rng(0).random(oval.mask.shape) < (0.2 if holes == "scattered" else 0)
    ignored[:, 130:134] |= holes == "stripe"
    ignored[100:] |= holes == "block"
    image = np.where(ignored, {"nan": np.nan, "inf": -np.inf, "valid": 1e9}[mark], oval.image)
    found = rl.outline(image, oval.click, valid=~ignored if mark == "valid" else None, method=method)
    assert overlap(found.mask, oval.mask) > 0.98
    assert found.inside.mean == pytest.approx(150, rel=0.02)


@pytest.mark.parametrize("change", ["noise-free", "boolean", "saturated", "padded"])
def test_flat_areas(method, change, oval, distances):
    image = {
        "noise-free": painted(oval.boundary, oval.click, noise=0).image,
        "boolean": oval.mask,
        "saturated": np.minimum(oval.image, 140),
        "padded": np.where(np.arange(200) < 30, 0, oval.image),
    }[change]
    found = rl.outline(image, oval.click, method=method)
    assert found.status == "ok"
    assert distances(found, oval.boundary).mean() < (0.2 if method == "auto" else 0.5)
    assert np.isfinite(found.uncertainty(50)).all()


@pytest.mark.parametrize(
    ("image", "status"),
    [
        (np.full((60, 80), 7), "no-object"),
        (np.full((60, 80), np.nan), "no-data"),
        (np.ones((1, 1)), "no-object"),
        *((np.random.default_rng(seed).normal(size=(90, 120)), "no-object") for seed in range(4)),
    ],
)
def test_nothing_to_find(method, image, status):
    found = rl.outline(image, np.array(image.shape) // 2, method=method)
    assert (found.status, found.curve, found.area, found.mask.any()) == (status, None, 0, False)


@pytest.mark.parametrize("click", [(130, 40), (5, 5), (110, 130)])
def test_a_click_on_plain_background(method, click, oval):
    found = rl.outline(oval.image, click, method=method)
    assert found.status in ("no-object", "background") and not found.mask.any()


@pytest.mark.parametrize(
    ("centre", "radii", "click", "least"),
    [
        ((70.2, 50.4), 3.2, (70, 50), 0.85),
        ((80, 100), (76, 96), (60, 90), 0.99),
        ((80, 100), (86, 106), (60, 90), 0.99),
        ((12, 60), 35, (15, 60), 0.99),
        ((150, 190), 40, (159, 199), 0.99),
    ],
    ids=["tiny", "most of the frame", "cut on all sides", "cut by the top", "cut by a corner"],
)
def test_sizes_and_the_frame(method, centre, radii, click, least, overlap):
    phantom = painted(ellipse(centre, radii), click)
    found = rl.outline(phantom.image, click, method=method)
    assert overlap(found.mask, phantom.mask) > least
    slack = 3 if method == "auto" else 8  # the published model gives partial pixels to the noisier region
    frame = shapely.box(-0.5, -0.5, 159.5, 199.5)
    assert frame.buffer(1e-6).contains(shapely.Polygon(found.curve.sample(500)))
    assert found.area == pytest.approx(
        frame.intersection(shapely.Polygon(phantom.boundary)).area, rel=1 - least, abs=slack
    )


def test_a_colour_edge_of_even_brightness(method, oval, distances):
    noise = np.random.default_rng(0).normal(0, 10, (160, 200, 3))
    found = rl.outline(
        np.where(oval.mask[..., None], (140, 100, 120), (100, 140, 120)) + noise, oval.click, method=method
    )
    assert distances(found, oval.boundary).mean() < 0.2
    assert found.inside.mean == pytest.approx((140, 100, 120), abs=1.5)


@pytest.mark.parametrize("index", range(0, 720, 90))
def test_a_click_on_the_boundary(method, index, oval, overlap):
    assert overlap(rl.outline(oval.image, oval.boundary[index].round(), method=method).mask, oval.mask) > 0.97


def test_threads_agree_with_serial_calls(method, oval):
    def run(offset):
        return rl.outline(oval.image, np.add(oval.click, offset), method=method).curve.control_points

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(a, run(i)) for i, a in enumerate(pool.map(run, range(8))))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": (160, 20)}, r"at=\(160, 20\) lies outside the 160×200 image"),
        ({"at": (np.nan, 20)}, "lies outside"),
        ({"at": (1, 2, 3)}, "needs 2 coordinates"),
        ({"at": "middle"}, "not a point"),
        ({}, "say where the object is"),
        ({"at": (9, 9), "avoid": (9, 9)}, "remove one of the two"),
        ({"at": (9, 9), "box": (20, 20, 40, 40)}, "outside box"),
        ({"box": (20, 20, 40)}, "four numbers"),
        ({"start": np.zeros((160, 200), bool)}, "empty mask"),
        ({"start": np.ones((200, 160), bool)}, "must match"),
        ({"start": [(1, 1), (5, 5), (9, 9)]}, "encloses nothing"),
        ({"at": (9, 9), "model": "cauchy"}, "choose from"),
        ({"at": (9, 9), "spacing": (1, 0)}, "positive"),
        ({"at": (9, 9), "valid": np.ones((3, 3))}, "must match"),
    ],
)
def test_wrong_arguments_are_named(method, arguments, message, oval):
    with pytest.raises(ValueError, match=message):
        rl.outline(oval.image, method=method, **arguments)


def test_wrong_images_are_named(method, oval):
    with pytest.raises(ValueError, match="pass one slice"):
        rl.outline(np.zeros((20, 30, 40)), (5, 5), method=method)
    with pytest.raises(TypeError, match="complex"):
        rl.outline(oval.image * 1j, oval.click, method=method)
    with pytest.raises(ValueError, match="0 or more"):
        rl.outline(oval.image - 100, oval.click, model="rayleigh", method=method)
