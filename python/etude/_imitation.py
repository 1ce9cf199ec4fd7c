"""What was learned from demonstrations."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _core
from ._report import Drawn, Report
from ._trajectory import Array

if TYPE_CHECKING:
    from ._problem import Problem


@dataclass(frozen=True)
class Imitation(Drawn):
    """The weights or parameters under which the demonstrations are best plans."""

    learned: dict[str, float]
    intervals: dict[str, tuple[float, float]]  #: 95%
    unidentifiable: list[str]  #: their values are only one choice of many that fit
    loss: float
    converged: bool
    remarks: list[str]  #: what the command line prints as notes
    problem: "Problem" = field(repr=False)  #: with what was learned
    blind_directions: list[dict[str, float]] = field(repr=False)  #: changes that move no plan
    normalised: bool = field(repr=False)  #: nothing pinned the scale, so the weights have unit norm
    rms: dict[str, float] = field(repr=False)  #: by column
    held_out_rms: dict[str, float] = field(repr=False)
    left_out: list[int] = field(repr=False)  #: the indices of demonstrations that did not fit
    history: dict[str, Array] = field(repr=False)  #: `step`, `loss` and each value
    seconds: float = field(repr=False)
    _drawing: _core.Drawing = field(repr=False, compare=False)

    def report(self) -> Report:
        """The demonstrations against the fit, and the values with their intervals."""
        return Report(self._drawing)
