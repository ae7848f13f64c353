"""One criterion for candidates of all sizes, and the search that feeds it.

A candidate's score is the log-odds, in nats, that it is the object meant: the network's own verdicts, less what
speaks against it that no single view shows.
"""

import math
from collections.abc import Iterator

import numpy as np

from rimline.levelset.choice import choose
from rimline.scene import Scene
from rimline.snake.candidates import Candidate, at_level, close_up, ladder, propose, second_opinion
from rimline.snake.hints import Hints

#: The weight of each of `traits`, from `training/calibrate.py`.
WEIGHTS = np.array([0.6, 0.7, -1.5, -2.0, 0.6, -1.0])

_CLOSE_UPS = 3
_MARGIN = 5.0  # nats behind the leader, beyond which a candidate is not worth a closer look
_UNLIKELY = 0.3  # nor is one with a lower expected Dice than this, unless it leads
_SURE = 2.5  # quality at which a second opinion changes nothing
_DISOBEYED = 2.0  # nats for each of the user's points that a candidate has on the wrong side
_LARGE = 0.1  # share of the image beyond which size stops speaking for a candidate: it may be the whole body
_SAME = 0.87  # Dice above which two results are the same answer
_LEVELS = (1.3, -1.3)  # shifts of the leader's log-odds that give a looser and a tighter runner-up
# Views up to this many pixels are always looked at, and larger ones only while the object may be larger still.
_ALWAYS = 1100


def traits(scene: Scene, rough: Candidate, close: Candidate) -> np.ndarray:
    """What the score is linear in, for a candidate from the ladder and the closer look at it."""
    share = close.area / math.prod(scene.grid.shape)
    excess = max(math.log(share / _LARGE), 0.0)
    return np.array([rough.quality, close.quality, rough.overflow, close.overflow, math.log(close.area), excess])


def rough_candidates(scene: Scene, hints: Hints) -> list[Candidate]:
    """The proposals of the ladder's views."""
    found: list[Candidate] = []
    for view in ladder(scene, hints):
        if view.side > _ALWAYS and any(c.quality > 0 for c in found) and not (found[-1].overflow):
            break
        if candidate := propose(scene, hints, view):
            found.append(candidate)
    return found


def closer(scene: Scene, hints: Hints, rough: Candidate) -> Candidate:
    """The proposal in a view that fits the candidate, or in the next such view if it has outgrown the first."""
    close = propose(scene, hints, close_up(scene, hints, rough.corners)) or rough
    return (close.overflow and propose(scene, hints, close_up(scene, hints, close.corners))) or close


def ranked_candidates(scene: Scene, hints: Hints) -> list[tuple[Candidate, float]]:
    """Up to four distinct candidates with their probabilities, the likeliest first."""

    def score(rough: Candidate, close: Candidate) -> float:
        wrong = close.bridges + sum(map(close.holds, hints.avoid))
        return float(WEIGHTS @ traits(scene, rough, close)) - _DISOBEYED * wrong

    rough = rough_candidates(scene, hints)
    order = choose(
        [score(c, c) for c in rough], lambda i, j: rough[i].overlap(rough[j]), most=_CLOSE_UPS, margin=_MARGIN
    )
    leaders = [rough[i] for i in order if i == order[0] or rough[i].expected_dice > _UNLIKELY]
    if not leaders:
        return []
    close = [closer(scene, hints, candidate) for candidate in leaders]
    scores = np.array([score(*pair) for pair in zip(leaders, close, strict=True)])
    first = int(scores.argmax())
    if close[first].quality < _SURE:
        close[first] = second_opinion(scene, hints, close[first])
    odds = np.exp(scores - scores[first])
    pool = [*zip(close, odds / odds.sum(), strict=True), *((c, 0.0) for c in _levels(close[first], hints))]
    chosen = choose([p for _, p in pool], lambda i, j: pool[i][0].overlap(pool[j][0]), same=_SAME)
    return [pool[i] for i in chosen]


def _levels(leader: Candidate, hints: Hints) -> Iterator[Candidate]:
    for shift in _LEVELS if leader.quality < _SURE else ():
        if other := at_level(leader.view, leader.log_odds + np.float32(shift), leader.quality, hints):
            yield other
