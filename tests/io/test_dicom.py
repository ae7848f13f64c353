import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import encaps, uid

import rimline as rl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


@pytest.mark.parametrize("name", ["implicit", "bigendian", "expb", "RLE", "jpeg_ls_lossless", "jp2klossless"])
def test_lossless_encodings_agree(samples, name):
    image = rl.read(samples / f"MR_small_{name}.dcm")
    np.testing.assert_array_equal(image.data, pydicom.dcmread(samples / "MR_small.dcm").pixel_array)
    assert (image.spacing, image.unit) == ((0.3125, 0.3125), "mm")


@pytest.mark.parametrize(
    "name", ["SC_rgb_jpeg_dcmtk", "SC_rgb_jpeg_gdcm", "JPGExtended", "JPEG2000", "image_dfl", "CT_small"]
)
def test_other_encodings_agree_with_itk(samples, name):
    reference = sitk.GetArrayFromImage(sitk.ReadImage(str(samples / f"{name}.dcm")))[0]
    assert np.abs(rl.read(samples / f"{name}.dcm").data - reference.astype(float)).mean() < 1


def write_lossless_jpeg(make, path, pixels, cut=None):
    dataset = pydicom.dcmread(make.dicom(path, pixels))
    stream = imagecodecs.jpeg8_encode(pixels.view(np.uint16), lossless=True, predictor=1, bitspersample=16)
    dataset.PixelData = encaps.encapsulate([stream[:cut]])
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.save_as(path)
    return path


def test_signed_lossless_jpeg(tmp_path, make):
    pixels = np.random.default_rng(0).integers(-2000, 2000, (30, 20), np.int16)
    np.testing.assert_array_equal(rl.read(write_lossless_jpeg(make, tmp_path / "a.dcm", pixels)).data, pixels)
    with pytest.raises(ValueError, match="truncated"):
        rl.read(write_lossless_jpeg(make, tmp_path / "b.dcm", pixels, cut=500))


@pytest.mark.parametrize(("slope", "intercept"), [(1, -1024), (-2, 10), (0.001, -0.25)])
def test_rescale_gives_real_values(tmp_path, make, ramp, slope, intercept):
    image = rl.read(make.dicom(tmp_path / "a.dcm", ramp[1], RescaleSlope=slope, RescaleIntercept=intercept))
    np.testing.assert_array_equal(image.data, ramp[1] * float(slope) + intercept)


def test_monochrome1_keeps_its_values_and_is_shown_inverted(tmp_path, make, ramp):
    image = rl.read(make.dicom(tmp_path / "a.dcm", ramp[0], photometric="MONOCHROME1"))
    np.testing.assert_array_equal(image.data, ramp[0])
    assert image.inverted and make.front(image).grid.source.inverted
    assert not rl.read(make.dicom(tmp_path / "b.dcm", ramp[0])).inverted


def test_palette_is_applied(samples):
    dataset = pydicom.dcmread(samples / "examples_palette.dcm")
    green = np.frombuffer(dataset.GreenPaletteColorLookupTableData, "<u2")[dataset.pixel_array]
    np.testing.assert_array_equal(rl.read(samples / "examples_palette.dcm").data[..., 1], green)
    np.testing.assert_array_equal(rl.read(samples / "examples_palette.dcm", channel=1).data, green)


def test_ybr_cine_is_converted_once(samples):
    path = samples / "examples_ybr_color.dcm"
    image = rl.read(path)
    assert (image.axes, image.frame_interval) == (("time", "space", "space", "channel"), pytest.approx(0.033333))
    assert np.median(np.ptp(image.data, axis=-1)) == 0  # B-mode is grey
    np.testing.assert_array_equal(image.data, pydicom.dcmread(path).pixel_array)
    np.testing.assert_array_equal(rl.read(path, frame=7).data, image.data[7])
    assert image.unit == "px" and "resized" in image.notes[0]


def test_the_click_chooses_the_ultrasound_region(tmp_path, make):
    regions = [((0, 0, 19, 29), 0.02, 0.03, 1), ((0, 30, 19, 59), 0.01, 0.01, 1), ((20, 0, 39, 59), 1.0, 0.004, 3)]
    image = rl.read(make.cine(tmp_path / "us.dcm", np.zeros((3, 40, 60), np.uint8), regions), frame=1)
    assert image.spacing is None and "different scales" in image.notes[0]
    left, right = image.calibrated((10, 10)), image.calibrated([(10, 40), (12, 41)])
    assert (left.spacing, left.unit, left.notes) == (pytest.approx((0.2, 0.3)), "mm", ())
    assert right.spacing == pytest.approx((0.1, 0.1))
    for at in (30, 10), [(10, 10), (10, 40)]:
        assert image.calibrated(at).unit == "px" and "pixels" in image.calibrated(at).notes[0]


