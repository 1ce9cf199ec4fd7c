"""Starts, signals and logs, from files and from arrays."""

import io
import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._columns import FileTable, make_columns, numbers, without_unit
from ._core import InputError
from ._tables import read_table
from ._trajectory import FilePath, Layout, Trajectory

_Result = TypeVar("_Result")

Table = FilePath | Trajectory | Mapping[str, ArrayLike]
"""A file, a trajectory, or columns by name, such as a dict or a pandas DataFrame."""

Start = Mapping[str, ArrayLike] | ArrayLike | None
"""Values by name, or each state's in order, and then perhaps each signal's."""

Starts = int | Table | Iterable[Start]
"""How many to draw, a table with a row for each, or a list or an array of them."""


@dataclass(frozen=True)
class Logs:
    """Logs with the way to read them, as `--column`, `--window` and `--join` say it."""

    tables: Table | Iterable[Table]
    columns: Mapping[str, str] = field(default_factory=dict)
    window: tuple[float, float] = (-math.inf, math.inf)
    join: bool = False


AnyLogs = Logs | Table | Iterable[Table]
Controls = Logs | Table | Sequence[Table] | ArrayLike


def warn(note: str) -> None:
    """Tells the user what the command line prints as a note."""
    warnings.warn(note, stacklevel=2)


def is_table(given: Any) -> bool:
    """Whether it is one Table."""
    if isinstance(given, np.ndarray):
        return given.dtype.names is not None
    kinds = str | os.PathLike | Trajectory | _core.Columns
    return isinstance(given, kinds) or hasattr(given, "keys")


def columns_of(what: str, table: Any) -> _core.Columns:
    """A Table's columns."""
    if isinstance(table, _core.Columns):
        return table
    if isinstance(table, str | os.PathLike):
        table = read_table(table)
    if isinstance(table, FileTable):
        return table.use()
    if not is_table(table):
        raise InputError(f"{what}: must be a file or columns by name, not {type(table).__name__}")
    return make_columns(what, table.columns() if isinstance(table, Trajectory) else table)


def named_start(layout: Layout, start: Any) -> dict[str, Any]:
    """The values that a Start gives."""
    if start is None:
        return {}
    if hasattr(start, "keys"):
        return layout.arrays.spread(dict(start))
    values = numbers("start", start)
    names = layout.states + layout.signals
    if values.shape not in ((len(layout.states),), (len(names),)):
        raise InputError(f"start: needs a value for each of {layout.states}, not {values.shape}")
    return dict(zip(names, values.tolist(), strict=False))


def start_of(layout: Layout, start: Start) -> _core.Start:
    """A Start, completed from `[starts]`."""
    named = start if type(start) is dict and not layout.arrays else named_start(layout, start)
    try:
        return _core.make_start(layout.problem, named)
    except TypeError:
        raise InputError(f"start: must be numbers by name, not {start!r}") from None


def starts_of(layout: Layout, starts: Any, seed: int = 0) -> list[_core.Start]:
    """Starts as a list."""
    if isinstance(starts, int | np.integer):
        if starts < 0:
            raise InputError(f"starts: cannot draw {starts}")
        return _core.draw_starts(layout.problem, int(starts), seed)
    if isinstance(starts, np.ndarray) and starts.ndim == 2 and starts.size:
        starts = dict(zip(named_start(layout, starts[0]), starts.T, strict=True))
    if is_table(starts):
        return table_of_starts(layout, starts)[0]
    return [start_of(layout, start) for start in starts]


def episode_starts(layout: Layout, starts: Starts, seed: int) -> list[_core.Start]:
    """Starts for a plant. The commands would take none at all as a request to draw some."""
    if not (whole := starts_of(layout, starts, seed)):
        raise InputError("starts: there must be at least 1")
    return whole


def table_of_starts(layout: Layout, table: Table) -> tuple[list[_core.Start], list[str]]:
    """A start for each row, and the states and signals that the table sets."""
    if isinstance(table, Mapping) and not isinstance(table, FileTable):
        # A misspelled name is no spare column here.
        start_of(layout, dict.fromkeys(map(without_unit, table), 1.0))
        given = {}
        for title, values in table.items():
            name = without_unit(title)
            unit = str(title).removeprefix(name)
            for element, column in layout.arrays.spread({name: values}, rows=True).items():
                given[element + unit] = numbers(title, column)
        rows = max((values.size for values in given.values()), default=1)
        table = {name: it if it.ndim else np.full(rows, it) for name, it in given.items()}
    return noted(*_core.read_starts(layout.problem, columns_of("starts", table)))


def controls_of(layout: Layout, controls: Any) -> list[_core.Log]:
    """Logs of controls, or an array of them with a row for each step."""
    first = controls[0] if isinstance(controls, list | tuple) and controls else controls
    if not is_table(first) and not isinstance(controls, Logs):
        rows = numbers("controls", controls)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.shape[1:] != (len(layout.controls),):
            raise InputError(f"controls: needs rows of {layout.controls}, not {rows.shape}")
        controls = dict(zip(layout.controls, rows.T, strict=True))
    return logs_of(layout, controls, only_controls=True)


def signals_of(layout: Layout, signals: Table | None) -> _core.SignalSeries:
    """Signals over time, or none."""
    if signals is None:
        return _core.SignalSeries()
    return _core.SignalSeries(layout.problem, columns_of("signals", signals))


def with_signals_read(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with their files of signals and of a guess read, which a worker may not have."""
    tables = (key for key in ("signals", "guess") if options.get(key) is not None)
    return {**options, **{key: columns_of(key, options[key]) for key in tables}}


def files_of(logs: Logs) -> list[_core.Columns]:
    """The columns of each of the logs."""
    tables: Any = logs.tables
    if (
        is_table(tables)
        or isinstance(tables, bytes | io.IOBase)
        or not isinstance(tables, Iterable)
    ):
        tables = [tables]
    return [columns_of(f"log {index}", table) for index, table in enumerate(tables)]


def _opened(given: AnyLogs, only_controls: bool) -> tuple[list[_core.Columns], _core.LogOptions]:
    logs = given if isinstance(given, Logs) else Logs(given)
    computed = [f"{name}={expression}" for name, expression in logs.columns.items()]
    return files_of(logs), _core.LogOptions(computed, logs.window, logs.join, only_controls)


def noted(result: _Result, notes: list[str]) -> _Result:
    """The result, once the user has heard the notes on it."""
    for note in notes:
        warn(note)
    return result


def logs_of(layout: Layout, given: AnyLogs, *, only_controls: bool = False) -> list[_core.Log]:
    """Logs as episodes at the problem's `dt`."""
    return noted(*_core.make_logs(layout.problem, *_opened(given, only_controls)))


def demonstrations_of(layout: Layout, given: AnyLogs, signals: Table | None) -> list[_core.Log]:
    """Logs as `imitate` takes them."""
    series = signals_of(layout, signals)
    return noted(*_core.make_demonstrations(layout.problem, *_opened(given, False), series))
