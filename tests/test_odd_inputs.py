"""The first seeds of `odd_inputs.py`, its checks, and the same calls from many threads."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import rimline as rl

from . import odd_inputs

SEEDS = range(64)
THREADS = 6


@pytest.mark.parametrize("name", odd_inputs.CASES)
def test_odd_inputs_are_answered_or_refused(name, tmp_path):
    outcomes = Counter()
    for seed in SEEDS:
        print("seed", seed)  # the last line of a failure's output
        outcomes[odd_inputs.run(name, seed, tmp_path)] += 1
    assert outcomes["answered"] > outcomes["refused"] > 0


@pytest.mark.parametrize(
    ("name", "seed"),
    [("published", 553), ("published", 4064), ("evolve", 1432), ("fit", 3298), ("adjust", 2377), ("adjust", 7386)]
    + [("track", seed) for seed in (1287, 3924, 8271)],
)
def test_overflows_slivers_and_fine_loops(name, seed, tmp_path):
    assert odd_inputs.run(name, seed, tmp_path) == "answered"


def answer(name, folder, seed):
    """A result or a refusal, and the result after a save and a load."""
    try:
        result = odd_inputs.case(name, seed)()
    except (TypeError, ValueError) as error:
        return str(error)
    path = folder / f"{os.urandom(8).hex()}.json"
    rl.save(result, path)
    return result, rl.load(path)


@pytest.mark.parametrize("name", odd_inputs.CASES)
def test_threads_agree_with_serial_calls(name, tmp_path):
    call, seeds = partial(answer, name, tmp_path), SEEDS[:16]
    with ThreadPoolExecutor(THREADS) as pool:
        threaded = list(pool.map(call, [*seeds, *seeds]))
    odd_inputs.assert_same(threaded, 2 * list(map(call, seeds)))


def test_threads_read_and_write_files(tmp_path):
    _, found = odd_inputs.found_disc(30, 9)

    def round_trip(number):
        path = tmp_path / f"{number}{('.png', '.tif', '.nii.gz', '.nrrd', '.npy')[number % 5]}"
        rl.save(found, path)
        return rl.read(path).data > 0

    with ThreadPoolExecutor(THREADS) as pool:
        assert all(np.array_equal(mask, found.mask) for mask in pool.map(round_trip, range(40)))


def test_the_checks_can_fail():
    _, found = odd_inputs.found_disc(30, 9)
    eight = rl.Spline([(0, 0), (20, 20), (0, 20), (25, 0)])
    for wrong, message in (
        (replace(found, curve=eight), "crosses itself"),
        (replace(found, area_std=np.nan), "not finite"),
        ([found, found], "overlap"),
    ):
        with pytest.raises(AssertionError, match=message):
            odd_inputs.check(wrong)
    with pytest.raises(ValueError, match="reshape"):  # a library's own words are no refusal
        odd_inputs.attempt(partial(np.zeros(3).reshape, 2))
