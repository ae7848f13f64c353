"""Speed, boundary error, volume, memory and corpus Dice of `evolve`, each beside its target.

Usage: python benchmarks/evolve.py [CORPUS] [--large] [--only speed sparse volume memory corpus]
"""

import argparse
import subprocess
import sys
import time
from functools import partial

import evolve_peers as peers
import harness
import numpy as np

import rimline as rl
from rimline.phantoms import fronts

#: Each scene with its maker, its threshold and sigma, and the target for its boundary error.
SCENES_2D = {
    "ramp disc": (fronts.ramp_disc, 10.0, 0.7, 0.07),
    "annulus, 12.7 dB": (fronts.annulus, 36.0, 1.5, 0.16),
    "two blobs": (fronts.two_blobs, 18.0, 1.0, 0.16),
}
SCENES_3D = {
    "sphere": (fronts.sphere, 18.0, 1.0, 0.18),
    "torus": (fronts.torus, 18.0, 1.0, 0.18),
    "two blobs": (partial(fronts.two_blobs, ndim=3), 18.0, 1.0, 0.18),
}
DICE_TARGETS = {"nuclei": 0.87, "callosum_mr": 0.85, "cardiac_mr": 0.78, "glioma_3d": 0.75}
# Seconds that the tuning of one peer on one scene may take; it always finishes the setting that it has begun.
TUNING = 1.0

MEMORY_PROBE = """
import resource, sys
import rimline as rl
from rimline.phantoms.fronts import sphere
def run(ball):
    front = rl.evolve(ball.image, ball.clicks, **{options})
    return front.mask, front.volume
run(sphere(48))
ball = sphere(512)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
run(ball)
extra = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
print(extra * (1 if sys.platform == "darwin" else 1024) / ball.image.nbytes)
"""


def scenes(sizes_2d, sizes_3d):
    for group, sizes, power in ((SCENES_2D, sizes_2d, "²"), (SCENES_3D, sizes_3d, "³")):
        for size in sizes:
            for name, (make, threshold, sigma, target) in group.items():
                yield f"{name}, {size}{power}", make(size), {"threshold": threshold, "sigma": sigma}, target


