"""`rimline batch`: pass options on to the command that it runs, and show how it goes."""

from pathlib import Path
from typing import Any

import typer

from rimline.batch.jobs import COMMANDS
from rimline.batch.single import ERROR
from rimline.batch.study import RESULTS, SHEET, Step, run_batch
from rimline.cli import FAILED, printing
from rimline.cli.messages import compile_notice, progress_bar, say
from rimline.cli.parsing import job_options
from rimline.scene import check_choice

# Later failures would only scroll the first away; the results hold them all.
_MAX_FAILURES_SHOWN = 10


def run_table(context: typer.Context) -> None:
    given, bar = context.params, progress_bar(counted=True)
    failures: list[str] = []
    if str(given["table"]).startswith("--"):
        raise ValueError(f"{given['table']} stands before the table; write rimline batch CASES, and then the options")
    options, folder, task = _passed_on(context), Path(given["output"]), bar.add_task("")

    def show(step: Step) -> None:
        bar.update(task, completed=step.done, total=step.total, description=f"{given['command']}, {step.pool}")
        if not step.done:
            bar.start()
        if step.failure and len(failures) < _MAX_FAILURES_SHOWN:
            failures.append(step.failure)
            say(f"error: {step.failure}")

    settings = {name: given[name] for name in ("click", "workers", "scheduler")}
    settings |= {"formats": given["formats"] or (), "processes": not given["threads_only"]}
    try:
        with compile_notice():
            tally = run_batch(given["table"], folder, given["command"], options, progress=show, **settings)
    finally:
        if bar.live.is_started:
            bar.stop()
    files = {"results": folder / RESULTS, "review": folder / SHEET}
    if given["json"]:
        printing.print_json({"cases": sum(tally.statuses.values()), **tally._asdict(), **files})
    else:
        rows = [("cases", ", ".join(f"{count} {status}" for status, count in tally.statuses.items()))]
        rows += [("kept", f"{tally.kept} from an earlier run")] * bool(tally.kept)
        rows += [] if tally.mean_dice is None else [("mean Dice", f"{tally.mean_dice:.3f}")]
        printing.print_table([*rows, *((name, str(path)) for name, path in files.items())])
    if ERROR in tally.statuses:
        raise typer.Exit(FAILED)


def _passed_on(context: Any) -> dict[str, Any]:
    """The options that `batch` does not know, as its command reads them."""
    name = context.params["command"]
    check_choice(name, COMMANDS, "command")
    command = context.parent.command.commands[name]
    with command.make_context(name, ["each case's file", *context.args], parent=context.parent) as own:
        if own.params["picture"]:
            raise ValueError("--picture names one file; for a picture of each case use --format picture.png")
        return job_options(own)
