"""NIfTI-1 and -2, and with them Analyze and MGH, in nibabel's axis order."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from rimline.image import Axis, Image, is_affine
from rimline.io import units
from rimline.io.guards import DEFLATE_RATIO, FileError, check_complete, check_size, complaints
from rimline.io.reading import suffix_of
from rimline.io.request import Header, Index, Request, indexed_shape, inflated, positive, raw_array
from rimline.io.world import stored_as

_AXES: tuple[Axis, ...] = ("space", "space", "space", "time", "channel")
_UNITS = {"m": "meter", "mm": "mm", units.MICROMETRES: "micron"}
_MAX_NIFTI1_LENGTH = 32767
_LENGTH_BITS, _TIME_BITS = 0x07, 0x38  # of the header's xyzt_units
_NO_AFFINE = "The file's affine cannot be inverted, so it has no world coordinates."


def read(request: Request) -> Image:
    path = request.path
    with complaints("nibabel.global"):
        file = _opened(path)
    header = _header(path, file)
    colours = file.get_data_dtype().names
    if colours:
        coloured = header._replace(shape=(*header.shape, 3), axes=(*header.axes, "channel"))
        return request.image(
            coloured, lambda at: structured_to_unstructured(_values(file, at[:-1]))[..., :3][..., at[-1]]
        )
    return request.image(header, lambda index: _values(file, index))


def write(image: Image, path: Path) -> None:
    data, affine = stored_as(image, "F")
    if "time" in image.axes:
        data = np.moveaxis(data, 0, -1)
    if "time" in image.axes or "channel" in image.axes:
        data = data.reshape(*(*data.shape[:-1], 1, 1)[:3], -1)
    unit = image.unit
    if unit not in _UNITS and (ratio := units.length_ratio(unit, units.MICROMETRES)):
        affine, unit = np.diag([ratio, ratio, ratio, 1]) @ affine, units.MICROMETRES
    kind = nibabel.Nifti1Image if max(data.shape) <= _MAX_NIFTI1_LENGTH else nibabel.Nifti2Image
    file = kind(data.view(np.uint8) if data.dtype == bool else data, affine)
    file.set_qform(affine, "scanner")
    file.set_sform(affine, "scanner")
    file.header.set_xyzt_units(_UNITS.get(unit), "sec" if image.frame_interval else None)
    file.header["pixdim"][4] = image.frame_interval or 1
    file.to_filename(path)


def _opened(path: Path) -> Any:
    """nibabel's image, unread. Its own `load` trips over a suffix in mixed case, and tries many formats."""
    if not suffix_of(path).startswith(".nii"):
        return nibabel.load(path)
    with nibabel.openers.ImageOpener(str(path)) as stream:
        head = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in nibabel.Nifti1Image, nibabel.Nifti2Image:
        if kind.header_class.may_contain_header(head):
            return kind.from_file_map({"image": nibabel.FileHolder(str(path))})
    raise FileError(f"{path} is not a NIfTI file, though its name says so")


def _header(path: Path, file: Any) -> Header:
    shape = tuple(map(int, file.shape))
    if len(shape) > len(_AXES):
        raise FileError(f"{path} has {len(shape)} axes; the limit is three of space, one of time and one of channels")
    axes, zooms = _AXES[: len(shape)], file.header.get_zooms()
    code = int(file.header["xyzt_units"]) if "xyzt_units" in file.header else 0
    names: Any = nibabel.nifti1.unit_codes.label
    length, time = names.get(code & _LENGTH_BITS, "unknown"), names.get(code & _TIME_BITS, "unknown")
    unit = "mm" if length == "unknown" else units.length_unit(length)
    interval = units.seconds(positive(zooms[3]), time) if len(shape) > 3 else None
    if is_affine(file.affine):
        return Header(shape, axes, None, unit, file.affine, interval, order="F")
    spacing = tuple(map(float, zooms[:3])) if all(map(positive, zooms[:3])) else None
    return Header(shape, axes, spacing, unit, None, interval, order="F", notes=(_NO_AFFINE,))


def _values(file: Any, index: Index) -> np.ndarray:
    proxy = file.dataobj
    path, shape = Path(proxy.file_like), tuple(map(int, proxy.shape))
    packed, scaled = path.suffix.lower() in (".gz", ".mgz"), (proxy.slope, proxy.inter) != (1, 0)
    if packed or scaled:
        check_size(path, indexed_shape(shape, index), np.dtype(float).itemsize if scaled else proxy.dtype.itemsize)
    if packed:
        size = proxy.offset + math.prod(shape) * proxy.dtype.itemsize
        check_complete(path, size, path.stat().st_size * DEFLATE_RATIO)
        whole = math.prod(indexed_shape(shape, index)) == math.prod(shape)
        if not whole or (content := inflated(path.read_bytes(), size)) is None:
            return proxy[index]
        stored = content[proxy.offset :].view(proxy.dtype).reshape(shape, order="F")
    else:
        stored = raw_array(path, proxy.offset, shape, proxy.dtype, "F")
    return np.asarray(stored[index], float) * proxy.slope + proxy.inter if scaled else stored[index]
