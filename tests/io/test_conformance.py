"""An L with a hole, on an oblique grid with unequal spacing, lands in the same place in every format."""

import csv
import json
import re
from xml.etree import ElementTree

import highdicom
import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import roifile
import shapely
import SimpleITK as sitk
import tifffile

import rimline as rl
from rimline.io import read_mask, read_points, read_start

TOLERANCE = 0.05  # px
SLICE = 2


@pytest.fixture(scope="module")
def sources(tmp_path_factory, make, ell):
    folder = tmp_path_factory.mktemp("sources")
    return {
        "series": make.series(folder / "series", ell),
        "enhanced": make.enhanced(folder / "enhanced.dcm", ell),
        "nifti": make.by_itk(folder / "image.nii.gz", ell),
        "nrrd": make.by_itk(folder / "image.nrrd", ell),
    }


def assert_same_grid(image, reference):
    assert image.GetSize() == reference.GetSize()
    for what in (sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
        np.testing.assert_allclose(what(image), what(reference), atol=1e-4)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd"])
@pytest.mark.parametrize("source", ["series", "enhanced", "nifti", "nrrd"])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_mask_lies_on_its_image_in_itk(tmp_path, sources, make, ell, source, suffix, axis):
    image = rl.read(sources[source])
    truth = np.zeros(image.shape, bool)
    part = ... if axis is None else (slice(None),) * axis + (image.shape[axis] * 2 // 5 - 1,)
    truth[part] = image.data[part] > 0
    found = make.front(image if axis is None else rl.read(sources[source], slice=part[-1], axis=axis))
    rl.save(found, tmp_path / f"mask{suffix}")

    written = sitk.ReadImage(str(tmp_path / f"mask{suffix}"))
    assert_same_grid(written, sitk.ReadImage(str(sources["nrrd"])))
    assert truth.any()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(written), truth.T if source == "nifti" else truth)
    np.testing.assert_array_equal(read_mask(tmp_path / f"mask{suffix}", found.grid), found.mask)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_mask_of_one_dicom_file_lies_on_it_in_itk(tmp_path, make, ell, suffix):
    source = make.dicom(tmp_path / "one.dcm", ell[SLICE], SLICE)
    rl.save(make.front(rl.read(source)), tmp_path / f"mask{suffix}")
    written = sitk.ReadImage(str(tmp_path / f"mask{suffix}"))
    assert_same_grid(written, sitk.ReadImage(str(source)))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(written)[0], ell[SLICE] > 0)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".nii.gz", ".nrrd", ".npy"])
def test_mask_of_a_plain_array_keeps_its_axes(tmp_path, make, ell, suffix):
    path = tmp_path / f"mask{suffix}"
    rl.save(make.front(rl.Image(ell[SLICE], spacing=(0.8, 0.5), unit="µm")), path)
    np.testing.assert_array_equal(rl.read(path).data > 0, ell[SLICE] > 0)
    if suffix not in (".png", ".npy"):
        assert (rl.read(path).spacing, rl.read(path).unit) == (pytest.approx((0.8, 0.5)), "µm")
    if suffix == ".png":
        np.testing.assert_array_equal(PIL.Image.open(path), 255 * (ell[SLICE] > 0))


def test_tiff_volume_has_imagej_calibration(tmp_path, sources, make, ell):
    rl.save(make.front(rl.read(sources["series"])), tmp_path / "mask.tif")
    with tifffile.TiffFile(tmp_path / "mask.tif") as file:
        np.testing.assert_array_equal(file.asarray(), 255 * (ell > 0))
        assert (file.series[0].axes, file.imagej_metadata["unit"]) == ("ZYX", "mm")
        assert file.imagej_metadata["spacing"] == pytest.approx(2.5)
        assert file.pages[0].resolution == pytest.approx((1 / 0.5, 1 / 0.8))


@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 1), (5, 6)])
def test_nifti_output_keeps_a_sheared_affine(tmp_path, make, shape):
    affine = np.array([[0.9, 0.3, 0, 5], [-0.1, 1.2, 0.7, -8], [0, 0.2, 3, 2], [0, 0, 0, 1]])
    data = (np.random.default_rng(0).random(shape) > 0.5).astype(np.uint8)
    nibabel.Nifti1Image(data, affine).to_filename(tmp_path / "in.nii")
    rl.save(make.front(rl.read(tmp_path / "in.nii")), tmp_path / "out.nii")
    written = nibabel.load(tmp_path / "out.nii")
    np.testing.assert_allclose(written.affine, affine, atol=1e-6)
    np.testing.assert_array_equal(written.get_fdata().reshape(shape), data)


