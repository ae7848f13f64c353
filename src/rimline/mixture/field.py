"""The hidden Markov field, in two or three dimensions."""

import math
from functools import reduce

import numpy as np

from rimline.mixture.prior import PSEUDO_COUNT, Prior, Tick, softmax
from rimline.mixture.sweeps import MARGIN, add_votes, gibbs_sweep, mean_field_sweep

# Weights of the neighbours one and two steps along an axis. Their second moment is 0, so that a curved boundary feels
# no net pull; with the nearest neighbours alone, thin and round regions shrink.
_TAPS = (1 / 2, -1 / 8)
# Strengths are nats for a site whose neighbours all agree. At the upper limit a dissenting pixel is already less
# likely than an outlier; more would only freeze boundaries where they are.
_FIRST_STRENGTH, _MAX_STRENGTH = 5.0, 10.0
# One site in this many is withheld, to be predicted from the others.
_FOLDS = 8
# Enough withheld sites to fix the strength to a few percent.
_ENOUGH_PROBES = 8000
# From about this strength on, a site's neighbours say all that the classes' proportions could. Counting those again
# would wear away the smaller classes.
_ORDERED = 4.0
# Keeps the scoring step small where the probes hold next to no information.
_DAMPING = 0.1
# Scoring steps are cut to this many nats, since the votes change along with the parameters.
_MAX_STEP = 1.5
# Sweeps per step of the estimator, to measure a code length, and to settle the final marginals.
_STEP_SWEEPS, _CODE_SWEEPS, _FINAL_SWEEPS = 2, 8, 20
# Annealing cools from the posterior itself to where hardly any label moves.
_TEMPERATURES = tuple(np.geomspace(1.0, 0.2, 30).tolist())
# ICM only climbs, and stops after about ten sweeps; this bounds ties that rounding could keep flipping.
_MAX_ICM_SWEEPS = 50
_NO_PROBES = np.empty(0, np.intp)


