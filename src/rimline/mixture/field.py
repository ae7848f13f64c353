"""The hidden Markov field, in two or three dimensions."""

import math
from typing import NamedTuple

import numpy as np

from rimline.mixture.neighbours import REACHES, neighbour_taps
from rimline.mixture.prior import PSEUDO_COUNT, Prior, Tick, softmax
from rimline.mixture.sweeps import add_votes, gibbs_sweep, mean_field_sweep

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
_STEP_SWEEPS, _CODE_SWEEPS, _FINAL_SWEEPS = 2, 8, 10
# Annealing cools from the posterior itself to where hardly any label moves.
_TEMPERATURES = tuple(np.geomspace(1.0, 0.2, 30).tolist())
# ICM only climbs, and stops after about ten sweeps; this bounds ties that rounding could keep flipping.
_MAX_ICM_SWEEPS = 50
_NO_PROBES = np.empty(0, np.intp)


class Parameters(NamedTuple):
    """How hard the neighbours pull, from how many pixels away, and the classes' proportions."""

    strength: float
    reach: int
    shares: np.ndarray

    @property
    def bias(self) -> np.ndarray:
        """Each class's log weight before the neighbours' votes. It fades out as the strength grows."""
        return (max(1 - self.strength / _ORDERED, 0) * np.log(self.shares)).astype(np.float32)


class Field(Prior[Parameters]):
    """A pairwise Markov field, whose marginals come from mean-field sweeps.

    A site's neighbours have seen its value through their own marginals, so predicting it from them would flatter any
    model. Parameters and code lengths are therefore taken from probes: sites whose evidence is withheld.
    """

    def __init__(self, valid: np.ndarray, spacing: tuple[float, ...], random: np.random.Generator) -> None:
        self._spacing, self._random, self._reaches = spacing, random, REACHES[valid.ndim]
        self._padded = (*valid.shape[:-1], valid.shape[-1] + max(self._reaches))
        self._window = np.s_[..., : valid.shape[-1]]
        self._valid = self.arrange(valid).reshape(self._padded[0], -1)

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

    def initial(self, shares: np.ndarray, side: int) -> Parameters:
        return Parameters(_FIRST_STRENGTH, min(self._reaches, key=lambda reach: abs(reach - side)), shares)

    def changes(self, parameters: Parameters) -> list[list[Parameters]]:
        at = self._reaches.index(parameters.reach)
        ways = self._reaches[:at][::-1], self._reaches[at + 1 :]
        return [[parameters._replace(reach=reach) for reach in way] for way in ways]

    def step(self, evidence: np.ndarray, parameters: Parameters, marginals: np.ndarray) -> tuple[Parameters, float]:
        """Sweep, then take one scoring step on the likelihood of the probes given their neighbours."""
        probes = self._folds[0]
        fresh = not marginals[:, self.sites[0]].any()
        votes = self._sweep(evidence, parameters, marginals, probes, _STEP_SWEEPS, fresh=fresh)
        prior, posterior, nats = _predict(votes, evidence.take(probes, axis=1), parameters)
        if parameters.strength < _ORDERED:
            votes -= np.log(parameters.shares, dtype=np.float32)[:, None] / _ORDERED
        slopes = ((posterior - prior) * votes).sum(axis=0).astype(float)
        change = np.clip(slopes.sum() / (slopes @ slopes + _DAMPING), -_MAX_STEP, _MAX_STEP)
        strength = float(np.clip(parameters.strength + change, 0, _MAX_STRENGTH))
        counts = posterior.sum(axis=1, dtype=float) + PSEUDO_COUNT
        return Parameters(strength, parameters.reach, counts / counts.sum()), nats / len(probes)

    def code_length(self, evidence: np.ndarray, parameters: Parameters) -> tuple[float, int]:
        marginals, nats = np.zeros_like(evidence), 0.0
        for probes in self._folds:
            votes = self._sweep(evidence, parameters, marginals, probes, _CODE_SWEEPS, fresh=True)
            nats += _predict(votes, evidence.take(probes, axis=1), parameters)[2]
        n = sum(map(len, self._folds))
        return nats / n, n

    def posterior(self, evidence: np.ndarray, parameters: Parameters, marginals: np.ndarray, tick: Tick) -> None:
        for _ in range(_FINAL_SWEEPS):
            self._sweep(evidence, parameters, marginals, _NO_PROBES, 1, fresh=False)
            tick()

    def mode(
        self, evidence: np.ndarray, parameters: Parameters, labels: np.ndarray, anneal: bool, tick: Tick
    ) -> np.ndarray:
        taps, total = neighbour_taps(parameters.reach, self._spacing)
        valid, pull = self._valid.reshape(self._padded[0], -1, self._padded[-1]), parameters.strength / total
        evidence += parameters.bias[:, None]
        add_votes(evidence, valid, taps, pull, labels)
        uniforms = np.zeros(len(labels), np.float32)
        for temperature in (*(_TEMPERATURES if anneal else ()), *[0.0] * _MAX_ICM_SWEEPS):
            if temperature:
                self._random.random(dtype=np.float32, out=uniforms)
            if not gibbs_sweep(evidence, valid, taps, pull, temperature, uniforms, labels) and not temperature:
                break
            tick()
        return labels

    def strength(self, parameters: Parameters) -> float:
        return parameters.strength if len(parameters.shares) > 1 else 0.0

    def reach(self, parameters: Parameters) -> int:
        return parameters.reach

    def n_parameters(self, classes: int) -> int:
        return classes if classes > 1 else 0

    def _sweep(
        self,
        evidence: np.ndarray,
        parameters: Parameters,
        marginals: np.ndarray,
        probes: np.ndarray,
        sweeps: int,
        *,
        fresh: bool,
    ) -> np.ndarray:
        """Update `marginals`, if `fresh` from the evidence alone, and return the neighbours' votes at the probes."""
        votes = np.empty((len(evidence), len(probes)), np.float32)
        evidence, marginals = (array.reshape(len(array), *self._valid.shape) for array in (evidence, marginals))
        taps, total = neighbour_taps(parameters.reach, self._spacing)
        row, bias = self._padded[-1], parameters.bias
        for pull in [0.0] * fresh + [parameters.strength / total] * sweeps:
            mean_field_sweep(evidence, self._valid, taps, row, pull, bias, marginals, probes, votes)
        return votes / total


def _predict(votes: np.ndarray, evidence: np.ndarray, parameters: Parameters) -> tuple[np.ndarray, np.ndarray, float]:
    """The probes' class probabilities before and after their own evidence, and the nats that their values cost."""
    prior = parameters.strength * votes + parameters.bias[:, None]
    posterior = prior + evidence
    nats = (softmax(prior) - softmax(posterior)).sum(dtype=float)
    return prior, posterior, nats
