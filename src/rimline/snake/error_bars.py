"""How far the true boundary may lie from the curve: noise, a soft or missing edge, and candidates that disagree."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rimline.polygons import nearest
from rimline.snake.climb import LENGTH, measure, polygon_of, stations
from rimline.snake.order import FINEST_REACH, Evidence
from rimline.splines import Spline

#: Points of the curve at which the deviation is kept.
DEVIATIONS = 128

# The offsets that a fitted curve leaves are smaller than its errors, and the shortest stretch sees only part of a
# miss. This factor was set so that the 95% band covers 95% of the boundary of phantoms.
_SCATTER_FACTOR = 2.3
_SMOOTHING = 5  # of those points; the estimates of a variance are noisy themselves
_NOISE_LENGTH = 4  # stations; noise is averaged over these first, so that its correlation counts
_LEAST_DEVIATION = 0.06  # pixels; blur and shading move a whole edge by this much, however little noise it has


class Doubt(NamedTuple):
    """One source of error: its variance along the normal at some points, and the share common to them all."""

    points: np.ndarray
    variance: np.ndarray
    coherence: float

    def transformed(self, scale: float, shift: np.ndarray) -> "Doubt":
        return Doubt(self.points * scale + shift, self.variance * scale**2, self.coherence)


def _running_mean(values: np.ndarray, width: int) -> np.ndarray:
    width = min(max(width, 1), len(values))
    sums = np.concatenate([values[-(width // 2) - 1 :], values, values[:width]]).cumsum()
    return (sums[width : width + len(values)] - sums[: len(values)]) / width


def scatter(evidence: Evidence, control: np.ndarray) -> Doubt:
    """From the offsets that the curve leaves: the noise that it has absorbed, and the detail that it has not."""
    table = stations(control, 1.0)
    evidence.prepare(table, FINEST_REACH)
    offsets, weights = measure(table, evidence.votes, FINEST_REACH, evidence.gain)
    offsets *= weights == table[:, LENGTH]
    span = len(table) // len(control)
    noise = _running_mean(_running_mean(offsets, _NOISE_LENGTH) ** 2, 2 * span) * min(_NOISE_LENGTH * 1.5 / span, 1)
    missed = np.maximum(_running_mean(offsets, span // 2) ** 2 - 2 * noise, 0)
    return Doubt(polygon_of(table), _SCATTER_FACTOR * noise + _running_mean(missed, span // 4), 1 / len(control))


def combine(curve: Spline, doubts: Sequence[Doubt]) -> tuple[np.ndarray, float]:
    """The standard deviation at `curve.sample(DEVIATIONS)`, and that of the area, in pixels."""
    points = curve.sample(DEVIATIONS)
    lengths = np.hypot(*(np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)).T) / 2
    variance, area_variance = np.full(DEVIATIONS, _LEAST_DEVIATION**2), 0.0
    for doubt in doubts:
        here = doubt.variance[nearest(points, doubt.points)[0]]
        variance += here
        area_variance += doubt.coherence * float(np.sqrt(here) @ lengths) ** 2
    area_variance += (_LEAST_DEVIATION * lengths.sum()) ** 2
    return np.sqrt(_running_mean(variance, _SMOOTHING)), math.sqrt(area_variance)
