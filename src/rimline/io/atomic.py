"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Of a long name the temporary file keeps only the end, so that it stays within the file system's limit.
_NAME_TAIL = 48


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path, with the same folder and suffix, that replaces `path` if the block ends without an error."""
    target = Path(path).resolve()  # through a link, as a plain write would go
    temporary = target.with_name(f".{os.urandom(4).hex()}.{Path(path).name[-_NAME_TAIL:].lower()}")
    try:
        yield temporary
        if target.exists():  # even a power cut must leave one of the two
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        if error.strerror and str(error.filename or temporary) == str(temporary):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)
