"""Where cases run: on this machine, or on the workers of a Dask scheduler."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import NamedTuple

from rimline.batch.cases import Case
from rimline.batch.local import AHEAD, Local
from rimline.batch.single import Outcome, run_case

# A cluster answers slowly and may grow while it works, so it holds at least this many cases.
_CLUSTER_AHEAD = 256
_CONNECT_SECONDS = 10


class Pool(NamedTuple):
    """`submit(case, cases left)`, how many cases it may hold at once, and a few words on it for the user."""

    submit: Callable[[Case, int], "Future[Outcome]"]
    capacity: int
    description: str


@contextmanager
def open_pool(workers: int | None, processes: bool, scheduler: str | None) -> Iterator[Pool]:
    if workers is not None and workers < 1:
        raise ValueError(f"workers={workers} must be at least 1")
    if scheduler is None:
        count = workers or _cores()
        with closing(Local(count, processes)) as local:
            yield Pool(local.submit, AHEAD * count, f"{count} at a time")
    elif workers is None:
        with _cluster(scheduler) as pool:
            yield pool
    else:
        raise ValueError("a Dask cluster has its own workers; give either a scheduler or a number of workers")


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask; install it with: pip install 'dask[distributed]'") from None
    for name in ("distributed", "distributed.client"):  # they log tracebacks of what they also raise
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"no Dask scheduler answers at {address!r} ({error}); use the address that it printed") from None
    with client:
        threads, executor = sum(client.nthreads().values()), client.get_executor(pure=False)
        description = f"{threads} at a time on Dask" if threads else "on Dask, once workers join"
        yield Pool(
            lambda case, left: executor.submit(run_case, case), max(AHEAD * threads, _CLUSTER_AHEAD), description
        )


def _cores() -> int:
    """Those that this process may use, which on a shared machine are not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
