"""NIfTI, NRRD, TIFF, PNG, JPEG and NumPy files as other programs write them."""

import subprocess
import sys
import tracemalloc

import imagecodecs
import nibabel
import nrrd
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import SimpleITK as sitk
import tifffile

import rimline as rl

SHEARED = np.array([[0.9, 0.3, 0, 5], [-0.1, 1.2, 0.7, -8], [0, 0.2, 3, 2], [0, 0, 0, 1]])


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr"])
def test_oblique_volumes_lie_where_itk_put_them(tmp_path, make, ramp, suffix):
    image = rl.read(make.by_itk(tmp_path / f"a{suffix}", ramp))
    index = np.argwhere(image.data == ramp[3, 5, 2])[0]
    assert tuple(index) == ((3, 5, 2) if "r" in suffix and suffix != ".hdr" else (2, 5, 3))
    np.testing.assert_allclose(image.to_world(index), make.lps(3, [(5, 2)])[0] * (-1, -1, 1), atol=1e-4)
    assert (sorted(image.spacing), image.unit) == (pytest.approx(sorted(make.spacing)), "mm")
    np.testing.assert_array_equal(np.sort(image.select(slice=3).data, None), ramp[3].ravel())


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_sheared_4d_with_nans(tmp_path, kind):
    data = np.random.default_rng(0).random((5, 6, 7, 3)).astype(np.float32)
    data[1, 2, 3] = np.nan
    file = kind(data, SHEARED)
    file.header.set_xyzt_units("micron", "msec")
    file.header["pixdim"][4] = 500
    file.to_filename(tmp_path / "a.nii.gz")
    image = rl.read(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(image.data, np.moveaxis(data, 3, 0))
    np.testing.assert_allclose(image.affine, SHEARED, atol=1e-6)
    assert (image.unit, image.frame_interval) == ("µm", 0.5)
    assert np.prod(image.spacing) == pytest.approx(np.linalg.det(SHEARED))
    plane = rl.read(tmp_path / "a.nii.gz", frame=2, slice=4, axis=1)
    np.testing.assert_array_equal(plane.data, data[:, 4, :, 2])
    assert np.prod(plane.spacing) == pytest.approx(np.linalg.norm(np.cross(SHEARED[:3, 0], SHEARED[:3, 2])))


def test_nifti_scaled_and_rgb(tmp_path, ramp):
    file = nibabel.Nifti1Image(ramp, np.eye(4))
    file.header.set_slope_inter(0.5, -3)
    file.to_filename(tmp_path / "a.nii")
    np.testing.assert_array_equal(rl.read(tmp_path / "a.nii", slice=2).data, ramp[..., 2] * 0.5 - 3)
    colours = np.stack([ramp, ramp + 1, ramp + 2], -1).astype(np.uint8)
    packed = colours.view([("R", "u1"), ("G", "u1"), ("B", "u1")])[..., 0]
    nibabel.Nifti1Image(packed, np.eye(4)).to_filename(tmp_path / "b.nii")
    np.testing.assert_array_equal(rl.read(tmp_path / "b.nii").data, colours)


@pytest.mark.parametrize("shape", [(5, 6, 1), (5, 1, 6), (1, 5, 6, 1)])
def test_a_volume_one_slice_thick_is_2d(tmp_path, shape):
    nibabel.Nifti1Image(np.ones(shape, np.uint8), np.diag([1, 2, 3, 1])).to_filename(tmp_path / "a.nii")
    image = rl.read(tmp_path / "a.nii", slice=0)
    assert image.data.shape == (5, 6)
    assert image.spacing == tuple(step for step, n in zip((1, 2, 3), shape, strict=False) if n > 1)


def test_nrrd_with_channels_time_or_two_axes(tmp_path, ramp):
    plane = sitk.GetImageFromArray(ramp[:, :, :3], isVector=True)
    plane.SetSpacing((0.5, 0.8))
    sitk.WriteImage(plane, str(tmp_path / "a.nrrd"), useCompression=True)
    image = rl.read(tmp_path / "a.nrrd")
    assert (image.axes, image.spacing) == (("space", "space", "channel"), (0.8, 0.5))
    np.testing.assert_array_equal(image.data, ramp[:, :, :3])
    sitk.WriteImage(sitk.JoinSeries([sitk.GetImageFromArray(ramp)] * 2), str(tmp_path / "b.nrrd"))
    assert (rl.read(tmp_path / "b.nrrd").frames, rl.read(tmp_path / "b.nrrd").shape) == (2, ramp.shape)


@pytest.mark.parametrize(("space", "signs"), [("RAS", (1, 1, 1)), ("left-anterior-superior", (-1, 1, 1))])
def test_nrrd_spaces(tmp_path, ramp, space, signs):
    nrrd.write(str(tmp_path / "a.nrrd"), ramp.T, {"space": space, "space directions": np.diag([1.0, 2, 3])})
    np.testing.assert_array_equal(rl.read(tmp_path / "a.nrrd").to_world((1, 1, 1)), np.multiply(signs, (1, 2, 3)))


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_hyperstacks(tmp_path, flavour, compression):
    data = np.random.default_rng(0).integers(0, 65535, (3, 4, 2, 9, 11), np.uint16)
    if flavour == "imagej":
        scale = {"spacing": 2.0, "unit": "\\u00B5m", "finterval": 1.5}
        options = {"imagej": True, "resolution": (1 / 0.25, 1 / 0.5), "byteorder": ">"}
    else:
        scale = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
        scale, options = scale | {"TimeIncrement": 1500, "TimeIncrementUnit": "ms"}, {"ome": True}
    tifffile.imwrite(tmp_path / "a.tif", data, metadata={"axes": "TZCYX", **scale}, compression=compression, **options)
    image = rl.read(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.data, np.moveaxis(data, 2, -1))
    assert (image.spacing, image.unit, image.frame_interval) == (pytest.approx((2, 0.5, 0.25)), "µm", 1.5)
    for choice in {"slice": 3, "frame": 1, "channel": 1}, {"channel": 0}, {"slice": 4, "axis": 2}:
        np.testing.assert_array_equal(rl.read(tmp_path / "a.tif", **choice).data, image.select(**choice).data)


def test_an_unknown_slice_distance_is_not_invented(tmp_path, ramp):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", ramp, metadata=metadata)
    assert rl.read(tmp_path / "a.ome.tif").unit == "px"
    assert "distance between slices" in rl.read(tmp_path / "a.ome.tif").notes[0]
    plane = rl.read(tmp_path / "a.ome.tif", slice=1)
    assert (plane.spacing, plane.unit, plane.notes) == ((0.5, 0.25), "µm", ())


@pytest.mark.parametrize(
    ("resolution", "unit", "spacing"),
    [
        ((72, 72), "inch", None),
        ((300, 300), "inch", None),
        ((20000, 10000), "centimeter", (1, 0.5)),
        (None, None, None),
    ],
)
def test_print_resolutions_are_no_calibration(tmp_path, ramp, resolution, unit, spacing):
    tifffile.imwrite(tmp_path / "a.tif", ramp[0], resolution=resolution, resolutionunit=unit)
    assert rl.read(tmp_path / "a.tif").spacing == (spacing and pytest.approx(spacing))


def test_tiff_series_and_pages(tmp_path, ramp):
    with tifffile.TiffWriter(tmp_path / "wells.ome.tif") as file:
        for i, name in enumerate(("A1", "B2")):
            file.write(ramp[i], metadata={"Name": name, "PhysicalSizeX": i + 1, "PhysicalSizeY": i + 1})
    with pytest.raises(ValueError, match=r"0: A1.*1: B2"):
        rl.read(tmp_path / "wells.ome.tif")
    assert rl.read(tmp_path / "wells.ome.tif", series="B2").spacing == (2, 2)
    for plane in ramp:
        tifffile.imwrite(tmp_path / "pages.tif", plane, append=True)
    np.testing.assert_array_equal(rl.read(tmp_path / "pages.tif").data, ramp)
    np.testing.assert_array_equal(rl.read(tmp_path / "pages.tif", slice=2).data, ramp[2])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
@pytest.mark.parametrize("mode", ["P", "RGBA", "1", "L"])
def test_pictures_read_as_a_viewer_shows_them(tmp_path, suffix, mode):
    picture = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (9, 11, 3), np.uint8)).convert(mode)
    picture.save(tmp_path / f"a{suffix}")
    data = rl.read(tmp_path / f"a{suffix}").data
    np.testing.assert_array_equal(
        data * 255 if data.dtype == bool else data, picture.convert("L" if mode in "1L" else "RGB")
    )


