"""How narrow a class may be: few levels can be exact values, or noise that was rounded."""

import numpy as np

from rimline.regions.generalised import resolution_of

# An image with more levels than this was measured, not drawn.
_DRAWN_LEVELS = 32
# Among the pixels on an edge, a drawing has fewer than these shares that are unlike all their neighbours, and that are
# specks on flat ground. Noise on many levels makes the first kind, and noise on two or three the second.
_LONE_SHARE, _SPECK_SHARE = 0.1, 0.01


def resolution(values: np.ndarray, valid: np.ndarray, spatial: bool) -> np.ndarray:
    """The least standard deviation of a class in each channel of `values` (channels, *shape)."""
    return np.concatenate([resolution_of(one[valid][:, None], exact=_is_drawn(one, valid, spatial)) for one in values])


def _is_drawn(channel: np.ndarray, valid: np.ndarray, spatial: bool) -> bool:
    levels = len(np.unique(channel[valid]))
    if levels > _DRAWN_LEVELS:
        return False
    if levels == 2 and not spatial:  # with no neighbours to consult, the two values are all there is to tell apart
        return True
    edge, lone, level = np.zeros_like(valid), valid.copy(), valid.copy()
    for axis in range(valid.ndim):
        before, after = (np.where(np.roll(valid, by, axis), np.roll(channel, by, axis), channel) for by in (1, -1))
        edge |= (before != channel) | (after != channel)
        lone &= (before != channel) & (after != channel)
        level &= before == after
    edges, lones, specks = map(np.count_nonzero, (edge & valid, lone, lone & level))
    return bool(lones <= max(_LONE_SHARE * edges, 1) and specks <= max(_SPECK_SHARE * edges, 1))
