"""Run a command over a table of cases."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from rimline.batch.cases import Case, Cases
from rimline.batch.jobs import check_choices
from rimline.batch.journal import Journal, open_journal
from rimline.batch.pools import Pool, open_pool
from rimline.batch.reasons import reason
from rimline.batch.sheet import write_sheet
from rimline.batch.single import ERROR, MASK, PICTURE, Outcome
from rimline.batch.writing import check_format
from rimline.io import SUFFIXES
from rimline.io.reading import suffix_of
from rimline.io.tables import write_table
from rimline.plot.figures import FORMATS

RESULTS, SHEET, OUTPUTS, JOURNAL = "results.csv", "review.html", "cases", "journal.sqlite"
SUPERSEDED = "superseded"
_MEASUREMENTS = "measurements.csv"
_LEADING = ("case", "image", "status", "reason")


class Tally(NamedTuple):
    """How a batch went: cases by status, those `kept` from an earlier run, and the mean Dice where there are masks."""

    statuses: dict[str, int]
    kept: int
    mean_dice: float | None


class Step(NamedTuple):
    """A batch's progress: `done` of `total` cases, the `pool` that runs them, and a `failure` if the last had one."""

    done: int
    total: int
    pool: str
    failure: str | None = None


def run_batch(
    table: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    command: str = "outline",
    options: Mapping[str, Any] | None = None,
    *,
    formats: Sequence[str] = (),
    click: str = "click",
    workers: int | None = None,
    processes: bool = False,
    scheduler: str | None = None,
    progress: Callable[[Step], object] = lambda step: None,
) -> Tally:
    """Run `command` on each row of `table`, and write the outputs, `results.csv` and `review.html` into `folder`.

    `options` are those of a `Job`, for all cases. `formats` are the endings of each case's outputs, and `click` names
    the column of clicks. Cases that an earlier call finished with the same inputs and options are kept.
    With `processes`, a long batch moves from threads to helper processes, which import the caller's main module.
    """
    table, folder, options = Path(table), Path(folder).absolute(), options or {}
    check_choices(command, options)
    cases = Cases(table, folder / OUTPUTS, command, options, _endings(formats, command, options), click)
    _protect(table, cases, folder)
    with open_pool(workers, processes, scheduler) as pool:
        (folder / OUTPUTS).mkdir(parents=True, exist_ok=True)
        with open_journal(folder / JOURNAL) as journal:
            _sweep(folder)
            kept = _work(cases, journal, pool, progress)
            return _report(cases, journal, folder, f"{table.name}: {command}", kept)


def _work(cases: Cases, journal: Journal, pool: Pool, progress: Callable[[Step], object]) -> int:
    """Bring every case's entry up to date, and count those that already were."""
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    running: dict[Future[Outcome], tuple[int, str]] = {}
    done = kept = 0

    def advance(failure: str | None = None) -> None:
        nonlocal done
        done += 1
        progress(Step(done, len(cases), pool.description, failure))

    def record(index: int, key: str | None, outcome: Outcome) -> None:
        has_failed = outcome.row["status"] == ERROR
        _set_aside(cases.folder, journal.entry(cases.stems[index])[1], outcome)
        journal.record(cases.stems[index], None if has_failed else key, outcome)
        advance(f"{cases.name(index)}: {outcome.row['reason']}" if has_failed else None)

    def collect(until: int) -> None:
        while len(running) > until or not finished.empty():
            future = finished.get()
            record(*running.pop(future), _outcome(future))

    progress(Step(0, len(cases), pool.description))
    for index, stem in enumerate(cases.stems):
        if not isinstance(case := cases.case(index), Case):
            record(index, None, Outcome.failed(case))
            continue
        key, (old_key, files) = case.key(), journal.entry(stem)
        if key == old_key and all((cases.folder / file).exists() for file in files):
            kept += 1
            advance()
            continue
        if old_key:  # its files are about to change, and a kill must not leave them under the old key
            journal.reopen(stem)
        running[future := pool.submit(case, len(cases) - index - 1)] = index, key
        future.add_done_callback(finished.put)
        collect(pool.capacity - 1)
    collect(0)
    return kept


