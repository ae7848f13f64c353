"""The graph of description length. Importing this module loads Matplotlib."""

from typing import Any

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from rimline.plot import draw_description_lengths

_HEIGHT = 190  # pixels
_DPI = 72  # makes Matplotlib's usual text as small as the panel's


class Graph(FigureCanvasQTAgg):
    def __init__(self) -> None:
        super().__init__(Figure(dpi=_DPI, layout="constrained"))
        self.setFixedHeight(_HEIGHT)
        self._axes, self._result = self.figure.add_subplot(), object()

    def show_result(self, result: Any) -> None:
        if result is self._result:
            return
        self._result = result
        self._axes.clear()
        if hasattr(result, "description_lengths"):
            draw_description_lengths(self._axes, result)
        else:
            self._axes.set_axis_off()
            self._axes.text(0.5, 0.5, "Outlines and classes have a description length.", ha="center")
        self.draw_idle()
