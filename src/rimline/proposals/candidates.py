"""Candidate objects: the network's proposal in each of a ladder of views, and closer looks at the best."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rimline.proposals.hints import Hints, covered
from rimline.proposals.network import predict
from rimline.proposals.plain import has_thin_parts, is_convex, plain_log_odds, structure
from rimline.proposals.planes import binned
from rimline.proposals.tracing import main_part, trace
from rimline.proposals.views import CELLS, View, contrast_of, hint_planes, nearest_cells, planes
from rimline.scene import Scene

_SMALLEST_VIEW = 24.0  # pixels; it shows an object of two pixels as five cells
_CLOSE_UP = 1.6  # a close view's side over the object's; the network was fitted on 1.3 to 2
_SMALLEST_CLOSE_UP = 14.0
_NEAR_CELLS, _NEAR_PIXELS = 1.0, 3.0  # an object further than both from the click is not the one meant
_UNSURE, _PLAIN_QUALITY = 0.5, 1.5  # a quality below the first gives way to a plain region, which gets the second
_SURE, _AGREED = 3.0, 0.92  # the quality of a plain region that is one object, and the network's Dice that shows it is
_LEAST_PLAIN_CELLS, _RESOLVED = 50, 400  # in fewer cells than the second, the network may overlook a neck
_SOLID = 0.99  # a region with more holes than this leaves is the background of other objects
_CLEAR = 5.0  # log-odds that half of a plain region must reach, or it is a blot of noise
_PAST_FRAME, _AROUND = 3, 5  # cells
_CERTAIN = 9.0  # log-odds
_BLANK = np.zeros((CELLS, CELLS), np.float32)
_INDEX = np.arange(CELLS)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One connected object without holes. `quality` is the logit of the squared Dice that the network expects."""

    view: View
    log_odds: np.ndarray
    outline: np.ndarray  # in cells
    quality: float
    bridges: int = 0  # clicks that the network left out, and that had to be joined to it
    plain: bool = False  # whether it is a plain region, found without the network
    contrast: np.ndarray | None = None  # what the network saw of the pixels; NaN where there are none

    @property
    def expected_dice(self) -> float:
        return math.sqrt(0.5 + 0.5 * math.tanh(self.quality / 2))

    @cached_property
    def mask(self) -> np.ndarray:
        return covered(self.outline, (CELLS, CELLS))

    @cached_property
    def cells(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def area(self) -> float:
        return self.cells * float(self.view.step[0] * self.view.step[1])

    @cached_property
    def corners(self) -> np.ndarray:
        """Of its bounding box, in pixels."""
        return self.view.to_pixels(np.array([self.outline.min(axis=0), self.outline.max(axis=0)]))

    @cached_property
    def overflow(self) -> bool:
        """Whether the view's border cuts it."""
        return bool(self.outline.min() < 0 or self.outline.max() > CELLS - 1)

    @cached_property
    def unevenness(self) -> float:
        """From 0 to 1: the deviation of its cells beyond noise, against the step to those around it."""
        if self.contrast is None:
            return 0.0
        seen, near = ~np.isnan(self.contrast), binned(self.mask.astype(np.float32), 1, _AROUND) > 0
        inside, around = seen & self.mask, seen & near & ~self.mask
        if not inside.any() or not around.any():
            return 1.0
        spread, noise = structure(self.contrast, binned(self.contrast, 1, 1), inside)
        step = abs(float(self.contrast[inside].mean() - self.contrast[around].mean()))
        return spread / (spread + max(step, noise) + 1e-6)

    def holds(self, point: np.ndarray) -> bool:
        return covered(self.outline - self.view.to_cells(point), (1, 1)).item()

    def seen_in(self, view: View, plane: np.ndarray) -> np.ndarray:
        """A plane of this candidate at the cells of another view, continued flat beyond its own."""
        cells = np.rint(self.view.to_cells(view.to_pixels(_INDEX[:, None]))).astype(int)
        return plane.take(cells[:, 0], 0, mode="clip").take(cells[:, 1], 1, mode="clip")

    @cached_property
    def _fenced(self) -> np.ndarray:
        fenced = self.mask.copy()
        fenced[:: CELLS - 1] = fenced[:, :: CELLS - 1] = False
        return fenced

    def shared_area(self, other: "Candidate") -> float:
        fine, coarse = (self, other) if self.view.step[0] <= other.view.step[0] else (other, self)
        shared = np.count_nonzero(fine.mask & coarse.seen_in(fine.view, coarse._fenced))
        return min(shared / fine.cells * fine.area, coarse.area)

    def overlap(self, other: "Candidate") -> float:
        """Dice."""
        return 2 * self.shared_area(other) / (self.area + other.area)


def propose(scene: Scene, hints: Hints, view: View) -> Candidate | None:
    """The object in one view, if there is one: its plain region, or what the network sees."""
    inputs = _inputs(scene, hints, view)
    if inputs is None:
        return None
    if plain := _plain(scene, hints, view, inputs):
        framed = plain.outline.clip(*view.to_cells(np.array([(0, 0), scene.grid.shape]) - 0.5))
        # In clutter the network rightly drops thin parts, but here is none. It is needed only to part blobs that touch.
        if is_convex(framed) or has_thin_parts(plain.outline, plain.mask):
            return replace(plain, quality=_SURE)
    log_odds, quality = predict(inputs)
    found = at_level(view, _past_frame(log_odds, view, scene.grid.shape), quality, hints)
    if plain and found and plain.cells > _RESOLVED and not found.bridges and found.overlap(plain) > _AGREED:
        return replace(plain, quality=_SURE)
    if plain and (found is None or found.bridges or quality < _UNSURE):
        return plain
    return found and replace(found, contrast=contrast_of(inputs))


def _plain(scene: Scene, hints: Hints, view: View, inputs: np.ndarray) -> Candidate | None:
    """The clicked region of a view that is plainly two, if it is whole, solid and at odds with no hint."""
    if not len(hints.at) or len(hints.avoid) or hints.box is not None or hints.start is not None:
        return None
    log_odds = plain_log_odds(inputs, view.to_cells(hints.at))
    if log_odds is None:
        return None
    found = at_level(view, _past_frame(log_odds, view, scene.grid.shape), _PLAIN_QUALITY, hints)
    if found is None or found.overflow or found.bridges or found.cells < _LEAST_PLAIN_CELLS:
        return None
    solid = np.count_nonzero(found.log_odds[found.mask] > 0) > _SOLID * found.cells
    clear = np.count_nonzero(found.log_odds[found.mask] > _CLEAR) > found.cells / 2
    return replace(found, plain=True) if solid and clear else None


def second_opinion(scene: Scene, hints: Hints, candidate: Candidate) -> Candidate:
    """The candidate blended with the proposal in its view's mirror image, by how sure the network is of each."""
    inputs = _inputs(scene, hints, candidate.view)
    assert inputs is not None
    log_odds, quality = predict(inputs.transpose(0, 2, 1).copy())
    share = 0.5 + 0.5 * math.tanh(quality - candidate.quality)
    log_odds = _past_frame(log_odds.T.copy(), candidate.view, scene.grid.shape)
    log_odds = share * log_odds + (1 - share) * candidate.log_odds
    return at_level(candidate.view, log_odds, (quality + candidate.quality) / 2, hints) or candidate


def _inputs(scene: Scene, hints: Hints, view: View) -> np.ndarray | None:
    start = _BLANK if hints.start is None else covered(view.to_cells(hints.start), (CELLS, CELLS))
    return planes(scene, view, *hint_planes(view, hints.at, hints.avoid, hints.box), start)


def _past_frame(log_odds: np.ndarray, view: View, shape: tuple[int, ...]) -> np.ndarray:
    """Continue the log-odds a little beyond the frame, so that an object which meets it does not stop short."""
    for axis, size in enumerate(shape):
        origin, step = view.origin[axis], view.step[axis]
        first, last = math.ceil((-0.5 - origin) / step + 0.5), math.floor((size - 0.5 - origin) / step - 0.5)
        if (first > 0 or last < CELLS - 1) and max(first, 0) <= min(last, CELLS - 1):
            lines = log_odds.swapaxes(0, axis)
            lines[:] = lines[np.clip(_INDEX, first, last)]
            lines[(first - _PAST_FRAME > _INDEX) | (last + _PAST_FRAME < _INDEX)] = -_CERTAIN
    return log_odds


def at_level(view: View, log_odds: np.ndarray, quality: float, hints: Hints) -> Candidate | None:
    """The object where `log_odds` is positive."""
    likely = log_odds > 0
    if not likely.any():
        return None
    bridges = 0
    if len(hints.at) > 1:
        log_odds, bridges = _joined(log_odds, view.to_cells(hints.at))
        likely = log_odds > 0
    part = main_part(likely, view.to_cells(hints.at[0]) if len(hints.at) else None)
    candidate = Candidate(view, log_odds, trace(log_odds, part, 0.5), quality, bridges)
    if len(hints.at) and not candidate.holds(hints.at[0]):
        gap = np.hypot(*(candidate.outline - view.to_cells(hints.at[0])).T).min()
        return candidate if gap < max(_NEAR_CELLS, _NEAR_PIXELS / view.step.min()) else None
    return candidate


def _joined(log_odds: np.ndarray, clicks: np.ndarray) -> tuple[np.ndarray, int]:
    """The log-odds with a bridge from the first click's part to each click that lies in another part, or in none."""
    log_odds, bridges = log_odds.copy(), 0
    for click in np.transpose(nearest_cells(clicks)):
        part = main_part(log_odds > 0, clicks[0])
        if not part[tuple(click)]:
            bridges += 1
            cells = np.argwhere(part)
            end = cells[((cells - click) ** 2).sum(axis=1).argmin()]
            for row, col in np.rint(np.linspace(click, end, 1 + np.abs(end - click).max())).astype(int):
                bridge = log_odds[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
                bridge[bridge <= 0] = 1
    return log_odds, bridges


def ladder(scene: Scene, hints: Hints) -> Iterator[View]:
    """Views on the hints that double in size, up to one that holds the whole image."""
    aspect = aspect_of(scene)
    low, high = hints.anchor.min(axis=0), hints.anchor.max(axis=0)
    centre = (low + high) / 2
    limits = np.array([(-0.5, -0.5), np.subtract(scene.grid.shape, 0.5)]) if hints.box is None else hints.box
    whole = 2.1 * float((np.abs(limits - centre) * aspect).max())
    side = max(_SMALLEST_VIEW, 1.25 * float(((high - low) * aspect).max()))
    while side < 0.75 * whole:
        yield View.around(centre, side, aspect)
        side *= 2
    yield View.around(centre, max(min(side, 1.2 * whole), whole, _SMALLEST_CLOSE_UP), aspect)


def close_up(scene: Scene, hints: Hints, corners: np.ndarray, margin: float = _CLOSE_UP) -> View:
    """A view on a bounding box."""
    aspect = aspect_of(scene)
    points = np.vstack([corners, hints.at])
    low, high = points.min(axis=0), points.max(axis=0)
    return View.around((low + high) / 2, max(margin * float(((high - low) * aspect).max()), _SMALLEST_CLOSE_UP), aspect)


def aspect_of(scene: Scene) -> np.ndarray:
    return np.divide(scene.grid.spacing, min(scene.grid.spacing))
