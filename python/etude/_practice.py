"""What experience is prepared with, and what it holds."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from ._trajectory import FilePath


class PrepareOptions(TypedDict, total=False):
    """The flags of `etude prepare`. `keep` is its `--from`."""

    method: Literal["auto", "ehgo", "grilc"]
    size: int | None
    seed: int
    keep: FilePath | None
    trust: float
    damping: float
    threshold: float
    neighbours: int
    softness: float
    top_rank: int | None
    start_weights: Mapping[str, float]
    rank_weight: float | None
    models: int
    queries: int


class Episode(NamedTuple):
    """A real episode. `Experience.log` has its samples."""

    number: int
    cost: float
    steps: int
    outcome: str  #: what ended it; `recorded` for a log
    origin: str  #: the plant or the log that it came from
    rank: int  #: how many GRILC steps lie behind it
    seconds: float | None = None  #: of learning and planning, when it was just practised
    violations: dict[str, float] | None = None  #: likewise: the limits it broke, and by how much
    overruns: int | None = None  #: likewise: steps that took longer than `dt` on a real plant


def episode_of(fields: dict[str, Any], seconds: float | None = None) -> Episode:
    """From the fields that `etude episodes` prints."""
    return Episode(fields.pop("episode"), **fields, seconds=seconds)


class Estimate(NamedTuple):
    """A parameter's value, with its 95% interval if it was fitted."""

    value: float
    interval: tuple[float, float] | None
