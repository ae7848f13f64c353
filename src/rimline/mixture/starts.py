"""First guesses at the labels, each suited to one way in which classes can differ."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.mixture.options import MAX_CLASSES

# Sides of the blocks in 1D, 2D and 3D. About ten pixels separate means under heavy noise; shapes need about fifty.
_MEAN_SIDES, _SHAPE_SIDES = (8, 3, 2), (32, 6, 4)
# Values are clipped at this quantile from each end, so that a stray one cannot claim a centre.
_TAIL = 0.002
# Values this many clipped ranges beyond the clip are far enough to be tried as a class of their own.
_FAR = 0.5
# Moments up to the third are taken of this many principal components: 19 products.
_MOMENT_COMPONENTS = 3
# Ranks are interpolated between this many quantiles.
_RANK_STEPS = 17
# Directions with less than this share of the largest variance are rounding noise.
_RANK_TOLERANCE = 1e-5
# k-means sees this many blocks, from this many seedings, for at most this many rounds.
_POINTS, _SEEDINGS, _ROUNDS = 2048, 6, 20


class Start(NamedTuple):
    """An image of labels, the side of its blocks, and whether it tells classes apart by more than their means."""

    labels: np.ndarray
    side: int
    by_shape: bool


class _View(NamedTuple):
    """Features (features, blocks) of the blocks that hold valid pixels, and each valid pixel's block."""

    features: np.ndarray
    blocks: np.ndarray
    side: int
    by_shape: bool


