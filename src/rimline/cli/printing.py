"""What goes to standard output: a short table for people, or one JSON object for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rimline.batch.reasons import one_line
from rimline.io import plain
from rimline.io.forms import grid_of
from rimline.plot.kinds import kind_of
from rimline.plot.words import number, power, summary, with_error

# More objects or frames than this are no longer a short table.
_MAX_ROWS = 32


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), allow_nan=False))


def as_object(result: Any) -> dict[str, Any]:
    """The measurements, and the members of a result that are not whole images, under their own names."""
    kind = kind_of(result)
    if kind == "outlines":
        status = next((one.status for one in result if one.status != "ok"), "ok")
        return {"status": status, "outlines": [as_object(one) for one in result]}
    members = dict(result.measurements()) | _place(result)
    members |= {name: getattr(result, name) for name in ("curve", "description_lengths") if hasattr(result, name)}
    if kind == "outline":
        for side in ("inside", "outside"):
            members[side] = result.curve and {name: members[f"{side}_{name}"] for name in ("mean", "std")}
    if kind == "track":
        members["outlines"] = [as_object(one) for one in result]
    if hasattr(result, "alternatives"):
        members["alternatives"] = [other.measurements() for other in result.alternatives]
    return members


def print_result(result: Any) -> None:
    kind = kind_of(result)
    if kind in ("outlines", "track") and len(result):
        _print_each(result, kind == "track")
    print_table([*summary(result), *((word, str(at)) for word, at in _place(result).items())])


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    rows = list(rows)
    columns = [Column(Text(name), overflow="fold") for name in header or [""] * len(rows[0])]
    columns[0].style = "" if header else "bold"
    table = Table(*columns, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    console = Console(highlight=False)
    if not console.is_terminal:  # a file or a pipe has no width to wrap at
        console.width = 10_000
    console.print(table)


def _place(result: Any) -> dict[str, int]:
    """The slice and the frame of the file that a result lies in; a click may have chosen them."""
    grid = grid_of(result)
    chosen = grid.source.selection if grid and grid.source else {}
    return {word: chosen[word] for word in ("slice", "frame") if word in chosen}


def _print_each(outlines: Any, is_track: bool) -> None:
    unit, step = outlines[0].unit, -(-len(outlines) // _MAX_ROWS)
    name = "object" if not is_track else "frame" if outlines.through == "time" else "slice"
    header = [name, "status", f"area ({power(unit, 2)})", f"perimeter ({unit})", "centroid"]
    rows = []
    for index in range(0, len(outlines), step) if is_track else range(min(len(outlines), _MAX_ROWS)):
        one = outlines[index]
        sizes = [with_error(one.area, one.area_std), number(one.perimeter), number(one.centroid)] if one.curve else []
        rows.append([str(index + (not is_track)), one.status, *sizes])
    print_table(rows, header)
    print(f"{len(rows)} of {len(outlines)} shown; -o FILE.csv writes all\n" if len(rows) < len(outlines) else "")
