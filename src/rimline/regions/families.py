"""The families that one independent component may follow, and the choice among them.

A component has mean 0 and variance 1, and its longer tail points to the right; the class's matrix supplies the rest.
So every candidate is a fixed curve. All are tabulated on one grid, and one product with a histogram gives the
likelihood of every family and shape.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from rimline.records import Record

#: Tables span this many standard deviations each way; there, even an exponential has sunk below the outliers' tail.
REACH = 12
#: Table entries per standard deviation: enough for the sharpest edge that tens of thousands of samples can place.
STEPS = 32
GRID = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS
#: The share of a Cauchy density in every component, so that no value has zero likelihood.
OUTLIER_SHARE = 1e-3
# With n samples, the mean, the variance and the matrix place the edge of a support to about this / sqrt(n).
_EDGE_ERROR = 3.0
# Nats per sample that a shape parameter must gain beyond its own cost. No family is ever exact, so without this a
# large class would always take the most flexible one.
_MIN_GAIN = 0.003

Shape = tuple[float, ...]


class _Family(NamedTuple):
    """A family in its textbook form. `log_curve(x, *shape)` need not be normalised."""

    log_curve: Callable[..., np.ndarray]
    support: tuple[float, float]
    mean_and_variance: Callable[..., tuple[float, float]]
    shapes: tuple[Shape, ...] = ((),)
    scales: tuple[float, ...] = (1.0,)


def _ladder(first: float, last: float, count: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(first, last, count)]


_LINE, _HALF_LINE = (-math.inf, math.inf), (0.0, math.inf)
# The variance is a poor guide to where an exponential starts: a few strays shift it by more than the blur. So that
# family's scale is chosen by likelihood too, or a gamma would win merely by putting its edge in a better place.
_NEAR_ONE = tuple(_ladder(0.86, 1.1, 21))
_FAMILIES = {
    "gaussian": _Family(lambda x: -x * x / 2, _LINE, lambda: (0, 1)),
    "exponential": _Family(lambda x: -x, _HALF_LINE, lambda: (1, 1), scales=_NEAR_ONE),
    "gamma": _Family(
        lambda x, a: (a - 1) * np.log(x) - x, _HALF_LINE, lambda a: (a, a), tuple(zip(_ladder(0.5, 128, 65)))
    ),
    "rayleigh": _Family(lambda x: np.log(x) - x * x / 2, _HALF_LINE, lambda: (math.sqrt(math.pi / 2), 2 - math.pi / 2)),
    "laplace": _Family(lambda x: -np.abs(x), _LINE, lambda: (0, 2)),
    # Shapes under 1 are left out: a U-shaped density would hold two classes as one.
    "beta": _Family(
        lambda x, a, b: (a - 1) * np.log(x) + (b - 1) * np.log1p(-x),
        (0.0, 1.0),
        lambda a, b: (a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))),
        tuple(combinations_with_replacement(_ladder(1, 16, 17), 2)),
    ),
}
FAMILIES = tuple(_FAMILIES)


@dataclass(frozen=True, eq=False)
class Component(Record):
    """The density of one component, with mean 0 and variance 1.

    It is a member of `family`, with the textbook's `shape` parameters, plus Gaussian noise of standard deviation
    `blur`. The noise stands for the data's resolution and for the doubt about where a support ends.
    """

    family: str
    shape: Shape = ()
    blur: float = 0.0

    @cached_property
    def table(self) -> np.ndarray:
        """The log density on `GRID`."""
        return _table(self.family, tuple(self.shape), self.blur)


def choose_component(counts: np.ndarray, resolution: float, families: tuple[str, ...]) -> tuple[Component, float]:
    """The component, and the scale to widen it by, with the shortest description of a histogram on `GRID`."""
    n = float(counts.sum())
    # Blurs come in half octaves, so that their tables can be kept.
    blur = min(max(resolution, _EDGE_ERROR / math.sqrt(n), 1 / STEPS), 1.0)
    blur = 2 ** (math.ceil(2 * math.log2(blur) - 0.25) / 2)
    if blur == 1:  # nothing is left of any family: the candidates tie, and rounding must not pick one
        return Component(families[0], _FAMILIES[families[0]].shapes[0], blur), 1.0
    candidates, tables, n_shapes = _catalogue(families, blur)
    lengths = n_shapes * (math.log(n) / 2 + _MIN_GAIN * n) - tables @ counts.astype(np.float32)
    return candidates[lengths.argmin()]


@lru_cache(maxsize=64)
def _catalogue(families: tuple[str, ...], blur: float) -> tuple[list[tuple[Component, float]], np.ndarray, np.ndarray]:
    """Every candidate of the families with its scale, their tables, and their numbers of shape parameters."""
    candidates, tables = [], []
    for name in families:
        shapes, scales = _FAMILIES[name].shapes, _FAMILIES[name].scales
        candidates += [(Component(name, shape, blur), scale) for shape in shapes for scale in scales]
        tables.append(_tables(name, shapes, blur, scales))
    return candidates, np.concatenate(tables), np.array([len(component.shape) for component, _ in candidates])


@cache
def _table(family: str, shape: Shape, blur: float) -> np.ndarray:
    return _tables(family, (shape,), blur, (1.0,))[0]


def _tables(name: str, shapes: tuple[Shape, ...], blur: float, scales: tuple[float, ...]) -> np.ndarray:
    """Log densities on `GRID`, one row per shape or per scale."""
    family = _FAMILIES[name]
    parameters = np.array(shapes).T[..., None]
    mean, variance = family.mean_and_variance(*parameters)
    # The curve is narrowed so that the variance is 1 after the blur, but never to less than one cell.
    stretch = np.sqrt(variance / max(1 - blur**2, STEPS**-2)) / np.array(scales)[:, None]
    low, high = (np.clip(mean + stretch * (GRID + side / STEPS), *family.support) for side in (-0.5, 0.5))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_mass = np.where(high > low, family.log_curve((low + high) / 2, *parameters) + np.log(high - low), -np.inf)
    mass = np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
    size = 1 << len(GRID).bit_length()  # room for the blur not to wrap around
    transfer = np.exp(-2 * (np.pi * blur * STEPS * np.fft.rfftfreq(size)) ** 2)
    mass = np.maximum(np.fft.irfft(np.fft.rfft(mass, size) * transfer)[:, : len(GRID)], 0)
    density = mass * (STEPS / mass.sum(axis=1, keepdims=True))
    return np.log((1 - OUTLIER_SHARE) * density + OUTLIER_SHARE / (np.pi * (1 + GRID**2))).astype(np.float32)
