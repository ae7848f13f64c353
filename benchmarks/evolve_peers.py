"""SimpleITK's and scikit-image's front methods, and the search that tunes each on the scene it is timed on."""

import itertools
import time
from functools import partial

import harness
import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage import measure, segmentation

#: A peer counts if its mean boundary error is at most this, in pixels.
TOLERANCE = 0.26
# The error is measured from the found boundary, so a missing piece has to be caught by the overlap.
LEAST_DICE = 0.95


def boundary_error(phantom, points, mask):
    if not len(points) or harness.dice(mask, phantom.mask) < LEAST_DICE:
        return np.inf
    return float(np.abs(phantom.distance(points)).mean())


def field_error(phantom, field):
    """The error of a peer's mask, or of its level-set function (negative inside), which may be sub-pixel."""
    field = 0.5 - field.astype(np.float32) if field.dtype == bool else field
    if harness.dice(field < 0, phantom.mask) < LEAST_DICE:
        return np.inf
    points = np.vstack(measure.find_contours(field, 0)) if field.ndim == 2 else measure.marching_cubes(field, 0)[0]
    return boundary_error(phantom, points, field < 0)


def _blurred(phantom, sigma):
    return ndimage.gaussian_filter(phantom.image, sigma, truncate=3) if sigma else phantom.image


def _clicked(phantom, mask):
    labels = ndimage.label(mask)[0]
    return np.logical_or.reduce([labels == labels[click] for click in phantom.clicks])


def _seeds(phantom, radius=3):
    """A signed distance near the clicks, constant elsewhere."""
    phi = np.full(phantom.image.shape, radius, np.float32)
    offsets = np.indices((4 * radius + 1,) * phi.ndim) - 2 * radius
    for click in phantom.clicks:
        box = tuple(slice(x - 2 * radius, x + 2 * radius + 1) for x in click)
        phi[box] = np.minimum(np.linalg.norm(offsets, axis=0) - radius, radius)
    return phi


def morphological_chan_vese(phantom, steps, sigma, smoothing):
    image = _blurred(phantom, sigma)
    found = segmentation.morphological_chan_vese(image, steps, image > image.mean(), smoothing)
    return _clicked(phantom, found)


def chan_vese(phantom, steps, sigma, mu):
    image = _blurred(phantom, sigma)
    start = (image - image.mean()) / image.std()
    return -segmentation.chan_vese(image, mu, tol=0, max_num_iter=steps, init_level_set=start, extended_output=True)[1]


def _level(phantom):
    return float(phantom.image[phantom.clicks[0][0]][phantom.mask[phantom.clicks[0][0]]].mean())


def _edge_speed(phantom, sigma, share):
    """A speed that halves at `share` of the gradient of the phantom's smoothed step. It did better than sigmoids."""
    gradient = sitk.GradientMagnitudeRecursiveGaussian(sitk.GetImageFromArray(phantom.image), sigma)
    relative = gradient * (2.5 * float(np.hypot(sigma, 0.7)) / (share * _level(phantom)))
    return sitk.Cast(sitk.BoundedReciprocal(sitk.Square(sitk.Square(relative))), sitk.sitkFloat32)


def _arrival(phantom, speed, limit):
    return sitk.FastMarching(speed * speed * speed, [[*click[::-1]] for click in phantom.clicks], 1.0, float(limit))


def _crossing_time(phantom):
    return 1.2 * len(phantom.image)


def fast_marching(phantom, steps, sigma, share):
    limit = _crossing_time(phantom) * (0.3 + 0.05 * steps)
    return sitk.GetArrayFromImage(_arrival(phantom, _edge_speed(phantom, sigma, share), limit)) < limit


def geodesic(phantom, steps, sigma, share, advection, marched=False):
    speed = _edge_speed(phantom, sigma, share)
    if marched:
        limit = _crossing_time(phantom)
        start = sitk.Cast(_arrival(phantom, speed, limit) > limit, sitk.sitkFloat32) - 0.5
    else:
        start = sitk.GetImageFromArray(_seeds(phantom))
    return sitk.GetArrayFromImage(sitk.GeodesicActiveContourLevelSet(start, speed, 0.0, 1.0, 0.05, advection, steps))


