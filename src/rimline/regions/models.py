"""Models of a homogeneous region, behind one interface.

A model turns pixels into a few features, such that the log-density of a pixel is a quadratic form in
x = (1, features), up to a term that is the same for all regions. Fitting a region then needs only its sums of x·xᵀ.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rimline.records import Record

MODELS = ("auto", "gaussian", "rayleigh", "poisson", "gamma", "generalised")

# No deviation is taken as less than this share of the values' spread: exact data would give log 0.
_FINEST = 0.02
# Regions less skewed than this are Gaussian for our purposes, and the other models are not tried.
_LEAST_SKEW = 0.12
_LEAST_UNIT = 1e-7  # of normalised values, which hold no finer detail; dividing by less could overflow
_MAX_COUNT = 1000  # above this, counts are Gaussian


@dataclass(frozen=True, eq=False)
class Region(Record):
    """A fitted region. `mean` and `std` are in the image's units, one per channel if it has several.

    `parameters` are those of the model `name`, which describes sign · (intensity − origin) where it has an origin.
    """

    name: str
    mean: Any
    std: Any
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Samples:
    """Normalised pixels (channels, n) of two regions; the true value is `value * scale + offset`."""

    inside: np.ndarray
    outside: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    @property
    def both(self) -> np.ndarray:
        return np.concatenate([self.inside, self.outside], axis=1)


class Model:
    """Base of the models."""

    name: str
    n_parameters: int  # of both regions

    def features(self, values: np.ndarray) -> np.ndarray:
        """The float32 features (n, ...) of normalised pixels (channels, ...)."""
        raise NotImplementedError

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        """The matrix Q of the best-fitting log-density xᵀQx, from a region's sums of x·xᵀ."""
        raise NotImplementedError

    def region(self, moments: np.ndarray, inside: bool) -> Any:
        """The fit as a user sees it."""
        raise NotImplementedError

    def shared_log_density(self, features: np.ndarray) -> float:
        """The part of the log-density of these pixels that `form` leaves out."""
        return 0.0

    def code_length(self, samples: Samples) -> float:
        """Nats for the samples and the parameters."""
        length = self.n_parameters / 2 * math.log(samples.inside.shape[1] + samples.outside.shape[1])
        for values, inside in ((samples.inside, True), (samples.outside, False)):
            features = self.features(values)
            moments = moments_of(features)
            length -= float(np.vdot(self.form(moments, inside), moments)) + self.shared_log_density(features)
        return length


def saving(model: Model, inside: np.ndarray, outside: np.ndarray) -> float:
    """Nats by which two regions with these moments describe their pixels more briefly than one."""
    both = inside + outside
    apart = np.vdot(model.form(inside, True), inside) + np.vdot(model.form(outside, False), outside)
    return float(apart - max(np.vdot(model.form(both, side), both) for side in (True, False)))


def moments_of(features: np.ndarray) -> np.ndarray:
    """The sums of x·xᵀ over the columns of `features`."""
    x = np.ones((len(features) + 1, features.shape[1]))
    x[1:] = features
    return x @ x.T


def mean_and_covariance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    averages = moments / max(moments[0, 0], 1)
    mean = averages[0, 1:]
    return mean, averages[1:, 1:] - mean[:, None] * mean


def _in_image_units(values: Any, scale: Any) -> Any:
    """The product, kept finite where rounding would take it past the largest float."""
    with np.errstate(over="ignore"):
        return np.nan_to_num(np.multiply(values, scale))


class Gaussian(Model):
    """Normal pixels, with a full covariance between channels."""

    name = "gaussian"

    def __init__(self, samples: Samples) -> None:
        self.offset, self.scale = samples.offset, samples.scale
        both = samples.both
        spread = np.abs(both - both.mean(axis=1, keepdims=True)).mean(axis=1, dtype=float)
        self.floor = np.diag((_FINEST * np.where(spread > 0, spread, 1)) ** 2)
        self.n_parameters = len(both) * (len(both) + 3)

    def features(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values)

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        if len(moments) == 2:  # the common case, without the overhead of linear algebra
            centre = _average(moments, 0, 1)
            variance = max(_average(moments, 1, 1) - centre * centre, 0) + self.floor.item()
            constant = centre * centre + variance * math.log(2 * math.pi * variance)
            half = -0.5 / variance
            return np.array([[constant * half, -centre * half], [-centre * half, half]])
        mean, covariance = mean_and_covariance(moments)
        variances, axes = np.linalg.eigh(covariance + self.floor)
        variances = np.maximum(variances, self.floor.diagonal().min())
        whiten = np.vstack([-mean @ axes, axes]) / np.sqrt(variances)
        form = -0.5 * whiten @ whiten.T
        form[0, 0] -= 0.5 * np.log(2 * math.pi * variances).sum()
        return form

    def region(self, moments: np.ndarray, inside: bool) -> Region:
        mean, covariance = mean_and_covariance(moments)
        std = np.sqrt(np.maximum(covariance.diagonal(), 0))
        correlation = np.clip(covariance / np.where(std[:, None] * std > 0, std[:, None] * std, np.inf), -1, 1)
        mean, std = _in_image_units(mean + self.offset / self.scale, self.scale), _in_image_units(std, self.scale)
        if len(mean) == 1:
            return Region(self.name, mean.item(), std.item())
        return Region(self.name, mean, std, {"correlation": correlation})


