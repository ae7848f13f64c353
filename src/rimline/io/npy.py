"""NumPy's `.npy`, which says nothing of its axes."""

from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from rimline.image import Axis, Image, default_axes
from rimline.io.guards import FileError
from rimline.io.request import Header, Request, raw_array
from rimline.scene import MAX_CHANNELS


def read(request: Request) -> Image:
    array = read_array(request.path)
    axes: tuple[Axis, ...] = default_axes(array.shape)
    if array.ndim > 4 or (array.ndim == 4 and array.shape[-1] > MAX_CHANNELS):
        axes = ("time", *default_axes(array.shape[1:]))
    return request.image(Header(array.shape, axes), array.__getitem__)


def read_array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        offset = file.tell()
    if dtype.kind not in "buifc":
        raise FileError(f"{path} holds values of type {dtype}; save an array of numbers")
    return raw_array(path, offset, shape, dtype, "F" if fortran else "C")


def write(image: Image, path: Path) -> None:
    np.save(path, image.data, allow_pickle=False)
