import numpy as np
import pytest

from rimline.phantoms.studies import Blob, field_of


@pytest.fixture(scope="session")
def discs():
    """Two unequal discs, off centre in an image that is not square, and the blobs that they were drawn from."""
    blobs = [Blob((44.0, 50.0), 22), Blob((84.0, 128.0), 15)]
    return field_of(blobs, (120, 170), noise=0.1), blobs


@pytest.fixture(scope="session")
def drifting():
    """Six frames of a disc that moves and grows."""
    from rimline.phantoms.studies import movie_of

    return movie_of([[Blob((36.0 + i, 40.0 + 2 * i), 16 + i)] for i in range(6)], (80, 100), noise=0.1)


@pytest.fixture(scope="session")
def ball():
    """A ball of radius 14 around (9, 30, 38), on slices that are two pixels apart."""
    offsets = (np.indices((20, 56, 70)).T - (9, 30, 38)) * (2, 1, 1)
    depth = 14 - np.linalg.norm(offsets, axis=-1).T
    return np.clip(depth + 0.5, 0, 1) + np.random.default_rng(0).normal(0, 0.05, depth.shape)
