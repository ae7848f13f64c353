"""The hidden Markov chain, along a signal or along a Hilbert scan of an image."""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.mixture.prior import PSEUDO_COUNT, Listed, Tick, softmax
from rimline.mixture.scan import hilbert_scan

# The first guess at how often a site keeps its predecessor's class outright.
_FIRST_PERSISTENCE = 0.9
# A scan crosses the same boundary again and again, which a chain cannot expect. A spare class for the pixels near
# boundaries would save up to this many nats per pixel.
_SCAN_CLASS_COST = 0.025


class Chain(Listed):
    """Labels that form a Markov chain. The parameters are the joint probabilities of two successive labels."""

    def __init__(self, valid: np.ndarray) -> None:
        scan = hilbert_scan(valid.shape)
        super().__init__(scan[valid.reshape(-1)[scan]])
        if valid.ndim > 1:
            self.class_cost = _SCAN_CLASS_COST

    def initial(self, shares: np.ndarray, side: int) -> np.ndarray:
        return _FIRST_PERSISTENCE * np.diag(shares) + (1 - _FIRST_PERSISTENCE) * np.outer(shares, shares)

    def step(self, evidence: np.ndarray, parameters: np.ndarray, marginals: np.ndarray) -> tuple[np.ndarray, float]:
        marginals[...] = evidence
        scale = softmax(marginals).sum(dtype=float)
        pairs = np.zeros_like(parameters)
        log_likelihood = _forward_backward(*_start_and_transitions(parameters), marginals, pairs)
        pairs += PSEUDO_COUNT
        return pairs / pairs.sum(), -(scale + log_likelihood) / evidence.shape[1]

    def mode(
        self, evidence: np.ndarray, parameters: np.ndarray, labels: np.ndarray, anneal: bool, tick: Tick
    ) -> np.ndarray:
        """On a chain, Viterbi's algorithm finds exactly what ICM and annealing search for."""
        start, transitions = _start_and_transitions(parameters)
        _viterbi(evidence, np.log(start), np.log(transitions), labels)
        return labels

    def strength(self, parameters: np.ndarray) -> float:
        """The log odds of keeping a class against drawing it afresh, once for each of a site's two neighbours."""
        if len(parameters) == 1:
            return 0.0
        chance, kept = float(np.square(parameters.sum(axis=1)).sum()), float(np.trace(parameters))
        return 2 * math.log(kept / (1 - kept) * (1 - chance) / chance)

    def n_parameters(self, classes: int) -> int:
        return classes * (classes - 1)


def _start_and_transitions(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = pairs.sum(axis=1)
    return shares, pairs / shares[:, None]


@kernel
def _forward_backward(start: np.ndarray, transitions: np.ndarray, marginals: np.ndarray, pairs: np.ndarray) -> float:
    """Turn the likelihoods in `marginals` into the exact posterior, and return the log likelihood.

    The expected transitions are added to `pairs`.
    """
    classes, n = marginals.shape
    predicted, belief = np.empty(classes), np.empty(classes)
    log_likelihood, product = 0.0, 1.0
    for k in range(classes):
        predicted[k] = start[k]
    for t in range(n):
        total = 0.0
        for k in range(classes):
            belief[k] = predicted[k] * marginals[k, t]
            total += belief[k]
        product *= total
        if product < 1e-100 or t == n - 1:  # one logarithm for many sites, well before the product underflows
            log_likelihood += math.log(product)
            product = 1.0
        for k in range(classes):
            marginals[k, t] = belief[k] / total
            ahead = 0.0
            for j in range(classes):
                ahead += belief[j] * transitions[j, k]
            predicted[k] = ahead / total
    for t in range(n - 2, -1, -1):
        for k in range(classes):
            ahead = 0.0
            for j in range(classes):
                ahead += marginals[j, t] * transitions[j, k]
            predicted[k] = marginals[k, t + 1] / ahead
        total = 0.0
        for j in range(classes):
            filtered, smoothed = np.float64(marginals[j, t]), 0.0
            for k in range(classes):
                pair = filtered * transitions[j, k] * predicted[k]
                pairs[j, k] += pair
                smoothed += pair
            belief[j] = smoothed
            total += smoothed
        for j in range(classes):
            marginals[j, t] = belief[j] / total
    return log_likelihood


@kernel
def _viterbi(evidence: np.ndarray, log_start: np.ndarray, log_transitions: np.ndarray, labels: np.ndarray) -> None:
    classes, n = evidence.shape
    origins = np.empty((n, classes), np.int8)
    reached, scores = np.empty(classes), np.empty(classes)
    for k in range(classes):
        scores[k] = log_start[k] + evidence[k, 0]
    for t in range(1, n):
        for k in range(classes):
            best = 0
            for j in range(classes):
                if scores[j] + log_transitions[j, k] > scores[best] + log_transitions[best, k]:
                    best = j
            origins[t, k] = best
            reached[k] = scores[best] + log_transitions[best, k] + evidence[k, t]
        scores, reached = reached, scores
    labels[n - 1] = 0
    for k in range(classes):
        if scores[k] > scores[labels[n - 1]]:
            labels[n - 1] = k
    for t in range(n - 1, 0, -1):
        labels[t - 1] = origins[t, labels[t]]
