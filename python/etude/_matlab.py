"""The columns in a MATLAB file's variables, as pymatreader gives them.

It drops axes of length 1, and gives an array of structs as a dict of lists.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core
from ._columns import is_time_title, make_columns
from ._core import InputError
from ._trajectory import Array

Stream = dict[str, Array]
"""Arrays that share their rows. `t` comes first, if there is one."""


def _is_numbers(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > 1


def _text(value: Any) -> str:
    """Empty text comes as an empty array."""
    return value if isinstance(value, str) else ""


def _structs(struct: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """The elements of an array of structs, each of which has `key`."""
    if not isinstance(struct[key], list):
        return [dict(struct)]
    return [dict(zip(struct, row, strict=True)) for row in zip(*struct.values(), strict=True)]


def _has(struct: Mapping[str, Any], member: str, key: str) -> bool:
    return isinstance(struct.get(member), Mapping) and key in struct[member]


def _dspace_streams(capture: Mapping[str, Any]) -> Iterator[Stream]:
    """ControlDesk's: `X` has a time for each rate, and `Y` the traces."""
    times, traces = _structs(capture["X"], "Data"), _structs(capture["Y"], "Data")
    names, paths = ([_text(it.get(key)) for it in traces] for key in ("Name", "Path"))
    for title, trace in zip(_core.trace_titles(names, paths), traces, strict=True):
        time = times[int(trace.get("XIndex", 1)) - 1]["Data"]
        unit = _text(trace.get("Unit"))
        yield {"t": time, f"{title} [{unit}]" if unit else title: trace["Data"]}


def _simulink_signals(name: str, struct: Mapping[str, Any]) -> dict[str, Any]:
    """Simulink's "Structure With Time". A signal without a label takes its variable's name."""
    signals = _structs(struct["signals"], "values")
    spare = [name] if len(signals) == 1 else [f"{name}.signal{i + 1}" for i in range(len(signals))]
    labelled = zip(spare, signals, strict=True)
    return {_text(it.get("label")).strip("<>") or other: it["values"] for other, it in labelled}


def _time_among(arrays: Stream) -> str | None:
    vectors = (name for name, it in arrays.items() if it.ndim == 1)
    return min((it for it in vectors if is_time_title(it) or it == "tout"), key=len, default=None)


def _streams(struct: Mapping[str, Any], prefix: str = "") -> Iterator[Stream]:
    """One for each struct that has a time. The members of any other are its parent's."""
    if _has(struct, "X", "Data") and _has(struct, "Y", "Data"):
        yield from _dspace_streams(struct)
        return
    if _has(struct, "signals", "values"):
        signals = _simulink_signals(prefix.rstrip(".") or "signal", struct)
        struct, prefix = {"t": struct.get("time"), **signals}, ""
    arrays = {name: value for name, value in struct.items() if _is_numbers(value)}
    time = _time_among(arrays)
    own = {} if time is None else {"t": arrays.pop(time)}
    own |= {prefix + name: value for name, value in arrays.items()}
    for name, value in struct.items():
        for stream in _streams(value, f"{prefix}{name}.") if isinstance(value, Mapping) else ():
            if "t" in stream:
                yield stream
            else:
                own |= stream
    yield own


def _rows_first(stream: Stream) -> Stream:
    """Arrays of other lengths are no samples, but controls often lack the last row."""
    if "t" in stream:
        rows = len(stream["t"])
    else:
        lengths = Counter(max(it.shape) for it in stream.values())
        rows = max(lengths, key=lambda length: (lengths[length] + lengths[length - 1], length))
    result = {}
    for name, value in stream.items():
        for length in (rows, rows - 1):
            if length in (value.shape[0], value.shape[-1]):
                turned = value if value.shape[0] == length else np.moveaxis(value, -1, 0)
                result[name] = np.full((rows, *turned.shape[1:]), np.nan)
                result[name][:length] = turned
                break
    return result


def matlab_columns(origin: str, variables: Mapping[str, Any]) -> _core.Columns:
    """Vectors and matrices by their names. The members of a struct go by `struct.member`."""
    streams = [stream for stream in _streams(variables) if stream.keys() - {"t"}]
    if not streams:
        raise InputError(
            f"{origin}: has no vectors of numbers; cells, arrays of structs and objects such as a "
            "table or a timeseries cannot be read, so save their arrays"
        )
    if timed := [stream for stream in streams if "t" in stream]:
        lengths = {len(stream["t"]) for stream in timed}
        loose = streams[-1] if len(lengths) == 1 and "t" not in streams[-1] else {}
        streams = [timed[0] | loose, *timed[1:]]
    streams = [_rows_first(stream) for stream in streams]
    # A member needs no struct's name before it, unless another has its name.
    members = {name: re.sub(r"^(\w+\.)+", "", name) for stream in streams for name in stream}
    uses = Counter(members.values())
    short = {name: member for name, member in members.items() if uses[member] == 1}
    parts = [make_columns(origin, {short.get(n, n): v for n, v in it.items()}) for it in streams]
    return parts[0] if len(parts) == 1 else _core.interleaved(parts)
