import numpy as np
import pytest


@pytest.fixture(scope="session")
def error():
    """Mean distance of a front's contours or mesh from a phantom's true boundary."""

    def measure(phantom, front):
        points = np.vstack(front.contours) if front.ndim == 2 else front.mesh.vertices
        return np.abs(phantom.distance(points)).mean()

    return measure


@pytest.fixture(scope="session")
def dice():
    return lambda a, b: 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))
