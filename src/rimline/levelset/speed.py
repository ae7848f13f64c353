"""The stopping functions g of φ_t + g (1 − εκ) |∇φ| = 0."""

from typing import NamedTuple

import numpy as np

from rimline.levelset.terrain import Terrain, gradient_magnitude

#: The paper's own model (3.6), and those it compares with: 2.1, 2.4 and 2.5.
STOPS = ("binary", "soft", "geodesic", "linear")


class Speed(NamedTuple):
    """A speed g (push − curvature κ) − doublet ∇g · N along the outward normal, in finest sides.

    g is `stopping`, in the terrain's layout. If that is empty, g is `on_edge` at edge pixels and 1 elsewhere.
    """

    curvature: float
    stopping: np.ndarray = np.empty(0, np.float32)
    on_edge: float = 0.0
    doublet: float = 0.0
    push: float = 1.0


def speed_of(stop: str, terrain: Terrain, threshold: float, curvature: float, gamma: float) -> Speed:
    """`threshold` and `curvature` are physical. A threshold of 1 gives equation 2.3 as printed, with m = 2."""
    curvature /= terrain.unit
    if stop == "binary":
        return Speed(curvature, on_edge=1 - gamma)
    steepness = gradient_magnitude(terrain)
    if stop == "linear":
        least, most = terrain.inner(steepness).min(), terrain.inner(steepness).max()
        return Speed(curvature, np.clip((most - steepness) / (most - least), 0, 1) if most > least else steepness + 1)
    with np.errstate(over="ignore"):
        stopping = 1 / (1 + (steepness / terrain.steepness(threshold)) ** 2)
    # Equation 2.4, divided by its ν = 1 / ε.
    return Speed(curvature, stopping, doublet=curvature if stop == "geodesic" else 0.0)
