"""The dock widget: buttons, keys and words. `Tool` and `Session` do the work."""

import html
from collections.abc import Callable, Iterator
from typing import Any

import napari
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from rimline.mixture.options import MAX_CLASSES
from rimline.plot import colours, summary
from rimline.viewer import dialogs, gestures, layers, places
from rimline.viewer.table import ObjectTable
from rimline.viewer.tool import Tool
from rimline.viewer.warmup import warm_up

_HELP = (
    "<b>Click</b> inside an object. To correct it, <b>Shift-click</b> what it missed, <b>Ctrl-click</b> what it "
    "should leave out, or <b>drag</b> a blue point."
)
_TICK_MS = 150  # work that ends sooner shows no progress bar
_STEPS = 100
_WIDTH = 340  # pixels; holds a row of the table
_SHOWN_OF_A_FRAME = ("status", "area", "perimeter", "axes")


class Panel(QWidget):
    """While the panel is on show and "Click" is ticked, clicks and keys on the canvas go to it."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy that wraps each layer anew, so that no layer would be itself twice.
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.tool = Tool(self.viewer)
        self.buttons: dict[str, QPushButton] = {}
        self.graph: Any = None
        self._keys: dict[str, Callable[[], Any]] = {"Escape": self.tool.worker.cancel}
        self._listed: list[Any] = []
        self._build()
        self._keys["Backspace"] = self._keys["Delete"]  # the only one of the two on a Mac's keyboard
        self.buttons["Open…"].setFixedWidth(self.buttons["Open…"].sizeHint().width() + self.fontMetrics().height())
        self._ticks = QTimer(self, interval=_TICK_MS)
        self._ticks.timeout.connect(self._show_progress)
        self.tool.worker.started.connect(self._ticks.start)
        self.tool.changed.connect(self._show_state)
        self.tool.moved.connect(self._show_selected)
        self.tool.said.connect(self._say)
        self._show_state()
        warm_up()

    def _build(self) -> None:
        run, button = self.tool.run, self._button
        self.images = QComboBox()
        self.images.setToolTip("The image layer to work on")
        self.images.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.images.activated.connect(lambda index: self.tool.use(self._listed[index]))
        self.armed = _box("Click", "Untick to leave clicks and keys to napari")
        self.armed.setChecked(True)
        self.armed.toggled.connect(self._listen)
        self.movie = _box("The first axis is time", "Otherwise it runs through the slices of a volume")
        self.movie.clicked.connect(self.tool.set_movie)
        self.table = ObjectTable()
        self.table.cellClicked.connect(lambda row, _: self.tool.select(row))
        self.figures = QLabel(wordWrap=True, textInteractionFlags=Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.classes = QSpinBox(maximum=MAX_CLASSES)
        self.classes.setSpecialValueText("auto")
        self.classes.setToolTip("The number of classes")
        self.graphed = _box("Description length", "Against the number of control points or classes")
        self.graphed.toggled.connect(self._show_selected)
        self.progress = QProgressBar()
        self._busy = _row(self.progress, button("Cancel", "Stop this work (Esc)", self.tool.worker.cancel))
        self._busy.hide()

        self._column = column = QVBoxLayout(self)
        for widget in (
            _row(self.images, button("Open…", "An image, or results saved as JSON", self._open), self.armed),
            self.movie,
            QLabel(_HELP, wordWrap=True),
            _row(
                button("Next", "The next alternative", lambda: run("Refining", lambda s, _: s.next_alternative()), "N"),
                button("Undo", "Undo", lambda: run("Undoing", lambda s, _: s.undo()), "Control-Z"),
                button("Redo", "Redo", lambda: run("Redoing", lambda s, _: s.redo()), "Control-Shift-Z"),
                button("Delete", "Remove the object", lambda: run("Deleting", lambda s, _: s.delete()), "Delete"),
            ),
            _row(
                button("Track frames", "Follow the outline through time", lambda: self._track("time")),
                button("Track slices", "Follow the outline through the slices", lambda: self._track("slices")),
                button("Evolve", "Grow a front from the clicks; it keeps holes, and fills volumes", self._evolve),
            ),
            _row(
                button("Separate", "Outline this plane's objects together, so that none overlap", self._separate),
                button("Classify", "Divide the image into classes", self._classify),
                self.classes,
            ),
            self._busy,
            self.table,
            self.message,
            self.figures,
            self.graphed,
            _row(
                self._save_button("Save all", only_selected=False),
                self._save_button("Save selected", only_selected=True),
                button("To labels", "Paint all objects into a new Labels layer", self._to_labels),
            ),
        ):
            column.addWidget(widget, stretch=widget is self.table)
        self.setMinimumWidth(_WIDTH)

    def _button(self, text: str, tip: str, action: Callable[[], Any], key: str = "") -> QPushButton:
        self.buttons[text] = button = QPushButton(text)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the canvas
        button.setToolTip(f"{tip} ({key.replace('Control', 'Ctrl').replace('-', '+')})" if key else tip)
        button.clicked.connect(lambda: action())
        self._keys |= {key: action} if key else {}
        return button

    def _save_button(self, text: str, only_selected: bool) -> QPushButton:
        button = self._button(text, "Choose a format", lambda: None)
        button.setMenu(menu := QMenu(button))
        for format in dialogs.FORMATS:
            menu.addAction(f"{format}…").triggered.connect(lambda *_, format=format: self._save(format, only_selected))
        return button

    def showEvent(self, event: Any) -> None:
        self.tool.start()
        self._listen(self.armed.isChecked())

    def hideEvent(self, event: Any) -> None:
        self._listen(False)
        self.tool.stop()

    def _listen(self, on: bool) -> None:
        callbacks = self.viewer.mouse_drag_callbacks
        if on == (self._on_press in callbacks):
            return
        (callbacks.append if on else callbacks.remove)(self._on_press)
        for key, action in self._keys.items():
            self.viewer.bind_key(key, (lambda _, action=action: action()) if on else None, overwrite=True)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        yield from gestures.on_press(self.tool, event)

    def _track(self, through: str) -> None:
        self.tool.run("Tracking", lambda session, progress: session.track(through, progress))

    def _evolve(self) -> None:
        def show_surface(message: str | None) -> str | None:
            if not (session := self.tool.session) or not (item := session.state.item) or not item.is_solid:
                return message
            self.viewer.dims.ndisplay = 3
            return message or "Drag to turn it. Ctrl+Y goes back to the slices."

        self.tool.run("Evolving", lambda session, progress: session.evolve(progress), show_surface)

    def _separate(self) -> None:
        if plane := self.tool.plane:
            self.tool.run("Separating", lambda session, progress: session.separate(plane, progress))

    def _classify(self) -> None:
        if plane := self.tool.plane:
            count = self.classes.value() or None
            self.tool.run("Classifying", lambda session, progress: session.classify(plane, count, progress))

    def _to_labels(self) -> None:
        if drawing := self.tool.drawing:
            self.tool.run("Painting", lambda session, _: session.labels(), drawing.add_labels)

    def _open(self) -> None:
        if path := dialogs.ask_to_open(self):
            self.tool.open(path)

    def _save(self, format: str, only_selected: bool) -> None:
        source = self.tool.session and self.tool.session.image.source
        path, content = dialogs.ask_to_save(self, source.path if source else "", format)
        if path:
            self.tool.run("Saving", lambda session, _: session.save(path, content, only_selected=only_selected))

    def _say(self, message: str, failed: bool) -> None:
        shown = message, f"color: {colours.AVOID if failed else colours.CURVE}"
        if shown != (self.message.text(), self.message.styleSheet()):
            self.message.setText(shown[0])
            self.message.setStyleSheet(shown[1])
        self.message.setVisible(bool(message))

    def _show_progress(self) -> None:
        job = self.tool.worker.job
        self._busy.setVisible(job is not None)
        if job is None:
            self._ticks.stop()
            return
        share = job.progress.share
        self.progress.setMaximum(0 if share is None else _STEPS)
        self.progress.setValue(round(_STEPS * (share or 0)))
        waiting = (
            " The first use after installing compiles the kernels." if share is None and warm_up().is_alive() else ""
        )
        self._say("Cancelling…" if job.progress.is_set() else f"{job.label}…{waiting}", False)

    def _show_state(self) -> None:
        session, layer = self.tool.session, self.tool.layer
        self._listed = self.tool.images
        if [one.name for one in self._listed] != [self.images.itemText(i) for i in range(self.images.count())]:
            self.images.clear()
            self.images.addItems([one.name for one in self._listed])
        self.images.setCurrentIndex(self._listed.index(layer) if layer in self._listed else -1)
        items, item = (session.state.items, session.state.item) if session else ((), None)
        timed = bool(session and places.has_frames(session.image))
        solid = bool(session and len(session.image.shape) == 3)
        self.movie.setVisible(bool(session) and layers.can_be_movie(layer))
        self.movie.setChecked(timed)
        self.movie.setEnabled(not items)
        self.buttons["Track frames"].setVisible(timed)
        self.buttons["Track slices"].setVisible(solid)
        self.buttons["Evolve"].setText("Evolve in 3D" if solid else "Evolve")
        others = len(getattr(item.result, "alternatives", ())) if item else 0
        self.buttons["Next"].setText(f"Next ({item.choice + 1}/{others + 1})" if item and others else "Next")
        outlined = item and item.kind == "outline" and item.rings
        usable = {
            "Next": others,
            "Undo": session and session.can_undo,
            "Redo": session and session.can_redo,
            "Delete": item,
            "Track frames": outlined,
            "Track slices": outlined,
            "Evolve": item and item.kind in ("outline", "track"),
            "Separate": sum(one.is_one_click for one in items) > 1,
            "Classify": session,
            "Save all": items,
            "Save selected": item,
            "To labels": any(one.kind != "classes" for one in items),
        }
        for name, condition in usable.items():
            self.buttons[name].setEnabled(bool(condition))
        self.table.show_session(session)
        self._show_selected()
        if self.tool.worker.job is None:
            self._show_progress()

    def _show_selected(self) -> None:
        item = self.tool.session.state.item if self.tool.session else None
        result = item and item.result
        lines = summary(result) if item else []
        if item and item.kind == "track" and (plane := self.tool.plane) and plane in item.outlines:
            result = item.outlines[plane]
            lines += [(f"{name} here", text) for name, text in summary(result) if name in _SHOWN_OF_A_FRAME]
        rows = (
            f"<tr><td>{html.escape(name)}&nbsp;&nbsp;</td><td>{html.escape(text)}</td></tr>" for name, text in lines
        )
        self.figures.setText(f"<table>{''.join(rows)}</table>")
        if self.graphed.isChecked():
            self._graph().show_result(result)
        if self.graph is not None:
            self.graph.setVisible(self.graphed.isChecked())

    def _graph(self) -> Any:
        if self.graph is None:
            from rimline.viewer.graph import Graph

            self.graph = Graph()
            self._column.insertWidget(self._column.indexOf(self.graphed) + 1, self.graph)
        return self.graph


def _box(text: str, tip: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip)
    return box


def _row(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, stretch=not isinstance(widget, QCheckBox))
    return row
