"""Tell results apart by name, so that showing one kind loads no solver of another."""

from typing import Any

_KINDS = {"Outline": "outline", "Track": "track", "Fit": "fit", "Spline": "fit", "Front": "front", "Classes": "classes"}


def kind_of(result: Any) -> str:
    """One of "outline", "outlines", "track", "fit", "front" and "classes"."""
    if isinstance(result, list | tuple) and all(type(one).__name__ == "Outline" for one in result):
        return "outlines"
    if type(result).__name__ not in _KINDS:
        raise TypeError(f"result is a {type(result).__name__}; pass a result, a Spline or a list of outlines")
    return _KINDS[type(result).__name__]
