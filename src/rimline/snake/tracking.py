"""`track`: from a click on one frame to the object in all of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.proposals.hints import Hints, as_hints
from rimline.records import FrozenMap
from rimline.regions.models import MODELS
from rimline.scene import as_points, check_choice
from rimline.snake.following import Follower
from rimline.snake.frames import Frames
from rimline.snake.result import Outline
from rimline.snake.sequence import Track
from rimline.snake.single import METHODS, find_outline

_HINTS = ("at", "avoid", "box", "start")
_AGREED = 0.9  # Dice at which a track back from a correction has met the one that led there


def track(
    frames: Any,
    at: Any = None,
    *,
    frame: int = 0,
    avoid: Any = None,
    box: Any = None,
    start: Any = None,
    corrections: Mapping[int, Any] | None = None,
    model: str = "auto",
    method: str = "auto",
    spacing: Any = None,
    valid: Any = None,
    progress: Callable[[float], Any] | None = None,
) -> Track:
    """Follow the object at a click forwards and backwards, through time or through slices.

    Parameters
    ----------
    frames : Image or array
        (frames, rows, cols), or with channels in a last axis. A lazy array is read frame by frame.
    at, avoid, box, start
        As in `outline`, on the frame or slice number `frame`.
    corrections : mapping, optional
        From a frame's number to a click, or to a mapping with any of "at", "avoid", "box" and "start". The track
        goes on from there in both directions. "avoid" alone corrects what was tracked, and None says that the object
        is absent.
    model, method
        As in `outline`. The model and the number of control points are chosen anew in each frame.
    spacing : number or sequence, optional
        (row, col), or (slice, row, col), which makes the frames of a plain array the slices of a volume.
    valid : mask, optional
        False on pixels to ignore: one mask for all frames, or one for each.
    progress : callable, optional
        Called after each frame with the share of the work that is done. Raise an exception in it to cancel.

    Examples
    --------
    >>> from rimline import track
    >>> from rimline.phantoms.studies import ball
    >>> movie = ball(radius=28, step=2)
    >>> found = track(movie.frames, movie.click, frame=movie.frame, spacing=(2, 1, 1))
    >>> found.status, found[0].status, round(found.volume / (4 / 3 * 3.1416 * 28**3), 1)
    ('ok', 'ended', 1.0)
    """
    check_choice(model, MODELS, "model")
    check_choice(method, METHODS, "method")
    sequence = Frames(frames, at, spacing, valid)
    first = sequence.index(frame, "frame")
    shape = sequence.kept(first).grid.shape
    hints = as_hints(shape, at, avoid, box, start)
    corrected = _as_corrections(
        corrections, sequence, shape, first, {"at": at, "avoid": avoid, "box": box, "start": start}
    )
    tracker = _Tracker(sequence, {first: hints} | corrected, model, method, progress)
    outlines = tracker.run(first)
    statuses = [
        outlines[first].status,
        *(o.status for o in outlines if o.status == "lost"),
        *(o.status for o in outlines),
    ]
    stored = {i: given and FrozenMap(given.as_options()) for i, given in sorted(corrected.items())}
    return Track(
        status=next((status for status in statuses if status not in ("ok", "ended")), "ok"),
        outlines=tuple(outlines),
        frame_interval=sequence.interval,
        grid=sequence.grid,
        options=hints.as_options()
        | {"frame": first, "corrections": FrozenMap(stored), "model": model, "method": method},
    )


def _as_corrections(
    corrections: Any, sequence: Frames, shape: tuple[int, ...], first: int, initial: dict[str, Any]
) -> dict[int, Hints | None]:
    """Checked hints by frame. Those on the `first` frame add to the `initial` ones."""
    if corrections is None:
        return {}
    if not isinstance(corrections, Mapping):
        raise TypeError(f"corrections={corrections!r} must map frames to hints, as in {{12: {{'at': (40, 52)}}}}")
    checked: dict[int, Hints | None] = {}
    for key, given in corrections.items():
        index = sequence.index(key, "corrections: frame")
        if index in checked:
            raise ValueError(f"corrections names frame {index} twice; merge the two")
        try:
            checked[index] = _as_correction(given, shape, initial if index == first else {})
        except (TypeError, ValueError) as error:
            raise type(error)(f"corrections[{key}]: {error}") from None
    return checked


def _as_correction(given: Any, shape: tuple[int, ...], initial: dict[str, Any]) -> Hints | None:
    if given is None:
        if initial:
            raise ValueError("the object cannot be absent from the frame that it is chosen on; choose another frame")
        return None
    given = dict(given) if isinstance(given, Mapping) else {"at": given}
    for name in given:
        check_choice(name, _HINTS, "hint")
    at, avoid = (
        np.vstack([as_points(hints.get(name), shape, name) for hints in (initial, given)]) for name in _HINTS[:2]
    )
    box, start = (initial.get(name) if given.get(name) is None else given[name] for name in _HINTS[2:])
    if len(avoid) and not len(at) and box is None and start is None:
        return Hints(avoid=avoid)
    return as_hints(shape, at, avoid, box, start)


class _Tracker:
    """Fills in the frames between the `keys`, the frames that the user has said something about."""

    def __init__(
        self,
        sequence: Frames,
        keys: dict[int, Hints | None],
        model: str,
        method: str,
        progress: Callable[[float], Any] | None,
    ) -> None:
        self._sequence, self._keys, self._progress = sequence, keys, progress
        self._choices = {"model": model, "method": method}
        self._outlines: dict[int, Outline] = {}

    def run(self, first: int) -> list[Outline]:
        self._outlines[first] = self._at_key(first, range(0))
        for step, end in ((1, len(self._sequence)), (-1, -1)):
            key = first
            for following in [i for i in range(first + step, end, step) if i in self._keys]:
                self._follow(key, range(key + step, following, step), may_end=self._keys[following] is None)
                self._outlines[following] = self._at_key(following, range(following - step, key - step, -step))
                self._follow_back(following, range(following - step, key, -step))
                key = following
            self._follow(key, range(key + step, end, step), may_end=True)
        self._report()
        return [self._outlines[i] for i in range(len(self._sequence))]

    def _report(self) -> None:
        if self._progress:
            self._progress(len(self._outlines) / len(self._sequence))

    def _absent(self, index: int, status: str) -> Outline:
        scene = self._sequence.kept(index)
        return Outline(status=status, grid=scene.grid, scene=scene, options=Hints().as_options() | self._choices)

    def _at_key(self, index: int, before: range) -> Outline:
        """The outline that the hints on a frame give. With only points to avoid, it starts from the frames `before`."""
        hints = self._keys[index]
        if hints is None:
            return self._absent(index, "ended")
        scene, kept = self._sequence.scenes(index)
        if not len(hints.at) and hints.box is None and hints.start is None:
            source = next((i for i in before if self._outlines[i].curve), None)
            if source is None:
                return self._absent(index, "lost")
            hints = Hints(avoid=hints.avoid, start=self._follower(source).expected(scene))
        return replace(find_outline(scene, hints, **self._choices), scene=kept, alternatives=())

    def _follower(self, index: int) -> Follower:
        return Follower(self._sequence.scenes(index)[0], self._outlines[index], self._sequence.through, **self._choices)

    def _found(self, follower: Follower, indices: range) -> Iterator[tuple[int, Outline]]:
        """The frames in which a follower sees its object, until it gives up."""
        for index in indices:
            scene, kept = self._sequence.scenes(index)
            if outline := follower.step(scene):
                yield index, replace(outline, scene=kept)
            self._report()
            if follower.gave_up:
                return

    def _follow(self, key: int, indices: range, *, may_end: bool) -> None:
        """Fill in frames from a key. Unless the object `may_end`, it is known to be there beyond them."""
        last, fate = key, "ended" if self._keys[key] is None else "lost"
        if indices and self._outlines[key].curve:
            follower = self._follower(key)
            for last, outline in self._found(follower, indices):
                self._outlines[last] = outline
            fate = follower.fate if may_end else "lost"
        for index in indices:
            if index not in self._outlines:
                self._outlines[index] = self._absent(index, fate if abs(index - key) > abs(last - key) else "lost")

    def _follow_back(self, key: int, indices: range) -> None:
        """Replace what led to a correction: all of it back to where the two agree, or else the nearer half and gaps."""
        if not indices or not self._outlines[key].curve:
            return
        back, agreed = {}, False
        for index, outline in self._found(self._follower(key), indices):
            if agreed := _dice(outline, self._outlines[index]) > _AGREED:
                break
            back[index] = outline
        for index, outline in back.items():
            if agreed or not self._outlines[index].curve or 2 * abs(index - key) <= len(indices):
                self._outlines[index] = outline


def _dice(first: Outline, second: Outline) -> float:
    import shapely

    a, b = (shapely.Polygon(o.curve and o.curve.polygon(0.1)).buffer(0) for o in (first, second))
    return float(2 * a.intersection(b).area / (a.area + b.area))
