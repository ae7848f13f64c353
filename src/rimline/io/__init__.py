"""Files in and out. Each format has a module of its own, which loads on first use."""

from rimline.io.measurements import measurement_rows, plain
from rimline.io.reading import IMAGE_SUFFIXES, read
from rimline.io.saving import SUFFIXES, check_output, save
from rimline.io.starts import read_mask, read_points, read_start
from rimline.io.stored import load

__all__ = [
    "IMAGE_SUFFIXES",
    "SUFFIXES",
    "check_output",
    "load",
    "measurement_rows",
    "plain",
    "read",
    "read_mask",
    "read_points",
    "read_start",
    "save",
]
