"""RT Structure Set: sub-pixel contours in patient coordinates, each referring to its slice."""

from datetime import datetime
from pathlib import Path
from typing import Any

import pydicom
from pydicom import uid

import rimline
from rimline.io.dicom.origin import MANUFACTURER, PATIENT_AND_STUDY, SERIES_NUMBER, check_identified, series_of
from rimline.io.dicom.planes import Plane, value
from rimline.io.dicom.series import Series, position_of
from rimline.io.shapes import Shape
from rimline.io.world import unit_normal

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # what planning systems expect a referenced study to be
_COLOURS = ((230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (0, 114, 178), (213, 94, 0), (204, 121, 167))


def write(shapes: list[Shape], path: Path) -> None:
    if not shapes:
        raise ValueError("a structure set needs at least one contour, and none was found")
    grid = shapes[0].grid
    series = series_of(grid)
    first = series.planes[0][0][0].dataset
    if series.header.affine is None or not value(first, "FrameOfReferenceUID"):
        raise ValueError("its images have no patient coordinates, which RTSTRUCT needs; use .zip, .tif or .json")
    check_identified(first)
    _check_planes(shapes)
    # Contours of one structure on one plane would cut holes in each other, so each frame has a structure of its own.
    by_frame = len({shape.frame for shape in shapes}) > 1
    structures: dict[str, list[Shape]] = {}
    for shape in shapes:
        structures.setdefault(f"{shape.name} frame {shape.frame}" if by_frame else shape.name, []).append(shape)
    dataset = _heading(series)
    for number, (name, members) in enumerate(structures.items(), start=1):
        _add_structure(dataset, number, name, [item for shape in members for item in _contours(series, shape)])
    # Explicit VR would limit a contour to 64 kB.
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)


def _check_planes(shapes: list[Shape]) -> None:
    sources = [shape.grid.source if shape.grid else None for shape in shapes]
    if len({source and (source.path, source.selection.get("series")) for source in sources}) > 1:
        raise ValueError("the results come from different images; save each image's by themselves")
    if any(source and source.kept != (1, 2) for source in sources):
        raise ValueError("RTSTRUCT holds contours on the scanned slices only; use a name that ends in _seg.dcm")


def _item(**attributes: Any) -> pydicom.Dataset:
    item = pydicom.Dataset()
    for keyword, content in attributes.items():
        setattr(item, keyword, content)
    return item


def _reference(plane: Plane, whole: bool = False) -> pydicom.Dataset:
    dataset = plane.dataset
    frame = {"ReferencedFrameNumber": plane.frame + 1} if plane.total > 1 and not whole else {}
    return _item(ReferencedSOPClassUID=dataset.SOPClassUID, ReferencedSOPInstanceUID=dataset.SOPInstanceUID, **frame)


def _heading(series: Series) -> pydicom.Dataset:
    files = {plane.path: plane for frame in series.planes for stack in frame for plane in stack}
    image, now = series.planes[0][0][0].dataset, datetime.now()
    images = _item(
        SeriesInstanceUID=image.SeriesInstanceUID,
        ContourImageSequence=[_reference(plane, whole=True) for plane in files.values()],
    )
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=image.StudyInstanceUID,
        RTReferencedSeriesSequence=[images],
    )
    frame = _item(FrameOfReferenceUID=image.FrameOfReferenceUID, RTReferencedStudySequence=[study])
    copied = (*PATIENT_AND_STUDY, "StudyInstanceUID", "FrameOfReferenceUID", "PositionReferenceIndicator")
    return _item(
        **{keyword: str(value(image, keyword, "")) for keyword in copied},
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=uid.generate_uid(None),
        Modality="RTSTRUCT",
        SeriesNumber=SERIES_NUMBER,
        SeriesDescription="rimline contours",
        InstanceNumber=1,
        OperatorsName="",
        Manufacturer=MANUFACTURER,
        SoftwareVersions=rimline.__version__,
        StructureSetLabel=MANUFACTURER,
        StructureSetDate=f"{now:%Y%m%d}",
        StructureSetTime=f"{now:%H%M%S}",
        ApprovalStatus="UNAPPROVED",
        ReferencedFrameOfReferenceSequence=[frame],
        StructureSetROISequence=[],
        ROIContourSequence=[],
        RTROIObservationsSequence=[],
    )


def _add_structure(dataset: pydicom.Dataset, number: int, name: str, contours: list[pydicom.Dataset]) -> None:
    colour = list(_COLOURS[(number - 1) % len(_COLOURS)])
    frame, how = dataset.FrameOfReferenceUID, "SEMIAUTOMATIC"
    dataset.StructureSetROISequence.append(
        _item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame, ROIGenerationAlgorithm=how)
    )
    dataset.ROIContourSequence.append(
        _item(ReferencedROINumber=number, ROIDisplayColor=colour, ContourSequence=contours)
    )
    dataset.RTROIObservationsSequence.append(
        _item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="", ROIInterpreter="")
    )


def _contours(series: Series, shape: Shape) -> list[pydicom.Dataset]:
    """A hole is a contour within its outline, as planning systems read it."""
    assert shape.grid and shape.grid.source and series.header.affine is not None
    stack = series.planes[shape.frame or 0][shape.slice or 0]
    plane = stack[shape.grid.source.selection.get("channel", 0) % len(stack)]
    # The slice's own position, not the grid's: planning systems drop contours that are off their slice.
    steps = (series.header.affine[:3, 1:3] * [[-1], [-1], [1]]).T
    corner = position_of(plane, unit_normal(steps[1], steps[0]) or ())
    items = []
    for ring in shape.rings():
        item = _item(
            ContourImageSequence=[_reference(plane)],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(ring),
        )
        text = "\\".join(f"{x:.6f}" for x in (ring @ steps + corner).ravel().tolist())
        # As bytes, since implicit VR writes no type, and pydicom's decimal strings take 100 times as long.
        item.add_new("ContourData", "OB", (text + " " * (len(text) % 2)).encode())
        items.append(item)
    return items
