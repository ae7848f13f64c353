"""Spreading saturated values out again, so that their pile cannot pass for a class."""

import math

import numpy as np

# A pile is at least this many pixels, and this many times as many as the levels next to it hold.
_LEAST_PILE, _EXCESS = 8, 2.0
# The density next to a pile is measured on this share of as many pixels as the pile holds.
_NEIGHBOURING = 0.25


def unsaturated(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`values` (channels, n), with each pile at the end of a channel's range replaced by the tail that it hides.

    The tail is half a Gaussian that continues the density next to the pile. A pile that is too large or too far from
    the rest for such a tail, like a blank background, is a class, and stays.
    """
    spread, depths = values.copy(), np.abs(random.standard_normal(values.shape[1], np.float32))
    for channel, out in zip(values, spread, strict=True):
        ordered = np.sort(channel).astype(float)
        for outwards, distances in ((-1, ordered - ordered[0]), (1, ordered[-1] - ordered[::-1])):
            if width := _tail_width(distances):
                piled = channel == ordered[0 if outwards < 0 else -1]
                out[piled] += outwards * width * depths[piled]
    return spread


def _tail_width(distances: np.ndarray) -> float:
    """The scale of the hidden tail, or 0, from all pixels' rising `distances` to the end of the range."""
    pile = int(np.searchsorted(distances, 0, "right"))
    if not _LEAST_PILE <= pile <= len(distances) / 2:
        return 0.0
    reach = distances[min(pile + max(int(_NEIGHBOURING * pile), _LEAST_PILE), len(distances) - 1)]
    beside = distances[pile : np.searchsorted(distances, reach, "right")]
    width = math.sqrt(2 / math.pi) * pile * reach / len(beside)
    stands_out = pile > _EXCESS * len(beside) / len(np.unique(beside))
    return width if stands_out and width < distances[pile:].std() else 0.0
