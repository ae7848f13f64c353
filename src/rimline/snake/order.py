"""Algorithms 1 and 2 of Figueiredo et al., and the search over the number of control points."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rimline.polygons import signed_area
from rimline.snake.climb import crossing, measure, move, polygon_of, stations
from rimline.splines import Spline
from rimline.splines.arclength import arc_lengths, resample

MIN_CONTROL_POINTS = 4
MAX_CONTROL_POINTS = 400
#: The shortest stretch, to either side: one pixel resolves the edge, and each further one only adds noise.
FINEST_REACH = 1.0

_STATION_SPACING = 1.25  # pixels; bilinear votes see about every boundary pixel at this spacing
_STATIONS_PER_SPAN = 12  # enough while the curve is still travelling
_SHORTEST_SPAN = 1.5  # pixels; shorter spans would fit the pixel grid
_SETTLED = 0.08  # pixels moved in a step, as a root mean square
_FINE_STEPS = 5
_MOST_STEPS = 200
_PATIENCE = 3  # orders without a shorter description, after which the search ends
_LOST = 12  # control points' worth of nats
_POINTS_PER_SPAN = 4


class Evidence:
    """An image as the curve sees it. Subclasses say what a region is."""

    #: Positive where a pixel speaks for the inside; `gain` is their mean there, or 0 if it is to be estimated.
    votes: np.ndarray
    gain: float
    #: Nats for one control point (eq. 25).
    point_cost: float

    def prepare(self, table: np.ndarray, reach: float) -> None:
        """Bring the votes within `reach` of the stations up to date."""

    def refit(self, table: np.ndarray) -> None:
        """Fit the regions to the curve (eqs. 33 and 34)."""

    def code_length(self, polygon: np.ndarray) -> float:
        """Nats for the pixels, given the boundary."""
        raise NotImplementedError


class Trial(NamedTuple):
    control_points: np.ndarray
    length: float
    converged: bool


def refine(evidence: Evidence, control: np.ndarray, reach: float, pinned: np.ndarray | None = None) -> Trial:
    """Algorithm 2: fit the regions and move the curve in turn, on a stretch that shortens as the curve arrives."""
    held = np.zeros(len(control), bool) if pinned is None else pinned
    longest, fine_steps, converged = max(evidence.votes.shape) / 8, 0, False
    span = arc_lengths(control, True)[-1] / len(control)
    for step in range(_MOST_STEPS):
        table = stations(control, _STATION_SPACING * max(1.0, min(reach, span / _STATIONS_PER_SPAN)))
        if reach > 2 * FINEST_REACH or not step:
            evidence.refit(table)
        evidence.prepare(table, reach)
        offsets, weights = measure(table, evidence.votes, reach, evidence.gain)
        if pinned is not None:
            weights *= _freedom(table, pinned)
        control, greatest, typical = move(control, table, offsets, weights, held)
        if greatest > 0.8 * reach and step < _MOST_STEPS // 2 and (reach > FINEST_REACH or typical > 0.4 * reach):
            reach = max(min(1.6 * reach, longest), reach)
            span = arc_lengths(control, True)[-1] / len(control)
        elif reach > FINEST_REACH:
            reach = max(reach / 2 if greatest > 0.2 * reach else reach / 4, FINEST_REACH)
        else:
            fine_steps += 1
            if typical < _SETTLED or fine_steps >= _FINE_STEPS:
                converged = typical < 0.4 * reach
                break
    return Trial(control, description_length(evidence, control), converged)


def _freedom(table: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    """Near 0 where a pinned point rules the curve, so that its neighbours do not undo what the user did."""
    position = table[:, -2] + table[:, -1] + 1
    return (1 - np.interp(position, np.arange(len(pinned)), pinned, period=len(pinned))) ** 6


def description_length(evidence: Evidence, control: np.ndarray) -> float:
    """Eq. 30."""
    return len(control) * evidence.point_cost + evidence.code_length(polygon_of(stations(control, _STATION_SPACING)))


def orders(first: int, growth: float) -> Iterator[int]:
    """Numbers of control points: one more each time, or `growth` times as many once that is more."""
    count = max(first, MIN_CONTROL_POINTS)
    while count <= MAX_CONTROL_POINTS:
        yield count
        count = max(count + 1, int(count * growth))


def search_order(
    evidence: Evidence, boundary: np.ndarray, counts: Iterator[int], reach: float, *, chained: bool
) -> dict[int, Trial]:
    """Refine `boundary` with ever more control points, until they stop paying for themselves.

    If `chained`, each order starts from the last one's curve, as in the paper, and otherwise from `boundary`.
    """
    trials: dict[int, Trial] = {}
    best, misses = math.inf, 0.0
    for count in counts:
        if misses >= _PATIENCE or (trials and arc_lengths(boundary, True)[-1] < count * _SHORTEST_SPAN):
            break
        control = project(boundary, count)
        if crossing(control)[0] >= 0:
            continue
        trials[count] = trial = refine(evidence, control, reach)
        # More points that fit far worse have lost their way; they say little about the orders beyond.
        lost = trial.length > best + _LOST * evidence.point_cost
        best, misses = (trial.length, 0.0) if trial.length < best else (best, misses + (0.4 if lost else 1))
        if chained and not lost:
            boundary = polygon_of(stations(trial.control_points, _STATION_SPACING))
    return trials


def shortest(trials: dict[int, Trial]) -> Trial | None:
    """The trial with the shortest description among those that pass the exact test for crossings."""
    ranked = sorted(trials.values(), key=lambda trial: trial.length)
    return next((trial for trial in ranked if Spline(trial.control_points).is_simple), None)


def project(polygon: np.ndarray, count: int) -> np.ndarray:
    """The control points of the spline nearest to a polygon, taken at even steps of arc length (eq. 16)."""
    points = resample(polygon, count * _POINTS_PER_SPAN, True)
    if count <= MAX_CONTROL_POINTS // 4:
        return _pseudo_inverse(count) @ points
    return np.ascontiguousarray(np.fft.irfft(np.fft.rfft(points, axis=0) * _filter(count), axis=0)[::_POINTS_PER_SPAN])


def _filter(count: int) -> np.ndarray:
    """The spectrum of a row of the pseudo-inverse. The design matrix is circulant, so an FFT inverts it."""
    n = count * _POINTS_PER_SPAN
    distance = np.abs((np.arange(n) / _POINTS_PER_SPAN + 1 + count / 2) % count - count / 2)
    basis = np.fft.fft((np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6)
    gram = np.tile((np.abs(basis) ** 2).reshape(_POINTS_PER_SPAN, count).mean(axis=0), _POINTS_PER_SPAN)
    return (basis.conj() / gram)[: n // 2 + 1, None]


@functools.cache
def _pseudo_inverse(count: int) -> np.ndarray:
    row, n = np.fft.irfft(_filter(count)[:, 0]), count * _POINTS_PER_SPAN
    return row[(np.arange(0, n, _POINTS_PER_SPAN)[:, None] - np.arange(n)) % n]


def anticlockwise(polygon: np.ndarray) -> np.ndarray:
    """The polygon in the direction that gives it a positive signed area."""
    return polygon if signed_area(polygon) >= 0 else polygon[::-1].copy()
