"""The corpus's CC0 images, varied so that the network learns outlines and not cases."""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
from scenes import Scene, quantise
from shapes import SIZE, field, log_uniform

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from harness import CC0_SETS, is_held_out

_SIDE = 288
# Sets whose typical level is empty ground. In a section through a body it may be an organ.
_WITH_GROUND = ("dermoscopy", "nuclei")


def load_sets(corpus, without):
    return [_load(corpus, name) for name in CC0_SETS if name != without]


def _load(corpus, name):
    """The image, mask and empty ground of each case of a set that may be fitted on."""
    folder, cases = Path(corpus) / name, []
    with (folder / "cases.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            if not is_held_out(row["case"]):
                pair = [cv2.imread(str(folder / row[key]), cv2.IMREAD_UNCHANGED) for key in ("image", "mask")]
                if max(pair[1].shape) > 700:
                    pair = [cv2.resize(a, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA) for a in pair]
                cases.append((*pair, _ground(*pair) * (name in _WITH_GROUND)))
    return cases


def _ground(image, mask):
    """Where the image is at its median level, away from anything else."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5).reshape(*mask.shape, -1)
    distance = np.linalg.norm(smooth - np.median(smooth, axis=(0, 1)), axis=2)
    return cv2.erode(np.uint8((distance < 0.15 * distance[mask > 0].mean()) & (mask == 0)), np.ones((9, 9)))


def backdrop(rng, image):
    """A random square of an image, at the size of a scene."""
    side = int(min(image.shape[:2]) * rng.uniform(0.45, 1))
    top, left = (rng.integers(n - side + 1) for n in image.shape[:2])
    square = cv2.resize(image[top : top + side, left : left + side], (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    return np.rot90(square.reshape(SIZE, SIZE, -1).astype(np.float32) ** rng.uniform(0.6, 1.1), rng.integers(4)) * 0.01


def vary(rng, image, mask, ground):
    """A turned, stretched, bent and re-exposed copy of a case."""
    rows, cols = np.nonzero(mask)
    radius = np.sqrt(len(rows) / np.pi)
    zoom = min(log_uniform(rng, 0.6, 1.8), 90 / radius) if radius < 40 else log_uniform(rng, 25, 95) / radius
    turn = rng.uniform(0, 7) if radius < 40 or rng.random() < 0.4 else 0.0
    stretch = np.exp(rng.normal(0, 0.15))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [stretch, 1 / stretch] / zoom
    size = np.clip(np.array(mask.shape) * zoom, 64, _SIDE).astype(int)
    grid = np.mgrid[: size[0], : size[1]] - (size * rng.uniform(0.42, 0.58, 2))[:, None, None]
    where = np.tensordot(linear, grid, 1) + np.array([rows.mean(), cols.mean()])[:, None, None]
    for axis in where:
        axis += field(rng, radius * zoom * 0.7, shape=axis.shape) * radius * rng.uniform(0, 0.13)
    y, x = where.astype(np.float32)
    border = cv2.BORDER_REPLICATE if rng.random() < 0.7 else cv2.BORDER_REFLECT
    image = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=border).reshape(*size, -1).astype(np.float32) / 255
    mask = np.uint8(cv2.remap(mask, x, y, cv2.INTER_LINEAR) > 127)
    blank = cv2.remap(ground, x, y, cv2.INTER_NEAREST, borderMode=border) > 0
    image = (image + 0.01) ** log_uniform(rng, 0.6, 1.6)
    if image.shape[2] > 1:
        mix = np.eye(3) + rng.normal(0, 0.3, (3, 3)) if rng.random() < 0.6 else rng.dirichlet(np.ones(3))[:, None]
        image = image @ mix.astype(np.float32)
    contrast = np.abs(image[mask > 0].mean(axis=0) - image.mean(axis=(0, 1))).mean() if mask.any() else 0
    for scale, top in ((0.6, 0.3), (radius * zoom * log_uniform(rng, 0.03, 2), 0.3)):
        if rng.random() < 0.6:
            noise = field(rng, scale, rng.integers(3), rng.integers(4), mask.shape)[..., None]
            image = image + noise * np.float32(contrast * log_uniform(rng, 0.03, top))
    return Scene(
        quantise(image),
        [mask] if mask.sum() >= 8 else [],
        blank if blank.mean() > 0.15 and rng.random() < 0.45 else None,
    )
