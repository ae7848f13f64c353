"""Run cases on this machine: on threads, which start at once, and in helper processes if a batch proves long.

A small case spends half its time in Python between short kernels, where threads take turns. A process has no such
limit, but must load the libraries again.
"""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor

from rimline.batch.cases import Case
from rimline.batch.reasons import quiet_readers
from rimline.batch.single import Outcome, run_case

# Helpers start if the cases that are left need this many seconds of processor time: over twice what loading one costs.
_WORTH_HELPERS = 2.0
#: Cases held for each worker: one that runs, and enough behind it that the worker never waits.
AHEAD = 3
# Windows waits on no more processes than this.
_MAX_HELPERS = 60


class Local:
    """`count` threads; with `processes`, all but one of them give way to helper processes once that pays."""

    def __init__(self, count: int, processes: bool) -> None:
        self._count, self._may_have_helpers = count, processes and count > 1
        self._threads, self._last_thread = ThreadPoolExecutor(count), ThreadPoolExecutor(1)
        self._helpers: ProcessPoolExecutor | None = None
        self._own: list[Future[Outcome]] = []
        self._handed, self._loaded_at = 0, 0.0

    def submit(self, case: Case, left: int) -> "Future[Outcome]":
        """Start a case, after which `left` more may follow."""
        if self._helpers is None and not self._helpers_pay(left):
            return self._threads.submit(run_case, case)
        self._own = [future for future in self._own if not future.done()]
        if self._helpers and len(self._own) < AHEAD:
            self._own.append(self._last_thread.submit(run_case, case))
            return self._own[-1]
        try:
            self._helpers = self._helpers or self._start_helpers()
            return self._helpers.submit(run_case, case)
        except BrokenExecutor:  # a helper was killed; its cases have failed, and the rest go on
            self._helpers = self._start_helpers()
            return self._helpers.submit(run_case, case)

    def close(self) -> None:
        executors = [self._threads, self._last_thread, *filter(None, [self._helpers])]
        for executor in executors:
            executor.shutdown(cancel_futures=True)

    def _helpers_pay(self, left: int) -> bool:
        """A case is handed in whenever one ends, so their pace is the threads' once the first have loaded all."""
        self._handed += 1
        timed = self._handed - (AHEAD + 1) * self._count
        if timed <= 0:
            self._loaded_at = time.process_time()
        if timed < self._count or left < self._count or not self._may_have_helpers:
            return False
        return left * (time.process_time() - self._loaded_at) / timed > _WORTH_HELPERS

    def _start_helpers(self) -> ProcessPoolExecutor:
        # A fork would copy the locks that our threads hold.
        return ProcessPoolExecutor(min(self._count - 1, _MAX_HELPERS), multiprocessing.get_context("spawn"), _serve)


def _serve() -> None:
    """Leave Ctrl-C to the batch's own process, and end with it however it ends."""
    quiet_readers()
    atexit.register(gc.freeze)  # the batch would wait for a last search for cycles among all that was loaded
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
