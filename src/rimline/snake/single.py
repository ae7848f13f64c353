"""`outline`: from hints to one object."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.image import Image
from rimline.proposals.hints import Hints, as_hints
from rimline.proposals.ranking import ranked_candidates
from rimline.regions.models import MODELS
from rimline.scene import Scene, as_scene, check_choice
from rimline.snake.contour import Contour
from rimline.snake.corrections import corrected, distance, obeys
from rimline.snake.error_bars import combine
from rimline.snake.refinement import FULL, PREVIEW, tuned_contour
from rimline.snake.result import Outline
from rimline.snake.whole_image import published_contour
from rimline.splines import Spline

METHODS = ("auto", "published")

#: The expected Dice below which a lone click has found nothing.
LEAST_CONFIDENCE = 0.32
_STRAYED = 5.0  # pixels; a published curve that ends further from its click has left for another object
_BACKGROUND = 0.75  # a region that lines more than this share of the frame surrounds objects, and is not one


def outline(
    image: Any,
    at: Any = None,
    *,
    avoid: Any = None,
    box: Any = None,
    start: Any = None,
    model: str = "auto",
    method: str = "auto",
    spacing: Any = None,
    valid: Any = None,
) -> Outline:
    """The smooth, sub-pixel boundary of the object at a click, with measurements and error bars.

    Parameters
    ----------
    image : Image or array
        (rows, cols), or with channels in a last axis. Of a memory-mapped, Zarr or Dask array only windows are read.
    at, avoid : point or list of points, optional
        (row, col) inside the object, and outside it.
    box : (row0, col0, row1, col1), optional
        The object lies within it.
    start : mask, (n, 2) polygon or Spline, optional
        A rough outline, or any shape inside or around the object.
    model : {"auto", "gaussian", "rayleigh", "poisson", "gamma", "generalised"}
        The distribution of each region's pixels; "auto" picks among the first four by description length.
    method : {"auto", "published"}
        "auto" models the object against its own surroundings. "published" is the criterion of Figueiredo, Leitão and
        Jain, which takes the whole image as two homogeneous regions.
    spacing : number or (row, col), optional
        The size of a pixel; an `Image` brings its own.
    valid : mask, optional
        False on pixels to ignore. Pixels that are not finite are always ignored.

    Examples
    --------
    >>> from rimline import outline, phantoms
    >>> phantom = phantoms.gaussian_regions()
    >>> found = outline(phantom.image, at=phantom.click)
    >>> found.status, bool(abs(found.area - phantom.mask.sum()) < 4 * found.area_std)
    ('ok', True)
    """
    check_choice(model, MODELS, "model")
    check_choice(method, METHODS, "method")
    scene = as_scene(image.calibrated(at) if isinstance(image, Image) else image, 2, spacing=spacing, valid=valid)
    return find_outline(scene, as_hints(scene.grid.shape, at, avoid, box, start), model, method)


def find_outline(scene: Scene, hints: Hints, model: str, method: str) -> Outline:
    """`outline` for checked arguments."""
    options = hints.as_options() | {"model": model, "method": method}
    if method == "published":
        return as_outline(scene, hints, published_contour(scene, hints, model), options)
    ranked = ranked_candidates(scene, hints)
    found: list[Outline] = []
    for candidate, probability in ranked:
        if found or not hints.is_one_click or (probability and candidate.expected_dice >= LEAST_CONFIDENCE):
            contour = tuned_contour(scene, candidate, model, ranked, PREVIEW if found else FULL)
            result = as_outline(scene, hints, contour, options)
            if result.curve:
                found.append(result)
            elif result.status == "background" and not found:
                return result
    return replace(found[0], alternatives=tuple(found[1:])) if found else as_outline(scene, hints, None, options)


def as_outline(scene: Scene, hints: Hints, contour: Contour | None, options: dict[str, Any]) -> Outline:
    """Make a contour obey the hints and the frame, and measure it."""
    common: dict[str, Any] = {"grid": scene.grid, "options": options, "scene": scene}
    if contour is None or (contour.saving <= 0 and len(hints.at) <= 1 and not len(hints.avoid)):
        return Outline(status=_why_nothing(scene, hints), **common)
    frame = np.array([(-0.5, -0.5), np.subtract(scene.grid.shape, 0.5)])
    limits, keep = frame if hints.box is None else hints.box, hints.at[0] if len(hints.at) else None
    try:
        curve = contour.curve.clipped(limits, keep)
    except ValueError:  # nothing of it lies within the limits
        return Outline(status="no-object", **common)
    if hints.is_one_click and curve is not contour.curve and _lines_frame(curve, frame):
        return Outline(status="background", **common)
    status = "ok" if contour.converged else "not-converged"
    if not obeys(curve, hints):
        if hints.is_one_click and contour.confidence is None and distance(curve, hints.at[0]) > _STRAYED:
            return Outline(status="no-object", **common)
        curve = corrected(curve, hints).clipped(limits, keep)
        status = status if obeys(curve, hints) else "hints-not-met"
    deviations, area_deviation = combine(curve, contour.doubts)
    return Outline(
        status=status,
        curve=curve,
        inside=contour.inside,
        outside=contour.outside,
        description_lengths=contour.description_lengths,
        deviations=deviations,
        area_std=area_deviation * math.prod(scene.grid.spacing),
        confidence=contour.confidence,
        start=contour.start,
        **common,
    )


def _why_nothing(scene: Scene, hints: Hints) -> str:
    row, col = np.clip(np.rint(hints.anchor[0]), 0, np.subtract(scene.grid.shape, 1)).astype(int)
    return "no-data" if np.isnan(scene.pixels((slice(row, row + 1), slice(col, col + 1))).values).any() else "no-object"


def _lines_frame(curve: Spline, frame: np.ndarray) -> bool:
    polygon = curve.polygon(0.1)
    on_frame = (np.abs(polygon[:, None] - frame) < 1).any(axis=(1, 2))
    lengths = np.hypot(*(np.roll(polygon, -1, axis=0) - polygon).T)
    middles = (np.abs((polygon + np.roll(polygon, -1, axis=0))[:, None] / 2 - frame) < 1).any(axis=(1, 2))
    return bool(lengths[on_frame & middles].sum() > _BACKGROUND * 2 * np.ptp(frame, axis=0).sum())
