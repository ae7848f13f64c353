"""How a region's level varies from place to place, and how well that describes it."""

import functools
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel

# Standard deviations of the smoothing, in blocks: one level for the whole region, slow shading, and tissues that
# change along the boundary.
_BANDWIDTHS = (np.inf, 4.0, 1.5)
_WORTHWHILE = 0.9  # a finer bandwidth must cut the error of prediction to this share
_CHANCE = 2.5  # standard errors by which the blocks must scatter more than the noise explains


class LocalMeans(NamedTuple):
    """Per block, the region's `level` and the variance of the `structure` that neither it nor white noise explains.

    `noise` is the variance of a pixel, raised by its correlation with its neighbours.
    """

    level: np.ndarray
    structure: np.ndarray
    noise: float


@functools.lru_cache(maxsize=256)
def _smoother(size: int, bandwidth: float) -> np.ndarray:
    index = np.arange(size)
    return np.exp(-0.5 * ((index[:, None] - index) / bandwidth) ** 2) + 1e-9


def local_means(sums: np.ndarray) -> LocalMeans:
    """From each block's count, sum and sum of squares. Each block is predicted from the others, so detail must pay."""
    count, total, squares = sums
    means = total / np.maximum(count, 1)
    white = max(float((squares - total * means).sum() / max(count.sum() - np.count_nonzero(count), 1)), 0)

    def smooth(planes: np.ndarray, bandwidth: float) -> np.ndarray:
        return _smoother(count.shape[0], bandwidth) @ planes @ _smoother(count.shape[1], bandwidth)

    least = np.inf
    for bandwidth in _BANDWIDTHS:
        weight, value = smooth(sums[:2], bandwidth)
        others = weight - count
        errors = count * (means - (value - total + 1e-9 * means) / (others + 1e-9)) ** 2
        if errors.sum() < _WORTHWHILE * least:
            least, level, misfit = errors.sum(), value / weight, errors
    blocks = count > 0
    weight, number, excess = smooth(np.array([count, blocks, misfit]), _BANDWIDTHS[1])
    structure = np.maximum(excess - white * (number + _CHANCE * np.sqrt(number)), 0) / weight
    return LocalMeans(level, structure, max(white, float(least) / np.count_nonzero(blocks)))


@kernel
def block_sums(score: np.ndarray, depth: np.ndarray, near: np.ndarray, far: float, block: int) -> np.ndarray:
    """Count, sum and sum of squares (side, 3, rows, cols) per block, outside and inside the boundary.

    `depth` is the distance into the object. Pixels count if they are from `near[side]` to `far` from the boundary.
    """
    rows, cols = score.shape
    sums = np.zeros((2, 3, (rows + block - 1) // block, (cols + block - 1) // block))
    for row in range(rows):
        i = row // block
        for j in range(sums.shape[3]):
            for col in range(j * block, min((j + 1) * block, cols)):
                value, side = np.float64(score[row, col]), int(depth[row, col] > 0)
                if near[side] <= abs(depth[row, col]) < far and value == value:
                    sums[side, 0, i, j] += 1
                    sums[side, 1, i, j] += value
                    sums[side, 2, i, j] += value * value
    return sums