def _outcome(future: "Future[Outcome]") -> Outcome:
    if future.cancelled():
        raise ConnectionError("the scheduler has gone; start it again, and the same command resumes")
    error = future.exception()  # such as a case that has killed several workers in turn
    return future.result() if error is None else Outcome.failed(reason(error))


def _set_aside(folder: Path, earlier: Iterable[str], outcome: Outcome) -> None:
    """Move away what an earlier run of a case wrote and this one did not, lest it be taken for the new result."""
    for name in {Path(file).name for file in earlier} - set(outcome.files):
        if (folder / name).exists():
            (aside := folder.with_name(SUPERSEDED)).mkdir(exist_ok=True)
            (folder / name).replace(aside / name)


def _report(cases: Cases, journal: Journal, folder: Path, title: str, kept: int) -> Tally:
    columns: dict[str, None] = dict.fromkeys(_LEADING)
    statuses: Counter[str] = Counter()
    ranks, dices = [], []
    for stem in cases.stems:
        row = journal.row(stem)
        columns |= dict.fromkeys(row)
        statuses[row["status"]] += 1
        ranks.append(row.get("certainty", -1.0) + 2 * (row["status"] == "ok"))
        dices += [row["dice"]] if "dice" in row else []
    # The table's own columns come last, and are renamed where a result has the same name.
    own = {name: f"table_{name}" if name in columns else name for name in cases.cells(0) if name not in _LEADING[:2]}

    def rows() -> Iterator[dict[str, Any]]:
        for index, stem in enumerate(cases.stems):
            cells, files = cases.cells(index), journal.entry(stem)[1]
            given = {column: cells[name] for name, column in own.items()}
            outputs = " ".join(f"{OUTPUTS}/{file}" for file in files)
            yield given | journal.row(stem) | {"case": cases.name(index), "image": cells["image"], "outputs": outputs}

    write_table(folder / RESULTS, rows(), list(columns | dict.fromkeys(["outputs", *own.values()])))
    tally = Tally(dict(statuses.most_common()), kept, sum(dices) / len(dices) if dices else None)
    order = sorted(range(len(cases)), key=ranks.__getitem__)
    cards = ((cases.name(index), journal.outcome(cases.stems[index])) for index in order)
    write_sheet(folder / SHEET, title, tally.statuses, tally.mean_dice, cards)
    return tally


def _endings(formats: Sequence[str], command: str, options: Mapping[str, Any]) -> list[str]:
    endings = [format.lower().lstrip(".") for format in formats]
    for ending in endings:
        is_picture = ending.removeprefix(f"{PICTURE}.") in FORMATS and ending.startswith(f"{PICTURE}.")
        is_saved = suffix_of(Path(f"case.{ending}")) in SUFFIXES and ending.replace(".", "").isalnum()
        if not (is_picture or is_saved or (ending == MASK and command != "fit")):
            known = ", ".join(suffix[1:] for suffix in SUFFIXES)
            raise ValueError(f"format {ending!r} is unknown; choose {MASK}, {PICTURE}.png or one of {known}")
        if is_saved and not is_picture:
            check_format(command, f"*.{ending}")
    if endings:
        return endings
    is_several = command in ("track", "classify") or options.get("each")
    return ["json", "csv"] if command == "fit" else ["json", MASK, *([_MEASUREMENTS] if is_several else [])]


def _protect(table: Path, cases: Cases, folder: Path) -> None:
    """Refuse a folder in which an output could replace an input."""
    reports = {os.path.realpath(folder / name) for name in (RESULTS, SHEET, JOURNAL)}
    outputs = {os.path.realpath(folder / name) for name in (OUTPUTS, SUPERSEDED)}
    stems = {stem.casefold() for stem in cases.stems}
    for path in chain([table], cases.inputs()):
        real = Path(os.path.realpath(path))
        if str(real) in reports or (str(real.parent) in outputs and real.name.split(".")[0].casefold() in stems):
            raise ValueError(f"{path} is an input, and the batch would write over it; choose another folder")


def _sweep(folder: Path) -> None:
    """Remove the half-written files that a kill left."""
    temporary = "." + "[0-9a-f]" * 8
    for pattern in (f"{OUTPUTS}/{temporary}.*", f"{temporary}.{RESULTS}", f"{temporary}.{SHEET}"):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)
