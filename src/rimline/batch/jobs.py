"""From file names and options to a result. The command line runs one job, and a batch runs one for each case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import rimline
from rimline.batch import placing
from rimline.image import Image
from rimline.io import IMAGE_SUFFIXES, read, read_mask, read_points, read_start
from rimline.scene import check_choice

Progress = Callable[[float], object] | None
#: The options that name further input files.
FILES = ("start", "valid", "points")
_REGIONS = {"model": "regions.models.MODELS", "method": "snake.METHODS"}
# Where the choices of each option are listed. A name loads no solver that is not needed.
_CHOICES = {
    "outline": _REGIONS,
    "track": _REGIONS,
    "fit": {"method": "splines.fitting.METHODS"},
    "evolve": {"method": "levelset.METHODS", "stop": "levelset.STOPS", "direction": "levelset.DIRECTIONS"},
    "classify": {"prior": "mixture.PRIORS", "decision": "mixture.DECISIONS"},
}


@dataclass(frozen=True)
class Job:
    """A command, its input file, and the options that were given, under the names of the command line.

    `at` and `avoid` hold points, and the options in `FILES` hold paths.
    """

    command: str
    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Path]:
        return [self.path, *(Path(self.options[name]) for name in FILES if name in self.options)]

    def solve(self, progress: Progress = None) -> Any:
        """Read the inputs and call the command's function. `progress` gets the share done, where that is known."""
        return COMMANDS[self.command](self.path, dict(self.options), progress)


def check_choices(command: str, options: Mapping[str, Any]) -> None:
    """Refuse a mistyped command or choice once, before it fails in every case of a batch."""
    check_choice(command, COMMANDS, "command")
    for name in _CHOICES[command].keys() & options.keys():
        module, _, choices = _CHOICES[command][name].rpartition(".")
        check_choice(options[name], getattr(import_module(f"rimline.{module}"), choices), name)


def _outline(path: Path, options: dict[str, Any], progress: Progress) -> Any:
    each = options.pop("each", False)
    if each and (others := [name for name in ("avoid", "box", "start") if name in options]):
        raise ValueError(f"--each takes one point for each object, and no --{others[0]}; leave one of the two out")
    if not {"at", "points", "box", "start"} & set(options):
        raise ValueError("say where the object is, with --at ROW,COL or with --points, --box or --start")
    image = placing.on_one_slice(_open(path, options), options).require(2)
    if table := options.pop("points", None):
        options["at"] = [*options.get("at", ()), *map(tuple, read_points(table, image.grid).tolist())]
    _read_masks(image, options)
    if each:
        return rimline.outline_many(image, options.pop("at"), progress=progress, **options)
    return rimline.outline(image, **options)


def _fit(path: Path, options: dict[str, Any], progress: Progress) -> Any:
    return rimline.fit(read_points(path), **options)


def _evolve(path: Path, options: dict[str, Any], progress: Progress) -> Any:
    image = _open_whole_or_slice(path, options)
    image.require(len(image.shape))
    _read_masks(image, options)
    return rimline.evolve(image, **options)


def _classify(path: Path, options: dict[str, Any], progress: Progress) -> Any:
    image = _open_whole_or_slice(path, options)
    options.pop("at", None)  # a batch's click picks the region to score, and plays no part here
    _read_masks(image, options)
    return rimline.classify(image, progress=progress, **options)


def _track(path: Path, options: dict[str, Any], progress: Progress) -> Any:
    if not {"at", "box", "start"} & set(options):
        raise ValueError("say where the object is, with --at ROW,COL or with --box or --start")
    frame = options.pop("frame", None)
    frames, position = placing.as_sequence(_open(path, options), options, frame)
    if "start" in options:
        options["start"] = read_start(options["start"], placing.plane_of(frames, position).grid)
    if "valid" in options:
        options["valid"] = read_masks_of_frames(options["valid"], frames, position)
    return rimline.track(frames, frame=position, progress=progress, **options)


COMMANDS = {"outline": _outline, "fit": _fit, "evolve": _evolve, "classify": _classify, "track": _track}


def read_masks_of_frames(path: Path, frames: Image, position: int) -> np.ndarray:
    """The masks (frames, rows, cols) in a file; or (rows, cols) if it holds only one, or contours."""
    if Path(path).is_dir() or str(path).lower().endswith(IMAGE_SUFFIXES):
        masks = read(path)
        if "time" in masks.axes and len(masks.shape) == 3 and frames.source:
            masks = masks.select(
                **{k: v for k, v in frames.source.selection.items() if k in ("slice", "frame", "axis")}
            )
        if len(masks.shape) == len(frames.shape) == 3:
            return read_mask(path, frames.grid)
        if "time" in masks.axes or len(masks.shape) == 3:
            inside = np.asarray(masks.sequence().data) != 0
            if inside.shape[:3] != frames.data.shape[:3]:
                raise ValueError(f"{path} has the shape {inside.shape}, but the frames have {frames.data.shape[:3]}")
            return inside.any(axis=-1) if inside.ndim > 3 else inside
    return read_mask(path, placing.plane_of(frames, position).grid)


def _open(path: Path, options: dict[str, Any]) -> Image:
    """The chosen series, frame and channel, with all its slices. World points in `options` become its indices."""
    image = read(path, **{name: options.pop(name) for name in ("series", "frame", "channel") if name in options})
    placing.from_world(image, options)
    return placing.with_spacing(image, options, is_final=False)


def _open_whole_or_slice(path: Path, options: dict[str, Any]) -> Image:
    image = _open(path, options)
    image = placing.on_one_slice(image, options) if "slice" in options else image.select(axis=options.pop("axis", None))
    return placing.with_spacing(image, options)


def _read_masks(image: Image, options: dict[str, Any]) -> None:
    for name, reader in (("start", read_start), ("valid", read_mask)):
        if name in options:
            options[name] = reader(options[name], image.grid)
