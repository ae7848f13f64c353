"""Put results that were found earlier, or at another scale, onto an image."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from rimline.image import PIXELS, Grid, Image
from rimline.io import load, read
from rimline.io.forms import is_classes, is_front, is_track
from rimline.scene import as_scene
from rimline.viewer.places import Place, as_frames, extent, has_frames, part, slice_axis

_PLACE_WORDS = ("slice", "axis", "frame")


def is_saved(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".json"


def load_results(path: str | Path) -> list[Any]:
    loaded = load(path)
    results = loaded if isinstance(loaded, list) else [loaded]
    if not results or not all(getattr(result, "grid", None) for result in results):
        raise ValueError(f"{path} holds no result that was found in an image; open an outline, track, front or classes")
    return results


def belong_to(image: Image, results: list[Any]) -> bool:
    """Whether results may be of this image: so they are, unless they name another file, series or channel."""
    own, named = image.source, results[0].grid.source
    if not all(source and source.path and Path(source.path).exists() for source in (own, named)) or own is None:
        return True
    parts = (own.selection.get(word) == at for word, at in named.selection.items() if word not in _PLACE_WORDS)
    return Path(own.path).samefile(named.path) and all(parts)


def image_behind(results: list[Any], path: str | Path) -> Image:
    """The image that the results saved at `path` name, at the scale they were measured in. It may lie beside them."""
    grid = results[0].grid
    source = grid.source
    named = [Path(source.path), Path(path).parent / Path(source.path).name] if source and source.path else []
    if not (found := next((one for one in named if one.exists()), None)):
        where = f"its image {source.path} is not there" if named else "it names no image file"
        raise ValueError(f"{path} cannot be shown, since {where}; open the image first, then these results")
    image = read(found, **{word: at for word, at in source.selection.items() if word not in _PLACE_WORDS})
    if source.sizes("time") and not has_frames(image) and len(image.shape) == 3:
        image = as_frames(image)
    if image.regions or grid.unit == PIXELS:
        return image
    assert image.source is not None
    steps = dict(zip(image.source.kept, image.grid.spacing, strict=True))
    spacing = tuple((steps | dict(zip(source.kept, grid.spacing, strict=True)))[axis] for axis in image.source.kept)
    if grid.unit == image.unit and all(map(math.isclose, spacing, image.grid.spacing)):
        return image
    if image.unit != grid.unit and len(grid.shape) < len(image.shape):
        # The results do not say how far apart the slices are in their unit, so only their own slice can be shown.
        image = part(image, place_of(image, results[0]))
        return replace(image, spacing=grid.spacing, unit=grid.unit, affine=grid.affine)
    return replace(image, spacing=spacing, unit=grid.unit, affine=None)


def place_of(image: Image, result: Any) -> Place:
    """Where in `image` a result lies, by the slice and frame that it records."""
    grid: Grid = result.grid
    chosen = dict(grid.source.selection) if grid.source else {}
    shown = dict(image.source.selection) if image.source else {}
    through = result.through if is_track(result) else None
    index: list[int | None] = [None] * len(extent(image))
    if has_frames(image) and through != "time":
        index[0] = chosen.get("frame", -1)
    if (across := slice_axis(image)) is not None and len(grid.shape) == 2:
        index[has_frames(image) + chosen["axis"] if "axis" in chosen else across] = chosen.get("slice", -1)
    place = Place(tuple(index))
    fits = all(at is None or 0 <= at < n for at, n in zip(index, extent(image), strict=True))
    if "slice" in shown and grid.source:
        fits = fits and all(chosen.get(word) == shown.get(word) for word in ("slice", "axis"))
    if "frame" in shown and grid.source:
        fits = fits and chosen.get("frame") == shown["frame"]
    if fits and through:
        fits = len(place.axes) == 3 and extent(part(image, place).sequence()) == (len(result), *grid.shape[-2:])
    elif fits:
        fits = extent(part(image, place)) == tuple(grid.shape)
    if not fits:
        size, where = "×".join(map(str, grid.shape)), "".join(f", {word} {at}" for word, at in chosen.items())
        raise ValueError(
            f"the results were found in another image ({size}{where}) than this one "
            f"({'×'.join(map(str, extent(image)))}); open that image first"
        )
    return place


def measured_in(image: Image, result: Any) -> Any:
    """A result with the geometry and the pixels of `image`, which is the part that it lies in."""
    return _on(image.calibrated(result.options.get("at")), result)


def _on(image: Image, result: Any) -> Any:
    if is_track(result):
        image = image.sequence()
        chosen = ({"frame": i} if has_frames(image) else {"slice": i, "axis": 0} for i in range(len(result)))
        outlines = tuple(_on(image.select(**one), outline) for one, outline in zip(chosen, result, strict=True))
        return replace(result, grid=image.grid, outlines=outlines)
    old, new = result.grid.spacing, image.grid.spacing
    changes: dict[str, Any] = {"grid": image.grid, "scene": as_scene(image, len(new))}
    if is_classes(result):
        return replace(result, **changes)
    if is_front(result):
        stretch = min(new) / min(old)
        changes |= {"threshold": result.threshold / stretch, "sigma": result.sigma * stretch}
    else:
        changes["area_std"] = result.area_std * math.prod(new) / math.prod(old)
    return replace(result, alternatives=tuple(_on(image, other) for other in result.alternatives), **changes)
