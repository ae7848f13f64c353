"""The intensities of an object and of its surroundings in one slice, by which other slices are judged."""

import numpy as np

from rimline.proposals.planes import binned
from rimline.proposals.views import View
from rimline.scene import Pixels, Scene
from rimline.snake.sighting import Sighting, sampled, smoothed

_RING = 10.0  # cells of surroundings
_BINS = 12  # each holds the same share of the two sides together
_RARE = 0.02 / _BINS  # added to each bin's share, which bounds the log-odds at about 4.6
_TELLING = 0.3  # nats per pixel; with less, intensity says nothing about the object
_LEAST_SHARE = 0.5  # of the first slice's mean log-odds inside; below this the object has ended


class Look:
    """Histograms of the two sides along the line between their means. `inside` and `outside` are (channels, n)."""

    def __init__(self, inside: np.ndarray, outside: np.ndarray, units: Pixels) -> None:
        self._offset, self._scale = units.offset, units.scale
        difference, variance = inside.mean(axis=1) - outside.mean(axis=1), inside.var(axis=1) + outside.var(axis=1)
        self._direction = difference / (variance + 1e-4 * difference**2 + 1e-30)
        sides = [self._direction @ side for side in (inside, outside)]
        both = np.concatenate([np.quantile(side, np.linspace(0, 1, 16 * _BINS)) for side in sides])
        self._edges = np.quantile(both, np.arange(1, _BINS) / _BINS)
        own, other = (np.bincount(np.searchsorted(self._edges, side), minlength=_BINS) / len(side) for side in sides)
        self._odds = np.log((own + _RARE) / (other + _RARE)).astype(np.float32)
        self._typical = float(own @ self._odds)

    @classmethod
    def of(cls, seen: Sighting) -> "Look | None":
        """None if intensity does not tell the object from its surroundings."""
        pixels = sampled(seen.scene, seen.view)
        values = smoothed(pixels.values).astype(float)
        inside, outside = seen.sides(values, _RING)
        look = cls(inside, outside, pixels) if inside.size and outside.size else None
        return look if look and look._typical > _TELLING else None

    def log_odds(self, scene: Scene, view: View) -> np.ndarray:
        """For each cell of a view, that it is inside."""
        values, offset, scale = sampled(scene, view)
        along = np.einsum("c,cij->ij", self._direction * (scale / self._scale), smoothed(values))
        along += self._direction @ (offset / self._scale - self._offset / self._scale)
        return binned(np.where(np.isnan(along), 0, self._odds[np.searchsorted(self._edges, along)]), 1, 1)

    def fits(self, seen: Sighting) -> bool:
        inside = self.log_odds(seen.scene, seen.view)[seen.depth > 0]
        return bool(inside.sum() > _LEAST_SHARE * self._typical * len(inside))
