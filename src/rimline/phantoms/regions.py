"""Random spline shapes with homogeneous regions, as in the experiments of Figueiredo et al."""

from typing import NamedTuple

import numpy as np

#: Region statistics of the experiments of Figueiredo et al.: (mean, standard deviation) inside and outside.
FIG6 = ((80.0, 60.0), (160.0, 60.0))
FIG8 = ((120.0, 100.0), (120.0, 50.0))


class Phantom(NamedTuple):
    """An image, the true mask of its object, a dense polygon (row, col) of the true boundary, and a point inside."""

    image: np.ndarray
    mask: np.ndarray
    boundary: np.ndarray
    click: tuple[float, ...]


def random_boundary(size: int, seed: int, control_points: int = 11) -> np.ndarray:
    """A closed cubic spline with control points at equal angles, 0.17 to 0.42 of `size` from the image's centre."""
    from scipy.interpolate import BSpline

    angles = np.linspace(0, 2 * np.pi, control_points, endpoint=False)
    radii = np.random.default_rng(seed).uniform(0.17, 0.42, control_points) * size
    points = (size - 1) / 2 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    curve = BSpline(np.arange(-3, control_points + 4), np.vstack([points, points[:3]]), 3)
    return curve(np.linspace(0, control_points, 2000, endpoint=False))


def polygon_mask(boundary: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside a polygon, by a library's test and so independent of our rasteriser."""
    import shapely

    rows, cols = np.ogrid[: shape[0], : shape[1]]
    return shapely.contains_xy(shapely.Polygon(boundary), rows, cols)


def gaussian_regions(size: int = 256, seed: int = 0, statistics: tuple = FIG6) -> Phantom:
    """A random spline shape with Gaussian pixels; `statistics` holds (mean, deviation) inside and outside."""
    boundary = random_boundary(size, seed)
    mask = polygon_mask(boundary, (size, size))
    (mean_in, std_in), (mean_out, std_out) = statistics
    noise = np.random.default_rng([seed, 1]).standard_normal(mask.shape)
    image = np.where(mask, mean_in + std_in * noise, mean_out + std_out * noise)
    return Phantom(image.astype(np.float32), mask, boundary, (size // 2, size // 2))


def rayleigh_regions(size: int = 256, seed: int = 0, scales: tuple[float, float] = (30.0, 60.0)) -> Phantom:
    """A random spline shape with Rayleigh pixels of the given scales inside and outside."""
    boundary = random_boundary(size, seed)
    mask = polygon_mask(boundary, (size, size))
    image = np.random.default_rng([seed, 1]).rayleigh(np.where(mask, *scales))
    return Phantom(image.astype(np.float32), mask, boundary, (size // 2, size // 2))
