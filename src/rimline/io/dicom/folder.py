"""Find the series in a folder, whatever its files are called and whatever else it holds."""

import os
from collections import defaultdict
from pathlib import Path

import pydicom

from rimline.io.dicom.planes import Plane, numbers, open_dataset, pixel_element, planes_of, value
from rimline.io.guards import FileError, explained
from rimline.io.reading import is_dicom
from rimline.io.request import Request

_SEGMENTATION = "SEG"


def planes_in(request: Request) -> tuple[list[Plane], int | None]:
    """The planes of the chosen series, and its position if there was a choice."""
    found: dict[str, list[tuple[Path, pydicom.Dataset]]] = defaultdict(list)
    seen = set()
    for path in _files(request.path):
        with explained(path, "cannot be read as DICOM"):
            dataset = open_dataset(path)
            if not is_image(dataset):
                continue
            if pixel_element(dataset) is None and not value(dataset, "SeriesInstanceUID"):
                raise FileError(f"{path} is truncated, and may be a slice of any series; restore or remove it")
            # A file copied twice is one image.
            identity = value(dataset, "SOPInstanceUID", path), numbers(dataset, "InstanceNumber")
            if (key := (*identity, numbers(dataset, "ImagePositionPatient"))) not in seen:
                seen.add(key)
                found[str(value(dataset, "SeriesInstanceUID", ""))] += [(path, dataset)]
    if not found:
        raise FileError(f"{request.path} is a folder with no DICOM images in it; name an image file")
    uids = sorted(found, key=lambda uid: (numbers(found[uid][0][1], "SeriesNumber"), uid))
    names = [(uid, str(value(found[uid][0][1], "SeriesDescription", ""))) for uid in uids]
    position = request.choose_series([_label(found[uid][0][1], len(found[uid])) for uid in uids], names)
    planes = [plane for file in found[uids[position]] for plane in planes_of(*file)]
    return planes, position if len(uids) > 1 or request.series is not None else None


def is_image(dataset: pydicom.Dataset) -> bool:
    """Whether a file belongs to a series of images. A slice that has lost its pixels still does, and is reported."""
    if value(dataset, "Modality") == _SEGMENTATION:
        return False
    if pixel_element(dataset) is not None:
        return True
    return "Image Storage" in getattr(dataset.file_meta.get("MediaStorageSOPClassUID"), "name", "")


def _files(folder: Path) -> list[Path]:
    """The DICOM files at any depth. Hidden ones are other programs' notes, or writes that were cut short."""
    paths = []
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(root, name) for name in names if not name.startswith(".")]
    return [path for path in sorted(paths, key=str) if path.is_file() and is_dicom(path)]


def _label(dataset: pydicom.Dataset, files: int) -> str:
    size = "×".join(f"{n:g}" for keyword in ("NumberOfFrames", "Rows", "Columns") for n in numbers(dataset, keyword))
    facts = [str(value(dataset, "Modality", "image")), f"{files} of {size}"]
    facts += [f"number {number:g}" for number in numbers(dataset, "SeriesNumber")]
    return f"{value(dataset, 'SeriesDescription', 'unnamed')} ({', '.join(facts)})"
