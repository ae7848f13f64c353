"""`outline` on the real 2D sets of a corpus, from `click_jittered`.

python benchmarks/accuracy.py CORPUS
"""

import csv
import statistics
import sys
import time
from pathlib import Path

from harness import CC0_SETS, SETS_2D, corpus_cases, dice, is_held_out, print_table  # isort: skip

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import find_contours

import rimline as rl


def cases(corpus, name):
    """Each case's name, image, true mask and click."""
    for case in corpus_cases(corpus, name):
        yield case["case"], rl.read(case["image"]).data, rl.read(case["mask"]).data > 0, case["click_jittered"]


def anywhere(truth):
    """A seeded random pixel of the object, however near its edge."""
    return np.random.default_rng(np.count_nonzero(truth)).choice(np.argwhere(truth))


def with_corrections(image, truth, click, found, clicks=3):
    """Each further click goes to the deepest pixel of the missed or the extra area, whichever is deeper."""
    at, avoid = [click], []
    for _ in range(clicks - 1):
        missed, extra = (
            ndimage.distance_transform_edt(np.pad(wrong, 1))[1:-1, 1:-1] for wrong in (truth & ~found, found & ~truth)
        )
        points, depth = (at, missed) if missed.max() >= extra.max() else (avoid, extra)
        if depth.any():
            points.append(np.unravel_index(depth.argmax(), depth.shape))
            found = rl.outline(image, at, avoid=avoid).mask
    return found


def band_coverage(found, truth):
    if found.curve is None:
        return 0.0
    boundary = max(find_contours(np.pad(truth, 1), 0.5), key=len) - 1
    distance, nearest = KDTree(found.curve.sample(4000)).query(boundary)
    return np.mean(distance <= 1.96 * found.uncertainty(4000)[nearest])


def measure(name, image, truth, click):
    start = time.perf_counter()
    found = rl.outline(image, click)
    mask = found.mask
    seconds = time.perf_counter() - start
    doubled = np.repeat(np.repeat(image, 2, axis=0), 2, axis=1)
    return {
        "one click": dice(mask, truth),
        "held-out cases": dice(mask, truth) if is_held_out(name) else np.nan,
        "one click, anywhere inside": dice(rl.outline(image, anywhere(truth)).mask, truth),
        "two clicks": dice(with_corrections(image, truth, click, mask, 2), truth),
        "three clicks": dice(with_corrections(image, truth, click, mask), truth),
        "best with alternatives": max(dice(choice.mask, truth) for choice in (found, *found.alternatives)),
        "inverted": dice(rl.outline(255 - image, click).mask, truth),
        "transposed": dice(rl.outline(image.swapaxes(0, 1), click[::-1]).mask.T, truth),
        "doubled": dice(rl.outline(doubled, np.multiply(click, 2) + 0.5).mask, np.kron(truth, np.ones((2, 2), bool))),
        "true boundary in the band": band_coverage(found, truth),
        "expected Dice": found.confidence or 0.0,
        "nothing found": found.curve is None,
        "ms": seconds * 1e3,
    }


def sam_rows(corpus):
    """SAM's scores, as the corpus lists them."""
    with (Path(corpus) / "sam.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    for label, column in (("SAM 2.1 tiny, one click", "dice_1"), ("SAM 2.1 tiny, three clicks", "dice_3")):
        yield label, [statistics.mean(float(row[column]) for row in rows if row["set"] == name) for name in SETS_2D]


def main(corpus):
    measure(*next(cases(corpus, SETS_2D[-1])))  # loads the kernels
    results = {name: [measure(*case) for case in cases(corpus, name)] for name in SETS_2D}
    targets = {"one click": "≥ 0.80; each ≥ SAM's", "three clicks": "≥ 0.89", "best with alternatives": "≥ 0.87"}
    targets |= dict.fromkeys(("inverted", "transposed", "doubled"), "within 0.02")
    rows = {
        key: [np.nanmean([case[key] for case in results[name]]) for name in SETS_2D] for key in results["nuclei"][0]
    }
    del rows["ms"]
    rows["held-out cases"] = [
        rows["held-out cases" if s in CC0_SETS else "one click"][i] for i, s in enumerate(SETS_2D)
    ]
    table = [
        (key, *(f"{value:.3f}" for value in (*values, np.mean(values))), targets.get(key, ""))
        for key, values in (*rows.items(), *sam_rows(corpus))
    ]
    times = [[case["ms"] for case in results[name]] for name in SETS_2D]
    table.append(("median ms", *(f"{np.median(values):.1f}" for values in (*times, np.concatenate(times))), "≤ 20"))
    print_table(("", *SETS_2D, "mean", "target"), table)


if __name__ == "__main__":
    main(sys.argv[1])
