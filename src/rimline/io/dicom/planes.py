"""The frames of one DICOM file, each with the attributes that apply to it."""

import functools
import gzip
from pathlib import Path
from typing import Any, NamedTuple

import pydicom
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag

from rimline.io.guards import FileError
from rimline.io.request import positive

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# Pixel data above this size stays on the disk until it is asked for, so that one slice costs one slice.
_DEFER_BYTES = 2**16
#: A 512² slice is within this size; reading a lone file twice would cost more than it saves.
LONE_DEFER_BYTES = 2**22
# No real file comes near this; a header that claims more would keep us listing frames for minutes.
_MAX_FRAMES = 2**20
# Where an enhanced file keeps what a classic one has at its top level.
_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "TemporalPositionIndex": "FrameContentSequence",
    "NominalCardiacTriggerDelayTime": "CardiacSynchronizationSequence",
    "EffectiveEchoTime": "MREchoSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
}


class Plane(NamedTuple):
    """One frame of a file. `groups` are its functional groups, its own first; `total` is the file's frame count."""

    path: Path
    dataset: pydicom.Dataset
    frame: int
    total: int
    groups: tuple[pydicom.Dataset, ...]

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """The numbers of an attribute as it applies to this frame; none if it is absent or garbled."""
        for group in self.groups if keyword in _GROUPS else ():
            for item in value(group, _GROUPS[keyword], ()):
                if found := numbers(item, keyword):
                    return found
        return numbers(self.dataset, keyword)

    def number(self, *keywords: str) -> float | None:
        """The first number of the first attribute that has one."""
        return next((found[0] for keyword in keywords if (found := self.numbers(keyword))), None)


def open_dataset(path: Path, defer: int = _DEFER_BYTES) -> pydicom.Dataset:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            dataset = pydicom.dcmread(file, force=True)
    else:
        dataset = pydicom.dcmread(str(path), force=True, defer_size=defer)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        uid = pydicom.uid
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def pixel_element(dataset: pydicom.Dataset) -> Any:
    """The element that holds the pixels, unread, or None."""
    elements = (dataset.get_item(_tag(keyword), keep_deferred=True) for keyword in PIXEL_KEYWORDS)
    return next((element for element in elements if element is not None), None)


def planes_of(path: Path, dataset: pydicom.Dataset) -> list[Plane]:
    if pixel_element(dataset) is None:
        kind = getattr(value(dataset, "SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID"), "name", "")
        if "Image" in kind or not kind or "Rows" in dataset:
            raise FileError(f"{path} holds no pixel data; it may be truncated")
        advice = "; read its folder" if "Directory" in kind else ""
        raise FileError(f"{path} holds no image: it is a DICOM {kind.removesuffix(' Storage')}{advice}")
    if not (value(dataset, "Rows") and value(dataset, "Columns")):
        raise FileError(f"{path} holds no image: it does not give its rows and columns")
    count = int(positive(max(numbers(dataset, "NumberOfFrames"), default=0)) or 0)
    if not count:  # a dose grid whose count is garbled still has an offset for each frame
        count = (len(numbers(dataset, "GridFrameOffsetVector")) if "NumberOfFrames" in dataset else 1) or 1
    if count > _MAX_FRAMES:
        raise FileError(f"{path} claims {count:,} frames, above the limit of {_MAX_FRAMES:,}")
    shared = tuple(value(dataset, "SharedFunctionalGroupsSequence", ()))
    own = list(value(dataset, "PerFrameFunctionalGroupsSequence", ()))
    return [Plane(path, dataset, i, count, (*own[i : i + 1], *shared)) for i in range(count)]


def value(dataset: pydicom.Dataset, keyword: str, default: Any = None) -> Any:
    """An attribute's value, or `default` if it is absent or empty."""
    tag = _tag(keyword)
    found = dataset[tag].value if tag in dataset.keys() else None  # noqa: SIM118 (keys() skips the parsing of tags)
    return default if found is None or found == "" else found


def numbers(dataset: pydicom.Dataset, keyword: str) -> tuple[float, ...]:
    """The numbers of an attribute; none if it is absent or garbled."""
    tag = _tag(keyword)
    if tag not in dataset.keys():  # noqa: SIM118
        return ()
    element = dataset.get_item(tag)
    try:
        if isinstance(element, RawDataElement) and (element.VR or pydicom.datadict.dictionary_VR(tag)) in ("DS", "IS"):
            # Ten times quicker than pydicom's number classes, and a series has thousands of these.
            return tuple(map(float, (element.value or b"").rstrip(b"\0").split(b"\\")))
        found = dataset[tag].value
        return tuple(map(float, found)) if dataset[tag].VM > 1 else (float(found),)
    except (TypeError, ValueError):
        return ()


@functools.cache
def _tag(keyword: str) -> BaseTag:
    return pydicom.tag.Tag(tag_for_keyword(keyword))  # type: ignore[arg-type]