def from_roi(path, _):
    (roi,) = np.ravel(roifile.roiread(path))
    assert roi.position == SLICE + 1
    assert roi.version >= 222  # or ImageJ rounds the coordinates
    return [xy[:, ::-1] - 0.5 for xy in roi.coordinates(multi=True)]


def from_geojson(path, _):
    (feature,) = json.loads(path.read_text())["features"]
    assert all(ring[0] == ring[-1] for ring in feature["geometry"]["coordinates"])
    assert feature["geometry"]["plane"]["z"] == SLICE
    polygon = shapely.geometry.shape(feature["geometry"])
    assert polygon.is_valid
    return [np.array(ring.coords)[:, ::-1] - 0.5 for ring in shapely.get_rings(polygon)]


def from_csv(path, _):
    rings = {}
    for row in csv.DictReader(path.read_text().splitlines()):
        rings.setdefault(row.get("ring"), []).append((float(row["row"]), float(row["col"])))
    return list(rings.values())


def from_svg(path, _):
    root = ElementTree.parse(path).getroot()
    assert root.get("viewBox") == "0 0 52 40"
    steps = root.find(".//{*}path").get("d").split("M")[1:]
    return [np.array(re.findall(r"[-\d.]+", step), float).reshape(-1, 2)[:, ::-1] - 0.5 for step in steps]


def from_rtstruct(path, series):
    images = {(image := pydicom.dcmread(file)).SOPInstanceUID: image for file in series.iterdir()}
    rings = []
    for contour in pydicom.dcmread(path).ROIContourSequence[0].ContourSequence:
        image = images[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
        assert image.pixel_array[25, 41] and not image.pixel_array[25, 42]  # the L is that long in this slice only
        to_pixels = highdicom.spatial.ReferenceToPixelTransformer.for_image(image, round_output=False)
        cols, rows, off_plane = to_pixels(np.reshape(contour.ContourData, (contour.NumberOfContourPoints, 3))).T
        assert np.abs(off_plane).max() < 1e-4
        rings.append(np.column_stack([rows, cols]))
    return rings


READERS = {".roi": from_roi, ".zip": from_roi, ".geojson": from_geojson, ".csv": from_csv, ".svg": from_svg}


@pytest.mark.parametrize(("suffix", "reader"), [*READERS.items(), (".dcm", from_rtstruct)])
@pytest.mark.parametrize("kind", ["holed", "cornered", "smooth"])
def test_contours_land_in_place(tmp_path, sources, make, ell, corners, suffix, reader, kind):
    image = rl.read(sources["series"], slice=SLICE)
    if kind == "holed":
        found = make.front(image)
        truth = shapely.Polygon(found.contours[0].points, [found.contours[1].points])
    else:
        found = make.outline(image, corners, degree=1 if kind == "cornered" else 3)
        truth = shapely.Polygon(corners if kind == "cornered" else found.curve.sample(2000))
    path = tmp_path / f"out{suffix}"
    rl.save(found, path)

    shell, *holes = reader(path, sources["series"])
    polygon = shapely.Polygon(shell, holes)
    assert polygon.is_valid
    assert len(holes) == len(truth.interiors)
    assert shapely.hausdorff_distance(polygon.boundary, truth.boundary) < TOLERANCE
    if kind == "holed":
        np.testing.assert_array_equal(shapely.contains_xy(polygon, *np.indices(image.shape)), ell[SLICE] > 0)
    if suffix not in (".svg", ".dcm") and kind == "holed":
        np.testing.assert_array_equal(read_start(path, image.grid), found.mask)
    elif suffix not in (".svg", ".dcm"):
        assert shapely.hausdorff_distance(shapely.LinearRing(read_points(path)), truth.boundary) < TOLERANCE


@pytest.mark.parametrize("source", ["series", "enhanced"])
def test_rtstruct_of_a_volume_refers_to_each_slice(tmp_path, sources, make, ell, source):
    rl.save(make.front(rl.read(sources[source])), tmp_path / "rs.dcm")
    written = pydicom.dcmread(tmp_path / "rs.dcm")
    assert (written.PatientName, written.StudyInstanceUID) == ("Müller^Zoë", "1.2.3")
    assert written.StructureSetROISequence[0].ReferencedFrameOfReferenceUID == "1.2.3.9"
    files = sources[source].iterdir() if source == "series" else [sources[source]]
    images = {(image := pydicom.dcmread(file)).SOPInstanceUID: image for file in files}
    filled = {}
    for contour in written.ROIContourSequence[0].ContourSequence:
        (reference,) = contour.ContourImageSequence
        image, frame = images[reference.ReferencedSOPInstanceUID], reference.get("ReferencedFrameNumber")
        to_pixels = highdicom.spatial.ReferenceToPixelTransformer.for_image(image, frame, round_output=False)
        indices = to_pixels(np.reshape(contour.ContourData, (-1, 3)))
        assert np.abs(indices[:, 2]).max() < 1e-4
        pixels = image.pixel_array[frame - 1] if frame else image.pixel_array
        left = filled.setdefault(pixels.tobytes(), pixels > 0)
        left ^= shapely.contains_xy(shapely.Polygon(indices[:, 1::-1]), *np.indices(ell.shape[1:]))
    assert len(filled) == 3
    assert not np.any(list(filled.values()))


@pytest.mark.parametrize("choice", [{}, {"slice": SLICE}, {"slice": 25, "axis": 1}])
@pytest.mark.parametrize("source", ["series", "enhanced"])
def test_seg_frames_refer_to_their_images(tmp_path, sources, make, ell, source, choice):
    rl.save(make.front(rl.read(sources[source], **choice)), tmp_path / "liver_seg.dcm")
    truth = np.zeros(ell.shape, bool)
    part = (slice(None),) * choice.get("axis", 0) + (choice.get("slice", ...),)
    truth[part] = ell[part] > 0
    seg = highdicom.seg.segread(tmp_path / "liver_seg.dcm")
    assert seg.PatientName == "Müller^Zoë"
    places = [make.lps(section, [(0, 0)])[0] for section in range(len(ell))]

    def section(position):
        return np.linalg.norm(np.subtract(places, np.array(position, float)), axis=1).argmin()

    files = sources[source].iterdir() if source == "series" else [sources[source]]
    images = {(image := pydicom.dcmread(file)).SOPInstanceUID: image for file in files}
    found = np.zeros_like(truth)
    for groups, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array.reshape(-1, 40, 52), strict=True):
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        image = images[reference.ReferencedSOPInstanceUID]
        if source == "enhanced":
            image = image.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1].PlanePositionSequence[0]
        assert section(image.ImagePositionPatient) == section(groups.PlanePositionSequence[0].ImagePositionPatient)
        found[section(image.ImagePositionPatient)] = pixels
    np.testing.assert_array_equal(found, truth)