class Field(Prior):
    """A pairwise Markov field. The parameters are the strength, then the classes' proportions.

    A site's neighbours have seen its value through their own marginals, so predicting it from them would flatter any
    model. Parameters and code lengths are therefore taken from probes: sites whose evidence is withheld.
    """

    def __init__(self, valid: np.ndarray, spacing: tuple[float, ...], random: np.random.Generator) -> None:
        self._shape, self._random = valid.shape, random
        self._padded = (valid.shape[0] + 2 * MARGIN, *(n + MARGIN for n in valid.shape[1:]))
        self._window = (slice(MARGIN, -MARGIN), *(slice(n) for n in valid.shape[1:]))
        self._valid = self.arrange(valid).reshape(self._padded[0], -1)
        taps = np.outer(min(spacing) / np.array(spacing), _TAPS)
        self._taps = (taps if valid.ndim == 3 else np.insert(taps, 1, 0, axis=0)).astype(np.float32)
        self._total_weight = float(np.prod(1 + 2 * taps.sum(axis=1)) - 1)

        sites = np.flatnonzero(self._valid)
        held = random.choice(len(sites), min(len(sites), _FOLDS * _ENOUGH_PROBES), replace=False)
        folds = [np.sort(sites[held[fold::_FOLDS]]) for fold in range(min(_FOLDS, len(held)))]
        self._folds = folds[: math.ceil(_ENOUGH_PROBES / len(folds[0]))]
        self.sites = np.delete(sites, held[::_FOLDS]) if len(sites) > _FOLDS else sites

    def arrange(self, image: np.ndarray) -> np.ndarray:
        padded = np.zeros(self._padded, image.dtype)
        padded[self._window] = image
        return padded.reshape(-1)

    def restore(self, vector: np.ndarray, out: np.ndarray) -> None:
        valid = self._valid.reshape(self._padded)[self._window]
        np.copyto(out, vector.reshape(self._padded)[self._window], where=valid)

    def initial(self, shares: np.ndarray) -> np.ndarray:
        return np.append(_FIRST_STRENGTH, shares)

    def step(self, evidence: np.ndarray, parameters: np.ndarray, marginals: np.ndarray) -> tuple[np.ndarray, float]:
        """Sweep, then take one scoring step on the likelihood of the probes given their neighbours."""
        probes = self._folds[0]
        fresh = not marginals[:, self.sites[0]].any()
        votes = self._sweep(evidence, parameters, marginals, probes, _STEP_SWEEPS, fresh=fresh)
        prior, posterior, nats = _predict(votes, evidence.take(probes, axis=1), parameters)
        strength, shares = parameters[0], parameters[1:]
        if strength < _ORDERED:
            votes -= np.log(shares, dtype=np.float32)[:, None] / _ORDERED
        slopes = ((posterior - prior) * votes).sum(axis=0, dtype=float)
        strength += np.clip(slopes.sum() / (slopes @ slopes + _DAMPING), -_MAX_STEP, _MAX_STEP)
        counts = posterior.sum(axis=1, dtype=float) + PSEUDO_COUNT
        return np.append(np.clip(strength, 0, _MAX_STRENGTH), counts / counts.sum()), nats / len(probes)

    def code_length(self, evidence: np.ndarray, parameters: np.ndarray) -> tuple[float, int]:
        marginals, nats = np.zeros_like(evidence), 0.0
        for probes in self._folds:
            votes = self._sweep(evidence, parameters, marginals, probes, _CODE_SWEEPS, fresh=True)
            nats += _predict(votes, evidence.take(probes, axis=1), parameters)[2]
        n = sum(map(len, self._folds))
        return nats / n, n

    def posterior(self, evidence: np.ndarray, parameters: np.ndarray, marginals: np.ndarray, tick: Tick) -> None:
        for _ in range(_FINAL_SWEEPS):
            self._sweep(evidence, parameters, marginals, _NO_PROBES, 1, fresh=False)
            tick()

    def mode(
        self, evidence: np.ndarray, parameters: np.ndarray, labels: np.ndarray, anneal: bool, tick: Tick
    ) -> np.ndarray:
        valid, (offsets, weights) = self._valid.reshape(-1), self._neighbours(parameters[0])
        evidence += _bias(parameters)[:, None]
        add_votes(evidence, valid, offsets, weights, labels)
        uniforms = np.zeros(len(labels), np.float32)
        for temperature in (*(_TEMPERATURES if anneal else ()), *[0.0] * _MAX_ICM_SWEEPS):
            if temperature:
                self._random.random(dtype=np.float32, out=uniforms)
            if not gibbs_sweep(evidence, valid, offsets, weights, temperature, uniforms, labels) and not temperature:
                break
            tick()
        return labels

    def strength(self, parameters: np.ndarray) -> float:
        return float(parameters[0]) if len(parameters) > 2 else 0.0

    def n_parameters(self, classes: int) -> int:
        return classes if classes > 1 else 0

    def _sweep(
        self,
        evidence: np.ndarray,
        parameters: np.ndarray,
        marginals: np.ndarray,
        probes: np.ndarray,
        sweeps: int,
        *,
        fresh: bool,
    ) -> np.ndarray:
        """Update `marginals`, if `fresh` from the evidence alone, and return the neighbours' votes at the probes."""
        votes = np.empty((len(evidence), len(probes)), np.float32)
        evidence, marginals = (array.reshape(len(array), *self._valid.shape) for array in (evidence, marginals))
        row, bias = self._padded[-1], _bias(parameters)
        for pull in [0.0] * fresh + [float(parameters[0]) / self._total_weight] * sweeps:
            mean_field_sweep(evidence, self._valid, self._taps, row, pull, bias, marginals, probes, votes)
        return votes / self._total_weight

    def _neighbours(self, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """The offset of each neighbour, and its pull in nats."""
        steps = np.arange(-MARGIN, MARGIN + 1)
        offsets = reduce(np.add.outer, [steps * stride for stride in (self._valid.shape[1], self._padded[-1], 1)])
        weights = reduce(np.multiply.outer, [np.array([far, near, 1, near, far]) for near, far in self._taps])
        weights[MARGIN, MARGIN, MARGIN] = 0
        return offsets[weights != 0], weights[weights != 0] * (strength / self._total_weight)


def _bias(parameters: np.ndarray) -> np.ndarray:
    """Each class's log weight before the neighbours' votes: its log proportion, fading out as the strength grows."""
    return (max(1 - parameters[0] / _ORDERED, 0) * np.log(parameters[1:])).astype(np.float32)


def _predict(votes: np.ndarray, evidence: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The probes' class probabilities before and after their own evidence, and the nats that their values cost."""
    prior = np.float32(parameters[0]) * votes + _bias(parameters)[:, None]
    posterior = prior + evidence
    nats = (softmax(prior) - softmax(posterior)).sum(dtype=float)
    return prior, posterior, nats
