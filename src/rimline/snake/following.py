"""One step of a track: from an object's last sighting to its outline in another frame, if it is there."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rimline.proposals.candidates import Candidate, at_level, propose
from rimline.proposals.hints import Hints
from rimline.proposals.planes import binned
from rimline.proposals.views import View
from rimline.scene import Scene
from rimline.snake.anchor import Anchor
from rimline.snake.look import Look
from rimline.snake.motion import shift_of
from rimline.snake.refinement import tuned_contour
from rimline.snake.result import Outline
from rimline.snake.sighting import Contrast, Sighting
from rimline.snake.single import as_outline
from rimline.snake.whole_image import published_contour

_TOLERANCE = 0.004  # of a remembered polygon, over the root of its area
_VIEWS = 3  # at most, each on what the last one found
_STEADY = 0.8  # Dice between what a view was told and what it found, above which another would add nothing
_SURPRISE = 0.5  # radii from the expected place, beyond which a match is checked backwards

# What is added to the network's log-odds.
_SHARP = 0.01  # the relative error of an area whose boundary the pixels place by themselves, with no anchor
_ALIKE = (0.7, 0.85)  # correlations with the anchor between which its shape goes from counting nothing to in full
_HOLD = 4.0  # for that shape, reached as many cells from its outline; the network overrules it where it is sure
_UNLIKE = 2.0  # times those against a pixel whose intensity is the surroundings' rather than the object's

# A neighbour is what looked like the object in the last frame, but was not part of it.
_INTRUSION = 0.12  # area gained from neighbours, over the expected area, that is not believed
_SLACK = 1.0  # cells by which the object may still advance into one
_NEIGHBOUR_SLOPE = 4.0  # log-odds per cell beyond that
_NEIGHBOUR_MARGIN = 4  # cells that a neighbour may have moved

# What is found must continue the track.
_LEAST_CONFIDENCE = 0.5  # expected Dice
_MOST_GROWTH = 3.0  # of the area
_LEAST_KEPT = 0.4  # the share of the smaller of two successive shapes that they have in common
_SIGNIFICANT = 5.0  # standard errors of contrast; the best patch of pure noise reaches about 4
_MEMORY = 5  # frames whose contrast a new one is compared with
_LEAST_SHARE = 0.4  # of their contrast
_TELLING = 0.6  # deviations of a pixel; a weaker contrast may change freely

_SHRUNK = 0.3  # of the greatest area; an object that vanishes when smaller than this has shrunk away
_LONGEST_WAIT = {"time": 3, "slices": 1}  # frames without the object after which it is still looked for


class Follower:
    """Follows the object of an outline, one frame after another.

    What keeps it from drifting depends on what it runs `through`. In time the light may change while the picture
    stays much the same, so the shape is tied to an `Anchor`. Through slices the shape changes while the intensities
    stay, so those are tied to the first slice's `Look`.
    """

    def __init__(self, scene: Scene, outline: Outline, through: str, model: str, method: str) -> None:
        self._through, self._model, self._method = through, model, method
        self._options = Hints().as_options() | {"model": model, "method": method}
        self._contrasts: deque[Contrast] = deque(maxlen=_MEMORY)
        self._velocity, self._greatest = np.zeros(2), 0.0
        self._missed, self._confused = 0, False
        self._remember(_sighting(scene, outline))
        self._anchor = Anchor(self._last) if through == "time" and outline.area_std > _SHARP * outline.area else None
        self._look = Look.of(self._last) if through == "slices" else None

    @property
    def gave_up(self) -> bool:
        return self._missed > _LONGEST_WAIT[self._through]

    @property
    def fate(self) -> str:
        """Why the object is missing: "ended" if it shrank away, left the image or has no more slices, else "lost"."""
        corners, shape = self._last.corners, self._last.scene.grid.shape
        at_frame = bool((corners[0] < 0).any() or (corners[1] > np.subtract(shape, 1)).any())
        shrunk = self._last.area < (2 * _SHRUNK if at_frame else _SHRUNK) * self._greatest
        return "ended" if shrunk or (self._through == "slices" and not self._confused) else "lost"

    def expected(self, scene: Scene) -> np.ndarray:
        """The last polygon, where it has moved to in the next frame."""
        return self._last.polygon + self._shift(scene)

    def step(self, scene: Scene) -> Outline | None:
        """The object in the next frame, or None if it is not to be seen there."""
        shift = self._shift(scene)
        moved = _within_frame(scene, self._last.polygon + shift)
        match = self._anchor.match(scene, moved.view, shift) if self._anchor else None
        hold = float(np.interp(match.correlation, _ALIKE, (0, 1))) if match else 0.0
        outline = self._outline(_within_frame(scene, match.polygon) if match and hold else moved, shift, hold)
        seen = _sighting(scene, outline) if outline and outline.curve else None
        present = seen is not None and self._stands_out(seen)
        if seen is None or not present or not _continues(moved, seen):
            self._confused = self._confused if self._missed else present or moved.contrast is None
            self._missed += 1
            return None
        if self._anchor and match:
            self._anchor = self._anchor.advanced(match) if hold == 1 else Anchor(seen)
        self._velocity, self._missed = shift / (self._missed + 1), 0
        self._remember(seen)
        return outline

    def _remember(self, seen: Sighting) -> None:
        self._last, self._greatest = seen, max(self._greatest, seen.area)
        if seen.contrast:
            self._contrasts.append(seen.contrast)

    def _shift(self, scene: Scene) -> np.ndarray:
        """The object's motion; as before, if the best match is something else that was there already."""
        last, expected = self._last, self._velocity * (self._missed + 1)
        shift, radius = shift_of(last.scene, last.corners, scene, expected), math.sqrt(last.area / math.pi)
        if math.dist(shift, expected) > _SURPRISE * radius:
            back = shift_of(scene, last.corners + shift, last.scene, -expected)
            return shift if math.dist(shift, -back) < radius else expected
        return shift

    def _outline(self, expected: Sighting, shift: np.ndarray, hold: float) -> Outline | None:
        scene, start = expected.scene, Hints(start=expected.polygon)
        if self._method == "published":
            contour = published_contour(scene, start, self._model)
        else:
            candidate = _candidate(expected, lambda found, hints: self._weighed(found, hints, expected, shift, hold))
            contour = tuned_contour(scene, candidate, self._model) if candidate else None
        # Whether the object is there is judged against the earlier frames, not by this one's contrast alone.
        return as_outline(scene, start, replace(contour, saving=math.inf), self._options) if contour else None

    def _weighed(
        self, found: Candidate, hints: Hints, expected: Sighting, shift: np.ndarray, hold: float
    ) -> Candidate | None:
        """The network's candidate, after what the track knows of the object's shape, look and neighbours."""
        view = found.view
        depth = expected.depth_in(view)
        log_odds = found.log_odds + np.float32(hold) * np.clip(depth, -_HOLD, _HOLD)
        if self._look:
            log_odds += _UNLIKE * np.minimum(self._look.log_odds(expected.scene, view), 0)
        gained, limit = found.mask & (depth < -_SLACK), _INTRUSION * np.count_nonzero(depth > 0)
        if np.count_nonzero(gained) > limit:
            taken = gained & self._last.resembling(View(view.origin - shift, view.step))
            if np.count_nonzero(taken) > limit:
                near = binned(taken.astype(np.float32), 1, _NEIGHBOUR_MARGIN) > 0
                log_odds[near] = np.minimum(log_odds, _NEIGHBOUR_SLOPE * (depth + _SLACK / 2))[near]
        return at_level(view, log_odds, found.quality, hints)

    def _stands_out(self, seen: Sighting) -> bool:
        """Whether what was found differs from its surroundings, and in the way that the object did."""
        contrast = seen.contrast
        if contrast is None or contrast.significance < _SIGNIFICANT:
            return False
        shares = [contrast.share_of(earlier) for earlier in self._contrasts if earlier.strength > _TELLING]
        return (not shares or float(np.median(shares)) > _LEAST_SHARE) and (not self._look or self._look.fits(seen))