def shape_detection(phantom, steps, sigma, share):
    start, speed = sitk.GetImageFromArray(_seeds(phantom)), _edge_speed(phantom, sigma, share)
    return sitk.GetArrayFromImage(sitk.ShapeDetectionLevelSet(start, speed, 0.0, 1.0, 0.05, steps))


def threshold_level_set(phantom, steps, sigma, curvature):
    """Started from the region that is connected to the clicks above the true middle intensity."""
    image = sitk.GetImageFromArray(_blurred(phantom, sigma))
    level = _level(phantom) / 2
    region = sitk.ConnectedThreshold(image, [[*click[::-1]] for click in phantom.clicks], level, 1e9)
    start = 0.5 - sitk.Cast(region, sitk.sitkFloat32)
    found = sitk.ThresholdSegmentationLevelSet(start, image * (1 / level), 1.0, 3.0, 0.0, 1.0, curvature, steps)
    return sitk.GetArrayFromImage(found)


def morphological_geodesic(phantom, steps, sigma, threshold):
    edges = segmentation.inverse_gaussian_gradient(phantom.image / phantom.image.max(), 100, sigma)
    found = segmentation.morphological_geodesic_active_contour(edges, steps, _seeds(phantom) < 0, 0, threshold, 1)
    return found > 0


FEW = (1, 2, 3, 5, 8, 12, 20)
#: Each peer with its grid of settings and its rising iteration counts; None stands for enough to cross the image.
REGION_PEERS = {
    "morphological Chan–Vese": (morphological_chan_vese, {"smoothing": (0, 1), "sigma": (0, 1, 2)}, FEW),
    "Chan–Vese": (chan_vese, {"sigma": (0, 1, 2), "mu": (0.05, 0.25)}, FEW),
    "ITK threshold level set": (threshold_level_set, {"sigma": (0, 1, 2), "curvature": (0.2, 1.0)}, FEW),
}
EDGE_PEERS = {
    "ITK fast marching + geodesic": (
        partial(geodesic, marched=True),
        {"share": (0.5, 0.7), "sigma": (2.0, 1.0), "advection": (8.0, 2.0)},
        (3, 6, 12, 25, 50),
    ),
    "ITK fast marching": (fast_marching, {"sigma": (1.0, 2.0), "share": (0.6, 0.9)}, (1, 4, 12)),
    "ITK shape detection": (shape_detection, {"sigma": (1.0, 2.0), "share": (0.6, 0.9)}, None),
    "morphological geodesic": (morphological_geodesic, {"sigma": (1.0, 2.0), "threshold": (0.4, 0.6)}, None),
}
GEODESIC = {"ITK geodesic": (geodesic, {"share": (0.5, 0.35), "sigma": (2.0, 1.0), "advection": (2.0, 1.0, 4.0)}, None)}


def fastest(phantom, peers, budget):
    """(name, call, error) of the fastest setting within the tolerance, or None. A peer gets `budget` seconds."""
    best, best_time = None, np.inf
    for name, (peer, grid, counts) in peers.items():
        if peer is chan_vese and phantom.image.ndim == 3:
            continue
        deadline = time.perf_counter() + budget
        for values in itertools.product(*grid.values()):
            previous = np.inf
            for steps in counts or (round(len(phantom.image) * 0.25 * 1.25**k) for k in range(16)):
                call = partial(peer, phantom, steps, **dict(zip(grid, values, strict=True)))
                start = time.process_time()
                field = call()
                seconds, error = time.process_time() - start, field_error(phantom, field)
                if error <= TOLERANCE and seconds < best_time:
                    best, best_time = (name, call, error), seconds
                if error <= TOLERANCE or seconds > best_time or (np.isfinite(previous) and error > 0.98 * previous):
                    break
                previous = error
            if time.perf_counter() > deadline:
                break
    return best
