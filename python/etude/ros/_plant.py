"""A robot on topics as a plant."""

import math
import os
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _core
from .._core import InputError, PlantError
from .._plants import UnwiredPlant
from .._trajectory import FilePath
from ._inputs import Input, Pace
from ._link import Link
from ._mapping import Entries, Wiring, read_mapping

_SLOWEST = 1.5  # steps between samples, beyond which most steps would have none of their own


class Plant(UnwiredPlant):
    """Lets `practice`, `mpc` and `simulate` drive a ROS 2 robot.

    `observe` and `controls` map names to fields, or `observe` is a mapping file. An episode begins
    where the robot is, once `reset(start)`, if you give it, has brought it there and returned.
    `timeout` is for how many seconds a sensor may be silent before the episode fails, and `wait`
    how long the topics may take to appear. `arguments` are ROS's own, from `--ros-args` on.
    """

    def __init__(
        self,
        observe: Entries | FilePath,
        controls: Entries | None = None,
        *,
        reset: Callable[[dict[str, Any]], object] | None = None,
        timeout: float | None = None,
        wait: float = 10.0,
        arguments: Sequence[str] = (),
    ) -> None:
        tables = (
            read_mapping(observe)
            if isinstance(observe, str | os.PathLike)
            else {"observe": observe}
        )
        self._tables = {
            "observe": tables["observe"],
            "controls": controls or tables.get("controls", {}),
        }
        if timeout is not None and not timeout > 0:
            raise InputError(f"timeout: must be above 0, not {timeout}")
        self.on_reset, self.timeout, self.wait, self.arguments = reset, timeout, wait, arguments

    def wired(self, problem: _core.Problem) -> "_Robot":
        return _Robot(self, problem, Wiring(problem, self._tables))


class _Robot:
    """Steps are `dt` apart by the robot's clock, whenever its samples come."""

    def __init__(self, options: Plant, problem: _core.Problem, wiring: Wiring) -> None:
        self._options, self._wiring = options, wiring
        self._angles, self._quaternions = _core.rotations(problem)
        self._sensors = {name: Input(it) for name, it in wiring.sensors.items()}
        self._signals = {name: Input(it) for name, it in wiring.signals.items()}
        self._inputs = self._sensors | self._signals
        self._watched = [
            it
            for name, it in self._inputs.items()
            if name in self._sensors or name in _core.moving_signals(problem)
        ]
        self._first = next(iter(self._sensors.values()))
        self._link = Link(f"etude_plant_{os.getpid()}", options.arguments)
        weakref.finalize(self, self._link.close)
        self._link.listen(self._sensors.values(), held=self._signals.values())
        self._link.offer(wiring.controls)
        self._pace = Pace(wiring.dt)
        self._due = 0.0
        self._stamped = False
        self._before: dict[str, float] = {}  # the sample before the newest
        self._newest: dict[str, float] = {}

    def _await_topics(self) -> None:
        deadline = time.monotonic() + self._options.wait
        while awaited := self._link.awaited(self._inputs.values()):
            if time.monotonic() > deadline:
                raise PlantError(f"waited {self._options.wait:g} s for {', '.join(awaited)}")
            self._link.receive(self._wiring.dt)

    def reset(self, start: dict[str, Any], /) -> dict[str, float]:
        self._await_topics()
        if self._options.on_reset is not None:
            self._options.on_reset(self._wiring.arrays.gathered(start))
        self._link.catch_up(self._options.wait)
        for it in self._watched:
            it.forget()
        self._await_topics()
        self._pace = Pace(self._wiring.dt)
        self._note_sample()
        self._due = self._pace.times[-1]
        return self._observed()

    def step(self, controls: dict[str, Any], /) -> dict[str, float]:
        dt, timeout = self._wiring.dt, self._options.timeout
        self._link.send(controls, self._due)
        self._due += dt
        advanced = time.monotonic()
        while not self._pace.has_reached(self._due):
            self._link.receive(dt)
            if self._first.fresh and self._note_sample():
                advanced = self._link.arrival
            elif self._link.arrival - advanced > self._first.patience(dt, timeout):
                raise PlantError(f"{self._first.field} has gone silent, or its stamps stand still")
        before, newest = self._pace.times[-2], self._pace.times[-1]
        if newest - before > self._first.patience(dt, timeout):
            raise PlantError(f"{self._first.field} has no sample for {newest - before:.3g} s")
        if self._pace.is_known and self._pace.period > _SLOWEST * dt:
            raise PlantError(
                f"{self._first.field.topic} comes every {self._pace.period:.3g} s, "
                f"which is too seldom for a dt of {dt:g} s"
            )
        self._link.await_companions(self._sensors.values(), self._first, dt)
        for it in self._watched:
            if it.is_silent(self._link.arrival, dt, timeout):
                raise PlantError(f"{it.field} has gone silent")
        return self._observed()

    def end(self, outcome: str, controls: Mapping[str, float]) -> None:
        if self._pace.times:
            self._link.send(controls, self._pace.times[-1])
            self._link.flush()

    def _note_sample(self) -> bool:
        """Whether the robot's time has moved on."""
        times, stamp = self._pace.times, self._first.stamp
        now = stamp or self._link.now()
        if stamp and times and not self._stamped:  # that was no empty header, but a simulation's 0
            times.clear()
            times.append(0.0)
            self._due = self._wiring.dt
        self._stamped = stamp > 0
        self._first.take()
        if times and now <= times[-1]:
            return False
        times.append(now)
        arrival = self._first.arrivals[-1]
        self._before = self._newest if len(times) > 1 else {}
        self._newest = {
            n: it.value for n, it in self._sensors.items() if it.arrivals[-1] == arrival
        }
        return True

    def _observed(self) -> dict[str, float]:
        """What came with the newest sample is taken along its line to the step's own time."""
        values = {name: it.value for name, it in self._inputs.items()}
        changes = {n: it - self._before[n] for n, it in self._newest.items() if n in self._before}
        if not changes:
            return values
        for name in changes.keys() & self._angles:
            changes[name] = math.remainder(changes[name], math.tau)
        for names in self._quaternions:
            if sum(self._newest.get(it, 0.0) * self._before.get(it, 0.0) for it in names) < 0:
                changes |= {it: self._newest[it] + self._before[it] for it in names}
        times = self._pace.times
        # Samples that came in a burst may be much closer in time than they were taken.
        share = min(max((self._due - times[-1]) / (times[-1] - times[-2]), -1.0), 0.5)
        return values | {name: self._newest[name] + share * it for name, it in changes.items()}
