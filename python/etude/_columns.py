"""Arrays by name as the core's columns, and back."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import element_names
from ._core import InputError
from ._trajectory import Array

_TEXT_LIKE = (str, bytes, datetime.date, datetime.time, datetime.timedelta)


def numbers(what: str, given: Any) -> Array:
    """An array of floats, whatever its order in memory."""
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what}: {error}") from error


def without_unit(title: Any) -> str:
    """`p[0]` for `p[0] [mm]`."""
    found = re.fullmatch(r"(.*?(?:\[-?\d+\])*)(?:\s*[\[(].*[\])])?", str(title), re.DOTALL)
    return found[1] if found else str(title)


def element_titles(title: Any, shape: tuple[int, ...]) -> list[str]:
    """`p[0] [mm]` and `p[1] [mm]` for `p [mm]`."""
    array = without_unit(title)
    unit = str(title).removeprefix(array).strip()
    return [f"{it} {unit}".strip() for it in element_names(array, shape)]


def make_columns(what: str, table: Any) -> _core.Columns:
    """From columns by name. Titles may have units, and text is read as a file's cells are."""
    columns: list[tuple[str, Array | list[str]]] = []
    for name, values in table.items():
        column = np.asarray(values)
        if column.ndim == 0:
            raise InputError(f"{what}: '{name}' must be one column, not shaped {column.shape}")
        if column.ndim > 1:
            titles = element_titles(name, column.shape[1:])
            cells = numbers(f"{what}: {name}", column).reshape(len(column), len(titles))
            columns += zip(titles, cells.T, strict=True)
        elif column.dtype.kind in "Mm":
            seconds = (column - column.dtype.type(0, "s")) / np.timedelta64(1, "s")
            columns.append((f"{without_unit(name)} [s]", seconds))
        elif column.dtype.kind in "USO" and any(isinstance(cell, _TEXT_LIKE) for cell in column):
            columns.append((str(name), ["" if cell is None else str(cell) for cell in column]))
        else:
            columns.append((str(name), numbers(f"{what}: {name}", column)))
    return _core.Columns(what, columns)


class FileTable(Mapping[str, Array]):
    """A table that was read from files: columns by their titles, with NaN for an empty cell.

    A column is also found without its unit, and an array by its name.
    """

    def __init__(self, columns: _core.Columns, files: Iterable[Path]) -> None:
        self._columns = columns
        self._files = [file.absolute() for file in files]
        self._arrays: dict[str, Array] | None = None

    def _titled(self) -> dict[str, Array]:
        if self._arrays is None:
            columns = zip(self._columns.items(), self._columns.units(), strict=True)
            self._arrays = {
                f"{name} [{unit}]" if unit else name: it for (name, it), unit in columns
            }
        return self._arrays

    def __getitem__(self, name: str) -> Array:
        titled = self._titled()
        named = {without_unit(title): column for title, column in titled.items()} | titled
        if name in named:
            return named[name]
        elements = [it for it in titled if re.fullmatch(re.escape(name) + r"\[\d+\]( .*)?", it)]
        if not elements:
            raise KeyError(name)
        return np.column_stack([titled[it] for it in elements])

    def __iter__(self) -> Iterator[str]:
        return iter(self._titled())

    def __len__(self) -> int:
        return len(self._titled())

    def __repr__(self) -> str:
        return f"{type(self).__name__}('{self._files[0]}', {list(self)})"

    def use(self) -> _core.Columns:
        """The columns, for a call whose results may then not replace the files."""
        for file in self._files:
            _core.note_input(file)
        return self._columns
