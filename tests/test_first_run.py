"""A copy of the package with nothing compiled: where no cache can be written, and in two processes at once."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import rimline as rl
from rimline.phantoms.points import noisy_points

POINTS = noisy_points().points
# Every solver's kernels are declared; the command that compiles least then runs.
SCRIPT = """
import sys, rimline, rimline.cli
assert rimline.__file__.startswith(sys.path[1]) and all(getattr(rimline, name) for name in rimline.__all__)
sys.argv = ["rimline", "fit", "points.csv", "--method", "published", "--json"]
rimline.cli.main()
"""
NOBODY = 65534


@pytest.fixture
def install():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        shutil.copytree(Path(rl.__file__).parent, folder / "rimline", ignore=shutil.ignore_patterns("__pycache__"))
        np.savetxt(folder / "points.csv", POINTS, delimiter=",")
        yield folder


def started(folder, prefix=()):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_CACHE", "XDG_"))}
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", SCRIPT],
        cwd=folder,
        env=kept | {"PYTHONPATH": str(folder), "HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def messages_of(process):
    """What a run said, once its answer has been checked."""
    output, messages = process.communicate()
    assert process.returncode == 0, messages
    assert json.loads(output)["area"] == pytest.approx(rl.fit(POINTS, method="published").curve.area)
    return messages


def unprivileged():
    """The start of a command that may write nothing. It may still read a Python that lives in root's home."""
    reading = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    return ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *reading) if not os.geteuid() else ()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_install_works(install):
    before = sorted(install.rglob("*"))
    for path in (install, *before):
        path.chmod(0o555)
    assert "compiling" in messages_of(started(install, unprivileged()))
    assert sorted(install.rglob("*")) == before


def test_two_first_runs_at_once_leave_a_good_cache(install):
    together = [started(install), started(install)]
    assert "compiling" in "".join(map(messages_of, together))
    assert "compiling" not in messages_of(started(install))
