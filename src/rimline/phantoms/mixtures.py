"""Signals, images and volumes of several classes, cut from smoothed noise."""

from typing import NamedTuple

import numpy as np

#: The noise that shapes the classes is smoothed over this many pixels.
SMOOTHING = 5.0


class Labelled(NamedTuple):
    """An image, with channels last if it has several, and the true class of each pixel."""

    image: np.ndarray
    labels: np.ndarray


def smooth_labels(shape: tuple[int, ...], classes: int, seed: int = 0, smoothing: float = SMOOTHING) -> np.ndarray:
    """Smoothed white noise, cut at its quantiles into classes of equal size."""
    field = _smooth_noise(shape, seed, smoothing)
    return np.digitize(field, np.quantile(field, np.arange(1, classes) / classes)).astype(np.int8)


def gaussian_classes(
    shape: tuple[int, ...] = (64, 64, 64), classes: int = 3, separation: float = 1.5, seed: int = 0
) -> Labelled:
    """One channel with unit Gaussian noise, and class means `separation` apart."""
    labels = smooth_labels(shape, classes, seed)
    noise = np.random.default_rng([seed, 1]).standard_normal(shape, np.float32)
    return Labelled(noise + np.float32(separation) * labels, labels)


def two_sensors(size: int = 256, seed: int = 0) -> Labelled:
    """Two classes with equal means and variances, each mixing an exponential and a Gaussian source.

    In class 0 the first channel is the exponential source, and the channels' correlation is 0.6. In class 1 it is the
    Gaussian source, and the correlation is 0.3.
    """
    labels = (_smooth_noise((size, size), seed, SMOOTHING) > 0).astype(np.int8)
    random = np.random.default_rng([seed, 1])
    exponential, gaussian = random.exponential(size=labels.shape) - 1, random.standard_normal(labels.shape)
    first, other = np.where(labels == 0, [exponential, gaussian], [gaussian, exponential])
    correlation = np.where(labels == 0, 0.6, 0.3)
    second = correlation * first + np.sqrt(1 - correlation**2) * other
    return Labelled(np.stack([first, second], axis=-1).astype(np.float32), labels)


def mixed_classes(
    shape: tuple[int, ...], classes: int, channels: int = 2, separation: float = 3.0, seed: int = 0
) -> Labelled:
    """Classes that each mix sources of random families by a random matrix.

    Every channel has unit variance in every class. The first channel's means rise by `separation` from class to
    class; the other channels have the same means in a random order.
    """
    labels = smooth_labels(shape, classes, seed)
    random = np.random.default_rng([seed, 1])
    means = separation * np.array([np.arange(classes), *(random.permutation(classes) for _ in range(channels - 1))])
    draws = (
        lambda n: random.standard_normal(n),
        lambda n: random.exponential(size=n),
        lambda n: random.gamma(3, size=n),
        lambda n: random.rayleigh(size=n),
        lambda n: random.laplace(size=n),
        lambda n: random.beta(2, 4, size=n),
    )
    image = np.empty((*shape, channels), np.float32)
    for label in range(classes):
        members = labels == label
        sources = np.array([draws[i](np.count_nonzero(members)) for i in random.integers(len(draws), size=channels)])
        sources = (sources - sources.mean(axis=1, keepdims=True)) / sources.std(axis=1, keepdims=True)
        mixing = np.eye(channels) + random.uniform(-0.6, 0.6, (channels, channels))
        image[members] = (mixing / np.linalg.norm(mixing, axis=1, keepdims=True) @ sources).T + means[:, label]
    return Labelled(image, labels)


def _smooth_noise(shape: tuple[int, ...], seed: int, smoothing: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), smoothing)
