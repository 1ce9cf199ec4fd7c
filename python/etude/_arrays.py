"""Arrays by their names, where the core knows only their elements."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._core import InputError

Shape = tuple[int, ...]


def element_names(name: str, shape: Shape) -> list[str]:
    """`R[0][0]`, `R[0][1]` and so on."""
    return [name + "".join(f"[{i}]" for i in index) for index in np.ndindex(*shape)]


class Values(dict[str, Any]):
    """Values by name, with each array whole. An element, such as `"p[0]"`, is found too."""

    def __missing__(self, name: str) -> Any:
        array, bracket, subscripts = str(name).partition("[")
        if not bracket or array not in self or not re.fullmatch(r"[-\d\[\], ]+", subscripts):
            raise KeyError(name)
        index = tuple(int(i) for i in re.findall(r"-?\d+", subscripts))
        whole = self[array]
        try:
            if isinstance(whole, tuple):
                return tuple(float(end[index]) for end in whole)
            return whole[index]
        except (IndexError, TypeError):
            raise KeyError(name) from None


def _stacked(items: list[Any], shape: Shape) -> Any:
    """Numbers as an array, and pairs such as bounds as a pair of arrays."""
    if isinstance(items[0], tuple):
        return tuple(np.reshape(ends, shape) for ends in zip(*items, strict=True))
    return np.array(items).reshape(shape)


class Arrays:
    """The arrays of a problem. It is false if there are none."""

    def __init__(self, problem: _core.Problem, columns: Iterable[str] = ()) -> None:
        self._problem = problem
        self._shapes = {name: tuple(shape) for name, shape in problem.arrays()}
        self._elements = {name: element_names(name, it) for name, it in self._shapes.items()}
        self._scalars = {it for elements in self._elements.values() for it in elements}
        names = list(columns)
        # CasADi calls a vector's entries x_0, x_1 and so on.
        self._vectors = {
            vector: [it for it in names if re.fullmatch(re.escape(vector) + r"_\d+", it)]
            for vector in (name[:-2] for name in names if name.endswith("_0"))
            if vector not in names and vector not in self._shapes
        }
        if self._vectors:
            facts = problem.describe()
            for name in ("t", "phase", *facts["parameters"], *facts["weights"]):
                self._vectors.pop(name, None)

    def __bool__(self) -> bool:
        return bool(self._shapes or self._vectors)

    def select(self, name: str) -> tuple[Shape, list[str]]:
        """The shape and the elements of `p`, `p[-1]` or `R[:, 0]`. Any other name is itself."""
        if name in self._shapes:
            return self._shapes[name], self._elements[name]
        if name in self._vectors:
            return (len(self._vectors[name]),), self._vectors[name]
        if not self._shapes or not str(name).endswith("]"):
            return (), [name]
        shape, names = self._problem.select(name)
        return tuple(shape), names

    def elements(self, names: str | Iterable[str]) -> list[str]:
        """The elements of each name, one after another."""
        listed = [names] if isinstance(names, str) else names
        return [element for name in listed for element in self.select(name)[1]]

    def spread(
        self, values: Mapping[str, Any], *, rows: bool = False, exact: bool = False
    ) -> dict[str, Any]:
        """A value for each element, of which the last given holds.

        With `rows`, a value may have a first axis more, and then each element gets a column.
        Unless it must be `exact`, a number serves for every element.
        """
        if not self:
            return dict(values)
        result: dict[str, Any] = {}
        for name, value in values.items():
            if name in self._scalars:
                result[name] = value
                continue
            shape, names = self.select(name)
            if not shape or value is None:
                result |= dict.fromkeys(names, value)
                continue
            try:
                given = np.asarray(value, dtype=float)
            except (TypeError, ValueError) as error:
                raise InputError(f"{name}: {error}") from error
            if given.shape == shape:
                result.update(zip(names, given.ravel().tolist(), strict=True))
                continue
            if rows and given.ndim and given.shape[1:] == shape:
                result |= zip(names, given.reshape(len(given), -1).T, strict=True)
                continue
            trailing = zip(given.shape[::-1], shape[::-1], strict=False)
            stretches = given.ndim <= len(shape) and all(a in (1, b) for a, b in trailing)
            if exact or not stretches:
                raise InputError(
                    f"{name}: must have the shape {shape}, but has the shape {given.shape}"
                )
            result |= zip(names, np.broadcast_to(given, shape).ravel().tolist(), strict=True)
        return result

    def gathered(
        self, values: Mapping[str, Any], stack: Callable[[list[Any], Shape], Any] = _stacked
    ) -> dict[str, Any]:
        """With each array whole, if all its elements are there."""
        if not self._shapes:
            return dict(values)
        whole = {
            array for array, names in self._elements.items() if all(map(values.__contains__, names))
        }
        result = Values()
        for name, value in values.items():
            array = name.partition("[")[0]
            if array not in whole or array == name:
                result[name] = value
            elif array not in result:
                items = [values[element] for element in self._elements[array]]
                result[array] = stack(items, self._shapes[array])
        return result
