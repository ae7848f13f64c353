"""Time and peak memory of every function, reader, writer and command, on a usual input and on ten times as much.

    python benchmarks/width.py [functions] [readers] [writers] [commands]

The sizes and seeds are those of no other benchmark. Peers come from those benchmarks, with their settings. A call's
memory is what it allocates through Python, NumPy and Numba; a command's is its whole process. `rimline view` needs a
screen, and is timed by viewer.py.
"""

import harness  # isort: skip

import contextlib
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import batch
import classify
import contour_peers
import evolve_peers
import files
import fit
import numpy as np

import rimline as rl
from rimline import phantoms, plot
from rimline.phantoms import fronts, mixtures, points, studies
from rimline.snake import handles

SCALES, TARGET = (1, 10), 12
SEED = 977
SECONDS_PER_CALL = 0.25
# Seconds in which each of `evolve`'s peers looks for its best setting.
TUNING = 0.7
# The blobs' step of 100 is about 24 a pixel steep after this smoothing, and their noise below 2.
EDGE = {"threshold": 12.0, "sigma": 1.5}
# A child inherits the peak memory of the process that starts it, so a small one stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def side(scale, ndim=2):
    return round({2: 237, 3: 43}[ndim] * scale ** (1 / ndim))


@cache
def scene(scale):
    return phantoms.gaussian_regions(side(scale), SEED)


@cache
def outlined(scale):
    return rl.outline(scene(scale).image, scene(scale).click)


@cache
def cells(scale):
    return studies.cells(2 * side(scale), 17 * scale, seed=SEED)


def movie(scale):
    return studies.beating(13 * scale, side(1), seed=SEED)


def noisy(scale):
    return points.noisy_points("horseshoe", 730 * scale, 1.3, SEED, "uneven")


