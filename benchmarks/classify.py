"""Accuracy, speed and memory of `classify`, beside ANTs Atropos, DIPY and scikit-learn.

    python benchmarks/classify.py [CORPUS] [--only PART ...]

The peers need antspyx, dipy and scikit-learn. Without the corpus folder, the glioma images are left out.
"""

import harness  # isort: skip

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import ndimage

import rimline as rl
from rimline.phantoms.mixtures import gaussian_classes, mixed_classes, two_sensors

RUNS = 10
# Each peer runs with its default iterations and the best of these smoothing weights; its time is that of the best.
ATROPOS_WEIGHTS, DIPY_WEIGHTS = (0.2, 0.3, 0.4), (0.3, 0.4, 0.5)
LARGE_SHAPE, SMALL_SHAPE = (240, 240, 155), (111, 111, 72)  # a tenth of the voxels
GLIOMA_CLASSES = (4, 6, None)


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def sensors():
    """The classes have equal means, so either order of their labels is right."""
    scenes = [two_sensors(256, seed) for seed in range(RUNS)]
    results = [rl.classify(image, 2) for image, _ in scenes]
    errors = np.array([np.mean(found.labels != truth) for found, (_, truth) in zip(results, scenes, strict=True)])
    errors = np.minimum(errors, 1 - errors)
    right = sum(all(sorted(names) == ["exponential", "gaussian"] for names in found.families) for found in results)
    yield "two sensors, 256²: pixels wrong", "≤ 4%", f"{errors.mean():.2%} (worst of {RUNS}: {errors.max():.2%})"
    yield "two sensors: runs with all families right", "9 of 10", f"{right} of {RUNS}"


def atropos(image, weight):
    import ants

    volume, mask = ants.from_numpy(image), ants.from_numpy(np.ones_like(image))
    return ants.atropos(volume, mask, i="kmeans[3]", m=f"[{weight},1x1x1]", c="[5,0]")["segmentation"].numpy() - 1


def dipy(image, weight):
    from dipy.segment.tissue import TissueClassifierHMRF

    # It takes values near 0 for a background, so the image is lifted clear of them.
    return TissueClassifierHMRF(verbose=False).classify(image - image.min() + 1, 3, weight)[1] - 1


def volume():
    scenes = [gaussian_classes(seed=seed) for seed in range(RUNS)]
    errors = [np.mean(rl.classify(image, 3).labels != truth) for image, truth in scenes]
    yield "three classes, 64³: voxels wrong", "≤ 2.6%", f"{np.mean(errors):.2%} (worst of {RUNS}: {max(errors):.2%})"
    image, truth = scenes[0]
    ours = np.median([timed(lambda: rl.classify(image, 3))[0] for _ in range(5)])
    for name, peer, weights in (("ANTs Atropos", atropos, ATROPOS_WEIGHTS), ("DIPY", dipy, DIPY_WEIGHTS)):
        peer(image[:12, :12, :12].copy(), weights[0])  # warm
        runs = [timed(lambda peer=peer, weight=weight: peer(image, weight)) for weight in weights]
        error, seconds = min((np.mean(labels != truth), seconds) for seconds, labels in runs)
        figures = f"{ours:.2f} s and {errors[0]:.2%} wrong against {seconds:.2f} s and {error:.2%}"
        yield f"that volume: speed against {name}", "≥ 10×", f"{seconds / ours:.0f}× ({figures})"


def counts():
    scenes = {
        "Gaussian, 1.5σ apart, 256²": lambda classes, seed: gaussian_classes((256, 256), classes, 1.5, seed),
        "mixed families, 2 channels, 128²": lambda classes, seed: mixed_classes((128, 128), classes, 2, 2.0, seed),
        "Gaussian, 2σ apart, 40³": lambda classes, seed: gaussian_classes((40, 40, 40), classes, 2.0, seed),
    }
    cases = [(2 + run % 4, 100 + run) for run in range(2 * RUNS)]
    for name, scene in scenes.items():
        right = sum(rl.classify(scene(classes, seed).image).classes == classes for classes, seed in cases)
        yield f"number of classes, 2 to 5: {name}", "9 of 10", f"{right} of {len(cases)}"


def classify_file(path, classes):
    """Seconds, and the whole process's peak bytes, input included."""
    image = np.load(path)
    rl.classify(image[:40, :40, :40], classes)  # warm
    seconds, _ = timed(lambda: rl.classify(image, classes))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def save_volume(path, shape):
    np.save(path, mixed_classes(shape, 4, channels=4, separation=1.5).image)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def scaling():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "volume.npy"
        save_volume(path, SMALL_SHAPE)
        small, _ = in_fresh_process(classify_file, path, 4)
        save_volume(path, LARGE_SHAPE)
        (large, peak), (_, peak_of_eight) = (in_fresh_process(classify_file, path, classes) for classes in (4, 8))
    name = "240 × 240 × 155, 4 channels"
    yield f"{name}: time against a tenth of the voxels", "≤ 12×", f"{large / small:.1f}× ({large:.1f} s)"
    yield f"{name}: peak memory", "< 2 GB", f"{peak / 1e9:.2f} GB (with 8 classes: {peak_of_eight / 1e9:.2f} GB)"


def gaussian_mixture(image, classes):
    """Full covariances, fitted to every fourth pixel; a variance floor of 1/12 stands for the 8-bit rounding."""
    from sklearn.mixture import GaussianMixture

    pixels = image.reshape(-1, image.shape[-1]).astype(float)
    model = GaussianMixture(classes, reg_covar=1 / 12, random_state=0).fit(pixels[::4])
    return model.predict(pixels).reshape(image.shape[:-1])


def clicked_dice(labels, click, truth):
    parts, _ = ndimage.label(labels == labels[click])
    return harness.dice(parts == parts[click], truth)


def glioma(corpus):
    """Where the number of classes is left out, the Gaussian mixture is given the one that `classify` chose."""
    from PIL import Image

    scores = {classes: [] for classes in GLIOMA_CLASSES}
    for case in harness.corpus_cases(corpus, "glioma_mr"):
        image, truth = np.array(Image.open(case["image"])), np.array(Image.open(case["mask"])) > 0
        click = tuple(map(int, case["click_jittered"]))
        for classes, dices in scores.items():
            found = rl.classify(image, classes)
            both = found.labels, gaussian_mixture(image, found.classes)
            dices.append([clicked_dice(labels, click, truth) for labels in both])
    for classes, dices in scores.items():
        ours, theirs = np.mean(dices, axis=0)
        name = f"glioma_mr, {classes or 'estimated'} classes: Dice of the clicked region"
        yield name, "report", f"{ours:.2f} (Gaussian mixture: {theirs:.2f})"


def main():
    parts = {part.__name__: part for part in (sensors, volume, counts, scaling, glioma)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    parts["glioma"] = lambda: glioma(arguments.corpus) if arguments.corpus else ()
    rows = [row for name in arguments.only for row in parts[name]()]
    harness.print_table(("measure", "target", "measured"), rows)


if __name__ == "__main__":
    main()
