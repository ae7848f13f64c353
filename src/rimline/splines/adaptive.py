"""The automatic search: free knots, corrected parameters and corners, all chosen by description length."""

import math

import numpy as np

from rimline.splines.corners import with_clear_corners, with_corners
from rimline.splines.knots import prune, removal_costs, split_spans
from rimline.splines.trials import Fitter, Trial, description_length

# The first sketch has at least this many control points, and leaves at most this many times the noise's variance.
_SKETCH_ORDER = 8
_SKETCH_EXCESS = 3.0
# A span is split if it holds this many samples, so that both halves are still determined.
_SPLIT_SAMPLES = 4
# Each control point can slide as well as move across, so it uses up two samples; this many more must be left over.
_SPARE_SAMPLES = 3
# Residuals within these multiples of the noise's variance are that noise.
_NOISE_RANGE = (0.5, 1.4)
# If pruning keeps more than this share of the knots, finer ones may pay too.
_SATURATED = 0.7
# Each round halves the finest span; this many resolve a feature a four-thousandth of the sketch's spans.
_MAX_ROUNDS = 12
_POLISH_STEPS = 2
# Among this few points, with noise above this share of their spacing, close knots follow a corner as well as it shows.
_FEW_POINTS = 400
_CORNER_NOISE = 0.05
# Up to this many points the residuals are mostly misfit, not noise, so corners are tried regardless.
_SPARSE = 64
# Nothing tells the noise of n points that are all interpolated. It is taken as n times this share of their radius:
# sparse points are set with care, and a hundred that need a control point each are just noisy.
_CLICK_ERROR = 1e-3
# An interpolant longer than this many times the polygon overshoots; around a square it is 1.10 times as long.
_OVERSHOOT = 1.12


def search(fitter: Fitter, noise: float) -> None:
    """Fill `fitter.trials`: sketch the curve, then split its spans, prune its knots and sharpen it while that pays."""
    n_samples, n_points = len(fitter.points), fitter.n_points
    most = (n_samples - _SPARE_SAMPLES) // 2
    if most >= fitter.fewest:
        noise_variance = noise * noise + fitter.floor
        last = _sketch(fitter, noise_variance, most)
        for round_ in range(_MAX_ROUNDS):
            knots, t = fitter.by_arc_length(last)
            finer = split_spans(knots, t, _SPLIT_SAMPLES)
            trial = _pruned(fitter, finer, t, most)
            saturated = len(trial.knots) > _SATURATED * len(finer)
            corners_show = not _SPARSE < n_points <= _FEW_POINTS or trial.variance < (_CORNER_NOISE * fitter.step) ** 2
            if corners_show:
                trial = _sharpened(fitter, trial, most)
            explained = _NOISE_RANGE[0] < trial.variance / noise_variance < _NOISE_RANGE[1]
            stalled = round_ and trial.description_length > last.description_length - fitter.knot_cost
            if stalled or (explained and not saturated):
                break
            last = trial
    best = fitter.best().description_length if fitter.trials else math.inf
    if n_samples == n_points and _interpolation_cost(fitter, fitter.chords[-1]) < best + fitter.knot_cost:
        fitter.keep(interpolated(fitter))
        fitter.best()


def _sketch(fitter: Fitter, noise_variance: float, most: int) -> Trial:
    """Double the order of a fit by chord length until it leaves little but noise."""
    count, t = min(max(_SKETCH_ORDER, fitter.fewest), most), fitter.chords[: len(fitter.points)]
    while True:
        trial = fitter.keep(fitter.least_squares(fitter.even_knots(count), t)[0])
        if count == most or trial.variance < _SKETCH_EXCESS * noise_variance:
            return fitter.corrected(trial.knots, trial.control, t)[0]
        count = min(2 * count, most)


