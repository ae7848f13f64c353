"""Scenes for moving fronts in 2D and 3D, most of them from the experiments of Wang and Ghosh."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

#: A signed distance, negative inside, as a function of one broadcastable array of coordinates per axis.
Shape = Callable[..., np.ndarray]

#: Noise that puts a level of 255 at 12.7 dB, as in Fig. 5.
NOISE_12_7_DB = 59.1
#: A voxel of a clinical scan with thick slices, in mm.
THICK_SLICES = (5.0, 0.7, 0.7)
# Shapes sit off the centre and off the grid, so that no symmetry hides an error.
_CENTRE = (0.487, 0.523, 0.507)


class FrontPhantom(NamedTuple):
    """An image, the true mask, a point in each piece, and the true signed distance as a function of coordinates."""

    image: np.ndarray
    mask: np.ndarray
    clicks: list[tuple[int, ...]]
    shape: Shape

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Signed distance from each of (n, ndim) `points` to the true boundary."""
        return self.shape(*np.asarray(points, float).T)


def ball(centre: tuple[float, ...] | np.ndarray, radius: float) -> Shape:
    """A disc or a ball."""
    return lambda *axes: np.sqrt(sum((x - c) ** 2 for x, c in zip(axes, centre, strict=True))) - radius


def draw(
    shape: Shape, size: tuple[int, ...], clicks: list, level: float = 100.0, noise: float = 0.0, seed: int = 0
) -> FrontPhantom:
    """`shape` at intensity `level` on 0, with partly covered pixels at its boundary and Gaussian noise."""
    image, mask = np.empty(size, np.float32), np.empty(size, bool)
    random = np.random.default_rng(seed)
    others = np.ogrid[tuple(slice(n) for n in size[1:])]
    for index in range(size[0]):  # by slices, so that a large volume needs no temporaries
        distance = shape(index, *others)
        mask[index] = distance < 0
        image[index] = level * np.clip(0.5 - distance, 0, 1)
        if noise:
            image[index] += noise * random.standard_normal(size[1:], np.float32)
    return FrontPhantom(image, mask, [tuple(round(float(x)) for x in click) for click in clicks], shape)


def ramp_disc(size: int = 256, width: int = 7) -> FrontPhantom:
    """Fig. 1: a disc of 100 on 0, blurred by a box filter `width` pixels wide."""
    from scipy.ndimage import uniform_filter

    centre = _centre(size, 2)
    sharp = draw(ball(centre, 0.3 * size), (size, size), [centre])
    return sharp._replace(image=uniform_filter(sharp.image, width))


def annulus(size: int = 256, noise: float = NOISE_12_7_DB, seed: int = 0) -> FrontPhantom:
    """Fig. 5: a ring of 255 on 0."""
    centre = _centre(size, 2)
    circle = ball(centre, 0.26 * size)
    click = centre + np.array([0, 0.26 * size])
    return draw(lambda *axes: np.abs(circle(*axes)) - 0.1 * size, (size, size), [click], 255.0, noise, seed)


def two_blobs(size: int = 256, ndim: int = 2, noise: float = 10.0, seed: int = 0) -> FrontPhantom:
    """Two discs or balls of 100 on 0, with a click in each."""
    centres = np.array([(0.353, 0.291, 0.457), (0.641, 0.713, 0.539)])[:, :ndim] * size
    large, small = ball(centres[0], 0.2 * size), ball(centres[1], 0.15 * size)
    return draw(lambda *axes: np.minimum(large(*axes), small(*axes)), (size,) * ndim, list(centres), 100, noise, seed)


def sphere(size: int = 128, noise: float = 10.0, seed: int = 0) -> FrontPhantom:
    """A ball of 100 on 0."""
    centre = _centre(size, 3)
    return draw(ball(centre, 0.3 * size), (size,) * 3, [centre], 100.0, noise, seed)


def torus(size: int = 128, noise: float = 10.0, seed: int = 0) -> FrontPhantom:
    """A solid torus of 100 on 0, around the first axis."""
    centre = _centre(size, 3)
    circle = ball(centre[1:], 0.26 * size)

    def shape(z: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.hypot(z - centre[0], circle(y, x)) - 0.11 * size

    return draw(shape, (size,) * 3, [centre + np.array([0, 0, 0.26 * size])], 100.0, noise, seed)


def ventricles(size: int = 128, noise: float = 6.0, seed: int = 0) -> FrontPhantom:
    """In place of Fig. 7: a round left ventricle and a crescent right one, with a wall between them."""
    left, bite = (ball((0.5 * size, 0.61 * size), radius * size) for radius in (0.15, 0.25))
    right = ball((0.48 * size, 0.39 * size), 0.21 * size)
    clicks = [(0.5 * size, 0.61 * size), (0.48 * size, 0.27 * size)]

    def shape(*axes: np.ndarray) -> np.ndarray:
        return np.minimum(left(*axes), np.maximum(right(*axes), -bite(*axes)))

    return draw(shape, (size, size), clicks, 100.0, noise, seed)


def thick_slice_ball(radius: float = 15.0, offset: float = 0.3, noise: float = 3.0, seed: int = 0) -> FrontPhantom:
    """A ball of 100 on 0 in `THICK_SLICES`, its centre `offset` slices off the grid. Its `distance` is in mm."""
    size = tuple(int(2 * (radius + 12) / side) + 1 for side in THICK_SLICES)
    centre = np.array(size) // 2 + np.array([offset, 0.2, -0.4])
    in_mm = ball(centre * THICK_SLICES, radius)

    def shape(*axes: np.ndarray) -> np.ndarray:
        return in_mm(*(x * side for x, side in zip(axes, THICK_SLICES, strict=True)))

    z, y, x = np.ogrid[: size[0], : size[1], : size[2]]
    through_slice = (np.arange(21) - 10) / 21
    image = np.mean([100 * np.clip(0.5 - shape(z + dz, y, x) / THICK_SLICES[1], 0, 1) for dz in through_slice], axis=0)
    image += noise * np.random.default_rng(seed).standard_normal(size)
    return FrontPhantom(image.astype(np.float32), shape(z, y, x) < 0, [tuple(n // 2 for n in size)], shape)


def _centre(size: int, ndim: int) -> np.ndarray:
    return np.array(_CENTRE[:ndim]) * size
