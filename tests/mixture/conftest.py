import numpy as np
import pytest

from rimline.phantoms.mixtures import gaussian_classes, mixed_classes


@pytest.fixture(scope="session")
def three_classes():
    """Not square, so that swapped axes show."""
    return gaussian_classes((72, 100), classes=3, separation=3.0, seed=1)


@pytest.fixture(scope="session")
def three_channels():
    return mixed_classes((64, 80), classes=3, channels=3, separation=2.0, seed=2)


@pytest.fixture(scope="session")
def disc():
    rows, cols = np.ogrid[:90, :120]
    return np.hypot(rows - 35, cols - 70) < 22
