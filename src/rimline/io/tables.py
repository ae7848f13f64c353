"""Tables as spreadsheets and ImageJ save them, and tables that are safe to open in a spreadsheet."""

import csv
import io
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rimline.io.atomic import atomic
from rimline.io.guards import FileError

#: Ten million points take about 400 MB; a larger file is not a table of points or cases.
MAX_TABLE_BYTES = 2**29
# In order of precedence: a file with tabs or semicolons may also hold commas, and any file may hold spaces.
_DELIMITERS = "\t;,| "
# Titles and blank rows above the header end well before this line.
_HEAD_LINES = 50
_UNITS_ROW = frozenset(("", "px", "(px)", "[px]", "pixel", "pixels"))  # may stand between header and data
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """The rows under a header. `columns` are like "click_jittered", or "0", "1", ... where there is no header."""

    path: Path
    columns: tuple[str, ...]
    rows: list["Row"]
    delimiter: str

    @property
    def has_header(self) -> bool:
        return self.columns[0] != "0"

    def array(self, columns: Sequence[str]) -> np.ndarray:
        """The numbers in these columns, one row for each row of the table. No cell may be empty."""
        places = [self.columns.index(column) for column in columns]
        with suppress(ValueError, IndexError):  # the usual case, ten times as fast
            values = np.array([[row._cells[i] for row in self.rows] for i in places], float).T
            if np.isfinite(values).all():
                return values
        for row, column in product(self.rows, columns):
            if not row[column]:
                raise row.error(column, "is empty; fill it in, or remove the row")
        return np.array([[row.number(column) for column in columns] for row in self.rows])


class Row(Mapping[str, str]):
    """The cells of one row by column, without surrounding space. `line` counts from 1."""

    __slots__ = ("_cells", "_table", "line")

    def __init__(self, table: Table, line: int, cells: list[str]) -> None:
        self._table, self.line, self._cells = table, line, cells

    def __getitem__(self, column: str) -> str:
        if column not in self._table.columns:
            raise KeyError(column)
        index = self._table.columns.index(column)
        return self._cells[index] if index < len(self._cells) else ""

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.columns)

    def __len__(self) -> int:
        return len(self._table.columns)

    def number(self, column: str) -> float | None:
        """The number in a cell, or None if the cell is empty or absent."""
        text = self.get(column)
        if not text:
            return None
        if self._table.delimiter == "," and _THOUSANDS.fullmatch(text):
            raise self.error(column, "could have a decimal comma or a thousands separator; write it with neither")
        try:
            return _parse_number(text)
        except ValueError:
            raise self.error(column, "is not a number; write it like 1234.5") from None

    def numbers(self, column: str) -> tuple[float, ...] | None:
        """The numbers in a cell such as "124 125", or None if the cell is empty or absent."""
        try:
            return parse_numbers(self.get(column, "")) or None
        except ValueError:
            raise self.error(column, "is not a list of numbers; write it like 124 125.5") from None

    def error(self, column: str, problem: str) -> ValueError:
        """An error that names this cell."""
        name = column if self._table.has_header else f"column {int(column) + 1}"
        return FileError(f"{self._table.path}, line {self.line}: {name} {self.get(column, '')!r} {problem}")


def parse_numbers(text: str) -> tuple[float, ...]:
    """Numbers apart by spaces, semicolons or commas. Where something else parts them, commas are decimal."""
    text = text.strip().strip("()[]").strip()
    parts = re.split(r"\s*[;×x]\s*|\s*,\s+|\s+,?", text) if text else []
    return tuple(map(_parse_number, text.split(",") if len(parts) == 1 else parts))


def read_table(path: str | os.PathLike[str], required: Collection[str] = ()) -> Table:
    """Read a table whose header names the `required` columns. With none required, read a table of numbers.

    Titles above the header and empty rows are passed over.
    """
    path = Path(path)
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise FileError(f"{path} is larger than the limit for tables, {MAX_TABLE_BYTES >> 20} MiB; split it")
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter, line, header = _find_header(path, text, required)
        columns = tuple(name or f"column {i + 1}" for i, name in enumerate(header))
        if repeated := [name for name in columns if columns.count(name) > 1]:
            raise FileError(f"{path} has two columns named {repeated[0]!r}; rename one")
        table = Table(path, columns, [], delimiter)
        for number, cells in _records(text, delimiter):
            if number <= line or (cells[-1][0].isalpha() and _names(cells) == header):  # joined files repeat it
                continue
            if len(cells) > len(columns):
                raise FileError(
                    f"{path}, line {number}: {len(cells)} cells under {len(columns)} columns; "
                    f"put quotes around cells that hold {delimiter!r}"
                )
            table.rows.append(Row(table, number, cells))
    except UnicodeDecodeError:
        raise FileError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise FileError(f"{path} is not a table: {error}") from None
    return table


def write_table(
    path: str | os.PathLike[str], rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None
) -> None:
    """Write CSV whole or not at all. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if columns is None:
        rows = list(rows)
        columns = list({column: None for row in rows for column in row})
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | os.PathLike):
        text = str(value)
        return f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
    return value


def _parse_number(text: str) -> float:
    text = text.replace("−", "-")
    if not _DECIMAL.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a number")
    return value


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that holds something, without empty cells at its end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for record in reader:
        cells = [cell.strip() for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _names(cells: list[str]) -> list[str]:
    """Column names, as "click_jittered" for "Click jittered". NumPy writes "# " before a header."""
    return ["_".join(cell.lstrip("#").lower().replace("-", " ").split()) for cell in cells]


def _find_header(path: Path, text: str, required: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the last line before the data, and the column names."""
    head = "\n".join(text.lstrip("\n").split("\n", _HEAD_LINES)[:_HEAD_LINES])
    skipped = len(text) - len(text.lstrip("\n"))
    found = []
    for delimiter in _DELIMITERS:
        records = list(_records(head, delimiter))
        if header := _named_header(records, required) if required else _numeric_header(records, delimiter == " "):
            found.append((delimiter, header[0] + skipped, header[1]))
    if found and required:
        return max(found, key=lambda header: len(header[2]) if header[0] != " " else 0)
    if found:
        return found[0]
    if not text.strip():
        raise FileError(f"{path} is empty")
    wanted = f"a header with the columns {', '.join(required)}" if required else "rows of two or more numbers"
    raise FileError(f"{path} needs {wanted}; it starts with {text.strip().splitlines()[0][:60]!r}")


def _named_header(records: list[tuple[int, list[str]]], required: Collection[str]) -> tuple[int, list[str]] | None:
    return next(((line, _names(cells)) for line, cells in records if set(required) <= set(_names(cells))), None)


def _numeric_header(records: list[tuple[int, list[str]]], spaced: bool) -> tuple[int, list[str]] | None:
    """The last row of text above the first row with two numbers, or numbered columns if there is none."""
    header = None
    starts: dict[int, int] = {}  # by width: a first row with a slip in it is reported, not taken for a title
    for line, cells in records:
        numbers = sum(bool(_DECIMAL.fullmatch(cell.replace("−", "-"))) for cell in cells)
        if numbers == 0 and header and set(_names(cells)) <= _UNITS_ROW:
            header = line, header[1]
        elif numbers == 0 and len(cells) >= 2:
            header = line, _names(cells[1:] if spaced and cells[0] == "#" else cells)
        if numbers == 0:
            continue
        starts.setdefault(len(cells), line)
        if header and numbers >= 2:
            return header
        if numbers == len(cells) >= 2:
            return starts[len(cells)] - 1, [str(i) for i in range(len(cells))]
    return None
