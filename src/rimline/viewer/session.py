"""The editing state: the objects of one image, the selection, and the history."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rimline
from rimline.image import Image
from rimline.io.forms import is_track
from rimline.plot.words import counted
from rimline.viewer import edits, places, saved
from rimline.viewer.edits import Point
from rimline.viewer.items import Item
from rimline.viewer.places import Place
from rimline.viewer.progress import Progress

# States share the objects that did not change, so a step costs one result; a volume's may be megabytes.
_MAX_UNDO = 100
_MAX_LABEL_PIXELS = 2**30  # a gigabyte or two; only a lazy image is larger
_DOUBTFUL = 0.3  # an error of this share of the area is too large to pass over
_ADVICE = {
    "no-object": "Nothing stands out here. Shift-click a second point inside to insist.",
    "background": "This looks like background. Click inside an object, or Shift-click a second point to insist.",
    "no-data": "The image has no values here.",
    "hints-not-met": "No smooth curve obeys all the points. Undo the last one, or drag a control point.",
    "not-converged": "The search did not settle; check the result.",
    "lost": "The object was lost on the way. Shift-click it where it is missing.",
    "leaked": "The front leaked out of the object. Press N for an alternative, or undo.",
    "fewer-classes": "The image holds fewer classes than were asked for.",
}


class State(NamedTuple):
    """Objects are numbered from 1 in this order, as `save` numbers them. Classes come after all objects."""

    items: tuple[Item, ...] = ()
    selected: int | None = None

    @property
    def item(self) -> Item | None:
        return None if self.selected is None else self.items[self.selected]


class Session:
    """What the user has done to one image.

    Each command replaces `state` in one step when it succeeds, and returns a sentence for the user, or None. One that
    raises changes nothing. Any thread may read `state`; commands must come one at a time.

    Examples
    --------
    >>> from rimline import Image, phantoms
    >>> phantom, plane = phantoms.gaussian_regions(), Place((None, None))
    >>> session = Session(Image(phantom.image))
    >>> _ = session.click(plane, phantom.click)
    >>> [result.status for result in session.results]
    ['ok']
    """

    def __init__(self, image: Image) -> None:
        if len(image.shape) < 2:
            raise ValueError(f"the image has the shape {image.shape}; the viewer needs two or three spatial axes")
        self.image = places.with_source(image, "")
        self.state = State()
        self._past: list[State] = []
        self._future: list[State] = []

    @property
    def results(self) -> list[Any]:
        return [item.result for item in self.state.items]

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def click(self, plane: Place, point: Point) -> str | None:
        """Select the object at a point or, if there is none or it is selected already, outline a new one."""
        image, (items, selected) = self._plane(plane, point), self.state
        under = [i for i, item in enumerate(items) if item.contains(plane, point)]
        if under and selected not in under:
            self.select(under[-1])
            return None
        found = rimline.outline(image, point)
        for i in under:
            if items[i].kind == "front" or edits.overlap(found, items[i].outlines[plane]) > edits.SAME_OBJECT:
                self.select(i)
                return f"This is object {i + 1}. Shift-click adds a point inside it, and Ctrl-click one outside."
        if selected is not None and items[selected].kind == "outline" and not items[selected].rings:
            items = items[:selected] + items[selected + 1 :]  # a click that found nothing was not insisted on
        return self._add(items, [(found, plane)])

    def add_point(self, plane: Place, point: Point, inside: bool, progress: Progress | None = None) -> str | None:
        """Correct the selected object with a point inside or outside it."""
        image, item = self._plane(plane, point), self.state.item
        if item is None or item.kind == "classes" or not (plane in item.outlines or item.place.holds(plane)):
            return self.click(plane, point) if inside else "Click inside an object first, then outside it."
        if item.kind == "outline":
            return self._change(edits.with_point(image, item.result, point, inside))
        if item.kind == "front" and inside:
            return self._evolve(item.place, np.vstack([item.clicks("at"), plane.lift(point)]), progress)
        if item.kind == "front":
            raise ValueError("A front takes no outside points. Press N for an alternative.")
        frames, frame = places.part(self.image, item.place), self._frame_of(item, plane)
        return self._change(edits.retracked(frames, item.result, frame, point, inside, progress))

    def next_alternative(self) -> str | None:
        item = self._selected()
        result = edits.next_alternative(item.result)
        count = len(result.alternatives) + 1
        choice = (item.choice + 1) % count
        if choice and item.kind == "outline":
            result = edits.polished(places.part(self.image, item.place), result)
        self._change(result, choice=choice)
        return f"Choice {choice + 1} of {count}."

    def drag(self, plane: Place, handle: int, point: Point | None) -> str | None:
        """Pin a control point of the selected object at `point`, or with None set it free, and refit the rest."""
        item = self._selected()
        if plane not in item.outlines:
            raise ValueError("The selected object has no control points in this plane.")
        found = edits.dragged(places.part(self.image, plane), item.outlines[plane], handle, point)
        if item.kind == "track":
            found = edits.with_frames(item.result, {self._frame_of(item, plane): found})
        return self._change(found, choice=item.choice)

    def track(self, through: str | None = None, progress: Progress | None = None) -> str | None:
        """Follow the selected outline through "time" or "slices"; by default through time, if there is any."""
        item = self._selected()
        if item.kind != "outline" or not item.rings:
            raise ValueError("A track starts from an outline. Click inside the object first.")
        along = self._track_axis(through)
        if (frame := item.place.index[along] if along is not None else None) is None or along is None:
            raise ValueError("A track runs through the file's own frames or slices. Click the object in one of those.")
        place = item.place.moved(along, None)
        track = edits.tracked(places.part(self.image, place), item.result, frame, progress or Progress())
        return self._change(track, place=place, along=along)

    def evolve(self, progress: Progress | None = None) -> str | None:
        """Grow a front from the selected object's inside points: in 3D, if the image is a volume."""
        item = self._selected()
        clicks = item.clicks("at")
        if not len(clicks):
            raise ValueError("A front starts from a point. Click inside the object first.")
        volume = places.volume_of(self.image, Place.through(clicks[0], ()))
        return self._evolve(volume, [at for at in clicks if volume.holds(Place.through(at, ()))], progress)

    def classify(self, plane: Place, classes: int | None = None, progress: Progress | None = None) -> str | None:
        """Classify the image, or the volume, in the frame that holds `plane`."""
        volume = places.volume_of(self.image, self._checked(plane))
        result = rimline.classify(places.part(self.image, volume), classes, progress=progress)
        others = [item for item in self.state.items if (item.kind, item.place) != ("classes", volume)]
        return self._add(others, [(result, volume)])

    def separate(self, plane: Place, progress: Progress | None = None) -> str:
        """Outline the plane's objects again, together, so that none overlap. Those that were corrected stay."""
        items = [item for item in self.state.items if item.is_one_click and item.place == plane]
        if len(items) < 2:
            raise ValueError("Separating needs two or more objects in this plane that each came from one click.")
        clicks = [item.result.options["at"][0] for item in items]
        outlines = rimline.outline_many(places.part(self.image, plane), clicks, progress=progress)
        new = {item: replace(item, result=found).prepared() for item, found in zip(items, outlines, strict=True)}
        self._commit(self.state._replace(items=tuple(new.get(item, item) for item in self.state.items)))
        return f"Outlined together: {counted(found.status for found in outlines)}."

    def select(self, index: int | None) -> None:
        if index is not None and not 0 <= index < len(self.state.items):
            raise ValueError(f"There is no object {index + 1}.")
        self.state = self.state._replace(selected=index)

    def delete(self) -> None:
        item = self._selected()
        self._commit(State(tuple(other for other in self.state.items if other is not item)))

    def undo(self) -> str | None:
        return self._step(self._past, self._future, "undo")

    def redo(self) -> str | None:
        return self._step(self._future, self._past, "redo")

    def save(self, path: str | Path, content: str | None = None, *, only_selected: bool = False) -> str:
        """Write all objects, or the selected one. Classes go along only into JSON, since no other format holds both."""
        items = [self._selected()] if only_selected else list(self.state.items)
        if not items:
            raise ValueError("There is nothing to save. Click inside an object first.")
        objects = [item for item in items if item.kind != "classes"]
        results = [item.result for item in (objects if objects and not saved.is_saved(path) else items)]
        rimline.save(results[0] if len(results) == 1 else results, path, content=content)
        return f"Saved {path}." + " To save the classes, select them." * (len(results) < len(items))

    def restore(self, results: Iterable[Any]) -> str:
        """Add results that were found in this image earlier. They are measured at the image's present scale."""
        placed = [(result, saved.place_of(self.image, result)) for result in results]
        measured = [(self._measured(result, place), place) for result, place in placed]
        self._add(self.state.items, measured)
        same_scale = np.allclose(measured[0][0].grid.spacing, placed[0][0].grid.spacing)
        return "Opened." if same_scale else "Opened, and measured anew: this image has another scale than was saved."

    def fits(self, image: Image) -> bool:
        """Whether an image has the frames, slices, rows and columns of this one."""
        return (image.frames, image.shape) == (self.image.frames, self.image.shape)

    def recalibrate(self, image: Image) -> None:
        """Go on with an image of the same axes but another scale or other values, and measure everything anew."""
        if not self.fits(image):
            raise ValueError(f"image has the axes {places.extent(image)}, not {places.extent(self.image)}")
        self.image = places.with_source(image, "")
        anew = functools.cache(lambda item: replace(item, result=self._measured(item.result, item.place)))
        self._past, self._future, (self.state,) = (
            [State(tuple(map(anew, state.items)), state.selected) for state in states]
            for states in (self._past, self._future, [self.state])
        )
        for item in self.state.items:
            item.prepared()

    def labels(self) -> np.ndarray:
        """Each object's number in its pixels. Where objects overlap, the earlier one wins."""
        items, shape = self.state.items, places.extent(self.image)
        if math.prod(shape) > _MAX_LABEL_PIXELS:
            raise ValueError(f"Labels of the shape {shape} would fill the memory. Save the contours instead.")
        labels = np.zeros(shape, np.min_scalar_type(len(items)))
        for label, item in reversed(list(enumerate(items, 1))):
            if item.kind == "front":
                labels[item.place.window][item.result.mask] = label
            for place, found in item.outlines.items():
                if found.curve:
                    labels[place.window][found.curve.mask(found.grid.shape)] = label
        return labels

    def _evolve(self, volume: Place, clicks: Any, progress: Progress | None) -> str | None:
        at = np.array(clicks)[:, volume.axes]
        front = rimline.evolve(places.part(self.image, volume), at, cancel=progress)
        if progress:
            progress()
        if front.status == "no-object":
            raise ValueError("The front found no closed edge around the click, so the object stays as it is.")
        return self._change(front, place=volume, along=None)

    def _measured(self, result: Any, place: Place) -> Any:
        return saved.measured_in(places.part(self.image, place), result)

    def _track_axis(self, through: str | None) -> int | None:
        timed = places.has_frames(self.image)
        return (0 if timed else None) if through == "time" or (timed and not through) else places.slice_axis(self.image)

    @staticmethod
    def _frame_of(item: Item, plane: Place) -> int:
        if plane not in item.outlines:
            raise ValueError("Correct a track in one of the frames or slices that it runs through.")
        return list(item.outlines).index(plane)

    def _checked(self, place: Place) -> Place:
        if not all(at is None or 0 <= at < n for at, n in zip(place.index, places.extent(self.image), strict=True)):
            raise ValueError("The image does not reach this slice or frame.")
        if places.has_frames(self.image) and place.index[0] is None:
            raise ValueError("This view shows time as an axis. Turn back to a view of one frame.")
        return place

    def _plane(self, plane: Place, point: Point) -> Image:
        image = places.part(self.image, self._checked(plane))
        if not all(-0.5 <= x <= n - 0.5 for x, n in zip(point, image.shape, strict=True)):
            raise ValueError("That point lies outside the image.")
        return image

    def _selected(self) -> Item:
        if (item := self.state.item) is None:
            raise ValueError("No object is selected. Click inside one first.")
        return item

    def _add(self, items: Sequence[Item], placed: Sequence[tuple[Any, Place]]) -> str | None:
        first = max((item.turn for item in items), default=-1) + 1
        new = [
            Item(result, place, turn, self._track_axis(result.through) if is_track(result) else None).prepared()
            for turn, (result, place) in enumerate(placed, first)
        ]
        every = tuple(sorted([*items, *new], key=lambda item: item.kind == "classes"))
        self._commit(State(every, every.index(new[-1])))
        return _advice(new[-1].result)

    def _change(self, result: Any, choice: int = 0, **changes: Any) -> str | None:
        old = self._selected()
        new = replace(old, result=result, choice=choice, **changes).prepared()
        self._commit(self.state._replace(items=tuple(new if item is old else item for item in self.state.items)))
        return _advice(result)

    def _commit(self, state: State) -> None:
        self._past, self._future = [*self._past, self.state][-_MAX_UNDO:], []
        self.state = state

    def _step(self, source: list[State], target: list[State], word: str) -> str | None:
        if not source:
            return f"There is nothing to {word}."
        target.append(self.state)
        self.state = source.pop()
        return None


def _advice(result: Any) -> str | None:
    if result.status == "ok" and getattr(result, "area_std", 0) > _DOUBTFUL * getattr(result, "area", 0):
        return "This outline is a guess. Add points inside and outside, or press Delete."
    return _ADVICE.get(result.status)
