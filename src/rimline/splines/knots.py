"""Free knots: adding them, and taking away those that the points do not pay for.

On a closed curve the first knot stands once: all copies of the seam's knot are at the end.
"""

import numpy as np

from rimline.compiled import kernel
from rimline.splines.basis import find_span, padded_knots, variable
from rimline.splines.projection import within

# A knot that costs less than this share of the limit rarely pays once a knot two places on has gone.
_FAR_BELOW = 0.25


@kernel
def even_knots(chords: np.ndarray, weights: np.ndarray, spans: int, closed: bool) -> np.ndarray:
    """Knots among the samples' `chords` (their `arc_lengths`), with equally many samples on each span."""
    knots = np.empty(spans + 1)
    for j in range(spans):
        place = j * (len(chords) - 1) / spans
        i = int(place)
        knots[j] = chords[i] + (place - i) * (chords[i + 1] - chords[i])
    knots[spans] = chords[-1]
    if not closed:  # the outer points lie beyond the averages of their bins
        knots[0] -= (chords[1] - chords[0]) * (weights[0] - 1) / (weights[0] + weights[1])
        knots[spans] += (chords[-1] - chords[-2]) * (weights[-1] - 1) / (weights[-1] + weights[-2])
    return knots


@kernel
def split_spans(knots: np.ndarray, t: np.ndarray, fewest: int) -> np.ndarray:
    """The knots with one more amid the parameters `t` of each span that holds at least `fewest` of them."""
    spans = len(knots) - 1
    sums = np.zeros((spans, 2))
    span = variable(0)
    for r in range(len(t)):
        span = find_span(knots, t[r], span)
        sums[span, 0] += 1
        sums[span, 1] += t[r]
    finer = np.empty(2 * spans + 1)
    finer[0], count = knots[0], 1
    for j in range(spans):
        middle = sums[j, 1] / sums[j, 0]
        if sums[j, 0] >= fewest and knots[j] < middle < knots[j + 1]:
            finer[count] = middle
            count += 1
        finer[count] = knots[j + 1]
        count += 1
    return finer[:count]


@kernel
def removal_costs(control: np.ndarray, band: np.ndarray, knots: np.ndarray, closed: bool) -> np.ndarray:
    """By how much the sum of squares would rise without each knot; infinite where a knot cannot go.

    A curve does without a knot if d·control = 0, for a vector d over degree + 2 control points that follows from
    Boehm's insertion formula. Meeting that condition by moving these control points costs (d·control)² / dᵀA⁻¹d, with
    A their block of the normal equations.
    """
    count, degree, spans = len(control), band.shape[1] - 1, len(knots) - 1
    padded, size = padded_knots(knots, degree, closed), degree + 2
    costs, d, block = np.empty(spans + 1), np.empty(size), np.empty((size, size))
    for j in range(spans + 1):
        costs[j] = np.inf
        if j == 0 or (knots[j + 1] == knots[j] if j < spans else not closed):
            continue
        d[0], share = 1.0, 1.0
        for i in range(1, size):
            low = padded[j + i - 1]
            following = (knots[j] - low) / (padded[j + i + degree] - low) if i <= degree else 0.0
            d[i], share = -d[i - 1] * share / (1 - following), following
        y = x = spread = 0.0
        at = j - 1
        for a in range(size):
            y, x = y + d[a] * control[at, 0], x + d[a] * control[at, 1]
            for b in range(a, size):
                block[a, b] = band[at, b - a] if b - a <= degree else 0.0
            at = at + 1 if at + 1 < count else 0
        for a in range(size):
            inverse = 1 / block[a, a]
            spread += d[a] * d[a] * inverse
            for b in range(a + 1, size):
                factor = block[a, b] * inverse
                d[b] -= factor * d[a]
                for c in range(b, size):
                    block[b, c] -= factor * block[a, c]
        costs[j] = (y * y + x * x) / spread if spread > 0 else 0.0
    return costs


@kernel
def kept_knots(knots: np.ndarray, keep: np.ndarray, t: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The knots after the first that `keep` marks, and `t` in their range, which shifts if the seam's knot goes."""
    kept, shifted = np.empty(len(knots)), np.empty(len(t))
    count = 1
    for j in range(1, len(knots)):
        if keep[j]:
            kept[count] = knots[j]
            count += 1
    kept[0] = knots[0] - (knots[-1] - kept[count - 1])
    for r in range(len(t)):
        shifted[r] = within(t[r], kept[0], kept[count - 1], closed)
    return kept[:count], shifted


@kernel
def prune(
    knots: np.ndarray, costs: np.ndarray, t: np.ndarray, closed: bool, limit: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """`kept_knots` without up to `most` knots that cost at most `limit`, and less than their neighbours.

    A removal makes the knots around it dearer, so only those far below the limit go in the same round as a near one.
    """
    spans = len(knots) - 1
    keep = np.empty(spans + 1, np.bool_)
    for j in range(spans + 1):
        keep[j] = True
        if most <= 0 or not costs[j] <= limit or costs[j] == np.inf:
            continue
        reach = 1 if costs[j] < _FAR_BELOW * limit else 2
        cheapest = True
        for i in range(j - reach, j + reach + 1):
            other = i if 0 < i <= spans else 0 if not closed else i + spans if i <= 0 else i - spans
            cheapest &= costs[other] > costs[j] or (costs[other] == costs[j] and other >= j)
        keep[j] = not cheapest
        most -= cheapest
    return kept_knots(knots, keep, t, closed)
