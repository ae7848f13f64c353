"""Move a front to its end, given a threshold and a sigma."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from rimline.levelset.flood import PIXELS, Flood
from rimline.levelset.front import Front
from rimline.levelset.harvest import drop_specks, encode, find_runs, keep_islands_at
from rimline.levelset.seeds import Origin
from rimline.levelset.settings import Settings
from rimline.levelset.snap import snap
from rimline.levelset.speed import speed_of
from rimline.levelset.states import GRADE, LISTED, SWEPT, grade_pixels
from rimline.levelset.terrain import Terrain, smooth
from rimline.scene import Scene

# Time between two looks at a moving front; at full speed it travels one finest side in unit time.
_GLANCE = 4.0
# A front has come to rest when it has reached no new pixel in the time that it would need for this many.
_PATIENCE = 25.0
# A ball shrinks under its own curvature below a radius of ε (ndim − 1). A click starts this many times as large.
_SEED_MARGIN = 2.0
_NO_BAND = (np.empty(0, np.int64), np.empty(0, np.float32))


class Outcome(NamedTuple):
    """The fields of a `Front` that a run decides. `stuck` says that no click found a pixel below the threshold."""

    fields: dict[str, Any]
    stuck: bool = False

    @property
    def status(self) -> str:
        return str(self.fields["status"])


def nothing(status: str, threshold: float, sigma: float) -> Outcome:
    shape = {"runs": np.empty((0, 2), np.int64), "band": np.empty(0, np.int64), "band_phi": np.empty(0, np.int16)}
    return Outcome(shape | {"status": status, "threshold": threshold, "sigma": sigma})


def move(
    scene: Scene, origin: Origin, settings: Settings, threshold: float, sigma: float, ready: Terrain | None = None
) -> Outcome:
    """Run in the smallest window that holds the front. `ready` is a terrain of this sigma that may save smoothing."""
    windows = list(origin.windows(scene.grid))
    if settings.solver != "flood":
        windows = windows[-1:]
    elif ready is not None:
        windows = windows[windows.index(ready.window) :]
    for window in windows:
        if settings.cancelled:
            break
        outcome = _move_in(
            ready if ready is not None and ready.window == window else smooth(scene, window, sigma),
            scene,
            origin,
            settings,
            threshold,
        )
        if outcome is not None:
            return outcome
    return nothing("cancelled", threshold, sigma)


def _move_in(terrain: Terrain, scene: Scene, origin: Origin, settings: Settings, threshold: float) -> Outcome | None:
    """None if the window is too small."""
    shape = scene.grid.shape
    state = grade_pixels(terrain, terrain.steepness(threshold), shape)
    seeds = origin.seeds(terrain, state)
    stuck = origin.start is None and not origin.shrinks and all(state[p] & GRADE for p, _ in seeds.tolist())
    fields: dict[str, Any] = {"threshold": threshold, "sigma": terrain.sigma, "status": "ok"}
    band = _NO_BAND
    if settings.solver != "flood":
        seeds, band = _integrate(terrain, state, seeds, scene, origin, settings, fields)
        state = grade_pixels(terrain, terrain.steepness(threshold), shape)
    flood = Flood(terrain, state, seeds)
    flood.rise(0 if settings.solver == "flood" else -1)
    if flood.fenced:
        return None
    if fields["status"] == "ok":
        if not flood.tally[PIXELS] or (origin.shrinks and not len(flood.stopped_at)):
            return nothing("no-object", threshold, terrain.sigma)
        if not origin.shrinks and flood.leaked:
            fields["status"] = "leaked"
        if settings.snap:
            snapped = snap(terrain, state, flood.stopped_at)
            if snapped is None:
                return None
            band = snapped if band is _NO_BAND else _merged(band, snapped)
        if settings.solver == "flood" or settings.snap:
            drop_specks(terrain, state)
        if origin.shrinks and origin.clicks:
            keep_islands_at(terrain, state, [terrain.locate(click) for click in origin.clicks])
    fields |= _shape(terrain, state, origin, band, shape)
    if fields["status"] == "ok" and not len(fields["runs"]):
        fields["status"] = "no-object"
    return Outcome(fields, stuck)


def _shape(terrain: Terrain, state: np.ndarray, origin: Origin, band: tuple, shape: tuple[int, ...]) -> dict:
    if origin.shrinks and terrain.walls is not None:
        from scipy.ndimage import binary_dilation, binary_propagation

        # Ignored pixels belong to an object only if it encloses them.
        outside = binary_dilation(terrain.inner(state) >= SWEPT, border_value=1) & terrain.walls
        terrain.inner(state)[binary_propagation(outside, mask=terrain.walls)] |= SWEPT
    return encode(terrain, state, not origin.shrinks, band[0], band[1], shape)


def _merged(old: tuple, new: tuple) -> tuple[np.ndarray, np.ndarray]:
    """Pixels and distances; those of `new` replace those of `old`."""
    kept = ~np.isin(old[0], new[0])
    return np.concatenate([old[0][kept], new[0]]), np.concatenate([old[1][kept], new[1]])


def _integrate(
    terrain: Terrain,
    state: np.ndarray,
    seeds: np.ndarray,
    scene: Scene,
    origin: Origin,
    settings: Settings,
    fields: dict[str, Any],
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Solve the equation of motion, and note `status` and `steps` in `fields`. Returns the swept ranges and band."""
    speed = speed_of(settings.stop, terrain, fields["threshold"], settings.curvature, settings.gamma)
    if not origin.shrinks and origin.clicks:
        radius = max(_SEED_MARGIN * speed.curvature * (terrain.ndim - 1), 1.5)
        seeds = np.vstack([_balls(terrain, state, seeds[: len(origin.clicks)], radius), seeds[len(origin.clicks) :]])
    solver: Any
    if settings.solver == "published":
        from rimline.levelset.published import NarrowBand

        solver = NarrowBand(terrain, state, seeds, speed, settings.l_max, settings.q)
    else:
        from rimline.levelset.sparse import SparseField

        solver = SparseField(terrain, state, seeds, speed)

    def swept() -> np.ndarray:
        marks = (solver.phi < 0).view(np.uint8)
        marks *= SWEPT
        return marks

    progress, max_steps = 0.0, settings.max_steps or sys.maxsize
    while not solver.at_rest and solver.time < progress + _PATIENCE * max(terrain.sides):
        if settings.watch is not None:
            now = fields | _shape(terrain, swept(), origin, solver.distances(), scene.grid.shape)
            now.update(status="running", steps=solver.steps)
            settings.watch(Front(grid=scene.grid, scene=scene, **now))
        if settings.cancelled or solver.steps >= max_steps:
            fields["status"] = "cancelled" if settings.cancelled else "not-converged"
            break
        if solver.advance(_GLANCE, max_steps - solver.steps):
            progress = solver.time
    fields["steps"] = solver.steps
    return find_runs(terrain, swept(), True), solver.distances()


def _balls(terrain: Terrain, state: np.ndarray, seeds: np.ndarray, radius: float) -> np.ndarray:
    """The ranges that a flood from `seeds` reaches within `radius` finest sides of them."""
    near = np.zeros(terrain.shape[-terrain.ndim :], bool)
    for p in seeds[:, 0].tolist():
        box, squares = [], np.zeros(())
        for stride, side, n in zip(
            *(part[-terrain.ndim :] for part in (terrain.strides, terrain.sides, terrain.shape)), strict=True
        ):
            x, p = divmod(p, stride)
            box.append(slice(max(x - 1 - int(radius / side), 0), min(x + math.floor(radius / side), n)))
            squares = np.add.outer(squares, ((np.arange(box[-1].start, box[-1].stop) - (x - 1)) * side) ** 2)
        near[tuple(box)] |= squares <= radius**2
    confined = state.copy()
    np.bitwise_or(terrain.inner(confined), LISTED, out=terrain.inner(confined), where=~near)
    flood = Flood(terrain, confined, seeds)
    flood.rise(0)
    return flood.swept