def test_png_keeps_16_bit_colour(tmp_path):
    data = np.random.default_rng(0).integers(0, 65535, (9, 11, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data))
    np.testing.assert_array_equal(rl.read(tmp_path / "a.png").data, data)


@pytest.mark.parametrize("ink", [0, 255])
def test_what_is_transparent_is_hidden_and_the_rest_stands_out(tmp_path, ell, ink):
    data = np.random.default_rng(0).integers(0, 255, (*ell.shape[1:], 4), np.uint8)
    data[..., 3] = 0
    data[ell[2] > 0] = ink, ink, ink, 255
    PIL.Image.fromarray(data).save(tmp_path / "a.png")
    np.testing.assert_array_equal(rl.read(tmp_path / "a.png").data[..., 0], np.where(ell[2], ink, 255 - ink))
    np.testing.assert_array_equal(rl.io.read_mask(tmp_path / "a.png"), ell[2] > 0)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, ramp, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(ramp[1].astype(np.uint8)).save(tmp_path / f"a{suffix}", exif=exif)
    shown = PIL.ImageOps.exif_transpose(PIL.Image.open(tmp_path / f"a{suffix}"))
    np.testing.assert_array_equal(rl.read(tmp_path / f"a{suffix}").data, shown)


def test_a_jpeg_named_png_is_read(tmp_path):
    PIL.Image.new("CMYK", (5, 4), (0, 255, 255, 0)).save(tmp_path / "a.png", "JPEG")
    np.testing.assert_allclose(rl.read(tmp_path / "a.png").data[2, 2], (255, 0, 0), atol=2)


