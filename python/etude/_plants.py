"""What stands in for the real system."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from . import _core
from ._arrays import Arrays
from ._trajectory import FilePath


class Plant(Protocol):
    """Any object with these two methods. Each gives states and signals by name.

    A reply with `"stop": "outcome"` ends the episode. If there is a method
    `end(outcome, controls)`, it gets the `[safe]` controls whenever an episode ends. The
    controls are due within `dt`, unless it is a simulation, and says so with `waits = True`.
    """

    def reset(self, start: dict[str, Any], /) -> Mapping[str, Any]:
        """Begins an episode at `start`, or as near as it can."""

    def step(self, controls: dict[str, Any], /) -> Mapping[str, Any]:
        """Holds the controls for one step of the problem's `dt`."""


class SimulatedPlant:
    """A plant file, or its tables as a dict.

    With `randomise`, its parameters that have a range are drawn anew for each episode.
    """

    def __init__(
        self, given: FilePath | Mapping[str, Any] | _core.Problem, *, randomise: bool = False
    ) -> None:
        self.name = "plant"
        with _core.Reading() as reading:
            if isinstance(given, Mapping):
                given = problem_from_tables(given, plant=True)
            elif not isinstance(given, _core.Problem):
                self.name, given = _core.plant_origin(given), _core.load_plant(given)
        self._problem, self._inputs = given, reading.files
        self.randomise = randomise


@dataclass(frozen=True)
class ProcessPlant:
    """A shell command that speaks JSON lines, as `--plant-command` takes it."""

    command: str = field(repr=False)  # it may hold a password
    timeout: float = 10.0


class UnwiredPlant(ABC):
    """A plant that must know the problem before it can run."""

    @abstractmethod
    def wired(self, problem: _core.Problem) -> Plant:
        """The plant for that problem. It takes and gives arrays as their elements."""


AnyPlant = FilePath | Mapping[str, Any] | SimulatedPlant | ProcessPlant | UnwiredPlant | Plant


class _WholeArrays:
    """A plant that takes and gives each array by its name."""

    def __init__(self, plant: Any, arrays: Arrays) -> None:
        self._plant, self._arrays = plant, arrays
        self.waits = getattr(plant, "waits", False)

    def _elements(self, reply: Any) -> Any:
        try:
            return self._arrays.spread(dict(reply), exact=True) if hasattr(reply, "keys") else reply
        except _core.InputError as error:
            raise _core.PlantError(f"the plant's {error}") from None

    def reset(self, start: dict[str, float]) -> Any:
        return self._elements(self._plant.reset(self._arrays.gathered(start)))

    def step(self, controls: dict[str, float]) -> Any:
        return self._elements(self._plant.step(self._arrays.gathered(controls)))

    def end(self, outcome: str, controls: dict[str, float]) -> None:
        if hasattr(self._plant, "end"):
            self._plant.end(outcome, self._arrays.gathered(controls))


def problem_from_tables(tables: Mapping[str, Any], *, plant: bool = False) -> _core.Problem:
    """The tables of a file, whose expressions may be CasADi's."""
    if _holds_casadi(tables):
        from ._casadi import as_text

        tables = as_text(tables)
    return _core.build_problem(dict(tables), plant)


def _holds_casadi(value: Any, depth: int = 0) -> bool:
    if isinstance(value, Mapping | list | tuple) and depth < 16:
        items = value.values() if isinstance(value, Mapping) else value
        return any(_holds_casadi(item, depth + 1) for item in items)
    return type(value).__module__.startswith("casadi")


def loaded(plant: AnyPlant) -> SimulatedPlant | ProcessPlant | UnwiredPlant | Plant:
    """The plant with any file read, so that it can travel."""
    return SimulatedPlant(plant) if isinstance(plant, str | os.PathLike | Mapping) else plant


def open_plant(problem: _core.Problem, given: AnyPlant, seed: int) -> tuple[_core.Plant, str]:
    """The plant wired to a problem, and its name among episodes."""
    plant = loaded(given)
    if isinstance(plant, SimulatedPlant):
        for file in plant._inputs:
            _core.note_input(file)
        return _core.simulated_plant(problem, plant._problem, seed, plant.randomise), plant.name
    if isinstance(plant, ProcessPlant):
        return _core.process_plant(problem, plant.command, plant.timeout), _core.plant_origin("")
    if isinstance(plant, UnwiredPlant):
        return _core.object_plant(problem, plant.wired(problem)), type(plant).__name__
    if hasattr(plant, "action_space"):
        raise _core.InputError("plant: wrap a Gymnasium environment in etude.gym.GymPlant")
    if not (hasattr(plant, "reset") and hasattr(plant, "step")):
        raise _core.InputError(f"plant: needs reset() and step(), which {plant!r} lacks")
    arrays = Arrays(problem)
    wired = _WholeArrays(plant, arrays) if arrays else plant
    return _core.object_plant(problem, wired), type(plant).__name__
