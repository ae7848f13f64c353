"""The size of a pixel and the time between frames, from the many attributes that can hold them."""

import statistics
from itertools import pairwise
from typing import Any

from rimline.image import ScaleRegion
from rimline.io.dicom.planes import Plane, value
from rimline.io.request import positive

Calibration = tuple[tuple[float, ...] | None, tuple[ScaleRegion, ...], tuple[str, ...]]

_CENTIMETRES, _TWO_DIMENSIONAL = 3, 1  # codes of an ultrasound region
_MM_PER_CM = 10
_MS_PER_S = 1000
_AT_DETECTOR = "The spacing is that of the detector, so lengths in the patient are somewhat magnified."
_STALE = "The ultrasound calibration reaches outside the image, which was resized or cropped, so lengths are in pixels."
_SEVERAL = "The ultrasound regions have different scales; lengths are in pixels until a click chooses one."
_NONE = "The file gives no pixel spacing, so lengths are in pixels."
_SPACINGS = {
    "PixelSpacing": (),
    "ImagerPixelSpacing": (_AT_DETECTOR,),
    "ImagePlanePixelSpacing": (_AT_DETECTOR,),
    "NominalScannedPixelSpacing": (),
}


def calibration(plane: Plane) -> Calibration:
    """The spacing of rows and columns in mm, the ultrasound regions, and notes for the user."""
    if ultrasound := _ultrasound(plane.dataset):
        return ultrasound
    for keyword, notes in _SPACINGS.items():
        spacing = plane.numbers(keyword)
        if len(spacing) == 2 and all(map(positive, spacing)):
            return spacing, (), notes
    return None, (), (_NONE,)


def frame_interval(frames: list[Plane]) -> float | None:
    """The usual number of seconds from one frame to the next."""
    first = frames[0]
    times: list[Any] = [frame.number("NominalCardiacTriggerDelayTime", "TriggerTime") for frame in frames]
    steps = first.numbers("FrameTime") or first.numbers("FrameTimeVector")[1:]
    if not steps and None not in times:
        steps = tuple(later - earlier for earlier, later in pairwise(times))
    if steps and (step := positive(statistics.median(steps))):
        return step / _MS_PER_S
    rate = positive(first.number("CineRate"))
    return rate and 1 / rate


def _ultrasound(dataset: Any) -> Calibration | None:
    regions = []
    for item in value(dataset, "SequenceOfUltrasoundRegions", ()):
        box: Any = tuple(value(item, f"RegionLocation{corner}") for corner in ("MinY0", "MinX0", "MaxY1", "MaxX1"))
        if None in box:
            continue
        # Some scanners give the far corner as one past the last pixel.
        if box[2] > dataset.Rows or box[3] > dataset.Columns:
            return None, (), (_STALE,)
        spacing: Any = tuple(positive(abs(value(item, f"PhysicalDelta{axis}", 0)) * _MM_PER_CM) for axis in "YX")
        lengths = all(value(item, f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "YX")
        if lengths and all(spacing) and value(item, "RegionSpatialFormat", 0) <= _TWO_DIMENSIONAL:
            regions.append(ScaleRegion(box, spacing))
    if not regions:
        return None
    regions.sort(key=lambda region: (region.box[2] - region.box[0]) * (region.box[3] - region.box[1]))
    agree = len({region.spacing for region in regions}) == 1
    return (regions[0].spacing, tuple(regions), ()) if agree else (None, tuple(regions), (_SEVERAL,))
