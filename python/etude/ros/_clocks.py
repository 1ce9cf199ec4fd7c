"""Puts a bag's topics on one clock: that of the first one whose headers have stamps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._trajectory import Array

# Seconds. No message of a control loop is this late, so a stamp that is further off is another
# clock's. Less would take a slow link for that, and more would miss clocks that are a little apart.
_LONGEST_DELAY = 1.0
# Nor does one arrive before it was stamped, beyond the error of synchronised clocks.
_CLOCK_ERROR = 1e-3


class Series(NamedTuple):
    """One number's samples in the order of their arrival. A stamp is 0 where there is none."""

    topic: str
    received: Array
    stamps: Array
    values: Array

    def part(self, kept: NDArray[np.bool_]) -> "Series":
        return Series(self.topic, self.received[kept], self.stamps[kept], self.values[kept])

    @property
    def stamped(self) -> bool:
        """Some nodes fill the header in once, and send it again and again."""
        return len(self.stamps) > 0 and self.stamps[-1] > 0 and self.stamps[0] != self.stamps[-1]


def _times(series: Series, reference: Series, notes: dict[str, str]) -> Array:
    if not reference.received.size or not series.received.size:
        return series.received
    ahead = np.interp(series.received, reference.received, reference.stamps - reference.received)
    arrival = series.received + ahead  # by the reference's clock
    if series.stamped:
        off = np.abs(series.stamps - arrival) > _LONGEST_DELAY
        times, moved = np.where(off, arrival, series.stamps), bool(np.mean(off) > 0.5)
    else:
        times, moved = series.received, not -_LONGEST_DELAY < np.median(ahead) < _CLOCK_ERROR
    if moved:
        notes[series.topic] = (
            f"{series.topic} is not on the clock of {reference.topic}, "
            "so its messages are placed by when they arrived"
        )
    return arrival if moved else times


def _in_order(times: Array, values: Array) -> tuple[Array, Array]:
    """Of those that share a stamp, the last holds."""
    unique, last = np.unique(times[::-1], return_index=True)
    return unique, values[::-1][last]


def on_one_clock(columns: list[Series]) -> tuple[list[list[tuple[Array, Array]]], list[str]]:
    """For each episode, each column's times and values; and notes for the user.

    An episode begins where the clock starts again, as when a simulator is reset.
    """
    reference = next((it for it in columns if it.stamped), None)
    if reference is None:
        return [[_in_order(it.received, it.values) for it in columns]], []
    # Only a simulation's clock is ever 0. On any other, that is a header which was left empty.
    following = np.append(reference.stamps[1:], np.inf)
    reference = reference.part((reference.stamps > 0) | (following < _LONGEST_DELAY))
    restarts = reference.received[1:][np.diff(reference.stamps) < -_LONGEST_DELAY]

    def during(episode: int, series: Series) -> Series:
        return series.part(np.searchsorted(restarts, series.received, side="right") == episode)

    notes: dict[str, str] = {}
    episodes = []
    for episode in range(len(restarts) + 1):
        clock = during(episode, reference)
        parts = [during(episode, it) for it in columns]
        episodes.append([_in_order(_times(it, clock, notes), it.values) for it in parts])
    return episodes, list(notes.values())
