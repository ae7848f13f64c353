"""Raise a flood through all thresholds at one sigma, and describe each front that it passes."""

import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.levelset.flood import Flood
from rimline.levelset.seeds import Origin
from rimline.levelset.snap import COLOUR, CONTRAST, DEPTH, LEVEL, SLOPE, describe_edges, reach
from rimline.levelset.states import GRADE, TOP_GRADE, grade_pixels, grade_threshold
from rimline.levelset.terrain import Terrain, Triple, squared_gradient

# The most edges read per front. The features are means over them.
_EDGE_SAMPLES = 96
# Pixels read for the window's range and noise; a prime, so that they do not fall into a few columns.
_PIXEL_SAMPLES = 509
# The lowest threshold as a share of the range per finest side. The grades then reach 30 times the range.
_LOWEST = 2**-10.4
# An edge counts as at most this many times the noise in `steepness`, so that a few strong ones cannot carry a front.
_STEEP = 10.0
# Contrasts under this share of the range all count as faint.
_FAINT = 0.01


ALL_GRADES = range(TOP_GRADE)
_THRESHOLDS = [grade_threshold(grade) for grade in range(TOP_GRADE + 1)]


class Rungs(NamedTuple):
    """One entry per front. Lengths are in finest sides, and intensities in the terrain's units."""

    threshold: np.ndarray
    pixels: np.ndarray  # on the object's side
    next_pixels: np.ndarray  # the same, one grade higher
    wall_share: np.ndarray  # of the boundary
    slope: np.ndarray  # the mean over the edges, as are the rest
    steepness: np.ndarray  # the slope relative to the noise
    depth: np.ndarray
    log_contrast: np.ndarray  # relative to the window's range
    contrast_spread: np.ndarray  # relative to the mean
    agreement: np.ndarray  # 1 if all edges change the colour the same way
    beyond_seed: np.ndarray  # the share of the levels that lie beyond the first seed's value


class Ladder(NamedTuple):
    """The fronts at one sigma. `noise` is the lower quartile of the gradient; `fenced` asks for a larger window."""

    rungs: Rungs
    noise: float
    fenced: bool


class Survey(NamedTuple):
    """A terrain's range, and the lower quartile of its gradient."""

    spread: float
    noise: float


def survey(terrain: Terrain) -> Survey:
    samples = _sample(terrain.values, terrain.shape, terrain.strides, terrain.sides)
    samples.sort(axis=1)
    spread = _spread(terrain, samples[1:])
    return Survey(spread, max(float(samples[0, _PIXEL_SAMPLES // 4]), spread * _LOWEST))


def climb(
    terrain: Terrain,
    origin: Origin,
    shape: tuple[int, ...],
    seen: Survey,
    base: float | None = None,
    grades: range = ALL_GRADES,
) -> Ladder:
    """The fronts at `grades` above the threshold `base`, up to the first that leaks."""
    values, strides, sides = terrain.values, terrain.strides, terrain.sides
    spread, noise = seen
    base = spread * _LOWEST if base is None else base
    state = grade_pixels(terrain, base, shape)
    flood = Flood(terrain, state, origin.seeds(terrain, state))
    seed = values[:, flood.swept[:1, 0]].ravel()
    edges = np.empty((_EDGE_SAMPLES, COLOUR + len(values)), np.float32)
    # A click that is steeper than the threshold has not moved yet.
    clicked = origin.start is None and not origin.shrinks
    first = int(state[flood.swept[:, 0]].max(initial=0)) & GRADE if clicked else 0
    rows: list[list[float]] = []
    pixels, farthest = 0, reach(terrain)
    for grade in grades[min(first // grades.step, len(grades) - 1) :]:
        flood.rise(grade)
        before, (*_, listed, wall_faces, fenced, pixels) = pixels, flood.tally.tolist()
        if rows and pixels == before:
            rows[-1][0] = base * _THRESHOLDS[grade]
            continue
        if rows:
            rows[-1][2] = math.prod(terrain.shape) if fenced else pixels
        if fenced or not listed or (not origin.shrinks and flood.leaked):
            break
        sample = flood.front[: listed : -(-listed // _EDGE_SAMPLES)].copy()
        describe_edges(values, state, strides, sides, farthest, sample, edges)
        summary = _summarise(seed, edges[: len(sample)], _FAINT * spread, noise)
        rows.append([base * _THRESHOLDS[grade], pixels, pixels, wall_faces / (wall_faces + listed), *summary])
    table = np.array(rows).reshape(-1, len(Rungs._fields))
    if origin.shrinks:
        known = math.prod(shape) - (0 if terrain.walls is None else np.count_nonzero(terrain.walls))
        table[:, 1:3], table[:, 3] = np.maximum(known - table[:, 1:3], 0), 0
    return Ladder(Rungs(*table.T), noise, flood.fenced)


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


@kernel
def _summarise(seed: np.ndarray, edges: np.ndarray, faint: float, noise: float) -> tuple[float, ...]:
    """`Rungs` from `slope` on. `seed` holds the first seed's value in each channel."""
    channels, n = len(seed), len(edges)
    slope = steepness = depth = squares = log_contrast = beyond_seed = agreement = 0.0
    contrast = 1e-6 * faint
    for i in range(n):
        slope += edges[i, SLOPE]
        steepness += min(edges[i, SLOPE] / noise, _STEEP)
        depth += edges[i, DEPTH]
        contrast += edges[i, CONTRAST]
        squares += np.float64(edges[i, CONTRAST]) ** 2
        log_contrast += math.log(edges[i, CONTRAST] / faint + 1)
        from_seed = np.float64(edges[i, LEVEL])
        for channel in range(channels):
            from_seed -= edges[i, COLOUR + channel] * seed[channel]
        beyond_seed += from_seed > 0
    for channel in range(channels):
        change = 0.0
        for i in range(n):
            change += edges[i, CONTRAST] * edges[i, COLOUR + channel]
        agreement += change**2
    return (
        slope / n,
        steepness / n,
        depth / n,
        log_contrast / n,
        math.sqrt(max(n * squares - contrast**2, 0)) / contrast,
        math.sqrt(agreement) / contrast,
        beyond_seed / n,
    )
