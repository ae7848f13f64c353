"""The `rimline` command. Nothing heavier than Typer loads until a command has work to do."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from rimline.batch.reasons import quiet_readers, reason
from rimline.cli.messages import say

#: Exit codes: a failure, wrong usage, and Ctrl-C as a shell reports it.
FAILED, MISUSED, INTERRUPTED = 1, 2, 130
#: Set this in the environment to get the traceback of a failure.
DEBUG = "RIMLINE_DEBUG"
# Loading Numba makes a great many objects that live until the end; searching them for cycles is wasted time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> int:
    """Run the command as the whole of this process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only compete with a batch's, on small matrices
    if sys.argv[1:2] != ["batch"]:  # which must free each case's arrays soon
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    warnings.showwarning = lambda message, *_: say(f"warning: {message}")
    quiet_readers()
    code = run(sys.argv[1:])
    gc.freeze()  # the interpreter would search them all again as it exits
    return code


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and give its exit code. Any failure is one line on standard error."""
    from rimline.cli.commands import app

    try:
        code = app(list(arguments) or ["--help"], prog_name="rimline", standalone_mode=False)
    except KeyboardInterrupt:
        code = INTERRUPTED
    except Exception as error:
        if os.environ.get(DEBUG):
            raise
        if hasattr(error, "format_message"):  # Typer's usage errors have no base class that is public in all versions
            command = getattr(getattr(error, "ctx", None), "command_path", "rimline")
            say(f"error: {error.format_message().rstrip('.')}; see {command} --help")
            return MISUSED
        say(f"error: {reason(error)}")
        return FAILED
    if code == INTERRUPTED:
        say("interrupted")
    return code or 0
