import csv
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import highdicom
import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import roifile
import shapely
import tifffile

import rimline as rl
from rimline.io import SUFFIXES, check_output, measurement_rows, read_mask
from rimline.io.atomic import atomic
from rimline.scene import as_scene


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def square(row, col, side=4):
    return np.array([(0, 0), (side, 0), (side, side), (0, side)]) + np.array([row, col]) - 0.5


@pytest.fixture(scope="module")
def classes(tmp_path_factory, make, ell):
    noisy = ell + np.random.default_rng(0).integers(0, 30, ell.shape, np.uint16)
    valid = np.ones(ell.shape, bool)
    valid[:, 0] = False
    return rl.classify(rl.read(make.series(tmp_path_factory.mktemp("classes"), noisy)), 2, prior="none", valid=valid)


def test_many_objects(tmp_path, make):
    image = rl.Image(np.zeros((100, 130)), spacing=(2, 3), unit="µm")
    places = [(5 * (i // 25), 5 * (i % 25)) for i in range(300)]
    found = [make.outline(image, square(*place) if i != 7 else None) for i, place in enumerate(places)]
    for name in "labels.png", "set.zip", "cells.csv", "cells_points.csv", "cells.geojson":
        rl.save(found, tmp_path / name)
    labels = np.asarray(PIL.Image.open(tmp_path / "labels.png"))
    assert all(np.array_equal(labels == i + 1, one.mask) for i, one in enumerate(found))
    assert [roi.name for roi in roifile.roiread(tmp_path / "set.zip")][6:8] == ["object 7", "object 9"]
    rows = table(tmp_path / "cells.csv")
    assert [row["object"] for row in rows] == [str(i + 1) for i in range(300)]
    expected = {"area": 96, "area_std": 0.5, "perimeter": 40, "centroid_row": 6.5, "centroid_col": 11.5}
    expected |= {"major_axis": 4 * 12 / 12**0.5, "inside_mean": 9, "outside_std": 0.5}
    assert {name: float(rows[27][name]) for name in expected} == pytest.approx(expected)
    assert (rows[27]["unit"], rows[7]["status"], rows[7]["centroid_row"]) == ("µm", "lost", "")
    for name in "set.zip", "cells_points.csv", "cells.geojson":
        np.testing.assert_array_equal(read_mask(tmp_path / name, image.grid), labels > 0)
    with pytest.raises(ValueError, match=r"use \.zip"):
        rl.save(found, tmp_path / "one.roi")


def test_a_track_through_time(tmp_path, make):
    frames = np.zeros((3, 4, 2, 20, 30), np.uint8)
    tifffile.imwrite(tmp_path / "in.tif", frames, imagej=True, metadata={"axes": "TZCYX", "finterval": 0.5})
    found = make.track(rl.read(tmp_path / "in.tif", slice=3, channel=1), [square(2, 3), None, square(5, 9, 6)])
    for name in "masks.tif", "set.zip", "areas.csv", "masks.nii.gz", "masks.nrrd":
        rl.save(found, tmp_path / name)
    positions = [(roi.c_position, roi.z_position, roi.t_position) for roi in roifile.roiread(tmp_path / "set.zip")]
    assert positions == [(2, 4, 1), (2, 4, 3)]
    for name in "masks.tif", "masks.nii.gz", "masks.nrrd":
        written = rl.read(tmp_path / name)
        assert written.axes == ("time", "space", "space")
        np.testing.assert_array_equal(written.data > 0, found.mask)
    rows = table(tmp_path / "areas.csv")
    assert [(row["frame"], row["seconds"]) for row in rows] == [("0", "0.0"), ("1", "0.5"), ("2", "1.0")]
    assert [row["area"] and round(float(row["area"])) for row in rows] == [16, "", 36]
    last = rl.read(tmp_path / "in.tif", slice=3, frame=2).grid
    for name in "set.zip", "masks.tif":
        np.testing.assert_array_equal(read_mask(tmp_path / name, last), found.mask[2])


def test_a_track_through_nifti_slices_is_written_as_its_source_is(tmp_path, make, ell):
    image = rl.read(make.by_itk(tmp_path / "in.nii", ell))
    found = make.track(image, [None, square(2, 3), square(2, 3, 6), None, None, None])
    for name in "mask.nii", "set.zip", "mesh.stl", "points.csv":
        rl.save(found, tmp_path / name)
    written = nibabel.load(tmp_path / "mask.nii")
    np.testing.assert_array_equal(written.get_fdata(), np.moveaxis(found.mask, 0, 2))
    np.testing.assert_allclose(written.affine, image.affine, atol=1e-5)
    assert [roi.position for roi in roifile.roiread(tmp_path / "set.zip")] == [2, 3]
    for name in "set.zip", "points.csv":
        np.testing.assert_array_equal(read_mask(tmp_path / name, image.grid), written.get_fdata())
    assert measurement_rows(found)[1]["track_volume"] == pytest.approx(52 * np.prod(make.spacing))


def test_objects_on_different_slices_share_a_volume(tmp_path, make, ell):
    image = rl.read(make.series(tmp_path / "s", ell))
    found = [make.outline(image.select(slice=at), square(at, 3)) for at in (4, 1)]
    rl.save(found, tmp_path / "labels.nrrd")
    labels = rl.read(tmp_path / "labels.nrrd")
    np.testing.assert_allclose(labels.affine, image.affine, atol=1e-6)
    np.testing.assert_array_equal(labels.data[[4, 1]], [found[0].mask, 2 * found[1].mask])
    rl.save(found, tmp_path / "seg.dcm")
    assert highdicom.seg.segread(tmp_path / "seg.dcm").number_of_segments == 2


def test_a_track_through_dicom_slices(tmp_path, make, ell, corners):
    found = make.track(rl.read(make.series(tmp_path / "s", ell)), [None, None, corners, corners + 1, None, None])
    rl.save(found, tmp_path / "rs.dcm")
    (structure,) = pydicom.dcmread(tmp_path / "rs.dcm").ROIContourSequence
    points = np.reshape(structure.ContourSequence[1].ContourData, (-1, 3))
    np.testing.assert_allclose(points, make.lps(3, corners + 1), atol=1e-3)
    rl.save(found, tmp_path / "seg.dcm")
    np.testing.assert_array_equal(rl.read(tmp_path / "seg.dcm").data, found.mask[2:4])


def test_classes(tmp_path, classes, ell):
    for name in "a.nii.gz", "a.nrrd", "a.tif", "a.npy", "a.csv", "a.dcm", "a.zip":
        rl.save(classes, tmp_path / name)
    for name in "a.nrrd", "a.npy":
        np.testing.assert_array_equal(rl.read(tmp_path / name).data, classes.labels)
    np.testing.assert_array_equal(nibabel.load(tmp_path / "a.nii.gz").get_fdata().T, classes.labels)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif")[2, :2, 0], (255, 0))
    assert [(row["class"], int(row["pixels"])) for row in table(tmp_path / "a.csv")][1] == ("1", np.count_nonzero(ell))
    assert [s.SegmentLabel for s in pydicom.dcmread(tmp_path / "a.dcm").SegmentSequence] == ["class 0", "class 1"]
    assert "class 1 slice 3" in [roi.name for roi in roifile.roiread(tmp_path / "a.zip")]
    for suffix in ".tif", ".nrrd", ".npy":
        rl.save(classes, tmp_path / f"a_probabilities{suffix}")
        np.testing.assert_array_equal(rl.read(tmp_path / f"a_probabilities{suffix}").data, classes.probabilities)
    rl.save(classes, tmp_path / "p.nii", content="probabilities")
    np.testing.assert_array_equal(nibabel.load(tmp_path / "p.nii").get_fdata()[..., 1].T, classes.probabilities[..., 1])


def test_a_front_has_axes_and_intensities_in_its_table(make):
    z, y, x = np.indices((30, 60, 90)) * np.reshape((2, 1, 0.7), (3, 1, 1, 1)) - 30
    inside = (z / 15) ** 2 + ((y + x) / 25) ** 2 / 2 + ((y - x) / 10) ** 2 / 2 < 1
    image = rl.Image(7.0 * inside, spacing=(2, 1, 0.7))
    (row,) = measurement_rows(replace(make.front(image), scene=as_scene(image, 3)))
    assert [row[f"{name}_axis"] for name in ("major", "middle", "minor")] == pytest.approx((50, 30, 20), rel=0.02)
    assert (row["inside_mean"], row["inside_std"]) == (7, 0)


def test_an_open_curve(tmp_path):
    points = np.array([(2.25, 3.5), (8, 4), (9, 20.75)])
    for name in "a.roi", "a.geojson", "a.csv", "a.json", "a.svg", "a_measurements.csv":
        rl.save(rl.Spline(points, degree=1, closed=False), tmp_path / name)
    roi = roifile.roiread(tmp_path / "a.roi")
    assert roi.roitype == roifile.ROI_TYPE.POLYLINE
    np.testing.assert_allclose(roi.coordinates(), points[:, ::-1])
    line = json.loads((tmp_path / "a.geojson").read_text())["features"][0]["geometry"]
    np.testing.assert_allclose(line["coordinates"], points[:, ::-1] + 0.5)
    for name in "a.roi", "a.geojson", "a.csv", "a.json":
        np.testing.assert_allclose(rl.io.read_points(tmp_path / name), points)
    length = np.hypot(*np.diff(points, axis=0).T).sum()
    assert float(table(tmp_path / "a_measurements.csv")[0]["length"]) == pytest.approx(length)


def test_a_curve_in_tiny_units_keeps_its_digits(tmp_path, corners):
    rl.save(rl.Spline(corners * 1e-9, degree=1), tmp_path / "a.csv")
    np.testing.assert_allclose(rl.io.read_points(tmp_path / "a.csv"), corners * 1e-9)


def test_a_thin_neck_is_valid_after_rounding(tmp_path, make):
    neck = [(2, 2), (5 - 1e-6, 10), (2, 18), (8, 18), (5 + 1e-6, 10), (8, 2)]
    for result in make.outline(rl.Image(np.zeros((10, 20))), neck), rl.Spline([(2, 2), (8, 18), (2, 18), (8, 2)], 1):
        rl.save(result, tmp_path / "a.geojson")
        geometry = shapely.from_geojson((tmp_path / "a.geojson").read_text()).geoms[0]
        assert geometry.is_valid and geometry.area == pytest.approx(48)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_result_is_saved_or_refused_in_one_line(tmp_path, make, ell, corners, classes, suffix):
    volume = rl.read(make.series(tmp_path / "s", ell))
    plane = volume.select(slice=2)
    nothing = make.outline(plane, None)
    results = [rl.Spline(corners), make.outline(plane, corners), nothing, [], [nothing], classes, make.front(plane)]
    results += [
        make.front(volume),
        make.front(volume, 0 * ell),
        make.track(volume, [None] * 6),
        [make.front(plane)] * 2,
    ]
    saved = 0
    for i, result in enumerate(results):
        path = tmp_path / f"{i}{suffix}"
        try:
            rl.save(result, path)
            saved += 1
        except ValueError as error:
            assert isinstance(error.__cause__, ValueError) and error.__cause__.__cause__ is None
            assert path.name in str(error) and not path.exists()
            continue
        if suffix != ".dcm":
            content = path.read_bytes()
            assert b"SECRET42" not in content and b"ller" not in content and b"1.2.3.4" not in content
    assert saved >= 3
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("suffix", [".json", ".png", ".tif", ".nii.gz", ".csv", ".zip", ".geojson", ".svg"])
def test_the_same_result_gives_the_same_bytes_from_any_thread(tmp_path, make, ell, suffix):
    found = make.front(rl.Image(ell[2]))
    paths = [tmp_path / f"{i % 3}{suffix}" for i in range(6)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda path: rl.save(found, path), paths))
    assert len({path.read_bytes() for path in paths}) == 1
    assert suffix != ".zip" or len(zipfile.ZipFile(paths[0]).namelist()) == 1


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, make, ell, monkeypatch, failure):
    def fail(path, *_, **__):
        path.write_bytes(b"half")
        raise failure

    (tmp_path / "a.tif").write_text("earlier")
    monkeypatch.setattr(tifffile, "imwrite", fail)
    with pytest.raises((failure, ValueError)):
        rl.save(make.front(rl.Image(ell)), tmp_path / "a.tif")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_rewritten_file_keeps_its_mode_and_its_links(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with atomic(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_never_overwritten(tmp_path, make, ell, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make.by_itk(tmp_path / "in.nii", ell)
    make.dicom(make.series(tmp_path / "s", ell) / "last.dcm", ell[0], 6)
    (tmp_path / "start.csv").write_text("row,col")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    rl.save(make.front(rl.read("in.nii")), "found.json")
    monkeypatch.chdir("s")
    for result, path in (rl.load("../found.json"), "../s/../in.nii"), (make.front(rl.read(".")), "last.dcm"):
        with pytest.raises(ValueError, match="never overwrites"):
            rl.save(result, path)
    with pytest.raises(ValueError, match="never overwrites"):
        rl.save(result, "../start.csv", protect=[tmp_path / "start.csv"])
    assert all(path.read_bytes() == content for path, content in before.items())


def test_wrong_arguments(tmp_path, corners):
    with pytest.raises(ValueError, match=r"one of \.json"):
        check_output(tmp_path / "a.docx")
    with pytest.raises(FileNotFoundError, match="No such folder"):
        check_output(tmp_path / "absent" / "a.json")
    with pytest.raises(ValueError, match="'points', 'measurements'"):
        rl.save(rl.Spline(corners), tmp_path / "a.csv", content="seg")
    with pytest.raises(TypeError, match="result is a ndarray"):
        rl.save(corners, tmp_path / "a.csv")


def test_what_a_format_cannot_hold_is_refused_in_our_words(tmp_path):
    curve = rl.Spline([(0, 0), (9, 0), (9, 9), (0, 9)])
    with pytest.raises(ValueError, match="ImageJ cannot hold"):
        rl.save(curve.transformed(1e9), tmp_path / "a.roi")
    with pytest.raises(ValueError, match="TIFF cannot hold"):
        rl.save(rl.classify(np.eye(9), 2, spacing=1e-11), tmp_path / "a.tif")
    with pytest.raises(ValueError, match="a signal"):
        rl.save(rl.classify(np.arange(9), 2), tmp_path / "a.tif")
