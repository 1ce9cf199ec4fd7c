"""Control in closed loop."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from numpy.typing import ArrayLike

from . import _core
from ._report import Drawn, Report
from ._trajectory import Array, FilePath, Layout, Trajectory, describe


class ControlOptions(TypedDict, total=False):
    """The flags of `etude mpc`, `serve` and `export`. Times are in seconds."""

    method: Literal["auto", "frozen"]
    lookahead: float | None
    budget: float | None
    reaction: float | None
    escape: float | None
    adapt: bool
    max_silence: float | None
    foresight: float | None


class Reply(NamedTuple):
    """What `etude serve` answers to a step."""

    controls: dict[str, Any]
    status: str
    seconds: float
    intervened: bool | None
    stop: str
    relaxed: list[str]
    breached: list[str]
    #: If it was asked for: `t`, each state and control over it, and `gains[control][state]`.
    plan: dict[str, Any] | None = None


class Controller:
    """A controller for your own loop. As a context manager, it ends its last episode."""

    def __init__(self, layout: Layout, served: _core.Served) -> None:
        self._layout, self._served = layout, served
        served.serve()

    @property
    def safe(self) -> dict[str, Any]:
        """The `[safe]` controls: send them if `step` raises, and when you stop."""
        controls = zip(self._layout.controls, self._served.safe_controls(), strict=True)
        return self._layout.arrays.gathered(dict(controls))

    @property
    def overruns(self) -> int:
        """How many steps have taken longer than `dt`."""
        return self._served.overruns()

    def step(
        self,
        observed: Mapping[str, ArrayLike | None],
        *,
        t: float | None = None,
        reset: bool = False,
        request: Mapping[str, ArrayLike] | None = None,
        applied: Mapping[str, ArrayLike] | None = None,
        set: Mapping[str, ArrayLike] | None = None,
        plan: bool = False,
    ) -> Reply:
        """The controls for now. `t` defaults to one step on, and `reset` begins an episode.

        A signal may be a list: its present value, then its future at steps of `dt`. With a
        `request`, the controls are the safe ones nearest to it. `applied` gives the controls in
        force, where they are not the last reply's: at a takeover, or after an override. `set`
        changes parameters or weights from this step on, and `plan` asks for the predicted plan. A
        step that raises InputError leaves no trace.
        """
        arrays = self._layout.arrays
        controls, *rest, expected = self._served.step(
            arrays.spread(observed, rows=True, exact=True),
            t,
            reset,
            None if request is None else arrays.spread(request),
            arrays.spread(applied or {}),
            arrays.spread(set) if set else {},
            plan,
        )
        planned = None if expected is None else self._named(*expected)
        return Reply._make((arrays.gathered(controls), *rest, planned))

    def _named(self, t: Array, states: Array, controls: Array, gains: Array) -> dict[str, Any]:
        layout = self._layout
        names = layout.states[: states.shape[1]]
        return {
            "t": t.tolist(),
            **dict(zip(names, states.T.tolist(), strict=True)),
            **dict(zip(layout.controls, controls.T.tolist(), strict=True)),
            "gains": {
                control: dict(zip(names, row, strict=True))
                for control, row in zip(layout.controls, gains.tolist(), strict=True)
            },
        }

    def finish(self) -> None:
        """Ends the episode. If the controller adapts on experience, it is stored and learned from.

        A reset does that too, but on another thread, and does not wait for what is learned.
        """
        self._served.finish("finished")

    def __enter__(self) -> "Controller":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._served.finish("interrupted" if raised else "finished")


class Run(Trajectory):
    """An episode under MPC: what was observed and commanded."""

    outcome: str  #: a stop's name, `finished` or `diverged`
    cost: float
    seconds: Array  #: of each step's computation
    iterations: int
    relaxed_steps: int  #: at which the task could not be met
    unconverged_steps: int
    failed_steps: int  #: at which there was no plan, and the `[safe]` controls went out
    relaxed: set[str]  #: the constraints that gave way
    breached: set[str]  #: the signals that broke their limits
    violations: dict[str, float]  #: each hard bound or constraint that it broke, and by how much
    overruns: int  #: steps that kept a real plant waiting for longer than `dt`

    def __init__(self, layout: Layout, data: _core.Trajectory, fields: dict[str, Any]) -> None:
        super().__init__(layout, data)
        vars(self).update(fields)

    def __repr__(self) -> str:
        return describe(self, "outcome", "cost", "steps")


class Runs(list[Run], Drawn):
    """The episodes of `mpc`, in order."""

    def __init__(self, layout: Layout, runs: list[Run], drawing: _core.Drawing) -> None:
        super().__init__(runs)
        self._layout, self._drawing = layout, drawing

    @property
    def outcomes(self) -> Counter[str]:
        """How often each outcome came."""
        return Counter(run.outcome for run in self)

    def save(self, path: FilePath) -> None:
        """Writes the episodes as CSV."""
        columns = self._layout.columns([run._data for run in self], range(len(self)))
        _core.save(path, columns, self._layout.inputs)

    def report(self) -> Report:
        """Their paths, states, controls and step times."""
        return Report(self._drawing, self._layout.inputs)

    def __repr__(self) -> str:
        return f"Runs({', '.join(f'{count} {name}' for name, count in self.outcomes.items())})"
