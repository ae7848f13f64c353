"""Find again the DICOM images that a result was made on. Results hold no patient details of their own."""

from pathlib import Path

import numpy as np
import pydicom

from rimline.image import Grid
from rimline.io.dicom.planes import value
from rimline.io.dicom.series import Series, open_series
from rimline.io.reading import is_dicom
from rimline.io.request import Request
from rimline.io.world import volume_around

MANUFACTURER = "rimline"
#: Derived series are numbered above any that a scanner makes.
SERIES_NUMBER = 9001
#: What a derived file must have, even if empty, and takes from its images.
PATIENT_AND_STUDY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
# Positions are the same to this many mm.
_SAME_PLACE = 1e-3


def series_of(grid: Grid | None) -> Series:
    source = grid.source if grid else None
    if grid is None or source is None:
        raise ValueError("DICOM output refers to the DICOM images that a result was made on; use .nii.gz or .json")
    path = Path(source.path)
    if not path.exists():
        raise ValueError(f"its images are no longer at {path}; put them back, or use .nii.gz or .json")
    if not (path.is_dir() or is_dicom(path) or path.name.lower().endswith(".dcm.gz")):
        raise ValueError(f"DICOM output must refer to DICOM images, and {path.name} is none; use .nii.gz or .json")
    series = open_series(Request(path, source.selection.get("series")))
    volume = around[0] if (around := volume_around(grid)) else grid
    found, affine = series.header, volume.affine
    moved = False
    if affine is not None and volume.source and len(volume.source.kept) == 3:
        affine = affine[:, [*np.argsort(volume.source.kept), 3]]
        moved = found.affine is None or not np.allclose(affine, found.affine, atol=_SAME_PLACE)
    if moved or found.shape != source.shape or len(volume.shape) != 3:
        raise ValueError(f"the images at {path} have changed since the result was made; make it again")
    return series


def check_identified(dataset: pydicom.Dataset) -> None:
    for keyword in "SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID":
        if not value(dataset, keyword):
            raise ValueError(f"its images have no {keyword} to refer to; use .nii.gz or .json")
