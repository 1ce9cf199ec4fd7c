"""The message that carries a topic's controls."""

import array
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .._core import InputError
from ._fields import LISTS, Field, members_of, names_beside


class Command:
    """It is built once, and filled in at each step."""

    def __init__(self, kind: type, fields: Mapping[str, Field]) -> None:
        self._message = kind()
        self._lists: dict[Field, tuple[Any, list[str] | None]] = {}
        self._setters = {name: self._setter(field) for name, field in fields.items()}
        for field, count in Counter(it[:2] for it in fields.values()).items():
            if count > 1:
                raise InputError(f"{Field(*field)}: is given to two controls")
        # A joint that is named but not set would be sent to zero.
        for whole, (items, names) in self._lists.items():
            count = sum(whole.steps in (it.steps, it.steps[:-1]) for it in fields.values())
            if not hasattr(items, "shape") and count != max(len(items), len(names or ())):
                raise InputError(f"{whole}: the controls leave some of its elements out")

    def _setter(self, field: Field) -> Callable[[float], None]:
        *path, last = field.steps
        if not all(isinstance(step, str) for step in path):
            raise InputError(f"{field}: a list of messages cannot be sent")
        parent = Field(field.topic, tuple(path))
        holder, _ = parent.find(self._message)
        if not isinstance(holder, LISTS):
            present, _ = field.find(self._message)
            if isinstance(present, LISTS):
                return self._setter(field.elements(1)[0])
            if last not in members_of(holder) or not isinstance(present, float | int):
                raise InputError(f"{field}: is no number that can be sent")
            return self._converting(partial(setattr, holder, str(last)), present)
        owner, _ = Field(field.topic, tuple(path[:-1])).find(self._message)
        names = names_beside(owner, self._message)
        if isinstance(last, str) != (names is not None):
            raise InputError(
                f"{field}: pick its elements by {'index' if names is None else 'name'}"
            )
        if names is not None and last not in names:
            names.append(str(last))
        index = int(last) if names is None else names.index(str(last))
        if isinstance(holder, array.array):
            holder.extend([0] * (index + 1 - len(holder)))
        elif index >= len(holder) or field.length not in (None, len(holder)):
            raise InputError(f"{parent}: has room for {len(holder)} numbers")
        self._lists[parent] = holder, names
        return self._converting(partial(holder.__setitem__, index), np.array(holder).item(0))

    @staticmethod
    def _converting(store: Callable[[Any], None], present: Any) -> Callable[[float], None]:
        if isinstance(present, float):
            return store
        return lambda value: store(type(present)(round(value)))

    def filled(self, controls: Mapping[str, float], stamp: float) -> Any:
        """The message, which stays the same object."""
        for name, setter in self._setters.items():
            setter(float(controls[name]))
        if header := getattr(self._message, "header", None):
            seconds = int(stamp)
            header.stamp.sec = seconds
            header.stamp.nanosec = min(round((stamp - seconds) * 1e9), 999_999_999)
        return self._message
