"""One criterion for candidates of all sizes, and the search that feeds it.

A candidate's score is the log-odds, in nats, that it is the object meant: the network's own verdicts, less what
speaks against it that no single view shows.
"""

import math
from collections.abc import Iterator

import numpy as np

from rimline.choice import choose
from rimline.polygons import nearest
from rimline.proposals.amending import amendments, unexplained
from rimline.proposals.candidates import Candidate, at_level, close_up, ladder, propose, second_opinion
from rimline.proposals.hints import Hints
from rimline.scene import Scene

#: The weight of each of `traits`, from `training/calibrate.py`.
WEIGHTS = np.array([0.71, 0.87, -2.14, -1.86, 0.49, -11.01])

_CLOSE_UPS = 3
_MARGIN = 5.0  # nats behind the leader, beyond which a candidate is not worth a closer look
_UNLIKELY = 0.3  # nor is one with a lower expected Dice than this, unless it leads
_EMPTY, _GOOD = -3.0, 1.5  # qualities: of a view with nothing in it, and of a sure object
_SURE = 2.5  # quality at which a second opinion changes nothing
_DISOBEYED = 2.0  # nats for each of the user's points that a candidate has on the wrong side
_UNEXPLAINED = 5.0  # nats for each factor of e by which a correction changes more than was asked. Calibrated.
_LARGE, _EVEN = 0.1, 0.25  # a candidate beyond this share of the image, and this unevenness, may be the whole body
_BLUR = 2.5  # cells by which a plain region may be too wide; a closer look that leaves out more has lost a part
_SAME = 0.87  # Dice above which two results are the same answer
_RESIZE = 1.35  # a looser or tighter runner-up has this many times more or less area
_CONCEIVABLE = 4.0  # log-odds; a boundary that is less likely than this is not offered
_VISIBLE = 60  # cells; a smaller candidate is better seen in another view
_BEYOND, _WIDE = 1.4, 5.0  # over the leader's size: how far out an enclosing object is asked for, and in what view
_WHOLE = 0.0  # the least quality of an enclosing object
# Views up to this many pixels are always looked at, and larger ones only while the object may be larger still.
_ALWAYS = 1100


def traits(scene: Scene, rough: Candidate, close: Candidate) -> np.ndarray:
    """What the score is linear in, for a candidate from the ladder and the closer look at it."""
    share = close.area / math.prod(scene.grid.shape)
    body = math.log(share / _LARGE) * max(close.unevenness - _EVEN, 0) if share > _LARGE else 0.0
    cut = rough.overflow, close.overflow
    return np.array([rough.quality, close.quality, *cut, math.log(close.area), body])


def rough_candidates(scene: Scene, hints: Hints) -> list[Candidate]:
    """The proposals of the ladder's views."""
    views = list(ladder(scene, hints))
    usual = max(sum(view.side <= _ALWAYS for view in views), 1)
    found: list[Candidate] = []
    waiting = views[:usual]
    while waiting:
        candidate = propose(scene, hints, waiting.pop())
        # A flat region can hide only what is far smaller than its view. And inside a sure object, a view that shows
        # nothing makes the next smaller one needless.
        if candidate and candidate.plain and candidate.quality > _SURE:
            del waiting[-2:]
        elif candidate is None or candidate.quality < _EMPTY:
            del waiting[len(waiting) - any(c.quality > _GOOD and not c.overflow for c in found) :]
        found = [candidate, *found] if candidate else found
    for view in views[usual:]:
        if any(c.quality > 0 for c in found) and not found[-1].overflow:
            break
        if candidate := propose(scene, hints, view):
            found.append(candidate)
    return found


def closer(scene: Scene, hints: Hints, rough: Candidate) -> Candidate:
    """The proposal in a view that fits the candidate, or in the next such view if it has outgrown the first."""
    close = propose(scene, hints, close_up(scene, hints, rough.corners)) or rough
    if rough.plain and not close.plain:
        gaps = nearest(rough.outline, rough.view.to_cells(close.view.to_pixels(close.outline)))[1]
        if gaps.max() > _BLUR**2:
            return rough
    return (close.overflow and propose(scene, hints, close_up(scene, hints, close.corners))) or close


