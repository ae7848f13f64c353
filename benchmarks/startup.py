"""How long the command takes to start: with nothing to do, warm, and on its first run.

python benchmarks/startup.py [--repeats N]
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
from rimline.phantoms import points, studies

COMMAND = [sys.executable, "-m", "rimline"]


def timed(command, **options):
    """Seconds for a whole process, and its standard error."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    return time.perf_counter() - start, done.stderr


def heavy_modules(command):
    log = timed([command[0], "-X", "importtime", *command[1:]])[1]
    return sorted({"numba", "matplotlib"} & {line.rpartition("|")[2].strip() for line in log.splitlines()})


def write_inputs():
    """The line of each command, on inputs written to the current folder."""
    image = phantoms.gaussian_regions().image
    PIL.Image.fromarray(np.clip(image, 0, 255).astype(np.uint8)).save("phantom.png")
    np.savetxt("points.csv", points.noisy_points().points, delimiter=",")
    movie, cells = studies.beating(frames=10), studies.cells(size=256, count=8)
    np.save("movie.npy", movie.frames)
    np.save("cells.npy", cells.image)
    np.savetxt("clicks.csv", cells.clicks, delimiter=",")
    return {
        "outline": "outline phantom.png --at 128,128 -o found.json",
        "outline --each": "outline cells.npy --each --points clicks.csv",
        "fit": "fit points.csv",
        "evolve": "evolve phantom.png --at 128,128",
        "classify": "classify phantom.png",
        "track": f"track movie.npy --at {movie.click[0]},{movie.click[1]}",
        "demo": "demo",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats, home = parser.parse_args().repeats, Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lines = write_inputs()
        commands = {
            "`import numba`": [sys.executable, "-c", "import numba"],
            "`import rimline`": [sys.executable, "-c", "import rimline"],
            "`rimline --help`": [*COMMAND, "--help"],
            "outline": [*COMMAND, *lines["outline"].split()],
        }
        timed(commands["outline"])
        # In turn, so that a busy spell costs all alike.
        rounds = [[timed(command)[0] for command in commands.values()] for _ in range(repeats)]
        numba, *light, warm = np.median(rounds, axis=0)
        rows = []
        for name, seconds in zip(list(commands)[1:3], light, strict=True):
            loaded = " and ".join(heavy_modules(commands[name])) or "neither"
            rows.append((name, "≤ 0.3 s, neither Numba nor Matplotlib", f"{seconds:.2f} s, {loaded}"))
        measured = f"{warm / numba:.1f}× ({warm:.2f} s against {numba:.2f} s)"
        rows.append(("a warm `rimline outline` on a 256² PNG", "≤ 3× `import numba`", measured))
        for index, (name, line) in enumerate(lines.items()):
            empty = {"NUMBA_CACHE_DIR": f"{folder}/numba{index}", "MPLCONFIGDIR": f"{folder}/fonts{index}"}
            first, messages = timed([*COMMAND, *line.split()], env=os.environ | empty)
            second, _ = timed([*COMMAND, *line.split()], env=os.environ | empty)
            measured = f"{first:.1f} s, {'says so' if 'compiling' in messages else 'silent'}; then {second:.2f} s"
            rows.append((f"the first `rimline {name}`", "≤ 15 s, says that it compiles", measured))
        os.chdir(home)
    harness.print_table(("measure", "target", "measured"), rows)


if __name__ == "__main__":
    main()
