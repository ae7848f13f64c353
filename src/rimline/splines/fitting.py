"""`fit`: a B-spline through ordered points, with the number of control points chosen by description length."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rimline.results import Result
from rimline.scene import as_count, check_choice
from rimline.splines.basis import fewest_control_points
from rimline.splines.spline import Spline

METHODS = ("auto", "published")
#: Least squares squares the basis's condition number; beyond this degree too few digits are left.
MAX_FIT_DEGREE = 7
# Points whose spread across a line is below this share of that along it lie on the line.
_FLAT = 1e-9
# Products of coordinates, such as the area, must stay within the range of a float.
_MAX_COORDINATE = 1e100
# Distinct points are counted among the first few, which nearly always settles it without sorting them all.
_GLANCE = 16


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Fit(Result):
    """A spline fitted to points.

    `description_lengths` maps each number of control points that was tried to nats; `curve` has the least. `points`
    are the caller's, and `curve(parameters)` their places on the curve. `residual_std` estimates the deviation of the
    noise on one coordinate, in the units of the points.
    """

    curve: Spline
    description_lengths: Mapping[int, float]
    points: np.ndarray
    parameters: np.ndarray
    residual_std: float

    @property
    def n_control_points(self) -> int:
        return len(self.curve.control_points)

    @property
    def residuals(self) -> np.ndarray:
        """The vectors (n, 2) from the curve to the points."""
        return self.points - self.curve(self.parameters)

    def measurements(self) -> dict[str, Any]:
        curve = self.curve
        region = {"area": curve.area, "centroid": curve.centroid.tolist()} if curve.closed else {}
        return {
            "n_points": len(self.points),
            "n_control_points": self.n_control_points,
            "degree": curve.degree,
            "closed": curve.closed,
            "length": curve.length,
            **region,
            "residual_std": self.residual_std,
        }


class Solution(NamedTuple):
    """What a method finds for distinct points."""

    curve: Spline
    description_lengths: dict[int, float]
    parameters: np.ndarray
    residual_std: float


def fit(
    points: Any,
    *,
    closed: bool = True,
    degree: int = 3,
    method: str = "auto",
    image_size: Any = None,
    n_control_points: int | None = None,
) -> Fit:
    """Fit a B-spline to `points` (n, 2), given in their order along the curve. There is no smoothing to set.

    Repeated points and a closing point are ignored. `"auto"` copes with uneven spacing and corners, does not depend on
    units, direction or starting point, and gives a simple curve if the points' polygon is simple. `"published"` is
    eq. 21 with eq. 25 of Figueiredo et al.: it takes the points as evenly spaced pixels of an image of `image_size`
    (rows, cols), by default their bounding box. `n_control_points` fixes the order instead of searching for it.
    """
    # The searches are imported on use, so that callers who only need `Spline` do not load their kernels.
    from rimline.splines.automatic import fit_automatic
    from rimline.splines.samples import is_flat, survey
    from rimline.splines.uniform import fit_uniform

    check_choice(method, METHODS, "method")
    if closed not in (True, False):
        raise TypeError(f"closed={closed!r} must be True or False")
    closed, degree = bool(closed), as_count(degree, "degree", 1, MAX_FIT_DEGREE)
    size = _as_size(image_size)
    given, fewest = _as_points(points), fewest_control_points(degree, closed)
    keep, bounds = survey(given, closed)
    _check_scale(bounds)
    distinct = given if keep.all() else given[keep]
    _check_enough(distinct, fewest, degree, closed)
    if closed and is_flat(distinct, _FLAT):
        raise ValueError("points all lie on one line, so they enclose nothing; pass closed=False for an open curve")
    if n_control_points is not None:
        n_control_points = as_count(n_control_points, "n_control_points", fewest, len(distinct))
    if method == "auto":
        found = fit_automatic(distinct, bounds, closed, degree, n_control_points)
    else:
        found = fit_uniform(distinct, bounds, closed, degree, n_control_points, size)
    return Fit(
        curve=found.curve,
        description_lengths=dict(sorted(found.description_lengths.items())),
        points=given,
        parameters=found.parameters if distinct is given else found.parameters[_originals(given, keep, closed)],
        residual_std=found.residual_std,
        options={
            "closed": closed,
            "degree": degree,
            "method": method,
            "image_size": size,
            "n_control_points": n_control_points,
        },
    )


def _as_points(points: Any) -> np.ndarray:
    """The points as a fresh (n, 2) float array."""
    try:
        array = np.asarray(points).astype(float, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError("points must be real numbers in an (n, 2) array or a list of (row, col) pairs") from None
    if array.ndim != 2 or array.shape[1] != 2 or not len(array):
        hint = "; transpose it" if array.ndim == 2 and len(array) == 2 else ""
        raise ValueError(f"points has shape {array.shape}; expected (n, 2), one (row, col) pair per point{hint}")
    if not np.isfinite(array).all():
        first = int(np.isfinite(array).all(axis=1).argmin())
        raise ValueError(f"points[{first}] is {tuple(array[first].tolist())}; remove the points that are not finite")
    return array


def _as_size(image_size: Any) -> tuple[float, ...] | None:
    if image_size is None:
        return None
    try:
        size = tuple(np.broadcast_to(np.asarray(image_size, float), 2).tolist())
    except (TypeError, ValueError):
        size = ()
    if not size or not all(0 < side < math.inf for side in size):
        raise ValueError(f"image_size={image_size!r} must be two positive numbers, (rows, cols)")
    return size


def _check_enough(points: np.ndarray, fewest: int, degree: int, closed: bool) -> None:
    if len(set(map(tuple, points[:_GLANCE].tolist()))) < fewest and (count := len(np.unique(points, axis=0))) < fewest:
        lower = f", or pass degree={count - 1}" if count >= fewest_control_points(1, closed) else ""
        raise ValueError(
            f"points holds {count} distinct point{'s' * (count != 1)}, but a{' closed' if closed else 'n open'} curve "
            f"of degree {degree} needs {fewest}; add points{lower}"
        )


def _check_scale(bounds: np.ndarray) -> None:
    largest = max(map(abs, bounds.ravel().tolist()))
    if largest > _MAX_COORDINATE or 0 < largest < 1 / _MAX_COORDINATE:
        raise ValueError(
            f"points reach {largest:g}, too {'large' if largest > 1 else 'small'} for their area to be a number; "
            f"scale them to between {1 / _MAX_COORDINATE:g} and {_MAX_COORDINATE:g}"
        )


def _originals(points: np.ndarray, keep: np.ndarray, closed: bool) -> np.ndarray:
    """For each point, the index among the kept ones of the point that it repeats."""
    index, last = keep.cumsum() - 1, np.flatnonzero(keep)[-1]
    if closed:
        tail = points[last:]
        index[last:][np.abs(tail - points[0]).sum(axis=1) < np.abs(tail - points[last]).sum(axis=1)] = 0
    return index
