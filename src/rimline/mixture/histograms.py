"""A class's histograms beside its fitted densities."""

from dataclasses import dataclass

import numpy as np

from rimline.records import Record
from rimline.regions.families import GRID, STEPS, Component
from rimline.regions.generalised import Generalised

# Enough bins to show a family's shape, few enough to be smooth for a class of some thousand pixels.
_BINS = 48
# Histograms leave out this share of the pixels at each end, so that an outlier does not squeeze them.
_TAIL = 0.001
_CELL_EDGES = np.append(GRID, GRID[-1] + 1 / STEPS) - 0.5 / STEPS


@dataclass(frozen=True, eq=False, kw_only=True)
class Histogram(Record):
    """The `observed` density of a class's pixels and its model's `fitted` density, in the bins between `edges`."""

    edges: np.ndarray
    observed: np.ndarray
    fitted: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    def rescaled(self, scale: float, offset: float) -> "Histogram":
        """The histogram of `values * scale + offset`, for a positive `scale`."""
        with np.errstate(over="ignore"):  # only at the very ends of float64, where the largest number must do
            parts = (self.edges + offset / scale) * scale, self.observed / scale, self.fitted / scale
        edges, observed, fitted = map(np.nan_to_num, parts)
        return Histogram(edges=edges, observed=observed, fitted=fitted)


def channel_histograms(model: Generalised, samples: np.ndarray) -> tuple[Histogram, ...]:
    """One histogram per channel of `samples` (n, channels).

    A channel is a weighted sum of the components, so its density is the convolution of theirs.
    """
    histograms = []
    for values, mean, weights in zip(samples.T, np.atleast_1d(model.mean), np.linalg.inv(model.matrix), strict=True):
        std = float(np.linalg.norm(weights))
        mass = np.where(GRID == 0, 1.0, 0.0)
        for component, weight in zip(model.components, weights / std, strict=True):
            if weight:
                shares = np.interp(_CELL_EDGES / weight, _CELL_EDGES, _cumulative(_mass(component)))
                mass = np.convolve(mass, np.abs(np.diff(shares)), "same")
        histograms.append(_histogram((values - mean) / std, mass).rescaled(std, mean))
    return tuple(histograms)


def component_histograms(model: Generalised, samples: np.ndarray) -> tuple[Histogram, ...]:
    """One histogram per independent component of `samples` (n, channels)."""
    pairs = zip(model.sources(samples).T, model.components, strict=True)
    return tuple(_histogram(source, _mass(component)) for source, component in pairs)


def _mass(component: Component) -> np.ndarray:
    return np.exp(component.table, dtype=float) / STEPS


def _cumulative(mass: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(mass))


def _histogram(values: np.ndarray, mass: np.ndarray) -> Histogram:
    """Standardised `values` beside a model with `mass` in the cells of `GRID`."""
    n, values = len(values), np.sort(values) if len(values) else np.zeros(1)
    tail = int(_TAIL * len(values))
    low, high = np.clip(values[[tail, -1 - tail]], GRID[0], GRID[-1])
    low, high = min(low, -1.0), max(high, 1.0)
    width = (high - low) / _BINS
    gaps = np.diff(values)
    step = gaps[gaps > 0].min(initial=high - low)
    if width / STEPS < step < high - low:  # quantised values: each bin must hold as many levels as the next
        width = step * np.ceil(width / step)
        low = values[tail] - step * (np.ceil((values[tail] - low) / step) + 0.5)
    edges = low + width * np.arange(int((high - low) / width) + 2)
    observed = np.diff(np.searchsorted(values[:n], edges)) / (len(values) * width)
    fitted = np.diff(np.interp(edges, _CELL_EDGES, _cumulative(mass))) / width
    return Histogram(edges=edges, observed=observed, fitted=fitted)
