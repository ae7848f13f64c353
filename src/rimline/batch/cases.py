"""The table of a batch, and what each of its rows asks for."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rimline
from rimline.batch.jobs import FILES, Job
from rimline.batch.reasons import reason
from rimline.io.reading import suffix_of
from rimline.io.tables import Row, parse_numbers, read_table

_SELECTION = ("series", "slice", "frame", "channel", "axis", "spacing", "valid")
#: Besides `image`, `click` and `mask`, the columns that set an option of each command for one case.
COLUMNS = {
    "outline": (*_SELECTION, "avoid", "box", "start", "points"),
    "track": (*_SELECTION, "avoid", "box", "start"),
    "evolve": (*_SELECTION, "start"),
    "classify": _SELECTION,
    "fit": (),
}
# File systems allow 255 bytes; a character takes up to 4, and the ending needs room.
_MAX_STEM = 50
# These formats keep their pixels in a second file.
_TWO_FILES = (".hdr", ".img", ".nhdr")


@dataclass(frozen=True)
class Case:
    """One job of a batch with its reference `mask`, and the files to write: `stem`, a dot and each of `endings`."""

    job: Job
    mask: Path | None
    stem: Path
    endings: tuple[str, ...]
    version: str = rimline.__version__

    @property
    def inputs(self) -> list[Path]:
        return [*self.job.inputs, *filter(None, [self.mask])]

    def key(self) -> str:
        """A digest that changes with any input, option or format, and with rimline's version."""
        job = self.job
        settings = job.command, sorted(job.options.items()), self.mask, sorted(self.endings), self.version
        stamps = [_stamps(path) for path in self.inputs]
        return hashlib.sha256(ascii((settings, stamps)).encode()).hexdigest()


class Cases:
    """The rows of a table. A `Case` is made only when it is needed, so that a long table costs little memory."""

    def __init__(
        self, table: Path, folder: Path, command: str, options: Mapping[str, Any], endings: Sequence[str], click: str
    ) -> None:
        self._table = read_table(table, ["image"])
        self._home, self.folder, self._click = table.absolute().parent, folder, click.lower()
        self._command, self._endings = command, tuple(endings)
        self._options = {name: Path(value).absolute() if name in FILES else value for name, value in options.items()}
        hinted = {self._click, "box", "start", "points"} & {*self._table.columns, *options}
        is_free = command in ("fit", "classify") or "at" in options or options.get("direction") == "shrink"
        if self._click not in self._table.columns and (click != "click" or not (hinted or is_free)):
            raise ValueError(f"{table} has no column {click!r}; its columns are {', '.join(self._table.columns)}")
        if not self._table.rows:
            raise ValueError(f"{table} has a header but no cases")
        self.stems = _distinct(f"{_safe(self.name(i))}_{command}" for i in range(len(self)))

    def __len__(self) -> int:
        return len(self._table.rows)

    def name(self, index: int) -> str:
        row = self._table.rows[index]
        image = Path(row["image"].replace("\\", "/"))
        return row.get("case") or image.name[: len(image.name) - len(suffix_of(image))] or f"line {row.line}"

    def cells(self, index: int) -> Mapping[str, str]:
        """The row as it was written."""
        return self._table.rows[index]

    def case(self, index: int) -> Case | str:
        """What a row asks for, or the reason why it cannot be understood."""
        row = self._table.rows[index]
        try:
            if not row["image"]:
                raise row.error("image", "is empty; fill it in, or remove the row")
            job = Job(self._command, self._path(row["image"]), self._options | self._own_options(row))
        except ValueError as error:
            return reason(error)
        mask = self._path(row["mask"]) if _is_filled(row, "mask") else None
        return Case(job, mask, self.folder / self.stems[index], self._endings)

    def inputs(self) -> Iterator[Path]:
        """Every file that the table or the options name."""
        yield from (self._options[name] for name in FILES if name in self._options)
        columns = [name for name in ("image", "mask", *FILES) if name in self._table.columns]
        yield from (self._path(row[name]) for row in self._table.rows for name in columns if row[name])

    def _own_options(self, row: Row) -> dict[str, Any]:
        own = {name: self._value(row, name) for name in COLUMNS[self._command] if _is_filled(row, name)}
        if _is_filled(row, self._click) and self._command != "fit":
            own["at"] = _points(row, self._click)
        if "spacing" in own:
            own["unit"] = self._options.get("unit", "mm")
        return own

    def _value(self, row: Row, name: str) -> Any:
        if name in FILES:
            return self._path(row[name])
        if name in ("spacing", "box"):
            return row.numbers(name)
        if name == "avoid":
            return _points(row, name)
        if name == "series":
            return row[name]
        if (number := row.number(name)) is None or not number.is_integer():
            raise row.error(name, "must be a whole number, counted from 0")
        return int(number)

    def _path(self, text: str) -> Path:
        return self._home / text.replace("\\", "/")


def _is_filled(row: Row, column: str) -> bool:
    """R writes NA in an empty cell."""
    return row.get(column, "") not in ("", "NA")


def _points(row: Row, column: str) -> list[tuple[float, ...]]:
    """One point, or several as in "124 125; 130 118"."""
    parts = [part for part in row[column].split(";") if part.strip()]
    with suppress(ValueError):
        if len(parts) > 1 and all(len(part.split()) > 1 for part in parts):
            return [parse_numbers(part) for part in parts]
    point = row.numbers(column) or ()
    if len(point) not in (2, 3):
        raise row.error(column, "is not a point; write it like 124 125, or several like 124 125; 130 118")
    return [point]


def _safe(name: str) -> str:
    """A name that any file system takes, and that cannot lead out of the folder."""
    return re.sub(r"[^\w-]+", "_", name).strip("_-")[:_MAX_STEM] or "case"


def _distinct(stems: Iterator[str]) -> list[str]:
    """Number the repeats. Some file systems ignore case."""
    counts: dict[str, int] = {}
    distinct = []
    for stem in stems:
        count = counts[stem.casefold()] = counts.get(stem.casefold(), 0) + 1
        distinct.append(stem if count == 1 else f"{stem}{count}")
    return distinct


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    if path.suffix.lower() in _TWO_FILES:
        return sorted(file for file in path.parent.iterdir() if file.name.startswith(f"{path.stem}."))
    return [path]


def _stamps(path: Path) -> list[tuple[Any, ...]]:
    """What changes when an input does. Tools that copy a file with its old date cannot set the time of change."""
    try:
        statuses = {file: file.stat() for file in _files_of(path)}
    except OSError:  # the case will fail, and say why
        return []
    return [(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for file, status in statuses.items()]
