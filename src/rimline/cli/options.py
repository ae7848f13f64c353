"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

_PART, _WHERE, _OUT = "Part of the file", "Where the object is", "Output"


def option(*names: str, help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def where(*names: str, help: str, metavar: str | None = None) -> Any:
    return option(*names, help=help, metavar=metavar, panel=_WHERE)


_IMAGE_HELP = "DICOM (a file or a folder), NIfTI, NRRD, TIFF, PNG, JPEG, BMP or .npy."
ImageFile = Annotated[Path, typer.Argument(metavar="IMAGE", help=_IMAGE_HELP)]
OptionalImageFile = Annotated[Path | None, typer.Argument(metavar="[IMAGE]", help=_IMAGE_HELP)]

At = Annotated[
    list[str] | None,
    where(metavar="ROW,COL", help="A point inside, as array indices from 0; three in a volume. Repeatable."),
]
Avoid = Annotated[list[str] | None, where(metavar="ROW,COL", help="A point outside. Repeatable.")]
Box = Annotated[str | None, where(metavar="R0,C0,R1,C1", help="Two corners of a box around the object.")]
Start = Annotated[Path | None, where(metavar="FILE", help="A rough outline: a mask, CSV, ImageJ ROI, GeoJSON or JSON.")]
World = Annotated[bool, where("--world", help="Points are x,y,z in the world, RAS+ as in NIfTI and 3D Slicer.")]
Lps = Annotated[bool, where("--lps", help="Points are x,y,z in the world, LPS+ as in DICOM and ITK.")]

Series = Annotated[str | None, option(metavar="N|NAME", help="A series of a DICOM folder or a TIFF.", panel=_PART)]
Slice = Annotated[int | None, option(metavar="N", help="A slice of a volume, from 0.", panel=_PART)]
Axis = Annotated[int | None, option(metavar="N", help="The axis to slice, if not the usual one.", panel=_PART)]
Frame = Annotated[int | None, option(metavar="N", help="A frame in time, from 0.", panel=_PART)]
Channel = Annotated[int | None, option(metavar="N", help="One channel, from 0; by default all.", panel=_PART)]
Valid = Annotated[Path | None, option(metavar="FILE", help="A mask that is 0 on pixels to ignore.", panel=_PART)]
Spacing = Annotated[
    str | None, option(metavar="ROW,COL", help="The pixel size along each axis, in place of the file's.", panel=_PART)
]
Unit = Annotated[str | None, option(help="The unit of --spacing; by default the file's, or mm.", panel=_PART)]

Model = Annotated[str, option(help="Each region's pixels: auto, gaussian, rayleigh, poisson, gamma or generalised.")]
Method = Annotated[str, option(help="auto is the best that rimline can do; published is the paper's criterion.")]

Outputs = Annotated[
    list[Path] | None,
    option(
        "--output",
        "-o",
        metavar="FILE",
        help="Repeatable; the suffix picks the format. Whole result: .json. Mask: .png .tif .nii.gz .nrrd .npy. "
        "Contours: .csv .svg .geojson .roi .zip .dcm. Mesh: .stl .ply. Table: NAME_measurements.csv.",
        panel=_OUT,
    ),
]
Pictures = Annotated[
    list[Path] | None, option(metavar="FILE", help="Draw the result, as .png, .jpg, .svg or .pdf.", panel=_OUT)
]
AsJson = Annotated[bool, option("--json", help="Print one JSON object in place of the table.", panel=_OUT)]