@pytest.mark.parametrize("suffix", [".PNG", ".TIF", ".NII", ".NII.GZ", ".Nii.gz", ".NRRD", ".NPY"])
def test_upper_case_spaces_and_accents(tmp_path, make, ell, suffix):
    path = tmp_path / "cœur à voir" / f"Zoë 1.5 T{suffix}"
    path.parent.mkdir()
    rl.save(make.front(rl.Image(ell[2])), str(path))
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    np.testing.assert_array_equal(rl.read(str(path)).data > 0, ell[2] > 0)


@pytest.mark.parametrize("suffix", [".tif", ".nii", ".nrrd", ".npy", ".dcm"])
def test_one_slice_is_read_without_the_rest(tmp_path, make, suffix):
    volume = np.random.default_rng(0).integers(0, 999, (80, 256, 256), np.uint16)
    path = tmp_path / f"a{suffix}"
    {".tif": tifffile.imwrite, ".npy": np.save, ".dcm": make.enhanced}.get(suffix, make.by_itk)(path, volume)
    assert suffix == ".dcm" or isinstance(rl.read(path).data, np.memmap)
    rl.read(path, slice=0)
    tracemalloc.start()
    plane = np.array(rl.read(path, slice=50).data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(plane, volume[50].T if suffix == ".nii" else volume[50])
    assert peak < volume.nbytes / 5


def test_reading_a_png_loads_no_other_library(tmp_path):
    PIL.Image.new("L", (5, 4)).save(tmp_path / "a.png")
    script = "import sys, rimline; rimline.read(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"], capture_output=True, text=True, check=True)
    assert not {"numba", "scipy", "pydicom", "nibabel", "tifffile", "shapely", "matplotlib"} & set(run.stdout.split())
