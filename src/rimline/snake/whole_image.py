"""The published model: the image is two homogeneous regions of independent pixels (Figueiredo et al., eq. 28)."""

import math

import numpy as np

from rimline.compiled import kernel
from rimline.proposals.hints import Hints
from rimline.regions.models import Model, make_model, saving
from rimline.regions.sums import RegionSums
from rimline.scene import Scene
from rimline.snake.climb import COL, ROW, crossing, polygon_of, stations
from rimline.snake.contour import Contour
from rimline.snake.error_bars import scatter
from rimline.snake.order import (
    MIN_CONTROL_POINTS,
    Evidence,
    Trial,
    anticlockwise,
    orders,
    project,
    refine,
    search_order,
    shortest,
)
from rimline.snake.sampling import either_side, planar
from rimline.snake.votes import vote
from rimline.splines import Spline
from rimline.splines.scanline import row_crossings

#: The model holds the whole image in memory, several times over.
MAX_PIXELS = 2**28

_TILE = 16  # votes are computed in tiles, when the curve comes near
_START_RADIUS = 4.0  # pixels: about 50 samples for the first estimate of the inside
_FIRST_REACH, _REACH = 8.0, 4.0  # pixels of stretch: from the start, and from the curve of the last order
_GROWTH = 1.1  # every order up to 20, as in the paper; beyond that, tenths
_STALE = 0.05  # relative change of the log-likelihood ratio after which the votes are computed again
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


@kernel
def _refresh(
    table: np.ndarray, reach: float, features: np.ndarray, ratio: np.ndarray, fresh: np.ndarray, votes: np.ndarray
) -> None:
    rows, cols = votes.shape
    for n in range(0, len(table), 2):  # each box holds the stretches of two stations
        m = min(n + 1, len(table) - 1)
        top, bottom = min(table[n, ROW], table[m, ROW]) - reach, max(table[n, ROW], table[m, ROW]) + reach + 1
        left, right = min(table[n, COL], table[m, COL]) - reach, max(table[n, COL], table[m, COL]) + reach + 1
        for i in range(int(min(max(top, 0), rows - 1)) // _TILE, int(min(max(bottom, 0), rows - 1)) // _TILE + 1):
            for j in range(int(min(max(left, 0), cols - 1)) // _TILE, int(min(max(right, 0), cols - 1)) // _TILE + 1):
                if not fresh[i, j]:
                    fresh[i, j] = True
                    last_row, last_col = min((i + 1) * _TILE, rows), min((j + 1) * _TILE, cols)
                    vote(features, ratio, votes, i * _TILE, last_row, j * _TILE, last_col)


def published_contour(scene: Scene, hints: Hints, model_name: str) -> Contour | None:
    """The paper's estimate, or None if the start leaves a region without pixels."""
    if math.prod(scene.grid.shape) > MAX_PIXELS:
        raise ValueError(f"method='published' is limited to {MAX_PIXELS:,} pixels; crop the image, or use 'auto'")
    pixels = scene.pixels()
    values, start = planar(pixels), _start(hints)
    if (samples := either_side(pixels, start)) is None:
        return None
    # The few pixels around a click cannot tell the models apart, so that choice waits for a first contour.
    evidence = WholeImage(make_model("gaussian" if model_name == "auto" else model_name, samples), values)
    rough = refine(evidence, _first_curve(start), _FIRST_REACH).control_points
    boundary = rough_boundary = polygon_of(stations(rough, 1.0))
    trials: dict[int, Trial] = {}
    for _ in range(_ROUNDS):
        model = make_model(model_name, either_side(pixels, boundary) or samples)
        if model.name != evidence.model.name or model.name == "generalised":
            del evidence  # its planes go before the next ones come
            evidence = WholeImage(model, values)
        elif trials:
            break
        trials = search_order(evidence, rough_boundary, orders(0, _GROWTH), _REACH, chained=True)
        if (best := shortest(trials)) is None:
            return None
        boundary = polygon_of(stations(best.control_points, 1.0))
    assert best is not None
    inside, outside = evidence.moments(boundary)
    return Contour(
        curve=Spline(best.control_points),
        start=start,
        description_lengths={count: trial.length for count, trial in trials.items()},
        converged=best.converged,
        saving=saving(evidence.model, inside, outside) - len(best.control_points) * evidence.point_cost,
        inside=evidence.model.region(inside, True),
        outside=evidence.model.region(outside, False),
        doubts=[scatter(evidence, best.control_points)],
    )


def _first_curve(start: np.ndarray) -> np.ndarray:
    """The start with the fewest control points that do not make it cross itself; failing that, the oval in its box."""
    curves = (project(start, count) for count in orders(0, 1.5))
    simple = next((control for control in curves if crossing(control)[0] < 0), None)
    return project(_oval(start), MIN_CONTROL_POINTS) if simple is None else simple


def _oval(points: np.ndarray) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high + np.column_stack([np.cos(angles), np.sin(angles)]) * (high - low)) / 2


def _start(hints: Hints) -> np.ndarray:
    """The user's start, the oval in the box, or a small circle around the click."""
    if hints.start is not None:
        return anticlockwise(hints.start)
    if hints.box is not None and not len(hints.at):
        return _oval(hints.box)
    return _oval(hints.at[0] + [[-_START_RADIUS], [_START_RADIUS]])
