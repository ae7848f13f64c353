"""The weights that a site of the field gives to its neighbours."""

from functools import lru_cache

import numpy as np

#: The reaches, in pixels along the finest axis, that a field may have in two and in three dimensions. The widest
#: pool about a hundred pixels' evidence.
REACHES = {2: (2, 3, 4, 6, 8, 12), 3: (2, 3, 4)}
# Two steps are the fewest that allow a second moment of 0.
_SHORTEST = 2


@lru_cache(maxsize=64)
def neighbour_taps(reach: int, spacing: tuple[float, ...]) -> tuple[np.ndarray, float]:
    """The weights (3, steps) of successive neighbours along planes, rows and columns, and all neighbours' total.

    A neighbour's weight is the product of its axes' taps, where no step counts as 1. A 2D image has one row a plane.
    """
    taps = np.zeros((3, reach + reach % 2), np.float32)  # the sweeps take taps in pairs
    for axis, step in zip((0, 1, 2) if len(spacing) == 3 else (0, 2), spacing, strict=True):
        width = (reach + 1) * min(spacing) / step
        taps[axis, :reach] = _profile(max(width, _SHORTEST + 1), reach) * min(width / (_SHORTEST + 1), 1)
    return taps, float(np.prod(1 + 2 * taps.sum(axis=1)) - 1)


def _profile(width: float, reach: int) -> np.ndarray:
    """A bell that ends at `width`, times the parabola that makes its second moment 0.

    With that, a curved boundary feels no net pull. Under weights that are all positive, thin and round regions shrink.
    """
    squares = np.arange(1, reach + 1) ** 2
    bell = np.maximum(1 - squares / width**2, 0) ** 2
    return bell * (1 - squares * (bell @ squares) / (bell @ squares**2))
