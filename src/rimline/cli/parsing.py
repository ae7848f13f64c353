"""From the text of a command's options to the values that a `Job` takes."""

from pathlib import Path
from typing import Any

import typer

from rimline.io.tables import parse_numbers

#: The options that say what to do with a result, and not how to find it.
OUTPUTS = ("output", "picture", "json")
_LISTS = {"box": "10,20,90,120", "spacing": "0.7,0.7", "image_size": "256,256"}


def job_options(context: typer.Context) -> dict[str, Any]:
    """The options that differ from their defaults. The defaults that count are those of the functions."""
    defaults = {parameter.name: parameter.default for parameter in context.command.params}
    given = {name: value for name, value in context.params.items() if value not in (None, (), [], defaults[name])}
    return {name: _value(name, value) for name, value in given.items() if name not in ("path", *OUTPUTS)}


def _value(name: str, value: Any) -> Any:
    if name in ("at", "avoid"):
        return [_point(name, text) for text in value]
    if name in _LISTS:
        return _numbers(name, value, _LISTS[name])
    if name == "families":
        return tuple(value.replace(",", " ").split())
    return _corrections(value) if name == "corrections" else value


def _point(name: str, text: str) -> tuple[float, ...]:
    if name == "at" and text.lower().endswith((".csv", ".txt", ".roi")) and Path(text).exists():
        raise ValueError(f"--at {text} is a file; give a table of points as --points")
    if len(point := _numbers(name, text, "124,125")) not in (2, 3):
        raise ValueError(f"--{name} {text} is not one point; write it like 124,125, and repeat --{name} for more")
    return point


def _numbers(name: str, text: str, example: str) -> tuple[float, ...]:
    try:
        return parse_numbers(text)
    except ValueError:
        raise ValueError(
            f"--{name.replace('_', '-')} {text} is not a list of numbers; write it like {example}"
        ) from None


def _corrections(texts: list[str]) -> dict[int, dict[str, Any] | None]:
    corrections: dict[int, Any] = {}
    for text in texts:
        number, _, hint = text.partition(":")
        name, _, numbers = hint.rpartition("=")
        if not number.strip().isdecimal() or not hint or name not in ("", "at", "avoid", "box"):
            raise ValueError(f"--correct {text} is not understood; write 12:124,125, 12:avoid=90,100 or 12:absent")
        hints = corrections.setdefault(int(number), None if hint == "absent" else {})
        if (hints is None) != (hint == "absent"):
            raise ValueError(f"--correct says that the object is absent from frame {number}, and also where it is")
        if name == "box":
            hints["box"] = _numbers("correct", numbers, f"12:box={_LISTS['box']}")
        elif hints is not None:
            hints.setdefault(name or "at", []).append(_point("correct", numbers))
    return corrections
