"""`classify`: search on an excerpt, refine on the whole image, decide."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rimline.mixture.blocks import excerpt
from rimline.mixture.chain import Chain
from rimline.mixture.channels import Channels, channels_of, scene_of
from rimline.mixture.classes import IGNORED, Classes
from rimline.mixture.estimation import Estimate, Estimator, Settings
from rimline.mixture.field import Field
from rimline.mixture.histograms import channel_histograms, component_histograms
from rimline.mixture.options import DECISIONS, MAX_CLASSES, PRIORS
from rimline.mixture.prior import Independent, Prior
from rimline.mixture.resolution import resolution
from rimline.mixture.search import Search
from rimline.regions.families import FAMILIES
from rimline.scene import Scene, as_count, check_choice

# Pixels per class that the search fits to, and that the refinement does: the latter place an edge to the tables' step.
_SEARCH_SAMPLES, _FINAL_SAMPLES = 2**12, 2**15
# The search has converged already; these bound the iterations that adapt its estimate to the whole image, and the
# nats per pixel that they must still save. On smooth shading, boundaries creep on for ever at a lower gain.
_FINAL_ITERATIONS, _FINAL_TOLERANCE = 60, 3e-3
# The number of steps is not known beforehand, so each step of a stage covers this share of what is left of it.
_PACE = {"given": 0.04, "automatic": 0.006, "refine": 0.15, "decide": 0.1}


def classify(
    image: Any,
    classes: int | None = None,
    *,
    channel_axis: int | None = None,
    prior: str = "field",
    valid: Any = None,
    decision: str = "marginals",
    families: Iterable[str] | None = None,
    independent: bool = False,
    spacing: Any = None,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> Classes:
    """Divide a signal, an image or a volume into classes, with no training and nothing to tune.

    Each class mixes independent components by its own matrix, and each component follows its own family. Families,
    matrices and the prior's strength are all estimated from the image.

    Parameters
    ----------
    image
        An `Image`, or an array with one to three spatial axes and perhaps a channel axis.
    classes
        How many classes to find. By default, the number from 1 to 8 with the shortest description.
    channel_axis
        The axis that holds channels. By default it is the last axis of an array that has four axes, or one more than
        `valid` or `spacing`, or 2 to 4 entries there and over 16 along the others. Other arrays have one channel.
    prior
        "field" ties each pixel to its neighbours, "chain" to the previous one along a space-filling scan, and "none"
        to nothing. On a signal, a field is a chain.
    valid
        A mask of the pixels to classify. The others, and non-finite ones, get the label −1.
    decision
        "marginals" gives each pixel its most probable class, which makes the fewest errors. "icm" and "annealing"
        search for the most probable labelling as a whole.
    families
        The families to choose from: by default "gaussian", "exponential", "gamma", "rayleigh", "laplace" and "beta".
    independent
        Take the channels to be independent within each class.
    spacing
        The pixel size along each spatial axis. Neighbours further away pull less.
    seed
        Seeds the starts and the draws. The same seed gives the same result.
    progress
        Called often with the share of the work done. An exception raised in it cancels the call.

    Examples
    --------
    >>> from rimline.phantoms.mixtures import gaussian_classes
    >>> classify(gaussian_classes((96, 96), classes=3, separation=3).image).classes
    3
    """
    check_choice(prior, PRIORS, "prior")
    check_choice(decision, DECISIONS, "decision")
    families = _checked_families(families)
    classes = None if classes is None else as_count(classes, "classes", 1, MAX_CLASSES)
    seed = as_count(seed, "seed", 0)
    scene = scene_of(image, channel_axis, spacing, valid)
    channels, random, meter = channels_of(scene), np.random.default_rng(seed), _Meter(progress)

    meter.stage(0.6, "given" if classes else "automatic")
    values, kept = excerpt(channels.values, channels.valid, random)
    settings = Settings(resolution(values, kept, prior != "none"), families, bool(independent))
    layout = _prior(prior, kept, channels.spacing, random)
    search = Search(Estimator(values, layout, settings, _SEARCH_SAMPLES, random, meter.tick), values, kept, random)
    best, lengths = search.run(classes)

    meter.stage(0.85, "refine")
    if kept is not channels.valid:
        layout = _prior(prior, channels.valid, channels.spacing, random)
    estimator = Estimator(channels.values, layout, settings, _FINAL_SAMPLES, random, meter.tick)
    estimate = estimator.from_models(best.models, best.parameters)
    estimator.iterate(estimate, families, layout.slowness * _FINAL_ITERATIONS, _FINAL_TOLERANCE)

    meter.stage(1.0, "decide")
    labels = _decide(estimator, estimate, decision, meter)
    # Lengths are quoted for the whole image, with values in the caller's units.
    pixels, units = np.count_nonzero(channels.valid), np.log(channels.scale).sum()
    lengths = {count: float(pixels * (nats + units)) for count, nats in lengths.items()}
    options = {
        "classes": classes,
        "channel_axis": channel_axis if channel_axis is None else int(channel_axis),
        "prior": prior,
        "decision": decision,
        "families": families,
        "independent": bool(independent),
        "seed": seed,
    }
    result = _result(scene, channels, estimator, estimate, labels, lengths, options)
    meter.report(1.0)
    return result


def _prior(name: str, valid: np.ndarray, spacing: tuple[float, ...], random: np.random.Generator) -> Prior:
    if name == "none":
        return Independent(valid)
    return Field(valid, spacing, random) if name == "field" and valid.ndim > 1 else Chain(valid)


def _decide(estimator: Estimator, estimate: Estimate, decision: str, meter: "_Meter") -> np.ndarray:
    """Settle the estimate's marginals, and return the label of each site."""
    evidence = estimator.evidence(estimate)
    estimator.prior.posterior(evidence, estimate.parameters, estimate.marginals, meter.tick)
    labels = estimate.labels()
    if decision == "marginals":
        return labels
    return estimator.prior.mode(evidence, estimate.parameters, labels, decision == "annealing", meter.tick)


