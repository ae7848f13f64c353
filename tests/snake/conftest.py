import numpy as np
import pytest
import shapely

from rimline.phantoms.objects import ellipse, painted


@pytest.fixture(scope="session")
def oval():
    """Off-centre in a non-square image, so that swapped axes show."""
    return painted(ellipse((62.3, 121.6), (24, 41), 0.3), (60, 118))


@pytest.fixture(scope="session")
def distances():
    """From 200 points of an outline's curve to a true boundary."""
    return lambda found, truth: shapely.distance(shapely.points(found.curve.sample(200)), shapely.LinearRing(truth))


@pytest.fixture(scope="session")
def overlap():
    return lambda a, b: 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))
