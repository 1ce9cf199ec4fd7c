"""Arrays by name as the core's columns, and back."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import element_names
from ._core import InputError
from ._trajectory import Array

_TIME_NAMES = ("t", "time", "timestamp", "stamp")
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


def is_time_title(title: Any) -> bool:
    """In any letter case, but `T` is likelier a temperature or a thrust."""
    name = without_unit(title)
    return name != "T" and name.lower() in _TIME_NAMES


def element_titles(title: Any, shape: tuple[int, ...]) -> list[str]:
    """`p[0] [mm]` and `p[1] [mm]` for `p [mm]`."""
    array = without_unit(title)
    unit = str(title).removeprefix(array).strip()
    return [f"{it} {unit}".strip() for it in element_names(array, shape)]


def _named_arrays(table: Any) -> Iterable[tuple[Any, Any]]:
    """A DataFrame's index is a column too, if it has a name or holds times."""
    if isinstance(table, np.ndarray):
        return [(name, table[name]) for name in table.dtype.names or ()]
    columns, index = list(table.items()), getattr(table, "index", None)
    for level, name in enumerate(getattr(index, "names", ())):
        values = index.get_level_values(level)  # type: ignore[union-attr]
        timed = any(is_time_title(title) for title, _ in columns)
        if values.dtype.kind in "Mm" and not timed:
            columns.append(("t", values))
        elif name is not None and name not in table:
            columns.append((name, values))
    return columns


def _from_objects(cells: Any) -> Any:
    """Numbers, or lists of them that make an array, or else text: a fault only if it is used."""
    if cells.dtype.kind == "O" and not any(isinstance(cell, _TEXT_LIKE) for cell in cells):
        with suppress(TypeError, ValueError):
            gap = np.full(np.shape(next((it for it in cells if it is not None), 0)), np.nan)
            return np.array([gap if cell is None else cell for cell in cells], dtype=float)
    return np.array(["" if cell is None else str(cell) for cell in cells], dtype=object)


def make_columns(what: str, table: Any) -> _core.Columns:
    """From columns by name. Titles may have units, and text is read as a file's cells are."""
    columns: list[tuple[str, Array | list[str]]] = []
    for name, values in _named_arrays(table):
        column = np.asarray(values)
        if np.ma.is_masked(values):
            column = np.where(values.mask, None, column)  # type: ignore[call-overload]
        if column.ndim == 0:
            raise InputError(f"{what}: '{name}' must be one column, not shaped {column.shape}")
        if column.ndim == 1 and column.dtype.kind in "USOc":
            column = _from_objects(column)
        if column.ndim > 1:
            titles = element_titles(name, column.shape[1:])
            cells = numbers(f"{what}: {name}", column).reshape(len(column), len(titles))
            columns += zip(titles, cells.T, strict=True)
        elif column.dtype.kind in "Mm":
            seconds = (column - column.dtype.type(0, "s")) / np.timedelta64(1, "s")
            columns.append((f"{without_unit(name)} [s]", seconds))
        elif column.dtype.kind == "O":
            columns.append((str(name), column.tolist()))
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
