"""Raise a flood through all thresholds at one sigma, and describe each front that it passes."""

import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.levelset.flood import PIXELS, WALL_FACES, Flood
from rimline.levelset.seeds import Origin
from rimline.levelset.snap import COLOUR, CONTRAST, DEPTH, LEVEL, SLOPE, describe_edges, reach
from rimline.levelset.states import GRADE, TOP_GRADE, grade_pixels, grade_threshold
from rimline.levelset.terrain import Terrain, Triple, squared_gradient

# Edges read per front. The features are means, and twice as many did not change the choices.
_EDGE_SAMPLES = 64
# Pixels read for the window's range and noise; a prime, so that they do not fall into a few columns.
_PIXEL_SAMPLES = 509
# The lowest threshold as a share of the range per finest side. The grades then reach 30 times the range.
_LOWEST = 2**-10.4
# Contrasts under this share of the range all count as faint.
_FAINT = 0.01


class Rungs(NamedTuple):
    """One entry per front. Lengths are in finest sides, and gradients in the terrain's units per finest side."""

    grade: np.ndarray
    pixels: np.ndarray  # on the object's side
    next_pixels: np.ndarray  # the same, one grade higher
    wall_share: np.ndarray  # of the boundary
    boundary: np.ndarray  # pixels on it
    slope: np.ndarray  # the mean over the edges, as are the rest
    depth: np.ndarray
    depth_spread: np.ndarray
    contrast: np.ndarray
    contrast_spread: np.ndarray
    log_contrast: np.ndarray  # relative to the window's range
    agreement: np.ndarray  # 1 if all edges change the colour the same way
    beyond_mean: np.ndarray  # how far the edges' levels lie beyond the swept pixels' mean
    beyond_seed: np.ndarray  # the share of the levels that lie beyond the first seed's value


class Ladder(NamedTuple):
    """The fronts at one sigma. `noise` is the lower quartile of the gradient, and `base` the threshold of grade 0."""

    rungs: Rungs
    base: float
    noise: float
    fenced: bool

    @property
    def thresholds(self) -> np.ndarray:
        return self.base * _THRESHOLDS[self.rungs.grade.astype(int)]


_THRESHOLDS = np.array([grade_threshold(grade) for grade in range(TOP_GRADE + 1)])


