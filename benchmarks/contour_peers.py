"""Click-started contours of SimpleITK and scikit-image, with settings tuned for the statistics of Fig. 6.

Each is told the true threshold, gets the blur that suits it, and runs no longer than it needs to arrive. Each returns
a plane that is positive inside.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage import segmentation

THRESHOLD = 120.0  # midway between the true means
START_RADIUS = 4


def _start(image, click):
    rows, cols = np.ogrid[: image.shape[0], : image.shape[1]]
    return (np.hypot(rows - click[0], cols - click[1]) - START_RADIUS).astype(np.float32)


def threshold_level_set(image, click):
    smooth = sitk.SmoothingRecursiveGaussian(sitk.GetImageFromArray(image), 2.0)
    # The speed is the distance from the nearer threshold, so clamping makes it even and the front as fast as it can be.
    smooth = sitk.Clamp(smooth, lowerBound=THRESHOLD - 15, upperBound=THRESHOLD + 15)
    solver = sitk.ThresholdSegmentationLevelSetImageFilter()
    solver.SetLowerThreshold(-1000)
    solver.SetUpperThreshold(THRESHOLD)
    solver.SetCurvatureScaling(1.0)
    solver.SetMaximumRMSError(0.02)
    solver.SetNumberOfIterations(int(1.6 * len(image)))
    return -sitk.GetArrayFromImage(solver.Execute(sitk.GetImageFromArray(_start(image, click)), smooth))


def morphological_chan_vese(image, click):
    smooth = ndimage.gaussian_filter(image, 2.0)
    start = _start(image, click) < 0
    return segmentation.morphological_chan_vese(smooth, int(0.42 * len(image)), start, smoothing=0) - 0.5


def blur_and_flood(image, click):
    """No contour model and told the answer's threshold, but the floor for any tool's time."""
    plane = THRESHOLD - ndimage.gaussian_filter(image, 2.0)
    return np.where(segmentation.flood(plane > 0, click), plane, -np.abs(plane))


CONTOURS = {
    "SimpleITK ThresholdSegmentationLevelSet": threshold_level_set,
    "scikit-image morphological_chan_vese": morphological_chan_vese,
}
