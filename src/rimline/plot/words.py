"""A result's measurements as people read them: rounded, with their units and errors."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rimline.plot.kinds import kind_of

Lines = list[tuple[str, str]]
_POWERS = {1: "", 2: "²", 3: "³"}
_DIGITS = 4


def summary(result: Any) -> Lines:
    """The main figures of a result, as (name, text)."""
    return _SUMMARIES[kind_of(result)](result)


def number(value: Any, digits: int = _DIGITS) -> str:
    """A number or a list of them, to some significant digits; whole digits are kept up to a thousand million."""
    if value is None:
        return "–"
    if isinstance(value, Iterable):
        return ", ".join(number(one, digits) for one in value)
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


def with_error(value: float, error: float | None) -> str:
    """A value rounded to the second digit of its standard deviation."""
    if not error or not 1e-6 < error < 1e9:
        return f"{number(value)} ± {number(error, 2)}" if error else number(value)
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def power(unit: str, ndim: int) -> str:
    """The unit of a length, an area or a volume."""
    return unit + _POWERS[ndim]


def counted(statuses: Iterable[str]) -> str:
    """Such as "28 ok, 2 lost"."""
    return ", ".join(f"{count} {status}" for status, count in Counter(statuses).most_common()) or "none"


def _outline(found: Any) -> Lines:
    lines = [("status", found.status)]
    if found.curve is None:
        return lines
    measured, unit = found.measurements(), found.unit
    lines += [
        ("area", f"{with_error(found.area, found.area_std)} {power(unit, 2)}"),
        ("perimeter", f"{number(found.perimeter)} {unit}"),
        ("axes", f"{' × '.join(map(number, found.axes))} {unit}"),
        ("centroid", _point(found.centroid)),
        *(
            (side, f"mean {number(measured[f'{side}_mean'])}; std {number(measured[f'{side}_std'], 3)}")
            for side in ("inside", "outside")
        ),
        ("model", str(measured["model"])),
        ("control points", str(len(found.curve.control_points))),
    ]
    if found.confidence is not None:
        lines.append(("confidence", f"{found.confidence:.2f}"))
    if found.alternatives:
        lines.append(("alternatives", f"{number(other.area for other in found.alternatives)} {power(unit, 2)}"))
    return lines


def _outlines(outlines: Any) -> Lines:
    areas = [found.area for found in outlines if found.curve]
    lines = [("objects", counted(found.status for found in outlines))]
    if areas:
        unit = power(outlines[0].unit, 2)
        lines += [("total area", f"{number(sum(areas))} {unit}"), ("areas", f"{_span(areas)} {unit}")]
    return lines


def _track(track: Any) -> Lines:
    areas = [found.area for found in track if found.curve]
    steps = "frames" if track.through == "time" else "slices"
    lines = [("status", track.status), (steps, counted(found.status for found in track))]
    if areas:
        lines.append(("areas", f"{_span(areas)} {power(track.unit, 2)}"))
    if areas and track.volume is not None:
        lines.append(("volume", f"{with_error(track.volume, track.volume_std)} {power(track.unit, 3)}"))
    return lines


def _fit(result: Any) -> Lines:
    curve = getattr(result, "curve", result)
    lines = [
        ("curve", f"{'closed' if curve.closed else 'open'}, degree {curve.degree}"),
        ("control points", str(len(curve.control_points))),
        ("length", number(curve.length)),
    ]
    if curve.closed and curve.area:
        lines += [("area", number(curve.area)), ("centroid", number(curve.centroid, 5))]
    if result is not curve:
        lines += [("points", str(len(result.points))), ("residual std", number(result.residual_std, 3))]
    return lines


def _front(front: Any) -> Lines:
    measured, unit = front.measurements(), front.grid.unit
    lines = [("status", front.status)]
    sizes = {"volume": 3, "area": 2, "perimeter": 1}
    lines += [(name, f"{number(measured[name])} {power(unit, n)}") for name, n in sizes.items() if name in measured]
    lines += [(name, str(measured[name])) for name in ("pieces", "holes") if name in measured]
    lines += [("centroid", _point(front.centroid))] if front.centroid else []
    return [*lines, ("threshold", f"{number(front.threshold)} per {unit}"), ("sigma", f"{number(front.sigma)} {unit}")]


def _classes(classes: Any) -> Lines:
    measured, unit = classes.measurements(), power(classes.grid.unit, classes.labels.ndim)
    lines = [("status", classes.status), ("prior", f"{measured['prior']}, strength {number(classes.strength, 3)}")]
    columns = (measured[name] for name in ("proportions", "sizes", "means", "families"))
    for label, (share, size, mean, families) in enumerate(zip(*columns, strict=True)):
        text = f"{share:.1%}; {number(size)} {unit}; mean {number(mean)}; {', '.join(families)}"
        lines.append((f"class {label}", text))
    return lines


def _point(point: Iterable[float]) -> str:
    return ", ".join(f"{x:.1f}" for x in point)


def _span(values: list[float]) -> str:
    return f"{number(min(values))} to {number(max(values))}"


_SUMMARIES = {
    "outline": _outline,
    "outlines": _outlines,
    "track": _track,
    "fit": _fit,
    "front": _front,
    "classes": _classes,
}
