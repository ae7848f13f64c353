"""An earlier sighting, warped onto later frames. While the picture stays the same, so does the shape."""

import copy
import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.proposals.planes import binned
from rimline.proposals.views import CELLS, View
from rimline.scene import Scene
from rimline.snake.climb import interpolate
from rimline.snake.sighting import Sighting, sampled

_RING = 5.0  # cells of surroundings that are matched with the object
_ROUNDS = 7
_OUTLIER = (
    1.5  # deviations of the misfit at which a sample counts a quarter; a passing neighbour must not pull the warp
)
_FINEST = 0.05  # the least such deviation, over that of the picture
_SETTLED = 0.05  # cells
_DAMPING = 0.002  # a disc does not say how it has turned; this keeps such a step at 0
_MOST_STRETCH = 2.0  # beyond this, either way, the warp has gone astray
_FEWEST = 32  # samples
_MIDDLE = (CELLS - 1) / 2


class Match(NamedTuple):
    """The anchor's polygon in another frame, the correlation of the two pictures, and the warp between them."""

    polygon: np.ndarray
    correlation: float
    warp: np.ndarray


class Anchor:
    """The affine warp that carries a sighting into the latest frame, by the method of Lucas and Kanade."""

    def __init__(self, seen: Sighting) -> None:
        picture = _picture(seen.scene, seen.view)
        cells = 2 * np.argwhere(((seen.depth > -_RING) & np.isfinite(picture))[::2, ::2])
        self._values = picture[tuple(cells.T)].astype(float)
        self._places, self._polygon = _homogeneous(cells), _homogeneous(seen.view.to_cells(seen.polygon))
        self._step = seen.view.step
        self._warp = np.vstack([np.diag(self._step) * _MIDDLE, seen.view.to_pixels(np.full(2, _MIDDLE))])

    def match(self, scene: Scene, view: View, shift: np.ndarray) -> Match:
        """In a scene in which the object has moved by about `shift` since the latest frame, and lies in `view`."""
        warp, picture = self._warp / view.step, _picture(scene, view)
        warp[2] = view.to_cells(self._warp[2] + shift)
        correlation, line = 0.0, np.zeros(3)
        for done in range(_ROUNDS):
            weighted, plain = _products(picture, self._places, self._values, warp, line)
            if plain[0, 0] < _FEWEST:
                break
            (own, shared), (_, theirs) = _covariance(plain).tolist()
            correlation = shared / math.sqrt(max(own * theirs, 1e-30))
            covariance = _covariance(weighted)
            gain = covariance[6, 7] / (covariance[6, 6] + 1e-30)
            misfit = max(covariance[7, 7] - gain * covariance[6, 7], _FINEST**2 * theirs, 1e-30)
            line = np.array(
                [gain, (weighted[0, 8] - gain * weighted[0, 7]) / weighted[0, 0], 1 / (_OUTLIER**2 * misfit)]
            )
            if done:  # the first round only finds the outliers
                normal = covariance[:7, :7] + np.diag([_DAMPING * covariance[:6, :6].trace() + 1e-12] * 6 + [1e-12])
                change = np.linalg.solve(normal, covariance[:7, 7])[:6].reshape(3, 2)
                warp -= change
                if np.abs(change).max() < _SETTLED:
                    break
        warp *= view.step
        warp[2] += view.origin
        stretch = np.linalg.svd(warp[:2] / self._step / _MIDDLE, compute_uv=False)
        sound = 1 / _MOST_STRETCH < stretch[1] <= stretch[0] < _MOST_STRETCH and np.linalg.det(warp[:2]) > 0
        return Match(self._polygon @ warp, correlation if sound else 0.0, warp)

    def advanced(self, match: Match) -> "Anchor":
        """With the frame of a match as the latest."""
        anchor = copy.copy(self)
        anchor._warp = match.warp
        return anchor


def _homogeneous(cells: np.ndarray) -> np.ndarray:
    return np.column_stack([cells / _MIDDLE - 1, np.ones(len(cells))])


def _covariance(sums: np.ndarray) -> np.ndarray:
    means = sums[0, 1:] / sums[0, 0]
    return sums[1:, 1:] / sums[0, 0] - means[:, None] * means


def _picture(scene: Scene, view: View) -> np.ndarray:
    return binned(sampled(scene, view).values.mean(axis=0), 1, 1)


@kernel
def _products(
    picture: np.ndarray, places: np.ndarray, values: np.ndarray, warp: np.ndarray, line: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sums of x·xᵀ, where x holds 1, the picture's slope in each entry of the warp, the anchor's value and its own.

    The first are weighted by the misfit to a `line` (gain, offset, 1 / width²); the second are plain, without slopes.
    """
    weighted, plain, x = np.zeros((9, 9)), np.zeros((3, 3)), np.ones(9)
    for n in range(len(places)):
        row = places[n, 0] * warp[0, 0] + places[n, 1] * warp[1, 0] + warp[2, 0]
        col = places[n, 0] * warp[0, 1] + places[n, 1] * warp[1, 1] + warp[2, 1]
        if not (0 < row < CELLS - 1 and 0 < col < CELLS - 1):
            continue
        above, below = interpolate(picture, row - 1, col), interpolate(picture, row + 1, col)
        left, right = interpolate(picture, row, col - 1), interpolate(picture, row, col + 1)
        x[7], x[8] = values[n], interpolate(picture, row, col)
        if not math.isnan(above + below + left + right + x[8]):
            for i in range(3):
                x[1 + 2 * i], x[2 + 2 * i] = places[n, i] * (below - above) / 2, places[n, i] * (right - left) / 2
            weight = 1 / (1 + line[2] * (x[8] - line[0] * x[7] - line[1]) ** 2) ** 2
            for i in range(9):
                for j in range(9):
                    weighted[i, j] += weight * x[i] * x[j]
            for i in range(3):
                for j in range(3):
                    plain[i, j] += x[6 + i if i else 0] * x[6 + j if j else 0]
    return weighted, plain
