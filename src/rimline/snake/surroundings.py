"""The tuned model: an object against its own surroundings, with a candidate as the prior.

Each pixel gets a score from the model that tells the two sides apart. The levels of that score inside and outside
vary along the boundary, and turn it into a vote. Where those levels describe the image, the pixels place the boundary
to a fraction of their size. Where they do not (texture, a missing edge, a touching neighbour, text), the prior does.
"""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.regions.models import Gaussian, Model, Samples, make_model, mean_and_covariance, moments_of
from rimline.regions.sums import RegionSums
from rimline.scene import Scene
from rimline.snake.candidates import Candidate
from rimline.snake.local_means import block_sums, local_means
from rimline.snake.order import Evidence
from rimline.snake.planes import binned, depth_of, stretch
from rimline.snake.sampling import known, lattice_stride, planar
from rimline.snake.votes import vote
from rimline.splines.scanline import row_crossings

# Lengths in cells of the candidate's view, of which the object spans about 40.
_RING = 8.0  # the surroundings, and the part of the inside that they are compared with
_EDGE = 1.0  # to either side of the candidate's outline, where a pixel may belong to either region
_BLOCK = 2.0  # structure of this size misleads a boundary; anything finer is noise

_MOST_SAMPLES_PER_BIN = 3  # per axis; a larger object is read with a stride
_NOISY = 0.1  # a vote's variance over its gain squared, above which the model's own likelihood ratio may do better
# The structure's variance, over the squared contrast, at which pixels and prior count the same. Calibrated.
STRUCTURE_LIMIT = 0.005
_PURE = 2.5  # log-odds from which a pixel is taken as a sample of its side
_SURE = 6.0  # log-odds beyond which pixels cannot overrule the prior
_PRIOR_NOISE = 0.12  # the prior's votes count as if they had this variance per cell
_LEAST_NOISE = 0.12  # of a vote; the pixel grid itself is this noisy


