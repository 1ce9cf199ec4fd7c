"""A problem, and experience of it. Each gives the other."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _inputs
from ._arrays import Shape
from ._executors import run_in_shares
from ._imitation import ImitateOptions, Imitation, imitate_each
from ._inputs import AnyLogs, Starts, Table
from ._plants import AnyPlant, SimulatedPlant, loaded, open_plant, problem_from_tables
from ._practice import Episode, Estimate, PrepareOptions, episode_of
from ._signals import driving
from ._source import Origin, Source, checked
from ._trajectory import FilePath, Trajectory, describe


class Problem(Source):
    """A problem file, or its tables as a dict, where an expression is text or CasADi's SX."""

    def __init__(
        self, given: FilePath | Mapping[str, Any] | _core.Problem, _origin: Origin | None = None
    ) -> None:
        file = None
        with _core.Reading() as reading:
            if isinstance(given, Mapping):
                given = problem_from_tables(given)
            elif not isinstance(given, _core.Problem):
                given = _core.load_problem(given)
                file = reading.files[0]
        super().__init__(given, _origin or Origin({}, tuple(reading.files), file))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """From the text of a problem file."""
        with _core.Reading() as reading:
            parsed = _core.parse_problem(text)
        return cls(parsed, Origin({}, tuple(reading.files)))

    @classmethod
    def from_casadi(
        cls,
        dynamics: Any,
        states: Any,
        controls: Any,
        parameters: Any = (),
        values: Iterable[Any] = (),
        **tables: Any,
    ) -> Self:
        """From a model in CasADi's SX or MX, with the file's other `tables` as keywords.

        `dynamics` is a vector, or a Function of (x, u) or (x, u, p). So is any cost or rule among
        the tables, but that a terminal one is a Function of (x) or (x, p). `states`, `controls`
        and `parameters` are symbols, or symbols by name, or for Functions just names. `values` has
        an entry of `[parameters]` for each parameter, and those named under `signals` are signals.
        Any other symbol stands for its name, such as `t` or an unknown of `algebraic`. A Function
        takes those unknowns as its last input.
        """
        from . import _casadi

        variables = _casadi.Variables(states, controls, parameters, tables.get("algebraic", {}))
        return cls(_casadi.tables_of(variables, dynamics, list(values), tables))

    def to_toml(self) -> str:
        """A problem file that stands alone and reads back exactly."""
        return self._layout.problem.to_toml()

    def save(self, path: FilePath) -> None:
        """Writes the problem file. Of the files that it came from, it may replace only its own."""
        others = [file for file in self._origin.inputs if file != self._origin.file]
        _core.save(path, self.to_toml(), others)

    def prepare(
        self, path: FilePath, *, executor: Executor | None = None, **options: Unpack[PrepareOptions]
    ) -> "Experience":
        """Makes a new experience file. An executor solves its nominal trajectories."""
        given = checked(options, PrepareOptions)
        given["start_weights"] = list(
            self._layout.arrays.spread(options.get("start_weights", {})).items()
        )
        if executor is not None:
            given["solve"] = partial(run_in_shares, executor, partial(self._plans, {}))
        if unsolved := _core.prepare(self._layout.problem, path, given):
            _inputs.warn(f"{unsolved} starts had no usable plan, and were left out")
        return Experience(path, self._origin._replace(settings={}))

    def imitate(
        self,
        demonstrations: AnyLogs,
        *,
        executor: Executor | None = None,
        **options: Unpack[ImitateOptions],
    ) -> Imitation[Self]:
        """Learns cost weights, or what `learn` names, from demonstrations."""
        return self.imitate_each([demonstrations], executor=executor, **options)[0]

    def imitate_each(
        self,
        groups: Iterable[AnyLogs],
        *,
        executor: Executor | None = None,
        **options: Unpack[ImitateOptions],
    ) -> list[Imitation[Self]]:
        """A fit for each group of demonstrations, such as one person's. Each is one task."""
        return imitate_each(self, groups, executor, checked(options, ImitateOptions))

    def __repr__(self) -> str:
        return describe(self, "name", "states", "controls", "steps")