def triangles(path):
    content = path.read_bytes()
    if path.suffix == ".stl":
        assert len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
        return np.frombuffer(content, "(3,)<f4, (3, 3)<f4, <u2", offset=84)["f1"]
    header, body = content.split(b"end_header\n")
    count = int(re.search(rb"element vertex (\d+)", header)[1])
    return np.frombuffer(body, "(3,)<f4", count)[np.frombuffer(body, "u1, (3,)<i4", offset=12 * count)["f1"]]


@pytest.mark.parametrize("suffix", [".stl", ".ply"])
@pytest.mark.parametrize("source", ["series", "nifti"])
def test_mesh_is_in_ras_and_faces_outwards(tmp_path, sources, make, ell, source, suffix):
    rl.save(make.front(rl.read(sources[source])), tmp_path / f"mesh{suffix}")
    faces = triangles(tmp_path / f"mesh{suffix}").astype(float)
    assert b"SPACE=RAS" in (tmp_path / f"mesh{suffix}").read_bytes()[:80]
    assert np.linalg.det(faces).sum() / 6 == pytest.approx(np.count_nonzero(ell) * np.prod(make.spacing), rel=0.06)
    # Each vertex lies midway between a voxel inside and one outside.
    reference = sitk.ReadImage(str(sources["nrrd"]))
    points = np.unique(faces.reshape(-1, 3), axis=0) * (-1, -1, 1)
    indices = np.array([reference.TransformPhysicalPointToContinuousIndex(point)[::-1] for point in points.tolist()])
    assert np.abs(indices * 2 - np.rint(indices * 2)).max() < TOLERANCE
    low, high = np.rint(indices - 0.25).astype(int), np.rint(indices + 0.25).astype(int)
    assert (ell[tuple(low.T)] != ell[tuple(high.T)]).all()
