"""Decode the planes that were asked for, as real-world values or RGB."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from pydicom import encaps, pixels, uid

from rimline.io.dicom.planes import Plane, pixel_element, value
from rimline.io.dicom.series import Series
from rimline.io.guards import FileError, check_complete, check_size
from rimline.io.request import ALL, Index

# pydicom asks GDCM first, which prints its complaints and can abort the process on a damaged file.
_PLUGINS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
}
_DEEP_JPEG = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_END_OF_JPEG = b"\xff\xd9"
_RLE_RATIO = 64  # two bytes stand for at most 128
_FLOAT32_INTEGERS = 2**24


def fetch(series: Series, index: Index) -> np.ndarray:
    """What `volume[index]` would be, with the axes (time, slice, row, col, channel)."""
    frame, section, row, col, channel = index
    _, _, rows, cols, channels = series.header.shape
    coloured = channels > len(series.planes[0][0])
    frames = [
        [_part(stack, ALL if coloured else channel) for stack in _part(f, section)] for f in _part(series.planes, frame)
    ]
    wanted = [plane for stacks in frames for stack in stacks for plane in stack]
    shape = (len(wanted), rows, cols, *[channels] * coloured)
    scales = [_scale(plane) for plane in wanted] if not coloured else [(1.0, 0.0)]
    bits = value(wanted[0].dataset, "BitsAllocated", 8)
    dtype = _rescaled_type(scales, bits)
    check_size(wanted[0].path, shape, dtype.itemsize if dtype else math.ceil(bits / 8))
    block = _stacked(wanted, shape, dtype)
    if dtype:
        slopes, intercepts = np.array(scales, dtype).T[..., None, None]
        if (slopes != 1).any():
            block *= slopes
        block += intercepts
    block = block.reshape(len(frames), len(frames[0]), -1, *shape[1:])
    block = block[:, :, 0] if coloured else block.transpose(0, 1, 3, 4, 2)
    frame, section, only = (at if at is ALL else 0 for at in (frame, section, channel))
    return block[frame, section, row, col, channel if coloured else only]


def _part(items: list[Any], at: Any) -> list[Any]:
    return items if at is ALL else [items[at]]


def _scale(plane: Plane) -> tuple[float, float]:
    return plane.number("RescaleSlope", "DoseGridScaling") or 1.0, plane.number("RescaleIntercept") or 0.0


def _rescaled_type(scales: list[tuple[float, float]], bits: int) -> np.dtype | None:
    """The narrowest float that holds the rescaled values exactly, or None if there is nothing to rescale."""
    if set(scales) == {(1, 0)}:
        return None
    whole = all(a.is_integer() and b.is_integer() and abs(a) * 2**bits + abs(b) <= _FLOAT32_INTEGERS for a, b in scales)
    return np.dtype(np.float32 if whole else np.float64)


def _stacked(wanted: list[Plane], shape: tuple[int, ...], dtype: np.dtype | None) -> np.ndarray:
    block = None
    for places, planes in _by_file(wanted):
        part = _decoded(planes).reshape(len(planes), *shape[1:])
        if len(planes) == len(wanted):
            return part.astype(dtype) if dtype else part
        if block is None:
            block = np.empty(shape, dtype or part.dtype)
        if not dtype and not np.can_cast(part.dtype, block.dtype):
            block = block.astype(np.promote_types(part.dtype, block.dtype))
        block[places] = part
    assert block is not None
    return block


def _by_file(wanted: list[Plane]) -> Iterator[tuple[list[int], list[Plane]]]:
    def file_of(place: int) -> int:
        return id(wanted[place].dataset)

    for _, group in groupby(sorted(range(len(wanted)), key=file_of), file_of):
        places = list(group)
        yield places, [wanted[place] for place in places]


def _decoded(planes: list[Plane]) -> np.ndarray:
    """The stored values of planes of one file, with its palette or its look-up table applied."""
    dataset = planes[0].dataset
    stored = _stored(planes[0], [plane.frame for plane in planes])
    del dataset[pixel_element(dataset).tag]  # a series would otherwise be held twice
    if value(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        return pixels.apply_color_lut(stored, dataset)[..., :3]
    return pixels.apply_modality_lut(stored, dataset) if value(dataset, "ModalityLUTSequence") else stored


def _stored(plane: Plane, frames: list[int]) -> np.ndarray:
    path, dataset = plane.path, plane.dataset
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _DEEP_JPEG and dataset.SamplesPerPixel == 1:
        return np.stack([_deep_jpeg(plane, frame) for frame in frames])
    element = pixel_element(dataset)
    if syntax in uid.UncompressedTransferSyntaxes:
        on_disk = element.value is None and not syntax.is_deflated
        held = path.stat().st_size - element.value_tell if on_disk else len(dataset[element.tag].value or b"")
        check_complete(path, element.length, held)
    elif syntax == uid.RLELossless:
        check_complete(path, plane.total * dataset.Rows * dataset.Columns, len(dataset.PixelData) * _RLE_RATIO)
    if plane.total > 1:  # as counted, in case the attribute is garbled
        dataset.add_new("NumberOfFrames", "IS", plane.total)
    plugin = _PLUGINS.get(syntax, "")
    if len(frames) == plane.total:
        every = pixels.pixel_array(dataset, decoding_plugin=plugin, allow_excess_frames=False)
        return every if frames == sorted(frames) else every[frames]
    # Given the path, pydicom seeks to each frame and reads no other.
    seekable = element.value is None and dataset.preamble and not syntax.is_deflated
    return np.stack(list(pixels.iter_pixels(path if seekable else dataset, indices=frames, decoding_plugin=plugin)))


def _deep_jpeg(plane: Plane, frame: int) -> np.ndarray:
    """A grey frame of lossless or 12-bit JPEG; no plugin of pydicom outside the GPL decodes the latter."""
    import imagecodecs

    dataset = plane.dataset
    stream = encaps.get_frame(dataset.PixelData, frame, number_of_frames=plane.total)
    if _END_OF_JPEG not in stream[-16:]:
        raise FileError(f"{plane.path} is truncated: frame {frame} has no end")
    stored = imagecodecs.jpeg8_decode(stream).astype(f"u{dataset.BitsAllocated // 8}", copy=False)
    unused = dataset.BitsAllocated - dataset.BitsStored
    signed = stored.view(f"i{stored.itemsize}") if dataset.PixelRepresentation else stored
    return signed << unused >> unused