def _array_estimate(elements: list[Estimate], shape: Shape) -> Estimate:
    """An element that was not fitted has its value for both ends of its interval."""
    values: Any = np.reshape([it.value for it in elements], shape)
    spans = [it.interval or (it.value, it.value) for it in elements]
    low: Any
    high: Any
    low, high = np.transpose(spans).reshape(2, *shape)
    return Estimate(values, (low, high) if any(it.interval for it in elements) else None)


class Experience(Source):
    """An experience file, which `Problem.prepare` makes. It pickles as its path."""

    def __init__(self, path: FilePath, _origin: Origin | None = None) -> None:
        self.path = Path(path).absolute()
        super().__init__(path, _origin or Origin())
        self.method, self.trajectories = _core.method_and_size(self._session)

    @property
    def problem(self) -> Problem:
        """The problem that it was prepared from, with nothing learned."""
        return Problem(self._layout.problem, self._origin)

    @property
    def learned(self) -> Problem:
        """The problem with the model that has been learned so far."""
        return Problem(self._session.learned_problem(), self._origin._replace(settings={}))

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The parameters as they have been fitted: each array, and each of its elements."""
        found = _core.findings(self._session)
        spans = {name: tuple(span) for name, span in found["intervals"].items()}
        each = {name: Estimate(it, spans.get(name)) for name, it in found["parameters"].items()}
        return each | self._layout.arrays.gathered(each, _array_estimate)

    @property
    def findings(self) -> dict[str, str]:
        """What else `etude check` says of it."""
        return dict(_core.findings(self._session)["notes"])

    @property
    def episodes(self) -> list[Episode]:
        """Every real episode, in order."""
        return [episode_of(row) for row in _core.episodes(self._session)]

    def log(self, number: int) -> Trajectory:
        """An episode as it was measured."""
        return Trajectory(self._layout, _core.episode_log(self._session, number))

    def save_episodes(self, path: FilePath) -> None:
        """Writes every episode as CSV."""
        columns = _core.episode_columns(self._session, [it.number for it in self.episodes])
        _core.save(path, columns, self._layout.inputs)

    def remove(self, *numbers: int) -> None:
        """Removes episodes, all or none, and learns anew from the rest."""
        _core.remove_episodes(self._session, numbers)

    def record(self, logs: AnyLogs) -> list[Episode]:
        """Stores real episodes, learns from them, and gives those that were new."""
        episodes = _inputs.logs_of(self._layout, logs)
        added = _inputs.noted(*_core.record(self._session, episodes))
        return [episode_of(row) for row in added]

    def practice(
        self,
        plant: AnyPlant,
        episodes: int,
        *,
        starts: Starts | None = None,
        open_loop: bool = False,
        max_change: Mapping[str, ArrayLike] | None = None,
        lookahead: float | None = None,
        budget: float | None = None,
        signals: Table | None = None,
        seed: int = 0,
        on_episode: Callable[[Episode], object] | None = None,
    ) -> list[Episode]:
        """Plans, runs and records episodes, from `starts` in turn or else from drawn ones.

        `on_episode` hears of each once it is stored. If the plant raises, or on Ctrl-C, what was
        measured is stored first.
        """
        layout, plant = self._layout, loaded(plant)
        options: dict[str, Any] = {
            "episodes": episodes,
            "open_loop": open_loop,
            "lookahead": lookahead,
            "budget": budget,
            "seed": seed,
            "starts": [] if starts is None else _inputs.episode_starts(layout, starts, seed),
            "signals": _inputs.signals_of(layout, signals),
            "max_change": list(layout.arrays.spread(max_change or {}).items()),
            "simulated": isinstance(plant, SimulatedPlant),
            "note": _inputs.warn,
        }
        opened, options["origin"] = open_plant(layout.problem, plant, seed)
        done: list[Episode] = []

        def report(row: dict[str, Any], seconds: float) -> None:
            done.append(episode_of(row, seconds))
            if on_episode is not None:
                on_episode(done[-1])

        with driving():
            _core.practice(self._session, opened, options, report)
        return done

    def __repr__(self) -> str:
        return f"Experience('{self.path}', method={self.method!r}, episodes={len(self.episodes)})"
