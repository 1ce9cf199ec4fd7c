"""Fields of messages, such as `/joint_states.position[elbow]`, for rclpy's and rosbags' alike."""

import array
import dataclasses
import math
import re
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import InputError

Step = str | int
"""A member of a message, or an element of a list by its name or its index."""

LISTS = (list, array.array, np.ndarray)
_NAME_LISTS = ("name", "names", "interface_names", "joint_names")
_EULER_ANGLES = ("roll", "pitch", "yaw")
MOST_ELEMENTS = 10_000  # as many columns as a log may have; an image has more


class Absent(LookupError):
    """This message lacks the element, though another on its topic may have it."""

    def __str__(self) -> str:
        step, there = self.args
        if isinstance(there, int):
            return f"it has no [{step}], as the list has {there} elements"
        return _core.unknown_name("name", step, list(there))


def members_of(message: Any) -> list[str]:
    """The names of a message's fields."""
    if dataclasses.is_dataclass(message):
        return [it.name for it in dataclasses.fields(message) if it.name[0].islower()]
    return list(getattr(message, "get_fields_and_field_types", dict)())


def stamp_of(message: Any) -> float:
    """Its header's stamp in seconds, or 0 as in a header that was not filled in."""
    stamp: Any = getattr(getattr(message, "header", message), "stamp", None)
    return stamp.sec + stamp.nanosec * 1e-9 if hasattr(stamp, "nanosec") else 0.0


def names_beside(owner: Any, message: Any) -> list[str] | None:
    """The list that names the elements of `owner`'s other lists."""
    for member in _NAME_LISTS:
        if isinstance(names := getattr(owner, member, None), list):
            return names
    return getattr(message, "joint_names", None)


def _euler_angle(q: Any, name: str) -> float:
    """About the fixed x, y and z axes, in that order, as ROS has them."""
    w, x, y, z = q.w, q.x, q.y, q.z
    if name == "roll":
        return math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    if name == "yaw":
        return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    level = math.hypot(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return math.atan2(2 * (w * y - x * z), level)


class Field(NamedTuple):
    """Where one number is. With a `length`, its last step is in a list that must be that long."""

    topic: str
    steps: tuple[Step, ...]
    length: int | None = None

    def __str__(self) -> str:
        return self.topic + "".join(f"[{it}]" if type(it) is int else f".{it}" for it in self.steps)

    def find(self, message: Any) -> tuple[Any, Any]:
        """What is there, and the message or the part of it whose stamp holds. May raise Absent."""
        value = owner = stamped = message
        for step in self.steps:
            if isinstance(value, LISTS):
                value = value[self._index(value, step, owner, message)]
                if hasattr(value, "header"):
                    stamped = value
                continue
            owner = value
            try:
                value = getattr(value, step)  # type: ignore[arg-type]
            except (AttributeError, TypeError):
                value = self._derived(value, step)
        return value, stamped

    def read(self, message: Any) -> tuple[float, Any]:
        """The same for a number, or a list of one."""
        value, stamped = self.find(message)
        if isinstance(value, float | int | np.number | np.bool_):
            return float(value), stamped
        if isinstance(value, LISTS):
            return self.elements(1)[0].read(message)
        if members := members_of(value):
            raise InputError(f"{self}: is no number; pick its fields, as in [{', '.join(members)}]")
        raise InputError(f"{self}: is {value!r:.40}, which is no number")

    def elements(self, length: int) -> list["Field"]:
        """Those of the whole list that it leads to."""
        return [Field(self.topic, (*self.steps, i), length) for i in range(length)]

    def _derived(self, value: Any, step: Step) -> float:
        members = members_of(value)
        if step in _EULER_ANGLES and sorted(members) == ["w", "x", "y", "z"]:
            return _euler_angle(value, str(step))
        if not members:
            raise InputError(f"{self}: a {type(value).__name__} has no '{step}'")
        if isinstance(step, int):
            raise InputError(f"{self}: is no list; pick its fields, as in [{', '.join(members)}]")
        raise InputError(f"{self}: {_core.unknown_name('field', step, members)}")

    def _index(self, items: Any, step: Step, owner: Any, message: Any) -> int:
        if isinstance(step, str):
            names = names_beside(owner, message)
            if names is None:
                names = [getattr(it, "child_frame_id", getattr(it, "name", "")) for it in items]
            if step not in names:
                raise Absent(step, names)
            index = names.index(step)
        else:
            index = step
            if isinstance(names := getattr(owner, "name", None), list) and names:
                raise InputError(
                    f"{self}: the order may change from one message to the next, so pick by name, "
                    f"as in [{', '.join(repr(it) if it.isdigit() else it for it in names)}]"
                )
            if self.length not in (None, len(items)) and len(items) and step is self.steps[-1]:
                whole = Field(self.topic, self.steps[:-1])
                raise InputError(f"{whole}: has {len(items)} elements, not {self.length}")
        if index >= len(items):
            raise Absent(step, len(items))
        return index


def _picks(text: str) -> list[Step]:
    """What stands between brackets: indices, ranges such as `0:3`, and names."""
    picks: list[Step] = []
    for item in (it.strip() for it in text.split(",")):
        if span := re.fullmatch(r"(\d*):(\d{1,4})", item):
            picks += range(int(span[1] or 0), int(span[2]))
        else:
            picks.append(int(item) if item.isdecimal() else item.strip("'\""))
    return picks


def parse_fields(name: str, given: str | Sequence[str]) -> list[Field]:
    """The fields that a text picks, or a list of texts."""
    if isinstance(given, list | tuple) and given:
        return [field for text in given for field in parse_fields(name, text)]
    step = r"\.\w+|\[[^][]+\]"
    found = isinstance(given, str) and re.fullmatch(rf"([\w/~]+)((?:{step})+)", given.strip())
    if found:
        steps = [
            [it[1:]] if it[0] == "." else _picks(it[1:-1]) for it in re.findall(step, found[2])
        ]
        if 0 < math.prod(map(len, steps)) <= MOST_ELEMENTS:
            return [Field(found[1], picked) for picked in product(*steps)]
    raise InputError(
        f"{name}: must be a topic and its field, such as /odom.twist.twist.linear.x or "
        f"/joint_states.position[shoulder, elbow], not {given!r}"
    )
