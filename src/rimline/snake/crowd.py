"""One candidate for each of many clicks: neighbours share their scale, and keep out of each other's objects."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rimline.proposals.candidates import Candidate, aspect_of, close_up, ladder, propose
from rimline.proposals.hints import Hints
from rimline.proposals.ranking import ranked_candidates
from rimline.proposals.views import View
from rimline.scene import Scene
from rimline.snake.single import LEAST_CONFIDENCE

#: Wraps a loop, to report its progress.
Steps = Callable[[Iterable[int]], Iterator[int]]

_PILOTS = 7  # clicks that search all scales, so that their median stands even if three are odd
_GLANCE = 1.9  # the first view's side over the typical object's
_SIZES = (0.22, 0.96)  # shares of that view's side between which an object is seen well enough to go on from there
_CLOSE = 0.36  # and above which the view is as good as a close-up
_WORSE = 1.0  # logits below the pilots' quality at which the shared scale is in doubt
_AGREED = 0.85  # Dice between a glance and its close-up
_CLUMP = 3  # other clicks in a candidate, from which it is more likely a clump than one object
_SWALLOWED = 0.7  # logits that a candidate loses for each other click in it, up to twice `_CLUMP`
_WIDEST = 4.0  # the side of the last view in which a clump's part is sought, over the clump's


class Crowd:
    """The search for the objects at `clicks`, which are sorted by row."""

    def __init__(self, scene: Scene, clicks: np.ndarray) -> None:
        self.scene, self.clicks = scene, clicks
        self._aspect, self._rows = aspect_of(scene), clicks[:, 0].copy()

    def candidates(self, steps: Steps) -> dict[int, Candidate]:
        """By click, where it found something. A few search all scales; the rest try first the size that those found."""
        count, typical = len(self.clicks), None
        pilots = set(np.linspace(0, count - 1, min(_PILOTS, count)).astype(int).tolist())
        found: dict[int, Candidate] = {}
        for done, i in enumerate(steps(sorted(range(count), key=lambda i: i not in pilots))):
            if done == len(pilots) and found:
                typical = np.median([(self._size(c), c.quality) for c in found.values()], axis=0).tolist()
            if candidate := (typical and self._at_scale(i, *typical)) or self._at_any_scale(i):
                found[i] = candidate
        return found

    def held(self, index: int, candidate: Candidate) -> list[int]:
        """The other clicks in a click's candidate."""
        first, stop = np.searchsorted(self._rows, candidate.corners[:, 0])
        cols = self.clicks[first:stop, 1]
        boxed = first + np.flatnonzero((cols >= candidate.corners[0, 1]) & (cols <= candidate.corners[1, 1]))
        return [j for j in boxed.tolist() if j != index and candidate.holds(self.clicks[j])]

    def part_of(self, whole: Candidate, index: int, others: list[int]) -> Candidate:
        """The object at a click, at the scale that best leaves out the other clicks. It is told to avoid `others`."""
        hints = Hints(self.clicks[[index]], self.clicks[others])
        widest = _WIDEST * self._size(whole)
        views = itertools.takewhile(lambda view: view.side < widest, ladder(self.scene, hints))
        rough = [c for view in (*views, whole.view) if (c := propose(self.scene, hints, view))]

        def score(candidate: Candidate) -> float:
            return candidate.quality - _SWALLOWED * min(len(self.held(index, candidate)), 2 * _CLUMP)

        if (best := max(rough, key=score, default=None)) is None:
            return whole
        close = propose(self.scene, hints, close_up(self.scene, hints, best.corners))
        return close if close and score(close) > score(best) - _WORSE else best

    def _size(self, candidate: Candidate) -> float:
        return float(((candidate.corners[1] - candidate.corners[0]) * self._aspect).max())

    def _at_any_scale(self, index: int) -> Candidate | None:
        ranked = ranked_candidates(self.scene, Hints(self.clicks[[index]]))
        if not ranked or (best := ranked[0][0]).expected_dice < LEAST_CONFIDENCE:
            return None
        return self.part_of(best, index, []) if len(self.held(index, best)) >= _CLUMP else best

    def _at_scale(self, index: int, size: float, quality: float) -> Candidate | None:
        """The object as one or two views of the typical size show it, unless they leave a doubt."""
        hints = Hints(self.clicks[[index]])
        glance = propose(self.scene, hints, View.around(hints.at[0], _GLANCE * size, self._aspect))
        if glance is None or not glance.holds(hints.at[0]):
            return None
        share = self._size(glance) / (_GLANCE * size)
        if not _SIZES[0] < share < _SIZES[1]:
            return None
        if share > _CLOSE and not glance.overflow and glance.quality > quality - _WORSE:
            return glance
        close = propose(self.scene, hints, close_up(self.scene, hints, glance.corners))
        sound = close and not close.overflow and close.quality > quality - _WORSE and close.overlap(glance) > _AGREED
        return close if sound else None
