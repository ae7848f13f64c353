"""Run commands off the interface thread, one at a time and in order."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from rimline.viewer.progress import Cancelled, Progress

_log = logging.getLogger("rimline.viewer")


class Job(NamedTuple):
    """`label` says what is going on. `then` gets what the work returned, in the interface thread."""

    label: str
    work: Callable[[Progress], Any]
    then: Callable[[Any], Any] | None
    progress: Progress


class Worker(QObject):
    """`finished` carries the sentence that a job returned or raised, and whether it failed."""

    started = Signal()
    finished = Signal(str, bool)
    _returned = Signal(object, str, bool)

    def __init__(self) -> None:
        super().__init__()
        self._pool = ThreadPoolExecutor(1, "rimline")
        self._jobs: deque[Job] = deque()
        self._returned.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)

    @property
    def job(self) -> Job | None:
        """The one that is running."""
        return self._jobs[0] if self._jobs else None

    def run(self, label: str, work: Callable[[Progress], Any], then: Callable[[Any], Any] | None = None) -> None:
        self._jobs.append(Job(label, work, then, Progress()))
        if len(self._jobs) == 1:
            self._start()

    def cancel(self) -> None:
        """Stop the running job. Those that wait go too, since they were meant for its result."""
        for job in self._jobs:
            job.progress.set()

    def _start(self) -> None:
        job = self._jobs[0]

        def work() -> Any:
            job.progress()
            return job.work(job.progress)

        self.started.emit()
        self._pool.submit(lambda: self._returned.emit(*_attempt(work)))

    def _finish(self, value: Any, message: str, failed: bool) -> None:
        then = self._jobs[0].then
        if then and not message:
            value, message, failed = _attempt(lambda: then(value))
        self._jobs.popleft()
        waiting = bool(self._jobs)
        self.finished.emit(message or (value if isinstance(value, str) else ""), failed)
        if waiting:
            self._start()


def _attempt(work: Callable[[], Any]) -> tuple[Any, str, bool]:
    try:
        return work(), "", False
    except Cancelled:
        return None, "Cancelled.", False
    except (ValueError, OSError) as error:
        return None, str(error) or type(error).__name__, True
    except Exception as error:
        _log.exception("a command failed")
        return None, f"{type(error).__name__}: {error}. Your objects are unchanged.", True
