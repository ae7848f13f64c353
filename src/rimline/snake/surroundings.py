"""The tuned model: an object against its own surroundings, with a candidate as the prior.

Each pixel gets a score from the model that tells the two sides apart. The levels of that score inside and outside
vary along the boundary, and turn it into a vote. Where those levels describe the image, the pixels place the boundary
to a fraction of their size. Where they do not (texture, a missing edge, a touching neighbour, text), the prior does.
"""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.proposals.candidates import Candidate
from rimline.proposals.planes import binned, depth_of, stretch
from rimline.proposals.tracing import label_parts, trace
from rimline.regions.models import Gaussian, Model, Samples, make_model, mean_and_covariance, moments_of
from rimline.regions.sums import RegionSums
from rimline.scene import Pixels, Scene
from rimline.snake.climb import OVERHANG
from rimline.snake.levels import RING, fit_levels
from rimline.snake.order import Evidence
from rimline.snake.sampling import known, lattice_stride, planar
from rimline.snake.votes import vote
from rimline.splines.scanline import row_crossings

_EDGE = 1.0  # cells to either side of the candidate's outline, where a pixel may belong to either region
_BLOCK = 2.0  # cells; structure of this size misleads a boundary, and anything finer is noise
_MOST_SAMPLES_PER_BIN = 3  # per axis; a larger object is read with a stride
_NOISY = 0.1  # a vote's variance over its gain squared, above which the model's own likelihood ratio may do better
_PURE = 2.5  # log-odds from which a pixel is taken as a sample of its side
_SURE = 6.0  # log-odds beyond which pixels cannot overrule the prior
_CLEAR = 0.15  # votes are averaged until their variance is below this, before their zero line is traced
_PRIOR_NOISE = 0.12  # the prior's votes count as if they had this variance per cell
_LEAST_NOISE = 0.08  # of a vote; the pixel grid itself is this noisy


