"""States, controls and signals over time, by name."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Arrays
from ._report import Drawn, Report

Array = NDArray[np.float64]
FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Layout:
    """A problem with the names of its columns."""

    problem: _core.Problem
    states: tuple[str, ...]
    controls: tuple[str, ...]
    signals: tuple[str, ...]
    inputs: tuple[Path, ...] = ()  #: the files that a result came from, which it may not replace

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The problem's sensors, then its algebraic unknowns."""
        return tuple(_core.output_names(self.problem))

    @cached_property
    def arrays(self) -> Arrays:
        """The problem's arrays."""
        return Arrays(self.problem, self.states + self.controls + self.signals + self.outputs)

    def having_read(self, reading: _core.Reading) -> "Layout":
        """With more inputs."""
        return replace(self, inputs=(*self.inputs, *files)) if (files := reading.files) else self

    def columns(
        self, trajectories: Sequence[_core.Trajectory], episodes: Iterable[int] = ()
    ) -> _core.Columns:
        """The trajectories as the columns of one file."""
        return _core.to_columns(self.problem, trajectories, list(episodes))


class Trajectory(Drawn):
    """A plan, a log or a demonstration. `trajectory["x"]` is the column of that name.

    An array's name gives all its elements, with the samples along the first axis.
    Arrays are read-only, with a row for each sample, and columns in the problem's order.
    """

    __slots__ = ("_data", "_layout")

    def __init__(self, layout: Layout, data: _core.Trajectory) -> None:
        self._layout, self._data = layout, data

    @property
    def steps(self) -> int:
        """One fewer than the samples."""
        return len(self._data.time) - 1

    @property
    def time(self) -> Array:
        """Seconds since the episode began."""
        return self._data.time

    @property
    def states(self) -> Array:
        """Shaped (steps + 1, states). NaN means not measured."""
        return self._data.states[:, : len(self._layout.states)]

    @property
    def controls(self) -> Array:
        """Shaped (steps, controls): row k is held from sample k to sample k + 1."""
        return self._data.controls

    @property
    def signals(self) -> Array:
        """Shaped (steps + 1, signals)."""
        return self._data.signals

    @property
    def outputs(self) -> Array:
        """Shaped (steps + 1, outputs): sensors, then algebraic unknowns. NaN means not measured."""
        values = self._data.outputs
        shape = self.steps + 1, len(self._layout.outputs)
        return values if values.size else np.broadcast_to(np.nan, shape)

    def __getitem__(self, name: str) -> Array:
        shape, names = self._layout.arrays.select(name)
        if not shape:
            return self._column(names[0])
        return np.stack([self._column(it) for it in names], axis=-1).reshape(-1, *shape)

    def _column(self, name: str) -> Array:
        if name == "t":
            return self.time
        layout = self._layout
        for names, values in (
            (layout.states, self.states),
            (layout.controls, self.controls),
            (layout.signals, self.signals),
            (layout.outputs, self.outputs),
        ):
            if name in names:
                return values[:, names.index(name)]
        if name == "phase" and self._data.phases.size:
            return self._data.phases
        known = ("t", *layout.states, *layout.controls, *layout.signals, *layout.outputs)
        raise KeyError(_core.unknown_name("column", str(name), known))

    def columns(self) -> dict[str, Array]:
        """Columns of equal length, as for `pandas.DataFrame`. The last row's controls are NaN."""
        return dict(self._layout.columns([self._data]).items())

    def save(self, path: FilePath) -> None:
        """Writes it as CSV."""
        _core.save(path, self._layout.columns([self._data]), self._layout.inputs)

    def report(self) -> Report:
        """Its states and controls against their bounds."""
        return Report(_core.draw_trajectory(self._layout.problem, self._data), self._layout.inputs)

    def __repr__(self) -> str:
        return describe(self, "steps")


class Simulation(Trajectory):
    """Controls rolled out, on the model or on a plant."""

    cost: float  #: under the problem
    outcome: str  #: what ended it on a plant
    end: dict[str, Any]  #: the last states, with estimates of those that a plant does not report
    message: str  #: why a rollout on the model is of no use
    violations: dict[str, float]  #: the worst amount of each hard limit that it broke

    def __init__(self, layout: Layout, data: _core.Trajectory, *summary: Any) -> None:
        super().__init__(layout, data)
        self.cost, self.outcome, end, self.message, self.violations = summary
        self.end = layout.arrays.gathered(end)

    def __repr__(self) -> str:
        return describe(self, "steps", "cost")


def describe(thing: Any, *fields: str) -> str:
    """A `repr` of these fields."""
    values = ", ".join(f"{name}={getattr(thing, name)!r}" for name in fields)
    return f"{type(thing).__name__}({values})"
