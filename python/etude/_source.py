"""What problems and experience both do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _inputs
from ._control import Controller, ControlOptions, Run, Runs
from ._core import InputError
from ._executors import run_in_shares
from ._inputs import AnyLogs, Controls, Start, Starts, Table
from ._plans import Plan, Plans, Sensitivities
from ._plants import AnyPlant, open_plant
from ._report import Drawn, Report
from ._signals import driving
from ._trajectory import Array, FilePath, Layout, Simulation, Trajectory

_Runs = TypeVar("_Runs")
_DEFAULTS = _core.Request({})


class Origin(NamedTuple):
    """How a source came about. Its copies inherit that."""

    settings: Mapping[str, float] = {}
    inputs: tuple[Path, ...] = ()  #: every file that was read
    file: Path | None = None  #: the problem's own among them


class SolveOptions(TypedDict, total=False):
    """The flags of `etude solve`."""

    gains: bool
    guess: Table | None
    signals: Table | None
    tolerance: float
    max_iterations: int
    time_limit: float


class SimulateOptions(TypedDict, total=False):
    """The flags of `etude simulate`."""

    plant: AnyPlant | None
    signals: Table | None
    seed: int
    warm_up: float | None


class ScoreOptions(TypedDict, total=False):
    """The flags of `etude score`, besides `ahead`."""

    free_run: bool
    warm_up: float | None


def checked(options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    """Keyword arguments, each of which the TypedDict `known` has."""
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(_core.unknown_name("option", name, list(known.__annotations__)))
    return dict(options)


def _keeping_runs(call: Callable[..., None], make: Callable[..., _Runs], on_plant: bool) -> _Runs:
    """`make` of what `call` hands to its argument. What it then raises has that as `runs`."""
    kept: list[_Runs] = []
    try:
        with driving() if on_plant else nullcontext():
            call(lambda *measured: kept.append(make(*measured)))
    except BaseException as error:
        vars(error)["runs"] = kept[0] if kept else []
        raise
    return kept[0]


class Source(Drawn):
    """A problem, or experience, which plans with what it has learned. Threads may share one."""

    def __init__(self, given: FilePath | _core.Problem, origin: Origin) -> None:
        self._session = session = _core.Session(given, list(origin.settings.items()))
        self._given = given if isinstance(given, _core.Problem) else Path(given).absolute()
        self._origin = origin
        facts = session.problem.describe()
        self.name: str = facts["name"]
        self.states: tuple[str, ...] = tuple(facts["states"])
        self.controls: tuple[str, ...] = tuple(facts["controls"])
        self.signals: tuple[str, ...] = tuple(facts["signals"])
        self._layout = Layout(
            session.problem, self.states, self.controls, self.signals, origin.inputs
        )
        self.outputs: tuple[str, ...] = self._layout.outputs
        gathered = self._layout.arrays.gathered
        self.parameters: Mapping[str, Any] = MappingProxyType(gathered(facts["parameters"]))
        self.weights: Mapping[str, float] = MappingProxyType(facts["weights"])
        self.bounds: Mapping[str, tuple[Any, Any]] = MappingProxyType(gathered(facts["bounds"]))
        self.steps: int = facts["steps"]
        self.dt: float = facts["dt"]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._given, self._origin)

    def with_values(
        self, values: Mapping[str, ArrayLike] | None = None, /, **more: ArrayLike
    ) -> Self:
        """A copy with other parameters, signals or cost weights, as `--set` gives."""
        settings = {
            **self._origin.settings,
            **self._layout.arrays.spread({**(values or {}), **more}),
        }
        numbers = {name: float(value) for name, value in settings.items()}
        return type(self)(self._given, self._origin._replace(settings=numbers))

    def draw_starts(self, count: int, *, seed: int = 0) -> Array:
        """Random starts from `[starts]`: a row for each, of the states and then the signals."""
        starts = _inputs.starts_of(self._layout, count, seed)
        return np.array([[*start.states[: len(self.states)], *start.signals] for start in starts])

    def _request(self, options: Mapping[str, Any]) -> tuple[Layout, _core.Request]:
        if not options:
            return self._layout, _DEFAULTS
        given = checked(options, SolveOptions)
        if given.get("signals") is None and given.get("guess") is None:
            return self._layout, _core.Request(given)
        with _core.Reading() as reading:
            given["signals"] = _inputs.signals_of(self._layout, given.get("signals"))
            if given.get("guess") is not None:
                columns = _inputs.columns_of("guess", given["guess"])
                given["guess"] = _core.read_guess(self._layout.problem, columns)
        return self._layout.having_read(reading), _core.Request(given)

    def solve(self, start: Start = None, **options: Unpack[SolveOptions]) -> Plan:
        """The best plan from a start. What the start leaves out is as `[starts]` says."""
        layout, request = self._request(options) if options else (self._layout, _DEFAULTS)
        return Plan(layout, self._session.solve(_inputs.start_of(layout, start), request))

    def solve_all(
        self,
        starts: Starts,
        *,
        seed: int = 0,
        executor: Executor | None = None,
        **options: Unpack[SolveOptions],
    ) -> Plans:
        """The best plan from each start, on all cores or else on the executor."""
        with _core.Reading() as reading:
            whole = _inputs.starts_of(self._layout, starts, seed)
            work = partial(self._plans, _inputs.with_signals_read(options))
        layout = self._layout.having_read(reading)
        if executor is None:
            return Plans(layout, work(whole))
        work([])  # so that a fault in the options is raised here, and not by each worker
        return Plans(layout, run_in_shares(executor, work, whole))

    def _plans(self, options: Mapping[str, Any], starts: list[_core.Start]) -> list[_core.Plan]:
        return self._session.solve_all(starts, self._request(options)[1])

    def sensitivities(
        self, start: Start = None, along: Iterable[str] = (), **options: Unpack[SolveOptions]
    ) -> Sensitivities:
        """The best plan's derivatives along starts, parameters and weights: by default, all."""
        layout, request = self._request(options)
        whole = _inputs.start_of(layout, start)
        names = layout.arrays.elements(along)
        plan, names, changes = self._session.sensitivities(whole, names, request)
        by_name = {n: Trajectory(layout, c) for n, c in zip(names, changes, strict=True)}
        return Sensitivities(Plan(layout, plan), by_name)

    def trace(
        self, start: Start = None, **options: Unpack[SolveOptions]
    ) -> tuple[Plan, dict[str, Array]]:
        """The same as `solve`, with the columns of the log that `--verbose` shows."""
        layout, request = self._request(options)
        whole = _inputs.start_of(layout, start)
        plan, rows = self._session.trace(whole, request)
        names = "cost", "violation", "optimality", "barrier", "step", "regularisation"
        columns = np.reshape(rows, (-1, len(names))).T
        return Plan(layout, plan), dict(zip(names, columns, strict=True))

    def simulate(
        self, controls: Controls, start: Start = None, **options: Unpack[SimulateOptions]
    ) -> Simulation:
        """Rolls out a plan, a table of controls or an array of them, on the model or on a plant.

        What `start` leaves out is as in the table's first row, or else as `[starts]` says. With
        `warm_up`, the table's measurements over so many seconds set the state.
        """
        return self._simulate(controls, start, None, options, only_one=True)[0]

    def simulate_all(
        self,
        controls: Controls | Plans,
        start: Start = None,
        *,
        starts: Table | None = None,
        **options: Unpack[SimulateOptions],
    ) -> list[Simulation]:
        """The same for each usable plan of many, each episode of a table, or each of `starts`.

        If the plant raises, or on Ctrl-C, the exception's `runs` holds what was measured.
        """
        if start is not None and starts is not None:
            raise InputError("start: cannot be given together with starts")
        return self._simulate(controls, start, starts, options, only_one=False)

    def _simulate(
        self, controls: Any, start: Start, starts: Any, options: Any, only_one: bool
    ) -> list[Simulation]:
        plant, signals, seed = map(
            checked(options, SimulateOptions).get, ("plant", "signals", "seed")
        )
        layout = self._layout
        table = controls._columns() if isinstance(controls, Plans) else controls
        with _core.Reading() as reading:
            logs, series = _inputs.controls_of(layout, table), _inputs.signals_of(layout, signals)
            if only_one and len(logs) != 1:
                raise InputError(f"controls: holds {len(logs)} episodes; simulate_all takes many")
            if starts is None:
                named = _inputs.named_start(layout, start)
                given = [_inputs.start_of(layout, named)], list(named)
            else:
                given = _inputs.table_of_starts(layout, starts)
            opened = None if plant is None else open_plant(layout.problem, plant, seed or 0)[0]
        layout = layout.having_read(reading)
        return _keeping_runs(
            partial(self._session.simulate, logs, *given, series, opened, options.get("warm_up")),
            lambda runs: [Simulation(layout, *run) for run in runs],
            on_plant=opened is not None,
        )

    def score(
        self, logs: AnyLogs, ahead: float | None = None, **options: Unpack[ScoreOptions]
    ) -> dict[str, Any]:
        """RMS errors of states and outputs, `ahead` seconds from each sample or in a free run."""
        how = {"ahead": ahead, **checked(options, ScoreOptions)}
        rms = self._session.score(_inputs.logs_of(self._layout, logs), how).tolist()
        return self._layout.arrays.gathered(dict(zip(self.states + self.outputs, rms, strict=True)))

    def score_report(
        self, logs: AnyLogs, ahead: float | None = None, **options: Unpack[ScoreOptions]
    ) -> Report:
        """Those predictions beside the logs."""
        with _core.Reading() as reading:
            episodes = _inputs.logs_of(self._layout, logs)
        how = {"ahead": ahead, **checked(options, ScoreOptions)}
        drawing = _core.draw_score(self._session, episodes, how)
        return Report(drawing, self._layout.having_read(reading).inputs)

    def _served(self, signals: Table | None, options: Mapping[str, Any]) -> _core.Served:
        series = _inputs.signals_of(self._layout, signals)
        return _core.Served(self._session, checked(options, ControlOptions), series)

    def controller(
        self, *, signals: Table | None = None, **options: Unpack[ControlOptions]
    ) -> Controller:
        """The controller for your own loop, as `etude serve` is."""
        return Controller(self._layout, self._served(signals, options))

    def mpc(
        self,
        plant: AnyPlant,
        starts: Starts = 1,
        *,
        steps: int | None = None,
        seed: int = 0,
        signals: Table | None = None,
        **options: Unpack[ControlOptions],
    ) -> Runs:
        """Controls the plant for an episode from each start. A number draws that many.

        If the plant raises, or on Ctrl-C, the exception's `runs` holds what was measured.
        """
        with _core.Reading() as reading:
            served = self._served(signals, options)
            whole = _inputs.episode_starts(self._layout, starts, seed)
            opened, origin = open_plant(self._layout.problem, plant, seed)
        layout = self._layout.having_read(reading)
        return _keeping_runs(
            partial(served.mpc, opened, {"starts": whole, "steps": steps, "origin": origin}),
            lambda runs, drawing: Runs(layout, [Run(layout, *run) for run in runs], drawing),
            on_plant=True,
        )

    def export(
        self,
        folder: FilePath,
        *,
        name: str = "etude",
        precision: Literal["double", "single"] = "double",
        constant: str | Sequence[str] = (),
        **options: Unpack[ControlOptions],
    ) -> int:
        """Writes the controller as source code, and gives the bytes of memory that it needs."""
        constants = [constant] if isinstance(constant, str) else list(constant)
        memory_bytes, kept = _core.export(
            self._session, folder, name, precision, constants, checked(options, ControlOptions)
        )
        return _inputs.noted(memory_bytes, [f"kept your edits to {file}" for file in kept])

    def report(self) -> Report:
        """The problem as it was read, or all that the experience holds."""
        return Report(_core.draw_source(self._session), self._layout.inputs)
