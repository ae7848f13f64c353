"""The class density of Pieczynski, Bouvrais and Michel: independent components behind a matrix."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rimline.compiled import kernel, subkernel
from rimline.records import Record
from rimline.regions.families import FAMILIES, GRID, REACH, STEPS, Component, choose_component
from rimline.regions.unmixing import rotate_to_independence

# A Gaussian this wide, in quantisation steps, sums to 1 over the levels within half a percent. A narrower one would
# claim more than certainty, and classes would lock on to single levels.
_STEP_WIDTH = 0.55
# The resolution of unquantised data, as a share of their range: ties there must not give an infinite density.
_FINEST = 1e-4
# Samples further from the median than this many 5%-to-95% ranges are outliers: 10 deviations, for a Gaussian.
_OUTLIER_RANGES = 3.0
_TAIL_SHARE = 0.05
# Standardised values are clipped here, so that their squares stay finite in float32.
_FARTHEST = 1e15
# Values per pass of the density kernel: they stay in the first-level cache.
_BLOCK = 1024
_GAUSSIAN = Component("gaussian")


@dataclass(frozen=True, eq=False, kw_only=True)
class Generalised(Record):
    """The density f(y) = |det A| ∏ gⱼ(zⱼ), with z = A (y − mean) (eq. 1.3 of Pieczynski et al.).

    `matrix` is A, and `components` are the gⱼ. `mean` and `std` are floats for one channel and arrays for several.
    """

    name: ClassVar[str] = "generalised"

    mean: Any
    std: Any
    matrix: np.ndarray
    components: tuple[Component, ...]

    @classmethod
    def fit(
        cls,
        samples: np.ndarray,
        *,
        resolution: Any = None,
        families: tuple[str, ...] = FAMILIES,
        independent: bool = False,
    ) -> Self:
        """Estimate the matrix, the families and their shapes from finite `samples` (n, channels).

        `resolution` is the least standard deviation in each channel, by default `resolution_of(samples)`.
        With `independent`, the matrix is diagonal (eq. 1.1).
        """
        if np.ndim(samples) != 2 or np.size(samples) == 0:
            raise ValueError(f"samples has shape {np.shape(samples)}; pass (n, channels), with at least one sample")
        values = np.array(np.transpose(samples), float, order="C")
        unit = resolution_of(samples) if resolution is None else np.full(len(values), resolution, float)
        values /= unit[:, None]
        values = _without_outliers(values)
        mean = values.mean(axis=1)
        values -= mean[:, None]
        covariance = values @ values.T / values.shape[1]

        variances, axes = (covariance.diagonal(), np.eye(len(mean))) if independent else np.linalg.eigh(covariance)
        matrix = np.ascontiguousarray(axes.T / np.sqrt(np.maximum(variances, 1))[:, None])
        if families == ("gaussian",):
            components = (_GAUSSIAN,) * len(mean)
        else:
            sources = matrix @ values
            if not independent:  # directions with no spread, such as that of a repeated channel, stay as they are
                rotate_to_independence(sources, matrix, int(np.count_nonzero(variances <= 1)))
            blurs = np.sqrt((matrix * matrix).sum(axis=1))
            counts = np.zeros((len(mean), len(GRID)))
            _orient_and_count(sources, matrix, counts)
            choices = [choose_component(*pair, families) for pair in zip(counts, blurs.tolist(), strict=True)]
            components, scales = zip(*choices, strict=True)
            matrix /= np.array(scales)[:, None]
        std = np.sqrt(covariance.diagonal())
        return cls(mean=_plain(mean * unit), std=_plain(std * unit), matrix=matrix / unit, components=components)

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(component.family for component in self.components)

    @property
    def n_parameters(self) -> int:
        """Means, shapes and the matrix's entries, less the rotations among Gaussian components, which do nothing."""
        m, gaussians = len(self.components), self.families.count("gaussian")
        entries = np.count_nonzero(self.matrix)
        free = m if entries == m else m * m - gaussians * (gaussians - 1) // 2
        return m + free + sum(len(component.shape) for component in self.components)

    def sources(self, values: np.ndarray) -> np.ndarray:
        """The independent components z of `values` (..., channels)."""
        return (np.asarray(values, float) - self.mean) @ self.matrix.T

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """log f of `values` (..., channels), as float32. It is finite wherever the values are."""
        m = len(self.components)
        if np.shape(values)[-1:] != (m,):
            raise ValueError(f"values has shape {np.shape(values)}; its last axis must hold the model's {m} channels")
        with np.errstate(over="ignore", invalid="ignore"):
            sources = self.sources(np.reshape(values, (-1, m))).T.clip(-_FARTHEST, _FARTHEST)
        out = np.empty(sources.shape[1], np.float32)
        _log_density(sources.astype(np.float32, order="C"), np.zeros(m, np.float32), np.eye(m), *self._terms, out)
        out[np.isnan(sources).any(axis=0)] = np.nan
        return out.reshape(np.shape(values)[:-1])

    def write_log_density(self, channels: np.ndarray, out: np.ndarray) -> None:
        """`log_density` with no copies, for C-ordered float32 `channels` (channels, n) of moderate size."""
        _log_density(channels, np.array(self.mean, np.float32, ndmin=1), self.matrix.copy(), *self._terms, out)

    def rescaled(self, scale: np.ndarray, offset: np.ndarray) -> Self:
        """The density of `values * scale + offset`."""
        with np.errstate(over="ignore"):  # only at the very ends of float64, where the largest number must do
            parts = (self.mean + offset / scale) * scale, self.std * np.abs(scale), self.matrix / scale
        mean, std, matrix = (np.nan_to_num(np.atleast_1d(part)) for part in parts)
        return replace(self, mean=_plain(mean), std=_plain(std), matrix=matrix)

    @cached_property
    def _terms(self) -> tuple[np.ndarray, float]:
        return np.array([component.table for component in self.components]), float(np.linalg.slogdet(self.matrix)[1])


