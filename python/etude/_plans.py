"""What the solver gives."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from . import _core
from ._report import Drawn, Report
from ._trajectory import Array, FilePath, Layout, Trajectory, describe


class Plan(Trajectory):
    """The best plan from one start. A failed solve raises nothing: look at `status` or `usable`."""

    __slots__ = ("_plan",)

    def __init__(self, layout: Layout, plan: _core.Plan) -> None:
        self._layout, self._data, self._plan = layout, plan.trajectory, plan

    @property
    def status(self) -> str:
        """`converged`, `adapted`, or the cause of failure, as the command line has it."""
        return self._plan.status

    @property
    def usable(self) -> bool:
        """Whether it obeys the dynamics and every hard constraint."""
        return self._plan.usable

    @property
    def cost(self) -> float:
        """With the penalties of soft constraints."""
        return self._plan.cost

    @property
    def iterations(self) -> int:
        """Of the solver."""
        return self._plan.iterations

    @property
    def violation(self) -> float:
        """The largest of the dynamics and the hard constraints, in the problem's units."""
        return self._plan.violation

    @property
    def seconds(self) -> float:
        """Of the computation alone."""
        return self._plan.seconds

    @property
    def message(self) -> str:
        """Why it did not converge."""
        return self._plan.message

    @property
    def uncertainty(self) -> dict[str, Array]:
        """From experience: how far each state may be off at each sample, as half a 95% band.

        With `gains`, that is under their feedback. It is empty until there is an episode.
        """
        band = self._plan.uncertainty
        return dict(zip(self._layout.states, band.T, strict=True)) if band.size else {}

    @property
    def first_guess(self) -> str:
        """The one that the plan came from: `given`, unless another guess did better."""
        return self._plan.first_guess

    @property
    def gain_states(self) -> tuple[str, ...]:
        """What the last axis of `gains` is over. `u_prev_2` is `u` as sent two steps before."""
        return (*self._layout.states, *self._plan.hidden_names)

    @property
    def hidden_states(self) -> Array:
        """Those that delays, `slew` or a learned model add: shaped (steps + 1, hidden states)."""
        return self._data.states[:, len(self._layout.states) :]

    @property
    def gains(self) -> Array | None:
        """If asked for, du/dx: shaped (steps, controls, states + hidden states)."""
        gains = self._plan.gains
        return gains.reshape(*self.controls.shape, -1) if gains.size else None

    def save(self, path: FilePath) -> None:
        """Writes it as CSV, with any gains. Raises Error unless it is usable."""
        if not self.usable:
            raise _core.Error(f"the plan is not usable: {self.message}")
        columns = _core.plan_columns(self._layout.problem, [self._plan], [])
        _core.save(path, columns, self._layout.inputs)

    def report(self) -> Report:
        """Its states, controls and costs."""
        return Report(_core.draw_plans(self._layout.problem, [self._plan]), self._layout.inputs)

    def __repr__(self) -> str:
        return describe(
            self, "status", "cost", "iterations", *(["message"] if self.message else [])
        )


class Plans(list[Plan], Drawn):
    """A plan for each start, in order."""

    def __init__(self, layout: Layout, plans: Iterable[_core.Plan]) -> None:
        super().__init__(Plan(layout, plan) for plan in plans)
        self._layout = layout

    @property
    def costs(self) -> Array:
        """Of each plan, or NaN if it is not usable."""
        return np.array([plan.cost if plan.usable else np.nan for plan in self])

    def stack(self, name: str) -> Array:
        """A column of every plan, with a row for each."""
        return np.array([plan[name] for plan in self])

    def _columns(self) -> _core.Columns:
        usable = {index: plan._plan for index, plan in enumerate(self) if plan.usable}
        if not usable:
            raise _core.Error("no plan is usable")
        return _core.plan_columns(self._layout.problem, list(usable.values()), list(usable))

    def save(self, path: FilePath) -> None:
        """Writes the usable plans as CSV, with each start's index as its `episode`."""
        _core.save(path, self._columns(), self._layout.inputs)

    def report(self) -> Report:
        """Their states, controls and costs."""
        drawing = _core.draw_plans(self._layout.problem, [plan._plan for plan in self])
        return Report(drawing, self._layout.inputs)

    def __repr__(self) -> str:
        counts = Counter(plan.status for plan in self)
        return f"Plans({', '.join(f'{count} {status}' for status, count in counts.items())})"


@dataclass(frozen=True)
class Sensitivities:
    """A plan's derivatives. `sensitivities["mass"]["x"]` is dx/dmass at each step."""

    plan: Plan
    changes: dict[str, Trajectory] = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        """The states whose start, and the parameters and weights, that it is taken along."""
        return tuple(self.changes)

    @property
    def states(self) -> Array:
        """Shaped (steps + 1, states, names)."""
        return np.stack([change.states for change in self.changes.values()], axis=-1)

    @property
    def controls(self) -> Array:
        """Shaped (steps, controls, names)."""
        return np.stack([change.controls for change in self.changes.values()], axis=-1)

    def __getitem__(self, name: str) -> Trajectory:
        return self.changes[name]