def _pruned(fitter: Fitter, knots: np.ndarray, t: np.ndarray, most: int, fewest: int = 0) -> Trial:
    """The polished fit without the knots that do not pay for themselves, and with `fewest` to `most` control points."""
    variance = math.inf
    while True:
        trial, band = fitter.least_squares(knots, t)
        count = len(trial.control)
        if count <= most:
            fitter.keep(trial)
        # What a removal adds to the residuals is not noise, and must not excuse the next removal.
        variance = min(variance, trial.variance)
        costs = removal_costs(trial.control, band, knots, fitter.closed)
        limit = 2 * fitter.knot_cost * variance
        knots, t = prune(knots, costs, t, fitter.closed, limit, count - max(fewest, fitter.fewest))
        if len(knots) == len(trial.knots) and count > most:
            rank = (count - most - 1) // 2
            knots, t = prune(knots, costs, t, fitter.closed, np.partition(costs, rank)[rank], count - most)
        if len(knots) == len(trial.knots):
            return fitter.keep(fitter.polished(trial, _POLISH_STEPS)[0])


def _sharpened(fitter: Fitter, trial: Trial, most: int) -> Trial:
    """The best of `trial`, of it with corners, and of that with the knots next to the corners gone."""
    found = [trial]
    for change in (with_corners, with_clear_corners):
        if changed := change(fitter, found[-1]):
            found.append(_pruned(fitter, *fitter.by_arc_length(changed), most))
    return min(found, key=description_length)


def with_order(fitter: Fitter, count: int) -> list[Trial]:
    """Fits with exactly `count` control points, the best first, after `search` has found where knots are needed."""
    n_samples = len(fitter.points)
    if count == n_samples:
        return [interpolated(fitter)]
    if 2 * count + _SPARE_SAMPLES > n_samples:
        return [_dense_fit(fitter, fitter.chords, count)]
    even = fitter.least_squares(fitter.even_knots(count), fitter.chords[:n_samples])[0]
    found = [fitter.polished(even, _POLISH_STEPS)[0]]
    knots, t = fitter.by_arc_length(fitter.best())
    while len(knots) < len(even.knots) and len(finer := split_spans(knots, t, _SPLIT_SAMPLES)) > len(knots):
        knots = finer
    if len(knots) >= len(even.knots):
        found.append(_pruned(fitter, knots, t, count, count))
    kept = fitter.trials.get(count, even)
    found += [fitter.corrected(trial.knots, trial.control, trial.t)[0] for trial in (even, kept)]
    return sorted(found, key=description_length)


def _dense_fit(fitter: Fitter, t: np.ndarray, count: int) -> Trial:
    """A fit whose order may reach the number of samples. It is stable since each basis function peaks near its own."""
    n, degree = len(fitter.points), fitter.degree
    if fitter.closed:
        places = (np.arange(count + 1) - (0 if degree % 2 else 0.5)) * n / count
        knots = np.interp(places, np.arange(-1, n + 1), np.append(t[-2] - t[-1], t))
        knots[0] = knots[-1] - t[-1]
    else:
        places = ((degree + 1) / 2 + np.arange(count - degree - 1)) * (n - 1) / (count - 1)
        knots = np.interp([0, *places, n - 1], np.arange(n), t)
    return fitter.least_squares(knots, t[:n])[0]


def _interpolation_cost(fitter: Fitter, length: float) -> float:
    n = len(fitter.points)
    return fitter.code_length((_CLICK_ERROR * n) ** 2, length, n)


def interpolated(fitter: Fitter) -> Trial:
    """The curve through every sample: by chord length, or by its square root (centripetal) where that overshoots."""
    n, chords = len(fitter.points), fitter.chords
    for t in (chords, np.append(0, np.sqrt(np.diff(chords)).cumsum())):
        trial = _dense_fit(fitter, t, n)
        length = fitter.length(trial.knots, fitter.pieces(trial))
        if length < _OVERSHOOT * chords[-1]:
            break
    return trial._replace(description_length=_interpolation_cost(fitter, length), corrected=True)
