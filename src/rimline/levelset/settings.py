"""The arguments of `evolve`, checked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from rimline.image import Image
from rimline.levelset.front import Front
from rimline.levelset.seeds import Origin
from rimline.levelset.speed import STOPS
from rimline.scene import Scene, as_count, as_mask, as_points, as_scene, check_choice

DIRECTIONS = ("grow", "shrink")
METHODS = ("auto", "flood", "sparse", "published")
#: Up to this curvature weight, in finest sides, no bend that a grid can hold stops the front, so it ends as a flood.
MONOTONE_CURVATURE = 0.25
# The time step falls with the curvature weight; past this many finest sides a run would take hours.
_MAX_CURVATURE = 100.0
# A stepping front travels at most a finest side a step, so a coarse pixel takes this many steps to cross.
_MAX_ANISOTROPY = {"published": 100, "sparse": 1000}
# γ is "close to 1". Past 2 an edge would repel the front faster than it came.
_MAX_GAMMA = 2.0


class InPixels(float):
    """A length in units of the finest pixel side. As a default, it suits every spacing."""


class Event(Protocol):
    def is_set(self) -> bool: ...


class Settings(NamedTuple):
    """How the front moves. `solver` is "flood", "sparse" or "published", and `curvature` is physical."""

    solver: str
    curvature: float
    stop: str
    gamma: float
    snap: bool
    l_max: int
    q: int
    max_steps: int | None
    watch: Callable[[Front], object] | None
    cancel: Event | None

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()


def open_scene(image: Any, at: Any, start: Any, spacing: Any, valid: Any) -> Scene:
    """The input in 2D or 3D, as its axes or else the other arguments say."""
    if isinstance(image, Image):
        ndim = max(image.axes.count("space"), 2)
        image = (image if at is None else image.calibrated(at)).require(min(ndim, 3))
    else:
        image = image if hasattr(image, "shape") else np.asarray(image)
        ndim = _rank(tuple(image.shape), at, start, spacing, valid)
    return as_scene(image, ndim, spacing=spacing, valid=valid)


def _rank(shape: tuple[int, ...], at: Any, start: Any, spacing: Any, valid: Any) -> int:
    if len(shape) != 3:
        return 2 if len(shape) < 3 else 3
    if at is not None and len(np.atleast_1d(points := np.asarray(at, object))):
        return 3 if points.shape[-1:] == (3,) else 2
    for mask in (start, valid):
        if mask is not None:
            return 3 if len(getattr(mask, "shape", None) or np.shape(mask)) == 3 else 2
    if np.size(spacing) > 1:
        return 3 if np.size(spacing) == 3 else 2
    return Image(np.broadcast_to(0, shape)).axes.count("space")


def check_origin(scene: Scene, at: Any, start: Any, direction: str) -> tuple[Origin, np.ndarray]:
    """The origin, and the points of `at` as given."""
    check_choice(direction, DIRECTIONS, "direction")
    shape = scene.grid.shape
    points = as_points(at, shape, "at")
    clicks = [[min(int(x + 0.5), n - 1) for x, n in zip(point, shape, strict=True)] for point in points.tolist()]
    mask = None if start is None else _start_mask(start, shape)
    if direction == "grow" and not clicks and mask is None:
        raise ValueError('at=None and start=None leave nothing to grow; give one of them, or direction="shrink"')
    return Origin(clicks, mask, direction == "shrink"), points


def _start_mask(start: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(start.polygon() if hasattr(start, "polygon") else start)
    if array.dtype.kind not in "buif":
        raise TypeError(f"start={start!r} is neither a mask nor an (n, 2) polygon of (row, col) points")
    if array.shape == shape or array.dtype == bool or len(shape) == 3 or array.shape[1:] != (2,):
        mask = as_mask(array, shape, "start")
    else:
        from rimline.splines.scanline import fill_polygon

        if len(array) < 3 or not np.isfinite(array).all():
            raise ValueError(f"start={start!r} is no polygon; it needs three or more finite (row, col) points")
        mask = np.zeros(shape, bool)
        fill_polygon(np.array(array, float, order="C"), mask)
    if not mask.any():
        raise ValueError("start holds no pixel of the image; draw it larger, or give a point as `at`")
    return mask


def check_number(value: Any, name: str, least: float = 0.0, most: float = math.inf, *, above: bool = False) -> float:
    """`value` as a finite float from `least`, or from just `above` it, to `most`."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name}={value!r} must be a number") from None
    if not (least <= number <= most and math.isfinite(number)) or (above and number == least):
        limits = f"{'above' if above else 'at least'} {least:g}" + (f" and at most {most:g}" * (most < math.inf))
        raise ValueError(f"{name}={value!r} must be a finite number, {limits}")
    return number


def check_settings(scene: Scene, method: str, given: Settings) -> Settings:
    """`given` with checked values, its `snap` decided if that is None, and the solver for `method`."""
    check_choice(method, METHODS, "method")
    check_choice(given.stop, STOPS, "stop")
    unit, binary = min(scene.grid.spacing), given.stop == "binary"
    curvature = given.curvature * unit if isinstance(given.curvature, InPixels) else given.curvature
    curvature = check_number(curvature, "curvature", 0.0, _MAX_CURVATURE * unit)
    gamma = check_number(given.gamma, "gamma", 1.0, _MAX_GAMMA)
    max_steps = None if given.max_steps is None else as_count(given.max_steps, "max_steps", 1)
    if given.watch is not None and not callable(given.watch):
        raise TypeError(f"watch={given.watch!r} must be a function that takes a Front")
    if given.cancel is not None and not hasattr(given.cancel, "is_set"):
        raise TypeError(f"cancel={given.cancel!r} must be a threading.Event")
    if method == "published" and len(scene.grid.shape) == 3:
        raise ValueError('method="published" moves curves in 2D; for a volume use method="auto"')
    if method in ("published", "flood") and not binary:
        raise ValueError(f'stop={given.stop!r} does not run with method={method!r}; use method="sparse"')
    floods = binary and curvature <= MONOTONE_CURVATURE * unit and gamma == 1 and max_steps is None
    if method == "flood" and not (floods and given.watch is None):
        raise ValueError(
            f'method="flood" takes no steps, so it allows no watch, max_steps, gamma above 1 or curvature above '
            f'{MONOTONE_CURVATURE * unit:g} (it is {curvature:g}); use method="auto"'
        )
    solver = method if method != "auto" else ("flood" if floods and given.watch is None else "sparse")
    if max(scene.grid.spacing) > _MAX_ANISOTROPY.get(solver, math.inf) * unit:
        raise ValueError(
            f"spacing={scene.grid.spacing} has sides more than {_MAX_ANISOTROPY[solver]} times apart, too uneven for "
            f"the {solver} solver; check its units, or use method='flood'"
        )
    snap = binary and method != "published" if given.snap is None else bool(given.snap)
    l_max, q = as_count(given.l_max, "l_max", 1), as_count(given.q, "q", 1)
    return Settings(solver, curvature, given.stop, gamma, snap, l_max, q, max_steps, given.watch, given.cancel)
