"""The fit as published: uniform knots and parameters, and the order of least description length (eqs. 21 and 25)."""

import math

import numpy as np

from rimline.splines.basis import fewest_control_points, uniform_knots
from rimline.splines.fitting import Solution
from rimline.splines.leastsquares import fit_points
from rimline.splines.samples import rounding_variance
from rimline.splines.spline import Spline

# Every order up to this one is tried. Above it they grow by a factor, and the best one's neighbours follow.
_EVERY_ORDER = 64
_GROWTH = 1.15
# Orders past the best that are tried even if they cannot win, so that the minimum shows in a plot.
_LOOK_AHEAD = 6
# The residuals vanish as the order nears the number of points, whatever the noise; orders stop at this share of it.
_MOST_PER_POINT = 2 / 3
# The noise's variance is taken as this many standard errors below its estimate, and at most this share below it.
_NOISE_ERRORS, _MOST_DOUBT = 2.0, 0.1
# The variance of exact data is floored at this deviation, as a share of their extent: the resolution of a float32.
_EXACT = 1e-7
# The deviation of rounding to whole pixels. Points on a coarser lattice were placed there, not rounded.
_PIXEL_ROUNDING = 12**-0.5


def fit_uniform(
    points: np.ndarray,
    bounds: np.ndarray,
    closed: bool,
    degree: int,
    count: int | None,
    image_size: tuple[float, ...] | None,
) -> Solution:
    """Fit distinct `points` within `bounds`, with `count` control points or with the number that eq. 21 picks."""
    box = bounds[1] - bounds[0]
    resolution = np.minimum(np.sqrt(rounding_variance(points, bounds)) * box.sum(), _PIXEL_ROUNDING)
    search = _Search(points, closed, degree, box if image_size is None else np.array(image_size), resolution)
    curve, deviation = search.curve(count or search.best_order(fewest_control_points(degree, closed)))
    return Solution(curve, search.description_lengths, search.parameters, deviation)


class _Search:
    """Fits of each order to `points`, with deviations floored at `resolution` (2,), in an image of `image_size`."""

    def __init__(
        self, points: np.ndarray, closed: bool, degree: int, image_size: np.ndarray, resolution: np.ndarray
    ) -> None:
        n = len(points)
        self.closed, self.degree, self.origin = closed, degree, points[0]
        self.unit = float(np.abs(points - self.origin).max())
        self.points, self.weights = (points - self.origin) / self.unit, np.ones(n)
        self.parameters = np.arange(n) / (n if closed else n - 1)
        self.floors = np.maximum((resolution / self.unit) ** 2, _EXACT**2).tolist()
        self.point_cost = float(np.log(np.maximum(image_size, 1)).sum())  # eq. 25; no side is shorter than a pixel
        self.description_lengths: dict[int, float] = {}

    def _least_squares(self, count: int) -> tuple[np.ndarray, np.ndarray, float, float]:
        knots = uniform_knots(count, self.degree, self.closed)
        return fit_points(self.points, self.weights, self.parameters, knots, (0,) * (self.degree + 1), self.closed)

    def _code_length(self, count: int, along_rows: float, along_cols: float) -> float:
        """Eq. 21, in nats."""
        n = len(self.points)
        variances = max(along_rows / n, self.floors[0]) * max(along_cols / n, self.floors[1])
        return count * self.point_cost + n * (math.log(variances) / 2 + 2 * math.log(self.unit))

    def attempt(self, count: int) -> float:
        if count not in self.description_lengths:
            self.description_lengths[count] = self._code_length(count, *self._least_squares(count)[2:])
        return self.description_lengths[count]

    def best_order(self, fewest: int) -> int:
        n = len(self.points)
        most = max(fewest, int(n * _MOST_PER_POINT))
        # What even the highest order leaves is noise. An order that would lose with that alone cannot win.
        spare = max(n - most, 1)
        least = 1 - min(_NOISE_ERRORS * math.sqrt(2 / spare), _MOST_DOUBT)
        noise = [least * squares / spare for squares in self._least_squares(most)[2:]]
        best = count = fewest
        while count <= most:
            hopeless = self._code_length(count, *(v * (n - count) for v in noise)) > self.attempt(best)
            if hopeless and count > best + _LOOK_AHEAD:
                break
            best = min(best, count, key=self.attempt)
            count = count + 1 if count < _EVERY_ORDER else round(count * _GROWTH)
        step = round(best * (_GROWTH - 1)) if best >= _EVERY_ORDER else 0
        while step:
            step //= 2
            best = min(best, max(best - step - 1, fewest), min(best + step + 1, most), key=self.attempt)
        return best

    def curve(self, count: int) -> tuple[Spline, float]:
        """The fit of one order, and the deviation of its residuals on an axis."""
        self.attempt(count)
        control, _, along_rows, along_cols = self._least_squares(count)
        deviation = math.sqrt((along_rows + along_cols) / 2 / max(len(self.points) - count, 1))
        return Spline(control * self.unit + self.origin, self.degree, self.closed), deviation * self.unit
