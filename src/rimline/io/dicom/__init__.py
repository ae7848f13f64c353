"""DICOM: one file of any number of frames, or a folder of files."""

from rimline.image import Image
from rimline.io.dicom.pixels import fetch
from rimline.io.dicom.series import open_series
from rimline.io.request import Request


def read(request: Request) -> Image:
    series = open_series(request)
    return request.image(series.header, lambda index: fetch(series, index))
