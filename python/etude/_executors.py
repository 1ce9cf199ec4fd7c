"""Work spread over a `concurrent.futures` executor."""

import math
import pickle
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core

if TYPE_CHECKING:
    from ._source import Source

_Result = TypeVar("_Result")
_MOST_TASKS = 64
_FEWEST_STARTS = 16  # in a task, so that solving outweighs sending


def run_all(
    executor: Executor | None, function: Callable[..., _Result], jobs: Iterable[tuple[Any, ...]]
) -> list[_Result]:
    """`function(*job)` for each job, in order. A failure or Ctrl-C cancels the rest."""
    if executor is None:
        return [function(*job) for job in jobs]
    futures = [executor.submit(function, *job) for job in jobs]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


@lru_cache(maxsize=4)
def _opened(pickled: bytes) -> "Source":
    """A worker reads a source, and compiles it for its own CPU, once for all of a call's tasks."""
    source: Source = pickle.loads(pickled)[0]
    return source


def _solve(pickled: bytes, starts: list[_core.Start], options: dict[str, Any]) -> list[_core.Plan]:
    source = _opened(pickled)
    return source._session.solve_all(starts, source._request(options))


def solve_on(
    executor: Executor, source: "Source", starts: list[_core.Start], options: dict[str, Any]
) -> list[_core.Plan]:
    """A plan for each start, in order."""
    size = max(_FEWEST_STARTS, math.ceil(len(starts) / _MOST_TASKS))
    pickled = pickle.dumps((source, uuid.uuid4()))  # a file may have changed since the last call
    jobs = [
        (pickled, starts[first : first + size], options) for first in range(0, len(starts), size)
    ]
    return [plan for plans in run_all(executor, _solve, jobs) for plan in plans]
