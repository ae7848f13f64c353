"""Iterative conditional estimation (ICE) of the classes and of the prior."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.mixture.prior import Prior, Tick
from rimline.mixture.saturation import unsaturated
from rimline.regions.generalised import Generalised

# Labels are drawn at no more than this many sites, whatever the image's size.
_MAX_DRAWS = 2**17
# A class so rare that these sites hold fewer of its pixels than this keeps the model that it came with.
_LEAST_SAMPLES = 200
# The estimate has converged when this many iterations have not shortened the code by this many nats per site.
_PATIENCE, _TOLERANCE = 3, 1e-3


class Settings(NamedTuple):
    """The keyword arguments of `Generalised.fit`."""

    resolution: np.ndarray
    families: tuple[str, ...]
    independent: bool


@dataclass
class Estimate:
    """The class models and the prior's parameters, with the marginals that they were estimated from."""

    models: list[Generalised]
    parameters: Any
    marginals: np.ndarray
    converged: bool = False

    def labels(self) -> np.ndarray:
        """Each site's most probable class. Unlike argmax along this axis, it does not copy the marginals."""
        labels, highest = np.zeros(self.marginals.shape[1], np.int8), self.marginals[0].copy()
        for label, marginal in enumerate(self.marginals[1:], 1):
            np.putmask(labels, marginal > highest, label)
            np.maximum(highest, marginal, out=highest)
        return labels


class Estimator:
    """ICE on one image. `class_samples` bounds the pixels that one class is fitted to."""

    def __init__(
        self,
        channels: np.ndarray,
        prior: Prior,
        settings: Settings,
        class_samples: int,
        random: np.random.Generator,
        tick: Tick,
    ) -> None:
        self.prior, self.settings, self._class_samples, self._tick = prior, settings, class_samples, tick
        self._channels = np.stack([prior.arrange(channel) for channel in channels])
        # Every iteration draws at the same sites with the same random numbers, so the estimate can come to rest.
        self._sites = random.choice(prior.sites, min(len(prior.sites), _MAX_DRAWS), replace=False)
        self._least_samples = _LEAST_SAMPLES if len(self._sites) < len(prior.sites) else 1
        self._uniforms = random.random(len(self._sites), np.float32)
        self._samples = unsaturated(self._channels.take(self._sites, axis=1), random)

    def from_labels(self, labels: np.ndarray, side: int, families: tuple[str, ...]) -> Estimate:
        """A first estimate from an image of labels in blocks of `side`. Labels that are not in use are dropped."""
        labels = self.prior.arrange(labels + 1)  # sites that are no pixels hold 0
        counts = np.bincount(labels[self._sites])
        marginals = (labels == np.flatnonzero(counts)[:, None]).astype(np.float32)
        models = [self._fit(drawn, families) for drawn in self._draw(marginals)]
        return Estimate(models, self.prior.initial(counts[counts > 0] / len(self._sites), side), marginals)

    def from_models(self, models: list[Generalised], parameters: Any) -> Estimate:
        return Estimate(list(models), parameters, np.zeros((len(models), self._channels.shape[1]), np.float32))

    def iterate(
        self, estimate: Estimate, families: tuple[str, ...], iterations: int, tolerance: float = _TOLERANCE
    ) -> None:
        """Improve `estimate` until it converges, or for `iterations`."""
        evidence = np.empty_like(estimate.marginals)
        lengths: list[float] = []
        estimate.converged, tolerance = False, tolerance / self.prior.slowness
        while len(lengths) < iterations and not estimate.converged:
            self.evidence(estimate, evidence)
            estimate.parameters, nats = self.prior.step(evidence, estimate.parameters, estimate.marginals)
            for label, drawn in enumerate(self._draw(estimate.marginals)):
                if len(drawn) >= self._least_samples:
                    estimate.models[label] = self._fit(drawn, families)
            lengths.append(nats)
            recent, earlier = lengths[-_PATIENCE:], lengths[:-_PATIENCE]
            estimate.converged = len(evidence) == 1 or min(recent) > min(earlier, default=math.inf) - tolerance
            self._tick()

    def evidence(self, estimate: Estimate, out: np.ndarray | None = None) -> np.ndarray:
        """Each class's log density at each site."""
        out = np.empty_like(estimate.marginals) if out is None else out
        for model, row in zip(estimate.models, out, strict=True):
            model.write_log_density(self._channels, row)
        return out

    def observed(self, marginals: np.ndarray) -> list[np.ndarray]:
        """The values (n, channels) of the pixels that are drawn into each class."""
        return [self._channels.take(self._sites[drawn], axis=1).T.astype(float) for drawn in self._draw(marginals)]

    def _draw(self, marginals: np.ndarray) -> list[np.ndarray]:
        """Draw labels from the marginals, and return each class's places among the sites."""
        members = np.empty((len(marginals), self._class_samples), np.intp)
        counts = np.zeros(len(marginals), np.intp)
        _draw_members(marginals, self._sites, self._uniforms, members, counts)
        return [drawn[:n] for drawn, n in zip(members, counts, strict=True)]

    def _fit(self, drawn: np.ndarray, families: tuple[str, ...]) -> Generalised:
        samples = self._samples.take(drawn, axis=1).T
        return Generalised.fit(samples, **self.settings._replace(families=families)._asdict())


@kernel
def _draw_members(
    marginals: np.ndarray, sites: np.ndarray, uniforms: np.ndarray, members: np.ndarray, counts: np.ndarray
) -> None:
    classes, room = members.shape
    full = 0
    for t in range(len(sites)):
        label, cumulative = 0, np.float32(0)
        for k in range(classes - 1):
            cumulative += marginals[k, sites[t]]
            label += cumulative <= uniforms[t]
        if counts[label] < room:
            members[label, counts[label]] = t
            counts[label] += 1
            full += counts[label] == room
            if full == classes:
                break