def _result(
    scene: Scene,
    channels: Channels,
    estimator: Estimator,
    estimate: Estimate,
    decided: np.ndarray,
    lengths: dict[int, float],
    options: dict[str, Any],
) -> Classes:
    """The estimate in the caller's terms: pixels in array order, values in their units, classes by rising mean."""
    models = [channels.original_model(model) for model in estimate.models]
    order = sorted(range(len(models)), key=lambda label: np.atleast_1d(models[label].mean).tolist())
    labels = np.full(channels.valid.shape, IGNORED, np.int8)
    estimator.prior.restore(np.argsort(order).astype(np.int8)[decided], labels)
    probabilities = np.zeros((len(order), *channels.valid.shape), np.float32)
    for label, out in zip(order, probabilities, strict=True):
        estimator.prior.restore(estimate.marginals[label], out)

    samples = estimator.observed(estimate.marginals)
    fitted = [(estimate.models[label], samples[label]) for label in order]
    status = "ok" if estimate.converged else "not-converged"
    if np.count_nonzero(estimate.marginals.max(axis=1) > 1 / (2 * len(order))) < (options["classes"] or 1):
        status = "fewer-classes"
    if len(models) == 1 and not np.any(models[0].std) and channels.is_constant():
        status = "constant"
    return Classes(
        labels=labels.reshape(scene.grid.shape),
        probabilities=np.moveaxis(probabilities.reshape(-1, *scene.grid.shape), 0, -1),
        models=tuple(models[label] for label in order),
        strength=estimator.prior.strength(estimate.parameters),
        description_lengths=lengths,
        status=status,
        reach=estimator.prior.reach(estimate.parameters),
        histograms=tuple(channels.original_histograms(channel_histograms(*pair)) for pair in fitted),
        component_histograms=tuple(component_histograms(*pair) for pair in fitted),
        grid=scene.grid,
        options=options,
        scene=scene,
    )


def _checked_families(families: Iterable[str] | None) -> tuple[str, ...]:
    names = FAMILIES if families is None else (families,) if isinstance(families, str) else tuple(families)
    for name in names or [names]:
        check_choice(name, FAMILIES, "families")
    return tuple(name for name in FAMILIES if name in names)


class _Meter:
    """Turns the steps of each stage into a rising share of the work."""

    def __init__(self, progress: Callable[[float], object] | None) -> None:
        if progress is not None and not callable(progress):
            raise TypeError(f"progress={progress!r} must be a function that takes the share of the work done")
        self._progress, self._done, self._end, self._pace = progress, 0.0, 0.0, 0.0

    def stage(self, end: float, name: str) -> None:
        self.report(self._end)
        self._end, self._pace = end, _PACE[name]

    def tick(self) -> None:
        self.report(self._done + self._pace * (self._end - self._done))

    def report(self, done: float) -> None:
        self._done = done
        if self._progress is not None:
            self._progress(done)