def _sighting(scene: Scene, outline: Outline) -> Sighting:
    assert outline.curve is not None
    return Sighting(scene, outline.curve.polygon(_TOLERANCE * math.sqrt(outline.curve.area)))


def _within_frame(scene: Scene, polygon: np.ndarray) -> Sighting:
    return Sighting(scene, np.clip(polygon, -0.5, np.subtract(scene.grid.shape, 0.5)))


def _candidate(expected: Sighting, weighed: Callable[[Candidate, Hints], Candidate | None]) -> Candidate | None:
    """The network's object near the expected one, looked at again while it changes much."""
    told = expected
    for _ in range(_VIEWS):
        hints = Hints(told.core[None], start=told.polygon)
        found = propose(told.scene, hints, told.view)
        if found is None or (found := weighed(found, hints)) is None:
            return None
        before = told.depth > 0
        if (
            2 * np.count_nonzero(before & found.mask) > _STEADY * (np.count_nonzero(before) + found.cells)
            and not found.overflow
        ):
            break
        told = Sighting(told.scene, found.view.to_pixels(found.outline))
    return found if found and found.expected_dice > _LEAST_CONFIDENCE else None


def _continues(expected: Sighting, seen: Sighting) -> bool:
    smaller, larger = sorted((expected, seen), key=lambda sighting: sighting.area)
    own = smaller.cells_in(smaller.view)
    kept = np.count_nonzero(own & larger.cells_in(smaller.view))
    return seen.area < _MOST_GROWTH * expected.area and bool(kept > _LEAST_KEPT * np.count_nonzero(own))
