"""`save`: pick the format by the file's name, and write whole or not at all."""

import errno
import os
import re
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from rimline.image import Source
from rimline.io import forms
from rimline.io.atomic import atomic
from rimline.io.guards import FileError, explained
from rimline.io.reading import is_dicom, suffix_of
from rimline.records import Record

PathLike = str | os.PathLike[str]
#: The module that writes one kind of content, and what turns a result into the form that the module takes.
Writer = tuple[str, Callable[[Any], Any]]


def _whole(result: Any) -> Any:
    return result


def _rasters(module: str) -> dict[str, Writer]:
    return {"labels": (module, forms.labels_of), "probabilities": (module, forms.probabilities_of)}


# By suffix and then by content; the first content is the default.
_WRITERS: dict[str, dict[str, Writer]] = {
    ".json": {"result": ("stored", _whole)},
    ".png": _rasters("bitmap"),
    ".tif": _rasters("tiff"),
    ".tiff": _rasters("tiff"),
    ".nii": _rasters("nifti"),
    ".nii.gz": _rasters("nifti"),
    ".nrrd": _rasters("nrrd"),
    ".npy": _rasters("npy"),
    ".csv": {"points": ("points", forms.shapes_of), "measurements": ("measurements", _whole)},
    ".svg": {"contours": ("svg", lambda result: (forms.grid_of(result), forms.shapes_of(result)))},
    ".geojson": {"contours": ("geojson", forms.shapes_of)},
    ".roi": {"contours": ("imagej", forms.shapes_of)},
    ".zip": {"contours": ("imagej", forms.shapes_of)},
    ".stl": {"mesh": ("mesh", forms.mesh_of)},
    ".ply": {"mesh": ("mesh", forms.mesh_of)},
    ".dcm": {"rtstruct": ("dicom.rtstruct", forms.shapes_of), "seg": ("dicom.seg", forms.labels_of)},
}
#: The suffixes that `save` writes.
SUFFIXES = tuple(_WRITERS)


def save(result: Any, path: PathLike, *, content: str | None = None, protect: Iterable[PathLike] = ()) -> None:
    """Write a result, a spline or a list of results in the format that the suffix of `path` names.

    Where a suffix can hold two things, `content` picks one, and so does the last word of the file's name:

    - `.csv`: "points", or "measurements" (the default for lists, tracks, volumes and classes).
    - `.dcm`: "rtstruct", or "seg" (the default for classes).
    - `.tif`, `.nii`, `.nii.gz`, `.nrrd`, `.npy`: "labels", or the "probabilities" of classes.

    The file is written whole or not at all. The result's own image and the paths in `protect` are never overwritten.
    """
    path = Path(path)
    every = result if isinstance(result, list | tuple) else [result]
    for one in every:
        if not (isinstance(one, Record) and (hasattr(one, "measurements") or hasattr(one, "control_points"))):
            raise TypeError(
                f"result is a {type(one).__name__}; pass a result, a Spline or a list of them, then the path"
            )
    sources: list[Source] = [grid.source for grid in map(forms.grid_of, every) if grid and grid.source]
    check_output(path, [*protect, *{source.path for source in sources}])
    module, form = _WRITERS[suffix_of(path)][_content(result, path, content)]
    with explained(path, "cannot be written"), atomic(path) as temporary:
        import_module(f"rimline.io.{module}").write(form(result), temporary)


def check_output(path: PathLike, protect: Iterable[PathLike] = ()) -> None:
    """Refuse a path that `save` cannot write, or that is one of the inputs in `protect`."""
    path = Path(path)
    if suffix_of(path) not in _WRITERS:
        raise FileError(f"{path} names no format that rimline writes; end it in one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder; create it first", str(path.parent))
    if not path.exists():
        return
    if not path.is_file():
        raise FileError(f"{path} is not a file; choose another name")
    if any(Path(source).exists() and path.samefile(source) for source in protect):
        raise FileError(f"{path} is an input, which rimline never overwrites; choose another name")
    if _is_scan(path):
        raise FileError(f"{path} is a DICOM image, which rimline never overwrites; choose another name")


def _is_scan(path: Path) -> bool:
    """Whether the file is a DICOM image. It may be a slice of the input's folder, and rimline never writes one."""
    if not is_dicom(path):
        return False
    from rimline.io.dicom.folder import is_image
    from rimline.io.dicom.planes import open_dataset

    with explained(path, "exists, and may be a DICOM image"):
        return is_image(open_dataset(path))


def _content(result: Any, path: Path, content: str | None) -> str:
    suffix = suffix_of(path)
    choices = _WRITERS[suffix]
    if content is not None and content not in choices:
        raise ValueError(f"content={content!r} does not fit {suffix}; choose from {', '.join(map(repr, choices))}")
    last_word = re.split(r"[^a-z]", path.name.lower().removesuffix(suffix))[-1]
    if content or last_word in choices:
        return content or last_word
    grid = forms.grid_of(result)
    if suffix == ".csv" and (forms.is_several(result) or forms.is_classes(result) or (grid and len(grid.shape) > 2)):
        return "measurements"
    return "seg" if suffix == ".dcm" and forms.is_classes(result) else next(iter(choices))