def resolution_of(samples: np.ndarray, *, exact: bool = False) -> np.ndarray:
    """The least standard deviation that each channel of `samples` (n, channels) can resolve.

    With `exact`, the gaps between values are taken as true differences and not as quantisation.
    """
    resolutions = []
    for channel in np.transpose(samples):
        levels = np.unique(channel).astype(float)
        if len(levels) == 1:
            resolutions.append(_FINEST * (abs(levels[0]) or 1.0))
            continue
        tail = int(_TAIL_SHARE * len(levels))
        span = levels[-1 - tail] - levels[tail]
        gaps = np.sort(np.diff(levels))
        step = 0.0 if exact else gaps[len(gaps) // 4]  # not the least gap: one stray value would set that
        resolutions.append(max(_STEP_WIDTH * step, _FINEST * span))
    return np.array(resolutions)


def _plain(per_channel: np.ndarray) -> Any:
    return per_channel.item() if len(per_channel) == 1 else per_channel


def _without_outliers(values: np.ndarray) -> np.ndarray:
    """The columns of `values` (channels, n), in units of the resolution, that lie near the bulk in every channel."""
    n = values.shape[1]
    tail = math.ceil(_TAIL_SHARE * n) if n > 1 / _TAIL_SHARE else 0
    least, low, median, high, most = np.sort(values)[:, [0, tail, n // 2, n - 1 - tail, n - 1]].T
    reach = _OUTLIER_RANGES * (high - low + 1)
    if (np.maximum(most - median, median - least) <= reach).all():
        return values
    near = (np.abs(values - median[:, None]) <= reach[:, None]).all(axis=0)
    return values.compress(near, axis=1) if near.any() else values


@kernel
def _orient_and_count(sources: np.ndarray, matrix: np.ndarray, counts: np.ndarray) -> None:
    """Turn each row of `matrix` so that its source is skewed to the right, and count that source on `GRID`."""
    for j in range(len(sources)):
        source, skewness = sources[j], 0.0
        for t in range(len(source)):
            skewness += source[t] * source[t] * source[t]
        sign = -1.0 if skewness < 0 else 1.0
        for c in range(len(sources)):
            matrix[j, c] *= sign
        for t in range(len(source)):
            z = sign * source[t]
            counts[j, int((z + REACH) * STEPS + 0.5) if abs(z) < REACH else 0] += 1


@kernel
def _log_density(
    channels: np.ndarray, mean: np.ndarray, matrix: np.ndarray, tables: np.ndarray, log_det: float, out: np.ndarray
) -> None:
    """Each step is its own loop over a block of values, with no branch, so that it vectorises."""
    m, n = channels.shape
    z, excess, cells = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    reach, steps, bits = np.float32(REACH - 1 / STEPS), np.float32(STEPS), excess.view(np.int32)
    for start in range(0, n, _BLOCK):
        total = out[start : start + _BLOCK]
        for t in range(len(total)):
            total[t] = log_det
        for j in range(m):
            for t in range(len(total)):
                z[t] = 0
            for c in range(m):
                weight, centre, channel = np.float32(matrix[j, c]), mean[c], channels[c, start : start + _BLOCK]
                for t in range(len(total)):
                    z[t] += weight * (channel[t] - centre)
            for t in range(len(total)):
                inside = abs(z[t]) < reach
                excess[t] = np.float32(1) if inside else abs(z[t]) / reach
                position = ((z[t] if inside else reach if z[t] > 0 else -reach) + np.float32(REACH)) * steps
                cell = np.int32(position)
                cells[t], z[t] = cell, position - np.float32(cell)
            table, above = tables[j], tables[j, 1:]
            for t in range(len(total)):
                below = table[cells[t]]
                z[t] = below + z[t] * (above[cells[t]] - below)
            for t in range(len(total)):  # beyond the table, the density falls off as a Cauchy does
                total[t] += z[t] - np.float32(2) * _log(bits[t])


@subkernel
def _log(bits: np.int32) -> np.float32:
    """The logarithm, to 1e-3, of the positive float32 with these bits: its exponent, plus a cubic in its mantissa."""
    f = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    mantissa = f + f * (np.float32(1) - f) * (np.float32(0.4229) - np.float32(0.1592) * f)
    return np.float32(math.log(2)) * (np.float32(np.int32((bits >> 23) - 127)) + mantissa)