def test_one_ultrasound_scale_needs_no_click(tmp_path, make):
    path = make.cine(tmp_path / "us.dcm", np.zeros((3, 40, 60), np.uint8), [((5, 5, 39, 59), 0.02, 0.02, 1)])
    assert (rl.read(path).spacing, rl.read(path).frame_interval) == (pytest.approx((0.2, 0.2)), 0.04)
    assert rl.read(path).calibrated((1, 1)).spacing is None


def test_series_is_sorted_by_position_among_other_files(tmp_path, make, ramp, samples):
    folder = make.series(tmp_path / "série 1", ramp)
    (folder / "notes.txt").write_text("hello" * 50)
    (folder / "empty").touch()
    shutil.copy(folder / "IM0", folder / "IM0 (copy)")
    for other in "rtstruct.dcm", "liver_1frame.dcm", "dicomdirtests/DICOMDIR":
        shutil.copy(samples / other, folder)
    image = rl.read(folder)
    np.testing.assert_array_equal(image.data, ramp)
    assert image.spacing == pytest.approx(make.spacing)
    np.testing.assert_allclose(image.to_world((3, 5, 2)), make.lps(3, [(5, 2)])[0] * (-1, -1, 1), atol=1e-5)


def test_one_slice_of_a_series_needs_no_other_pixels(tmp_path, make):
    volume = np.random.default_rng(0).integers(0, 999, (3, 200, 200), np.uint16)
    for section, plane in enumerate(volume):
        make.dicom(tmp_path / str(section), plane, section)
    (tmp_path / "2").write_bytes((tmp_path / "2").read_bytes()[:-5000])
    np.testing.assert_array_equal(rl.read(tmp_path, slice=1).data, volume[1])
    with pytest.raises(ValueError, match="2 is truncated"):
        rl.read(tmp_path)


def test_a_truncated_compressed_slice_is_named(tmp_path, make, ramp, samples):
    (make.series(tmp_path, ramp) / "cut").write_bytes((samples / "examples_jpeg2k.dcm").read_bytes()[:40000])
    with pytest.raises(ValueError, match="cut is truncated"):
        rl.read(tmp_path)


@pytest.mark.parametrize("sections", [(0, 1, 3, 4), (0, 1, 2, 4), (0, 1, 2, 2.5)])
def test_a_gap_is_refused(tmp_path, make, ramp, sections):
    with pytest.raises(ValueError, match="gap or uneven slice spacing"):
        rl.read(make.series(tmp_path, ramp, sections))


