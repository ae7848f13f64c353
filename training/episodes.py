"""Simulated users. An episode is a hint on one object, then closer views and corrections that follow the answers."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from shapes import field, log_uniform

from rimline.proposals.views import CELLS, View, hint_planes, planes
from rimline.scene import as_scene

SQUARE = np.ones(2)
NO_POINTS = np.empty((0, 2))
_DEEP_CLICKS = 25  # of a target's 32; the others lie anywhere in it


def depth_map(mask):
    """Distance to the outside, with the frame as a boundary."""
    return cv2.distanceTransform(cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT), cv2.DIST_L2, 3)[1:-1, 1:-1]


def bounds(mask):
    x, y, width, height = cv2.boundingRect(mask)
    return np.array([[y, x], [y + height, x + width]]) - 0.5


class Target:
    """An object in a scene, with the places where a user would click it."""

    def __init__(self, rng, image, mask, is_object=True):
        self.scene, self.mask, self.is_object = as_scene(image, 2), mask, is_object
        depth = depth_map(mask)
        self.area, self.bounds, self.depth = int(mask.sum()), bounds(mask), float(depth.max())
        pools = (np.flatnonzero(depth >= self.depth * share) for share in (0.5 * is_object + 0.01, 0.02))
        picks = np.concatenate([rng.choice(pool, n) for pool, n in zip(pools, (_DEEP_CLICKS, 7), strict=True)])
        self.clicks = np.column_stack(np.unravel_index(picks, mask.shape)).astype(float)


def _warp(view, zoom):
    """The affine map from (x, y) in a view, subdivided `zoom` times, to pixels."""
    step = view.step / zoom
    origin = view.origin - view.step / 2 + step / 2
    return np.array([[step[1], 0, origin[1]], [0, step[0], origin[0]]])


def in_view(mask, view):
    """The share of each cell that a mask covers."""
    fine = cv2.warpAffine(mask * np.uint8(255), _warp(view, 2), (2 * CELLS,) * 2, flags=cv2.WARP_INVERSE_MAP | 1)
    return cv2.resize(np.uint8(fine > 127).astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)


@dataclass
class Episode:
    target: Target
    at: np.ndarray
    avoid: np.ndarray
    box: np.ndarray | None = None
    start: np.ndarray | None = None
    view: View | None = None
    close: bool = False

    def example(self):
        """Input planes, the true cover of each cell and the object's whole area in cells; None for a blank view."""
        view = self.view
        start = np.zeros((CELLS, CELLS), np.float32) if self.start is None else in_view(self.start, view)
        inputs = planes(self.target.scene, view, *hint_planes(view, self.at, self.avoid, self.box), start)
        if inputs is None:
            return None
        truth = in_view(self.target.mask, view) * self.target.is_object
        return inputs, truth, self.target.area / view.step.prod() * self.target.is_object


def _rung(rng, episode):
    """A view on the hints, of a size that mostly suits the object and is sometimes far too small or large."""
    hints = episode.at if len(episode.at) else episode.box if episode.start is None else bounds(episode.start)
    centre = (hints.min(axis=0) + hints.max(axis=0)) / 2
    fitting = 2 * np.abs(episode.target.bounds - centre).max()
    whole = np.log2(2 * max(episode.target.mask.shape) / fitting)
    ranges = [(-0.3, min(1.5, whole + 0.3)), (-3.2, -0.3), (min(1.5, whole - 1), whole)]
    octaves = rng.uniform(*ranges[rng.choice(3, p=[0.52, 0.28, 0.2])])
    if not episode.target.is_object:
        octaves = rng.uniform(-4.8, 0.5)
    side = max(fitting * 2**octaves, 1.15 * np.ptp(hints, axis=0).max(), rng.uniform(14, 20))
    return replace(episode, view=View.around(centre, side, SQUARE), close=False)


def _close_up(rng, episode, corners):
    """A view on what was found."""
    points = np.vstack([corners, episode.at])
    side = max(np.ptp(points, axis=0).max() * log_uniform(rng, 1.3, 2.0), 14)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2 + rng.normal(0, 0.03 * side, 2)
    return replace(episode, view=View.around(centre, side, SQUARE), close=True)


def _rough(rng, target):
    """A start: mostly a distorted copy of the truth, sometimes a disc inside it or an oval around it."""
    mask, kind = np.zeros_like(target.mask), rng.random()
    if kind < 0.2:
        row, col = target.clicks[rng.integers(_DEEP_CLICKS)]
        return cv2.circle(mask, (int(col), int(row)), int(target.depth * rng.uniform(0.15, 0.7)) + 1, 1, -1)
    if kind < 0.35:
        centre, half = target.bounds.mean(axis=0), np.ptp(target.bounds, axis=0) / 2 * rng.uniform(1.1, 1.6)
        half = half if rng.random() < 0.5 else np.full(2, half.max())
        return cv2.ellipse(mask, centre[::-1].astype(int), half[::-1].astype(int), 0, 0, 360, 1, -1)
    distance = cv2.distanceTransform(1 - target.mask, cv2.DIST_L2, 3) - depth_map(target.mask)
    error = log_uniform(rng, 0.03, 0.3) * target.depth
    noise = field(rng, target.depth * log_uniform(rng, 0.3, 2), shape=mask.shape)
    return np.uint8(distance + error * (noise + rng.normal(0, 0.7)) < 0)


def begin(rng, target):
    """The first hint."""
    kind = rng.random() if target.is_object else 1
    episode = Episode(target, target.clicks[[rng.integers(len(target.clicks))]], NO_POINTS)
    if kind < 0.06:
        slack = np.ptp(target.bounds, axis=0) * rng.uniform(-0.02, rng.choice([0.1, 0.4]), (2, 2))
        episode.box = target.bounds + slack * [[-1], [1]]
    elif kind < 0.14 and (start := _rough(rng, target)).any():
        episode.start = start
    elif kind < 0.2:
        episode.at = target.clicks[rng.integers(len(target.clicks), size=rng.choice([2, 2, 3, 4]))]
    if (episode.box is not None or episode.start is not None) and rng.random() < 0.7:
        episode.at = NO_POINTS
    return _rung(rng, episode)


def follow(rng, episode, log_odds):
    """What happens after the network's answer: a closer look, a correcting click, or nothing."""
    correct = episode.target.is_object and len(episode.at) + len(episode.avoid) < 5
    correct = correct and rng.random() < (0.55 if episode.close else 0.12)
    if not correct and (episode.close or rng.random() < 0.5):
        return None
    truth = episode.target.mask
    found = np.uint8(cv2.warpAffine(log_odds, _warp(episode.view, 1), truth.shape[::-1], borderValue=-9) > 0)
    if not found.any():
        return None
    if correct:
        missed, extra = depth_map(truth & ~found), depth_map(found & ~truth)
        name, depth = ("at", missed) if missed.max() > extra.max() else ("avoid", extra)
        if (depth.max() < max(1, 0.15 * episode.target.depth) and rng.random() < 0.35) or not depth.any():
            return None
        pick = rng.choice(np.flatnonzero(depth >= depth.max() * rng.choice([1, 0.6])))
        episode = replace(episode, **{name: np.vstack([getattr(episode, name), np.unravel_index(pick, depth.shape)])})
        if rng.random() < 0.6:
            return _rung(rng, episode)
    return _close_up(rng, episode, bounds(found))
