"""Single fits of the automatic search, each with its description length."""

import math
from typing import NamedTuple

import numpy as np

from rimline.splines.arclength import arc_lengths
from rimline.splines.basis import curve_pieces, fewest_control_points, span_count
from rimline.splines.knots import even_knots
from rimline.splines.leastsquares import fit_points, fit_tangents
from rimline.splines.projection import by_arc_length, detours, project
from rimline.splines.samples import Samples

# Nats for a control point and its knot, beyond the usual ½·log n: the search picks each knot from several places.
_CHOICE_COST = 2.0
#: A curve this close to the points, as a share of their radius, is exact.
EXACT = 5e-5
# The weight of a residual along the curve. It only damps the steps; with more, the knots hardly slide.
_GRIP = 0.002
# Polishing stops when a step saves fewer nats.
_WORTHWHILE = 1.0
# Nats for a detour as long as its chord: more than fitting noise can gain, and far less than an exact corner does.
_DETOUR_COST = 10.0
# Noise lengthens the arc between two samples by at most this many deviations.
_DETOUR_SLACK = 2.0


class Trial(NamedTuple):
    """A curve in standard units, with the samples' parameters `t` and the variance of one point's residual.

    Until it is `corrected`, its description length is an estimate that has not looked at the curve's own length.
    """

    description_length: float
    variance: float
    knots: np.ndarray
    control: np.ndarray
    t: np.ndarray
    corrected: bool = False


def description_length(trial: Trial) -> float:
    return trial.description_length


class Fitter:
    """Fits curves to `samples`, whose rounding has the variance `rounding`. `trials` keeps the best of each order."""

    def __init__(self, samples: Samples, closed: bool, degree: int, rounding: float) -> None:
        self.points, self.weights, self.n_points = samples
        self.closed, self.degree, self.unrolled = closed, degree, (0,) * (degree + 1)
        self.fewest = fewest_control_points(degree, closed)
        self.chords = arc_lengths(self.points, closed)
        self.step = float(self.chords[-1]) / len(self.points)
        self.floor = rounding + EXACT**2
        self.knot_cost = _CHOICE_COST + math.log(samples.n_points) / 2
        self.trials: dict[int, Trial] = {}

    def code_length(self, variance: float, length: float, n_numbers: int) -> float:
        """Nats for the samples' places along a curve and distances from it, and for its control points and knots.

        The first term keeps the curve from wandering off between the samples.
        """
        return len(self.points) * (math.log(length) + math.log(variance) / 2) + self.knot_cost * n_numbers / 2

    def _trial(self, knots: np.ndarray, control: np.ndarray, t: np.ndarray, squares: float, length: float) -> Trial:
        count = len(control)
        variance = squares / (len(t) - count if len(t) > count else 1) + self.floor
        n_numbers = count + len(set(knots.tolist())) - 1
        return Trial(self.code_length(variance, length, n_numbers), variance, knots, control, t)

    def keep(self, trial: Trial) -> Trial:
        """Remember `trial` if it is the best of its order, or a later state of that one."""
        rival = self.trials.get(len(trial.control))
        if rival is None or trial.knots is rival.knots or trial.description_length < rival.description_length:
            self.trials[len(trial.control)] = trial
        return trial

    def best(self) -> Trial:
        """The kept trial of least description length, corrected."""
        while not (trial := min(self.trials.values(), key=description_length)).corrected:
            self.keep(self.corrected(trial.knots, trial.control, trial.t)[0])
        return trial

    def least_squares(self, knots: np.ndarray, t: np.ndarray) -> tuple[Trial, np.ndarray]:
        """The fit for parameters that are distances along the curve, and the band of its normal equations."""
        control, band, rows, cols = fit_points(self.points, self.weights, t, knots, self.unrolled, self.closed)
        return self._trial(knots, control, t, rows + cols, knots.item(-1) - knots.item(0)), band

    def pieces(self, trial: Trial) -> np.ndarray:
        return curve_pieces(trial.control, trial.knots, self.degree, self.closed)

    def filled_pieces(self, trial: Trial) -> np.ndarray:
        """`pieces` without the empty spans of corners."""
        return self.pieces(trial).compress(trial.knots[1:] > trial.knots[:-1], axis=0)

    def length(self, knots: np.ndarray, pieces: np.ndarray) -> float:
        return by_arc_length(knots[:0], knots, pieces)[1].item(-1)

    def corrected(self, knots: np.ndarray, control: np.ndarray, t: np.ndarray) -> tuple[Trial, np.ndarray, np.ndarray]:
        """A curve with each sample at its nearest parameter; the tangents there, and the weighted squared distances."""
        pieces = curve_pieces(control, knots, self.degree, self.closed)
        t, tangents, squares, total = project(self.points, self.weights, t, knots, pieces, self.closed)
        distances, lengths = by_arc_length(t, knots, pieces)
        length = lengths.item(-1)
        nats, variance, *_ = self._trial(knots, control, t, total, length)
        slack = _DETOUR_SLACK * math.sqrt(variance * len(t) / self.n_points)
        nats += _DETOUR_COST * detours(self.points, distances, length, self.closed, slack)
        return Trial(nats, variance, knots, control, t, True), tangents, squares

    def polished(self, trial: Trial, steps: int) -> tuple[Trial, np.ndarray]:
        """The trial after up to `steps` steps on the orthogonal distances, and their weighted squares."""
        knots = trial.knots
        trial, tangents, squares = self.corrected(knots, trial.control, trial.t)
        for _ in range(steps):
            control = fit_tangents(
                self.points, self.weights, trial.t, tangents, knots, self.unrolled, self.closed, _GRIP
            )
            moved = self.corrected(knots, control, trial.t)
            if not moved[0].description_length < trial.description_length:  # too far: try a third of the way
                moved = self.corrected(knots, (2 * trial.control + control) / 3, trial.t)
            gain = trial.description_length - moved[0].description_length
            if gain > 0:
                trial, tangents, squares = moved
            if not gain > _WORTHWHILE:
                break
        return trial, squares

    def by_arc_length(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """The trial's knots and parameters as distances along its curve."""
        t, knots = by_arc_length(trial.t, trial.knots, self.pieces(trial))
        if not self.closed:  # the ends reach beyond the outer samples by less than a step
            knots[0] = max(knots[0], min(t[0] - self.step, knots[1] - self.step))
            knots[-1] = min(knots[-1], max(t[-1] + self.step, knots[-2] + self.step))
        return knots, t

    def even_knots(self, count: int) -> np.ndarray:
        """Knots for `count` control points, as chord lengths, with equally many samples on each span."""
        return even_knots(self.chords, self.weights, span_count(count, self.degree, self.closed), self.closed)
