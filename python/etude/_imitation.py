"""Learning from demonstrations."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypedDict, TypeVar

from . import _core, _inputs
from ._executors import run_all
from ._inputs import AnyLogs, Logs, Table
from ._report import Drawn, Report
from ._source import Origin, Source
from ._trajectory import Array

_Problem = TypeVar("_Problem", bound=Source)


class ImitateOptions(TypedDict, total=False):
    """The flags of `etude imitate`."""

    learn: Sequence[str]
    method: Literal["auto", "sgd"]
    ends: Literal["free", "fixed"]
    steps: int
    seed: int
    signals: Table | None


@dataclass(frozen=True)
class Imitation(Drawn, Generic[_Problem]):
    """The weights or parameters under which the demonstrations are best plans."""

    learned: dict[str, Any]
    intervals: dict[str, tuple[Any, Any]]  #: 95%
    unidentifiable: list[str]  #: their values are only one choice of many that fit
    loss: float
    converged: bool
    incomplete: bool  #: the declared cost leaves more than noise, so the intervals are wider
    term: dict[str, Any] | None  #: the `name`, `form` and held-out `gain` of one that was added
    remarks: list[str]  #: what the command line prints as notes
    problem: _Problem = field(repr=False)  #: with what was learned
    blind_directions: list[dict[str, float]] = field(repr=False)  #: changes that move no plan
    normalised: bool = field(repr=False)  #: nothing pinned the scale, so the weights have unit norm
    kept: bool = field(repr=False)  #: no fit predicted better than the problem's own values
    spread: dict[str, Any] | None = field(repr=False)  #: `timing`, `path`, and the band's `outputs`
    rms: dict[str, float] = field(repr=False)  #: by column
    held_out_rms: dict[str, float] = field(repr=False)
    left_out: list[int] = field(repr=False)  #: the indices of demonstrations that did not fit
    history: dict[str, Array] = field(repr=False)  #: `step`, `loss` and each value
    seconds: float = field(repr=False)
    _drawing: _core.Drawing = field(repr=False, compare=False)

    def report(self) -> Report:
        """The demonstrations against the fit, and the values with their intervals."""
        return Report(self._drawing, self.problem._layout.inputs)


def imitate_each(
    problem: _Problem, groups: Iterable[AnyLogs], executor: Executor | None, options: dict[str, Any]
) -> list[Imitation[_Problem]]:
    """A fit for each group, as one task each."""
    for name, choices in (("method", ("auto", "sgd")), ("ends", ("free", "fixed"))):
        if options.setdefault(name, choices[0]) not in choices:
            raise _core.InputError(_core.unknown_name(name, str(options[name]), choices))
    options["learn"] = problem._layout.arrays.elements(options.get("learn", ()))
    options |= {"sgd": options["method"] == "sgd", "fixed_ends": options["ends"] == "fixed"}
    with _core.Reading() as reading:
        options = _inputs.with_signals_read(options)
        read = [_read(group) for group in groups]
    origin = Origin({}, problem._layout.having_read(reading).inputs, problem._origin.file)
    return run_all(executor, _imitate, [(problem, logs, options, origin) for logs in read])


def _read(given: AnyLogs) -> Logs:
    """The logs with their files read, which a worker may not have."""
    logs = given if isinstance(given, Logs) else Logs(given)
    tables: Any = _inputs.files_of(logs)
    return replace(logs, tables=tables)


def _imitate(
    problem: _Problem, given: Logs, options: dict[str, Any], origin: Origin
) -> Imitation[_Problem]:
    logs = _inputs.demonstrations_of(problem._layout, given, options.get("signals"))
    fields = _core.imitate(problem._layout.problem, logs, options)
    del fields["demonstrations"], fields["steps"]  # as many as were given, and as `history` has
    gathered = problem._layout.arrays.gathered
    fields.update(
        learned=gathered(fields["learned"]),
        problem=type(problem)(fields["problem"], origin),
        history=dict(fields["history"].items()),
        intervals=gathered({name: tuple(span) for name, span in fields["intervals"].items()}),
        left_out=[it["demonstration"] for it in fields["left_out"]],
    )
    fields.setdefault("term", None)
    fields.setdefault("spread", None)
    return Imitation(**fields)
