"""Fields of many objects, and sequences of one. Objects have a contrast of about 1, in which `noise` is given."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_WAVES = np.array([2, 3, 4])  # the harmonics by which a blob departs from a disc
_TRIES = 200  # per cell, to find it a free place


class Field(NamedTuple):
    """An image, its true `labels` (0 outside, i + 1 in object i), and a point inside each object."""

    image: np.ndarray
    labels: np.ndarray
    clicks: np.ndarray


class Movie(NamedTuple):
    """`frames` with the true `masks` and `areas` of one object, and a point inside it on frame number `frame`."""

    frames: np.ndarray
    masks: np.ndarray
    areas: np.ndarray
    click: tuple[float, float]
    frame: int


class Blob(NamedTuple):
    """A shape whose distance from `centre` is `radius` · (1 + Σ Re(wave · exp(i·k·angle))), for k = 2, 3, 4."""

    centre: Any
    radius: float
    waves: Any = (0, 0, 0)
    level: float = 1.0

    @property
    def area(self) -> float:
        return math.pi * self.radius**2 * (1 + float(np.sum(np.abs(self.waves) ** 2)) / 2)

    def depth(self, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], np.ndarray]:
        """A window around the blob, and how far inside it each pixel there lies, measured towards the centre."""
        reach = self.radius * (1 + float(np.sum(np.abs(self.waves)))) + 2
        ends = np.clip(np.add(self.centre, [[-reach], [reach + 1]]), 0, shape).astype(int)
        rows, cols = (np.arange(*end) - middle for end, middle in zip(ends.T, self.centre, strict=True))
        offsets = rows[:, None] + 1j * cols
        ripple = (np.exp(1j * np.angle(offsets)[..., None] * _WAVES) @ np.asarray(self.waves, complex)).real
        return tuple(slice(*end) for end in ends.T), self.radius * (1 + ripple) - np.abs(offsets)


def field_of(blobs: Sequence[Blob], shape: tuple[int, int], noise: float = 0.1, seed: int = 0) -> Field:
    """Blobs on a dark ground. Where two would overlap, each pixel belongs to the one that it lies deeper in."""
    deepest, level, labels = np.full(shape, -1.0, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    for label, blob in enumerate(blobs, 1):
        window, depth = blob.depth(shape)
        won = depth > deepest[window]
        deepest[window][won], level[window][won], labels[window][won] = depth[won], blob.level, label
    grain = np.random.default_rng([seed, 1]).standard_normal(shape, np.float32)
    image = level * np.clip(deepest + 0.5, 0, 1) + np.float32(noise) * grain
    return Field(image, labels * (deepest > 0), np.array([blob.centre for blob in blobs], float).reshape(-1, 2))


def touching_discs(radii: tuple[float, float] = (30, 24), press: float = 4, noise: float = 0.2, seed: int = 0) -> Field:
    """Two discs of one brightness, `press` pixels closer than touching, with no edge between them."""
    rng = np.random.default_rng(seed)
    size, angle = math.ceil(3 * sum(radii)), rng.uniform(0, 2 * math.pi)
    middle, direction = size / 2 + rng.uniform(-1, 1, 2), np.array([math.cos(angle), math.sin(angle)])
    blobs = [Blob(middle + side * (r - press / 2) * direction, r) for side, r in zip((-1, 1), radii, strict=True)]
    return field_of(blobs, (size, size), noise, seed)


def cells(size: int = 512, count: int = 30, radius: float = 20, noise: float = 0.1, seed: int = 0) -> Field:
    """Cells of 0.7 to 1.3 times `radius` that vary in shape and brightness. Every third is pressed against another.

    The clicks lie up to a third of the radius off the centres.
    """
    rng = np.random.default_rng(seed)
    centres, radii = np.empty((count, 2)), radius * rng.uniform(0.7, 1.3, count)
    for i, own in enumerate(radii):
        for _ in range(_TRIES):
            centres[i] = rng.uniform(own, size - own, 2)
            if i % 3 == 2:
                other, angle = rng.integers(i), rng.uniform(0, 2 * math.pi)
                centres[i] = centres[other] + 0.92 * (own + radii[other]) * np.array([math.cos(angle), math.sin(angle)])
            free = (np.hypot(*(centres[:i] - centres[i]).T) > 0.9 * (own + radii[:i])).all()
            if free and own <= centres[i].min() and centres[i].max() <= size - own:
                break
        else:
            raise ValueError(f"count={count} cells of radius {radius:g} do not fit in size={size}; ask for fewer")
    waves = rng.normal(0, 0.12 / _WAVES, (count, 3)) * np.exp(2j * math.pi * rng.random((count, 3)))
    blobs = [Blob(*each) for each in zip(centres, radii, waves, rng.uniform(0.7, 1.3, count), strict=True)]
    scene = field_of(blobs, (size, size), noise, seed)
    return scene._replace(clicks=np.rint(centres + radii[:, None] * rng.uniform(-0.23, 0.23, (count, 2))))


def movie_of(
    scenes: Sequence[Sequence[Blob]], shape: tuple[int, int], frame: int = 0, noise: float = 0.2, seed: int = 0
) -> Movie:
    """One frame for each list of blobs. The first of each list is the object; with a radius of 0 it is absent."""
    frames, masks = np.empty((len(scenes), *shape), np.float32), np.zeros((len(scenes), *shape), bool)
    for i, blobs in enumerate(scenes):
        frames[i], labels, _ = field_of([blob for blob in blobs if blob.radius], shape, noise, seed * len(scenes) + i)
        masks[i] = (labels == 1) & (blobs[0].radius > 0)
    row, col = scenes[frame][0].centre
    return Movie(frames, masks, np.array([blobs[0].area for blobs in scenes]), (float(row), float(col)), frame)


def beating(frames: int = 100, size: int = 256, period: float = 25, noise: float = 0.4, seed: int = 0) -> Movie:
    """A lobed shape that wanders, turns, and contracts to 40% of its area once every `period` frames."""
    rng = np.random.default_rng(seed)
    waves, phase = 0.25 / _WAVES * np.exp(2j * math.pi * rng.random(3)), rng.uniform(0, 2 * math.pi, 2)
    scenes = []
    for time in np.arange(frames) * 2 * math.pi / period:
        squeeze = (1 - math.cos(time)) / 2
        centre = size * (0.5 + 0.15 * np.sin(time * np.array([0.31, 0.47]) + phase))
        turned = waves * np.exp(0.1j * time * _WAVES) * (1 + 0.3 * squeeze)
        scenes.append([Blob(centre, size * 0.19 * (1 - 0.37 * squeeze), turned)])
    return movie_of(scenes, (size, size), 0, noise, seed)


def ball(
    slices: int = 40, size: int = 96, radius: float = 28, step: float = 2, noise: float = 0.2, seed: int = 0
) -> Movie:
    """Slices `step` pixels apart through a ball that lies near the middle of the stack."""
    shift = np.random.default_rng(seed).uniform(-0.5, 0.5, 3)
    heights = (np.arange(slices) - slices // 2 + shift[0]) * step
    radii = np.sqrt(np.maximum(radius**2 - heights**2, 0))
    return movie_of([[Blob(size / 2 + shift[1:], r)] for r in radii], (size, size), slices // 2, noise, seed)
