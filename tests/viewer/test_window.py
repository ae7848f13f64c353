"""The plugin in a real window. Mouse and key events enter at the window, as the system's do."""

import math
import shutil
import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest

import rimline
from rimline.viewer.launch import has_display

if not has_display():
    pytest.skip("the window tests need a display; run them under xvfb-run", allow_module_level=True)
napari = pytest.importorskip("napari", reason="the window tests need rimline[viewer]")

from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer  # noqa: E402
from qtpy.QtTest import QTest  # noqa: E402
from qtpy.QtWidgets import QApplication  # noqa: E402

from rimline.io import SUFFIXES  # noqa: E402
from rimline.viewer import dialogs  # noqa: E402

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, SHIFT, CONTROL = (getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Shift", "Control"))
PATIENCE = 120  # seconds; a first call may compile its kernels on a busy machine


class User:
    """Works the window with the mouse and the keys, and waits for what follows."""

    def __init__(self):
        self.viewer = napari.Viewer()
        self.open_panel()
        self.window = self.panel.window()
        self.canvas = self.viewer.window._qt_viewer.canvas.native
        self.window.resize(1200, 800)
        self.window.activateWindow()
        assert QTest.qWaitForWindowExposed(self.window)

    def open_panel(self):
        _, self.panel = self.viewer.window.add_plugin_dock_widget("rimline")
        self.tool = self.panel.tool
        self.wait(lambda: self.panel.isVisible() and not self.tool.worker.job)

    @property
    def results(self):
        return self.tool.session.results

    def wait(self, done=None):
        for _ in range(PATIENCE * 50):
            loop = QEventLoop()  # unlike QTest.qWait, it lets other threads run
            QTimer.singleShot(20, loop.quit)
            loop.exec()
            if done() if done else self.tool.worker.job is None:
                return
        raise TimeoutError

    def add(self, data, **settings):
        layer = self.viewer.add_image(data, **settings)
        self.wait(lambda: self.tool.layer is layer)
        self.viewer.reset_view()
        return layer

    def on_screen(self, world):
        """From the camera alone, so that a fault in the plugin's own conversion cannot cancel."""
        camera, size = self.viewer.scene.camera, np.array([self.canvas.height(), self.canvas.width()])
        y, x = np.rint(np.subtract(world, camera.center[-2:]) * camera.zoom + size / 2).astype(int).tolist()
        return self.canvas.mapTo(self.window, QPoint(x, y))

    def click(self, world, modifier=PLAIN, button=LEFT):
        QTest.mouseClick(self.window.windowHandle(), button, modifier, self.on_screen(world))
        self.wait()

    def drag(self, start, end):
        handle, start, end = self.window.windowHandle(), self.on_screen(start), self.on_screen(end)
        QTest.mousePress(handle, LEFT, PLAIN, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(handle, point)
            self.wait()
        QTest.mouseRelease(handle, LEFT, PLAIN, end)
        self.wait()

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.canvas, key, modifier)
        self.wait()

    def press(self, name):
        self.click_on(self.panel.buttons[name])

    def click_on(self, widget, point=None):
        point = widget.mapTo(self.window, widget.rect().center() if point is None else point)
        QTest.mouseClick(self.window.windowHandle(), LEFT, PLAIN, point)
        self.wait()

    def drawn(self, name="outlines"):
        """A Shapes layer's polygons in the world."""
        layer = self.viewer.layers[name]
        return [np.array([layer.data_to_world(point) for point in ring]) for ring in layer.data]


@pytest.fixture(scope="module")
def window():
    user = User()
    yield user
    user.viewer.close()


@pytest.fixture
def user(window, monkeypatch):
    errors = []
    monkeypatch.setattr("sys.excepthook", lambda kind, error, trace: errors.append(error))  # Qt swallows them
    yield window
    window.viewer.dims.ndisplay = 2
    window.viewer.layers.clear()
    window.wait(lambda: window.tool.layer is None)
    assert not errors


pytestmark = pytest.mark.filterwarnings("error:mouse callback", "error::pytest.PytestUnhandledThreadExceptionWarning")


def middle(ring):
    return (ring.min(axis=0) + ring.max(axis=0)) / 2


def test_click_correct_drag_and_undo_on_a_scaled_and_shifted_layer(user, discs):
    field, (big, small) = discs
    scale, shift = np.array([0.5, 0.25]), np.array([100, -30])
    layer = user.add(field.image, scale=scale, translate=shift, units="mm")

    def world(point):
        return scale * point + shift

    user.click(world(big.centre))
    (ring,) = user.drawn()
    assert np.hypot(*((ring - world(big.centre)) / scale).T) == pytest.approx(big.radius, abs=0.7)
    assert user.results[0].area == pytest.approx(big.area / 8, rel=0.03)
    assert "mm²" in user.panel.figures.text() and "±" in user.panel.table.item(0, 2).text()
    band = user.viewer.layers["error band"]
    assert middle(np.array([band.data_to_world(x) for x in band.vertices])) == pytest.approx(middle(ring), abs=0.5)
    y, x = (np.array(user.on_screen(ring[0]).toTuple()) - user.canvas.mapTo(user.window, QPoint()).toTuple())[::-1]
    patch = user.viewer.screenshot(flash=False)[y - 2 : y + 3, x - 2 : x + 3].astype(int)
    assert (patch[..., 0] - patch[..., 2]).max() > 150, "the screen shows no yellow there"

    user.click(world((44, 68)), CONTROL)
    user.click(world((44, 32)), button=RIGHT)
    user.click(world((20, 50)), SHIFT)
    assert [user.results[0].curve.contains(at) for at in [(44, 68), (44, 32), (20.2, 50)]] == [False, False, True]
    for _ in range(3):
        user.key(Qt.Key.Key_Z, CONTROL)
    assert user.drawn()[0] == pytest.approx(ring)

    centre, handle = user.viewer.scene.camera.center, user.tool.drawing.guides.handles[0]
    target = handle + 0.25 * (handle - big.centre)
    user.drag(world(handle), world(target))
    guides = user.tool.drawing.guides
    assert guides.pinned[0] and guides.handles[0] == pytest.approx(target, abs=0.5)
    assert user.viewer.scene.camera.center == pytest.approx(centre), "dragging a control point must not pan"
    user.click(world(target))
    assert not user.tool.drawing.guides.pinned.any()

    user.drag(world((100, 20)), world((95, 30)))
    assert len(user.results) == 1 and user.viewer.scene.camera.center != pytest.approx(centre)

    user.click(world(small.centre))
    table = user.panel.table
    user.click_on(table.viewport(), table.visualItemRect(table.item(0, 0)).center())
    user.key(Qt.Key.Key_Delete)
    assert table.rowCount() == 1

    layer.scale, layer.translate = (1, 1), (0, 0)
    user.wait()
    assert user.results[0].area == pytest.approx(small.area, rel=0.03)
    assert middle(user.drawn()[0]) == pytest.approx(small.centre, abs=0.5)


@pytest.mark.skipif(not shutil.which("xdotool"), reason="a click from outside the process needs xdotool")
def test_a_click_from_the_x_server_on_a_multiscale_colour_layer(user, discs):
    field, (big, _) = discs
    share = np.clip(field.image, 0, 1)[..., None]
    colours = (share * (170, 90, 60) + (1 - share) * (70, 140, 60)).astype(np.uint8)  # of one brightness
    user.add([colours, colours[::2, ::2]], rgb=True, multiscale=True)
    point = user.window.mapToGlobal(user.on_screen(big.centre))
    subprocess.run(["xdotool", "mousemove", str(point.x()), str(point.y()), "click", "1"], check=True)
    user.wait(lambda: user.panel.table.rowCount())
    assert user.results[0].area == pytest.approx(big.area, rel=0.04)


def test_alternatives_graph_classes_and_labels(user, discs):
    field, (big, small) = discs
    user.add(field.image)
    first, second = (replace(rimline.outline(field.image, blob.centre), alternatives=()) for blob in (big, small))
    user.tool.run("", lambda session, _: session.restore([replace(first, alternatives=(second,))]))
    user.wait()
    user.key(Qt.Key.Key_N)
    assert middle(user.drawn()[0]) == pytest.approx(small.centre, abs=0.5)

    user.panel.graphed.setChecked(True)
    (axes,) = user.panel.graph.figure.axes
    assert list(axes.lines[0].get_xdata()) == sorted(user.results[0].description_lengths)
    user.panel.graphed.setChecked(False)
    user.wait()

    user.press("To labels")
    assert np.mean(user.viewer.layers["labels"].data == (field.labels == 2)) > 0.995
    user.viewer.layers.selection.active = user.viewer.layers["labels"]
    user.viewer.layers["labels"].mode = "pick"
    user.click(big.centre)
    assert len(user.results) == 1, "a click with one of napari's own tools is not ours"

    user.panel.classes.setValue(2)
    user.press("Classify")
    assert np.mean(user.viewer.layers["classes"].data == 1 + (field.labels > 0)) > 0.99
    user.press("Undo")
    assert "classes" not in user.viewer.layers


def test_a_cine_is_tracked_saved_and_reopened(user, drifting, tmp_path):
    import tifffile

    metadata = {"axes": "TYX", "unit": "um", "finterval": 0.1}
    tifffile.imwrite(tmp_path / "cine.tif", drifting.frames, imagej=True, resolution=(2, 2), metadata=metadata)
    user.viewer.open(tmp_path / "cine.tif", plugin="rimline")
    user.wait(lambda: user.tool.session)
    user.viewer.dims.set_current_step(0, 4)
    user.click((20, 24))
    assert user.drawn()[0][0, 0] == 4
    user.press("Track frames")
    assert user.results[0].areas == pytest.approx(drifting.areas / 4, rel=0.06) and user.results[0].unit == "µm"
    user.viewer.dims.set_current_step(0, 1)
    assert set(user.tool.drawing.guides.handles[:, 0]) == {1}

    for action in user.panel.buttons["Save all"].menu().actions()[:2]:  # JSON, and the measurements
        QTimer.singleShot(0, lambda: QApplication.activeModalWidget().accept())
        action.trigger()
        user.wait()
    assert len((tmp_path / "cine_measurements.csv").read_text().splitlines()) == 1 + 6
    before = user.drawn()
    user.viewer.layers.clear()
    user.wait(lambda: user.tool.layer is None)
    user.tool.open(tmp_path / "cine_rimline.json")
    user.wait()
    assert np.concatenate(user.drawn()) == pytest.approx(np.concatenate(before))
    user.viewer.dims.set_current_step(0, 4)
    user.click((20, 32), CONTROL)
    assert not user.results[0][4].curve.contains((40, 64))


def test_a_nifti_volume_shows_its_own_slices_and_then_a_surface(user, ball, tmp_path):
    import nibabel

    nibabel.save(nibabel.Nifti1Image(ball.T, np.diag([1, 1, 2, 1])), tmp_path / "ball.nii")
    user.tool.open(tmp_path / "ball.nii")
    user.wait()
    assert user.viewer.dims.displayed == (0, 1)
    user.viewer.dims.set_point(2, 18)
    user.click((38, 30))
    user.press("Evolve")
    surface = user.viewer.layers["surface 1"]
    assert user.viewer.dims.ndisplay == 3 and surface.visible
    assert np.linalg.norm(surface.vertices * surface.scale - (38, 30, 18), axis=1) == pytest.approx(14, abs=1.5)
    user.viewer.dims.ndisplay = 2
    mask = user.viewer.layers["object 1"]
    assert mask.visible and 2 * mask.data.sum() == pytest.approx(4 / 3 * math.pi * 14**3, rel=0.08)


def test_long_work_shows_progress_and_can_be_cancelled_and_errors_lose_nothing(user, discs, monkeypatch):
    field, (big, small) = discs
    user.add(field.image)
    user.click(big.centre)
    before, threads = user.tool.session.state, []

    def endless(image, classes, progress):
        threads.append(threading.current_thread())
        while not progress.wait(0.01):
            progress(0.4)
        progress(0.4)

    monkeypatch.setattr(rimline, "classify", endless)
    user.panel.buttons["Classify"].click()
    user.wait(lambda: user.panel.progress.isVisible() and user.panel.progress.value() == 40)
    user.press("Cancel")
    assert user.panel.message.text() == "Cancelled." and not user.panel.progress.isVisible()
    assert threads != [threading.main_thread()]

    with monkeypatch.context() as patch:
        patch.setattr(rimline, "outline", lambda *_: 1 / 0)
        user.click(small.centre)
    assert "ZeroDivisionError" in user.panel.message.text() and user.tool.session.state == before

    user.viewer.layers.remove("outlines")
    user.viewer.layers["points"].visible = False
    user.click(small.centre)
    assert len(user.drawn()) == 2 and not user.panel.message.isVisible()

    user.panel.armed.setChecked(False)
    user.click(big.centre)
    user.panel.armed.setChecked(True)
    assert user.tool.session.state.selected == 1


def test_work_stays_with_its_image_layer_when_the_panel_is_closed(user, discs):
    field, (big, small) = discs
    first = user.add(field.image)
    user.click(big.centre)
    second = user.add(field.image[::-1])
    assert user.panel.table.rowCount() == 0
    user.viewer.window.remove_dock_widget(user.panel)
    user.click(small.centre)
    user.viewer.layers.remove(second)
    user.open_panel()
    assert user.tool.layer is first
    assert [layer.name for layer in user.viewer.layers[1:]].count("outlines") == 1
    assert [middle(ring) for ring in user.drawn()] == [pytest.approx(big.centre, abs=0.5)]


def test_the_dialog_offers_every_format():
    assert {suffix for suffixes, _ in dialogs.FORMATS.values() for suffix in suffixes} == set(SUFFIXES)