def timed(call):
    """Median seconds, with more repeats the quicker the call."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    return seconds if seconds > 1 else harness.median_time(call, int(np.clip(0.2 / seconds, 3, 101)))[0]


def ours(phantom, **options):
    """Seconds for a front and its mask, and its boundary error."""
    front = rl.evolve(phantom.image, phantom.clicks, **options)
    points = np.vstack(front.contours) if front.ndim == 2 else front.mesh.vertices
    seconds = timed(lambda: rl.evolve(phantom.image, phantom.clicks, **options).mask)
    return seconds, peers.boundary_error(phantom, points, front.mask)


def ms(seconds):
    return f"{seconds * 1e3:.3g}" if seconds < 1 else f"{seconds * 1e3:.0f}"


def speed(large):
    rows, errors = [], []
    for name, phantom, given, target in scenes((256, 1024), (128, 256)):
        # Peers that start at the click need minutes to be tuned on the larger scenes.
        families = [peers.REGION_PEERS] + [peers.EDGE_PEERS] * (large or phantom.image.size <= 256**2)
        found = [peers.fastest(phantom, family, TUNING) for family in families]
        rivals = [rival and (timed(rival[1]), rival[0], rival[2]) for rival in found]
        (fixed, fixed_error), (auto, auto_error) = ours(phantom, **given), ours(phantom)
        seconds, peer, peer_error = min(filter(None, rivals), default=(np.nan, "none within the tolerance", np.nan))
        edge = "not run" if len(rivals) < 2 else (f"{rivals[1][0] / fixed:.0f}×" if rivals[1] else "none within")
        ratios = (f"{seconds / fixed:.0f}×", f"{seconds / auto:.1f}×")
        rows.append([name, peer, ms(seconds), ms(fixed), ratios[0], ms(auto), ratios[1], edge])
        errors.append([name, f"≤ {target}", *(f"{error:.3f}" for error in (fixed_error, auto_error, peer_error))])
    header = ["scene", "fastest peer within 0.26 px", "ms", "given, ms", "(≥ 30×)", "automatic, ms", "(≥ 2×)"]
    harness.print_table([*header, "given, against edge-based peers"], rows)
    harness.print_table(["mean boundary error, px", "target", "given", "automatic", "that peer"], errors)


def sparse(large):
    rows = []
    for name, phantom, given, _ in scenes((256, 1024) if large else (256,), (128,) if large else ()):
        seconds, error = ours(phantom, method="sparse", **given)
        rival = peers.fastest(phantom, peers.GEODESIC, 3 * TUNING)
        theirs = timed(rival[1]) if rival else np.nan
        rows.append([name, ms(theirs), f"{rival[2]:.3f}" if rival else "none within 0.26", ms(seconds), f"{error:.3f}"])
        rows[-1].append(f"{theirs / seconds:.0f}×")
    harness.print_table(["scene", "ITK geodesic, ms", "error", "sparse field, ms", "error", "(≥ 50×)"], rows)


def volume(_):
    rows = []
    for radius in (10, 15, 25):
        balls = [fronts.thick_slice_ball(radius, offset=offset) for offset in np.linspace(0, 1, 5, endpoint=False)]
        found = [rl.evolve(ball.image, ball.clicks, spacing=fronts.THICK_SLICES).volume for ball in balls]
        off = np.array(found) / (4 / 3 * np.pi * radius**3) - 1
        rows.append([f"radius {radius} mm", "within 3%", f"{off.min():+.1%} to {off.max():+.1%}"])
    harness.print_table(["ball in 5 × 0.7 × 0.7 mm voxels", "target", "volume error over five slice offsets"], rows)


def memory(_):
    rows = []
    for name, options in (("given", {"threshold": 18.0, "sigma": 1.0}), ("automatic", {})):
        probe = [sys.executable, "-c", MEMORY_PROBE.format(options=options)]
        extra = float(subprocess.run(probe, capture_output=True, text=True, check=True).stdout)
        rows.append([name, "≤ 3×", f"{extra:.2f}×", f"{extra + 1:.2f}×"])
    harness.print_table(["peak memory at 512³", "target", "beyond the input", "with the input"], rows)


def corpus(folder):
    rows = []
    for name in (*harness.SETS_2D, "glioma_3d", "hippocampus_3d"):
        scores, best, seconds = [], [], []
        for case in harness.corpus_cases(folder, name):
            image, truth = rl.read(case["image"]), np.asarray(rl.read(case["mask"]).data) > 0
            start = time.perf_counter()
            front = rl.evolve(image, case["click_jittered"])
            seconds.append(time.perf_counter() - start)
            each = [harness.dice(choice.mask, truth) for choice in (front, *front.alternatives)]
            scores.append(each[0])
            best.append(max(each))
        target = f"≥ {DICE_TARGETS[name]}" if name in DICE_TARGETS else ""
        rows.append(
            [name, len(scores), target, f"{np.mean(scores):.3f}", f"{np.mean(best):.3f}", ms(np.median(seconds))]
        )
    harness.print_table(["set", "cases", "target", "automatic Dice", "best of its alternatives", "median ms"], rows)


def main():
    parts = {"speed": speed, "sparse": sparse, "volume": volume, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", help="the folder of real images with reference masks")
    parser.add_argument("--large", action="store_true", help="add the slow peers at every size")
    parser.add_argument("--only", nargs="+", choices=[*parts, "corpus"], default=[*parts, "corpus"])
    arguments = parser.parse_args()
    for name in [name for name in parts if name in arguments.only]:
        parts[name](arguments.large)
    if arguments.corpus and "corpus" in arguments.only:
        corpus(arguments.corpus)


if __name__ == "__main__":
    main()
