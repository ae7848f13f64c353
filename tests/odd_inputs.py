"""Seeded odd inputs for every public function, and what must hold for the answers.

    NUMBA_BOUNDSCHECK=1 python tests/odd_inputs.py [FUNCTION ...] [--seeds 10000] [--first 0]

A call must be refused in our own words, or give finite numbers and simple curves without a warning. Each result is
then saved and loaded. `--first SEED --seeds 1` shows the arguments and the traceback of one fault.
"""

import argparse
import faulthandler
import resource
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import shapely

import rimline as rl
from rimline.phantoms.points import SHAPES, SPACINGS, noisy_points
from rimline.records import Record
from rimline.snake.editing import handles

DTYPES = ("?", "u1", "i1", "u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4", ">f4", "f8", "g")
MODELS = ("auto", "auto", "auto", "gaussian", "rayleigh", "poisson", "gamma", "generalised")
ENDINGS = ("answered", "refused")
#: Seconds after which a call counts as hung. The first one compiles.
HANG = 180
#: Bytes of address space, so that a runaway allocation is a MemoryError.
MEMORY = 3 * 2**30


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def sometimes(rng, share, **makers):
    """Each keyword with probability `share`, and the value that its function makes."""
    return {name: make() for name, make in makers.items() if rng.random() < share}


def odd_shape(rng, ndim, most):
    return tuple(int(rng.integers(1, 4) if rng.random() < 0.15 else rng.integers(4, most)) for _ in range(ndim))


def pattern(rng, shape):
    """Values of about 0 to 1; mostly a ball, so that the solvers get past their first step."""
    places = np.indices(shape)
    reach = np.sqrt(sum(((x + 0.5) / n - rng.uniform(0.3, 0.7)) ** 2 for x, n in zip(places, shape, strict=True)))
    ball = reach < rng.uniform(0.1, 0.6)
    others = (
        np.zeros(shape),
        rng.random(shape),
        places.sum(axis=0) % 2,
        places[-1] / shape[-1],
        places[0] >= shape[0] // 2,
        reach == reach.min(),
        np.abs(reach - 0.3) < 0.08,
    )
    return (pick(rng, ball, ~ball) if rng.random() < 0.65 else pick(rng, *others)).astype(float)


def odd_image(rng, shape, channels=()):
    plane = pattern(rng, shape)
    values = plane[..., None] * rng.integers(0, 2, channels) if channels else plane
    values = np.clip((values + pick(rng, 0, 0.02, 0.1, 0.5) * rng.standard_normal(values.shape) + 1) / 3, 0, 1)
    dtype = np.dtype(pick(rng, *DTYPES))
    if dtype.kind == "f":
        limits = np.finfo(float if dtype.itemsize > 8 else dtype)
        scale = float(pick(rng, 1, 1, 1000, limits.max, limits.tiny, 8 * limits.smallest_subnormal))
        image = pick(rng, values * scale, (2 * values - 1) * scale, 1 + 8 * float(limits.eps) * values).astype(dtype)
        for odd in np.nan, np.inf, -np.inf, limits.max:
            if rng.random() < 0.12:
                image[rng.random(image.shape) < pick(rng, 0.01, 0.1, 0.6, 1)] = odd
    elif dtype.kind == "b":
        image = values > 0.5
    else:
        low, high = pick(rng, (0, 3), (0, 100), (0.999 * np.iinfo(dtype).min, 0.999 * np.iinfo(dtype).max))
        image = (low + values * (high - low)).astype(dtype)
    image = pick(rng, image, np.asfortranarray(image), image[::-1])
    image.flags.writeable = False  # so that a write to the input is a fault
    return image


def odd_point(rng, shape):
    """Mostly near the middle; else anywhere, on an edge or a corner, or just outside."""
    kind = rng.random()
    if kind < 0.55:
        return tuple(float(rng.uniform(0.4, 0.6) * n - 0.5) for n in shape)
    if kind < 0.98:
        return tuple(pick(rng, -0.5, 0, n - 1, n - 0.5, int(rng.integers(n)), n * rng.random() - 0.5) for n in shape)
    return tuple(pick(rng, -1, n, np.nan, 0) for n in shape)


def odd_points(rng, shape, most=3):
    return [odd_point(rng, shape) for _ in range(rng.integers(1, most + 1))]


def odd_mask(rng, shape):
    return pick(rng, pattern(rng, shape) > 0.5, rng.random(shape) < pick(rng, 0, 0.05, 0.5, 0.95, 1))


