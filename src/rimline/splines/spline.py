"""An immutable plane B-spline curve and its geometry."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rimline.records import Record, read_only
from rimline.scene import as_count
from rimline.splines import basis
from rimline.splines.clipping import ON_SIDE, clip
from rimline.splines.crossing import LOOP_TOLERANCE, crossing_pieces
from rimline.splines.polynomials import at_gauss_nodes, derived, flatten, sign_changes
from rimline.splines.scanline import fill_polygon

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

#: Above this degree the polynomial pieces lose too many digits.
MAX_DEGREE = 15
# In pixels. Along 10,000 pixels of boundary, less than one centre is expected this near to the curve.
_MASK_TOLERANCE = 1e-4
# As shares of the curve's extent: the finest polygon worth its memory, and a length that is only rounding.
_FINEST_TOLERANCE, _ROUNDING = 1e-8, 1e-11
# Speed is smooth except near a cusp, where this many nodes on a span still give four digits.
_LENGTH_NODES = 48
# Where the curve stands still, its direction is read this share of the parameter range further on.
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Spline(Record):
    """A B-spline curve with `control_points` (k, 2), in (row, col) order where it lies in an image.

    `knots` never fall, and run from the curve's first parameter to its last: k + 1 of them if it is closed, and
    k − degree + 1 if it is open. None spaces them evenly from 0 to 1. A knot repeated `degree` times allows a corner.
    An open curve starts and ends on its outer control points.
    """

    control_points: np.ndarray
    degree: int = 3
    closed: bool = True
    knots: np.ndarray | None = None

    def __post_init__(self) -> None:
        points = np.array(self.control_points, dtype=float, order="C")
        degree, closed = as_count(self.degree, "degree", 1, MAX_DEGREE), bool(self.closed)
        least = 3 if closed else degree + 1
        if points.ndim != 2 or points.shape[1] != 2 or len(points) < least:
            raise ValueError(f"control_points has shape {points.shape}; expected (k, 2) with k of at least {least}")
        if not np.isfinite(points).all():
            raise ValueError("control_points holds NaN or infinity; all coordinates must be finite")
        spans = basis.span_count(len(points), degree, closed)
        knots = None if self.knots is None else _checked_knots(self.knots, spans, degree, closed)
        self.__dict__.update(control_points=read_only(points), degree=degree, closed=closed, knots=knots)

    def __repr__(self) -> str:
        kind = "closed" if self.closed else "open"
        return f"Spline({len(self.control_points)} control points, degree {self.degree}, {kind})"

    @property
    def all_knots(self) -> np.ndarray:
        """A fresh array of the knots, also where they are uniform."""
        if self.knots is None:
            return basis.uniform_knots(len(self.control_points), self.degree, self.closed)
        return self.knots.copy()

    @property
    def breaks(self) -> np.ndarray:
        """The distinct knots, at which the polynomial pieces meet."""
        return read_only(self._piecewise[0])

    @property
    def pieces(self) -> np.ndarray:
        """Entry [j, m] is the coefficient (2,) of u**m, where u runs from 0 at `breaks[j]` to 1 at the next."""
        return read_only(self._piecewise[1])

    @cached_property
    def _piecewise(self) -> tuple[np.ndarray, np.ndarray]:
        knots = self.all_knots
        pieces = basis.curve_pieces(self.control_points.copy(), knots, self.degree, self.closed)
        if self.knots is None:
            return knots, pieces
        filled = knots[1:] > knots[:-1]
        return np.concatenate([knots[:1], knots[1:][filled]]), pieces[filled]

    def __call__(self, t: Any, derivative: int = 0) -> np.ndarray:
        """The points, or a derivative, at the parameters `t`, with shape t.shape + (2,).

        A closed curve repeats and an open one continues its end pieces. At a corner the later side counts.
        """
        breaks, pieces = self._piecewise
        t = np.array(t, dtype=float, order="C")
        flat = t.reshape(-1)
        if self.closed:
            beyond = (flat < breaks[0]) | (flat >= breaks[-1])
            if beyond.any():
                flat[beyond] = breaks[0] + (flat[beyond] - breaks[0]) % (breaks[-1] - breaks[0])
        return basis.basis_rows(breaks, pieces, flat, as_count(derivative, "derivative", 0))[1].reshape(*t.shape, 2)

    def parameters(self, n: int) -> np.ndarray:
        """`n` evenly spaced parameters: to the end of an open curve, and one step short of it on a closed one."""
        n, breaks = as_count(n, "n", 1), self._piecewise[0]
        return breaks[0] + (breaks[-1] - breaks[0]) * (np.arange(n) / max(n if self.closed else n - 1, 1))

    def sample(self, n: int, derivative: int = 0) -> np.ndarray:
        """The points (n, 2), or a derivative, at `parameters(n)`."""
        return basis.basis_rows(*self._piecewise, self.parameters(n), as_count(derivative, "derivative", 0))[1]

    def tangents(self, n: int) -> np.ndarray:
        """Unit vectors (n, 2) along the curve at `sample(n)`."""
        velocity, speed, _ = self._motion(n)
        return velocity / speed[:, None]

    def normals(self, n: int) -> np.ndarray:
        """Unit normals (n, 2) at `sample(n)`. They point outwards on a closed curve, whichever way it runs."""
        return self.tangents(n)[:, ::-1] * (self.orientation, -self.orientation)

    def curvature(self, n: int) -> np.ndarray:
        """The curvature (n,) at `sample(n)`: positive where the curve bends away from its normal, as a circle does."""
        velocity, speed, t = self._motion(n)
        tangent, change = velocity / speed[:, None], self(t, 2) / speed[:, None]
        return self.orientation * (tangent[:, 0] * change[:, 1] - tangent[:, 1] * change[:, 0]) / speed

    def _motion(self, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Velocity, speed (infinite where there is no direction) and the parameters at which they were taken."""
        t, velocity = self.parameters(n), self.sample(n, 1)
        speed = np.hypot(velocity[:, 0], velocity[:, 1])
        duration = self.breaks[-1] - self.breaks[0]
        still = speed * duration <= _ROUNDING * self._extent
        if still.any():
            t[still] += np.where(t[still] + _NUDGE * duration < self.breaks[-1], _NUDGE, -_NUDGE) * duration
            velocity = self(t, 1)
            speed = np.hypot(velocity[:, 0], velocity[:, 1])
            speed[speed == 0] = np.inf
        return velocity, speed, t

    @cached_property
    def _extent(self) -> float:
        return float(np.abs(self.control_points - self.control_points[0]).max())

    @cached_property
    def length(self) -> float:
        """The arc length."""
        _, velocity, weights = at_gauss_nodes(self.pieces, _LENGTH_NODES)
        return float((np.hypot(velocity[..., 0], velocity[..., 1]) @ weights).sum())

    @cached_property
    def _moments(self) -> tuple[float, np.ndarray, np.ndarray]:
        """Signed area, centroid and covariance of the enclosed region, exact by Green's theorem."""
        if not self.closed:
            raise ValueError("an open curve encloses no region; this needs a Spline with closed=True")
        origin, unit = self.control_points[0], self._extent or 1.0
        pieces = self.pieces / unit
        pieces[:, 0] = (self.pieces[:, 0] - origin) / unit
        points, velocity, weights = at_gauss_nodes(pieces, 2 * self.degree)
        swept = ((points[..., 0] * velocity[..., 1] - points[..., 1] * velocity[..., 0]) * weights).reshape(-1)
        points, area = points.reshape(-1, 2), float(swept.sum()) / 2
        if abs(area) <= _ROUNDING:
            return 0.0, origin + unit * points.mean(axis=0), np.zeros((2, 2))
        mean = swept @ points / (3 * area)
        covariance = (points.T * swept) @ points / (4 * area) - mean[:, None] * mean
        return area * unit * unit, origin + unit * mean, covariance * unit * unit

    @property
    def orientation(self) -> int:
        """+1 if a closed curve turns from the first axis towards the second, else −1. Open curves give +1."""
        return -1 if self.closed and self._moments[0] < 0 else 1

    @property
    def area(self) -> float:
        """The exact enclosed area; never negative."""
        return abs(self._moments[0])

    @property
    def centroid(self) -> np.ndarray:
        """The exact centre of mass (2,) of the enclosed region."""
        return self._moments[1].copy()

    @property
    def second_moments(self) -> np.ndarray:
        """The exact covariance (2, 2) of a point spread evenly over the enclosed region."""
        return self._moments[2].copy()

    @property
    def principal_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Full lengths (2,) and unit directions (rows) of the axes of the ellipse with these moments, major first."""
        variances, vectors = np.linalg.eigh(self.second_moments)
        directions = vectors.T[::-1]
        return 4 * np.sqrt(np.maximum(variances[::-1], 0)), np.where(directions[:, :1] < 0, -directions, directions)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The tightest box around the curve: (row0, col0, row1, col1)."""
        slopes = np.ascontiguousarray(derived(self.pieces).transpose(0, 2, 1)).reshape(-1, self.degree)
        turns = sign_changes(slopes).reshape(len(self.pieces), -1)
        t = self.breaks[:-1, None] + np.diff(self.breaks)[:, None] * turns
        points = self(np.concatenate([self.breaks, t[np.isfinite(t)]]))
        return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    def polygon(self, tolerance: float = 0.01) -> np.ndarray:
        """Points (n, 2) of the curve, with every corner, whose polygon stays within `tolerance` of it.

        The first point of a closed curve is not repeated.
        """
        if not tolerance > 0:
            raise ValueError(f"tolerance={tolerance!r} must be a positive distance")
        return flatten(self._piecewise[1], self.closed, max(float(tolerance), _FINEST_TOLERANCE * self._extent))[0]

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """The pixels of an image of this `shape` whose centres lie inside the curve, which may leave the image."""
        if not self.closed:
            raise ValueError("an open curve encloses no pixels; a mask needs a Spline with closed=True")
        if len(shape) != 2:
            raise ValueError(f"shape={shape!r} must be (rows, cols)")
        mask = np.zeros(shape, bool)
        fill_polygon(self.polygon(_MASK_TOLERANCE), mask)
        return mask

    @cached_property
    def crossing(self) -> tuple[int, int] | None:
        """Two of the `pieces` that cross or touch, or None."""
        return crossing_pieces(self._piecewise[1], self.closed, self._extent)

    @property
    def is_simple(self) -> bool:
        """Whether the curve neither crosses nor touches itself, and has not collapsed."""
        return self.crossing is None and (self.area if self.closed else self._extent) > 0

    def transformed(self, scale: Any = 1.0, shift: Any = 0.0) -> "Spline":
        """The curve `scale` · point + `shift`; each is a number, or one number per axis."""
        return Spline(self.control_points * scale + shift, self.degree, self.closed, self.knots)

    def clipped(self, box: Any, keep: Any = None) -> "Spline":
        """The closed curve cut exactly to `box` (row0, col0, row1, col1), following its sides where it ran outside.

        If the cut leaves several parts, the one around the point `keep` is returned, or else the largest.
        """
        corners = np.array(box, dtype=float).reshape(-1)
        if corners.shape != (4,) or not np.isfinite(corners).all() or not (corners[:2] < corners[2:]).all():
            raise ValueError(f"box={box!r} must be (row0, col0, row1, col1) with row0 < row1 and col0 < col1")
        if not self.closed:
            raise ValueError("an open curve encloses no region; clipping needs a Spline with closed=True")
        low, high = corners[:2], corners[2:]
        slack = 2 * ON_SIDE * (high - low).max()

        def within(points: np.ndarray) -> bool:
            return bool(((low - slack <= points) & (points <= high + slack)).all())

        if within(self.control_points) or within(np.reshape(self.bounds, (2, 2))):
            return self
        parts = [Spline(points, self.degree, True, knots) for points, knots in clip(self, low, high)]
        if not parts:
            raise ValueError(f"box={box!r} holds no part of the curve, whose bounds are {self.bounds}")
        if len(parts) == 1:
            return parts[0]
        return max(parts, key=lambda part: (keep is not None and part.contains(keep), part.area))

    def contains(self, point: Any) -> bool:
        """Whether the closed curve encloses `point`."""
        scale = 1 / (self._extent or 1.0) / LOOP_TOLERANCE * _MASK_TOLERANCE
        return bool(self.transformed(scale, -scale * np.asarray(point, float)).mask((1, 1))[0, 0])

    def to_scipy(self) -> "BSpline":
        """The same curve, with the same parameter, as a `scipy.interpolate.BSpline`."""
        from scipy.interpolate import BSpline

        knots, breaks = self.all_knots, self.breaks
        padded = basis.padded_knots(knots, self.degree, self.closed)
        points = self.control_points[np.arange(len(padded) - self.degree - 1) % len(self.control_points)]
        # SciPy wants the first and the last span to be non-empty.
        skip, stop = np.count_nonzero(knots == breaks[0]) - 1, np.count_nonzero(knots == breaks[-1]) - 1
        padded, points = padded[skip : len(padded) - stop], points[skip : len(points) - stop]
        return BSpline(padded, points, self.degree, extrapolate="periodic" if self.closed else True)


def _checked_knots(given: Any, spans: int, degree: int, closed: bool) -> np.ndarray:
    knots = np.array(given, dtype=float)
    if knots.shape != (spans + 1,):
        raise ValueError(f"knots has shape {knots.shape}; these control points need {spans + 1}, with both ends")
    if not (np.isfinite(knots).all() and (knots[1:] >= knots[:-1]).all() and knots[-1] > knots[0]):
        raise ValueError(f"knots={knots} must be finite and rise from the first to the last, never falling")
    at_ends = np.count_nonzero(knots == knots[0]) + np.count_nonzero(knots == knots[-1])
    if (knots[degree:] == knots[: max(len(knots) - degree, 0)]).any() or at_ends > (degree + 1 if closed else 2):
        raise ValueError(
            f"knots={knots} would break the curve; a knot may stand at most {degree} times, "
            + ("counting the first and the last as one" if closed else "and the first and the last only once")
        )
    return read_only(knots)
