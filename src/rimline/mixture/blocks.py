"""Averages over blocks of pixels, and the excerpt of a large image that the search runs on."""

import numpy as np

from rimline.mixture.neighbours import REACHES

#: The search reads about this many pixels, which fix a class's moments to a percent or two.
EXCERPT_PIXELS = 2**16
# Sides of the excerpt's tiles in 1D, 2D and 3D: several neighbourhoods wide, yet small enough to be many.
_TILE_SIDES = (256, 32, 12)
# The share of tiles that are chosen for being unlike the rest, so that a rare class is not missed.
_ODD_SHARE = 1 / 3


def block_sums(image: np.ndarray, sides: tuple[int, ...]) -> np.ndarray:
    """Sums over blocks of the leading axes of `image`; the last block along an axis may be short."""
    for axis, side in enumerate(sides):
        lead = (slice(None),) * axis
        sums = image[(*lead, slice(None, None, side))].astype(np.float32)
        for first in range(1, min(side, image.shape[axis])):
            part = image[(*lead, slice(first, None, side))]
            sums[(*lead, slice(part.shape[axis]))] += part
        image = sums
    return image


def excerpt(channels: np.ndarray, valid: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Tiles of `channels` (channels, *shape), side by side along the last axis, and which of their pixels are valid.

    An image that is hardly larger than its excerpt is returned as it is.
    """
    if valid.size <= 2 * EXCERPT_PIXELS:
        return channels, valid
    sides = tuple(min(n, _TILE_SIDES[valid.ndim - 1]) for n in valid.shape)
    counts = block_sums(valid, sides)
    filled = np.flatnonzero(counts)
    sizes = counts.reshape(-1)[filled]
    means = np.array([block_sums(channel, sides).reshape(-1)[filled] / sizes for channel in channels], float)
    chosen = _choose_tiles(means, min(len(filled), round(EXCERPT_PIXELS / sizes.mean())), random)

    pitch = sides[-1] + max(REACHES.get(valid.ndim, [0]))  # out of each other's reach
    tiles = np.zeros((len(channels), *sides[:-1], len(chosen) * pitch), np.float32)
    kept = np.zeros(tiles.shape[1:], bool)
    for place, corner in enumerate(np.transpose(np.unravel_index(filled[chosen], counts.shape)) * sides):
        source = tuple(slice(at, at + side) for at, side in zip(corner, sides, strict=True))
        *across, along = valid[source].shape
        target = (*map(slice, across), slice(place * pitch, place * pitch + along))
        tiles[(slice(None), *target)], kept[target] = channels[(slice(None), *source)], valid[source]
    return tiles, kept


def _choose_tiles(means: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` tiles: most at random, then one by one that whose `means` (channels, tiles) are least like theirs."""
    # Of equal tiles, such as those of a constant background, one is enough.
    distinct = np.sort(np.unique(means, axis=1, return_index=True)[1])
    points = means[:, distinct] / np.maximum(means[:, distinct].std(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    queue = random.permutation(len(distinct))[: max(1, round(count * (1 - _ODD_SHARE)))].tolist()
    chosen, distances = [], np.full(len(distinct), np.inf)
    for _ in range(min(count, len(distinct))):
        chosen.append(queue.pop() if queue else int(distances.argmax()))
        np.minimum(distances, np.square(points - points[:, chosen[-1], None]).sum(axis=0), out=distances)
    return np.sort(distinct[chosen])
