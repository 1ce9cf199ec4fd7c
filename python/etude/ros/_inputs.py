"""What has been heard of each number, and when a step is due."""

import math
from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from ._fields import Absent, Field, stamp_of

_REMEMBERED = 6  # samples: their middle interval is not upset by two that were lost or late
_MISSED_PERIODS = 3  # after which an input is silent
_LEAST_SILENCE = 0.1  # seconds, since a busy computer holds any process up for about this long


def _usual_interval(times: Iterable[float]) -> float:
    intervals = sorted(b - a for a, b in pairwise(times))
    return intervals[(len(intervals) - 1) // 2] if intervals else 0.0


class Input:
    """The newest sample of one field. One that is not finite counts as lost."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.value = math.nan
        self.fresh = False  #: it has not been used yet
        self.arrivals: deque[float] = deque(maxlen=_REMEMBERED)  #: by the steady clock
        self.stamped: Any = None  #: the part of its message that may have a stamp
        self.why_missing: object = "no message has come"

    def hear(self, message: Any, now: float) -> None:
        try:
            value, stamped = self.field.read(message)
        except Absent as absent:
            self.why_missing = absent
            return
        if math.isfinite(value):
            self.value, self.stamped, self.fresh = value, stamped, True
            self.arrivals.append(now)
        else:
            self.why_missing = "it is not finite"

    def forget(self) -> None:
        self.value, self.fresh = math.nan, False
        self.arrivals.clear()

    def take(self) -> float | None:
        """The sample, the first time."""
        fresh, self.fresh = self.fresh, False
        return self.value if fresh else None

    @property
    def stamp(self) -> float:
        return stamp_of(self.stamped)

    @property
    def period(self) -> float:
        return _usual_interval(self.arrivals)

    def patience(self, dt: float, timeout: float | None) -> float:
        """For how long it may say nothing."""
        return timeout or max(_MISSED_PERIODS * max(dt, self.period), _LEAST_SILENCE)

    def is_silent(self, now: float, dt: float, timeout: float | None) -> bool:
        if not self.arrivals:
            return True
        age = now - self.arrivals[-1]
        return age > (timeout or _LEAST_SILENCE) and age > self.patience(dt, timeout)

    def is_about_to_come(self, now: float, within: float) -> bool:
        """As a topic is that its node publishes right after another."""
        age = now - self.arrivals[-1]
        return age > within and abs(age - self.period) < within


class Pace:
    """The times of the sensor that sets the pace."""

    def __init__(self, dt: float) -> None:
        self._dt = dt
        self.times: deque[float] = deque(maxlen=_REMEMBERED)

    @property
    def period(self) -> float:
        return _usual_interval(self.times)

    @property
    def is_known(self) -> bool:
        return len(self.times) == _REMEMBERED

    def has_reached(self, due: float) -> bool:
        """Whether no later sample will be nearer to that time than the newest."""
        return self.times[-1] >= due - min(self.period, self._dt) / 2
