"""Where cases run: on local threads, or on the workers of a Dask scheduler."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

# Cases handed out for each thread: enough that none waits, and few enough that memory stays flat.
_AHEAD = 4
# A cluster may grow while it works, so it is handed at least this many.
_CLUSTER_AHEAD = 256
_CONNECT_SECONDS = 10


class Pool(NamedTuple):
    """An executor, how many cases it may hold at once, and a few words on it for the user."""

    executor: Executor
    capacity: int
    description: str


@contextmanager
def open_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    if workers is not None and workers < 1:
        raise ValueError(f"workers={workers} must be at least 1")
    if scheduler is not None and workers is not None:
        raise ValueError("a Dask cluster has its own workers; give either a scheduler or a number of workers")
    with _threads(workers or _cores()) if scheduler is None else _cluster(scheduler) as pool:
        yield pool


@contextmanager
def _threads(count: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(count, "rimline")
    try:
        yield Pool(executor, _AHEAD * count, f"{count} thread{'s' * (count > 1)}")
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask; install it with: pip install 'rimline[dask]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks of what it also raises
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"no Dask scheduler answers at {address!r} ({error}); use the address that it printed") from None
    with client:
        threads = sum(client.nthreads().values())
        description = f"{threads} Dask threads" if threads else "Dask, once workers join"
        yield Pool(client.get_executor(pure=False), max(_AHEAD * threads, _CLUSTER_AHEAD), description)


def _cores() -> int:
    """Those that this process may use, which on a shared machine are not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
