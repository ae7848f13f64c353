"""Corners: where a smooth fit bends tightly, a repeated knot is tried in place of the knots on the bend."""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.splines.projection import place, within
from rimline.splines.trials import EXACT, Fitter, Trial

# Each span is cut into this many stretches, on which the curvature counts as constant.
_STRETCHES = 4
# A bend reaches as far as its curvature keeps this share of its peak.
_BEND_EDGE = 0.2
# In radians. A smooth curve follows a gentler corner well enough.
_LEAST_TURN = 0.2
# A smooth fit misses a true corner by less than the residuals' deviation and this share of the samples' spacing.
_MISS_OF_STEP = 0.5
# A corner must pay for this share of its knots and control points, more than the half that it costs to describe,
# since a false corner does more harm than a rounded one.
_CORNER_PRICE = 0.75
# The sides must slide to where they meet, which takes more steps than a smooth curve needs.
_CORNER_STEPS = 4
# A side needs this many samples next to a corner to aim at it.
_CLEARANCE = 4


def with_corners(fitter: Fitter, smooth: Trial) -> Trial | None:
    """The trial with the corners that pay for themselves, or None if none does."""
    knots, closed, degree = smooth.knots, fitter.closed, fitter.degree
    blur = math.sqrt(smooth.variance) + _MISS_OF_STEP * fitter.step
    bends = tight_bends(knots, fitter.pieces(smooth), closed, blur)
    if degree == 1 or not len(bends):
        return None
    bends = bends[bends[:, 1].argsort()]
    period = knots[-1] - knots[0] if closed else math.inf
    owner, replaced = nearest_bend(bends, knots, period)
    rising = knots[1:] > knots[:-1]
    replaced[1:] &= rising  # existing corners stay, and so do the ends of an open curve
    replaced[:-1] &= rising
    replaced[0], replaced[-1] = False, closed and replaced[-1]

    def sharpened(chosen: np.ndarray) -> tuple[Trial, np.ndarray]:
        merged = np.sort(np.concatenate([knots[~(replaced & chosen[owner])], bends[chosen, 1].repeat(degree)]))
        return _refitted(fitter, smooth, merged)

    # All corners are tried at once, and each is judged by the samples nearest to it.
    count = len(bends)
    sharp, squares = sharpened(np.ones(count, bool))
    if smooth.variance < 2 * EXACT**2:  # no residual is left to save: corners can only pay once knots are pruned
        return sharp
    saved = fitter.corrected(knots, smooth.control, smooth.t)[2] - squares
    gains = np.bincount(nearest_bend(bends, smooth.t, period)[0], saved, count)
    extra = (degree + 1) * _CORNER_PRICE - np.bincount(owner, replaced, count)
    chosen = gains > 2 * fitter.knot_cost * min(smooth.variance, sharp.variance) * extra
    if not chosen.any():
        return None
    return sharp if chosen.all() else sharpened(chosen)[0]


def with_clear_corners(fitter: Fitter, trial: Trial) -> Trial | None:
    """The trial without the single knots next to its corners, or None if it has none.

    Such knots let a corner stray between the samples; without them the two sides run on until they meet.
    """
    knots, n = trial.knots, len(trial.t)
    repeated = knots[1:] == knots[:-1]
    if not repeated.any():
        return None
    single = ~(np.append(True, repeated) | np.append(repeated, not fitter.closed))
    ranks = np.sort(trial.t).searchsorted(knots)
    corners = ranks[1:][repeated]
    corners = np.concatenate([corners - n, corners, corners + n]) if fitter.closed else corners
    near = corners.searchsorted(ranks + _CLEARANCE, "right") > corners.searchsorted(ranks - _CLEARANCE)
    kept = knots[~(single & near)]
    return _refitted(fitter, trial, kept)[0] if fitter.fewest < len(kept) < len(knots) else None


