import json

import nibabel
import numpy as np
import PIL.Image
import pytest
import roifile
import shapely
import SimpleITK as sitk

import rimline as rl
from rimline.io import read_mask, read_points, read_start

GRID = rl.Image(np.zeros((40, 52))).grid


@pytest.mark.parametrize(("mode", "suffix"), [("L", ".png"), ("RGB", ".png"), ("1", ".tif"), ("L", ".jpg")])
def test_a_mask_image(tmp_path, ell, mode, suffix):
    PIL.Image.fromarray(ell[2] > 0).convert(mode).save(tmp_path / f"m{suffix}")
    np.testing.assert_array_equal(read_start(tmp_path / f"m{suffix}", GRID), ell[2] > 0)
    assert shapely.Polygon(read_points(tmp_path / f"m{suffix}")).bounds == (4.5, 7.5, 29.5, 41.5)
    with pytest.raises(ValueError, match=r"\(40, 52\), but the image has \(52, 40\)"):
        read_start(tmp_path / f"m{suffix}", rl.Image(ell[2].T).grid)


def test_a_mask_is_turned_and_padded_to_fit_its_image(tmp_path, make, ell):
    grid = rl.read(make.series(tmp_path / "s", ell)).grid
    mask = sitk.ReadImage(str(make.by_itk(tmp_path / "m.nii", ell)))
    sitk.WriteImage(sitk.DICOMOrient(mask, "ASR"), str(tmp_path / "turned.nii"))
    sitk.WriteImage(mask[5:48, 2:33, 1:4], str(tmp_path / "cropped.nrrd"))
    for name in "m.nii", "turned.nii", "cropped.nrrd":
        np.testing.assert_array_equal(read_mask(tmp_path / name, grid), ell > 0)
        np.testing.assert_array_equal(read_mask(tmp_path / name, rl.read(tmp_path / "s", slice=3).grid), ell[3] > 0)
    mask.SetOrigin((0, 3, 900))
    sitk.WriteImage(mask, str(tmp_path / "elsewhere.nrrd"))
    with pytest.raises(ValueError, match="another grid"):
        read_mask(tmp_path / "elsewhere.nrrd", grid)


def test_a_mask_with_no_place_goes_by_its_indices(tmp_path, make, ell):
    nibabel.Nifti1Image(ell.T, np.eye(4)).to_filename(tmp_path / "m.nii")
    grid = rl.read(make.by_itk(tmp_path / "image.nii", ell), slice=2).grid
    np.testing.assert_array_equal(read_mask(tmp_path / "m.nii", grid), ell[2].T > 0)


def test_imagej_rectangles_ovals_and_points(tmp_path):
    box = {"top": 5, "left": 8, "bottom": 25, "right": 38}
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, **box).tofile(tmp_path / "box.roi")
    np.testing.assert_array_equal(read_mask(tmp_path / "box.roi", GRID), np.pad(np.ones((20, 30)), ((5, 15), (8, 14))))
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, **box).tofile(tmp_path / "oval.roi")
    np.testing.assert_allclose(np.hypot(*((read_start(tmp_path / "oval.roi") - (14.5, 22.5)) / (10, 15)).T), 1)
    clicks = roifile.ImagejRoi.frompoints([(3, 4), (10, 20)])
    clicks.roitype = roifile.ROI_TYPE.POINT
    roifile.roiwrite(tmp_path / "clicks.zip", [clicks, clicks], name=["a", "b"])
    np.testing.assert_array_equal(read_points(tmp_path / "clicks.zip"), [(4, 3), (20, 10)] * 2)


def test_geojson_as_qupath_exports_it(tmp_path):
    box = {"type": "Polygon", "coordinates": [[[8, 5], [38, 5], [38, 25], [8, 25], [8, 5]]]}
    feature = {"type": "Feature", "geometry": box, "properties": {}}
    for document in box, feature, [feature], {"type": "FeatureCollection", "features": [feature]}:
        (tmp_path / "a.json").write_text(json.dumps(document))
        assert read_start(tmp_path / "a.json").tolist() == [[4.5, 7.5], [4.5, 37.5], [24.5, 37.5], [24.5, 7.5]]
    (tmp_path / "b.geojson").write_text(json.dumps([{"type": "Point", "coordinates": [3.5, i]} for i in (0.5, 9.5)]))
    assert read_points(tmp_path / "b.geojson").tolist() == [[0, 3], [9, 3]]


def test_our_json_and_npy(tmp_path, make, ell, corners):
    rl.save(make.front(rl.Image(ell)), tmp_path / "volume.json")
    np.testing.assert_array_equal(read_start(tmp_path / "volume.json", rl.Image(ell).grid), ell > 0)
    with pytest.raises(ValueError, match="several slices"):
        read_start(tmp_path / "volume.json", GRID)
    np.save(tmp_path / "points.npy", corners)
    np.testing.assert_array_equal(read_start(tmp_path / "points.npy", GRID), corners)
    np.save(tmp_path / "thin.npy", ell[:, :, 8:11])
    np.testing.assert_array_equal(
        read_mask(tmp_path / "thin.npy", rl.Image(ell[:, :, 8:11], spacing=(1, 1, 1)).grid), ell[:, :, 8:11] > 0
    )
