"""How long work reports, and learns that it should stop."""

import threading


class Cancelled(Exception):
    """The user stopped the work."""


class Progress(threading.Event):
    """Set it to cancel. Solvers call it with the share that is done, and any thread may read `share`."""

    share: float | None = None

    def __call__(self, share: float | None = None) -> None:
        if self.is_set():
            raise Cancelled
        self.share = share
