"""Reading against the bare library call, the time of every writer, and a census of the libraries' sample files.

python benchmarks/files.py [reading] [writing] [census]
"""

import harness  # isort: skip

import re
import statistics
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import PIL.Image
import pydicom
import tifffile
from scipy import ndimage

import rimline as rl
from rimline.levelset import Front
from rimline.regions.models import Region
from rimline.snake import Outline

TARGET = 1.2
SECONDS_PER_CASE = 0.6
SAMPLES = Path(pydicom.__file__).parent / "data"
# What the libraries ship beside images: scripts, notes, text dumps, fibre tracks and pieces of headers.
NOT_IMAGES = re.compile(r"\.(py|pyc|m|txt|rst|json|dump|icc|tck|trk|bin|bin\.gz|gitignore)$")


def texture(shape, dtype=np.uint16):
    """Smooth structure under noise, which compresses about as a scan does."""
    rng = np.random.default_rng(0)
    plane = ndimage.gaussian_filter(rng.normal(size=shape[-2:]), 6)
    top = 200 if dtype == np.uint8 else 3000
    return ((plane - plane.min()) / np.ptp(plane) * top + rng.integers(0, top // 40, shape)).astype(dtype)


def write_dicom(path, pixels, position=0, syntax=None):
    """One slice or, with no position, a cine, under the header of a real CT image."""
    dataset = pydicom.dcmread(SAMPLES / "test_files" / "CT_small.dcm")
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    dataset.ImagePositionPatient = None if position is None else [0, 0, 2 * position]
    if syntax:
        dataset.compress(syntax)
    dataset.save_as(path)


def write_series(folder, volume):
    folder.mkdir()
    for position, plane in enumerate(volume):
        write_dicom(folder / f"{position}.dcm", plane, position)


def bare_dicom(path):
    dataset = pydicom.dcmread(path)
    return pydicom.pixels.apply_rescale(dataset.pixel_array, dataset)


def bare_series(folder):
    datasets = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda one: float(one.ImagePositionPatient[2]))
    return np.stack([pydicom.pixels.apply_rescale(one.pixel_array, one) for one in datasets])


def write_nifti(path, data):
    nibabel.Nifti1Image(data.T, np.diag([0.7, 0.7, 2, 1])).to_filename(path)


def write_nrrd(encoding):
    return lambda path, data: nrrd.write(
        str(path), data.T, {"encoding": encoding, "space directions": np.eye(data.ndim)}, compression_level=1
    )


def write_tiff(**options):
    return lambda path, data: tifffile.imwrite(path, data, metadata={"axes": "ZYX"[-data.ndim :]}, **options)


def write_picture(path, data):
    PIL.Image.fromarray(data).save(path)


def bare_picture(path):
    return np.asarray(PIL.Image.open(path))


def bare_nifti(path):
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


def bare_nrrd(path):
    return nrrd.read(str(path))[0]


def reading_cases():
    planes, volumes = ((256, 256), (2048, 2048)), ((256, 256), (100, 256, 256))
    lossless = pydicom.uid.JPEGLSLossless
    yield "PNG", "a.png", planes, write_picture, bare_picture
    yield "JPEG", "a.jpg", planes, write_picture, bare_picture
    yield "TIFF", "a.tif", volumes, write_tiff(imagej=True), tifffile.imread
    yield "TIFF, LZW", "b.tif", volumes, write_tiff(compression="lzw"), tifffile.imread
    yield "OME-TIFF", "a.ome.tif", volumes, write_tiff(ome=True), tifffile.imread
    yield "NIfTI", "a.nii", volumes, write_nifti, bare_nifti
    yield "NIfTI, gzip", "a.nii.gz", volumes, write_nifti, bare_nifti
    yield "NRRD", "a.nrrd", volumes, write_nrrd("raw"), bare_nrrd
    yield "NRRD, gzip", "b.nrrd", volumes, write_nrrd("gzip"), bare_nrrd
    yield "NumPy", "a.npy", volumes, np.save, np.load
    yield "DICOM", "a.dcm", planes, write_dicom, bare_dicom
    yield "DICOM, JPEG-LS", "b.dcm", planes, lambda p, d: write_dicom(p, d, syntax=lossless), bare_dicom
    yield "DICOM cine", "c.dcm", volumes[1:], lambda p, d: write_dicom(p, d, None), bare_dicom
    yield "DICOM folder", "series", volumes[1:], write_series, bare_series


def side_by_side(*calls):
    """Median processor seconds of each call, taken in turns so that all meet the same machine."""
    times = [[] for _ in calls]
    deadline = time.perf_counter() + SECONDS_PER_CASE
    while len(times[0]) < 6 or time.perf_counter() < deadline:
        for call, taken in zip(calls, times, strict=True):
            start = time.process_time()
            call()
            taken.append(time.process_time() - start)
    return [statistics.median(taken[1:]) for taken in times]


def in_memory(image):
    """Every value of a memory map is visited, so that both sides have really read their pixels."""
    return image.data.max() if isinstance(image.data, np.memmap) else image.data


def reading(folder):
    rows, slices = [], []
    for name, file, shapes, write, bare in reading_cases():
        for shape in shapes:
            path = folder / f"{len(shape)}-{shape[0]}-{file}"
            write(path, texture(shape, np.uint8 if write is write_picture else np.uint16))
            assert np.array_equal(np.sort(rl.read(path).data, None), np.sort(bare(path), None))
            ours, theirs = side_by_side(lambda p=path: in_memory(rl.read(p)), lambda p=path, b=bare: b(p))
            size = "×".join(map(str, shape))
            rows.append((name, size, f"{ours * 1e3:.2f}", f"{theirs * 1e3:.2f}", f"{ours / theirs:.2f}", f"≤ {TARGET}"))
            if len(shape) == 3 and "gzip" not in name:
                choice = {"frame" if "cine" in name else "slice": 50}
                (one,) = side_by_side(lambda p=path, c=choice: in_memory(rl.read(p, **c)))
                slices.append((name, size, f"{one * 1e3:.2f}", f"{ours * 1e3:.2f}"))
    harness.print_table(("read", "pixels", "rimline, ms", "bare library, ms", "ratio", "target"), rows)
    harness.print_table(("read", "pixels", "one slice, ms", "all, ms"), slices)


def blob(grid, centre, radius):
    angles = np.linspace(0, 2 * np.pi, 11, endpoint=False)
    points = centre + radius * (1 + 0.2 * np.sin(3 * angles))[:, None] * np.column_stack(
        [np.cos(angles), np.sin(angles)]
    )
    region = Region("gaussian", 100.0, 10.0)
    return Outline(grid=grid, status="ok", curve=rl.Spline(points), inside=region, outside=region)


def ball(grid):
    axes = np.indices(grid.shape, sparse=True)
    inside = sum(((at - n / 2) / (0.4 * n)) ** 2 for at, n in zip(axes, grid.shape, strict=True)) < 1
    runs = np.flatnonzero(np.diff(inside.ravel(), prepend=False, append=False)).reshape(-1, 2)
    return Front(grid=grid, runs=runs, band=np.zeros(0, int), band_phi=np.zeros(0, np.int16), threshold=1.0, sigma=1.0)


def writing(folder):
    write_dicom(folder / "small.dcm", texture((256, 256)))
    write_dicom(folder / "large.dcm", texture((2048, 2048)))
    write_series(folder / "volume", texture((100, 256, 256)))
    small, large, volume = (rl.read(folder / name).grid for name in ("small.dcm", "large.dcm", "volume"))
    results = {
        "an outline, 256²": blob(small, (120, 130), 50),
        "500 outlines, 2048²": [blob(large, (50 + 88 * (i // 23), 50 + 88 * (i % 23)), 25) for i in range(500)],
        "a front, 100×256×256": ball(volume),
    }
    names = [f"out{suffix}" for suffix in rl.io.SUFFIXES if suffix not in (".tiff", ".csv")]
    rows = []
    for name in (*names, "out_seg.dcm", "out_points.csv", "out_measurements.csv"):
        cells = []
        for result in results.values():
            try:
                seconds, _ = harness.median_time(lambda r=result, n=name: rl.save(r, folder / n), repeats=3)
                cells.append(f"{seconds * 1e3:.1f}")
            except ValueError:
                cells.append("cannot hold it")
        rows.append((f"`{name.removeprefix('out')}`", *cells))
    harness.print_table(("save, ms", *results), rows)


def census(_):
    tests = Path(nibabel.__file__).parent
    folders = {
        "pydicom": [SAMPLES / "test_files", SAMPLES / "charset_files"],
        "nibabel": [tests / "tests" / "data", tests / "nicom" / "tests" / "data"],
    }
    counts = {library: Counter() for library in folders}
    for library, roots in folders.items():
        for path in sorted(path for root in roots for path in root.rglob("*")):
            if path.is_file() and not NOT_IMAGES.search(path.name):
                counts[library][outcome(path)] += 1
    outcomes = sum(counts.values(), Counter())
    rows = [(reason, *(count[reason] for count in counts.values())) for reason, _ in outcomes.most_common()]
    harness.print_table(("sample files", *folders), [*rows, ("all", *(count.total() for count in counts.values()))])


def outcome(path):
    try:
        rl.read(path)
    except FileNotFoundError:
        return "a header whose image file is missing"
    except ValueError as error:
        assert "\n" not in str(error)
        return re.split("[:;]", str(error).removeprefix(f"{path} "))[0]
    return "read"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (reading, writing, census):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