def ranked_candidates(scene: Scene, hints: Hints) -> list[tuple[Candidate, float]]:
    """Up to four distinct candidates with their probabilities, the likeliest first."""
    rough = rough_candidates(scene, hints)
    found, scores = _leaders(scene, hints, rough)
    if (first := hints.uncorrected) and (earlier := _leader(scene, first)):
        for candidate in amendments(scene, hints, earlier):
            found.append(candidate)
            scores.append(_score(scene, hints, candidate, candidate))
        scores = [s - _UNEXPLAINED * unexplained(scene, hints, earlier, c) for c, s in zip(found, scores, strict=True)]
    if not found:
        return []
    odds = np.exp(np.subtract(scores, max(scores)))
    pool = [*zip(found, odds / odds.sum(), strict=True)]
    pool += [(candidate, 0.0) for candidate in _runners_up(scene, hints, found[odds.argmax()], rough)]
    chosen = choose([p for _, p in pool], lambda i, j: pool[i][0].overlap(pool[j][0]), same=_SAME)
    return [pool[i] for i in chosen]


def _leader(scene: Scene, hints: Hints) -> Candidate | None:
    """The likeliest object for hints that hold no correction."""
    return next(iter(_leaders(scene, hints, rough_candidates(scene, hints))[0]), None)


def _score(scene: Scene, hints: Hints, rough: Candidate, close: Candidate) -> float:
    wrong = close.bridges + sum(map(close.holds, hints.avoid))
    return float(WEIGHTS @ traits(scene, rough, close)) - _DISOBEYED * wrong


def _leaders(scene: Scene, hints: Hints, rough: list[Candidate]) -> tuple[list[Candidate], list[float]]:
    """Closer looks at the best of the ladder's proposals, and their scores, the highest first."""
    first_sight = [_score(scene, hints, c, c) for c in rough]
    order = choose(first_sight, lambda i, j: rough[i].overlap(rough[j]), most=_CLOSE_UPS, margin=_MARGIN)
    likely = (rough[i] for i in order if i == order[0] or rough[i].expected_dice > _UNLIKELY)
    pairs = ((candidate, closer(scene, hints, candidate)) for candidate in likely)
    scored = sorted(((_score(scene, hints, *pair), pair[1]) for pair in pairs), key=lambda item: -item[0])
    close = [candidate for _, candidate in scored]
    if close and close[0].quality < _SURE and not close[0].plain:
        close[0] = second_opinion(scene, hints, close[0])
    return close, [score for score, _ in scored]


def _runners_up(scene: Scene, hints: Hints, leader: Candidate, rough: list[Candidate]) -> Iterator[Candidate]:
    """What else may have been meant: a looser or tighter boundary, the object around this one, other scales."""
    looser, tighter = (_resized(leader, hints, ratio) for ratio in (_RESIZE, 1 / _RESIZE))
    small = leader.area < _LARGE * math.prod(scene.grid.shape)
    whole = _enclosing(scene, hints, leader) if hints.is_one_click and small else None
    others = sorted(
        (c for c in rough if not c.overflow and c.expected_dice > _UNLIKELY and c.cells > _VISIBLE),
        key=lambda c: -c.quality,
    )
    yield from filter(None, (looser, whole, tighter, *others))


def _resized(leader: Candidate, hints: Hints, ratio: float) -> Candidate | None:
    """The level line of the leader's log-odds that holds `ratio` times its area, unless that is out of the question."""
    values = np.sort(leader.log_odds, axis=None)[::-1]
    level = values[min(int(np.count_nonzero(values > 0) * ratio), len(values) - 1)]
    return (
        at_level(leader.view, leader.log_odds - level, leader.quality - 1, hints) if abs(level) < _CONCEIVABLE else None
    )


def _enclosing(scene: Scene, hints: Hints, leader: Candidate) -> Candidate | None:
    """The object that clicks just outside the leader's two ends would ask for."""
    centre = leader.outline.mean(axis=0)
    ends = leader.outline[[0, len(leader.outline) // 2]]
    clicks = leader.view.to_pixels(centre + _BEYOND * (ends - centre))
    if ((clicks < 0) | (clicks > np.subtract(scene.grid.shape, 1))).any():
        return None
    wider = Hints(np.vstack([hints.at, clicks]))
    found = propose(scene, wider, close_up(scene, wider, leader.corners, _WIDE))
    if found is None or found.overflow or found.bridges or found.quality <= _WHOLE:
        return None
    return found if found.area > _RESIZE**2 * leader.area else None