def climb(terrain: Terrain, origin: Origin, shape: tuple[int, ...], threshold: float | None) -> Ladder:
    """All fronts up to the first that leaks; with a `threshold`, only that one."""
    values, strides, sides = terrain.values, terrain.strides, terrain.sides
    samples = _sample(values, terrain.shape, strides, sides)
    samples.sort(axis=1)
    spread, physical = _spread(terrain, samples[1:]), terrain.scale / terrain.unit
    base = spread * _LOWEST if threshold is None else threshold / physical
    state = grade_pixels(terrain, base * physical, shape)
    flood = Flood(terrain, state, origin.seeds(terrain, state))
    table = np.zeros((TOP_GRADE + 1, len(Rungs._fields)))
    sums, edges = np.zeros(len(values) + 1), np.empty((_EDGE_SAMPLES, COLOUR + len(values)), np.float32)
    first = 0 if threshold or origin.start is not None or origin.shrinks else state[flood.swept[:, 0]].max(initial=0)
    count, farthest = 0, reach(terrain)
    for grade in range(first & GRADE, 1 if threshold else TOP_GRADE):
        flood.rise(grade)
        pixels = flood.tally[PIXELS]
        if count and table[count - 1, 1] == pixels:
            count -= 1  # the same front again: keep its highest threshold
        elif flood.fenced or not len(flood.stopped_at) or (flood.leaked and not origin.shrinks):
            table[max(count - 1, 0), 2] = math.prod(shape) if flood.fenced else pixels
            break
        else:
            sample = _spaced(flood.stopped_at)
            describe_edges(values, state, strides, sides, farthest, sample, edges)
            _summarise(
                values,
                flood.swept,
                sums,
                edges[: len(sample)],
                _FAINT * spread,
                flood.tally,
                len(flood.stopped_at),
                table[count],
            )
            table[max(count - 1, 0), 2] = pixels
        table[count, 0] = grade
        count += 1
    if origin.shrinks:
        known = math.prod(shape) - (0 if terrain.walls is None else np.count_nonzero(terrain.walls))
        table[:, 1:3], table[:, 3] = np.maximum(known - table[:, 1:3], 0), 0
    noise = max(float(samples[0, _PIXEL_SAMPLES // 4]), spread * _LOWEST)
    return Ladder(Rungs(*table[:count].T), base, noise, flood.fenced)


def _spread(terrain: Terrain, ordered: np.ndarray) -> float:
    """The range of the window without its extreme 2%, or with them if that leaves none."""
    trim = _PIXEL_SAMPLES // 50
    spread = math.hypot(*(ordered[:, -1 - trim] - ordered[:, trim]).tolist())
    return spread or math.hypot(*(float(np.ptp(terrain.inner(channel))) for channel in terrain.values)) or 1.0


@kernel
def _sample(values: np.ndarray, shape: Triple, strides: Triple, sides: tuple[float, float, float]) -> np.ndarray:
    """The gradient magnitude, then each channel, at pixels spread evenly over the window."""
    samples = np.empty((len(values) + 1, _PIXEL_SAMPLES), np.float32)
    for i in range(_PIXEL_SAMPLES):
        z, y = i * shape[0] // _PIXEL_SAMPLES, i * 193 % _PIXEL_SAMPLES * shape[1] // _PIXEL_SAMPLES
        x = i * 139 % _PIXEL_SAMPLES * shape[2] // _PIXEL_SAMPLES  # a lattice; these two factors leave no wide gaps
        p = (z + 1) * strides[0] + (y + 1) * strides[1] + x + 1
        samples[0, i] = math.sqrt(squared_gradient(values, strides, sides, p))
        for channel in range(len(values)):
            samples[channel + 1, i] = values[channel, p]
    return samples


def _spaced(front: np.ndarray) -> np.ndarray:
    return front[_FRACTIONS * len(front) // _EDGE_SAMPLES] if len(front) > _EDGE_SAMPLES else front


_FRACTIONS = np.arange(_EDGE_SAMPLES)


@kernel
def _summarise(
    values: np.ndarray,
    runs: np.ndarray,
    sums: np.ndarray,
    edges: np.ndarray,
    faint: float,
    tally: np.ndarray,
    listed: int,
    row: np.ndarray,
) -> None:
    """Fill a row of `Rungs`. `sums` carries each channel's sum over the runs so far, and the number of those."""
    channels, n = len(values), len(edges)
    for channel in range(channels):
        for i in range(int(sums[channels]), len(runs)):
            total = np.float32(0)
            for p in range(runs[i, 0], runs[i, 1]):
                total += values[channel, np.uint64(p)]
            sums[channel] += total
    sums[channels] = len(runs)
    slope = depth = depth2 = contrast = contrast2 = log_contrast = beyond_mean = beyond_seed = agreement = 0.0
    for i in range(n):
        slope += edges[i, SLOPE]
        depth += edges[i, DEPTH]
        depth2 += edges[i, DEPTH] ** 2
        contrast += edges[i, CONTRAST]
        contrast2 += np.float64(edges[i, CONTRAST]) ** 2
        log_contrast += math.log(edges[i, CONTRAST] / faint + 1)
        from_mean = from_seed = np.float64(edges[i, LEVEL])
        for channel in range(channels):
            from_mean -= edges[i, COLOUR + channel] * sums[channel] / tally[PIXELS]
            from_seed -= edges[i, COLOUR + channel] * values[channel, runs[0, 0]]
        beyond_mean += from_mean
        beyond_seed += from_seed > 0
    for channel in range(channels):
        change = 0.0
        for i in range(n):
            change += edges[i, CONTRAST] * edges[i, COLOUR + channel]
        agreement += change**2
    contrast, slope = contrast + 1e-6 * faint, slope + 1e-6 * faint
    row[1], row[3], row[4] = tally[PIXELS], tally[WALL_FACES] / (tally[WALL_FACES] + listed), listed + tally[WALL_FACES]
    row[5], row[6], row[7] = slope / n, depth / n, math.sqrt(max(n * depth2 - depth**2, 0)) / (depth + n)
    row[8], row[9] = contrast / n, math.sqrt(max(n * contrast2 - contrast**2, 0)) / contrast
    row[10], row[11] = log_contrast / n, math.sqrt(agreement) / contrast
    row[12], row[13] = beyond_mean / contrast, beyond_seed / n
