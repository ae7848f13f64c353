"""One case, from its files to its outputs. Threads and Dask workers run this same function."""

import threading
from pathlib import Path
from typing import Any, NamedTuple

import rimline
from rimline.batch import scores
from rimline.batch.cases import Case
from rimline.batch.reasons import reason
from rimline.batch.writing import save_picture
from rimline.io import measurement_rows, plain, save
from rimline.plot import summary
from rimline.plot.kinds import kind_of
from rimline.plot.thumbnails import thumbnail

#: An ending that stands for a mask in a format that suits the image, and the first word of a picture's ending.
MASK, PICTURE = "mask", "picture"
ERROR = "error"
# A row in which none of these is above zero has found nothing.
_SIZES = ("area", "volume", "total_area", "frames_found", "classes", "length")
# Threads that import one library at the same moment can be handed it half-made, so a process's first case, which
# loads the libraries, gets this many seconds' start.
_HEAD_START = 3.0
_first, _loaded = threading.Lock(), threading.Event()


class Outcome(NamedTuple):
    """A case's `row` of results, the names of its `files`, and for the contact sheet its `caption` and `view`."""

    row: dict[str, Any]
    files: list[str]
    caption: str = ""
    view: str = ""

    @classmethod
    def failed(cls, why: str) -> "Outcome":
        return cls({"status": ERROR, "reason": why}, [], why)


def run_case(case: Case) -> Outcome:
    """Solve a case and write its outputs. A failure becomes the status "error"."""
    is_first = _first.acquire(blocking=False)
    if not is_first:
        _loaded.wait(_HEAD_START)
    try:
        return _run(case)
    except Exception as error:
        return Outcome.failed(reason(error))
    finally:
        _loaded.set()


def _run(case: Case) -> Outcome:
    if case.version != rimline.__version__:
        raise ValueError(f"the worker has rimline {rimline.__version__}, not {case.version}; install the same version")
    result = case.job.solve()
    row = _row(result) | {"certainty": scores.certainty(result)}
    reference = scores.read_reference(case.mask, result) if case.mask else None
    if reference is not None:
        row |= scores.agreement(result, reference, case.job.options.get("at"))
    files = _write(case, result, is_empty=not any(row.get(size) for size in _SIZES))
    wanted = ("volume", "area", "total area", "areas", "residual std", "prior")
    lines = dict(summary(result))
    caption = next((f"{name} {lines[name]}" for name in wanted if name in lines), "")
    return Outcome(
        {name: value for name, value in plain(row).items() if value is not None},
        files,
        caption,
        thumbnail(result, reference),
    )


def _row(result: Any) -> dict[str, Any]:
    """The measurements in one row. Those of each object or frame go to the case's own table."""
    kind, grid = kind_of(result), getattr(result, "grid", None)
    if kind == "outlines":
        found = [one for one in result if one.curve]
        status = next((one.status for one in result if one.status != "ok"), "ok")
        row = {"status": status, "unit": result[0].unit, "objects": len(result), "objects_found": len(found)}
        row, grid = row | {"total_area": sum(one.area for one in found)}, result[0].grid
    elif kind == "track":
        row = {name: value for name, value in result.measurements().items() if not isinstance(value, list)}
    elif kind == "classes":
        row = {"status": result.status, "unit": grid and grid.unit, "classes": result.classes}
        for each in measurement_rows(result):
            label = each.pop("class")
            row |= {f"class_{label}_{name}": value for name, value in each.items() if name not in ("status", "unit")}
    else:
        row = {"status": "ok"} | measurement_rows(result)[0]
    return row | ({"notes": " ".join(grid.source.notes)} if grid and grid.source and grid.source.notes else {})


def _write(case: Case, result: Any, is_empty: bool) -> list[str]:
    files = []
    for ending in dict.fromkeys(_ending(ending, result) for ending in case.endings):
        path = Path(f"{case.stem}.{ending}")
        try:
            save_picture(result, path) if ending.startswith(f"{PICTURE}.") else save(result, path)
        except ValueError:
            if not is_empty:
                raise
        else:  # a format that needs a contour is left out where the status says why there is none
            files.append(path.name)
    return files


def _ending(ending: str, result: Any) -> str:
    if ending != MASK:
        return ending
    kind = kind_of(result)
    grid = result[0].grid if kind == "outlines" else result.grid
    if len(grid.shape) == 1:
        return "npy"
    if grid.source and grid.source.order == "F":
        return "nii.gz"
    if len(grid.shape) == 3:
        return "tif" if grid.affine is None else "nii.gz"
    return "png" if kind in ("outline", "front") else "tif"
