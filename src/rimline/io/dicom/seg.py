"""DICOM Segmentation, whose frames refer to the source images."""

from pathlib import Path

import highdicom
import numpy as np
from pydicom import uid
from pydicom.sr.coding import Code

import rimline
from rimline.image import Image
from rimline.io.dicom.origin import MANUFACTURER, PATIENT_AND_STUDY, SERIES_NUMBER, check_identified, series_of
from rimline.io.dicom.planes import value
from rimline.io.world import in_source

# rimline does not know what it has outlined, so each segment is plain tissue.
_TISSUE = Code("85756007", "SCT", "Tissue")
_ALGORITHM_FAMILY = Code("123104", "DCM", "Morphological Operations")


def write(image: Image, path: Path) -> None:
    series = series_of(image.grid)
    assert image.source is not None
    chosen = image.source.selection
    stacks = series.planes[chosen.get("frame", 0)]
    planes = [stack[chosen.get("channel", 0) % len(stack)] for stack in stacks]
    first = planes[0]
    placed = value(first.dataset, "FrameOfReferenceUID") and series.header.affine is not None
    if "time" in image.axes or (first.total > 1 and not placed):
        raise ValueError(
            "SEG cannot hold a cine without a frame of reference, or several time points; use .tif or .zip"
        )
    datasets = list({plane.path: plane.dataset for plane in planes}.values())
    for dataset in datasets:
        check_identified(dataset)
        for keyword in PATIENT_AND_STUDY:
            dataset.setdefault(keyword, "")
        if placed and first.total == 1 and not first.groups and not value(dataset, "SliceThickness"):
            dataset.SliceThickness = f"{np.linalg.norm(series.header.affine[:3, 0]):.6g}"  # type: ignore[index]
    classes = image.data.dtype.kind == "i"
    labels = in_source(image, fill=-classes).data + np.uint8(classes)
    names = [f"class {n}" if classes else f"object {n + 1}" for n in range(max(int(labels.max()), 1))]
    labels = labels.astype(np.min_scalar_type(len(names)), copy=False)
    if first.total > 1:
        by_frame = np.zeros((first.total, *labels.shape[1:]), labels.dtype)
        by_frame[[plane.frame for plane in planes]] = labels
        labels = by_frame
    segmentation = highdicom.seg.Segmentation(
        datasets,
        labels,
        "BINARY",
        [_segment(number, name) for number, name in enumerate(names, start=1)],
        series_instance_uid=uid.generate_uid(None),
        series_number=SERIES_NUMBER,
        sop_instance_uid=uid.generate_uid(None),
        instance_number=1,
        manufacturer=MANUFACTURER,
        manufacturer_model_name=MANUFACTURER,
        software_versions=rimline.__version__,
        device_serial_number="0",
        series_description="rimline segmentation",
        omit_empty_frames=bool(labels.any()),
    )
    segmentation.save_as(path, enforce_file_format=True)


def _segment(number: int, name: str) -> highdicom.seg.SegmentDescription:
    algorithm = highdicom.AlgorithmIdentificationSequence(MANUFACTURER, _ALGORITHM_FAMILY, rimline.__version__)
    return highdicom.seg.SegmentDescription(number, name, _TISSUE, _TISSUE, "SEMIAUTOMATIC", algorithm)
