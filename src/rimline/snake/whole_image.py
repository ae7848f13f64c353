"""The published model: the image is two homogeneous regions of independent pixels (Figueiredo et al., eq. 28)."""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.regions.models import Model, make_model
from rimline.regions.sums import RegionSums
from rimline.scene import Scene
from rimline.snake.climb import COL, ROW, polygon_of, stations
from rimline.snake.contour import Contour
from rimline.snake.error_bars import scatter
from rimline.snake.hints import Hints
from rimline.snake.order import MIN_CONTROL_POINTS, Evidence, anticlockwise, orders, search_order, shortest
from rimline.snake.sampling import either_side, planar
from rimline.snake.votes import vote
from rimline.splines import Spline
from rimline.splines.scanline import row_crossings

#: The model holds the whole image in memory, several times over.
MAX_PIXELS = 2**28

_TILE = 16  # votes are computed in tiles, when the curve comes near
_START_RADIUS = 4.0  # pixels: about 50 samples for the first estimate of the inside
_FIRST_REACH = 3.0
_GROWTH = 1.1  # every order up to 20, as in the paper; beyond that, tenths
_STALE = 0.02  # relative change of the log-likelihood ratio after which the votes are computed again
_ROUNDS = 3  # of choosing a model for the contour and a contour for the model


class WholeImage(Evidence):
    """Votes are 2·P(inside | pixel) − 1: of the sign of the paper's gradient, bounded, and alike on both sides."""

    gain = 0.0

    def __init__(self, model: Model, values: np.ndarray) -> None:
        self.model, self.sums = model, RegionSums(model.features(values))
        rows, cols = values.shape[1:]
        self.point_cost = math.log(rows * cols)
        self.votes = np.empty((rows, cols), np.float32)
        self._fresh = np.zeros((rows // _TILE + 1, cols // _TILE + 1), bool)
        self._ratio = np.zeros_like(self.sums.total)

    def moments(self, polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = self.sums.inside(row_crossings(polygon, *self.votes.shape))
        return inside, self.sums.total - inside

    def refit(self, table: np.ndarray) -> None:
        inside, outside = self.moments(polygon_of(table))
        if min(inside[0, 0], outside[0, 0]) >= 1:
            ratio = self.model.form(inside, True) - self.model.form(outside, False)
            change, total = ratio - self._ratio, self.sums.total
            if np.vdot(change @ total, total @ change) >= _STALE**2 * np.vdot(ratio @ total, total @ ratio):
                self._ratio = ratio
                self._fresh[:] = False

    def prepare(self, table: np.ndarray, reach: float) -> None:
        _refresh(table, reach, self.sums.features, self._ratio, self._fresh, self.votes)

    def code_length(self, polygon: np.ndarray) -> float:
        inside, outside = self.moments(polygon)
        form = self.model.form
        return -float(np.vdot(form(inside, True), inside) + np.vdot(form(outside, False), outside))

    def length_without_object(self) -> float:
        total = self.sums.total
        return -max(float(np.vdot(self.model.form(total, side), total)) for side in (True, False))


@kernel
def _refresh(
    table: np.ndarray, reach: float, features: np.ndarray, ratio: np.ndarray, fresh: np.ndarray, votes: np.ndarray
) -> None:
    rows, cols = votes.shape
    for n in range(len(table)):
        top, bottom = table[n, ROW] - reach, table[n, ROW] + reach + 1
        left, right = table[n, COL] - reach, table[n, COL] + reach + 1
        for i in range(int(min(max(top, 0), rows - 1)) // _TILE, int(min(max(bottom, 0), rows - 1)) // _TILE + 1):
            for j in range(int(min(max(left, 0), cols - 1)) // _TILE, int(min(max(right, 0), cols - 1)) // _TILE + 1):
                if not fresh[i, j]:
                    fresh[i, j] = True
                    last_row, last_col = min((i + 1) * _TILE, rows), min((j + 1) * _TILE, cols)
                    vote(features, ratio, votes, i * _TILE, last_row, j * _TILE, last_col)


def published_contour(scene: Scene, hints: Hints, model_name: str) -> Contour | None:
    """The paper's estimate, or None if one region describes the image as briefly as two."""
    if math.prod(scene.grid.shape) > MAX_PIXELS:
        raise ValueError(f"method='published' is limited to {MAX_PIXELS:,} pixels; crop the image, or use 'auto'")
    pixels = scene.pixels()
    values, start = planar(pixels), _start(hints)
    boundary, first, used = start, MIN_CONTROL_POINTS, ""
    evidence, best = None, None
    for _ in range(_ROUNDS):
        samples = either_side(pixels, boundary)
        if samples is None:
            break
        # The few pixels around a click cannot tell the models apart, so the choice waits for a first contour.
        model = make_model("gaussian" if model_name == "auto" and not used else model_name, samples)
        if model.name == used != "generalised":
            break
        evidence = None  # its planes go before the next ones come
        evidence, used = WholeImage(model, values), model.name
        trials = search_order(evidence, boundary, orders(first, _GROWTH), _FIRST_REACH, chained=True)
        if (best := shortest(trials)) is None:
            return None
        boundary, first = polygon_of(stations(best.control_points, 1.0)), len(best.control_points) - 2
    if evidence is None or best is None or best.length >= evidence.length_without_object():
        return None
    inside, outside = evidence.moments(boundary)
    return Contour(
        curve=Spline(best.control_points),
        start=start,
        description_lengths={count: trial.length for count, trial in trials.items()},
        converged=best.converged,
        inside=evidence.model.region(inside, True),
        outside=evidence.model.region(outside, False),
        doubts=[scatter(evidence, best.control_points)],
    )


def _start(hints: Hints) -> np.ndarray:
    """The user's start, the oval in the box, or a small circle around the click."""
    if hints.start is not None:
        return anticlockwise(hints.start)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    if hints.box is not None and not len(hints.at):
        return hints.box.mean(axis=0) + circle * np.ptp(hints.box, axis=0) / 2
    return hints.at[0] + _START_RADIUS * circle
