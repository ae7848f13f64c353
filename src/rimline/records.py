"""Immutable records: the base of results and their parts."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

K = TypeVar("K")
V = TypeVar("V")

#: Field metadata for what a record refers to but does not own; it is neither pickled nor saved.
TRANSIENT = {"transient": True}


class FrozenMap(Mapping[K, V]):
    """A read-only dictionary that pickles."""

    def __init__(self, items: Mapping[K, V]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: K) -> V:
        return self._items[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view of `array` that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


class Record:
    """Base of frozen dataclasses whose array and dictionary fields are read-only too, also after unpickling."""

    def __post_init__(self) -> None:
        state = self.__dict__
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                state[name] = read_only(value)
            elif isinstance(value, dict):
                state[name] = FrozenMap(value)

    def stored_fields(self) -> dict[str, Any]:
        """The constructor arguments that rebuild this record."""
        declared = fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in declared if field.metadata != TRANSIENT}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.stored_fields())


def _rebuild(kind: type, state: dict[str, Any]) -> Any:
    return kind(**state)
