"""Units of length and time as files spell them."""

import functools

from rimline.image import PIXELS

MICROMETRES = "µm"
_MILLIMETRES = {"pm": 1e-9, "Å": 1e-7, "nm": 1e-6, MICROMETRES: 1e-3, "mm": 1.0, "cm": 10.0, "inch": 25.4, "m": 1e3}
_SPELLINGS = {
    **dict.fromkeys(("um", "μm", "µm", "\\u00b5m", "micron", "micrometer", "micrometre"), MICROMETRES),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), "mm"),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), "nm"),
    **dict.fromkeys(("meter", "metre"), "m"),
    **dict.fromkeys(("pixel", "px", ""), PIXELS),
}
_SECONDS = {"us": 1e-6, "µs": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600}


@functools.lru_cache
def length_unit(spelling: str) -> str:
    """The usual name of a unit of length; an unknown one stays as it is."""
    return _SPELLINGS.get(spelling.strip().lower().removesuffix("s"), spelling.strip())


def length_ratio(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`, or None if that is unknown."""
    if unit in _MILLIMETRES and other in _MILLIMETRES:
        return _MILLIMETRES[unit] / _MILLIMETRES[other]
    return 1.0 if unit == other else None


def seconds(value: float | None, unit: str) -> float | None:
    """A time in seconds, or None if it or its unit is unknown."""
    return value * _SECONDS[unit] if value and unit in _SECONDS else None


def in_ascii(unit: str) -> str:
    """A unit's name for a header that holds only ASCII."""
    return unit.replace("µ", "u").encode("ascii", "backslashreplace").decode()
