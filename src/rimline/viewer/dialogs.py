"""Ask for files."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from rimline.io import IMAGE_SUFFIXES

#: By format, its suffixes and, where one suffix can hold two things, the `content` of `save`.
FORMATS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "rimline JSON, to go on editing": ((".json",), None),
    "Measurements as CSV": ((".csv",), "measurements"),
    "Contour points as CSV": ((".csv",), "points"),
    "ImageJ ROI set": ((".zip",), None),
    "ImageJ ROI": ((".roi",), None),
    "GeoJSON for QuPath": ((".geojson",), None),
    "SVG contours": ((".svg",), None),
    "TIFF labels": ((".tif", ".tiff"), None),
    "PNG labels": ((".png",), None),
    "NIfTI labels": ((".nii.gz", ".nii"), None),
    "NRRD labels": ((".nrrd",), None),
    "NumPy labels": ((".npy",), None),
    "Class probabilities": ((".tif", ".tiff", ".nii.gz", ".nii", ".nrrd", ".npy"), "probabilities"),
    "STL mesh": ((".stl",), None),
    "PLY mesh": ((".ply",), None),
    "DICOM RTSTRUCT": ((".dcm",), "rtstruct"),
    "DICOM SEG": ((".dcm",), "seg"),
}


def ask_to_open(parent: QWidget) -> str:
    filters = f"Images and saved results ({_patterns((*IMAGE_SUFFIXES, '.json'))});;All files (*)"
    return str(QFileDialog.getOpenFileName(parent, "Open an image or saved results", "", filters)[0])


def ask_to_save(parent: QWidget, image_path: str, format: str) -> tuple[str, str | None]:
    """The path, or "", and the content. A name that is typed with another suffix picks its own format."""
    (suffixes, content), image = FORMATS[format], Path(image_path or "image")
    dialog = QFileDialog(parent, "Save", str(image.parent), f"{format} ({_patterns(suffixes)})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.selectFile(f"{Path(image.name.removesuffix('.gz')).stem}_{content or 'rimline'}{suffixes[0]}")
    path = str(dialog.selectedFiles()[0]) if dialog.exec() else ""
    dialog.deleteLater()
    return path, content if path.lower().endswith(suffixes) else None


def _patterns(suffixes: tuple[str, ...]) -> str:
    return " ".join(f"*{suffix}" for suffix in suffixes)
