"""rimline's own JSON, which holds a result whole. docs/formats.md describes version 1."""

import base64
import functools
import json
import math
import os
import zlib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import rimline
from rimline.io.guards import FileError, check_readable, check_size, explained
from rimline.io.measurements import measurements_of
from rimline.records import Record

FORMAT, VERSION = "rimline", 1
#: The records that a file may name, and their modules. Loading imports and calls nothing else.
RECORDS = {
    "Source": "image",
    "Grid": "image",
    "Spline": "splines",
    "Fit": "splines",
    "Outline": "snake",
    "Track": "snake",
    "Front": "levelset",
    "Contour": "levelset",
    "Mesh": "levelset",
    "Classes": "mixture",
    "Histogram": "mixture",
    "Region": "regions.models",
    "Generalised": "regions.generalised",
    "Component": "regions.families",
}
# Arrays of up to this many values, such as control points, are written as numbers that a person can read.
_MAX_READABLE = 2048
# Masks and labels shrink well at any level, and probabilities at none.
_ZLIB_LEVEL = 1
_NUMBER_KINDS = "buif"


def write(result: Any, path: Path) -> None:
    document = {
        "format": FORMAT,
        "format_version": VERSION,
        "rimline_version": rimline.__version__,
        "measurements": measurements_of(result),
        "result": _encode(result),
    }
    path.write_bytes(f"{_text(document, '')}\n".encode())


def load(path: str | os.PathLike[str]) -> Any:
    """The result, or the list of results, that `save` wrote to a `.json` file."""
    path = Path(path)
    return from_document(path, read_document(path))


def read_document(path: Path) -> Any:
    check_readable(path)
    check_size(path, [path.stat().st_size], 1)
    with explained(path, "is not JSON"):
        return json.loads(path.read_bytes())


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def from_document(path: Path, document: Any) -> Any:
    if not is_ours(document):
        raise FileError(f"{path} is not a result that rimline saved; save one with a name that ends in .json")
    if (version := document.get("format_version")) != VERSION:
        raise FileError(f"{path} has format version {version!r}, but this rimline reads {VERSION}; upgrade rimline")
    with explained(path, "is damaged"):
        result = _decode(document["result"], path)
    if not all(isinstance(one, Record) for one in (result if isinstance(result, tuple) else [result])):
        raise FileError(f"{path} is damaged: it holds no result")
    return list(result) if isinstance(result, tuple) else result


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMBER_KINDS:
        return _encode_array(value)
    if isinstance(value, Record) and (name := type(value).__name__) in RECORDS and type(value) is _record(name):
        return {"$type": name} | {field: _encode(item) for field, item in value.stored_fields().items()}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {"$pairs": [[_encode(key), _encode(item)] for key, item in value.items()]}
    raise TypeError(f"it holds a {type(value).__name__}, which is not among the types that JSON stores")


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    head = {"$array": array.dtype.name, "shape": list(array.shape)}
    if array.size <= _MAX_READABLE and array.dtype != bool and np.isfinite(array).all():
        return head | {"values": array.tolist()}
    packed = zlib.compress(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data, _ZLIB_LEVEL)
    return head | {"zlib": base64.b64encode(packed).decode()}


def _decode(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, path) for item in value)
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return float(value["$float"])
    if "$array" in value:
        return _decode_array(value, path)
    if "$pairs" in value:
        return dict(_decode(value["$pairs"], path))
    members = {name: _decode(item, path) for name, item in value.items() if name != "$type"}
    if "$type" not in value:
        return members
    if (name := value["$type"]) not in RECORDS:
        raise FileError(f"{path} names the type {name!r}, which this rimline does not know")
    return _record(name)(**members)


@functools.cache
def _record(name: str) -> type:
    return getattr(import_module(f"rimline.{RECORDS[name]}"), name)


def _decode_array(value: dict[str, Any], path: Path) -> np.ndarray:
    dtype, shape = np.dtype(value["$array"]), value["shape"]
    if dtype.kind not in _NUMBER_KINDS or min(shape, default=0) < 0:
        raise ValueError(f"an array has the type {dtype} and the shape {shape}")
    if "values" in value:
        return np.array(value["values"], dtype).reshape(shape)
    check_size(path, shape, dtype.itemsize)
    # One byte more than is due: too much data then fails like too little, and 0 would mean no limit.
    content = zlib.decompressobj().decompress(base64.b64decode(value["zlib"]), math.prod(shape) * dtype.itemsize + 1)
    return np.frombuffer(content, dtype.newbyteorder("<")).reshape(shape).astype(dtype, copy=False)


def _text(value: Any, indent: str) -> str:
    """JSON with one member on each line, and each array on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value and "$array" not in value and "$pairs" not in value:
        lines = (f"{inner}{json.dumps(name)}: {_text(item, inner)}" for name, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _text(item, inner) for item in value) + f"\n{indent}]"
    return _one_line(value)


_one_line = json.JSONEncoder(allow_nan=False).encode
