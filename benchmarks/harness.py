"""What all benchmarks share: one thread, warm timing, accuracy measures, the corpus and table output.

Import this before NumPy, so that the thread limits hold.
"""

import os

for _name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"

import csv  # noqa: E402
import statistics  # noqa: E402
import time  # noqa: E402
import zlib  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402

SETS_2D = ("breast_us", "callosum_mr", "cardiac_mr", "dermoscopy", "glioma_mr", "nuclei")
#: The sets on which the proposal network was fitted, apart from their held-out cases.
CC0_SETS = ("cardiac_mr", "dermoscopy", "nuclei")


def is_held_out(case):
    """A third of the subjects stay unseen. Slices of one heart share the name before the underscore."""
    subject = case.split("_")[0] if case.startswith("SC-") else case
    return zlib.crc32(subject.encode()) % 3 == 0


def median_time(call, repeats=5):
    """Median seconds of a warm call, and its result."""
    result = call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / max(np.count_nonzero(a) + np.count_nonzero(b), 1)


def boundary_error(found, truth):
    """Mean distance between two dense closed polygons, averaged over both directions."""
    import shapely

    def one_way(a, b):
        ring = shapely.LinearRing(a)
        points = shapely.line_interpolate_point(ring, np.linspace(0, 1, 400, endpoint=False), normalized=True)
        return shapely.distance(points, shapely.LinearRing(b)).mean()

    return (one_way(found, truth) + one_way(truth, found)) / 2


def corpus_cases(corpus, name):
    """The rows of one set's `cases.csv`, with paths resolved and numbers parsed."""
    folder = Path(corpus) / name
    with (folder / "cases.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            numbers = {k: tuple(map(float, row[k].split())) or None for k in ("click", "click_jittered", "spacing")}
            yield row | numbers | {"image": folder / row["image"], "mask": folder / row["mask"]}


def print_table(header, rows):
    """Print a Markdown table, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
