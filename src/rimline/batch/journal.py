"""What a batch has finished, on disk, so that a kill loses nothing and memory stays flat."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rimline.batch.single import Outcome

# The exclusive lock keeps a second batch out of the folder, and the operating system lifts it after a kill.
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS outcomes (stem TEXT PRIMARY KEY, key TEXT, files TEXT, row TEXT, shown TEXT);
    BEGIN EXCLUSIVE;
    COMMIT;
"""


class Journal:
    """The latest outcome of each case by its stem, under the key of what it was computed from."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def record(self, stem: str, key: str | None, outcome: Outcome) -> None:
        parts = map(json.dumps, (outcome.files, outcome.row, (outcome.caption, outcome.view)))
        self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?)", (stem, key, *parts))

    def entry(self, stem: str) -> tuple[str | None, list[str]]:
        """The key and the files of a case; no key if it is still to do."""
        found = self._database.execute("SELECT key, files FROM outcomes WHERE stem = ?", (stem,)).fetchone()
        return (found[0], json.loads(found[1])) if found else (None, [])

    def reopen(self, stem: str) -> None:
        """Mark a case as still to do."""
        self._database.execute("UPDATE outcomes SET key = NULL WHERE stem = ?", (stem,))

    def row(self, stem: str) -> dict[str, Any]:
        return dict(
            json.loads(self._database.execute("SELECT row FROM outcomes WHERE stem = ?", (stem,)).fetchone()[0])
        )

    def outcome(self, stem: str) -> Outcome:
        found = self._database.execute("SELECT row, files, shown FROM outcomes WHERE stem = ?", (stem,)).fetchone()
        row, files, shown = map(json.loads, found)
        return Outcome(row, files, *shown)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(_SETUP)
            yield Journal(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OSError(f"another batch is writing to {path.parent}; wait for it, or choose another folder") from None
        raise OSError(f"{path} cannot be used ({error}); if it is damaged, delete it to run every case again") from None
