"""One job from the command line: check the outputs, solve, write and print."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import typer

from rimline.batch.jobs import Job
from rimline.batch.reasons import reason
from rimline.batch.writing import check_format, check_picture, check_writable, save_picture
from rimline.cli import FAILED, printing
from rimline.cli.messages import compile_notice, say, share_done
from rimline.cli.parsing import job_options
from rimline.io import check_output, save
from rimline.io.forms import grid_of


def solve(context: typer.Context) -> None:
    given = context.params
    job = Job(str(context.command.name), Path(given["path"]), job_options(context))
    outputs, pictures = ([Path(name) for name in given[option] or ()] for option in ("output", "picture"))
    _check(job, outputs, pictures)
    is_instant = job.command == "fit" or (job.command == "outline" and "each" not in job.options)
    with compile_notice():
        with nullcontext() if is_instant else share_done(job.command) as progress:
            result = job.solve(progress)
        grid = grid_of(result)
        for note in grid.source.notes if grid and grid.source else ():
            say(note)
        writers = [partial(save, result, path, protect=job.inputs) for path in outputs]
        failures = []
        # Files come first, since a closed pipe ends the printing; one that fails does not cost the others.
        for write in (*writers, *(partial(save_picture, result, path) for path in pictures)):
            try:
                write()
            except (ValueError, OSError) as error:
                failures.append(reason(error))
        printing.print_json(printing.as_object(result)) if given["json"] else printing.print_result(result)
    for failure in failures:
        say(f"error: {failure}")
    if failures:
        raise typer.Exit(FAILED)


def _check(job: Job, outputs: Sequence[Path], pictures: Sequence[Path]) -> None:
    for path in outputs:
        if path.suffix.lower() in (".pdf", ".jpg", ".jpeg"):
            raise ValueError(f"-o {path} would be a picture; ask for it with --picture")
        check_output(path, job.inputs)
        check_format(job.command, path.name)
    for path in pictures:
        check_picture(path, job.inputs)
        if path.resolve() in {output.resolve() for output in outputs}:
            raise ValueError(f"{path} is named by both -o and --picture; give each a file of its own")
    for path in (*outputs, *pictures):
        check_writable(path.resolve().parent)
