"""How `rimline batch` scales with cores and with cases, as whole processes, and whether Dask agrees. For Linux.

python benchmarks/batch.py [--cases N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np
import PIL.Image

from rimline import phantoms

IMAGES = 50


def write_study(folder, counts):
    """Phantoms of 256² with their masks, and a table of each length that clicks them in turn, in varying places."""
    for seed in range(IMAGES):
        phantom = phantoms.gaussian_regions(seed=seed)
        PIL.Image.fromarray(np.clip(phantom.image, 0, 255).astype(np.uint8)).save(folder / f"{seed}.png")
        PIL.Image.fromarray(phantom.mask).save(folder / f"{seed}_mask.png")
    clicks = np.random.default_rng(0).integers(113, 143, (max(counts), 2))
    rows = [f"c{i},{i % IMAGES}.png,{i % IMAGES}_mask.png,{row} {col}\n" for i, (row, col) in enumerate(clicks)]
    for count in counts:
        (folder / f"{count}.csv").write_text("".join(["case,image,mask,click\n", *rows[:count]]))


def batch(folder, count, name, cores, *options):
    """Seconds, the peak memory of the largest process in MB, and the text of the results."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    command = [sys.executable, "-m", "rimline", "batch", f"{count}.csv", "-o", name, *options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, preexec_fn=lambda: os.sched_setaffinity(0, allowed), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return seconds, usage.ru_maxrss / 1024, (folder / name / "results.csv").read_text()


def main():
    from distributed import LocalCluster

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases", type=int, default=1000, help="of the smaller table; the larger has ten times as many"
    )
    few = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as name:
        folder, many = Path(name), 10 * few
        write_study(folder, (IMAGES, few, many))
        batch(folder, IMAGES, "warm", 2)
        one, _, expected = batch(folder, few, "one", 1)
        two, memory, local = batch(folder, few, "two", 2)
        threads, _, _ = batch(folder, few, "threads", 2, "--threads-only")
        long, long_memory, _ = batch(folder, many, "long", 2)
        resumed, _, _ = batch(folder, many, "long", 2)
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as dask:
            remote, _, distributed = batch(folder, few, "dask", 2, "--scheduler", dask.scheduler_address)
    is_equal = expected == local == distributed
    harness.print_table(
        ("measure", "target", "measured"),
        [
            (
                f"{few:,} cases on two cores against one",
                "≥ 1.7×",
                f"{one / two:.2f}× ({two:.1f} s against {one:.1f} s)",
            ),
            ("the same with `--threads-only`", "", f"{one / threads:.2f}×"),
            (f"{many:,} cases against {few:,}: time", "≤ 11×", f"{long / two:.1f}× ({long:.0f} s)"),
            ("peak memory of the largest process", "flat", f"{long_memory:.0f} MB against {memory:.0f} MB"),
            (f"resuming {many:,} finished cases", "", f"{resumed:.1f} s"),
            (
                "Dask's results, two workers",
                "equal the local ones",
                f"{'equal' if is_equal else 'DIFFER'} ({remote:.1f} s)",
            ),
        ],
    )


if __name__ == "__main__":
    main()
