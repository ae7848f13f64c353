"""The score's levels on the two sides of a boundary, and how far they can be trusted to place it.

Two kinds of edge can be placed from the pixels alone: any edge between plain regions, and a sharp edge between any.
"""

from typing import NamedTuple

import numpy as np

from rimline.snake.local_means import block_sums, local_means

#: Cells to either side of the boundary that count as its surroundings; the object spans about 40.
RING = 8.0
_NARROW_RING = 3.0  # beside a sharp edge, levels are read this close, where even clutter is nearly constant

# The structure's variance, over the squared contrast, at which pixels and prior count the same. Calibrated.
_PLAIN_LIMIT, _SHARP_LIMIT = 0.004, 0.04
# The share of the contrast that is reached right beside the boundary, for an edge that is soft and one that is sharp.
_SOFT, _SHARP = 0.8, 0.95
_TRUSTED = 0.95


class Levels(NamedTuple):
    """Per block: the score midway between the sides, 1 over half their contrast, and the trust in both, from 0 to 1.

    `noise` is the variance of a vote, with its correlation, and `trust` the mean along the boundary.
    """

    planes: np.ndarray
    noise: float
    trust: float


def fit_levels(score: np.ndarray, depth: np.ndarray, pure: np.ndarray, near: np.ndarray, block: int) -> Levels:
    """`depth` is in cells. Only `pure` pixels beyond `near` (outside, inside) surely belong to their side."""
    wide = block_sums(score, depth * pure, near, RING, block)
    plain = _from_sums(wide, _PLAIN_LIMIT)
    if plain.trust > _TRUSTED:
        return plain
    narrow = block_sums(score, depth, near, near[0] + _NARROW_RING - 1, block)
    beside = block_sums(score, depth, 0.6 * near, 1.4 * near[0], max(score.shape))
    sharpness = (_contrast(beside) / (_contrast(narrow) or np.inf) - _SOFT) / (_SHARP - _SOFT)
    if sharpness <= 0:
        return plain
    sharp = _from_sums(narrow, _SHARP_LIMIT * min(sharpness, 1) ** 2)
    best = max(plain, sharp, key=lambda levels: levels.trust)
    return best._replace(planes=np.where(plain.planes[2] >= sharp.planes[2], plain.planes, sharp.planes))


def _contrast(sums: np.ndarray) -> float:
    count, total = sums[:, :2].sum(axis=(2, 3)).T
    return float(np.diff(total / count).item()) if count.all() else 0.0


def _from_sums(sums: np.ndarray, limit: float) -> Levels:
    if sums[:, 0].sum(axis=(1, 2)).min() < 3:
        return Levels(np.zeros((3, *sums.shape[2:]), np.float32), 0.0, 0.0)
    outside, inside = local_means(sums[0]), local_means(sums[1])
    half, along = (inside.level - outside.level) / 2, sums[0, 0] / sums[0, 0].sum()
    typical = float(np.vdot(np.abs(half), along)) + 1e-30
    structure = (inside.structure + outside.structure) / (8 * half**2 + 1e-30)
    # Where the contrast fades, the votes' noise grows beyond what the typical stretch has.
    visible = np.minimum(3 * np.abs(half) / typical, 1) ** 4
    trust = visible / (1 + (structure / limit) ** 2)
    planes = np.array([outside.level + half, half / (half**2 + (0.01 * typical) ** 2), trust], np.float32)
    return Levels(planes, min((inside.noise + outside.noise) / (2 * typical**2), 1e6), float(np.vdot(trust, along)))