def odd_start(rng, shape):
    """A mask, or a polygon that may cross itself, repeat its points, be a sliver or lie outside."""
    if len(shape) != 2 or rng.random() < 0.4:
        return odd_mask(rng, shape)
    count = rng.integers(3, 12)
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    ring, tangle = np.column_stack([np.cos(angles), np.sin(angles)]), rng.uniform(-1, 1, (count, 2))
    polygon = pick(rng, ring, ring[::-1], ring.repeat(2, axis=0), tangle, ring * (1, 1e-6), ring * (1, 0))
    polygon = polygon * shape * pick(rng, 1e-6, 0.05, 0.3, 0.3, 0.5, 10, 1e12) + np.nan_to_num(odd_point(rng, shape))
    return pick(rng, polygon, polygon, rl.Spline(polygon))


def odd_spacing(rng, ndim):
    if rng.random() < 0.05:
        return pick(rng, 0, -1, np.nan, np.inf, 1e-300, 1e300, (1e-9, 1e9, 1)[:ndim])
    return tuple((pick(rng, 1, 1, 1e-9, 1e9) * 10 ** (pick(rng, 0, 0.5, 2) * rng.uniform(-1, 1, ndim))).tolist())


def odd_channels(rng):
    return pick(rng, (), (), (), (), (1,), (2,), (3,))


def geometry(rng, shape):
    return sometimes(rng, 0.25, spacing=lambda: odd_spacing(rng, len(shape)), valid=lambda: odd_mask(rng, shape))


def hints(rng, shape):
    others = sometimes(
        rng,
        0.15,
        avoid=lambda: odd_points(rng, shape, 2),
        box=lambda: pick(rng, (*odd_point(rng, shape), *odd_point(rng, shape)), (-1, -1, *shape), (0, 0, *shape)),
        start=lambda: odd_start(rng, shape),
    )
    alone = ("box" in others or "start" in others) and rng.random() < 0.6
    return others if alone else others | {"at": odd_points(rng, shape, pick(rng, 1, 1, 1, 3))}


def snake_choices(rng):
    return {"model": pick(rng, *MODELS), "method": pick(rng, "auto", "auto", "published")}


def outline_case(rng, method):
    shape = odd_shape(rng, 2, 36)
    options = hints(rng, shape) | geometry(rng, shape) | snake_choices(rng) | {"method": method}
    return partial(rl.outline, odd_image(rng, shape, odd_channels(rng)), **options)


def many_case(rng):
    shape = odd_shape(rng, 2, 28)
    image, points = odd_image(rng, shape, odd_channels(rng)), odd_points(rng, shape) * pick(rng, 1, 1, 1, 2)
    return partial(rl.outline_many, image, points, **geometry(rng, shape), **snake_choices(rng))


def track_case(rng):
    count, shape = int(rng.integers(1, 4)), odd_shape(rng, 2, 28)
    options = hints(rng, shape) | geometry(rng, pick(rng, shape, (count, *shape))) | snake_choices(rng)
    options |= sometimes(
        rng,
        0.25,
        frame=lambda: int(rng.integers(-count, count)),
        corrections=lambda: {count - 1: pick(rng, None, hints(rng, shape), {"avoid": odd_point(rng, shape)})},
    )
    return partial(rl.track, odd_image(rng, (count, *shape), odd_channels(rng)), **options)


