"""Files as scanners write them, built by other code than ours, and results with a known shape."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
from pydicom import uid
from scipy.spatial.transform import Rotation

from rimline.levelset import Front
from rimline.scene import as_scene
from rimline.snake import Outline, Track
from rimline.splines import Spline

SPACING = (2.5, 0.8, 0.5)  # slice, row, col
ORIGIN = np.array([-31.0, 17.5, 64.25])
ACROSS, DOWN, NORMAL = Rotation.from_euler("xyz", (17, -24, 33), degrees=True).as_matrix().T


def lps(section, points):
    """Patient coordinates of (row, col) points, by the formula in the DICOM standard."""
    rows, cols = np.transpose(points)
    plane = np.outer(rows * SPACING[1], DOWN) + np.outer(cols * SPACING[2], ACROSS)
    return ORIGIN + section * SPACING[0] * NORMAL + plane


def item(**attributes):
    dataset = pydicom.Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def decimals(values):
    return [f"{value:.7f}" for value in values]


def write_dicom(path, pixels, section=0, photometric="MONOCHROME2", **attributes):
    standard = {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "PatientName": "Müller^Zoë",
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientID": "SECRET42",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "FrameOfReferenceUID": "1.2.3.9",
        "PixelSpacing": list(SPACING[1:]),
        "ImageOrientationPatient": decimals([*ACROSS, *DOWN]),
        "ImagePositionPatient": decimals(lps(section, [(0, 0)])[0]),
    }
    dataset = item(**standard | attributes)
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, volume, sections=None, **attributes):
    """Files with no suffix, whose names and instance numbers are in no useful order."""
    sections = range(len(volume)) if sections is None else sections
    for name, plane, section in zip(np.random.default_rng(0).permutation(len(volume)), volume, sections, strict=True):
        stem = attributes.get("SeriesInstanceUID", "IM")
        write_dicom(folder / f"{stem}{name}", plane, section, InstanceNumber=int(name), **attributes)
    return folder


def write_enhanced(path, volume, sections=None, slopes=None):
    sections = np.random.default_rng(1).permutation(len(volume)) if sections is None else np.array(sections)
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=decimals(lps(section, [(0, 0)])[0]))],
            PixelValueTransformationSequence=slopes and [item(RescaleSlope=slopes[section], RescaleIntercept=0)],
        )
        for section in sections
    ]
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=list(SPACING[1:]), SliceThickness=SPACING[0])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals([*ACROSS, *DOWN]))],
    )
    return write_dicom(
        path,
        volume[sections],
        SOPClassUID=uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        **dict.fromkeys(("PixelSpacing", "ImageOrientationPatient", "ImagePositionPatient")),
    )


def write_cine(path, frames, regions=()):
    """Ultrasound with no frame of reference; a region is (box, cm per row, cm per column, format)."""
    items = [
        item(
            **dict(zip((f"RegionLocation{c}" for c in ("MinY0", "MinX0", "MaxY1", "MaxX1")), box, strict=True)),
            PhysicalDeltaY=down,
            PhysicalDeltaX=across,
            RegionSpatialFormat=kind,
            PhysicalUnitsYDirection=3,
            PhysicalUnitsXDirection=3 if kind == 1 else 4,
        )
        for box, down, across, kind in regions
    ]
    absent = dict.fromkeys(("PixelSpacing", "ImageOrientationPatient", "ImagePositionPatient", "FrameOfReferenceUID"))
    kind = uid.UltrasoundMultiFrameImageStorage
    return write_dicom(path, frames, SOPClassUID=kind, FrameTime=40, SequenceOfUltrasoundRegions=items, **absent)


def write_by_itk(path, volume):
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(volume)
    image.SetSpacing(SPACING[::-1])
    image.SetOrigin(ORIGIN)
    image.SetDirection(np.column_stack([ACROSS, DOWN, NORMAL]).ravel())
    sitk.WriteImage(image, str(path))
    return path


def grid_of(image):
    return as_scene(image, len(image.shape)).grid


def front(image, mask=None):
    """The front around the image's non-zero pixels."""
    flat = np.ravel(np.asarray(image) if mask is None else mask) != 0
    runs = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    band = {"band": np.zeros(0, int), "band_phi": np.zeros(0, np.int16)}
    return Front(grid=grid_of(image), runs=runs, threshold=1.0, sigma=1.0, options={"at": (3, 4)}, **band)


def outline(image, corners, degree=1):
    from rimline.regions.models import Region

    if corners is None:
        return Outline(grid=grid_of(image), status="lost")
    regions = {"inside": Region("gaussian", 9.0, 2.0), "outside": Region("gaussian", 1.0, 0.5)}
    curve = Spline(np.array(corners, float), degree)
    return Outline(grid=grid_of(image), status="ok", curve=curve, deviations=np.full(8, 0.1), area_std=0.5, **regions)


def track(image, corners):
    sequence = image.sequence()
    word = "frame" if "time" in sequence.axes else "slice"
    outlines = tuple(outline(sequence.select(**{word: i}), each) for i, each in enumerate(corners))
    return Track(grid=sequence.grid, status="ok", outlines=outlines, frame_interval=sequence.frame_interval)


@pytest.fixture(scope="session")
def make():
    builders = (write_dicom, write_series, write_enhanced, write_cine, write_by_itk, front, outline, track, lps)
    return SimpleNamespace(
        spacing=SPACING, **{builder.__name__.removeprefix("write_"): builder for builder in builders}
    )


@pytest.fixture(scope="session")
def ell():
    """An off-centre L with a hole, in slices 1 to 3 of 6, and longer in each."""
    volume = np.zeros((6, 40, 52), np.uint16)
    for section in (1, 2, 3):
        volume[section, 5:30, 8:20] = volume[section, 22:30, 8 : 36 + 3 * section] = 100
        volume[section, 9:14, 11:15] = 0
    volume.flags.writeable = False
    return volume


@pytest.fixture(scope="session")
def corners():
    """An L with its corners between pixels."""
    return np.array([(4.7, 7.3), (29.6, 7.3), (29.6, 41.2), (21.9, 41.2), (21.9, 19.4), (4.7, 19.4)])


@pytest.fixture(scope="session")
def ramp():
    """A volume in which every voxel differs."""
    volume = np.arange(4 * 6 * 7, dtype=np.uint16).reshape(4, 6, 7)
    volume.flags.writeable = False
    return volume


@pytest.fixture(scope="session")
def samples():
    return Path(pydicom.__file__).parent / "data" / "test_files"