class Surroundings(Evidence):
    """Votes on a window around a candidate, in bins of `scale` pixels; bin (0, 0) lies at `shift` in the image."""

    gain = 1.0

    def __init__(self, scene: Scene, candidate: Candidate, model_name: str, most_bins: int) -> None:
        view = candidate.view
        low, high = candidate.corners + np.outer([-1, 1], np.maximum((_RING + 1) * view.step, 4))
        low = np.clip(low, 0, np.subtract(scene.grid.shape, 1)).astype(int)
        high = np.clip(high + 1, low + 1, scene.grid.shape).astype(int)
        shrink = math.ceil((high - low).max() / most_bins)
        stride = math.ceil(shrink / _MOST_SAMPLES_PER_BIN)
        self._bin = math.ceil(shrink / stride)
        self.scale, self.shift = stride * self._bin, low + stride * (self._bin - 1) / 2
        self.pixels = scene.pixels((slice(low[0], high[0], stride), slice(low[1], high[1], stride)))
        values = planar(self.pixels)
        cell = float(view.step.max()) / self.scale  # in bins
        cell_depth = depth_of(candidate.outline, candidate.mask, _RING + 1)

        def on_grid(plane: np.ndarray, first: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
            rows, cols = ((first[a] + step * np.arange(shape[a]) - view.origin[a]) / view.step[a] for a in (0, 1))
            return stretch(plane, rows, cols)

        edge = max(_EDGE, 1 / cell)
        sure = min(_PURE, float(candidate.log_odds.max()) / 2)
        near = np.array([edge, min(edge, float(cell_depth.max()) / 2)])
        sparse = lattice_stride(*values.shape[1:])
        lattice = values[:, ::sparse, ::sparse]
        depth, odds = (on_grid(p, low, stride * sparse, lattice.shape[1:]) for p in (cell_depth, candidate.log_odds))
        depth *= np.abs(odds) >= sure
        sides = [known(lattice, side) for side in (depth > near[1], (depth < -near[0]) & (depth > -_RING))]
        usable = min(side.shape[1] for side in sides) > 2
        if not usable:
            sides = [np.nan_to_num(lattice.reshape(len(values), -1))] * 2
        samples = Samples(sides[0], sides[1], self.pixels.offset, self.pixels.scale)
        self.model = make_model(model_name, samples)
        self.regions = RegionSums(self.model.features(values))
        score = _score(self.model, samples, values, self.regions.features)
        score = binned(score, self._bin, 0) if self._bin > 1 else score

        self.depth = on_grid(cell_depth, self.shift, self.scale, score.shape)
        block = max(round(_BLOCK * cell), 2)
        log_odds = on_grid(candidate.log_odds, self.shift, self.scale, score.shape)
        sums = block_sums(score, self.depth * (np.abs(log_odds) >= sure), near, _RING, block)
        levels = np.zeros((3, *sums.shape[2:]), np.float32)  # midway between the sides, 1 / half the contrast, trust
        noise = 0.0
        if usable and sums[:, 0].sum(axis=(1, 2)).min() > 2:
            outside, inside = local_means(sums[0]), local_means(sums[1])
            half = (inside.level - outside.level) / 2
            typical = float(np.average(np.abs(half), weights=sums[0, 0])) + 1e-30
            # Where the contrast fades, the votes' noise grows beyond what the typical stretch has.
            faded = np.maximum(1 - 2 * np.abs(half) / typical, 0) ** 2
            structure = (inside.structure + outside.structure) / (8 * half**2 + 1e-30) + 0.1 * faded
            levels[0], levels[1] = outside.level + half, half / (half**2 + (0.01 * typical) ** 2)
            levels[2] = 1 / (1 + (structure / STRUCTURE_LIMIT) ** 2)
            noise = (inside.noise + outside.noise) / (2 * typical**2)
        rows, cols = ((np.arange(n) + 0.5) / block - 0.5 for n in score.shape)
        middle, inverse, self.trust = (stretch(plane, rows, cols) for plane in levels)
        self.votes = _blend(score, middle, inverse, self.trust, self.depth, log_odds, cell, edge)
        trust = float(np.average(levels[2], weights=sums[0, 0] + 1e-9))
        #: The variance of a vote, with its correlation.
        self.noise = min(trust**2 * noise, 1e6) + _LEAST_NOISE
        self._weight = 2 / (self.noise + (1 - trust) ** 2 * _PRIOR_NOISE * max(cell, 1) ** 2)
        self._sums = RegionSums(self.votes[None])
        self.point_cost = math.log(max(self.votes.size, 16))

    def code_length(self, polygon: np.ndarray) -> float:
        """Relative to no object: votes are taken as normal around +1 inside and −1 outside."""
        return -self._weight * self._sums.inside(row_crossings(polygon, *self.votes.shape))[0, 1].item()

    def moments(self, polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the pixels inside a polygon (in bins), and of the rest of the window."""
        pixels = polygon * self._bin + (self._bin - 1) / 2
        inside = self.regions.inside(row_crossings(pixels, *self.regions.features.shape[1:]))
        return inside, self.regions.total - inside


def _score(model: Model, samples: Samples, values: np.ndarray, features: np.ndarray) -> np.ndarray:
    """A plane that tells the sides apart: Fisher's projection, which keeps partial pixels, or the model's votes."""
    gaussian = model if isinstance(model, Gaussian) else Gaussian(samples)
    (mean_in, covariance_in), (mean_out, covariance_out) = (
        mean_and_covariance(moments_of(side)) for side in (samples.inside, samples.outside)
    )
    direction = np.linalg.solve((covariance_in + covariance_out) / 2 + gaussian.floor, mean_in - mean_out)
    separation = float(direction @ (mean_in - mean_out)) / 4  # 1 / the variance of a linear vote
    if separation * _NOISY < 1:
        inside, outside = model.features(samples.inside), model.features(samples.outside)
        ratio = model.form(moments_of(inside), True) - model.form(moments_of(outside), False)
        a, b = (_votes(side[:, None], ratio) for side in (inside, outside))
        if (a.mean() - b.mean()) ** 2 > 2 * (a.var() + b.var()) * separation:
            score = _votes(features, ratio)
            score[np.isnan(values[0])] = np.nan
            return score
    if len(values) == 1:
        return values[0]
    return np.einsum("c,cij->ij", (direction / (np.abs(direction).max() or 1)).astype(np.float32), values)


def _votes(features: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    votes = np.empty(features.shape[1:], np.float32)
    vote(features, ratio, votes, 0, votes.shape[0], 0, votes.shape[1])
    return votes


@kernel
def _blend(
    score: np.ndarray,
    middle: np.ndarray,
    inverse: np.ndarray,
    trust: np.ndarray,
    depth: np.ndarray,
    log_odds: np.ndarray,
    cell: float,
    edge: float,
) -> np.ndarray:
    votes = np.empty(score.shape, np.float32)
    for row in range(score.shape[0]):
        for col in range(score.shape[1]):
            prior = min(max(depth[row, col] * cell * 1.5, -1.0), 1.0)
            seen = min(max((score[row, col] - middle[row, col]) * inverse[row, col], -6.0), 6.0)
            doubt = max(_SURE - abs(log_odds[row, col]), edge + 1.5 - abs(depth[row, col]))
            share = trust[row, col] * min(max(doubt, 0.0), 1.0)
            votes[row, col] = prior + share * (seen - prior) if score[row, col] == score[row, col] else prior
    return votes
