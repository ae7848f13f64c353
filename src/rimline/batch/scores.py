"""How sure a result is by its own account, and how far it lies from a reference mask."""

from pathlib import Path
from typing import Any

import numpy as np

from rimline.batch.jobs import read_masks_of_frames
from rimline.image import Image
from rimline.io import read_mask
from rimline.plot.kinds import kind_of

# Enough pixels for a mean probability to two decimals.
_PROBABILITY_SAMPLES = 2**16


def certainty(result: Any) -> float:
    """From 0 to 1; it orders the cases of one batch for review, and is no probability."""
    kind = kind_of(result)
    if kind == "outline":
        if not result.curve:
            return 0.0
        return max(1 - result.area_std / result.area, 0.0) if result.confidence is None else result.confidence
    if kind in ("outlines", "track"):
        return min((certainty(one) for one in result if one.status != "ended"), default=0.0)
    if kind == "front":  # its overlap with the runner-up
        return dice(result.mask, result.alternatives[0].mask) if result.alternatives else float(len(result.runs) > 0)
    if kind == "classes":
        step = max(round((result.labels.size / _PROBABILITY_SAMPLES) ** (1 / result.labels.ndim)), 1)
        best = result.probabilities[(slice(None, None, step),) * result.labels.ndim].max(axis=-1)
        return float(best.sum() / max(np.count_nonzero(best), 1))
    return max(1 - result.residual_std / float(result.points.std(axis=0).max()), 0.0)


def read_reference(path: Path, result: Any) -> np.ndarray:
    """The reference mask on the result's grid. For a track it may hold the clicked frame only."""
    kind = kind_of(result)
    if kind == "fit":
        return read_mask(path)
    if kind != "track":
        return read_mask(path, result[0].grid if kind == "outlines" else result.grid)
    grid, time = result.grid, ("time",) * (result.through == "time")
    blank = np.broadcast_to(False, (len(result), *grid.shape[-2:]))
    frames = Image(blank, (*time, *("space",) * len(grid.shape)), grid.spacing, grid.unit, grid.affine, grid.source)  # type: ignore[arg-type]
    return read_masks_of_frames(path, frames, result.options["frame"])


def agreement(result: Any, reference: np.ndarray, at: Any) -> dict[str, float | None]:
    """Dice, and the mean, 95th percentile and largest distance between the boundaries, in the result's unit."""
    found, spacing = _mask(result, reference, at)
    if found.ndim == len(spacing):
        distances = boundary_distances(found, reference, spacing)
    else:  # frame by frame
        distances = np.concatenate([boundary_distances(*pair, spacing) for pair in zip(found, reference, strict=True)])
    names = ("mean_distance", "hausdorff_95", "hausdorff")
    if not len(distances):
        return {"dice": dice(found, reference), **dict.fromkeys(names)}
    values = (distances.mean(), np.sort(distances)[int(0.95 * len(distances))], distances.max())
    return {"dice": dice(found, reference), **dict(zip(names, map(float, values), strict=True))}


def dice(a: np.ndarray, b: np.ndarray) -> float:
    total = np.count_nonzero(a) + np.count_nonzero(b)
    return 2 * np.count_nonzero(a & b) / total if total else 1.0


def boundary_distances(a: np.ndarray, b: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """From each boundary pixel of either mask to the nearest of the other's; none if either is empty."""
    from scipy.spatial import KDTree

    first, second = _boundary(a) * spacing, _boundary(b) * spacing
    if not len(first) or not len(second):
        return np.empty(0)
    return np.concatenate([KDTree(second).query(first)[0], KDTree(first).query(second)[0]])


def _boundary(mask: np.ndarray) -> np.ndarray:
    """The indices of the pixels inside that share a face with the outside or with the frame."""
    inner = (slice(1, -1),) * mask.ndim
    edge = mask.copy()
    surrounded = mask[inner].copy()
    for axis in range(mask.ndim):
        for side in (slice(None, -2), slice(2, None)):
            surrounded &= mask[(*inner[:axis], side, *inner[axis + 1 :])]
    edge[inner] ^= surrounded
    return np.transpose(np.unravel_index(np.flatnonzero(edge), mask.shape))


def _mask(result: Any, reference: np.ndarray, at: Any) -> tuple[np.ndarray, tuple[float, ...]]:
    """What of a result is set against the reference, and its spacing."""
    kind = kind_of(result)
    if kind == "fit":
        return result.curve.mask(reference.shape), (1.0, 1.0)
    if kind == "outlines":
        from rimline.io.forms import labels_of

        return labels_of(result).data > 0, result[0].grid.spacing
    if kind == "track" and reference.ndim == 2:
        result = result[result.options["frame"]]
    if kind != "classes":
        return result.mask, result.grid.spacing
    if not at:
        raise ValueError("a mask is compared with the connected region of a class at the click, so it needs a click")
    return np.any([result.region_at(point).mask for point in at], axis=0), result.grid.spacing
