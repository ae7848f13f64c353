"""`outline_many`: from one click in each of many objects to outlines that never overlap."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from rimline.image import Image
from rimline.proposals.candidates import Candidate
from rimline.proposals.hints import Hints
from rimline.regions.models import MODELS
from rimline.scene import Scene, as_points, as_scene, check_choice
from rimline.snake.contest import settled
from rimline.snake.crowd import Crowd, Steps
from rimline.snake.refinement import tuned_contour
from rimline.snake.result import Outline
from rimline.snake.single import METHODS, as_outline, find_outline
from rimline.snake.walls import as_duplicate, repeats, separated

# Expected Dice. If the median object's is convincing, one that falls short of it by little needs no contrast.
_CONVINCING = 0.85
_AS_USUAL = 0.12


class Outlines(list[Outline]):
    """A list that a notebook shows as one picture, in the way of `Result`."""

    def _repr_html_(self) -> str | None:
        return str(import_module("rimline.plot").as_html(self)) if self else None


def outline_many(
    image: Any,
    points: Any,
    *,
    model: str = "auto",
    method: str = "auto",
    spacing: Any = None,
    valid: Any = None,
    progress: Callable[[float], Any] | None = None,
) -> list[Outline]:
    """The boundary of the object at each point. Neighbours compete for their common boundary, and never overlap.

    The order of the points does not change the curves. Of several points in one object, one gets the curve and the
    others the status "duplicate".

    Parameters
    ----------
    image, model, method, spacing, valid
        As in `outline`.
    points : (n, 2)
        One (row, col) inside each object.
    progress : callable, optional
        Called often with the share of the work that is done. Raise an exception in it to cancel.

    Examples
    --------
    >>> from rimline import outline_many
    >>> from rimline.phantoms.studies import touching_discs
    >>> discs = touching_discs()
    >>> large, small = outline_many(discs.image, discs.clicks)
    >>> large.area > small.area, bool((large.mask & small.mask).any())
    (True, False)
    """
    check_choice(model, MODELS, "model")
    check_choice(method, METHODS, "method")
    scene = as_scene(image.calibrated(points) if isinstance(image, Image) else image, 2, spacing=spacing, valid=valid)
    # Sorting the points is what frees the result from their order.
    clicks, first, index = np.unique(
        as_points(points, scene.grid.shape, "points"), axis=0, return_index=True, return_inverse=True
    )

    report = _Report(progress)
    hints = [Hints(click[None]) for click in clicks]
    if method == "published":
        found = [find_outline(scene, hints[i], model, method) for i in report.until(0.9)(range(len(clicks)))]
        duplicates = repeats(found)
    else:
        crowd = Crowd(scene, clicks)
        candidates, duplicates = settled(crowd, crowd.candidates(report.until(0.4)), report.until(0.45))
        usual = float(np.median([candidate.expected_dice for candidate in candidates.values()] or [1]))
        steps = report.until(0.9)(range(len(clicks)))
        found = [_refined(scene, hints[i], candidates.get(i), model, usual) for i in steps]
    found = separated([as_duplicate(o) if i in duplicates else o for i, o in enumerate(found)], report.until(1.0))
    report.reach(1.0)
    return Outlines(
        found[i] if first[i] == place or not found[i].curve else as_duplicate(found[i])
        for place, i in enumerate(index.ravel())
    )


def _refined(scene: Scene, click: Hints, candidate: Candidate | None, model: str, usual: float) -> Outline:
    contour = tuned_contour(scene, candidate, model) if candidate else None
    if contour and candidate and usual > _CONVINCING and candidate.expected_dice > usual - _AS_USUAL:
        contour = replace(contour, saving=math.inf)  # like the others, it is an object even if it is only a rim
    return as_outline(scene, click, contour, click.as_options() | {"model": model, "method": "auto"})


class _Report:
    """Tells `progress` of the steps of one loop after another."""

    def __init__(self, progress: Callable[[float], Any] | None) -> None:
        self._progress, self._done = progress, 0.0

    def reach(self, share: float) -> None:
        self._done = share
        if self._progress:
            self._progress(share)

    def until(self, end: float) -> Steps:
        def steps(items: Iterable[int]) -> Iterator[int]:
            start, listed = self._done, list(items)
            for count, item in enumerate(listed, 1):
                yield item
                self.reach(min(start + (end - start) * count / len(listed), end))

        return steps
