"""Further clicks as corrections of the first click's answer: what they change, and what they leave alone.

`outline` keeps no state, so that answer is found again from the first click.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rimline.proposals.candidates import Candidate, at_level, close_up, propose
from rimline.proposals.hints import Hints, covered
from rimline.proposals.planes import depth_of
from rimline.proposals.views import CELLS, View, nearest_cells
from rimline.scene import Scene

# A click reaches this many times its distance from the boundary, and that of a click on the boundary, in cells.
_REACH, _LEAST_DISTANCE = 2.5, 2.0
_SURE = 6.0  # log-odds; surer cells count no more in a blend
_SNUG = 1.1  # the side of a view in which two candidates are compared, over their extent
_CORNERS = 48  # of a polygon that is close enough to an outline to give its depths
_INDEX = np.arange(CELLS)


def amendments(scene: Scene, hints: Hints, before: Candidate) -> Iterator[Candidate]:
    """The earlier answer, changed only near the clicks; and the network's own revision of it."""
    view = close_up(scene, hints, before.corners)
    if fresh := propose(scene, hints, view):
        clicks = view.to_cells(np.vstack([hints.at[1:], hints.avoid]))
        reach = _REACH * (np.abs(_depth(before, view)[nearest_cells(clicks)]) + _LEAST_DISTANCE)
        rows, cols = np.exp(-0.5 * ((clicks.T[..., None] - _INDEX) / reach[:, None]) ** 2)
        share = (rows[:, :, None] * cols[:, None, :]).max(axis=0).astype(np.float32)
        old, new = (plane.clip(-_SURE, _SURE) for plane in (before.seen_in(view, before.log_odds), fresh.log_odds))
        if local := at_level(view, old + share * (new - old), fresh.quality, hints):
            yield replace(local, contrast=fresh.contrast)
    if revised := propose(scene, replace(hints, start=before.view.to_pixels(before.outline)), view):
        yield revised


def unexplained(scene: Scene, hints: Hints, before: Candidate, after: Candidate) -> float:
    """The log of how much thicker a change is than the clicks ask for: people click in the middle of an error."""
    view = close_up(scene, hints, np.vstack([before.corners, after.corners]), _SNUG)
    old, new = _depth(before, view), _depth(after, view)
    change = np.minimum(np.abs(old), np.abs(new)) * (old * new < 0)
    asked = change[nearest_cells(view.to_cells(np.vstack([hints.at, hints.avoid])))]
    slack = max(1.0, 1 / float(view.step.max()))  # a cell, or a pixel
    return math.log((change.max() + slack) / (asked.max() + slack))


def _depth(candidate: Candidate, view: View) -> np.ndarray:
    """The distance into a candidate, at the cells of any view."""
    outline = view.to_cells(candidate.view.to_pixels(candidate.outline))
    return depth_of(outline[:: len(outline) // _CORNERS + 1].copy(), covered(outline, (CELLS, CELLS)), CELLS / 2)
