"""Checks of outputs that spare the work if they fail, and pictures as files."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rimline.io.atomic import atomic
from rimline.plot import picture
from rimline.plot.figures import FORMATS

_MESHES = (".stl", ".ply")
_FOR_FITS = (".json", ".csv", ".svg", ".geojson", ".roi", ".zip")


def check_format(command: str, name: str) -> None:
    """Refuse a file name whose format can hold no result of `command`."""
    if command == "fit" and not name.lower().endswith(_FOR_FITS):
        raise ValueError(f"{name} needs an image, and a fit has none; use one of {', '.join(_FOR_FITS)}")
    if command in ("outline", "classify") and name.lower().endswith(_MESHES):
        raise ValueError(f"{name} is a mesh, which needs one object in a volume; use evolve, or track through slices")


def check_picture(path: Path, protect: Iterable[Path]) -> None:
    """Refuse a path that `save_picture` cannot write, or that is one of the inputs in `protect`."""
    if path.suffix.lower()[1:] not in FORMATS:
        raise ValueError(f"{path} names no format for pictures; end it in one of .{', .'.join(FORMATS)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder; create it first", str(path.parent))
    if path.exists() and (not path.is_file() or any(one.exists() and path.samefile(one) for one in protect)):
        raise ValueError(f"{path} is an input or no file, which rimline never overwrites; choose another name")


def check_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "This folder cannot be written to; choose another", str(folder))


def save_picture(result: Any, path: Path) -> None:
    """Write a result's picture, whole or not at all."""
    content = picture(result, path.suffix.lower()[1:])
    with atomic(path) as temporary:
        temporary.write_bytes(content)
