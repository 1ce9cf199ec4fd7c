"""A bag as a table."""

import array
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._columns import FileTable, element_titles, make_columns
from .._core import InputError
from .._tables import optional_module, reading
from .._trajectory import FilePath
from ._clocks import Series, on_one_clock
from ._fields import LISTS, MOST_ELEMENTS, Absent, Field, parse_fields, stamp_of
from ._mapping import Entries, read_mapping

_LITTLE_ENDIAN_CDR = b"\0\1"


class _Entry:
    """What one title maps to, and the samples of each of its elements."""

    def __init__(self, title: str, fields: list[Field]) -> None:
        self.title = title
        self.slots = [_Slot(field) for field in fields]

    def columns(self) -> dict[str, Series]:
        series = [it for slot in self.slots for it in slot.series(self.title)]
        titles = element_titles(self.title, (len(series),) if len(series) > 1 else ())
        return dict(zip(titles, series, strict=True))


class _Slot:
    """The samples of one field. The first message that has it shows whether it is a whole list."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self._elements: list[tuple[Field, array.array[float]]] = []
        self._why_empty: object = "the topic has no messages"

    def _shape(self, message: Any) -> None:
        found, _ = self.field.find(message)
        if not isinstance(found, LISTS):
            fields = [self.field]
        elif 0 < len(found) <= MOST_ELEMENTS:
            fields = self.field.elements(len(found))
        else:
            raise Absent(":", len(found))
        self._elements = [(field, array.array("d")) for field in fields]

    def add(self, message: Any, received: float) -> None:
        try:
            if not self._elements:
                self._shape(message)
            for field, samples in self._elements:
                value, stamped = field.read(message)
                samples.extend((received, stamp_of(stamped), value))
        except Absent as absent:
            self._why_empty = absent.with_traceback(None)

    def series(self, title: str) -> list[Series]:
        if not self._elements:
            raise InputError(f"{title}: no message has {self.field}: {self._why_empty}")
        topic = self.field.topic
        return [Series(topic, *np.reshape(it, (-1, 3)).T) for _, it in self._elements]


def _decoded(reader: Any, raw: bytes, kind: str) -> Any:
    """`deserialize` refuses spare bytes, which rclpy leaves for an empty list."""
    if not reader.is2 or raw[:2] != _LITTLE_ENDIAN_CDR:
        return reader.deserialize(raw, kind)
    definition = reader.typestore.get_msgdef(kind)
    return definition.deserialize_cdr_le(raw[4:], 0, definition.cls, reader.typestore)[0]


def _scan(path: Path, entries: list[_Entry]) -> None:
    """Goes through the bag once, and decodes only the topics that are used."""
    slots: dict[str, list[_Slot]] = {}
    for slot in (slot for entry in entries for slot in entry.slots):
        slots.setdefault("/" + slot.field.topic.lstrip("/"), []).append(slot)
    types = optional_module("rosbags.typesys", "ros")
    # Until Iron, SQLite bags held no definitions of their messages.
    standard = types.get_typestore(types.Stores.ROS2_HUMBLE)
    any_reader = optional_module("rosbags.highlevel", "ros").AnyReader
    with any_reader([path], default_typestore=standard) as reader:
        topics = {it.topic: "/" + it.topic.lstrip("/") for it in reader.connections}
        for topic in slots.keys() - topics.values():
            raise InputError(_core.unknown_name("topic", topic, sorted(topics.values())))
        used = [it for it in reader.connections if topics[it.topic] in slots]
        for it in used:
            if it.msgtype not in reader.typestore.fielddefs:
                raise InputError(
                    f"{it.topic}: the bag does not define {it.msgtype}; "
                    "`ros2 bag convert` to MCAP adds the definition"
                )
        for connection, received, raw in reader.messages(used):
            message = _decoded(reader, raw, connection.msgtype)
            for slot in slots[topics[connection.topic]]:
                slot.add(message, received * 1e-9)


def _table(path: Path, columns: Mapping[str, Series]) -> _core.Columns:
    episodes, notes = on_one_clock(list(columns.values()))
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=3)
    tables = []
    for episode in episodes:
        titled = zip(columns, episode, strict=True)
        parts = [make_columns(str(path), {"t": time, title: it}) for title, (time, it) in titled]
        tables.append(np.array([it for _, it in _core.interleaved(parts).items()]))
    whole = dict(zip(["t", *columns], np.hstack(tables), strict=True))
    if len(tables) > 1:
        numbers = np.repeat(np.arange(len(tables)), [it.shape[1] for it in tables])
        whole = {"episode": numbers} | whole
    return make_columns(str(path), whole)


def entries_to_log(mapping: FilePath) -> dict[str, Any]:
    """Those of a mapping file that a log has."""
    tables = read_mapping(mapping)
    return {**tables["observe"], **tables["controls"]}


class Bag(FileTable):
    """A ROS 2 bag's folder, its `.mcap` or `.db3` file, or a ROS 1 `.bag`, as a table of logs.

    `columns` maps names to fields, as in `{"q": "/joint_states.position[shoulder, elbow]"}`, or is
    a mapping file. There is a row for each stamp, with NaN where a topic has no message then.
    """

    def __init__(self, path: FilePath, columns: Entries | FilePath) -> None:
        path = Path(path)
        files = [path, *(path.iterdir() if path.is_dir() else ())]
        if isinstance(columns, str | os.PathLike):
            files.append(Path(columns))
            columns = entries_to_log(columns)
        if not columns or columns.keys() & {"t", "episode"}:
            raise InputError(
                "columns: must map names to fields; t and episode come from the stamps"
            )
        entries = [_Entry(title, parse_fields(title, it)) for title, it in columns.items()]
        if path.is_dir() and not (path / "metadata.yaml").exists():
            raise InputError(f"{path}: has no metadata.yaml; give its .mcap or .db3 file instead")
        with reading(path, "a bag"):
            try:
                _scan(path, entries)
                series = {title: it for entry in entries for title, it in entry.columns().items()}
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        super().__init__(_table(path, series), files)
