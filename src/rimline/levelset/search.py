"""Find the threshold and the sigma that were left out."""

import math
import sys
from typing import NamedTuple

import numpy as np

from rimline.choice import choose
from rimline.levelset.ladder import ALL_GRADES, Ladder, Survey, climb, survey
from rimline.levelset.seeds import Origin
from rimline.levelset.settings import Settings
from rimline.levelset.terrain import Terrain, Window, smooth
from rimline.scene import Scene

#: The sigmas tried, in finest sides, by rank. The largest of each average about as many pixels.
SIGMAS = {2: (0.7, 1.0, 1.5, 2.2, 3.2, 5.0, 8.0), 3: (0.7, 1.0, 1.5, 2.2)}
#: The score is the sum of a front's features times these, as fitted by benchmarks/evolve_weights.py.
WEIGHTS = {
    "contrast": 0.7,
    "last before a leak": 1.4,
    "edges bound the seed": 14.2,
    "threshold over noise": 5.0,
    "slope over threshold": -4.1,
    "depth in sigmas": 8.0,
    "depth in radii": -21.2,
    "radius": 2.3,
    "sigma": 1.8,
    "share of the window": -4.5,
    "share on the frame": -9.5,
}
# Blobs of pure noise have edges less steep than this many times the lower quartile of the gradient, by rank.
_SIGNIFICANT = {2: 5.0, 3: 4.0}
# Noise alone can hold a front at thresholds up to this many times that quartile. If the front's mean slope is
# then many times its threshold, it only leans on the edges of other things.
_NOISE_HOLDS, _PATCH_SLOPE = 3.5, 5.0
# Smoothing blows any small thing up to a radius of about 1.5 sigmas. A front must be this many, unless sigma is
# so small that no other would do better.
_RESOLVED, _SHARP = 2.0, 0.75
# A front is beyond doubt, and ends the search, if its edges are this steep, this even in contrast and this alike.
_CLEAR_SLOPE, _CLEAR_SPREAD, _CLEAR_AGREEMENT = 12.0, 0.2, 0.97
# A glance smooths until the range is this many times the noise. Its lowest threshold is this many times the noise,
# and at least this share of the range.
_GLANCE_SPREAD, _GLANCE_NOISE, _GLANCE_FAINTEST = 45.0, 5.0, 2**-7
# A leader that overlaps that of the previous, smaller window by this much ends the search.
_SETTLED = 0.9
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
        "edges bound the seed": rungs.beyond_seed,
        "threshold over noise": np.log(np.minimum(np.maximum(rungs.threshold / ladder.noise, 0.5), 8)),
        "depth in sigmas": np.log((rungs.depth + 0.5) / sigma),
        "depth in radii": rungs.depth / radius,
        "slope over threshold": np.log(np.maximum(rungs.slope / rungs.threshold, 0.5)),
        "sigma": np.full_like(radius, math.log(sigma)),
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
    grid = scene.grid
    sigmas = [step * min(grid.spacing) for step in SIGMAS[len(grid.shape)]] if sigma is None else [sigma]
    picks: list[Candidate] = []
    for window in origin.windows(grid):
        trials, before = _Trials(scene, origin, window), picks[:1]
        found = trials.glance(sigmas) if threshold is None else []
        if not _is_clear(found):
            if trials.fenced and not found:  # nothing well above the noise in this window: try the next one first
                continue
            found = []
            for step in sigmas:
                if settings.cancelled:
                    return [], None
                found += trials.at(step, threshold)
                if _is_clear(found):
                    break
        picks = _choose(found)
        if not trials.fenced or _is_clear(picks) or (picks and before and _overlap(picks[0], before[0]) > _SETTLED):
            break
    at_hand = trials.last if picks and trials.last and trials.last[0].sigma == picks[0].sigma else None
    return [(pick.threshold, pick.sigma) for pick in picks], at_hand and at_hand[0]


