"""From a candidate to a spline: the tuned path's refinement and order search."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from rimline.polygons import nearest
from rimline.proposals.candidates import Candidate
from rimline.proposals.views import CELLS
from rimline.regions.models import saving
from rimline.scene import Scene
from rimline.snake.climb import polygon_of, stations
from rimline.snake.contour import Contour
from rimline.snake.error_bars import Doubt, scatter
from rimline.snake.order import (
    MIN_CONTROL_POINTS,
    Trial,
    description_length,
    orders,
    project,
    refine,
    search_order,
    shortest,
)
from rimline.snake.surroundings import Surroundings
from rimline.splines import Spline

#: Bins along the window's longer side: for a result, and for a runner-up, which is a preview.
FULL, PREVIEW = 320, 72

_GROWTH = 1.2
_REACH = 2.0
_HOPELESS = 2.5  # refinement does not save more than this many times the cost of the control points
# The boundary's deviation times the slope of the network's log-odds. A logistic error would give 1.8, but the network
# is surer of real edges than their labels allow. Calibrated.
_PRIOR_DEVIATION = 5.0
_EVIDENT = 0.85  # expected Dice from which the regions need not differ at all: the object may be only a rim
# A blotch of correlated noise rarely has a higher expected Dice, or saves more times a curve's cost.
_DUBIOUS, _BLOTCH = 0.6, 9.0
_NEGLIGIBLE = 0.02  # a rival less likely than this lies outside any 95% band
_PRIOR_COHERENCE = 0.3  # an edge that is placed too far out in one part tends to be so in the others


def tuned_contour(
    scene: Scene,
    candidate: Candidate,
    model_name: str,
    rivals: Sequence[tuple[Candidate, float]] = (),
    bins: int = FULL,
) -> Contour | None:
    """The shortest description near `candidate`. `rivals` are other candidates, each with its probability."""
    evidence = Surroundings(scene, candidate, model_name, bins)
    boundary = evidence.boundary
    if boundary is None:
        return None
    ideal = evidence.code_length(boundary)

    def hopeless(count: int) -> bool:
        cost = count * evidence.point_cost
        return description_length(evidence, project(boundary, count)) - cost - ideal > _HOPELESS * cost

    counts = itertools.dropwhile(hopeless, orders(0, _GROWTH))
    trials = search_order(evidence, boundary, counts, _REACH, chained=False)
    best = shortest(trials)
    return None if best is None else _as_contour(evidence, candidate, rivals, best, trials)


def pinned_contour(
    scene: Scene, candidate: Candidate, model_name: str, control: np.ndarray, pinned: np.ndarray
) -> Contour:
    """The curve with these control points after all but the `pinned` ones have been refined."""
    evidence = Surroundings(scene, candidate, model_name, FULL)
    trial = refine(evidence, (control - evidence.shift) / evidence.scale, 2 * _REACH, pinned)
    return _as_contour(evidence, candidate, (), trial, {len(control): trial})


def _as_contour(
    evidence: Surroundings,
    candidate: Candidate,
    rivals: Sequence[tuple[Candidate, float]],
    best: Trial,
    trials: dict[int, Trial],
) -> Contour:
    polygon = polygon_of(stations(best.control_points, 1.0))
    inside, outside = evidence.moments(polygon)
    start = candidate.view.to_pixels(candidate.outline)
    # The less the network believes in the object, the more its pixels must save.
    disbelief = min((_EVIDENT - candidate.expected_dice) / (_EVIDENT - _DUBIOUS), 1)
    cost = MIN_CONTROL_POINTS * evidence.point_cost * _BLOTCH**disbelief if disbelief > 0 else -math.inf
    return Contour(
        curve=Spline(best.control_points * evidence.scale + evidence.shift),
        start=start,
        description_lengths={count: trial.length for count, trial in trials.items()},
        converged=best.converged,
        saving=saving(evidence.model, inside, outside) - cost,
        inside=evidence.model.region(inside, True),
        outside=evidence.model.region(outside, False),
        doubts=[
            scatter(evidence, best.control_points).transformed(evidence.scale, evidence.shift),
            _prior_doubt(evidence, candidate, start),
            _disagreement(candidate, start, rivals),
        ],
        confidence=candidate.expected_dice,
    )


def _prior_doubt(evidence: Surroundings, candidate: Candidate, points: np.ndarray) -> Doubt:
    """Where the prior placed the boundary, the width of its ramp."""
    rows, cols = np.clip(np.rint(candidate.outline).astype(int), 1, CELLS - 2).T
    plane = candidate.log_odds
    slope = np.hypot(plane[rows + 1, cols] - plane[rows - 1, cols], plane[rows, cols + 1] - plane[rows, cols - 1]) / 2
    width = _PRIOR_DEVIATION * float(candidate.view.step.mean()) / np.maximum(slope, 0.25)
    bins = np.rint((points - evidence.shift) / evidence.scale).astype(int)
    trust = evidence.trust[tuple(np.clip(bins, 0, np.subtract(evidence.trust.shape, 1)).T)]
    return Doubt(points, ((1 - trust) * width) ** 2, _PRIOR_COHERENCE)


def _disagreement(candidate: Candidate, points: np.ndarray, rivals: Sequence[tuple[Candidate, float]]) -> Doubt:
    """The mean squared distance to the other candidates, beyond what their coarser cells explain."""
    variance = np.zeros(len(points))
    for rival, probability in rivals:
        if rival is candidate or probability < _NEGLIGIBLE:
            continue
        distance = np.sqrt(nearest(points, rival.view.to_pixels(rival.outline))[1]) - rival.view.step.max()
        variance += probability * np.clip(distance, 0, math.sqrt(candidate.area / math.pi)) ** 2
    return Doubt(points, variance, _PRIOR_COHERENCE)
