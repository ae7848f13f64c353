"""The commands and their options. Bodies import what they need, so that `--help` stays quick."""

from pathlib import Path
from typing import Annotated

import typer

import rimline
from rimline.cli import options as shared
from rimline.cli.options import option, where

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"rimline {rimline.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Click inside an object and get its smooth, sub-pixel boundary, with measurements and error bars.

    Try: rimline demo
    """


def _solve(context: typer.Context) -> None:
    """The arguments of a command reach its job through the context, under their own names."""
    from rimline.cli.solving import solve

    solve(context)


@app.command()
def outline(
    context: typer.Context,
    path: shared.ImageFile,
    at: shared.At = None,
    avoid: shared.Avoid = None,
    box: shared.Box = None,
    start: shared.Start = None,
    points: Annotated[Path | None, where(metavar="FILE", help="A table of points inside, as row,col or x,y.")] = None,
    each: Annotated[bool, where("--each", help="Each point marks an object of its own.")] = False,
    world: shared.World = False,
    lps: shared.Lps = False,
    model: shared.Model = "auto",
    method: shared.Method = "auto",
    series: shared.Series = None,
    slice: shared.Slice = None,
    axis: shared.Axis = None,
    frame: shared.Frame = None,
    channel: shared.Channel = None,
    valid: shared.Valid = None,
    spacing: shared.Spacing = None,
    unit: shared.Unit = None,
    output: shared.Outputs = None,
    picture: shared.Pictures = None,
    json: shared.AsJson = False,
) -> None:
    """Outline the object at a click, or with --each one at every click.

    rimline outline heart.dcm --at 124,125 -o lv.roi --picture lv.png
    """
    _solve(context)


@app.command()
def fit(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="POINTS", help="CSV, ImageJ ROI, GeoJSON, JSON, .npy or a mask.")],
    closed: Annotated[bool, option("--closed/--open", help="Whether the curve returns to its start.")] = True,
    degree: Annotated[int, option(help="Of the spline's pieces.")] = 3,
    method: shared.Method = "auto",
    n_control_points: Annotated[int | None, option(metavar="K", help="Fix the order, and do not search.")] = None,
    image_size: Annotated[str | None, option(metavar="ROWS,COLS", help="For the published criterion.")] = None,
    output: shared.Outputs = None,
    picture: shared.Pictures = None,
    json: shared.AsJson = False,
) -> None:
    """Fit a smooth curve to points that are in order along it.

    rimline fit points.csv -o curve.svg
    """
    _solve(context)


@app.command()
def evolve(
    context: typer.Context,
    path: shared.ImageFile,
    at: shared.At = None,
    start: shared.Start = None,
    world: shared.World = False,
    lps: shared.Lps = False,
    direction: Annotated[str, option(help="grow, or shrink from the start or the frame.")] = "grow",
    threshold: Annotated[float | None, option(help="The gradient that stops the front; by default found.")] = None,
    sigma: Annotated[float | None, option(help="The length of the smoothing; by default found.")] = None,
    curvature: Annotated[float | None, option(help="The front's stiffness, a length; by default 0.05 px.")] = None,
    method: Annotated[str, option(help="auto, flood, sparse or published.")] = "auto",
    stop: Annotated[str, option(help="The speed function: binary, soft, geodesic or linear.")] = "binary",
    gamma: Annotated[float | None, option(help="The paper's γ; by default 1.")] = None,
    snap: Annotated[bool | None, option("--snap/--no-snap", help="Move the front onto the edge at the end.")] = None,
    l_max: Annotated[int | None, option(help="For the published method: its coarsest level.")] = None,
    q: Annotated[int | None, option(help="For the published method: the width of its band.")] = None,
    max_steps: Annotated[int | None, option(help="Stop after this many steps.")] = None,
    series: shared.Series = None,
    slice: shared.Slice = None,
    axis: shared.Axis = None,
    frame: shared.Frame = None,
    channel: shared.Channel = None,
    valid: shared.Valid = None,
    spacing: shared.Spacing = None,
    unit: shared.Unit = None,
    output: shared.Outputs = None,
    picture: shared.Pictures = None,
    json: shared.AsJson = False,
) -> None:
    """Grow or shrink a front, in 2D or 3D, that may split, merge and keep holes.

    rimline evolve flair.nii.gz --at 138,170,87 -o tumour.nii.gz -o tumour.stl
    """
    _solve(context)


@app.command()
def classify(
    context: typer.Context,
    path: shared.ImageFile,
    classes: Annotated[int | None, option(metavar="N", help="How many; by default found.")] = None,
    prior: Annotated[str, option(help="What ties neighbours together: field, chain or none.")] = "field",
    decision: Annotated[str, option(help="marginals, icm or annealing.")] = "marginals",
    families: Annotated[
        str | None, option(metavar="A,B", help="Some of gaussian, exponential, gamma, rayleigh, laplace and beta.")
    ] = None,
    independent: Annotated[bool, option("--independent", help="Take the channels to be independent.")] = False,
    channel_axis: Annotated[int | None, option(metavar="N", help="The axis that holds channels.")] = None,
    seed: Annotated[int, option(help="The same seed gives the same result.")] = 0,
    series: shared.Series = None,
    slice: shared.Slice = None,
    axis: shared.Axis = None,
    frame: shared.Frame = None,
    channel: shared.Channel = None,
    valid: shared.Valid = None,
    spacing: shared.Spacing = None,
    unit: shared.Unit = None,
    output: shared.Outputs = None,
    picture: shared.Pictures = None,
    json: shared.AsJson = False,
) -> None:
    """Divide an image or a volume into classes, with no click.

    rimline classify t1.nii.gz -o labels.nii.gz -o probabilities.nii.gz --picture classes.png
    """
    _solve(context)


@app.command()
def track(
    context: typer.Context,
    path: shared.ImageFile,
    at: shared.At = None,
    frame: Annotated[int | None, where(metavar="N", help="The frame that was clicked; by default the first.")] = None,
    slice: Annotated[int | None, where(metavar="N", help="The slice that was clicked.")] = None,
    avoid: shared.Avoid = None,
    box: shared.Box = None,
    start: shared.Start = None,
    corrections: Annotated[
        list[str] | None,
        where(
            "--correct",
            metavar="N:ROW,COL",
            help="A point inside on frame N; or N:avoid=ROW,COL, N:box=R0,C0,R1,C1 or N:absent. Repeatable.",
        ),
    ] = None,
    world: shared.World = False,
    lps: shared.Lps = False,
    through: Annotated[str | None, option(help="time or slices; by default time if the file has frames.")] = None,
    model: shared.Model = "auto",
    method: shared.Method = "auto",
    series: shared.Series = None,
    axis: shared.Axis = None,
    channel: shared.Channel = None,
    valid: shared.Valid = None,
    spacing: shared.Spacing = None,
    unit: shared.Unit = None,
    output: shared.Outputs = None,
    picture: shared.Pictures = None,
    json: shared.AsJson = False,
) -> None:
    """Follow the object at a click through time or through slices.

    rimline track cine.dcm --at 124,125 --frame 10 -o areas.csv --picture areas.png
    """
    _solve(context)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def batch(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(metavar="CASES", help="A CSV table with the columns image and click.")],
    output: Annotated[Path, option("--output", "-o", metavar="FOLDER", help="Where to write.")],
    command: Annotated[str, option(help="outline, fit, evolve, classify or track.")] = "outline",
    formats: Annotated[
        list[str] | None,
        option("--format", metavar="ENDING", help="Of each case's outputs, such as roi or picture.png. Repeatable."),
    ] = None,
    click: Annotated[str, option("--click-column", metavar="NAME", help="The column that holds clicks.")] = "click",
    workers: Annotated[int | None, option(metavar="N", help="Cases at once; by default one for each core.")] = None,
    threads_only: Annotated[bool, option("--threads-only", help="Start no helper process in a long batch.")] = False,
    scheduler: Annotated[str | None, option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    json: shared.AsJson = False,
) -> None:
    """Run a command over a table of cases. The same line resumes it.

    Any other option goes to that command, for all cases.

    rimline batch cases.csv -o out --command evolve --sigma 2
    """
    from rimline.cli.batching import run_table

    run_table(context)


@app.command()
def view(
    path: shared.OptionalImageFile = None,
    series: shared.Series = None,
    slice: shared.Slice = None,
    axis: shared.Axis = None,
    frame: shared.Frame = None,
    channel: shared.Channel = None,
) -> None:
    """Open an image in napari, and click."""
    from importlib import import_module
    from importlib.util import find_spec

    if not all(map(find_spec, ("napari", "qtpy"))):
        raise ValueError("the viewer is not installed; in rimline's folder, run: pip install '.[viewer]'")
    selection = {"series": series, "slice": slice, "axis": axis, "frame": frame, "channel": channel}
    import_module("rimline.viewer").view(path, **{name: at for name, at in selection.items() if at is not None})


@app.command()
def demo(
    output: Annotated[Path, option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path("rimline-demo"),
    json: shared.AsJson = False,
) -> None:
    """Outline a phantom and a real cell, and draw them. Nothing is downloaded."""
    from rimline.cli.demo import run_demo

    run_demo(output, json)
