"""PNG, JPEG and BMP, at full depth and as a viewer shows them."""

import io
import struct
from pathlib import Path

import numpy as np

from rimline.image import Axis, Image
from rimline.io.guards import DEFLATE_RATIO, check_complete, check_size, complaints
from rimline.io.request import Header, Request

ON_WHITE = "Transparent pixels are shown on white."
_ON_BLACK = "Transparent pixels are shown on black."
_AXES: tuple[Axis, ...] = ("space", "space", "channel")
_EXIF_ORIENTATION = 0x0112
# By EXIF orientation: whether to transpose, and then the steps along rows and columns.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
_PNG_CHANNELS = {0: 1, 2: 3, 3: 4, 4: 2, 6: 4}  # by colour type; a palette expands to at most RGBA


def read(request: Request) -> Image:
    content = request.path.read_bytes()
    pixels, orientation = _png(request.path, content) if content.startswith(b"\x89PNG") else _by_pillow(content)
    if orientation in _TURNS:
        transpose, down, across = _TURNS[orientation]
        pixels = (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    notes: tuple[str, ...] = ()
    if pixels.shape[2:] in ((2,), (4,)):
        pixels, notes = _flattened(pixels[..., :-1], pixels[..., -1:])
    header = Header(pixels.shape, _AXES[: pixels.ndim], notes=notes)
    return request.image(header, pixels.__getitem__)


def write(image: Image, path: Path) -> None:
    import imagecodecs

    if image.axes != ("space", "space") or image.data.dtype.itemsize > 2:
        raise ValueError("a PNG holds one plane of up to 65,535 labels; use .tif, .nii.gz, .nrrd or .npy")
    pixels = unsigned(image.data)
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), filter=imagecodecs.PNG.FILTER.NONE))


def unsigned(labels: np.ndarray) -> np.ndarray:
    """Labels for a format with no signed bytes: a mask is 255 inside, and the label −1 becomes 255."""
    if labels.dtype == bool:
        return labels * np.uint8(255)
    return labels.view(np.uint8) if labels.dtype == np.int8 else labels


def _png(path: Path, content: bytes) -> tuple[np.ndarray, int]:
    import imagecodecs  # Pillow drops 16-bit colour to 8

    cols, rows, bits, colour = struct.unpack_from(">IIBB", content, 16)
    check_size(path, (rows, cols, _PNG_CHANNELS[colour]), 2 if bits == 16 else 1)
    check_complete(path, rows * cols * bits // 8, len(content) * DEFLATE_RATIO)
    with complaints("imagecodecs"):
        pixels = imagecodecs.png_decode(content)
    if b"eXIf" not in content:
        return pixels, 1
    from PIL.PngImagePlugin import PngImageFile

    return pixels, PngImageFile(io.BytesIO(content)).getexif().get(_EXIF_ORIENTATION, 1)


def _by_pillow(content: bytes) -> tuple[np.ndarray, int]:
    import PIL.Image

    picture = PIL.Image.open(io.BytesIO(content), formats=("JPEG", "BMP"))
    orientation = picture.getexif().get(_EXIF_ORIENTATION, 1) if "exif" in picture.info else 1
    if picture.mode in ("L", "RGB", "RGBA"):
        return np.asarray(picture), orientation
    return np.asarray(picture.convert("L" if picture.mode == "1" else "RGB")), orientation


def _flattened(colour: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """The colours over a background against which they stand out. What lies under transparent pixels is arbitrary."""
    if alpha.min() == alpha.max():
        return colour, ()
    white = np.iinfo(colour.dtype).max
    opacity = alpha / np.float32(white)
    shown = colour * opacity
    dark = shown.mean() < opacity.mean() * white / 2
    if dark:
        shown += (1 - opacity) * white
    return np.rint(shown).astype(colour.dtype), (ON_WHITE if dark else _ON_BLACK,)
