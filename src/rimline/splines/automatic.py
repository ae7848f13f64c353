"""`method="auto"` from end to end: into standard units, the search, a simple curve near the points, and back."""

import math
from collections.abc import Iterable

import numpy as np

from rimline.splines.adaptive import search, with_order
from rimline.splines.crossing import crossing_pieces
from rimline.splines.fitting import Solution
from rimline.splines.projection import project
from rimline.splines.samples import Samples, average_runs, local_noise, rounding_variance, standardise
from rimline.splines.spline import Spline
from rimline.splines.tether import strays, tethered
from rimline.splines.trials import EXACT, Fitter, Trial, description_length
from rimline.splines.untangle import is_simple_polygon, untangled

# A prescribed order needs this many samples per control point; with fewer bins, the points are not averaged.
_SAMPLES_PER_CONTROL_POINT = 3


def fit_automatic(points: np.ndarray, bounds: np.ndarray, closed: bool, degree: int, count: int | None) -> Solution:
    """Fit distinct `points` within `bounds`, with `count` control points or with as many as pay."""
    standard, start, step, row, col, radius = standardise(points, bounds, closed)
    n, noise = len(points), local_noise(standard)
    samples = Samples(*average_runs(standard, math.hypot(noise, EXACT)), n)
    if count is not None and _SAMPLES_PER_CONTROL_POINT * count > len(samples.points):
        samples = Samples(standard, np.ones(n), n)
    extent = (bounds[1, 0] - bounds[0, 0] + bounds[1, 1] - bounds[0, 1]) / radius
    fitter = Fitter(samples, closed, degree, sum(rounding_variance(points, bounds)) / 2 * extent * extent)
    search(fitter, noise)
    ranked = sorted(fitter.trials.values(), key=description_length) if count is None else with_order(fitter, count)

    def held(trial: Trial) -> Trial:
        return tethered(fitter, trial, standard, extent) if strays(fitter, trial, standard, extent) else trial

    best = held(ranked[0])
    if _crosses(fitter, best):
        polygon = next((p for p in (samples.points, standard) if is_simple_polygon(p, closed)), None)
        if polygon is not None:
            best = _simple_trial(fitter, best, map(held, ranked[1:]), polygon, count)
    rivals = [trial for trial in ranked if count is None and trial.description_length > best.description_length]
    lengths = {len(trial.control): trial.description_length for trial in rivals}
    lengths[len(best.control)] = best.description_length

    t, _, _, squares = project(
        standard, np.ones(n), _spread(best, samples, closed), best.knots, fitter.pieces(best), closed
    )
    first, last = best.knots[0], best.knots[-1]
    control, knots, t = (
        best.control * radius + (row, col),
        (best.knots - first) / (last - first),
        (t - first) / (last - first),
    )
    if step < 0:  # the curve runs the way that the caller's points do
        control, knots, t, start = control[::-1], 1 - knots[::-1], 1 - t[::-1], start + 1
        control = _rolled(control, degree) if closed else control
    deviation = radius * math.sqrt(squares / (n - len(control) if n > len(control) else n))
    return Solution(Spline(control, degree, closed, knots), lengths, _rolled(t, start), deviation)


def _crosses(fitter: Fitter, trial: Trial) -> bool:
    """Whether the trial's curve crosses itself. In standard units its extent is at least 1."""
    return crossing_pieces(fitter.filled_pieces(trial), fitter.closed, 1.0) is not None


def _rolled(array: np.ndarray, shift: int) -> np.ndarray:
    """`np.roll` along the first axis, at a tenth of its overhead."""
    split = -shift % len(array)
    return np.concatenate([array[split:], array[:split]])


def _simple_trial(
    fitter: Fitter, best: Trial, others: Iterable[Trial], polygon: np.ndarray, count: int | None
) -> Trial:
    """The shorter description of an untangled version of `best`, and the first of the `others` that is simple."""
    simple = next((trial for trial in others if not _crosses(fitter, trial)), None)
    if count is not None:
        if simple is None:
            raise ValueError(f"n_control_points={count} gives a curve that crosses itself; raise it, or leave it out")
        return simple
    n_samples = len(fitter.points)
    centres = np.arange(n_samples) if len(polygon) == n_samples else _bin_centres(fitter.weights)
    places = np.interp(best.knots, _unwrapped(best, fitter.closed), centres)
    curve, t = untangled(polygon, places, fitter.degree, fitter.closed)
    t = np.interp(centres, np.arange(len(t)), t)
    repaired = fitter.corrected(curve.all_knots, curve.control_points.copy(), t)[0]
    return min(repaired, simple or repaired, key=description_length)


def _bin_centres(weights: np.ndarray) -> np.ndarray:
    return weights.cumsum() - (weights + 1) / 2


def _unwrapped(trial: Trial, closed: bool) -> np.ndarray:
    """The samples' parameters without the jump at the seam."""
    if not closed:
        return trial.t
    t, period = trial.t.copy(), trial.knots[-1] - trial.knots[0]
    t[1:] -= period * np.rint((t[1:] - t[:-1]) / period).cumsum()
    return t


def _spread(trial: Trial, samples: Samples, closed: bool) -> np.ndarray:
    """A parameter for each point, from those of the bins."""
    if len(samples.points) == samples.n_points:
        return trial.t
    t = np.interp(np.arange(samples.n_points), _bin_centres(samples.weights), _unwrapped(trial, closed))
    if not closed:
        t[0], t[-1] = trial.knots[0], trial.knots[-1]
    return t
