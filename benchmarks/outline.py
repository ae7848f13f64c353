"""`outline` on phantoms: boundary error, fitted statistics, error bars, speed against its peers, and memory.

python benchmarks/outline.py
"""

import statistics
import tracemalloc

from harness import boundary_error, dice, median_time, print_table  # isort: skip

import contour_peers
import numpy as np
import shapely
from skimage.measure import find_contours

import rimline as rl
from rimline import phantoms
from rimline.phantoms.objects import SETTINGS, in_setting

METHODS = ("published", "auto")
SCENES = {
    "Fig. 6": (lambda seed: phantoms.gaussian_regions(256, seed, phantoms.FIG6), 0.25, phantoms.FIG6),
    "Fig. 8": (lambda seed: phantoms.gaussian_regions(256, seed, phantoms.FIG8), 0.42, phantoms.FIG8),
    "Rayleigh 30 / 60": (lambda seed: phantoms.rayleigh_regions(256, seed), 0.30, None),
}
SEEDS = range(10)


def band_coverage(found, truth):
    """The share of the true boundary that lies within the 95% band."""
    points = shapely.line_interpolate_point(shapely.LinearRing(truth), np.linspace(0, 1, 400), normalized=True)
    curve = found.curve.sample(2000)
    nearest = np.linalg.norm(shapely.get_coordinates(points)[:, None] - curve, axis=2).argmin(axis=1)
    return np.mean(shapely.distance(points, shapely.LinearRing(curve)) <= 1.96 * found.uncertainty(2000)[nearest])


def measures(phantom, found):
    """Boundary error, band coverage, and whether the area lies within its own 95% interval."""
    error = boundary_error(found.curve.sample(2000), phantom.boundary)
    area_error = abs(found.area - shapely.Polygon(phantom.boundary).area)
    return error, band_coverage(found, phantom.boundary), area_error <= 1.96 * found.area_std


def accuracy():
    rows = []
    for name, (make, target, truth) in SCENES.items():
        for method in METHODS:
            pairs = [(p, rl.outline(p.image, p.click, method=method)) for p in map(make, SEEDS)]
            error, band, area = np.mean([measures(*pair) for pair in pairs], axis=0)
            fitted = np.array([[(r.mean, r.std) for r in (found.inside, found.outside)] for _, found in pairs])
            off = f"{np.abs(fitted / truth - 1).mean(axis=0).max():.1%}" if truth else ""
            rows.append((name, method, f"{error:.2f}", f"≤ {target:.2f}", off, f"{band:.0%}", f"{area:.0%}"))
    header = ("256², 10 seeds", "method", "error, px", "target", "worst statistic (≤ 2%)", "in band (90–99%)")
    print_table((*header, "areas in interval"), rows)


def settings():
    rows = []
    for setting in SETTINGS:
        pairs = [(p, rl.outline(p.image, p.click)) for p in (in_setting(setting, seed) for seed in SEEDS)]
        error, band, area = np.mean([measures(*pair) for pair in pairs if pair[1].curve], axis=0)
        overlap = np.mean([dice(found.mask, phantom.mask) for phantom, found in pairs])
        rows.append((setting, f"{overlap:.3f}", f"{error:.2f}", f"{band:.0%}", f"{area:.0%}"))
    print_table(("setting, 10 seeds", "Dice", "error, px", "in band", "areas in interval"), rows)


def speed(size, seeds):
    tools = {name: (run, 1) for name, run in contour_peers.CONTOURS.items()}
    tools["blur and flood (told the threshold; no contour model)"] = (contour_peers.blur_and_flood, 3)
    times, errors = ({name: [] for name in (*tools, *METHODS)} for _ in range(2))
    for phantom in (phantoms.gaussian_regions(size, seed) for seed in seeds):
        for name, (run, repeats) in tools.items():
            seconds, plane = median_time(lambda run=run, p=phantom: run(p.image, p.click), repeats)
            times[name].append(seconds)
            errors[name].append(boundary_error(max(find_contours(plane, 0), key=len), phantom.boundary))
        for method in METHODS:

            def call(method=method, p=phantom):
                found = rl.outline(p.image, p.click, method=method)
                return found, found.mask

            seconds, (found, _) = median_time(call)
            times[method].append(seconds)
            errors[method].append(boundary_error(found.curve.sample(2000), phantom.boundary))
    median = {name: statistics.median(values) for name, values in times.items()}
    peer, targets = min(median[name] for name in contour_peers.CONTOURS), {"published": "≥ 40×", "auto": "≥ 10×"}
    rows = [
        (
            name,
            f"{median[name] * 1e3:.1f}",
            f"{np.median(errors[name]):.2f}",
            f"{peer / median[name]:.1f}×",
            targets.get(name, ""),
        )
        for name in times
    ]
    print_table((f"{size}², Fig. 6", "ms", "median error, px", "against the fastest contour", "target"), rows)


def memory():
    rows = []
    for name, phantom in (("Gaussian", phantoms.gaussian_regions(4096)), ("Rayleigh", phantoms.rayleigh_regions(4096))):
        for method in METHODS:
            tracemalloc.start()
            overlap = dice(rl.outline(phantom.image, phantom.click, method=method).mask, phantom.mask)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            rows.append((name, method, f"{peak / phantom.image.nbytes:.1f}×", f"{overlap:.4f}"))
    print_table(("4096²", "method", "peak memory over the image (≤ 5×)", "Dice"), rows)


if __name__ == "__main__":
    accuracy()
    settings()
    speed(256, SEEDS)
    speed(1024, range(2))
    memory()
