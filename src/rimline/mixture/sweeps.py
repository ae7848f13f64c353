"""Kernels that update every site of a Markov field.

Arrays are (classes, planes, sites of a plane). Planes and their rows are padded with `MARGIN` ignored sites, whose
probabilities are 0, so that no loop needs a boundary test.
"""

import numpy as np

from rimline.compiled import kernel, subkernel

#: Sites interact up to this many steps along each axis.
MARGIN = 2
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
    """Apply the five taps (far, near, 1, near, far), `stride` apart, to the sites from `start` on."""
    near, far = taps[0], taps[1]
    a, b, c = source[start - 2 * stride :], source[start - stride :], source[start:]
    d, e = source[start + stride :], source[start + 2 * stride :]
    for t in range(len(out)):
        out[t] = c[t] + near * (b[t] + d[t]) + far * (a[t] + e[t])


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

    `taps` holds (near, far) for each of three axes, and `row` is a padded row's length. At the sorted sites `probes`
    the evidence is withheld, and the neighbours' weighted sum for each class goes to `votes` (classes, probes).
    """
    classes, planes, size = evidence.shape
    edge = MARGIN * row + MARGIN
    first, second = np.zeros(size + 2 * edge, np.float32), np.zeros(size + 2 * edge, np.float32)
    scores = np.empty((classes, size), np.float32)
    best, total = np.empty(size, np.float32), np.empty(size, np.float32)
    pull, last = np.float32(strength), 0
    for plane in range(MARGIN, planes - MARGIN):
        begin = last
        while last < len(probes) and probes[last] < (plane + 1) * size:
            last += 1
        for t in range(size):
            best[t], total[t] = -np.inf, 0
        for k in range(classes):
            score, own, likelihood = scores[k], marginals[k, plane], evidence[k, plane]
            _filter(marginals[k].reshape(-1), plane * size, size, taps[0], first[edge : edge + size])
            _filter(first, edge, row, taps[1], second[edge : edge + size])
            _filter(second, edge, 1, taps[2], score)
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
    offsets: np.ndarray,
    weights: np.ndarray,
    temperature: float,
    uniforms: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Draw each label in turn from exp(score / temperature), or at temperature 0 take the best. Count the changes.

    `scores` (classes, sites) are log posteriors given the neighbours at `offsets`, and are kept up to date.
    """
    classes, changes = len(scores), 0
    cumulative = np.empty(classes, np.float32)
    for site in range(len(labels)):
        if not valid[site]:
            continue
        old = new = np.int64(labels[site])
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
            _vote(scores[old], site, offsets, weights, -1.0)
            _vote(scores[new], site, offsets, weights, 1.0)
            labels[site] = new
            changes += 1
    return changes


@kernel
def add_votes(
    scores: np.ndarray, valid: np.ndarray, offsets: np.ndarray, weights: np.ndarray, labels: np.ndarray
) -> None:
    """Add to `scores` (classes, sites) every site's pull on its neighbours."""
    for site in range(len(labels)):
        if valid[site]:
            _vote(scores[labels[site]], site, offsets, weights, 1.0)


@subkernel
def _vote(score: np.ndarray, site: int, offsets: np.ndarray, weights: np.ndarray, sign: float) -> None:
    for neighbour in range(len(offsets)):
        if site + offsets[neighbour] >= 0:  # the first row has no padding before it
            score[site + offsets[neighbour]] += sign * weights[neighbour]
