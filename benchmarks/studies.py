"""Many objects, sequences and huge images: `python benchmarks/studies.py [CORPUS]`."""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import corpus_cases, dice, median_time, print_table

# isort: split
import numpy as np

import rimline as rl
from rimline.phantoms import studies

HUGE, CROP = 20_000, 1024


def discs():
    least, shared = 1.0, 0
    for seed in range(20):
        scene = studies.touching_discs(press=2 * (seed % 5), seed=seed)
        first, second = rl.outline_many(scene.image, scene.clicks)
        least = min(least, dice(first.mask, scene.labels == 1), dice(second.mask, scene.labels == 2))
        shared += np.count_nonzero(first.mask & second.mask)
    yield "two discs that touch, worst Dice of 20 pairs", "≥ 0.95", f"{least:.3f}"
    yield "pixels in both discs", "0", shared


def cells():
    from scipy.ndimage import find_objects

    scene = studies.cells(2048, 500)
    seconds, found = median_time(lambda: rl.outline_many(scene.image, scene.clicks), 3)
    scores = []
    for label, (each, box) in enumerate(zip(found, find_objects(scene.labels), strict=True), 1):
        corner = np.maximum([side.start - 100 for side in box], 0)
        truth = scene.labels[corner[0] : corner[0] + 300, corner[1] : corner[1] + 300] == label
        scores.append(dice(each.curve.transformed(1, -corner).mask(truth.shape), truth) if each.curve else 0)
    yield "500 cells in 2048²", "≤ 2 s", f"{seconds:.2f} s"
    yield "their Dice, mean and worst", "", f"{np.mean(scores):.3f}, {min(scores):.3f}"
    few = studies.cells(648, 50)
    yield (
        "500 cells against 50",
        "≤ 12×",
        f"{seconds / median_time(lambda: rl.outline_many(few.image, few.clicks))[0]:.1f}×",
    )


def beat():
    least = 1.0
    for seed in reversed(range(5)):
        movie = studies.beating(seed=seed)
        least = min(least, *map(dice, rl.track(movie.frames, movie.click).mask, movie.masks))
    whole, first = (median_time(lambda n=n: rl.track(movie.frames[:n], movie.click))[0] for n in (100, 1))
    yield "beating phantom, worst Dice in 5 × 100 frames at 256²", "≥ 0.97", f"{least:.3f}"
    yield "its frames after the first", "≥ 200 frames/s", f"{99 / (whole - first):.0f} frames/s"


def balls():
    errors = []
    for seed in range(12):
        step = (1, 2, 4, 7)[seed % 4]
        movie = studies.ball(70 // step + 2, step=step, seed=seed)
        found = rl.track(movie.frames, movie.click, frame=movie.frame, spacing=(step, 1, 1))
        truth = 4 / 3 * math.pi * 28**3
        errors.append((abs(found.volume / truth - 1), abs(found.volume - truth) <= 2 * found.volume_std))
    relative, covered = np.transpose(errors)
    yield (
        "volume of a ball from 8 to 56 slices, median and worst error",
        "",
        f"{np.median(relative):.1%}, {relative.max():.1%}",
    )
    yield "volumes within two of their standard errors", "", f"{covered.sum():.0f} of {len(covered)}"


def huge():
    """The image is written through a file and outlined by a process of its own, whose peak memory is the figure."""
    rng, middle = np.random.default_rng(0), HUGE // 2
    ground = rng.normal(80, 12, (CROP, HUGE)).clip(0, 255).astype(np.uint8)
    spot = studies.field_of([studies.Blob((CROP / 2, CROP / 2), 50, (0.08, 0.05j, 0))], (CROP, CROP), noise=0).image
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "huge.raw"
        with path.open("wb") as file:
            for row in range(0, HUGE, CROP):
                file.write(ground[: HUGE - row].tobytes())
        window = slice(middle - CROP // 2, middle + CROP // 2)
        np.memmap(path, np.uint8, "r+", shape=(HUGE, HUGE))[window, window] += (60 * spot).astype(np.uint8)
        child = [sys.executable, __file__, "--mapped", str(path)]
        ratio, megabytes, agreement = map(float, subprocess.check_output(child, text=True).split())
    yield "a 100 px object in a memory-mapped 20,000², against a 1024² crop", "≤ 2×", f"{ratio:.2f}×"
    yield "peak memory of that process", "< 500 MB", f"{megabytes:.0f} MB"
    yield "its area over that in the crop", "", f"{agreement:.3f}"


def mapped(path):
    image, middle = np.memmap(path, np.uint8, "r", shape=(HUGE, HUGE)), HUGE // 2
    window = slice(middle - CROP // 2, middle + CROP // 2)
    crop = np.array(image[window, window])
    small, reference = median_time(lambda: rl.outline(crop, (CROP // 2, CROP // 2)), 21)
    large, found = median_time(lambda: rl.outline(image, (middle, middle)), 21)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(large / small, peak / 1e6, found.area / reference.area)


def volumes(corpus):
    """Along each of the three axes, from the click alone and with the reference outline on the clicked slice."""
    for name in ("glioma_3d", "hippocampus_3d"):
        scores = []
        for case in corpus_cases(corpus, name):
            volume, truth = (np.asarray(rl.read(case[key]).data) for key in ("image", "mask"))
            for axis in range(3):
                at = list(case["click"])
                frame, slices, masks = int(at.pop(axis)), np.moveaxis(volume, axis, 0), np.moveaxis(truth > 0, axis, 0)
                tracks = (rl.track(slices, at, frame=frame, start=s, spacing=(1, 1, 1)) for s in (None, masks[frame]))
                scores.append([dice(found.mask, masks) for found in tracks])
        yield (
            f"{name}, mean 3D Dice from a click and from one slice's mask",
            "",
            "{:.2f}, {:.2f}".format(*np.mean(scores, axis=0)),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", help="the corpus folder, for its volumes")
    parser.add_argument("--mapped", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.mapped:
        mapped(arguments.mapped)
    else:
        # A child's peak memory starts from its parent's, so the huge image goes first.
        parts = [huge(), discs(), cells(), beat(), balls(), *([volumes(arguments.corpus)] if arguments.corpus else [])]
        print_table(("measure", "target", "measured"), [row for part in parts for row in part])
