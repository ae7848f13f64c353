"""Kernels that update every site of a Markov field.

Arrays are (classes, planes, sites of a plane). Each row ends in ignored sites, whose probabilities are 0, so that
no inner loop needs a boundary test.
"""

from typing import Any

import numpy as np

from rimline.compiled import kernel, subkernel

# A class this many nats behind the best is out of the race: float32 would not notice it.
_HOPELESS = 24.0


@subkernel
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, to five digits, in a form that vectorises: a Taylor series of exp(x / 32), squared 5 times."""
    t = max(x, np.float32(-_HOPELESS)) * np.float32(1 / 32)
    e = np.float32(1 / 24) + t * (np.float32(1 / 120) + t * np.float32(1 / 720))
    e = np.float32(1) + t * (np.float32(1) + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * e)))
    e *= e
    e *= e
    e *= e
    e *= e
    return e * e


@subkernel
def _filter(source: np.ndarray, start: int, stride: int, taps: np.ndarray, out: np.ndarray) -> None:
    """Write the sites from `start` on, plus their neighbours `stride` apart on both sides, weighted by `taps`.

    There is an even number of taps. Neighbours beyond the ends of `source` count as 0.
    """
    n, centre = len(out), source[start:]
    for step in range(1, len(taps), 2):  # two taps a pass: memory, and not arithmetic, sets the pace
        near, a, b = _pair(source, start, step * stride, n, taps[step - 1])
        far, c, d = _pair(source, start, (step + 1) * stride, n, taps[step])
        if step == 1:
            for t in range(n):
                out[t] = centre[t] + near * (a[t] + b[t]) + far * (c[t] + d[t])
        else:
            for t in range(n):
                out[t] += near * (a[t] + b[t]) + far * (c[t] + d[t])


@subkernel
def _pair(source: np.ndarray, start: int, offset: int, n: int, tap: np.float32) -> tuple[Any, np.ndarray, np.ndarray]:
    """A weight and two runs of `source`, whose weighted sum is `tap` times the runs that exist at ±`offset`."""
    has_before, has_after = start >= offset, start + offset + n <= len(source)
    before = start - offset if has_before else start + offset * has_after
    after = start + offset if has_after else before
    return tap * np.float32((has_before + has_after) / 2), source[before:], source[after:]


@kernel
def mean_field_sweep(
    evidence: np.ndarray,
    valid: np.ndarray,
    taps: np.ndarray,
    row: int,
    strength: float,
    bias: np.ndarray,
    marginals: np.ndarray,
    probes: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Set each site's `marginals` from its log likelihoods, `evidence`, and from its neighbours, plane by plane.

    `taps` holds the weights of successive neighbours along each of three axes, and `row` is a padded row's length.
    At the sorted sites `probes` the evidence is withheld, and the neighbours' weighted sum for each class goes to
    `votes` (classes, probes).
    """
    classes, planes, size = evidence.shape
    edge = taps.shape[1] * (row if size > row else 1)
    first, second = np.zeros(size + 2 * edge, np.float32), np.zeros(size + 2 * edge, np.float32)
    scores = np.empty((classes, size), np.float32)
    best, total = np.empty(size, np.float32), np.empty(size, np.float32)
    pull, last = np.float32(strength), 0
    for plane in range(planes):
        begin = last
        while last < len(probes) and probes[last] < (plane + 1) * size:
            last += 1
        for t in range(size):
            best[t], total[t] = -np.inf, 0
        for k in range(classes):
            score, own, likelihood = scores[k], marginals[k, plane], evidence[k, plane]
            _filter(marginals[k].reshape(-1), plane * size, size, taps[0], first[edge : edge + size])
            if size > row:
                _filter(first, edge, row, taps[1], second[edge : edge + size])
            _filter(second if size > row else first, edge, 1, taps[2], score)
            for probe in range(begin, last):
                t = probes[probe] - plane * size
                votes[k, probe] = score[t] - own[t]
            offset = bias[k]
            for t in range(size):
                score[t] = likelihood[t] + offset + pull * (score[t] - own[t])
            for probe in range(begin, last):
                score[probes[probe] - plane * size] = offset + pull * votes[k, probe]
            for t in range(size):
                best[t] = max(best[t], score[t])
        for k in range(classes):
            score = scores[k]
            for t in range(size):
                score[t] = _exp(score[t] - best[t])
                total[t] += score[t]
        kept = valid[plane]
        for t in range(size):
            total[t] = np.float32(kept[t]) / total[t]
        for k in range(classes):
            score, own = scores[k], marginals[k, plane]
            for t in range(size):
                own[t] = score[t] * total[t]


@kernel
def gibbs_sweep(
    scores: np.ndarray,
    valid: np.ndarray,
    taps: np.ndarray,
    strength: float,
    temperature: float,
    uniforms: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Draw each label in turn from exp(score / temperature), or at temperature 0 take the best. Count the changes.

    `scores` (classes, sites) are log posteriors given the neighbours, and are kept up to date. `valid` has the
    three axes of the padded image.
    """
    classes, kept, changes = len(scores), valid.reshape(-1), 0
    cumulative = np.empty(classes, np.float32)
    for site in range(len(labels)):
        if not kept[site]:
            continue
        old = new = int(labels[site])
        for k in range(classes):
            if scores[k, site] > scores[new, site]:
                new = k
        if temperature > 0:
            total = np.float32(0)
            for k in range(classes):
                total += _exp(np.float32((scores[k, site] - scores[new, site]) / temperature))
                cumulative[k] = total
            new = 0
            while new < classes - 1 and cumulative[new] <= uniforms[site] * total:
                new += 1
        if new != old:
            _vote(scores[old], site, valid, taps, -strength)
            _vote(scores[new], site, valid, taps, strength)
            labels[site] = new
            changes += 1
    return changes


@kernel
def add_votes(scores: np.ndarray, valid: np.ndarray, taps: np.ndarray, strength: float, labels: np.ndarray) -> None:
    """Add to `scores` (classes, sites) every site's pull on its neighbours."""
    kept = valid.reshape(-1)
    for site in range(len(labels)):
        if kept[site]:
            _vote(scores[labels[site]], site, valid, taps, strength)


@subkernel
def _vote(score: np.ndarray, site: int, valid: np.ndarray, taps: np.ndarray, pull: float) -> None:
    planes, rows, columns = valid.shape
    plane, row, column = site // (rows * columns), site // columns % rows, site % columns
    reach, own = taps.shape[1], score[site]
    for i in range(max(-reach, -plane), min(reach + 1, planes - plane)):
        for j in range(max(-reach, -row), min(reach + 1, rows - row)):
            weight = pull * (taps[0, abs(i) - 1] if i else 1) * (taps[1, abs(j) - 1] if j else 1)
            centre = site + (i * rows + j) * columns
            for k in range(max(-reach, -column), min(reach + 1, columns - column)):
                score[centre + k] += weight * (taps[2, abs(k) - 1] if k else 1)
    score[site] = own