class Positive(Model):
    """A model of one channel that ends at an origin. Its first feature is the distance from there, in `unit`s.

    With `sign` 0 the origin is the image's zero, as physics has it. With ±1 it is the lowest or the highest sample,
    so that the choice of model and the contour do not depend on the offset or the sign of the intensities.
    """

    n_parameters = 3

    def __init__(self, samples: Samples, sign: int = 0) -> None:
        self.offset, self.scale, self.sign = samples.offset[0].item(), samples.scale[0].item(), sign or 1
        values = samples.both[0].astype(float) * self.sign
        self.origin = values.min().item() if sign else -self.offset / self.scale
        self.unit = float(values.mean() - self.origin) or 1.0
        self._settle(values, bool(sign))
        self.unit = max(self.unit, _LEAST_UNIT)

    def _settle(self, values: np.ndarray, estimated: bool) -> None:
        if estimated:  # the true origin lies below the least of n samples, by about 1/√n of their mean
            self.origin -= self.unit / math.sqrt(len(values))

    def _distance(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.multiply(values, np.float32(self.sign / self.unit), out=out)
        out -= np.float32(self.origin / self.unit)
        return out

    def features(self, values: np.ndarray) -> np.ndarray:
        return self._distance(values[:1])

    def _parameters(self, moments: np.ndarray, unit: float) -> dict[str, float]:
        raise NotImplementedError

    def region(self, moments: np.ndarray, inside: bool) -> Region:
        mean, covariance = mean_and_covariance(moments)
        unit, origin = self.unit * self.scale, self.sign * self.origin * self.scale + self.offset
        fitted = self._parameters(moments, unit) | {"origin": origin}
        parameters = dict(zip(fitted, np.nan_to_num(list(fitted.values())).tolist(), strict=True)) | {"sign": self.sign}
        centre = self.sign * (self.origin + self.unit * mean[0]) + self.offset / self.scale
        figures = _in_image_units([centre, math.sqrt(max(covariance[0, 0], 0)) * self.unit], self.scale)
        return Region(self.name, figures[0].item(), figures[1].item(), parameters)


def _average(moments: np.ndarray, a: int, b: int) -> float:
    return moments.item(a, b) / max(moments.item(0), 1)


class Rayleigh(Positive):
    """The envelope of fully developed speckle (Figueiredo et al., eq. 35)."""

    name = "rayleigh"

    def _variance(self, moments: np.ndarray) -> float:
        return max(_average(moments, 1, 1) / 2, _FINEST**2)

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        variance = self._variance(moments)
        return np.array([[-math.log(variance), 0.0], [0.0, -0.5 / variance]])

    def shared_log_density(self, features: np.ndarray) -> float:
        return float(np.log(np.maximum(features[0], _FINEST) / self.unit).sum(dtype=float))

    def _parameters(self, moments: np.ndarray, unit: float) -> dict[str, float]:
        return {"scale": math.sqrt(self._variance(moments)) * unit}


class Poisson(Positive):
    """Counts. Their unit is the image's own if the origin is zero, and otherwise the step between its values."""

    name = "poisson"

    def _settle(self, values: np.ndarray, estimated: bool) -> None:
        steps = np.diff(np.sort(values))
        step = float(steps[steps > 0].min(initial=self.unit)) if estimated else 1 / self.scale
        self.unit = min(max(step, self.unit * 1e-9), self.unit * 1e9)  # counts stay within float32

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        rate = max(_average(moments, 0, 1), _FINEST**2)
        return np.array([[-rate, math.log(rate) / 2], [math.log(rate) / 2, 0.0]])

    def shared_log_density(self, features: np.ndarray) -> float:
        counts = np.rint(features[0])
        if counts.max() > _MAX_COUNT or counts.min() < 0 or np.abs(counts - features[0]).max() > 0.1:
            return -math.inf
        log_factorials = np.log(np.maximum(np.arange(counts.max() + 1, dtype=float), 1)).cumsum()
        return -float(log_factorials[counts.astype(int)].sum()) - len(counts) * math.log(self.unit)

    def _parameters(self, moments: np.ndarray, unit: float) -> dict[str, float]:
        return {"rate": _average(moments, 0, 1), "step": unit}


class Gamma(Positive):
    """Speckle intensity of any number of looks. The second feature is the logarithm of the first."""

    name = "gamma"
    n_parameters = 5

    def features(self, values: np.ndarray) -> np.ndarray:
        out = np.empty((2, *values.shape[1:]), np.float32)
        np.maximum(self._distance(values[0], out[0]), np.float32(_FINEST / 10), out=out[0])
        np.log(out[0], out=out[1])
        return out

    def _shape_and_scale(self, moments: np.ndarray) -> tuple[float, float]:
        """The maximum-likelihood shape in a closed form that is good to 1.5%."""
        mean = max(_average(moments, 0, 1), _FINEST / 10)
        gap = max(math.log(mean) - _average(moments, 0, 2), _FINEST**2 / 2)
        shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        return shape, mean / shape

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        shape, scale = self._shape_and_scale(moments)
        form = np.zeros((3, 3))
        form[0] = form[:, 0] = -math.lgamma(shape) - shape * math.log(scale), -0.5 / scale, (shape - 1) / 2
        return form

    def shared_log_density(self, features: np.ndarray) -> float:
        return -features.shape[1] * math.log(self.unit)

    def _parameters(self, moments: np.ndarray, unit: float) -> dict[str, float]:
        shape, scale = self._shape_and_scale(moments)
        return {"shape": shape, "scale": scale * unit}


class GeneralisedPair(Model):
    """The density of Pieczynski et al., fitted once to each region's samples; the features are the log-densities."""

    name = "generalised"

    def __init__(self, samples: Samples) -> None:
        from rimline.regions.generalised import Generalised, resolution_of

        resolution = resolution_of(samples.both.T)
        self.fits = [Generalised.fit(values.T, resolution=resolution) for values in (samples.outside, samples.inside)]
        self.offset, self.scale = samples.offset, samples.scale
        self.n_parameters = sum(fit.n_parameters for fit in self.fits)

    def features(self, values: np.ndarray) -> np.ndarray:
        return np.stack([fit.log_density(np.moveaxis(values, 0, -1)) for fit in self.fits])

    def form(self, moments: np.ndarray, inside: bool) -> np.ndarray:
        form = np.zeros((3, 3))
        form[0, 1 + inside] = form[1 + inside, 0] = 0.5
        return form

    def region(self, moments: np.ndarray, inside: bool) -> Any:
        return self.fits[inside].rescaled(self.scale, self.offset)


_POSITIVE = {"rayleigh": Rayleigh, "poisson": Poisson, "gamma": Gamma}


def make_model(name: str, samples: Samples) -> Model:
    """The named model; for "auto", the one that describes the samples most briefly."""
    if name == "generalised":
        return GeneralisedPair(samples)
    if name in _POSITIVE:
        _check_positive(name, samples)
        return _POSITIVE[name](samples)
    gaussian = Gaussian(samples)
    skew = _skew(samples) if name == "auto" and len(samples.inside) == 1 else 0.0
    if abs(skew) < _LEAST_SKEW:
        return gaussian
    others = (model(samples, 1 if skew > 0 else -1) for model in _POSITIVE.values())
    return min((gaussian, *others), key=lambda model: model.code_length(samples))


def _skew(samples: Samples) -> float:
    """The mean of the two regions' skewness."""
    total = 0.0
    for values in (samples.inside[0], samples.outside[0]):
        centred = values - values.mean(dtype=float)
        squares = centred * centred
        total += float(squares @ centred) * math.sqrt(len(values)) / (float(squares.sum()) ** 1.5 or math.inf) / 2
    return total


def _check_positive(name: str, samples: Samples) -> None:
    values = samples.both
    if (values != values[0]).any():
        raise ValueError(f"model={name!r} describes one channel, but the image has {len(values)}; choose a channel")
    least = values.min().item()
    if least + samples.offset[0] / samples.scale[0] < -1e-5 * abs(least):
        value = least * samples.scale[0].item() + samples.offset[0].item()
        raise ValueError(f"model={name!r} needs intensities of 0 or more, but the image holds {value:g}; use 'auto'")
