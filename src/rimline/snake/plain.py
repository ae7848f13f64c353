"""The object in a view that is plainly two regions, found without the network.

It stands in where the network is unsure of a scene that leaves no doubt, such as an odd shape or a click in a corner.
"""

import numpy as np

from rimline.snake.planes import binned, depth_of
from rimline.snake.views import CELLS, CONTRAST, COVER

_BETWEEN = 0.12  # a plain view has fewer cells than this share in the middle half of its two levels
_EDGE_CELLS = 1.5  # for each cell of boundary, this many more may lie between the levels
_FLAT = 0.03  # of the contrast; the deviation of each region, beyond noise
_NOISE_SHARE = 0.2  # smoothing leaves an eighth as much of white noise's variance as it takes away
_STEEP = 16.0  # log-odds across the whole contrast
_THIN = 0.3  # a part is thin if its depth is below this share of the greatest
_THIN_SHARE = 0.015  # of the area; rounding off the corners of a blob takes less
_LEAST_CELLS = 40  # of either region; fewer could be noise


def plain_log_odds(planes: np.ndarray, clicks: np.ndarray) -> np.ndarray | None:
    """Positive at the level of the faintest of `clicks` (in cells) and beyond; None unless the view is plain."""
    seen = planes[COVER] < 0.5
    smooth = binned(np.where(seen, planes[CONTRAST], np.float32(np.nan)), 1, 1)
    high = np.nan_to_num(smooth[tuple(np.clip(np.rint(clicks), 0, CELLS - 1).astype(int).T)]).min()
    values = np.minimum(smooth[seen], high)
    if len(values) < 2 * _LEAST_CELLS:
        return None
    middle = (high + values.min()) / 2
    for _ in range(2):
        upper = values > middle
        if min(np.count_nonzero(upper), np.count_nonzero(~upper)) < _LEAST_CELLS:
            return None
        high, low = values[upper].mean(), values[~upper].mean()
        middle = (high + low) / 2
    log_odds = np.where(seen, (smooth - middle) * np.float32(_STEEP / (high - low)), np.float32(-_STEEP))
    inside = log_odds > 0
    boundary = sum(np.count_nonzero(np.diff(inside, axis=a) & ~np.diff(seen, axis=a)) for a in (0, 1))
    between = np.count_nonzero(np.abs(log_odds) < _STEEP / 4)
    if between >= min(_BETWEEN * len(values), _EDGE_CELLS * boundary):
        return None
    share = binned(inside.astype(np.float32), 1, 2)
    for side in ((share == 1) & seen, (share == 0) & seen):
        # Several clicks may join two levels, so only what is fainter than all of them counts.
        level = smooth[side] if len(clicks) == 1 else np.minimum(smooth[side], high)
        if (
            len(level)
            and level.var() - _NOISE_SHARE * (planes[CONTRAST] - smooth)[side].var() > (_FLAT * (high - low)) ** 2
        ):
            return None
    return log_odds


def has_thin_parts(outline: np.ndarray, mask: np.ndarray) -> bool:
    """Whether a region has a spike or a long neck, as against being blobs that touch."""
    depth = depth_of(outline, mask, CELLS / 4)
    radius = _THIN * float(depth.max())
    near_core = binned((depth > radius).astype(np.float32), 1, int(radius) + 1) > 0
    return bool(np.count_nonzero(mask & ~near_core) > _THIN_SHARE * np.count_nonzero(mask))
