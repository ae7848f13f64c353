"""From the release of the mouse button to the painted contour, band and measurements, on a 1024² image.

Needs a display: `xvfb-run -a -s "-screen 0 1400x900x24" python benchmarks/viewer.py`.
"""

import harness  # isort: skip

import statistics
import time

import numpy as np
from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer
from qtpy.QtTest import QTest

from rimline import Image
from rimline.phantoms.studies import cells
from rimline.viewer.launch import open_window
from rimline.viewer.warmup import warm_up

TARGET_MS = 100
CLICKS = 20
PAUSE_MS = 300  # between clicks; a quick hand
#: Name, radius of the objects, and the number that are outlined before the timed clicks.
SCENES = (("objects 80 px wide", 40, 0), ("objects 140 px wide", 70, 0), ("beside 200 earlier objects", 16, 200))


def pause(milliseconds=PAUSE_MS):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def timed_click(panel, point):
    """Wall and processor seconds until the first frame after the result has been put on the screen."""
    window, camera = panel.window(), panel.viewer.scene.camera
    canvas = panel.viewer.window._qt_viewer.canvas.native
    y, x = (point - camera.center[-2:]) * camera.zoom + np.array([canvas.height(), canvas.width()]) / 2
    where, loop = canvas.mapTo(window, QPoint(round(x), round(y))), QEventLoop()
    QTest.mousePress(window.windowHandle(), Qt.MouseButton.LeftButton, pos=where)
    pause()

    def on_result():
        canvas.frameSwapped.connect(loop.quit)

    panel.tool.worker.finished.connect(on_result)
    wall, processor = time.perf_counter(), time.process_time()
    QTest.mouseRelease(window.windowHandle(), Qt.MouseButton.LeftButton, pos=where)
    loop.exec()
    spent = time.perf_counter() - wall, time.process_time() - processor
    panel.tool.worker.finished.disconnect(on_result)
    canvas.frameSwapped.disconnect(loop.quit)
    return spent


def measure(panel, name, radius, earlier):
    field = cells(1024, earlier + CLICKS, radius)
    panel.viewer.layers.clear()
    panel.tool.show_image(Image(field.image), [])
    session, plane = panel.tool.session, panel.tool.plane
    panel.tool.run("", lambda *_: [session.click(plane, tuple(point)) for point in field.clicks[:earlier]])
    while panel.tool.worker.job:
        pause()
    times = []
    for point in field.clicks[earlier:]:
        pause()
        if not any(item.contains(plane, point) for item in session.state.items):  # that click would only select
            before = panel.tool.drawing.outlines.nshapes
            times.append(timed_click(panel, point))
            assert panel.tool.drawing.outlines.nshapes == before + 1, "the click drew nothing"
    wall, processor = 1000 * np.array(times).T
    figures = (wall[0], statistics.median(wall), wall.max(), statistics.median(processor))
    return name, len(wall), f"≤ {TARGET_MS}", *(f"{figure:.0f}" for figure in figures)


def main():
    panel = open_window()
    panel.window().resize(1400, 900)
    while warm_up().is_alive():
        pause()
    rows = [measure(panel, *scene) for scene in SCENES]
    header = (
        "click to painted contour, 1024²",
        "clicks",
        "target ms",
        "first",
        "median",
        "slowest",
        "processor, median",
    )
    harness.print_table(header, rows)
    panel.viewer.close()


if __name__ == "__main__":
    main()
