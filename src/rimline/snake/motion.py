"""Where an object has gone between two frames: the correlation of a coarse picture of it with its surroundings."""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.proposals.planes import binned
from rimline.scene import Scene

_OBJECT_CELLS = 10  # across the object's shorter side
_MOST_CELLS = 24  # across its longer side
_MARGIN = 2  # cells of its surroundings that go with it
_SEARCH = 16  # cells to each side of the expected place
_SAMPLES = 3  # per cell and axis
_PULL = 0.3  # correlation that a match loses by lying the whole search away from the expected place
_CHANCE = 0.3  # the best score that unrelated noise reaches; without a better one the motion goes on as it was
_LEAST_SHARED = 0.25  # of the picture's cells; with fewer, chance correlations are high


def shift_of(source: Scene, corners: np.ndarray, target: Scene, expected: np.ndarray) -> np.ndarray:
    """How far what lies between `corners` in `source` has moved in `target`. Of like matches the nearest counts."""
    extent = corners[1] - corners[0]
    cell = max(extent.min() / _OBJECT_CELLS, extent.max() / _MOST_CELLS, 1.0)
    stride = math.ceil(cell / _SAMPLES)
    samples = round(cell / stride)
    cell = stride * samples
    first = np.rint(corners[0]).astype(int) - _MARGIN * cell
    cells = np.ceil(extent / cell).astype(int) + 2 * _MARGIN
    jump = np.rint(expected).astype(int)
    picture = _coarse(source, first, cells, stride, samples)
    area = _coarse(target, first + jump - _SEARCH * cell, cells + 2 * _SEARCH, stride, samples)
    known = np.isfinite(picture[0]), np.isfinite(area[0])
    scores = _correlations(np.nan_to_num(picture), np.nan_to_num(area), *(k.astype(np.float32) for k in known))
    offsets = np.arange(-_SEARCH, _SEARCH + 1)
    scores -= _PULL / _SEARCH * np.hypot(offsets[:, None], offsets)
    if scores.max() < _CHANCE:
        return expected
    row, col = divmod(int(scores.argmax()), len(scores))
    return jump + cell * (np.array([_peak(scores[:, col], row), _peak(scores[row], col)]) - _SEARCH)


def _peak(scores: np.ndarray, best: int) -> float:
    """The top of the parabola through the best score and its neighbours."""
    if not 0 < best < len(scores) - 1:
        return best
    before, top, after = scores[best - 1 : best + 2].tolist()
    return best + (after - before) / (2 * (2 * top - before - after) + 1e-9)


def _coarse(scene: Scene, first: np.ndarray, cells: np.ndarray, stride: int, samples: int) -> np.ndarray:
    """Standardised cell means, (channels, rows, cols), from the pixel `first` on; NaN beyond the frame."""
    fine = np.full((scene.channels, *(cells * samples)), np.nan, np.float32)
    low = np.maximum(-(first // stride), 0)
    high = np.minimum(-((first - scene.grid.shape) // stride), cells * samples)
    if (low < high).all():
        window = tuple(slice(f + a * stride, f + b * stride, stride) for f, a, b in zip(first, low, high, strict=True))
        fine[:, low[0] : high[0], low[1] : high[1]] = scene.pixels(window).values.transpose(2, 0, 1)
    planes = np.array([binned(plane, samples, 0) for plane in fine])
    values = planes[:, np.isfinite(planes[0])]
    if not values.size:
        return planes
    return (planes - values.mean(axis=1)[:, None, None]) / (values.std(axis=1)[:, None, None] + np.float32(1e-20))


@kernel
def _correlations(picture: np.ndarray, area: np.ndarray, in_picture: np.ndarray, in_area: np.ndarray) -> np.ndarray:
    """Pearson's correlation at each offset, over the cells that both have. Unknown cells hold 0."""
    channels, rows, cols = picture.shape
    size = area.shape[1] - rows + 1
    scores = np.zeros((size, size))
    for down in range(size):
        for channel in range(channels):
            sums = np.zeros((6, size), np.float32)
            for row in range(rows):
                line, weights = area[channel, row + down], in_area[row + down]
                for col in range(cols):
                    if in_picture[row, col]:
                        a = picture[channel, row, col]
                        for right in range(np.uint64(size)):
                            b, weight = line[np.uint64(col) + right], weights[np.uint64(col) + right]
                            sums[0, right] += weight
                            sums[1, right] += weight * a
                            sums[2, right] += b
                            sums[3, right] += weight * a * a
                            sums[4, right] += b * b
                            sums[5, right] += a * b
            for right in range(size):
                n, a, b = sums[0, right], sums[1, right], sums[2, right]
                spread = max(sums[3, right] * n - a * a, 0.0) * max(sums[4, right] * n - b * b, 0.0)
                if n >= _LEAST_SHARED * rows * cols:
                    scores[down, right] += (sums[5, right] * n - a * b) / (math.sqrt(spread) + 0.01 * n * n) / channels
    return scores
