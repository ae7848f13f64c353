"""What keeps a bad file from costing more than one line: size limits, and library failures put in the user's terms."""

import functools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

#: The most pixel data that is decoded into memory. Memory-mapped files may be of any size.
MAX_BYTES = 8 * 2**30
#: Deflate, as in gzip and PNG, cannot pack tighter than this; a header that claims more is wrong.
DEFLATE_RATIO = 1032
# Libraries quote whole headers in some messages.
_MAX_REASON = 200

_complaints: ContextVar[list[str] | None] = ContextVar("complaints", default=None)


class FileError(ValueError):
    """A file cannot be used as asked. The message is one line, and names the file."""


def check_size(path: Path, shape: Sequence[int], itemsize: int) -> None:
    """Refuse to decode an array above the size limit."""
    size = math.prod(map(int, shape)) * itemsize
    if size > MAX_BYTES:
        raise FileError(
            f"{path} claims {'×'.join(map(str, shape))} values ({size / 2**30:.3g} GiB), above the limit of "
            f"{MAX_BYTES >> 30} GiB; choose a slice, frame or channel, or store it uncompressed"
        )


def check_complete(path: Path, needed: int, held: int) -> None:
    """Refuse a file that can hold fewer bytes than its header claims."""
    if held < needed:
        raise FileError(f"{path} is truncated: it is too short for the {needed:,} bytes that its header claims")


def check_readable(path: Path) -> None:
    """Refuse a file that is missing or empty."""
    if path.stat().st_size == 0:
        raise FileError(f"{path} is empty")


@contextmanager
def explained(path: str | os.PathLike[str], failure: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line: the path, `failure`, and the library's reason."""
    try:
        yield
    except FileError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        reason = " ".join(str(error).split())[:_MAX_REASON] or type(error).__name__
        raise FileError(f"{path} {failure}: {reason}") from error


@contextmanager
def complaints(library: str) -> Iterator[list[str]]:
    """Collect what a library logs in this thread, in place of printing it. Some report damage in no other way."""
    _listen(library)
    messages: list[str] = []
    token = _complaints.set(messages)
    try:
        yield messages
    finally:
        _complaints.reset(token)


@functools.cache
def _listen(library: str) -> None:
    logging.getLogger(library).addFilter(_divert)


def _divert(record: Any) -> bool:
    messages = _complaints.get()
    if messages is not None:
        messages.append(record.getMessage())
    return messages is None