class Surroundings(Evidence):
    """Votes on a window around a candidate, in bins of `scale` pixels; bin (0, 0) lies at `shift` in the image.

    Per bin, `depth` is the distance into the candidate in cells, and `trust` the pixels' share in the vote. `noise` is
    the variance of a vote, with its correlation. `boundary` is the votes' zero line, if they have one.
    """

    gain = 1.0

    def __init__(self, scene: Scene, candidate: Candidate, model_name: str, most_bins: int) -> None:
        pixels = self._read(scene, candidate, most_bins)
        values = planar(pixels)
        shape = [math.ceil(n / self._bin) for n in values.shape[1:]]
        view = candidate.view
        rows, cols = (
            (self.shift[a] + self.scale * np.arange(shape[a]) - view.origin[a]) / view.step[a] for a in (0, 1)
        )
        self.depth = stretch(depth_of(candidate.outline, candidate.mask, RING + 1), rows, cols)
        log_odds = stretch(candidate.log_odds, rows, cols)
        pure = np.abs(log_odds) >= min(_PURE, float(candidate.log_odds.max()) / 2)
        cell = float(view.step.max()) / self.scale  # in bins
        edge = max(_EDGE, 1 / cell)
        near = np.array([edge, min(edge, float(self.depth.max()) / 2)])

        samples = self._samples(pixels, pure, near)
        self.model = make_model(model_name, samples)
        self.regions = RegionSums(self.model.features(values))
        score = _score(self.model, samples, values, self.regions.features)
        score = binned(score, self._bin, 0) if self._bin > 1 else score

        block = max(round(_BLOCK * cell), 2)
        levels = fit_levels(score, self.depth, pure, near, block)
        rows, cols = ((np.arange(n) + 0.5) / block - 0.5 for n in shape)
        middle, inverse, self.trust = (stretch(plane, rows, cols) for plane in levels.planes)
        self.noise = levels.trust**2 * levels.noise + _LEAST_NOISE
        for sure in _SURE, 0.0:  # pixels that lead out of the ring have run into a neighbour, and keep to the edge
            self.votes = _blend(score, middle, inverse, self.trust, self.depth, log_odds, sure, cell, edge)
            self.boundary = self._zero_line()
            if self.boundary is None or self._depth_at(self.boundary).min() > -RING:
                break
        self._weight = 2 / (self.noise + (1 - levels.trust) ** 2 * _PRIOR_NOISE * max(cell, 1) ** 2)
        self._sums = RegionSums(self.votes[None])
        self.point_cost = math.log(max(self.votes.size, 16))

    def _read(self, scene: Scene, candidate: Candidate, most_bins: int) -> Pixels:
        """Choose the window and the size of its bins, and read it."""
        low, high = candidate.corners + np.outer([-1, 1], np.maximum((RING + 1) * candidate.view.step, 4))
        low = np.clip(low, 0, np.subtract(scene.grid.shape, 1)).astype(int)
        high = np.clip(high + 1, low + 1, scene.grid.shape).astype(int)
        shrink = math.ceil((high - low).max() / most_bins)
        stride = math.ceil(shrink / _MOST_SAMPLES_PER_BIN)
        self._bin = math.ceil(shrink / stride)
        self.scale, self.shift = stride * self._bin, low + stride * (self._bin - 1) / 2
        return scene.pixels((slice(low[0], high[0], stride), slice(low[1], high[1], stride)))

    def _samples(self, pixels: Pixels, pure: np.ndarray, near: np.ndarray) -> Samples:
        """A lattice of pixels on each side; all of it for both, if either side has too few."""
        step = lattice_stride(*self.depth.shape)
        lattice = pixels.values[:: step * self._bin, :: step * self._bin].transpose(2, 0, 1)
        depth = self.depth[::step, ::step] * pure[::step, ::step]
        inside, outside = known(lattice, depth > near[1]), known(lattice, (depth < -near[0]) & (depth > -RING))
        if min(inside.shape[1], outside.shape[1]) < 3:
            inside = outside = known(lattice, np.ones(depth.shape, bool))
        if not inside.size:
            inside = outside = np.zeros((len(lattice), 1), np.float32)
        return Samples(inside, outside, pixels.offset, pixels.scale)

    def _zero_line(self) -> np.ndarray | None:
        """Around the part of the positive votes that shares most with the candidate."""
        radius = math.ceil((math.sqrt(self.noise / _CLEAR) - 1) / 2)
        plane = binned(self.votes, 1, min(radius, len(self.votes) // 16)) if radius > 0 else self.votes
        labels, count = label_parts(plane > 0)
        if not count:
            return None
        best = 1 + np.bincount(labels[self.depth > 0], minlength=2)[1:].argmax() if count > 1 else 1
        return trace(plane, labels == best, 0.5 + OVERHANG)

    def _depth_at(self, points: np.ndarray) -> np.ndarray:
        return self.depth[tuple(np.clip(points.astype(int), 0, np.subtract(self.depth.shape, 1)).T)]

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
    direction = (direction / (np.abs(direction).max() or 1)).astype(np.float32)
    linear = values[0] if len(values) == 1 else np.einsum("c,cij->ij", direction, values)
    if separation * _NOISY < 1 and _fine_variance(linear) > _NOISY * (direction @ (mean_in - mean_out)) ** 2 / 4:
        inside, outside = model.features(samples.inside), model.features(samples.outside)
        ratio = model.form(moments_of(inside), True) - model.form(moments_of(outside), False)
        a, b = (_votes(side[:, None], ratio) for side in (inside, outside))
        if (a.mean() - b.mean()) ** 2 > 2 * (a.var() + b.var()) * separation:
            score = _votes(features, ratio)
            score[np.isnan(linear)] = np.nan
            return score
    return linear


def _fine_variance(plane: np.ndarray) -> float:
    """The variance of noise, as against clutter: from the typical difference between nearby pixels."""
    step = lattice_stride(*plane.shape)
    differences = np.abs(plane[1::step, 1::step] - plane[:-1:step, :-1:step])
    differences = np.sort(differences[differences == differences])
    return float(differences[len(differences) // 2]) ** 2 if len(differences) else 0.0  # that median is 0.95 σ


def _votes(features: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    votes = np.empty(features.shape[1:], np.float32)
    vote(features, ratio, votes, 0, features.shape[1], 0, features.shape[2])
    return votes


@kernel
def _blend(
    score: np.ndarray,
    middle: np.ndarray,
    inverse: np.ndarray,
    trust: np.ndarray,
    depth: np.ndarray,
    log_odds: np.ndarray,
    sure: float,
    cell: float,
    edge: float,
) -> np.ndarray:
    votes = np.empty(score.shape, np.float32)
    for row in range(score.shape[0]):
        for col in range(score.shape[1]):
            prior = min(max(depth[row, col] * cell * 1.5, -1.0), 1.0)
            seen = min(max((score[row, col] - middle[row, col]) * inverse[row, col], -6.0), 6.0)
            doubt = max(sure - abs(log_odds[row, col]), edge + 1.5 - abs(depth[row, col]))
            share = trust[row, col] * min(max(doubt, 0.0), 1.0)
            votes[row, col] = prior + share * (seen - prior) if score[row, col] == score[row, col] else prior
    return votes
