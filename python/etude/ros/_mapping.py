"""The file that maps a problem's names to topics and fields."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .. import _core
from .._arrays import Arrays
from .._core import InputError
from .._tables import reading
from .._trajectory import FilePath
from ._fields import Field, parse_fields

Entries = Mapping[str, str | Sequence[str]]
"""For each name, a topic and its field, or a list of those."""

SECTIONS = ("observe", "controls", "request", "set")


def read_mapping(path: FilePath) -> dict[str, Entries]:
    """Each of the file's tables, empty if it is not there."""
    with reading(Path(path), "TOML"):
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    for name, table in tables.items():
        if name not in SECTIONS or not isinstance(table, dict):
            raise InputError(f"{path}: {_core.unknown_name('table', name, list(SECTIONS))}")
    return {name: tables.get(name, {}) for name in SECTIONS}


def _by_element(
    section: str, entries: Entries, arrays: Arrays, known: Collection[str]
) -> dict[str, Field]:
    result: dict[str, Field] = {}
    for name, given in entries.items():
        place = f"{section}.{name}"
        fields, elements = parse_fields(place, given), arrays.elements(name)
        if len(fields) == 1 and len(elements) > 1:
            fields = fields[0].elements(len(elements))
        for element in elements:
            if element not in known:
                raise InputError(f"{section}: {_core.unknown_name('name', name, list(known))}")
            if element in result:
                raise InputError(f"{place}: '{element}' is given twice")
        if len(fields) != len(elements):
            raise InputError(f"{place}: has {len(elements)} elements, but picks {len(fields)}")
        result |= zip(elements, fields, strict=True)
    return result


class Wiring:
    """A field for each element of a problem's names."""

    def __init__(self, problem: _core.Problem, tables: Mapping[str, Entries]) -> None:
        facts = problem.describe()
        sensed = [*facts["states"], *_core.output_names(problem)]
        self.dt: float = facts["dt"]
        self.arrays = Arrays(problem, [*sensed, *facts["controls"], *facts["signals"]])

        def wired(section: str, known: Collection[str]) -> dict[str, Field]:
            return _by_element(section, tables.get(section, {}), self.arrays, known)

        observed = wired("observe", [*sensed, *facts["signals"]])
        self.sensors = {name: it for name, it in observed.items() if name in sensed}
        self.signals = {name: it for name, it in observed.items() if name not in sensed}
        self.controls = wired("controls", facts["controls"])
        self.request = wired("request", facts["controls"])
        self.settings = wired("set", [*facts["parameters"], *facts["weights"]])
        if not self.sensors:
            raise InputError("observe: needs at least one state or output")
        for name in _core.needed_sensors(problem):
            if name not in self.sensors:
                raise InputError(
                    f"observe: '{name}' is missing; if it is not measured, give it `inf` under "
                    "the problem's [noise.measurement]"
                )
        for name in facts["controls"]:
            if name not in self.controls:
                raise InputError(f"controls: '{name}' is missing")
            if self.request and name not in self.request:
                raise InputError(f"request: '{name}' is missing")
