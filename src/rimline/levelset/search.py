"""Find the threshold and the sigma that were left out."""

import math
from typing import NamedTuple

import numpy as np

from rimline.levelset.choice import choose
from rimline.levelset.ladder import Ladder, climb
from rimline.levelset.seeds import Origin
from rimline.levelset.settings import Settings
from rimline.levelset.terrain import Terrain, smooth
from rimline.scene import Scene

#: The sigmas tried, in finest sides, by rank.
SIGMAS = {2: (0.7, 1.0, 1.5, 2.2, 3.2, 5.0, 8.0), 3: (0.7, 1.0, 1.5, 2.2, 3.2, 5.0)}
#: The score is the sum of a front's features times these.
WEIGHTS = {
    "contrast": 1.6,
    "last before a leak": 3.3,
    "edges bound the mean": 15.0,
    "edges bound the seed": 13.0,
    "threshold over noise": 3.4,
    "depth in sigmas": 4.4,
    "depth in radii": -8.7,
    "radius in sigmas": 0.9,
    "radius": 4.1,
    "share of the window": -3.0,
    "share on the frame": -10.0,
}
# Blobs of pure noise have edges less steep than this many times the lower quartile of the gradient, by rank.
_SIGNIFICANT = {2: 5.0, 3: 4.0}
# Noise alone can hold a front at thresholds up to this many times that quartile. If the front's mean slope is
# then many times its threshold, it only leans on the edges of other things.
_NOISE_HOLDS, _PATCH_SLOPE = 3.5, 5.0
# A front is beyond doubt, and ends the search, if its edges are this steep, this even in contrast and this alike.
_CLEAR_SLOPE, _CLEAR_SPREAD, _CLEAR_AGREEMENT = 12.0, 0.2, 0.97
# A runner-up scores at most this much below the leader.
_MARGIN = 6.0


class Candidate(NamedTuple):
    score: float
    threshold: float
    sigma: float
    size: float
    clear: bool


def features(ladder: Ladder, terrain: Terrain, origin: Origin) -> dict[str, np.ndarray]:
    """What the score is made of. None depends on the scale or the offset of the intensities."""
    rungs, sigma = ladder.rungs, max(terrain.sigma / terrain.unit, SIGMAS[2][0])
    radius = _radius(rungs.pixels, rungs.depth, terrain, origin)
    jump = np.abs(np.log(_radius(rungs.next_pixels, rungs.depth, terrain, origin) / radius))
    return {
        "contrast": rungs.log_contrast,
        "last before a leak": np.minimum(jump, 1.5),
        "edges bound the mean": np.minimum(np.maximum(rungs.beyond_mean, 0), 0.5),
        "edges bound the seed": rungs.beyond_seed,
        "threshold over noise": np.log(np.minimum(np.maximum(rungs.threshold / ladder.noise, 0.5), 8)),
        "depth in sigmas": np.log((rungs.depth + 0.5) / sigma),
        "depth in radii": rungs.depth / radius,
        "radius in sigmas": np.minimum(radius / sigma, 6),
        "radius": np.log(radius),
        "share of the window": np.log(rungs.pixels / math.prod(terrain.shape) + 0.01),
        "share on the frame": rungs.wall_share,
    }


def _radius(pixels: np.ndarray, depth: np.ndarray, terrain: Terrain, origin: Origin) -> np.ndarray:
    """Of the ball that is as large as the object will be after the snap."""
    ball = (math.pi if terrain.ndim == 2 else 4 / 3 * math.pi) / math.prod(terrain.sides)
    return np.maximum((pixels / ball) ** (1 / terrain.ndim) + (-depth if origin.shrinks else depth), 0.5)


def search(
    scene: Scene, origin: Origin, threshold: float | None, sigma: float | None, settings: Settings
) -> tuple[list[tuple[float, float]], Terrain | None]:
    """The leading (threshold, sigma) and its runners-up; and the leader's terrain, if that is still at hand."""
    shape, unit = scene.grid.shape, min(scene.grid.spacing)
    sigmas = [step * unit for step in SIGMAS[len(shape)]] if sigma is None else [sigma]
    picks: list[Candidate] = []
    terrain = None
    for window in origin.windows(scene.grid):
        found: list[Candidate] = []
        fenced, before = False, picks[:1]
        for step in sigmas:
            if settings.cancelled:
                return [], None
            del terrain  # a volume's worth of memory
            terrain = smooth(scene, window, step)
            ladder = climb(terrain, origin, shape, threshold)
            found += _candidates(ladder, terrain, origin, threshold)
            fenced |= ladder.fenced
            if found and max(found).clear:
                break
        picks = _choose(found)
        if not fenced or (picks and (picks[0].clear or (before and _overlap(picks[0], before[0]) > 0.9))):
            break
    at_hand = terrain if picks and terrain is not None and terrain.sigma == picks[0].sigma else None
    return [(pick.threshold, pick.sigma) for pick in picks], at_hand


def is_object(ladder: Ladder, ndim: int) -> np.ndarray:
    """False for a blob of noise, and for a patch of background that has real edges in places and noise elsewhere."""
    rungs = ladder.rungs
    patch = (rungs.threshold < _NOISE_HOLDS * ladder.noise) & (rungs.slope > _PATCH_SLOPE * rungs.threshold)
    return (rungs.steepness >= _SIGNIFICANT[ndim]) & ~patch


def _candidates(ladder: Ladder, terrain: Terrain, origin: Origin, threshold: float | None) -> list[Candidate]:
    rungs = ladder.rungs
    kept = np.flatnonzero(is_object(ladder, terrain.ndim) | (threshold is not None))
    if not len(kept):
        return []
    named = features(ladder, terrain, origin)
    scores = np.array([WEIGHTS[name] for name in named]) @ np.array(list(named.values()))
    sizes = _radius(rungs.pixels, rungs.depth, terrain, origin) ** terrain.ndim
    clear = rungs.slope > _CLEAR_SLOPE * ladder.noise
    clear &= (rungs.contrast_spread < _CLEAR_SPREAD) & (rungs.agreement > _CLEAR_AGREEMENT)
    columns = (column[kept].tolist() for column in (scores, rungs.threshold, sizes, clear))
    return [
        Candidate(score, threshold or own * terrain.scale / terrain.unit, terrain.sigma, size, sure)
        for score, own, size, sure in zip(*columns, strict=True)
    ]


def _overlap(a: Candidate, b: Candidate) -> float:
    """Fronts from one origin are all but nested, so their sizes give their Dice overlap."""
    return 2 * min(a.size, b.size) / (a.size + b.size)


def _choose(found: list[Candidate]) -> list[Candidate]:
    chosen = choose([c.score for c in found], lambda i, j: _overlap(found[i], found[j]), margin=_MARGIN)
    return [found[i] for i in chosen]
