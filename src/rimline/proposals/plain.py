"""The object in a view that is plainly two regions, found without the network.

Such a scene leaves no doubt even where the network has some, as about an odd shape or a click in a corner.
"""

import math

import numpy as np

from rimline.polygons import signed_area
from rimline.proposals.planes import binned, depth_of
from rimline.proposals.views import CELLS, contrast_of, nearest_cells

_BETWEEN = 0.12  # a plain view has fewer cells than this share in the middle half of its two levels
_EDGE_CELLS = 1.5  # for each cell of boundary, this many more may lie between the levels
_FLAT = 0.03  # of the contrast; the deviation of each region, beyond noise
_NOISE_SHARE = 0.2  # smoothing leaves an eighth as much of white noise's variance as it takes away
_BEYOND = 0.25  # of the contrast; a part that stands out this much further is not the region's own unevenness
_CONVEX = 0.98  # of its hull's area; two discs that overlap by half their radius fill 0.93
_DIRECTIONS = np.array([f(np.linspace(0, 2 * np.pi, 48, endpoint=False)) for f in (np.cos, np.sin)])
_STEEP = 16.0  # log-odds across the whole contrast
_THIN = 0.3  # a part is thin if its depth is below this share of the greatest
_THIN_SHARE = 0.015  # of the area; rounding off the corners of a blob takes less
_LEAST_CELLS = 40  # of either region; fewer could be noise


def plain_log_odds(planes: np.ndarray, clicks: np.ndarray) -> np.ndarray | None:
    """Positive at the level of the faintest of `clicks` (in cells) and beyond; None unless the view is plain."""
    plane = contrast_of(planes)
    seen, smooth = ~np.isnan(plane), binned(plane, 1, 1)
    cells = nearest_cells(clicks)
    clicked = float(np.nan_to_num(min(smooth[cells])))
    values = np.sort(np.minimum(smooth[seen], clicked))
    if len(values) < 2 * _LEAST_CELLS:
        return None
    high, low = clicked, float(values[0])
    for _ in range(2):
        count = int(values.searchsorted(np.float32((high + low) / 2), "right"))
        if min(count, len(values) - count) < _LEAST_CELLS:
            return None
        high, low = float(values[count:].sum()) / (len(values) - count), float(values[:count].sum()) / count
    contrast = high - low
    first, last = values.searchsorted(np.array([low + contrast / 4, high - contrast / 4], np.float32))
    if last - first >= _BETWEEN * len(values):
        return None
    log_odds = np.where(seen, (smooth - (high + low) / 2) * np.float32(_STEEP / contrast), np.float32(-_STEEP))
    inside = log_odds > 0
    share = binned(inside.astype(np.float32), 1, 2)
    # What stands out further than the clicks, such as a cell's nucleus, belongs to the region at any level.
    level = binned((smooth > clicked + _BEYOND * contrast).astype(np.float32), 1, 2) == 0
    interior = (share == 1) & seen
    if len(clicks) > 1 or (level[cells][0] and level[interior].sum() > interior.sum() / 2):
        interior &= level
    for side in ((share == 0) & seen, interior):
        if side.any() and structure(plane, smooth, side)[0] > _FLAT * contrast:
            return None
    boundary = sum(np.count_nonzero(np.diff(inside, axis=a) & ~np.diff(seen, axis=a)) for a in (0, 1))
    return log_odds if last - first < _EDGE_CELLS * boundary else None


def structure(plane: np.ndarray, smooth: np.ndarray, region: np.ndarray) -> tuple[float, float]:
    """The deviations of a region's structure and of its noise. `smooth` is the plane's mean over 3 × 3 cells."""
    means = smooth[region]
    noise = float((plane[region] - means).var())
    return math.sqrt(max(float(means.var()) - _NOISE_SHARE * noise, 0)), math.sqrt(noise)


def is_convex(outline: np.ndarray) -> bool:
    """Whether a region nearly fills its convex hull, and so cannot be objects that touch."""
    hull = outline[(outline @ _DIRECTIONS).argmax(axis=0)]
    return abs(signed_area(outline)) > _CONVEX * abs(signed_area(hull))


def has_thin_parts(outline: np.ndarray, mask: np.ndarray) -> bool:
    """Whether a region has a spike or a long neck, as against being blobs that touch."""
    depth = depth_of(outline, mask, CELLS / 4)
    radius = _THIN * float(depth.max())
    near_core = binned((depth > radius).astype(np.float32), 1, int(radius) + 1) > 0
    return bool(np.count_nonzero(mask & ~near_core) > _THIN_SHARE * np.count_nonzero(mask))
