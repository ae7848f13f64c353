"""The search among starts, among the prior's reaches and among numbers of classes, by description length."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rimline.mixture.estimation import Estimate, Estimator
from rimline.mixture.starts import Start, Starts

#: The most classes that are tried when their number is left out.
MAX_AUTOMATIC_CLASSES = 8
# The search stops after this many numbers of classes in a row have failed to beat the best.
_PATIENCE = 2
# Iterations that every start gets with Gaussian classes, and then with all families. A flexible family would learn
# the cut-off shapes of a k-means cell, so Gaussians go first.
_GAUSSIAN_ITERATIONS, _TRIAL_ITERATIONS = 3, 2
# Iterations that the best start may add before it is compared with other reaches and numbers of classes, and that
# the winner of all may add.
_SETTLING_ITERATIONS, _LAST_ITERATIONS = 10, 100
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
        self._estimator, self._prior, self._valid, self._random = estimator, estimator.prior, valid, random
        self._starts = Starts(channels, valid, estimator.prior.spatial)

    def run(self, classes: int | None) -> tuple[Estimate, dict[int, float]]:
        """The best estimate, and the nats per pixel of each number of classes that was tried."""
        trials = [self._with_classes(classes)] if classes else self._over_classes()
        best = min(trials, key=lambda trial: trial.length).estimate
        if not best.converged:
            self._estimator.iterate(best, self._estimator.settings.families, _LAST_ITERATIONS)
        return best, {len(trial.estimate.models): trial.length for trial in trials}

    def _over_classes(self) -> list[Trial]:
        """The best estimates with 1, 2, ... classes, until more classes stop paying."""
        trials = [self._with_classes(1)]
        for classes in range(2, min(MAX_AUTOMATIC_CLASSES, self._starts.most_classes) + 1):
            trial = self._with_classes(classes, trials[-1].estimate)
            if len(trial.estimate.models) < classes:
                break
            trials.append(trial)
            if np.argmin([trial.length for trial in trials]) < len(trials) - _PATIENCE:
                break
        return trials

    def _with_classes(self, classes: int, fewer: Estimate | None = None) -> Trial:
        """The best estimate with `classes` classes, or with as many as can be told apart.

        An estimate with one class `fewer` gives one more start.
        """
        starts = [*self._starts(classes, self._random), *(self._split(fewer) if fewer else ())]
        best = min(map(self._try, starts), key=lambda trial: (-len(trial.estimate.models), trial.length))
        best = self._settle(best.estimate, _SETTLING_ITERATIONS)
        for way in self._prior.changes(best.estimate.parameters) if classes > 1 else ():
            for parameters in way:
                changed = Estimate(list(best.estimate.models), parameters, best.estimate.marginals.copy())
                trial = self._settle(changed, _TRIAL_ITERATIONS)
                if trial.length >= best.length:
                    break
                best = trial
        return best

    def _try(self, start: Start) -> Trial:
        families = self._estimator.settings.families if start.by_shape else _GAUSSIAN
        estimate = self._estimator.from_labels(start.labels, start.side, families)
        self._estimator.iterate(estimate, families, self._prior.slowness * _GAUSSIAN_ITERATIONS)
        return self._settle(estimate, _TRIAL_ITERATIONS)

    def _split(self, estimate: Estimate) -> Iterator[Start]:
        """The start that divides the widest class of `estimate` in two."""
        if len(estimate.models) > 1:
            labels = np.zeros(self._valid.shape, np.int8)
            self._prior.restore(estimate.labels(), labels)
            widest = np.argmin([np.linalg.slogdet(model.matrix)[1] for model in estimate.models])
            yield self._starts.split(labels, int(widest), self._random)

    def _settle(self, estimate: Estimate, iterations: int) -> Trial:
        """Iterate with all families, and measure the description."""
        prior, classes = self._prior, len(estimate.models)
        self._estimator.iterate(estimate, self._estimator.settings.families, prior.slowness * iterations)
        nats, n = prior.code_length(self._estimator.evidence(estimate), estimate.parameters)
        n_parameters = prior.n_parameters(classes) + sum(model.n_parameters for model in estimate.models)
        # Dividing by the degrees of freedom, and not by n, keeps a handful of pixels from becoming a class each.
        cost = n_parameters * math.log(n) / (2 * max(n - n_parameters, 1))
        return Trial(estimate, nats + cost + classes * prior.class_cost)
