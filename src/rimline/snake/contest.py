"""Candidates that claim the same ground: either they are one object, or they divide it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rimline.polygons import nearest
from rimline.proposals.candidates import Candidate, at_level
from rimline.proposals.hints import Hints
from rimline.proposals.views import CELLS, nearest_cells
from rimline.snake.crowd import Crowd, Steps

Pair = tuple[int, int]

# Told to avoid each other, clicks in touching discs get parts with a Dice below 0.35, and clicks in one nucleus get
# parts with a Dice above 0.5.
_SAME = 0.42
_FORCED = 0.6  # logits of quality that parts lose against their whole, where no edge runs between them
_DOUBTFUL = 0.5  # expected Dice
_SAME_PLACE = 2.5  # pixels; no two objects can be told apart from clicks this close
_NEAR = 2.0  # pixels from its object at which a click still names it
# Shares of the smaller of two candidates that the other covers.
_INVADED = 0.3  # more is worth another look
_NESTED = 0.8  # more is one object within another
_SHORE = 1.5  # cells within which two outlines are one
_COASTAL = 0.1  # the share of its outline that an island may have in common with what lies around it
_NECK = 0.95  # a neck's depth over that of the shallower lobe
_SURENESS = 4.0  # the factor on the log-odds by which a cell is lost to a rival, beyond the first
_CUT_SLOPE = 4.0  # log-odds per cell across a neck: pixels cannot move the cut by more than two cells


class Neck(NamedTuple):
    """The narrowest `place` between two clicks, and the `direction` from the first to the second."""

    place: np.ndarray
    direction: np.ndarray


def settled(crowd: Crowd, alone: dict[int, Candidate], steps: Steps) -> tuple[dict[int, Candidate], set[int]]:
    """From what each click found `alone`, candidates that hardly overlap, and the clicks that are duplicates."""
    clicks = crowd.clicks
    rivals = {i: set(crowd.held(i, candidate)) for i, candidate in alone.items()}
    # A click on nothing may have strayed to the object of another.
    found = {i: c for i, c in alone.items() if not rivals[i] or _depth(c, clicks[i]) > -_NEAR}
    for (i, j), share in _shares(found).items():
        small, large = sorted((i, j), key=lambda k: found[k].area)
        if share > _NESTED and _is_island(found[small], found[large]):
            rivals[large].discard(small)  # asked to avoid it, the network would give up much of what lies around it
        elif share > _INVADED:
            rivals[large].add(small)
    duplicates: set[int] = set()

    def drop(pairs: Iterable[Pair]) -> bool:
        """Of each pair in one object, give up the click that lies less deep in it."""
        before = len(duplicates)
        for pair in list(pairs):
            if all(i in found for i in pair):
                duplicates.add(loser := min(pair, key=lambda i: _depth(alone[i], clicks[i])))
                del found[loser]
        return len(duplicates) > before

    drop((i, j) for i in found for j in sorted(rivals[i]) if math.dist(clicks[i], clicks[j]) < _SAME_PLACE)
    avoided: dict[int, list[int]] = {}
    while True:
        wanted = {i: sorted(rivals[i] & found.keys()) for i in found}
        for i in steps(i for i in wanted if wanted[i] != avoided.get(i, [])):
            found[i] = crowd.part_of(alone[i], i, wanted[i]) if wanted[i] else alone[i]
        avoided, shares = wanted, _shares(found)
        if strays := {i for pair, share in shares.items() if share > _INVADED for i in _strays(pair, found)}:
            found = {i: candidate for i, candidate in found.items() if i not in strays}
            continue
        joined = [pair for pair in shares if _undivided(*(found[i] for i in pair), *(alone[i] for i in pair))]
        necks = {(i, j): _neck(max(alone[i], alone[j], key=lambda c: c.area), clicks[i], clicks[j]) for i, j in joined}
        if not drop(pair for pair in joined if necks[pair] is None):
            return _divided(found, clicks, shares, necks), duplicates


def _strays(pair: Pair, found: dict[int, Candidate]) -> list[int]:
    """Of two that overlap, one that is more likely wrong than right while the other is not: a click on nothing."""
    doubtful = [i for i in pair if found[i].expected_dice < _DOUBTFUL]
    return doubtful if len(doubtful) == 1 else []


def _is_island(inner: Candidate, outer: Candidate) -> bool:
    """Whether a candidate within another has a boundary of its own, unlike a part of a clump."""
    distances = nearest(outer.view.to_cells(inner.view.to_pixels(inner.outline)), outer.outline)[1]
    return inner.overlap(outer) < _SAME and bool(np.mean(distances < _SHORE**2) < _COASTAL)


def _undivided(first: Candidate, second: Candidate, first_alone: Candidate, second_alone: Candidate) -> bool:
    """Whether two parts are much the same, or a poor division of what both clicks found alone."""
    loss = first_alone.quality + second_alone.quality - first.quality - second.quality
    return first.overlap(second) > _SAME or (loss > 2 * _FORCED and first_alone.overlap(second_alone) > _NESTED)


def _depth(candidate: Candidate, point: np.ndarray) -> float:
    """How many pixels a point lies inside a candidate."""
    distance = math.sqrt(nearest(point[None], candidate.view.to_pixels(candidate.outline))[1][0])
    return distance if candidate.holds(point) else -distance


def _shares(found: dict[int, Candidate]) -> dict[Pair, float]:
    """The pairs whose boxes meet, each with the share of the smaller candidate that the other covers."""
    import shapely

    indices = np.array(list(found), int)
    boxes = shapely.box(*np.reshape([c.corners for c in found.values()], (-1, 4)).T)
    pairs = sorted((i, j) for i, j in indices[shapely.STRtree(boxes).query(boxes)].T.tolist() if i < j)
    return {(i, j): found[i].shared_area(found[j]) / min(found[i].area, found[j].area) for i, j in pairs}


def _neck(whole: Candidate, first: np.ndarray, second: np.ndarray) -> Neck | None:
    """Along any line, the depth in a convex shape rises and then falls. A dip between the clicks shows two lobes."""
    start, end = whole.view.to_cells(first), whole.view.to_cells(second)
    length = math.dist(start, end)
    along = np.arange(-CELLS / 2, length + CELLS / 2, 0.5)
    line = start + along[:, None] * (end - start) / length
    inside = whole.mask[nearest_cells(line)]
    depth = np.sqrt(nearest(line, whole.outline)[1]) * (inside & ((line > 0) & (line < CELLS - 1)).all(axis=1))
    lobes = np.minimum(np.maximum.accumulate(depth), np.maximum.accumulate(depth[::-1])[::-1])
    dips = np.where((along > 0) & (along < length), _NECK * lobes - depth, 0)
    return Neck(whole.view.to_pixels(line[dips.argmax()]), (end - start) / length) if dips.max() > 0 else None


def _divided(
    found: dict[int, Candidate], clicks: np.ndarray, shares: dict[Pair, float], necks: dict[Pair, Neck | None]
) -> dict[int, Candidate]:
    """Cut each pair at its neck, or else give each contested cell to the candidate with the greater log-odds."""
    odds: dict[int, np.ndarray] = {}
    for pair, share in shares.items():
        neck = necks.get(pair)
        for i, j, side in ((*pair, -1), (*pair[::-1], 1)) if neck or share < _NESTED else ():
            own, rival = found[i], found[j]
            if neck:
                rows, cols = ((np.arange(CELLS)[:, None] - own.view.to_cells(neck.place)) * neck.direction).T
                limit = (side * _CUT_SLOPE * (rows[:, None] + cols)).astype(np.float32)
            else:
                claim = rival.seen_in(own.view, np.where(rival.mask, rival.log_odds, 0))
                lead = own.log_odds - claim
                # What is lost is lost for sure, or refinement would follow the rival's like pixels.
                limit = np.where((claim > 0) & (lead < -1), _SURENESS * (lead + 1) - 1, lead)
            odds[i] = np.minimum(odds.get(i, own.log_odds), limit)
    parts = {i: at_level(found[i].view, plane, found[i].quality, Hints(clicks[[i]])) for i, plane in odds.items()}
    return found | {i: part for i, part in parts.items() if part and part.holds(clicks[i])}