@cache
def found_disc(side, radius):
    image = np.hypot(*(np.indices((side, side + 3)) - side // 2)) < radius
    return image, rl.outline(image, (side // 2, side // 2))


def adjust_case(rng):
    """The outline of a disc, which the frame may cut, dragged about on its own image or on an odd one."""
    image, found = found_disc(*pick(rng, (9, 2.5), (16, 5), (16, 8.5), (30, 9)))
    points = handles(found).copy()
    dragged = rng.permutation(len(points))[: pick(rng, 0, 1, 1, 2, len(points))]
    points[dragged] += pick(rng, 0, 0.5, 0.5, 2, 2, 30, 1e9) * rng.standard_normal((len(dragged), 2))
    points = (points - found.centroid) * pick(rng, *[1] * 6, 1e-6, 0.2, 5, (1, 1e-3)) + found.centroid
    points += pick(rng, *[0] * 9, 8, -100, np.nan)
    image = pick(rng, image, odd_image(rng, image.shape, odd_channels(rng)), odd_image(rng, image.shape))
    valid = sometimes(rng, 0.2, valid=lambda: odd_mask(rng, found.grid.shape))
    return partial(rl.adjust, image, found, points, dragged.tolist(), **valid)


def fit_case(rng):
    n, closed = int(3 * 70 ** rng.random()), pick(rng, True, False)
    star = rng.uniform(0.02, 1, n) * np.exp(2j * np.pi * np.sort(rng.random(n)))
    shape = noisy_points(pick(rng, *SHAPES), n, pick(rng, 0, 0.01, 0.5, 3), rng.integers(99), pick(rng, *SPACINGS))
    cloud, walk = rng.standard_normal((n, 2)), rng.integers(-1, 2, (n, 2)).cumsum(axis=0)
    line = np.sort(cloud, axis=0) * pick(rng, (1, 0), (1, 1e-7), 1, 0)
    points = pick(rng, cloud, walk, line, np.column_stack([star.real, star.imag]), *[shape.points] * 3)
    closed = shape.closed if points is shape.points else closed
    points = pick(rng, *[points] * 4, points.round(), points.repeat(2, axis=0), points + 1e9, points * 10)
    if rng.random() < 0.3:
        dtype = np.dtype(pick(rng, *DTYPES))
        points = np.abs(points).clip(0, 127).astype(dtype)
    else:
        points = points * pick(rng, 1.0, 1.0, 1.0, 1e-30, 1e30, pick(rng, 1e-300, 1e290))
        points[rng.integers(n)] *= pick(rng, *[1] * 30, 1000, np.nan)
    options = sometimes(
        rng,
        0.2,
        degree=lambda: int(rng.integers(1, 8)),
        method=lambda: "published",
        n_control_points=lambda: int(rng.integers(3, n + 2)),
    )
    return partial(rl.fit, points, closed=closed, **options)


def evolve_case(rng):
    shape = pick(rng, odd_shape(rng, 2, 28), odd_shape(rng, 2, 28), odd_shape(rng, 3, 12))
    options = geometry(rng, shape) | sometimes(rng, 0.9, at=lambda: odd_points(rng, shape, pick(rng, 1, 1, 3)))
    side = np.min(options.get("spacing", 1))
    options |= sometimes(
        rng,
        0.2,
        start=lambda: odd_start(rng, shape),
        direction=lambda: "shrink",
        curvature=lambda: pick(rng, 0, 0.3, 2) * side,
        method=lambda: pick(rng, "flood", "sparse", "published"),
        snap=lambda: pick(rng, True, False),
    )
    options |= sometimes(
        rng, 0.4, threshold=lambda: pick(rng, 1e-300, 0.05, 10, 1e300), sigma=lambda: pick(rng, 0, 1e-9, 1, 99) * side
    )
    options |= sometimes(
        rng,
        0.08,
        stop=lambda: pick(rng, "soft", "geodesic", "linear"),
        gamma=lambda: pick(rng, 1.1, 2),
        max_steps=lambda: pick(rng, 1, 10),
    )
    return partial(rl.evolve, odd_image(rng, shape, odd_channels(rng)), **options)


def classify_case(rng):
    shape, channels = odd_shape(rng, *pick(rng, (1, 60), (2, 14), (2, 14), (3, 6))), odd_channels(rng)
    options = geometry(rng, shape) | ({"channel_axis": -1} if channels else {})
    options |= sometimes(
        rng,
        0.3,
        prior=lambda: pick(rng, "chain", "none"),
        decision=lambda: pick(rng, "icm", "annealing"),
        families=lambda: pick(rng, "gaussian", "exponential", "gamma", "rayleigh", "laplace", "beta"),
        independent=lambda: True,
    )
    return partial(rl.classify, odd_image(rng, shape, channels), pick(rng, None, 1, 1, 2, 2, 2, 2, 3, 5), **options)


CASES = {
    "outline": partial(outline_case, method="auto"),
    "published": partial(outline_case, method="published"),
    "outline_many": many_case,
    "track": track_case,
    "adjust": adjust_case,
    "fit": fit_case,
    "evolve": evolve_case,
    "classify": classify_case,
}


def case(name, seed):
    """The call, ready to be made."""
    with np.errstate(all="ignore"):
        return CASES[name](np.random.default_rng([seed, *name.encode()]))


def leaves(value, path="result"):
    """Every number, text and array that a result stores, with its place."""
    if isinstance(value, Record):
        value = value.stored_fields()
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if isinstance(key, str) else path)
    else:
        yield path, value


def assert_finite(value):
    for path, leaf in leaves(value):
        if isinstance(leaf, float | np.floating | np.ndarray):
            assert np.isfinite(leaf).all(), f"{path} is not finite"


def assert_same(first, second):
    for (path, a), (_, b) in zip(leaves(first), leaves(second), strict=True):
        assert np.array_equal(a, b), f"{path} differs"


def line_of(points, closed=True):
    return shapely.LineString(np.vstack([points, points[:1]]) if closed else points)


def check_outline(found):
    assert found.mask.shape == found.grid.shape
    assert found.curve or found.status != "ok", "ok without a curve"
    if found.curve:
        assert line_of(found.curve.polygon(1e-4)).is_simple, "the curve crosses itself"
        assert_finite({"uncertainty": found.uncertainty(8)})
    for other in found.alternatives:
        check_outline(other)


def check_fit(found):
    """The published fit promises no more than least squares; nor does one of a prescribed order stay near."""
    assert_finite({"residuals": found.residuals})
    if found.options["method"] == "auto":
        low, size, closed = found.points[0], np.ptp(found.points, axis=0).max(), found.curve.closed
        points = (found.points - low) / size
        polygon = line_of(points, closed)
        curve = found.curve.transformed(1, -low).transformed(1 / size).polygon(1e-5)
        if polygon.is_simple and (closed or not polygon.is_closed) and shapely.minimum_clearance(polygon) > 1e-4:
            assert line_of(curve, closed).is_simple, "the curve crosses itself"
        if found.options["n_control_points"] is None:
            longest = np.hypot(*np.diff(shapely.get_coordinates(polygon), axis=0).T).max()
            stray = shapely.distance(shapely.points(curve[:: len(curve) // 100 + 1]), polygon).max()
            assert stray < 1.2 * max(longest / 2, 0.1), "the curve strays from its points"


def check_front(front):
    assert_finite({"phi": front.phi, "mesh": front.mesh if front.ndim == 3 else None})
    assert np.array_equal(front.phi < 0, front.mask), "phi and the mask disagree"
    for contour in front.contours if front.ndim == 2 else ():
        assert line_of(contour.points).is_simple, "a contour crosses itself"


def check_classes(found):
    used = found.labels >= 0
    assert np.allclose(found.probabilities.sum(axis=-1), used, atol=1e-3), "probabilities do not add up"


def check(result):
    if isinstance(result, list):
        assert np.sum([found.mask for found in result], axis=0).max() <= 1, "outlines overlap"
    else:
        assert_finite({"measurements": result.measurements(), "stored": result})
    checks = {rl.Outline: check_outline, rl.Fit: check_fit, rl.Front: check_front, rl.Classes: check_classes}
    if type(result) in checks:
        checks[type(result)](result)
    else:
        for found in result:
            check(found)


class Refused(Exception):
    """A call ended in a ValueError or a TypeError that we worded."""


def attempt(call):
    try:
        return call()
    except (ValueError, TypeError) as error:
        # A writer passes on a library's failure as a ValueError too, but with that failure as its cause.
        last = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        if Path(last.filename).is_relative_to(Path(rl.__file__).parent) and last.line.startswith("raise "):
            raise Refused from error
        raise


def run(name, seed, folder):
    """Make one call and check it; save it as JSON and in one other format. Returns one of `ENDINGS`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            result = attempt(case(name, seed))
        except Refused:
            return "refused"
        check(result)
        rl.save(result, folder / "result.json")
        assert_same(rl.load(folder / "result.json"), result)
        with suppress(Refused):
            attempt(partial(rl.save, result, folder / f"result{rl.io.SUFFIXES[seed % len(rl.io.SUFFIXES)]}"))
    for path in folder.iterdir():  # replacing a file would wait for the disk
        path.unlink()
    return "answered"


def outcome(name, seed, folder):
    """What `run` returns, or a line on the fault. A hang ends the process."""
    faulthandler.dump_traceback_later(HANG, exit=True)
    try:
        return run(name, seed, folder)
    except Exception as error:
        frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
        last = next((frame for frame in reversed(frames) if "rimline" in Path(frame.filename).parts), frames[-1])
        return f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}: {str(error)[:90]}"
    finally:
        faulthandler.cancel_dump_traceback_later()


def outcomes(name, seeds, folder):
    """The outcome of each seed, from a process that is replaced if it dies."""
    seeds = iter(seeds)
    while True:
        with ProcessPoolExecutor(1) as pool:
            for seed in seeds:
                try:
                    yield seed, pool.submit(outcome, name, seed, folder).result()
                except BrokenProcessPool:
                    yield seed, "crashed or hung"
                    break
            else:
                return


def survey(name, seeds, folder):
    """Print a function's row of the table, and return its faults."""
    start, found = time.perf_counter(), defaultdict(list)
    for seed, what in outcomes(name, seeds, folder):
        found[what].append(seed)
        if what not in ENDINGS and len(found[what]) == 1:
            print(f"{name}, seed {seed}: {what}", file=sys.stderr, flush=True)
    counts = Counter({what: len(found.pop(what, ())) for what in ENDINGS})
    cells = name, len(seeds), *counts.values(), len(seeds) - counts.total(), round(time.perf_counter() - start)
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    for what, where in found.items():
        print(f"{name}: {len(where)} × {what}; seeds {where[:5]}", file=sys.stderr, flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", default=list(CASES), help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seeds", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    seeds = range(given.first, given.first + given.seeds)
    with tempfile.TemporaryDirectory() as folder:
        if len(seeds) == 1:
            for name in given.functions:
                with np.printoptions(threshold=40):
                    print(case(name, seeds[0]))
                print(run(name, seeds[0], Path(folder)))
            return 0
        print("| function | inputs | answered | refused | faults | seconds |\n" + "| --- " * 6 + "|", flush=True)
        faults = [survey(name, seeds, Path(folder)) for name in given.functions]
        return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
