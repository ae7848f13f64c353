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
WEIGHTS = dict(
    log_contrast=1.88,
    jump15=3.31,
    rs=1.02,
    beyond_mean=14.49,
    depr=-8.98,
    lshare=-3.11,
    r=3.81,
    Tn=2.93,
    beyond_seed=13.79,
    dep=4.37,
)
# Blobs of pure noise have edges less steep than this many times the lower quartile of the gradient.
_SIGNIFICANT = 4.0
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


def features(ladder: Ladder, terrain: Terrain, origin: Origin, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """What the score is made of. None depends on the scale or the offset of the intensities."""
    rungs, sigma = ladder.rungs, max(terrain.sigma / terrain.unit, SIGMAS[2][0])
    radius, next_radius = (
        _radius(pixels, rungs.depth, terrain, origin) for pixels in (rungs.pixels, rungs.next_pixels)
    )
    jump = np.abs(np.log(next_radius / radius))
    thresholds = ladder.thresholds
    r0 = _radius(rungs.pixels, 0, terrain, origin)
    surf = (5.66 * r0 if terrain.ndim == 2 else 10.4 * r0**2) + 4
    return dict(
        log_contrast=rungs.log_contrast,
        agreement=rungs.agreement,
        jump=jump,
        jump6=np.minimum(jump, 0.6),
        jump15=np.minimum(jump, 1.5),
        beyond_mean=np.clip(rungs.beyond_mean, 0, 0.5),
        beyond_seed=rungs.beyond_seed,
        cspread=rungs.contrast_spread,
        dspread=rungs.depth_spread,
        depr=rungs.depth / radius,
        dep=np.log((rungs.depth + 0.5) / sigma),
        width=np.log(rungs.contrast / rungs.slope / sigma),
        slopeT=np.log(np.maximum(rungs.slope / thresholds, 0.5)),
        snr=np.log(np.clip(rungs.slope / ladder.noise, 1, 10)),
        Tn=np.log(np.clip(thresholds / ladder.noise, 0.5, 8)),
        rs=np.minimum(radius / sigma, 6),
        rsig=np.log(radius / sigma) ** 2,
        r=np.log(radius),
        small=1 / radius,
        lshare=np.log(rungs.pixels / math.prod(terrain.shape) + 0.01),
        wall=rungs.wall_share,
        rough=np.log(rungs.boundary / surf),
        sig=np.log(sigma) + 0 * jump,
        sig2=np.log(sigma) ** 2 + 0 * jump,
        lcon=np.log(rungs.contrast / ladder.base + 10),
        lslope=np.log(rungs.slope / ladder.base + 1),
        gate=rungs.slope / ladder.noise,
    )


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
            found += _candidates(ladder, terrain, origin, shape, threshold)
            fenced |= ladder.fenced
            if found and max(found).clear:
                break
        picks = _choose(found)
        if not fenced or (picks and (picks[0].clear or (before and _overlap(picks[0], before[0]) > 0.9))):
            break
    at_hand = terrain if picks and terrain is not None and terrain.sigma == picks[0].sigma else None
    return [(pick.threshold, pick.sigma) for pick in picks], at_hand


def _candidates(
    ladder: Ladder, terrain: Terrain, origin: Origin, shape: tuple[int, ...], threshold: float | None
) -> list[Candidate]:
    rungs = ladder.rungs
    steepness = rungs.slope / ladder.noise
    kept = np.flatnonzero(steepness >= (0 if threshold else _SIGNIFICANT))
    if not len(kept):
        return []
    named = features(ladder, terrain, origin, shape)
    scores = np.array(list(WEIGHTS.values())) @ np.array([named[name] for name in WEIGHTS])
    sizes = _radius(rungs.pixels, rungs.depth, terrain, origin) ** terrain.ndim
    clear = (steepness > _CLEAR_SLOPE) & (rungs.contrast_spread < _CLEAR_SPREAD) & (rungs.agreement > _CLEAR_AGREEMENT)
    thresholds = ladder.thresholds * (terrain.scale / terrain.unit)
    columns = (column[kept].tolist() for column in (scores, thresholds, sizes, clear))
    return [
        Candidate(score, threshold or own, terrain.sigma, size, sure)
        for score, own, size, sure in zip(*columns, strict=True)
    ]


def _overlap(a: Candidate, b: Candidate) -> float:
    """Fronts from one origin are all but nested, so their sizes give their Dice overlap."""
    return 2 * min(a.size, b.size) / (a.size + b.size)


def _choose(found: list[Candidate]) -> list[Candidate]:
    chosen = choose([c.score for c in found], lambda i, j: _overlap(found[i], found[j]), margin=_MARGIN)
    return [found[i] for i in chosen]
