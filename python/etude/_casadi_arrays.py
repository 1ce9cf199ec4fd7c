"""CasADi calls a vector's entries `x_0`, `x_1`. In an array's, those are `x[0]`, `x[1]`."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import Shape, element_names

_DECLARING = ("parameters", "signals", "algebraic")
_KEYED_BY_VARIABLE = (
    *_DECLARING,
    *("dynamics", "jump", "bounds", "starts", "guess", "safe", "delays", "units"),
    *("measurement", "process"),
)


def _declared_shape(text: str) -> Shape:
    return tuple(int(length) for length in re.findall(r"\d+", text.partition("[")[2]))


def entry_names(name: str, size: int = 1) -> list[str]:
    """As CasADi calls the entries of a symbol of this size, or of the size in `"p[3]"`."""
    if name.endswith("]"):
        return [f"{name.partition('[')[0]}_{i}" for i in range(math.prod(_declared_shape(name)))]
    return [name] if size == 1 else [f"{name}_{i}" for i in range(size)]


def _words(value: Any, key: str = "") -> Iterator[str]:
    """The names that the tables use, in keys and in text."""
    if isinstance(value, str) and key not in ("name", "extends", "states", "controls"):
        yield from re.findall(r"\w+", value)
    elif isinstance(value, Mapping) and key != "tables":
        for name, item in value.items():
            if key in _KEYED_BY_VARIABLE:
                yield str(name).partition("[")[0]
            if key != "units":
                yield from _words(item, "" if key in _KEYED_BY_VARIABLE else name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(item, key)


def _shape_of(value: Any) -> Shape:
    given = value.get("value", 0) if isinstance(value, Mapping) else value
    if type(given).__module__.startswith("casadi"):
        return tuple(length for length in given.shape if length > 1)
    return np.shape(np.asarray(given, dtype=object))


class ArrayNames:
    """Which symbols are elements: those of a declared array, and of a vector that is used whole."""

    def __init__(self, tables: Mapping[str, Any]) -> None:
        listed = [tables["model"].get(key, []) for key in ("states", "controls")]
        names = [str(it) for part in listed for it in (part if isinstance(part, list) else [part])]
        shapes = {name.partition("[")[0]: _declared_shape(name) for name in names}
        for table in (*_DECLARING, "define", "outputs", "tables"):
            for key, value in tables.get(table, {}).items():
                sized = _declared_shape(key) or (_shape_of(value) if table in _DECLARING else ())
                shapes.setdefault(key.partition("[")[0], sized)
        self._vectors: dict[str, int] = {}
        for word in set(_words(tables)):
            size = 0
            while shapes.get(f"{word}_{size}") == ():
                size += 1
            if size and word not in shapes:
                self._vectors[word] = size
        arrays = {
            name: shape for name, shape in shapes.items() if shape and f"{name}_0" not in shapes
        } | {name: (size,) for name, size in self._vectors.items()}
        self._elements = {
            f"{name}_{i}": str(element)
            for name, shape in arrays.items()
            for i, element in enumerate(np.reshape(element_names(name, shape), shape).ravel("F"))
        }

    def element(self, name: str) -> str:
        """The name that the problem has for a symbol's."""
        return self._elements.get(name, name)

    def _declarations(self, names: Any) -> Any:
        if not isinstance(names, list):
            return names
        sizes = {
            entry: f"{name}[{size}]"
            for name, size in self._vectors.items()
            for entry in (f"{name}_{i}" for i in range(size))
        }
        return [sizes.get(it, it) for it in names if it not in sizes or it.endswith("_0")]

    def renamed(self, value: Any, key: str = "") -> Any:
        """The tables with elements for entries, in their keys and in the lists of `[model]`."""
        if key in ("states", "controls") and isinstance(value, list):
            return self._declarations(value)
        if isinstance(value, Mapping):
            keyed = key in _KEYED_BY_VARIABLE
            return {
                self.element(name) if keyed else name: self.renamed(item, "" if keyed else name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.renamed(item, key) for item in value]
        return self.element(value) if isinstance(value, str) and key != "name" else value
