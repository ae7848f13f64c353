"""A bad file gets one line that names it, and never a crash, a huge allocation or half an image."""

import gzip
import io
import struct
import tracemalloc
import zlib
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import rimline as rl
from rimline.io import read_start

pytestmark = pytest.mark.filterwarnings("ignore")
IMAGES = ["a.png", "a.jpg", "a.tif", "lzw.tif", "ij.tif", "a.nii", "a.nii.gz", "a.nrrd", "a.npy", "a.dcm", "rle.dcm"]
STARTS = ["a.roi", "a.zip", "a.geojson", "a.json"]


@pytest.fixture(scope="module")
def good(tmp_path_factory, make, corners):
    folder = tmp_path_factory.mktemp("good")
    volume = np.random.default_rng(0).integers(0, 255, (5, 40, 52), np.uint8)
    for name in "a.png", "a.jpg":
        PIL.Image.fromarray(volume[0]).save(folder / name)
    for name in "a.nii", "a.nii.gz", "a.nrrd":
        make.by_itk(folder / name, volume)
    tifffile.imwrite(folder / "a.tif", volume)
    tifffile.imwrite(folder / "ij.tif", volume, imagej=True)
    tifffile.imwrite(folder / "lzw.tif", volume, compression="lzw", metadata=None)
    np.save(folder / "a.npy", volume)
    dataset = pydicom.dcmread(make.enhanced(folder / "a.dcm", volume))
    dataset.compress(pydicom.uid.RLELossless)
    dataset.save_as(folder / "rle.dcm")
    for name in STARTS:
        rl.save(make.outline(rl.Image(volume[0]), corners), folder / name)
    return folder


def refusal(path):
    with pytest.raises((ValueError, OSError)) as caught:
        (read_start if path.name in STARTS else rl.read)(path)
    message = str(caught.value)
    assert path.name in message and "\n" not in message
    return message


@pytest.mark.parametrize("name", IMAGES + STARTS)
def test_missing_empty_mislabelled_and_truncated(tmp_path, good, name, capfd, caplog):
    path, content = tmp_path / name, (good / name).read_bytes()
    assert "No such file" in refusal(path)
    path.touch()
    assert "is empty" in refusal(path)
    other = (good / ("a.npy" if name != "a.npy" else "a.png")).read_bytes()
    for wrong in b"<html>Not found</html>\n" * 30, other, *(content[: len(content) * k // 20] for k in range(1, 18)):
        path.write_bytes(wrong)
        refusal(path)
    assert capfd.readouterr().err == ""
    assert [record for record in caplog.records if not record.name.startswith("pydicom")] == []


@pytest.mark.parametrize("name", IMAGES + STARTS)
@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_is_read_or_refused_in_one_line(good, name, changes):
    content = bytearray((good / name).read_bytes())
    for at, byte in changes:
        content[at % len(content)] = byte
    path = good / f"damaged-{name}"
    path.write_bytes(content)
    try:
        assert np.size((read_start if name in STARTS else rl.read)(path))
    except (ValueError, OSError) as error:
        assert "damaged-" in str(error) and "\n" not in str(error)


def claiming(name, side, good):
    """A small file whose header claims a side of `side` pixels."""
    content = bytearray((good / name).read_bytes())
    if name == "a.png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif name == "a.jpg":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    elif name.startswith("a.nii"):
        content = bytearray((good / "a.nii").read_bytes())
        struct.pack_into("<hh", content, 42, side, side)
        return gzip.compress(content) if name.endswith(".gz") else content
    elif name == "a.nrrd":
        return content.replace(b"52 40 5", b"%d %d 5" % (side, side))
    elif name == "a.npy":
        return content.replace(b"40, 52), }      ", b"%d, %d), }" % (side, side))
    elif name.endswith(".dcm"):
        dataset, buffer = pydicom.dcmread(good / name), io.BytesIO()
        dataset.Rows = dataset.Columns = side
        dataset.save_as(buffer)
        return buffer.getvalue()
    else:
        buffer = io.BytesIO(content)
        with tifffile.TiffFile(buffer) as file:
            for page in file.pages:
                for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
                    page.tags[tag].overwrite(side)
        return buffer.getvalue()
    return content


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("side", [20_000, 32_000])
def test_a_huge_claim_is_refused_before_any_allocation(tmp_path, good, name, side):
    rl.read(good / name)
    (tmp_path / name).write_bytes(claiming(name, side, good))
    tracemalloc.start()
    try:
        refusal(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_the_size_limit_is_stated(tmp_path, good):
    (tmp_path / "a.png").write_bytes(claiming("a.png", 100_000, good))
    assert "limit of 8 GiB" in refusal(tmp_path / "a.png")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    assert "array of numbers" in refusal(tmp_path / "a.npy")


def test_shipped_samples_are_read_or_get_a_reason(samples):
    folders = samples, Path(nibabel.__file__).parent / "tests" / "data"
    images = 0
    for path in (path for folder in folders for path in folder.iterdir()):
        try:
            images += rl.read(path).data.size > 0
        except (ValueError, OSError) as error:
            assert path.stem in str(error) and "\n" not in str(error)
    assert images >= 70
