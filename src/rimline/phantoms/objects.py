"""Objects of given shapes in awkward settings. None of these scenes is used to fit the proposal network."""

from typing import Any

import numpy as np

from rimline.phantoms.regions import Phantom, polygon_mask

_SUBPIXELS = 4  # per axis, for the share of a pixel that a shape covers


def ellipse(centre: Any, radii: Any, turn: float = 0.0) -> np.ndarray:
    """A dense polygon; `radii` is one number or (rows, cols) before turning."""
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * radii
    return centre + points @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


def awkward_shape(name: str) -> tuple[np.ndarray, tuple[float, float]]:
    """The polygon of a "neck", "spike", "s", "c" or "square" that fits a 160 × 200 image, and a point inside."""
    import shapely

    t = np.linspace(-1, 1, 100)
    bend = np.column_stack([80 - 50 * np.cos(2.3 * t), 100 + 55 * np.sin(2.3 * t)])
    wave = np.column_stack([80 + 55 * t, 100 - 32 * np.sin(3.6 * t)])
    discs = shapely.MultiPoint([(70, 55), (88, 140)]).buffer(28)
    shape, click = {
        "neck": (discs.union(shapely.LineString([(70, 55), (88, 140)]).buffer(4)), (70, 55)),
        "spike": (shapely.Point(85, 70).buffer(36).union(shapely.Polygon([(70, 90), (60, 170), (88, 95)])), (85, 70)),
        "s": (shapely.LineString(wave).buffer(10), (80, 100)),
        "c": (shapely.LineString(bend).buffer(9), (30, 100)),
        "square": (shapely.box(40.3, 55.6, 115.3, 150.6), (70, 90)),
    }[name]
    return np.array(shapely.segmentize(shape, 0.5).exterior.coords)[:-1], click


def coverage(boundary: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The share of each pixel that lies inside a polygon."""
    fine = polygon_mask((boundary + 0.5) * _SUBPIXELS - 0.5, (shape[0] * _SUBPIXELS, shape[1] * _SUBPIXELS))
    return fine.reshape(shape[0], _SUBPIXELS, shape[1], _SUBPIXELS).mean(axis=(1, 3))


def painted(
    boundary: np.ndarray, click: Any, shape: tuple[int, int] = (160, 200), *, noise: float = 8.0, seed: int = 0
) -> Phantom:
    """A shape of level 150 on 50, with partial pixels at its edge and white noise."""
    image = 50 + 100 * coverage(boundary, shape) + np.random.default_rng(seed).normal(0, noise, shape)
    return Phantom(image, polygon_mask(boundary, shape), boundary, tuple(click))


SETTINGS = ("blurred", "shaded", "speckled", "cluttered", "large", "open-sided", "touching", "annotated")


def in_setting(setting: str, seed: int = 0) -> Phantom:
    """A random oval in one of the `SETTINGS`, 192 × 224 pixels."""
    from scipy.ndimage import gaussian_filter

    rng, shape = np.random.default_rng([seed, SETTINGS.index(setting)]), (192, 224)
    centre = np.divide(shape, 2) + rng.uniform(-10, 10, 2)
    radii = rng.uniform(62, 74, 2) if setting == "large" else rng.uniform(22, 38, 2)
    boundary = ellipse(centre, radii, rng.uniform(0, np.pi))
    level, (rows, cols) = coverage(boundary, shape), np.ogrid[: shape[0], : shape[1]]
    edge = boundary[rng.integers(len(boundary))]

    def smooth_noise(sigma: float) -> np.ndarray:
        field = gaussian_filter(rng.standard_normal(shape), sigma)
        return field / field.std()

    if setting == "blurred":
        level = gaussian_filter(level, 2.0)
    elif setting == "shaded":
        level = (level + 0.5) * np.exp((cols - centre[1]) / 120) + (rows - centre[0]) / 100
    elif setting == "speckled":
        level = (1.5 - level) * np.hypot(smooth_noise(1.0), smooth_noise(1.0))
    elif setting in ("cluttered", "large"):
        tissues = 0.5 * (smooth_noise(9) > 0.5) - 0.4 * (smooth_noise(6) > 0.8)
        level = level + (1 - level) * tissues + 0.06 * smooth_noise(2)
    elif setting == "open-sided":
        level = np.maximum(level, np.minimum(1.5 * np.exp(-((rows - edge[0]) ** 2 + (cols - edge[1]) ** 2) / 250), 1))
    elif setting == "touching":
        outwards = (edge - centre) / np.linalg.norm(edge - centre)
        level = np.maximum(level, coverage(ellipse(edge + 23 * outwards, 26), shape))
    elif setting == "annotated":  # burnt-in crosses on the boundary, a dotted line across it, and black padding
        for row, col in boundary[::180].astype(int):
            level[row, col - 4 : col + 5] = level[row - 4 : row + 5, col] = 2.0
        level[int(centre[0]) + 6, 40:180:4] = 2.0
    image = 50 + 100 * level + rng.normal(0, 6, shape)
    if setting == "annotated":
        image[:, : int(boundary[:, 1].min()) - 8] = 0
    return Phantom(
        image, polygon_mask(boundary, shape), boundary, tuple(centre + rng.uniform(-0.3, 0.3, 2) * radii.min())
    )
