"""Moments of the pixels inside any polygon, in time proportional to its perimeter (Green's theorem)."""

import numpy as np

from rimline.compiled import kernel

# Running sums are kept at every 32nd column and finished by a short loop, which keeps them smaller than the image.
_RUN = 32


class RegionSums:
    """For `features` (n, rows, cols), the sums of x·xᵀ with x = (1, features), as (n + 1, n + 1) matrices.

    Pixels whose features are NaN are left out.
    """

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        self._running = _running_sums(features)
        upper = self._running[:, -1].sum(axis=0)
        self.total = upper + upper.T - np.diag(upper.diagonal())

    def inside(self, crossings: np.ndarray) -> np.ndarray:
        """The moments within a polygon of positive area, given its `row_crossings`."""
        return _sum_crossings(self.features, self._running, crossings)


@kernel
def _running_sums(features: np.ndarray) -> np.ndarray:
    count, rows, cols = features.shape
    running = np.zeros((rows, (cols + _RUN - 1) // _RUN + 1, count + 1, count + 1))
    for a in range(count):
        for b in range(a, count):
            for row in range(rows):
                xs, ys = features[a, row], features[b, row]
                pixels = total = products = 0.0
                for run in range(1, running.shape[1]):
                    for col in range(np.uint64((run - 1) * _RUN), np.uint64(min(run * _RUN, cols))):
                        x, y = np.float64(xs[col]), np.float64(ys[col])
                        known = x == x
                        pixels += 1.0 if known else 0.0
                        total += x if known else 0.0
                        products += x * y if known else 0.0
                    running[row, run, 0, 0], running[row, run, 0, a + 1] = pixels, total
                    running[row, run, a + 1, b + 1] = products
    return running


@kernel
def _sum_crossings(features: np.ndarray, running: np.ndarray, crossings: np.ndarray) -> np.ndarray:
    count = len(features)
    moments = np.zeros((count + 1, count + 1))
    for a in range(count):
        for b in range(a, count):
            pixels = total = products = 0.0
            for i in range(len(crossings)):
                row, end, sign = crossings[i, 0], crossings[i, 1], crossings[i, 2]
                run = (end + _RUN // 2) // _RUN  # the nearest stored sum, before or after
                pixels += sign * running[row, run, 0, 0]
                total += sign * running[row, run, 0, a + 1]
                products += sign * running[row, run, a + 1, b + 1]
                stored = min(run * _RUN, features.shape[2])
                weight = sign if end > stored else -sign
                for col in range(np.uint64(min(end, stored)), np.uint64(max(end, stored))):
                    x = np.float64(features[a, row, col])
                    if x == x:
                        pixels += weight
                        total += weight * x
                        products += weight * x * features[b, row, col]
            moments[0, 0] = pixels
            moments[0, a + 1] = moments[a + 1, 0] = total
            moments[a + 1, b + 1] = moments[b + 1, a + 1] = products
    return moments
