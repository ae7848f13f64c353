import base64
import io
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from matplotlib.colors import to_rgb

import rimline as rl
from rimline import plot
from rimline.image import Source
from rimline.phantoms import mixtures, points, studies
from rimline.plot import colours
from rimline.plot.planes import Plane
from rimline.plot.thumbnails import thumbnail
from rimline.plot.words import with_error
from rimline.scene import as_scene

SPACING = (2.0, 1.0)
CENTRE, RADIUS = (20, 90), 24


def disc():
    """Off-centre in a wide image, and round only in millimetres."""
    rows, cols = np.ogrid[:60, :140]
    inside = np.hypot((rows - CENTRE[0]) * SPACING[0], cols - CENTRE[1]) < RADIUS
    return 100.0 * inside + np.random.default_rng(0).normal(0, 8, inside.shape)


def ball():
    i, j, k = np.ogrid[:16, :40, :50]
    return 100.0 * ((2 * (i - 5)) ** 2 + (j - 25) ** 2 + (k - 14) ** 2 < 64)


MAKERS = {
    "outline": lambda: rl.outline(disc(), CENTRE, spacing=SPACING),
    "nothing": lambda: rl.outline(np.zeros((40, 50)), (5, 5)),
    "outlines": lambda: rl.outline_many(disc(), [CENTRE, CENTRE]),
    "no outlines": list,
    "track": lambda: rl.track(np.stack([disc(), disc(), np.zeros((60, 140))]), CENTRE),
    "empty track": lambda: rl.track(np.zeros((2, 30, 30)), (5, 5)),
    "fit": lambda: rl.fit(points.noisy_points().points),
    "spline": lambda: rl.Spline([(0, 0), (5, 9), (9, 2), (12, 12)], closed=False),
    "front": lambda: rl.evolve(disc(), CENTRE, threshold=12, sigma=2, spacing=SPACING),
    "volume": lambda: rl.evolve(ball(), (5, 25, 14), threshold=10, sigma=1, spacing=(2, 1, 1)),
    "classes": lambda: rl.classify(mixtures.two_sensors(48).image, 2, prior="none"),
    "signal": lambda: rl.classify(disc()[CENTRE[0]], 2, prior="none"),
}


@pytest.fixture(scope="module")
def found():
    return MAKERS["outline"]()


def pixels_of(content):
    return np.asarray(PIL.Image.open(io.BytesIO(content)).convert("RGB")).astype(int)


