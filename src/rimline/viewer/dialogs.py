"""Ask for files."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from rimline.io import IMAGE_SUFFIXES

#: The ending of the file's name, by format. `save` picks the content by the name's last word.
FORMATS = {
    "rimline, to go on editing (*.json)": ".json",
    "Measurements (*.csv)": "_measurements.csv",
    "Contour points (*.csv)": "_points.csv",
    "TIFF labels (*.tif *.tiff)": ".tif",
    "PNG labels (*.png)": ".png",
    "NIfTI labels (*.nii.gz *.nii)": ".nii.gz",
    "NRRD labels (*.nrrd)": ".nrrd",
    "NumPy labels (*.npy)": ".npy",
    "ImageJ ROI set (*.zip)": ".zip",
    "ImageJ ROI (*.roi)": ".roi",
    "GeoJSON for QuPath (*.geojson)": ".geojson",
    "SVG contours (*.svg)": ".svg",
    "STL mesh (*.stl)": ".stl",
    "PLY mesh (*.ply)": ".ply",
    "DICOM RTSTRUCT (*.dcm)": ".dcm",
    "DICOM SEG (*.dcm)": "_seg.dcm",
}


def ask_to_open(parent: QWidget) -> str:
    patterns = " ".join(f"*{suffix}" for suffix in (*IMAGE_SUFFIXES, ".json"))
    filters = f"Images and saved results ({patterns});;All files (*)"
    return str(QFileDialog.getOpenFileName(parent, "Open an image or saved results", "", filters)[0])


def ask_to_save(parent: QWidget, image_path: str) -> str:
    """A path, or "". Choosing a format renames the file in the dialog, so that it asks before any overwriting."""
    source = Path(image_path or "image")
    dialog = QFileDialog(parent, "Save", str(source.parent))
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)  # native ones cannot be renamed while they are open
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(FORMATS))
    dialog.setDefaultSuffix("json")
    dialog.selectFile(f"{source.name.split('.')[0]}_rimline.json")

    def rename(chosen: str) -> None:
        dialog.setDefaultSuffix(FORMATS[chosen].partition(".")[2])
        dialog.setFocus()  # Qt leaves the name alone while it is being typed
        dialog.selectFile(renamed(Path(dialog.selectedFiles()[0]).name, chosen))

    dialog.filterSelected.connect(rename)
    path = dialog.selectedFiles()[0] if dialog.exec() else ""
    dialog.deleteLater()
    return str(path)


def renamed(name: str, chosen: str) -> str:
    """A file's name with the ending of another format."""
    stem = Path(name.removesuffix(".gz")).stem.removesuffix(".nii")
    for ending in FORMATS.values():
        stem = stem.removesuffix(ending.partition(".")[0])
    return stem + FORMATS[chosen]
