"""The search among starts and among numbers of classes, by description length."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rimline.mixture.estimation import Estimate, Estimator
from rimline.mixture.starts import Start, Starts

#: The most classes that are tried when their number is left out.
MAX_AUTOMATIC_CLASSES = 8
# Nats per pixel that a class must save beyond the cost of its parameters. No prior fits real labels exactly, and on a
# large image a needless class along the boundaries would earn its keep from that misfit. Without a spatial prior,
# only the families' misfit is left.
_SPATIAL_CLASS_GAIN, _CLASS_GAIN = 0.01, 0.003
# The search stops after this many numbers of classes in a row have failed to beat the best.
_PATIENCE = 2
# Iterations that every start gets with Gaussian classes and then with all families, and that the best one may add.
# A flexible family would learn the cut-off shapes of a k-means cell, so Gaussians go first.
_GAUSSIAN_ITERATIONS, _TRIAL_ITERATIONS, _ITERATIONS = 4, 3, 100
# Independent labels give each iteration much less to go on.
_SLOWER = 10
_GAUSSIAN = ("gaussian",)


class Trial(NamedTuple):
    """An estimate, and its description length in nats per pixel."""

    estimate: Estimate
    length: float


class Search:
    """Finds the estimate with the shortest description of one image."""

    def __init__(
        self, estimator: Estimator, channels: np.ndarray, valid: np.ndarray, random: np.random.Generator
    ) -> None:
        self._estimator, self._valid, self._random = estimator, valid, random
        self._starts = Starts(channels, valid, estimator.prior.spatial)

    def with_classes(self, classes: int, fewer: Estimate | None = None) -> Trial:
        """The best estimate with `classes` classes, or with as many as can be told apart.

        An estimate with one class `fewer` gives more starts.
        """
        starts = [*self._starts(classes, self._random), *(self._splits(fewer) if fewer else ())]
        trials = map(self._try, starts)
        best = min(trials, key=lambda trial: (-len(trial.estimate.models), trial.length))
        best = self._settle(best.estimate, _ITERATIONS)
        for way in self._estimator.prior.changes(best.estimate.parameters) if classes > 1 else ():
            for parameters in way:
                changed = Estimate(list(best.estimate.models), parameters, best.estimate.marginals.copy())
                trial = self._settle(changed, _GAUSSIAN_ITERATIONS)
                if trial.length >= best.length:
                    break
                best = trial
        return best if best.estimate.converged else self._settle(best.estimate, _ITERATIONS)

    def over_classes(self) -> Iterable[Trial]:
        """The best estimates with 1, 2, ... classes, until more classes stop paying."""
        trials = [self.with_classes(1)]
        for classes in range(2, MAX_AUTOMATIC_CLASSES + 1):
            trial = self.with_classes(classes, trials[-1].estimate)
            if len(trial.estimate.models) < classes:
                break
            trials.append(trial)
            if np.argmin([trial.length for trial in trials]) < len(trials) - _PATIENCE:
                break
        return trials

    def _try(self, start: Start) -> Trial:
        estimator, families = self._estimator, self._estimator.settings.families
        pace = 1 if estimator.prior.spatial else _SLOWER
        estimate = estimator.from_labels(start.labels, start.side, families if start.by_shape else _GAUSSIAN)
        estimator.iterate(estimate, families if start.by_shape else _GAUSSIAN, pace * _GAUSSIAN_ITERATIONS)
        return self._settle(estimate, pace * _TRIAL_ITERATIONS)

    def _settle(self, estimate: Estimate, iterations: int) -> Trial:
        self._estimator.iterate(estimate, self._estimator.settings.families, iterations)
        return self._measure(estimate)

    def _splits(self, estimate: Estimate) -> Iterator[Start]:
        if len(estimate.models) > 1:
            labels = np.zeros(self._valid.shape, np.int8)
            self._estimator.prior.restore(estimate.marginals.argmax(axis=0).astype(np.int8), labels)
            widest = np.argmin([np.linalg.slogdet(model.matrix)[1] for model in estimate.models])
            yield from self._starts.splits(labels, int(widest), self._random)

    def _measure(self, estimate: Estimate) -> Trial:
        prior, classes = self._estimator.prior, len(estimate.models)
        nats, n = prior.code_length(self._estimator.evidence(estimate), estimate.parameters)
        n_parameters = prior.n_parameters(classes) + sum(model.n_parameters for model in estimate.models)
        # Dividing by the degrees of freedom, and not by n, keeps a handful of pixels from becoming a class each.
        cost = n_parameters * math.log(n) / (2 * max(n - n_parameters, 1))
        return Trial(estimate, nats + cost + classes * (_SPATIAL_CLASS_GAIN if prior.spatial else _CLASS_GAIN))
