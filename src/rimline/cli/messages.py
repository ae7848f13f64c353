"""What goes to standard error: messages, progress, and word that kernels are compiling."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rimline.batch.reasons import one_line

if TYPE_CHECKING:
    from rich.progress import Progress


def say(text: str) -> None:
    print(f"rimline: {one_line(text)}", file=sys.stderr, flush=True)


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say so, once, if a kernel has to be compiled."""
    from numba.core import event

    class Notice(event.Listener):
        is_due = True

        def on_start(self, _: Any) -> None:
            if self.is_due:
                self.is_due = False
                say("compiling for this machine; this takes some seconds, and only the first time")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


def progress_bar(*, counted: bool) -> "Progress":
    """A bar that shows a count and stays, or one that shows a share and vanishes."""
    from rich import progress
    from rich.console import Console

    amount = progress.MofNCompleteColumn() if counted else progress.TaskProgressColumn()
    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), amount, progress.TimeElapsedColumn()
    return progress.Progress(
        *columns,
        *([progress.TimeRemainingColumn()] if counted else []),
        console=Console(stderr=True, soft_wrap=True),
        transient=not counted,
        redirect_stdout=False,
        refresh_per_second=4,
    )


@contextmanager
def share_done(command: str) -> Iterator[Callable[[float], None] | None]:
    """On a terminal, a bar and the function that moves it."""
    if not sys.stderr.isatty():
        yield None
        return
    with progress_bar(counted=False) as bar:
        task = bar.add_task(command, total=None)
        yield lambda share: bar.update(task, total=1.0, completed=share)
