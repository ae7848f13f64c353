"""What the estimator asks of a prior over labels, and the simplest one: independent labels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

#: Called between steps of the work; it may raise to cancel.
Tick = Callable[[], None]
P = TypeVar("P")


class Prior(ABC, Generic[P]):
    """A kind of prior, laid out over one image's valid pixels.

    Each kind keeps its sites in its own order. `evidence` (log likelihoods) and `marginals` are (classes, sites)
    float32 arrays in that order, and each kind has its own type of `parameters`.
    """

    #: The sites whose labels may be drawn to fit the classes.
    sites: np.ndarray
    #: Whether neighbours tell anything about each other.
    spatial = True
    #: How many iterations do the work of one under a spatial prior.
    slowness = 1
    #: Nats per pixel that a class must save beyond the cost of its parameters. No prior fits real labels exactly, and
    #: on a large image a needless class along the boundaries would earn its keep from that misfit.
    class_cost = 0.01

    @abstractmethod
    def arrange(self, image: np.ndarray) -> np.ndarray:
        """An array of the image's shape as a vector of sites."""

    @abstractmethod
    def restore(self, vector: np.ndarray, out: np.ndarray) -> None:
        """Write a vector of sites to the valid pixels of `out`."""

    @abstractmethod
    def initial(self, shares: np.ndarray, side: int) -> P:
        """First parameters, for classes that hold these shares and were told apart in blocks of this `side`."""

    def changes(self, parameters: P) -> list[list[P]]:
        """Other parameters that `step` cannot reach, as lists that each lead ever further from `parameters`."""
        return []

    @abstractmethod
    def step(self, evidence: np.ndarray, parameters: P, marginals: np.ndarray) -> tuple[P, float]:
        """Update `marginals` (all 0 if nothing is known). Return better parameters, and the data's nats per site."""

    def code_length(self, evidence: np.ndarray, parameters: P) -> tuple[float, int]:
        """The data's nats per site, and the number of sites that this was measured on."""
        return self.step(evidence, parameters, np.empty_like(evidence))[1], evidence.shape[1]

    def posterior(self, evidence: np.ndarray, parameters: P, marginals: np.ndarray, tick: Tick) -> None:
        """Write the final posterior marginals."""
        self.step(evidence, parameters, marginals)

    def mode(self, evidence: np.ndarray, parameters: P, labels: np.ndarray, anneal: bool, tick: Tick) -> np.ndarray:
        """The most probable labelling as a whole, searched from `labels`. `evidence` may be overwritten."""
        return labels

    def strength(self, parameters: P) -> float:
        """Nats by which neighbours that all agree favour their class."""
        return 0.0

    def reach(self, parameters: P) -> int:
        """The distance in pixels up to which sites interact."""
        return int(self.spatial)

    def n_parameters(self, classes: int) -> int:
        return classes - 1


class Listed(Prior[np.ndarray]):
    """A prior whose sites are a list of `pixels`, given as flat indices."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels, self.sites = pixels, np.arange(len(pixels))

    def arrange(self, image: np.ndarray) -> np.ndarray:
        return image.reshape(-1)[self._pixels]

    def restore(self, vector: np.ndarray, out: np.ndarray) -> None:
        out.reshape(-1)[self._pixels] = vector


class Independent(Listed):
    """Labels drawn independently. The parameters are the classes' proportions."""

    spatial, slowness = False, 10
    class_cost = 0.003  # only the families' misfit is left

    def __init__(self, valid: np.ndarray) -> None:
        super().__init__(np.flatnonzero(valid))

    def initial(self, shares: np.ndarray, side: int) -> np.ndarray:
        return shares

    def step(self, evidence: np.ndarray, parameters: np.ndarray, marginals: np.ndarray) -> tuple[np.ndarray, float]:
        np.add(evidence, np.log(parameters, dtype=np.float32)[:, None], out=marginals)
        nats = -softmax(marginals).mean(dtype=float)
        counts = marginals.sum(axis=1, dtype=float) + PSEUDO_COUNT
        return counts / counts.sum(), nats


#: Added to every expected count, so that nothing that was not seen becomes impossible.
PSEUDO_COUNT = 0.5
# exp of less than this is a subnormal float32, which processors handle very slowly.
_LEAST_EXPONENT = math.log(np.finfo(np.float32).tiny) / 2


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn log weights (classes, sites) into probabilities in place, and return each site's log total weight."""
    best = scores.max(axis=0)
    scores -= best
    np.exp(np.maximum(scores, _LEAST_EXPONENT, out=scores), out=scores)
    total = scores.sum(axis=0)
    scores /= total
    return best + np.log(total)
