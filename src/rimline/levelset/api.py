"""`evolve`: geometric active contours from clicks, a start or the frame."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rimline.levelset.front import Front
from rimline.levelset.motion import Outcome, move, nothing
from rimline.levelset.seeds import Origin, sides_of_edge
from rimline.levelset.settings import Event, InPixels, Settings, check_number, check_origin, check_settings, open_scene
from rimline.scene import Scene

_DEFAULT_CURVATURE = InPixels(0.05)


def evolve(
    image: Any,
    at: Any = None,
    *,
    start: Any = None,
    direction: str = "grow",
    threshold: float | None = None,
    sigma: float | None = None,
    curvature: float = _DEFAULT_CURVATURE,
    method: str = "auto",
    spacing: Any = None,
    valid: Any = None,
    stop: str = "binary",
    gamma: float = 1.0,
    snap: bool | None = None,
    l_max: int = 5,
    q: int = 2,
    max_steps: int | None = None,
    watch: Callable[[Front], object] | None = None,
    cancel: Event | None = None,
) -> Front:
    """Grow or shrink a front until edges stop it, in 2D or 3D. Fronts split, merge and keep holes.

    Parameters
    ----------
    image
        An `Image` or an array. For an array with three axes, the coordinates of `at` (or else the rank of `start`,
        `valid` or `spacing`) decide between a volume and a 2D image with channels last.
    at
        A point inside the object, or a list of them, as array indices. When shrinking, they pick the pieces to keep.
    start
        A mask, or in 2D a polygon or a `Spline`. Without it a shrinking front starts at the frame.
    direction
        "grow" or "shrink".
    threshold, sigma
        The gradient magnitude (intensity per unit length) at which the front stops, and the length over which the
        image is smoothed first. What is left out is searched for, and the runners-up become `alternatives`.
    curvature
        ε, a length: the front does not pass gaps narrower than about 2ε. Left out, it is 0.05 of the finest pixel side.
    method
        "auto" floods where that gives the same result, and else uses "sparse", a sparse-field solver. "published" is
        the paper's narrow band, in 2D.
    spacing, valid
        The pixel's sides in array order, and a mask of the pixels to use. Non-finite pixels are never used.
    stop, gamma
        The stopping function: "binary" (1 − γ on edges, model 3.6), "soft" (2.1), "geodesic" (2.4) or "linear" (2.5).
    snap
        Whether to carry the front on to the middle of the edge and drop specks. By default the binary stop does,
        except with method="published".
    l_max, q
        The published method solves at every `l_max`-th node, for `q` time steps before it rebuilds its grid.
    max_steps
        End after this many iterations, with the status "not-converged" if the front is still moving.
    watch
        Called with the moving `Front` every few pixels of its way.
    cancel
        A `threading.Event`. Once it is set, the front so far is returned with the status "cancelled".

    Notes
    -----
    The front is the zero level of φ, with φ_t + g (s − εκ) |∇φ| = 0, where s is 1 to grow and −1 to shrink
    (Wang and Ghosh 2000, equations 3.6 and 3.7).

    Examples
    --------
    >>> from rimline.phantoms.fronts import annulus
    >>> ring = annulus()
    >>> [contour.is_hole for contour in evolve(ring.image, ring.clicks).contours]
    [False, True]
    """
    scene = open_scene(image, at, start, spacing, valid)
    origin, points = check_origin(scene, at, start, direction)
    given = Settings(method, curvature, stop, gamma, snap, l_max, q, max_steps, watch, cancel)  # type: ignore[arg-type]
    settings = check_settings(scene, method, given)
    if threshold is not None:
        threshold = check_number(threshold, "threshold", above=True)
    if sigma is not None:
        sigma = check_number(sigma, "sigma")

    leader, *others = outcomes = _solve(scene, origin, settings, threshold, sigma)
    if origin.start is None and not origin.shrinks and _in_doubt(leader):
        moved = origin._replace(clicks=[_off_edge(scene, click, settings, threshold, sigma) for click in origin.clicks])
        leader, *others = outcomes if moved == origin else _solve(scene, moved, settings, threshold, sigma)

    options = {"at": None if at is None else points, "direction": direction, "threshold": threshold, "sigma": sigma}
    options |= {"curvature": settings.curvature, "method": method, "stop": stop, "gamma": settings.gamma}
    options |= {"snap": settings.snap, "l_max": settings.l_max, "q": settings.q, "max_steps": settings.max_steps}
    if start is not None and np.shape(start) != scene.grid.shape:
        options["start"] = np.array(start.polygon() if hasattr(start, "polygon") else start, float)
    shared: dict[str, Any] = {"grid": scene.grid, "scene": scene, "options": options}
    return Front(**shared, **leader.fields, alternatives=tuple(Front(**shared, **other.fields) for other in others))


def _solve(
    scene: Scene, origin: Origin, settings: Settings, threshold: float | None, sigma: float | None
) -> list[Outcome]:
    """The outcome, followed by its runners-up if there was anything to choose."""
    if threshold is not None and sigma is not None:
        return [move(scene, origin, settings, threshold, sigma)]
    from rimline.levelset.search import search

    picks, terrain = search(scene, origin, threshold, sigma, settings)
    if not picks:
        sigma = min(scene.grid.spacing) if sigma is None else sigma
        if threshold is not None:
            return [move(scene, origin, settings, threshold, sigma)]
        return [nothing("cancelled" if settings.cancelled else "no-object", 0.0, sigma)]
    leader = move(scene, origin, settings, *picks[0], terrain)
    del terrain
    others = (move(scene, origin, _unwatched(scene, settings), *pick) for pick in picks[1:])
    return [leader, *(other for other in others if other.status == "ok")]


def _unwatched(scene: Scene, settings: Settings) -> Settings:
    """The fastest settings that give the same front."""
    method = "published" if settings.solver == "published" else "auto"
    return check_settings(scene, method, settings._replace(watch=None))


def _in_doubt(outcome: Outcome) -> bool:
    return outcome.status in ("leaked", "no-object") or (outcome.stuck and outcome.status == "ok")


def _off_edge(
    scene: Scene, click: list[int], settings: Settings, threshold: float | None, sigma: float | None
) -> list[int]:
    """For a click on an edge, the pixel beside that edge from which an object is found; else the click itself."""
    for pixel in sides_of_edge(scene, click, max(sigma or 0.0, min(scene.grid.spacing))):
        if _solve(scene, Origin([pixel]), _unwatched(scene, settings), threshold, sigma)[0].status == "ok":
            return pixel
    return click
