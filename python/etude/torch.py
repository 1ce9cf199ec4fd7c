"""Plans as a layer of a network in PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _core
from ._core import InputError
from ._problem import Problem
from ._source import Source
from ._trajectory import Array, FilePath

__all__ = ["Layer"]


def _numbers(tensor: Tensor) -> Array:
    return np.ascontiguousarray(tensor.detach().flatten(1).numpy())


class _Plan(torch.autograd.Function):
    """Ties plans that have been solved to the tensors that they were solved for."""

    @staticmethod
    def forward(
        context: Any, layer: _core.Layer, plans: _core.LayerPlans, *inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        context.layer, context.plans = layer, plans
        context.shapes = [tensor.shape for tensor in inputs]
        return torch.from_numpy(plans.states), torch.from_numpy(plans.controls)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        found = context.layer.backward(context.plans, *map(_numbers, gradients))
        pairs = zip(found, context.shapes, strict=True)
        return None, None, *(torch.from_numpy(it).reshape(shape) for it, shape in pairs)


class Layer(torch.nn.Module):
    """The best plan from each start of a batch, as a differentiable function.

    `learn` names the parameters, cost weights and signals that each call gives values for. With
    `warm`, each item sets out from the same item of the last call.
    """

    def __init__(
        self,
        problem: Source | FilePath,
        learn: str | Sequence[str] = (),
        *,
        warm: bool = True,
        tolerance: float | None = None,
    ) -> None:
        super().__init__()
        self.problem = problem if isinstance(problem, Source) else Problem(problem)
        self.learn = (learn,) if isinstance(learn, str) else tuple(learn)
        self.warm = warm
        #: For each item of the last call: "valid", "degenerate", "singular" or "unsolved".
        self.status: list[str] = []
        self.messages: list[str] = []  #: why an item of the last call is unsolved

        arrays, signals = self.problem._layout.arrays, self.problem.signals
        self._shapes = {name: arrays.select(name)[0] for name in self.learn}
        self._elements = arrays.elements(self.learn)
        for name in self._elements:
            if self._elements.count(name) > 1:
                raise InputError(f"'{name}' is named twice among the values to learn")
        self._names = [name for name in self._elements if name not in signals]
        self._signals = _core.make_start(self.problem._layout.problem, {}).signals.tolist()
        self._tolerance = tolerance
        self._compile()

    def _compile(self) -> None:
        problem = self.problem._session.learned_problem()
        self._layer = _core.Layer(problem, self._names, self._tolerance)
        self._last: _core.LayerPlans | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {key: it for key, it in vars(self).items() if key not in ("_layer", "_last")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._compile()

    @property
    def valid(self) -> Tensor:
        """For each item of the last call, whether its plan has a derivative."""
        return torch.tensor([status == "valid" for status in self.status], dtype=torch.bool)

    def forward(self, starts: Any, /, *values: Any, **named: Any) -> tuple[Tensor, Tensor]:
        """States of the shape (batch, steps + 1, states), and controls (batch, steps, controls).

        `starts` has a row for each item: its states, and optionally its signals. The values are one
        tensor with a column for each element of `learn`, or a tensor for each name: in order, as
        keywords or in a dict. One without a batch axis serves every item. A signal's may have an
        axis for the steps 0..N after the batch's.
        """
        starts = torch.as_tensor(starts)
        problem, count = self.problem, len(self.problem.states)
        if starts.ndim != 2 or starts.shape[1] not in (count, count + len(problem.signals)):
            raise InputError(
                f"starts: needs a row for each item, with a value for each of {problem.states},"
                f" not the shape {tuple(starts.shape)}"
            )
        size, whole = len(starts), starts.to("cpu", torch.float64)
        columns = self._columns(size, values, named)
        numbers = [columns[name] for name in self._names]
        own = whole[:, count:] if whole.shape[1] > count else whole.new_tensor([self._signals])
        signals = [columns.get(name, own[:, i, None]) for i, name in enumerate(problem.signals)]
        rows = max((signal.shape[1] for signal in signals), default=1)
        inputs = (
            whole[:, :count],
            torch.cat([whole[:, :0], *numbers], 1),
            torch.stack([it.expand(size, rows) for it in signals], 2) if signals else whole[:, :0],
        )
        first, second, third = map(_numbers, inputs)
        plans = self._layer.forward(first, second, third, self._last if self.warm else None)
        self._last, self.status, self.messages = plans, plans.status, plans.messages
        states, controls = _Plan.apply(self._layer, plans, *inputs)
        kind = starts.dtype if starts.is_floating_point() else torch.get_default_dtype()
        return (
            states.reshape(size, problem.steps + 1, count).to(starts.device, kind),
            controls.reshape(size, problem.steps, len(problem.controls)).to(starts.device, kind),
        )

    def _columns(
        self, size: int, values: Sequence[Any], named: Mapping[str, Any]
    ) -> dict[str, Tensor]:
        """For each element of `learn`, a row for each item: one number, or one for each step."""
        if len(values) == 1 and isinstance(values[0], Mapping):
            return self._columns(size, (), {**values[0], **named})
        if len(values) == 1 and not named:
            packed, width = _double(values[0]), len(self._elements)
            if packed.shape in ((size, width), (1, width), (width,)):
                return dict(
                    zip(self._elements, packed.expand(size, width).split(1, 1), strict=True)
                )
            if len(self.learn) > 1:
                raise InputError(
                    f"values: must have the shape {(size, width)}, not {tuple(packed.shape)}"
                )
        given = dict(zip(self.learn, values, strict=False))
        if len(values) + len(named) != len(self.learn) or {*given, *named} != {*self.learn}:
            raise InputError(f"the layer needs one value for each of {self.learn}")
        columns: dict[str, Tensor] = {}
        for name, value in {**given, **named}.items():
            elements = self.problem._layout.arrays.elements(name)
            spread = self._spread(name, _double(value), size, elements[0] in self.problem.signals)
            columns |= zip(elements, spread.unbind(2), strict=True)
        return columns

    def _spread(self, name: str, value: Tensor, size: int, is_signal: bool) -> Tensor:
        """With an axis each for the items, the steps and the elements."""
        shape, steps = self._shapes[name], self.problem.steps + 1
        leading = [(), (1,), (size,), (size, 1)] + [(size, steps), (1, steps)] * is_signal
        for axes in leading:
            if value.shape == axes + shape:
                items, rows = (*axes, 1, 1)[:2]
                return value.reshape(items, rows, int(np.prod(shape))).expand(size, -1, -1)
        raise InputError(f"{name}: must have the shape {(size, *shape)}, not {tuple(value.shape)}")

    def extra_repr(self) -> str:
        return f"{self.problem.name!r}, learn={list(self.learn)}"


def _double(value: Any) -> Tensor:
    return torch.as_tensor(value, dtype=torch.float64, device="cpu")