def seconds_of(call):
    """The least processor time of a call; one that takes long is made only once."""
    times = []
    while sum(times) < SECONDS_PER_CALL and len(times) < 100:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def cost_of(call):
    """Seconds and peak bytes of a warm call."""
    call()
    seconds = seconds_of(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def functions(scale):
    """For each row, its name, what grows, the call, and the peers' calls by name."""
    image, click, found = scene(scale).image, scene(scale).click, outlined(scale)
    contours = {name: partial(peer, image, click) for name, peer in contour_peers.CONTOURS.items()}
    yield "`outline`", "pixels", lambda: rl.outline(image, click).mask, contours
    yield "`outline`, published", "pixels", lambda: rl.outline(image, click, method="published").mask, contours
    yield "`adjust`", "pixels", partial(rl.adjust, image, found, handles(found) + 1, [0]), {}
    yield "`outline_many`", "objects", partial(rl.outline_many, cells(scale).image, cells(scale).clicks), {}
    beating = movie(scale)
    yield "`track`", "frames", partial(rl.track, beating.frames, beating.click), {}

    splprep = {"splprep": fit.peer(noisy(scale), False), "uniform splprep": fit.peer(noisy(scale), True)}
    for method in "auto", "published":
        yield f"`fit`, {method}", "points", partial(rl.fit, noisy(scale).points, method=method), splprep

    for ndim in 2, 3:
        blobs = fronts.two_blobs(side(scale, ndim), ndim, seed=SEED)
        rival = evolve_peers.fastest(blobs, evolve_peers.REGION_PEERS, TUNING)
        grow, peers = partial(rl.evolve, blobs.image, blobs.clicks), dict([rival[:2]] if rival else ())
        front = grow()
        methods = ("flood", "sparse", "published") if ndim == 2 else ("flood", "sparse")
        for name, options in [("automatic", {}), *((method, EDGE | {"method": method}) for method in methods)]:
            yield f"`evolve`, {ndim}D, {name}", "pixels", lambda g=grow, o=options: g(**o).mask, peers
        for member in "contours" if ndim == 2 else "mesh", "phi":
            yield f"`Front.{member}`, {ndim}D", "pixels", lambda f=front, m=member: getattr(replace(f), m), {}

    volume = mixtures.gaussian_classes((side(scale, 3),) * 3, seed=SEED).image
    atropos = {"ANTs Atropos": partial(classify.atropos, volume, 0.3)} if find_spec("ants") else {}
    yield "`classify`, 3 classes", "pixels", partial(rl.classify, volume, 3), atropos
    yield "`classify`, chain", "pixels", partial(rl.classify, volume, 3, prior="chain"), atropos
    colours = mixtures.mixed_classes((side(scale),) * 2, 4, channels=3, seed=SEED).image
    yield "`classify`, 3 channels, any number", "pixels", partial(rl.classify, colours), {}

    ring = points.noisy_points("flower", 37 * scale, 0, SEED).points
    yield "`Spline`, its measures", "control points", lambda: measures(rl.Spline(ring)), {}
    yield "`Spline.mask`", "pixels", partial(found.curve.mask, image.shape), {}
    t = np.linspace(0, 1, 3700 * scale)
    yield "`Spline`, evaluated", "points", partial(found.curve, t), {"BSpline": partial(found.curve.to_scipy(), t)}
    yield "`plot.picture`", "pixels", partial(plot.picture, found), {}


def measures(curve):
    return curve.area, curve.length, curve.bounds, curve.is_simple, curve.curvature(100)


def readers(scale):
    for name, file, shapes, write, bare in files.reading_cases():
        shape = (side(scale),) * 2 if len(shapes[-1]) == 2 else (7 * scale, side(1), side(1))
        path = Path(f"{scale}-{file}")
        write(path, files.texture(shape, np.uint8 if write is files.write_picture else np.uint16))
        call = partial(lambda path: files.in_memory(rl.read(path)), path)
        yield f"`read`, {name}", "pixels", call, {"the bare library": partial(bare, path)}
    rl.save(outlines(scale), f"{scale}.json")
    yield "`load`", "objects", partial(rl.load, f"{scale}.json"), {}
    np.savetxt(f"{scale}.csv", noisy(scale).points, "%.4f", ",")
    loadtxt = {"loadtxt": partial(np.loadtxt, f"{scale}.csv", delimiter=",")}
    yield "`read_points`, CSV", "points", partial(rl.io.read_points, f"{scale}.csv"), loadtxt
    for reader, suffix in (rl.io.read_mask, ".zip"), (rl.io.read_mask, ".geojson"), (rl.io.read_start, ".png"):
        rl.save(outlines(scale), path := f"{scale}{suffix}")
        yield f"`{reader.__name__}`, {suffix}", "objects", partial(reader, path, outlines(scale)[0].grid), {}


@cache
def outlines(scale):
    """Objects on a DICOM image, so that every format can hold them."""
    files.write_dicom(Path(f"cells{scale}.dcm"), files.texture(cells(scale).image.shape))
    grid = rl.read(f"cells{scale}.dcm").grid
    return [files.blob(grid, click, 15) for click in np.array(cells(scale).clicks)]


def writers(scale):
    front = files.ball(rl.Image(np.zeros((side(scale, 3),) * 3, bool), spacing=1).grid)
    one = files.blob(outlines(scale)[0].grid, side(scale), 0.7 * side(scale))
    others = {".stl": front, ".ply": front, ".roi": one}
    for ending in (*rl.io.SUFFIXES, "_points.csv", "_seg.dcm"):

        def write(ending=ending):
            fresh = replace(others[ending]) if ending in others else list(map(replace, outlines(scale)))
            rl.save(fresh, path := Path(f"out{ending}"))
            path.unlink()

        yield f"`save`, {ending}", "pixels" if ending in others else "objects", write, {}


def commands(scale):
    """For each command, its name, what grows, and its line."""
    beating, click = movie(scale), ",".join(map(str, scene(scale).click))
    files.write_picture("scene.png", scene(scale).image.clip(0, 255).astype(np.uint8))
    np.save("cells.npy", cells(scale).image)
    np.save("movie.npy", beating.frames)
    np.savetxt("clicks.csv", cells(scale).clicks, delimiter=",")
    np.savetxt("points.csv", noisy(scale).points, delimiter=",")
    batch.write_study(Path(), [7 * scale])
    yield "outline", "pixels", f"outline scene.png --at {click} -o out.json"
    yield "outline --each", "objects", "outline cells.npy --each --points clicks.csv -o out.tif"
    yield "track", "frames", f"track movie.npy --at {beating.click[0]},{beating.click[1]} -o out.csv"
    yield "evolve", "pixels", f"evolve scene.png --at {click} -o out.geojson"
    yield "classify", "pixels", "classify scene.png -o out.png"
    yield "fit", "points", "fit points.csv -o out.svg"
    yield "batch", "cases", f"batch {7 * scale}.csv -o NEW"
    yield "demo", "nothing", "demo"


def command_cost(line):
    """Seconds and peak bytes of the better of two runs, of which the first may compile."""
    runs = []
    for _ in range(2):
        words = [tempfile.mkdtemp(dir=".") if word == "NEW" else word for word in line.split()]
        runs.append(subprocess.check_output([sys.executable, "-c", LAUNCHER, sys.executable, "-m", "rimline", *words]))
    return min(tuple(map(float, run.split())) for run in runs)


def measured(part):
    """By name and what grows, for each scale: seconds, bytes, and the fastest peer's seconds and name, or None."""
    rows, peer_seconds = {}, cache(seconds_of)
    for scale in SCALES:
        for name, grows, call, *peers in part(scale):
            row = rows.setdefault((f"`rimline {name}`" if part is commands else name, grows), [])
            calls = dict(*peers)
            if row and row[0][2] and row[0][2][1] in calls:  # the slower peers take minutes on the larger input
                calls = {row[0][2][1]: calls[row[0][2][1]]}
            best = min(((peer_seconds(peer), peer_name) for peer_name, peer in calls.items()), default=None)
            row.append((*(command_cost(call) if part is commands else cost_of(call)), best))
    return rows


def pair(values, unit=1.0):
    return " / ".join(f"{float(f'{value / unit:.3g}'):g}" for value in values)


def growth(small, large):
    return f"{large / small:.1f}×" + " **over**" * (large > TARGET * small)


def report(part):
    rows = []
    for (name, grows), costs in measured(part).items():
        times, peaks, peers = zip(*costs, strict=True)
        known = [(peer[0] / seconds, peer[1]) for peer, seconds in zip(peers, times, strict=True) if peer]
        against = " / ".join(dict.fromkeys(peer for _, peer in known)), pair(ratio for ratio, _ in known)
        rows.append((name, grows, pair(times, 1e-3), growth(*times), pair(peaks, 1e6), growth(*peaks), *against))
    ratios = [f"{what} ratio (≤ {TARGET}×)" for what in ("time", "memory")]
    header = (
        part.__name__,
        "10× the",
        "ms, usual / 10×",
        ratios[0],
        "MB",
        ratios[1],
        "fastest peer",
        "its time over ours",
    )
    harness.print_table(header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers warn of their settings
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for each in functions, readers, writers, commands:
            if each.__name__ in (sys.argv[1:] or [each.__name__]):
                report(each)