class Starts:
    """k-means on single pixels, on the means of small blocks, and on the moments of larger ones."""

    def __init__(self, channels: np.ndarray, valid: np.ndarray, spatial: bool) -> None:
        self._valid = valid
        values = channels.reshape(len(channels), -1).compress(valid.reshape(-1), axis=1)
        self._kinds = _kinds(values)
        #: There can be no more classes than distinct values.
        self.most_classes = MAX_CLASSES + 1 if self._kinds is None else int(self._kinds.max()) + 1
        tail = int(_TAIL * values.shape[1])
        low, high = np.sort(values)[:, [tail, -1 - tail]].T[..., None]
        clipped = values.clip(low, high)
        self._far = (np.abs(values - clipped) > _FAR * (high - low)).any(axis=0)
        clipped -= clipped.mean(axis=1, keepdims=True)
        clipped /= np.where(high > low, clipped.std(axis=1, keepdims=True, dtype=float), np.inf)
        moments = _whitened(_products(_ranks(_whitened(clipped)[:_MOMENT_COMPONENTS])))

        mean_side, shape_side = (sides[valid.ndim - 1] if spatial else 1 for sides in (_MEAN_SIDES, _SHAPE_SIDES))
        self._views = [self._view(clipped, mean_side, False), self._view(moments, shape_side, True)]
        if spatial:
            self._views += [self._view(clipped, 1, False), self._view(clipped, shape_side, False)]

    def __call__(self, classes: int, random: np.random.Generator) -> Iterator[Start]:
        """Guesses with up to `classes` classes; there are fewer where the features take too few values."""
        if classes == 1 or classes >= self.most_classes:
            labels = 0 if classes == 1 else self._kinds
            yield self._start(labels, self._views[0])
            return
        for view in self._views:
            yield self._start(_k_means(view.features, classes, random)[view.blocks], view)
        if self._far.any():
            view = self._views[0]
            bulk = _k_means(view.features, classes - 1, random)[view.blocks]
            yield self._start(np.where(self._far, classes - 1, bulk), view)

    def split(self, labels: np.ndarray, label: int, random: np.random.Generator) -> Start:
        """The guess that divides one class of `labels` in two by its values."""
        labels, view = labels[self._valid], self._views[0]
        members = np.flatnonzero(labels == label)
        if len(members):
            halves = _k_means(view.features.take(view.blocks[members], axis=1), 2, random)
            labels[members[halves == 1]] = labels.max() + 1
        return self._start(labels, view)

    def _start(self, labels: Any, view: _View) -> Start:
        image = np.zeros(self._valid.shape, np.int8)
        image[self._valid] = labels
        return Start(image, view.side, view.by_shape)

    def _view(self, features: np.ndarray, side: int, by_shape: bool) -> _View:
        if side == 1:
            return _View(features, np.arange(features.shape[1]), side, by_shape)
        ranges = [np.arange(n) // side for n in self._valid.shape]
        blocks = np.ravel_multi_index(np.ix_(*ranges), [axis[-1] + 1 for axis in ranges])[self._valid]
        counts = np.bincount(blocks)
        filled = counts > 0
        means = np.array([np.bincount(blocks, feature)[filled] for feature in features]) / counts[filled]
        if by_shape:
            means = _between_blocks(means)
        return _View(means.astype(np.float32), (np.cumsum(filled) - 1)[blocks], side, by_shape)


def _kinds(values: np.ndarray) -> np.ndarray | None:
    """Each pixel's place among the distinct columns of `values`, or None if they outnumber any classes."""
    if any(len(np.unique(channel)) > MAX_CLASSES for channel in values):
        return None
    return np.unique(values, axis=1, return_inverse=True)[1].reshape(-1)


def _whitened(features: np.ndarray) -> np.ndarray:
    """Principal components of unit variance, the strongest first. There is always at least one."""
    features = features - features.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh((features @ features.T).astype(float) / features.shape[1])
    kept = np.flatnonzero(variances > _RANK_TOLERANCE * variances[-1])[::-1]
    return (axes[:, kept] / np.sqrt(variances[kept])).T.astype(np.float32) @ features if len(kept) else features[:1]


def _between_blocks(means: np.ndarray) -> np.ndarray:
    """Principal components of blocks' `means`, each scaled by its variance: mere noise, the weakest, drops back."""
    means = means - means.mean(axis=1, keepdims=True)
    covariance = means @ means.T
    return covariance @ means / max(covariance.trace(), np.finfo(np.float32).tiny)


def _ranks(components: np.ndarray) -> np.ndarray:
    """About the rank of each value in its row, from −1 to 1, so that neither a long tail nor a wide class dominates."""
    steps = np.linspace(-1, 1, _RANK_STEPS)
    knots = np.sort(components)[:, np.linspace(0, components.shape[1] - 1, _RANK_STEPS).astype(int)]
    return np.array([np.interp(row, at, steps) for row, at in zip(components, knots, strict=True)], np.float32)


def _products(components: np.ndarray) -> np.ndarray:
    """All products of one, two and three of the components."""
    products: dict[tuple[int, ...], np.ndarray] = {(i,): component for i, component in enumerate(components)}
    for degree in (2, 3):
        for factors in combinations_with_replacement(range(len(components)), degree):
            products[factors] = products[factors[:-1]] * components[factors[-1]]
    return np.array(list(products.values()))


def _k_means(features: np.ndarray, classes: int, random: np.random.Generator) -> np.ndarray:
    """The cluster of each column of `features`, from the best of several seedings."""
    n = features.shape[1]
    points = features.take(random.choice(n, min(n, _POINTS), replace=False), axis=1)
    centres = np.empty((_SEEDINGS, classes, len(features)), np.float32)
    spreads = [_lloyd(points, random.random(classes), _ROUNDS, seeding) for seeding in centres]
    labels = np.empty(n, np.int32)
    _assign(np.ascontiguousarray(features), centres[np.argmin(spreads)], classes, labels, np.empty(n, np.float32))
    return labels


@kernel
def _assign(points: np.ndarray, centres: np.ndarray, classes: int, labels: np.ndarray, nearest: np.ndarray) -> float:
    """Write each point's nearest among the first `classes` centres and its squared distance; return their sum."""
    n = len(labels)
    distances, total = np.empty(n, np.float32), 0.0
    for k in range(classes):
        for t in range(n):
            distances[t] = 0
        for f in range(len(points)):
            feature, centre = points[f], centres[k, f]
            for t in range(n):
                distances[t] += (feature[t] - centre) * (feature[t] - centre)
        for t in range(n):
            if k == 0 or distances[t] < nearest[t]:
                labels[t], nearest[t] = k, distances[t]
    for t in range(n):
        total += nearest[t]
    return total


@kernel
def _lloyd(points: np.ndarray, uniforms: np.ndarray, rounds: int, centres: np.ndarray) -> float:
    """Seed `centres` as k-means++ does, move them by Lloyd's rounds, and return the sum of squared distances."""
    (features, n), classes = points.shape, len(centres)
    labels, nearest = np.empty(n, np.int32), np.empty(n, np.float32)
    for t in range(n):
        nearest[t] = 1
    spread = float(n)
    for k in range(classes):
        t, left = 0, uniforms[k] * spread - nearest[0]
        while left > 0 and t < n - 1:
            t += 1
            left -= nearest[t]
        for f in range(features):
            centres[k, f] = points[f, t]
        spread = _assign(points, centres, k + 1, labels, nearest)
    for _ in range(rounds):
        sums = np.zeros((classes, features + 1))
        for t in range(n):
            sums[labels[t], features] += 1
            for f in range(features):
                sums[labels[t], f] += points[f, t]
        for k in range(classes):
            for f in range(features if sums[k, features] else 0):
                centres[k, f] = sums[k, f] / sums[k, features]
        before, spread = spread, _assign(points, centres, classes, labels, nearest)
        if spread >= 0.999 * before:
            break
    return spread