def panel_of(result, **options):
    """The main panel alone, filling its canvas, as RGB."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    page = Figure(figsize=(7, 6), dpi=100)
    canvas, axes = FigureCanvasAgg(page), page.add_axes((0, 0, 1, 1))
    plot.draw(axes, result, **options)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].astype(int)


def where(pixels, colour):
    return np.argwhere(np.abs(pixels - np.multiply(to_rgb(colour), 255)).max(axis=-1) < 30)


@pytest.mark.parametrize("kind", MAKERS)
def test_every_result_has_a_picture_with_and_without_its_image(kind):
    result = MAKERS[kind]()
    pixels = pixels_of(plot.picture(result))
    assert pixels.min() < 100 < pixels.max()
    unpickled = pickle.loads(pickle.dumps(result))
    assert plot.figure(unpickled).axes
    assert plot.summary(unpickled) == plot.summary(result)
    if kind not in ("spline", "signal", "no outlines"):
        assert ElementTree.fromstring(thumbnail(result)).tag == "svg"


@pytest.mark.parametrize("kind", ["outline", "front"])
def test_a_disc_is_drawn_round_and_on_its_pixels(kind):
    pixels = panel_of(MAKERS[kind]())
    curve = where(pixels, colours.CURVE)
    scale = 5  # 120 × 140 mm on 600 × 700 pixels
    centre = (np.add(CENTRE, 0.5) * SPACING) * scale
    assert np.abs(np.hypot(*(curve - centre).T) - RADIUS * scale).max() < 2 * scale
    assert np.ptp(curve, axis=0).min() > 2 * (RADIUS - 2) * scale
    assert np.argwhere(pixels.min(axis=-1) > 170).mean(axis=0) == pytest.approx(centre, abs=scale)


def test_an_outline_shows_all_its_parts(found):
    other = replace(found, curve=found.curve.transformed(shift=1.0))
    page = plot.figure(replace(found, alternatives=(other,)))
    labels = {text.get_text() for text in page.legends[0].get_texts()}
    assert labels == {"curve", "95% band", "control points", "start", "alternatives", "at"}
    orders, nats = page.axes[-1].lines[0].get_data()
    shortest = min(found.description_lengths.values())
    assert dict(zip(orders, np.add(nats, shortest), strict=True)) == pytest.approx(dict(found.description_lengths))


def test_the_band_is_two_deviations_to_each_side(found):
    import shapely

    wide = replace(found, deviations=np.full(16, 1.5))
    (band,) = (patch for axes in plot.figure(wide).axes for patch in axes.patches)
    assert shapely.Polygon(band.get_xy()).area == pytest.approx(2 * 1.96 * 1.5 * found.curve.length, rel=0.01)


def test_monochrome1_is_shown_with_low_values_white():
    middle = (205, 452)
    plain, inverted = (
        panel_of(rl.outline(rl.Image(disc(), spacing=SPACING, source=Source("a.dcm", inverted=flag)), CENTRE))
        for flag in (False, True)
    )
    assert plain[middle].mean() > 150
    assert plain[middle] + inverted[middle] == pytest.approx([255] * 3, abs=2)


def test_an_image_can_be_put_back(found):
    unpickled = pickle.loads(pickle.dumps(found))
    assert (panel_of(unpickled, image=disc()) == panel_of(found)).all()
    assert (panel_of(unpickled) != panel_of(found)).any()
    with pytest.raises(ValueError, match="was found on"):
        plot.figure(unpickled, image=np.zeros((9, 9)))


def test_only_a_window_of_a_huge_image_is_read(found):
    class Huge:
        shape, ndim, dtype, chunks, spanned = (50_000, 50_000), 2, np.dtype("u1"), None, 0

        def __getitem__(self, window):
            self.spanned += np.prod([side.stop - side.start for side in window])
            return np.broadcast_to(np.uint8(1), self.shape)[window]

    scene = as_scene(Huge(), 2)
    huge = replace(found, scene=scene, grid=scene.grid)
    for result in (huge, [huge], replace(huge, curve=None, start=None, status="no-object")):
        plot.figure(result)
        thumbnail(result)
    assert 0 < scene.data.spanned < 6 * 200**2


def test_a_volume_is_cut_through_its_object():
    page = plot.figure(MAKERS["volume"]())
    places = [axes.get_title().split() for axes in page.axes]
    assert [word for word, _ in places] == ["slice", "row", "col"]
    assert [int(index) for _, index in places] == pytest.approx([5, 25, 14], abs=2)
    assert [axes.get_aspect() for axes in page.axes] == [1, 2, 2]
    assert all(axes.collections for axes in page.axes)


def test_classes_show_each_density_over_its_histogram():
    classes = MAKERS["classes"]()
    graphs = {axes.get_title(): axes for axes in plot.figure(classes).axes}
    for label, channel in np.ndindex(2, 2):
        axes, histogram = graphs[f"class {label}: channel {channel}"], classes.histograms[label][channel]
        assert (axes.patches[0].get_data().values == histogram.observed).all()
        assert (axes.lines[0].get_ydata() == histogram.fitted).all()


def test_a_track_shows_area_against_time_with_errors():
    movie = studies.beating(frames=5, size=96)
    track = rl.track(rl.Image(movie.frames, ("time", "space", "space"), frame_interval=0.04), movie.click)
    axes = plot.figure(track).axes[-1]
    assert axes.get_xlabel() == "time (s)"
    assert axes.lines[0].get_xdata() == pytest.approx(0.04 * np.arange(5))
    assert axes.lines[0].get_ydata() == pytest.approx(movie.areas, rel=0.05)
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        (track.areas + 1.96 * track.area_stds).max()
    )


def test_a_notebook_gets_a_picture_and_users_text_stays_text():
    image = rl.Image(disc(), spacing=SPACING, unit="<b>$\\x$", source=Source("$\\bad$<i>.png"))
    page = rl.outline(image, CENTRE)._repr_html_()
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert "<th" in page and "area" in page
    assert pixels_of(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])).shape[1] > 800


def test_threads_draw_the_same_picture(found):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(plot.picture, [found] * 3)) == {plot.picture(found)}


def test_drawing_leaves_pyplot_alone():
    code = (
        "import sys, rimline.plot; assert 'matplotlib' not in sys.modules\n"
        "rimline.plot.picture([]); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="ndarray"):
        plot.figure(np.zeros((4, 4)))
    with pytest.raises(ValueError, match="'bmp'"):
        plot.picture([], "bmp")


@pytest.mark.filterwarnings("error")
@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", ">i2", "i8", "u8", "f2", "f4", "f8"]).map(np.dtype),
        st.tuples(st.integers(1, 5), st.integers(1, 5), st.just(1)),
    )
)
def test_shades_keep_the_order_of_any_values(data):
    scene = as_scene(data, 2)
    plane = Plane(scene.grid, scene)
    shades, finite = np.atleast_3d(plane.shades(plane.whole()))[..., :1], np.isfinite(data)
    assert (np.diff(shades[finite][np.argsort(data[finite])].astype(int)) >= 0).all()


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1923.3, 113.7, "1923 ± 114"),
        (145.71, 2.44, "145.7 ± 2.4"),
        (0.01234, 0.00051, "0.01234 ± 0.00051"),
        (2.5, 0, "2.5"),
    ],
)
def test_a_value_is_rounded_by_its_error(value, error, text):
    assert with_error(value, error) == text