def test_mixed_orientations_are_refused(tmp_path, make, ramp):
    make.dicom(make.series(tmp_path, ramp) / "scout", ramp[0], ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    with pytest.raises(ValueError, match="mixed orientations"):
        rl.read(tmp_path)


def test_several_series_are_listed_and_chosen(tmp_path, make, ramp):
    make.series(tmp_path, ramp, SeriesInstanceUID="1.9", SeriesDescription="T1", SeriesNumber=2)
    make.series(tmp_path / "deeper", ramp[:3] + 1, SeriesInstanceUID="1.5", SeriesDescription="FLAIR", SeriesNumber=7)
    for choice in None, 2, "T2":
        with pytest.raises(ValueError, match=r"2 series.*0: T1 \(MR, 4 of 6×7.*1: FLAIR"):
            rl.read(tmp_path, series=choice)
    for choice in 1, "1", "flair", "1.5":
        image = rl.read(tmp_path, series=choice, slice=-1)
        np.testing.assert_array_equal(image.data, ramp[2] + 1)
        assert image.source.selection == {"series": 1, "slice": 2}


def test_tilted_gantry_gives_the_true_voxel_volume(tmp_path, make, ramp):
    for i, plane in enumerate(ramp):
        place = {"ImageOrientationPatient": [1, 0, 0, 0, 0.8, 0.6], "ImagePositionPatient": [0, 0, 5 * i]}
        make.dicom(tmp_path / str(i), plane, **place)
    image = rl.read(tmp_path)
    assert image.spacing == pytest.approx((4, 0.8, 0.5))
    np.testing.assert_allclose(image.to_world((2, 0, 0)), (0, 0, 10))
    assert image.select(slice=1).spacing == pytest.approx((0.8, 0.5))


def test_micro_ct_slices_are_not_taken_for_frames(tmp_path, make, ramp):
    make.series(tmp_path, ramp, np.arange(4) * 0.002, PixelSpacing=[0.005, 0.005])
    assert rl.read(tmp_path).spacing == pytest.approx((0.005,) * 3, rel=1e-3)


def test_repeated_positions_are_frames_and_echoes_are_channels(tmp_path, make, ramp):
    for n, (t, z, echo) in enumerate(np.random.default_rng(0).permutation(list(np.ndindex(3, 4, 2))).tolist()):
        make.dicom(tmp_path / str(n), ramp[z] + 1000 * t + 300 * echo, z, TriggerTime=50 * t, EchoTime=5 + echo)
    image = rl.read(tmp_path)
    assert (image.axes, image.frame_interval) == (("time", "space", "space", "space", "channel"), 0.05)
    np.testing.assert_array_equal(image.data[2, ..., 1], ramp + 2300)
    np.testing.assert_array_equal(rl.read(tmp_path, slice=2, channel=1).data, image.data[:, 2, ..., 1])
    (tmp_path / "0").unlink()
    with pytest.raises(ValueError, match="some are missing"):
        rl.read(tmp_path)


def test_enhanced_frames_are_sorted_and_rescaled_each(tmp_path, make, ramp):
    path = make.enhanced(tmp_path / "e.dcm", ramp, sections=(2, 0, 3, 1), slopes=(1, 2, 3, 4))
    image = rl.read(path)
    np.testing.assert_array_equal(image.data, ramp * np.arange(1, 5)[:, None, None])
    assert image.spacing == pytest.approx(make.spacing)
    np.testing.assert_array_equal(rl.read(path, slice=2).data, 3 * ramp[2])


@pytest.mark.parametrize(("name", "kind"), [("rtplan", "RT Plan"), ("test-SR", "SR"), ("waveform_ecg", "ECG")])
def test_a_file_with_no_image_says_what_it_is(samples, name, kind):
    with pytest.raises(ValueError, match=f"holds no image.*{kind}"):
        rl.read(samples / f"{name}.dcm")


@pytest.mark.parametrize("name", ["out.dcm", "out_seg.dcm"])
def test_a_cine_is_sent_to_another_format(tmp_path, make, corners, name):
    cine = rl.read(make.cine(tmp_path / "us.dcm", np.zeros((3, 40, 60), np.uint8)))
    for result in make.track(cine, [corners] * 3), make.outline(cine.select(frame=1), corners):
        with pytest.raises(ValueError, match=r"use .*\.tif"):
            rl.save(result, tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["out.dcm", "out_seg.dcm"])
def test_dicom_output_needs_the_same_dicom_images(tmp_path, make, ell, name):
    with pytest.raises(ValueError, match="DICOM images"):
        rl.save(make.front(rl.read(make.by_itk(tmp_path / "a.nii", ell))), tmp_path / name)
    rl.save(make.front(rl.read(make.series(tmp_path / "s", ell), slice=2)), tmp_path / "found.json")
    rl.save(rl.load(tmp_path / "found.json"), tmp_path / "s" / name)
    rl.save(rl.load(tmp_path / "found.json"), tmp_path / "s" / name)  # its own output is neither a slice nor an input
    make.series(tmp_path / "s", ell, range(1, 7))
    with pytest.raises(ValueError, match="have changed"):
        rl.save(rl.load(tmp_path / "found.json"), tmp_path / name)


@pytest.mark.parametrize("name", ["CT_small", "MR_small_implicit", "examples_rgb_color", "examples_overlay"])
def test_seg_of_shipped_samples(tmp_path, make, samples, corners, name):
    found = make.outline(rl.read(samples / f"{name}.dcm"), corners)
    rl.save(found, tmp_path / "a.dcm", content="seg")
    np.testing.assert_array_equal(pydicom.dcmread(tmp_path / "a.dcm").pixel_array, found.mask)


def test_rtstruct_holds_a_long_contour_and_one_structure_per_frame(tmp_path, make, ramp):
    for t in range(2):
        make.dicom(tmp_path / "cine" / str(t), ramp[0], TriggerTime=t)
    angles = np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    circle = 3 + 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    rl.save(make.track(rl.read(tmp_path / "cine"), [circle, circle[::100]]), tmp_path / "rs.dcm")
    first, second = pydicom.dcmread(tmp_path / "rs.dcm").ROIContourSequence
    np.testing.assert_allclose(
        np.reshape(first.ContourSequence[0].ContourData, (-1, 3)), make.lps(0, circle), atol=1e-3
    )
    reference = second.ContourSequence[0].ContourImageSequence[0].ReferencedSOPInstanceUID
    assert reference == pydicom.dcmread(tmp_path / "cine" / "1").SOPInstanceUID
