"""What the results of all solvers have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from rimline.image import Grid
from rimline.records import TRANSIENT, Record
from rimline.scene import Scene


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result(Record):
    """Base of results.

    `grid` is the geometry of the image (None for a fit to bare points), and `options` holds the arguments of the
    call. `scene` refers to the input so that pictures can show it; it is None after unpickling or loading.
    """

    grid: Grid | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    scene: Scene | None = field(default=None, metadata=TRANSIENT)

    def measurements(self) -> dict[str, Any]:
        """The result's figures as plain numbers, lists and text, keyed by the names of its members."""
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = {k: v for k, v in self.measurements().items() if isinstance(v, str | int | float)}
        members = (f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in shown.items())
        return f"{type(self).__name__}({', '.join(members)})"

    def _repr_html_(self) -> str:
        # The one reference that points up the layers: a notebook asks the result, and only `plot` can draw.
        return str(import_module("rimline.plot").as_html(self))