class _Trials:
    """Candidates in one window. Only the latest terrain is kept, as each takes a volume's worth of memory."""

    def __init__(self, scene: Scene, origin: Origin, window: Window) -> None:
        self.scene, self.origin, self.window = scene, origin, window
        self.last: tuple[Terrain, Survey] | None = None
        self.fenced = False

    def at(self, sigma: float, threshold: float | None) -> list[Candidate]:
        """The fronts at all thresholds, or the one at `threshold`."""
        terrain, seen = self._smoothed(sigma)
        if threshold is None:
            return self._candidates(climb(terrain, self.origin, self.scene.grid.shape, seen), terrain)
        ladder = climb(terrain, self.origin, self.scene.grid.shape, seen, terrain.steepness(threshold), range(1))
        return self._candidates(ladder, terrain, threshold)

    def glance(self, sigmas: list[float]) -> list[Candidate]:
        """A few fronts well above the noise, at the least sigma that may make an edge as high as the range clear.

        That settles a plain image at once, and spares it the slow floods through its noise.
        """
        seen = self._smoothed(sigmas[0])[1]
        # In white noise, an edge stands out in proportion to sigma.
        wanted = sigmas[0] * _GLANCE_SPREAD * seen.noise / seen.spread
        terrain, seen = self._smoothed(next((sigma for sigma in sigmas if sigma >= wanted), sigmas[0]))
        base = max(_GLANCE_NOISE * seen.noise, _GLANCE_FAINTEST * seen.spread)
        ladder = climb(terrain, self.origin, self.scene.grid.shape, seen, base, ALL_GRADES[::2])
        return self._candidates(ladder, terrain)

    def _smoothed(self, sigma: float) -> tuple[Terrain, Survey]:
        if self.last is None or self.last[0].sigma != sigma:
            self.last = None
            terrain = smooth(self.scene, self.window, sigma)
            self.last = terrain, survey(terrain)
        return self.last

    def _candidates(self, ladder: Ladder, terrain: Terrain, threshold: float | None = None) -> list[Candidate]:
        self.fenced |= ladder.fenced
        return _candidates(ladder, terrain, self.origin, threshold)


def is_object(ladder: Ladder, terrain: Terrain, origin: Origin) -> np.ndarray:
    """False for a blob of noise, for a patch of background among other things, and for the blur of something small."""
    rungs, sigma = ladder.rungs, terrain.sigma / terrain.unit
    least = _RESOLVED * sigma if sigma > _SHARP else 0
    resolved = _radius(rungs.pixels, rungs.depth, terrain, origin) >= least
    patch = (rungs.threshold < _NOISE_HOLDS * ladder.noise) & (rungs.slope > _PATCH_SLOPE * rungs.threshold)
    return (rungs.steepness >= _SIGNIFICANT[terrain.ndim]) & resolved & ~patch


def _candidates(ladder: Ladder, terrain: Terrain, origin: Origin, threshold: float | None) -> list[Candidate]:
    rungs = ladder.rungs
    kept = np.flatnonzero(is_object(ladder, terrain, origin) | (threshold is not None))
    if not len(kept):
        return []
    named = features(ladder, terrain, origin)
    scores = np.array([WEIGHTS[name] for name in named]) @ np.array(list(named.values()))
    sizes = _radius(rungs.pixels, rungs.depth, terrain, origin) ** terrain.ndim
    clear = rungs.slope > _CLEAR_SLOPE * ladder.noise
    clear &= (rungs.contrast_spread < _CLEAR_SPREAD) & (rungs.agreement > _CLEAR_AGREEMENT)
    columns = (column[kept].tolist() for column in (scores, rungs.threshold, sizes, clear))
    return [
        Candidate(
            score, threshold or min(own * terrain.scale / terrain.unit, sys.float_info.max), terrain.sigma, size, sure
        )
        for score, own, size, sure in zip(*columns, strict=True)
    ]


def _is_clear(found: list[Candidate]) -> bool:
    return bool(found) and max(found).clear


def _overlap(a: Candidate, b: Candidate) -> float:
    """Fronts from one origin are all but nested, so their sizes give their Dice overlap."""
    return 2 * min(a.size, b.size) / (a.size + b.size)


def _choose(found: list[Candidate]) -> list[Candidate]:
    chosen = choose([c.score for c in found], lambda i, j: _overlap(found[i], found[j]), margin=_MARGIN)
    return [found[i] for i in chosen]
