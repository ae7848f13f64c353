"""`read`: find a file's format, and hand it to that format's module."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from rimline.image import Image
from rimline.io.guards import FileError, explained
from rimline.io.request import Request


class Format(NamedTuple):
    name: str
    module: str
    suffixes: tuple[str, ...]
    #: The ways in which a file can start, as (offset, bytes).
    marks: tuple[tuple[int, bytes], ...]


_DICOM = Format("DICOM", "dicom", (".dcm", ".dicom", ".ima", ".dcm.gz"), ((128, b"DICM"),))
_FORMATS = (
    _DICOM,  # first, since the 128 free bytes of a DICOM file may hold a TIFF header
    Format("PNG", "bitmap", (".png",), ((0, b"\x89PNG"),)),
    Format("JPEG", "bitmap", (".jpg", ".jpeg"), ((0, b"\xff\xd8\xff"),)),
    Format("TIFF", "tiff", (".tif", ".tiff", ".btf"), ((0, b"II*\0"), (0, b"MM\0*"), (0, b"II+\0"), (0, b"MM\0+"))),
    Format("NRRD", "nrrd", (".nrrd", ".nhdr"), ((0, b"NRRD"),)),
    Format("NumPy", "npy", (".npy",), ((0, b"\x93NUMPY"),)),
    Format("NIfTI", "nifti", (".nii", ".nii.gz", ".hdr", ".img", ".mgh", ".mgz"), ()),
    Format("BMP", "bitmap", (".bmp",), ((0, b"BM"),)),
)
_BY_SUFFIX = {suffix: known for known in _FORMATS for suffix in known.suffixes}
#: The suffixes of image files. DICOM files need none.
IMAGE_SUFFIXES = tuple(_BY_SUFFIX)
_HEAD_BYTES = 132
_GZIP = b"\x1f\x8b"
# A DICOM file with no preamble starts with an early tag of group 2 or 8, in either byte order.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x18]\0|\0\x08\0[\0-\x18]")


def read(
    path: str | os.PathLike[str],
    *,
    series: int | str | None = None,
    slice: int | None = None,
    frame: int | None = None,
    channel: int | None = None,
    axis: int | None = None,
) -> Image:
    """Read DICOM (a file or a folder), NIfTI, NRRD, TIFF, PNG, JPEG, BMP or `.npy`, with its geometry.

    Axes come in the order time, space, channel, and those of length 1 are dropped. `slice`, `frame` and `channel`
    choose a part, counted from 0; `axis` is the spatial axis to slice, if not the usual one. `series` is a position
    in the list that the error prints when it is left out, or a series' description or UID.

    A large uncompressed TIFF, NIfTI, NRRD or `.npy` file comes memory-mapped.
    """
    path = path if isinstance(path, Path) else Path(path)
    known = _DICOM if path.is_dir() else _format_of(path)
    reader = import_module(f"rimline.io.{known.module}")
    with explained(path, f"cannot be read as {known.name}"):
        return reader.read(Request(path, series, slice, frame, channel, axis))


def suffix_of(path: Path) -> str:
    """The suffix in lower case; `.nii.gz` and its like count as one."""
    name = path.name.lower()
    dot = name.removesuffix(".gz").rfind(".")
    return name[dot:] if dot >= 0 else ""


def is_dicom(path: Path) -> bool:
    """Whether a file starts as DICOM does."""
    head = _head(path)
    return _is_marked(_DICOM, head) or _is_bare_dicom(head)


def _head(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(_HEAD_BYTES)


def _is_bare_dicom(head: bytes) -> bool:
    return len(head) == _HEAD_BYTES and _BARE_DICOM.match(head) is not None


def _format_of(path: Path) -> Format:
    head = _head(path)
    if not head:
        raise FileError(f"{path} is empty")
    named = _BY_SUFFIX.get(suffix_of(path))
    if named and _is_marked(named, head):
        return named
    found = next((known for known in _FORMATS if _is_marked(known, head)), None)
    # Viewers show a JPEG named .png, and scanners name DICOM files .img.
    if found and (not named or found.module == named.module or suffix_of(path) == ".img"):
        return found
    if found and named:
        raise FileError(f"{path} holds {found.name}, not {named.name}; rename it to end in {found.suffixes[0]}")
    if named in (None, _DICOM) and _is_bare_dicom(head):
        return _DICOM
    if named and (not named.marks or (head.startswith(_GZIP) and path.suffix.lower() == ".gz")):
        return named
    if named:
        raise FileError(f"{path} is not a {named.name} file, though its name says so")
    names = ", ".join(known.name for known in _FORMATS)
    raise FileError(f"{path} is in none of the image formats that rimline reads; convert it to one of {names}")


def _is_marked(known: Format, head: bytes) -> bool:
    return any(head.startswith(mark, offset) for offset, mark in known.marks)
