"""`fit` against SciPy's `splprep`, which is told the true noise: python benchmarks/fit.py [seeds]

`splprep` gets the smoothing that the noise calls for, s = 2·n·σ², and runs twice: with its default chord-length
parameters, and with uniform ones. Each case is scored against the better of the two, for error and for time separately.
"""

import itertools
import sys
import time
import warnings
from functools import partial

import harness
import numpy as np
import shapely
from scipy.interpolate import splev, splprep

import rimline as rl
from rimline.phantoms.points import SHAPES, SPACINGS, noisy_points

NOISES = (0.5, 2.0)
DENSE = np.linspace(0, 1, 2000)


def curve_error(found, truth, closed):
    """Mean distance between two polylines, averaged over both directions."""

    def one_way(a, b):
        a, b = (np.vstack([p, p[:1]]) if closed else p for p in (a, b))
        probes = shapely.line_interpolate_point(shapely.LineString(a), np.linspace(0, 1, 150), normalized=True)
        return shapely.distance(probes, shapely.LineString(b).simplify(1e-3)).mean()

    return (one_way(found, truth) + one_way(truth, found)) / 2


def peer(data, uniform):
    points = np.vstack([data.points, data.points[:1]]) if data.closed else data.points
    u = np.linspace(0, 1, len(points)) if uniform else None
    return partial(splprep, points.T, u=u, s=2 * len(data.points) * data.noise**2, per=data.closed, quiet=2)


def least_times(calls, repeats):
    """The least seconds of each call, taken in turns so that all meet the same load; and their results."""
    best, results = np.full(len(calls), np.inf), [None] * len(calls)
    for _, (i, call) in itertools.product(range(repeats), enumerate(calls)):
        start = time.perf_counter()
        results[i] = call()
        best[i] = min(best[i], time.perf_counter() - start)
    return best, results


def measure(data):
    """Errors and times (2, 3) of `fit`, of `splprep` by chord length, and of `splprep` with uniform parameters."""
    calls = [partial(rl.fit, data.points, closed=data.closed), peer(data, False), peer(data, True)]
    times, (ours, *theirs) = least_times(calls, 5 if len(data.points) < 1000 else 2)
    curves = [ours.curve(DENSE), *(np.transpose(splev(DENSE, tck)) for tck, _ in theirs)]
    return [curve_error(curve, data.truth, data.closed) for curve in curves], times * 1e3


def against_peer(seeds):
    rows, summary = [], []
    for n in (200, 2000):
        cases = []
        for shape in SHAPES:
            means = [
                np.mean([measure(noisy_points(shape, n, noise, seed, spacing)) for seed in range(seeds)], axis=0)
                for noise, spacing in itertools.product(NOISES, SPACINGS)
            ]
            cases += means
            rows.append([n, shape, *(f"{v[0]:.2f} / {v[1]:.2f} / {v[2]:.2f}" for v in np.mean(means, axis=0))])
        ratios = np.array(cases)[..., 0] / np.array(cases)[..., 1:].min(axis=-1)
        for name, ratio in zip(("error", "time"), ratios.T, strict=True):
            detail = f"worst {ratio.max():.2f}×; above 1× in {np.count_nonzero(ratio > 1)} of {len(ratio)} cases"
            summary.append(
                [f"`fit`, {n:,} points: {name} against `splprep`", "≤ 1×", f"{ratio.mean():.2f}× ({detail})"]
            )
    order = "`fit` / `splprep` / uniform `splprep`"
    harness.print_table(["points", "shape", f"error: {order}", f"ms: {order}"], rows)
    return summary


def scaling():
    sizes, summary = (10**3, 10**4, 10**5, 10**6), []
    for method, noise in (("auto", 2.0), ("auto", 0.0), ("published", 2.0)):
        calls = [partial(rl.fit, noisy_points("flower", n, noise).points, method=method) for n in sizes]
        times, _ = least_times(calls, 2)
        steps = " / ".join(f"{1e3 * t:.1f}" for t in times)
        name = f'`fit`, "{method}", noise {noise:g}: time for 10× the points, 10³ to 10⁶'
        summary.append([name, "≤ 12×", f"{(times[1:] / times[:-1]).max():.1f}× at most ({steps} ms)"])
    return summary


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # splprep warns when it cannot reach s
    harness.print_table(
        ["measure", "target", "measured"], against_peer(int(sys.argv[1]) if sys.argv[1:] else 8) + scaling()
    )