def _refitted(fitter: Fitter, trial: Trial, knots: np.ndarray) -> tuple[Trial, np.ndarray]:
    """The polished fit with other `knots`. On a closed curve they may lack the seam's, which moves the first one."""
    period = trial.knots[-1] - trial.knots[0]
    knots[0] -= trial.knots[-1] - knots[-1]
    t = np.where(trial.t > knots[-1], trial.t - period, trial.t) if fitter.closed else trial.t
    return fitter.polished(fitter.least_squares(knots, t)[0], _CORNER_STEPS)


@kernel
def tight_bends(knots: np.ndarray, pieces: np.ndarray, closed: bool, blur: float) -> np.ndarray:
    """Rows of (start, apex, end) parameters for the bends that miss a sharp corner by less than `blur`.

    The apex lies within the knots' range; on a closed curve the start and the end may lie beyond it.
    """
    stretches = np.empty((len(pieces) * _STRETCHES, 4))  # first parameter, its step, turn, curvature
    n = 0
    for j in range(len(pieces)):
        step = (knots[j + 1] - knots[j]) / _STRETCHES
        for i in range(_STRETCHES if step > 0 else 0):
            y0, x0, dy0, dx0 = place(pieces, j, i / _STRETCHES)
            y1, x1, dy1, dx1 = place(pieces, j, (i + 1) / _STRETCHES)
            turn = math.atan2(dy0 * dx1 - dx0 * dy1, dy0 * dy1 + dx0 * dx1)
            stretches[n, 0], stretches[n, 1], stretches[n, 2] = knots[j] + i * step, step, turn
            stretches[n, 3] = turn / math.sqrt((y1 - y0) * (y1 - y0) + (x1 - x0) * (x1 - x0) + 1e-30)
            n += 1
    bends = np.empty((n, 3))
    count = 0
    for peak in range(n):
        height, turn = stretches[peak, 3], stretches[peak, 2]
        before = after = stretches[peak, 1] / 2
        moment, highest = 0.0, height != 0
        for side in range(-1, 2, 2):
            i = peak + side
            for _ in range(n):
                if not highest or not (closed or 0 <= i < n):
                    break
                i = 0 if i == n else n - 1 if i < 0 else i
                share = stretches[i, 3] / height
                if share < _BEND_EDGE:
                    break
                highest = abs(stretches[i, 3]) < abs(height) or (stretches[i, 3] == height and i > peak)
                turn += stretches[i, 2]
                moment += side * stretches[i, 2] * ((after if side > 0 else before) + stretches[i, 1] / 2)
                before += stretches[i, 1] if side < 0 else 0.0
                after += stretches[i, 1] if side > 0 else 0.0
                i += side
        if highest and _LEAST_TURN < abs(turn) < math.pi and turn * turn / (8 * abs(height)) < blur:
            apex = within(stretches[peak, 0] + stretches[peak, 1] / 2 + moment / turn, knots[0], knots[-1], closed)
            bends[count, 0], bends[count, 2] = apex - moment / turn - before, apex - moment / turn + after
            bends[count, 1] = apex
            count += 1
    return bends[:count]


@kernel
def nearest_bend(bends: np.ndarray, t: np.ndarray, period: float) -> tuple[np.ndarray, np.ndarray]:
    """For each parameter, the bend with the nearest apex, and whether it lies on that bend. Apexes must rise."""
    nearest, on_bend = np.empty(len(t), np.int64), np.empty(len(t), np.bool_)
    last, after = len(bends) - 1, 0
    for r in range(len(t)):
        while after <= last and bends[after, 1] < t[r]:
            after += 1
        while after > 0 and bends[after - 1, 1] >= t[r]:
            after -= 1
        back = t[r] - bends[after - 1, 1] + (period if after == 0 else 0.0)
        ahead = bends[after, 1] - t[r] if after <= last else bends[0, 1] + period - t[r]
        i = (after - 1 if after else last) if back < ahead else (after if after <= last else 0)
        nearest[r] = i
        on_bend[r] = back <= bends[i, 2] - bends[i, 1] if back < ahead else ahead <= bends[i, 1] - bends[i, 0]
    return nearest, on_bend
