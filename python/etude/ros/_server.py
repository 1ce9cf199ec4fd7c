"""The node that serves a controller, or the safety filter."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _core
from .._control import Controller, Reply
from .._core import InputError
from ._inputs import Input, Pace
from ._link import Link, message_class
from ._mapping import Wiring

_COMPLAIN_AFTER = 2.0  # seconds: discovery alone takes about one
_REQUEST_HOLDS = 0.5  # seconds, as ros2_control's drives hold a command of velocity


def _is_empty(field: Any) -> bool:
    return field is None or (isinstance(field, str | list) and not field)


class Server:
    """It takes a step as soon as the sample for it has come, and so keeps the robot's own time."""

    def __init__(
        self,
        link: Link,
        problem: _core.Problem,
        wiring: Wiring,
        controller: Controller,
        timeout: float | None,
    ) -> None:
        self._link, self._wiring, self._controller = link, wiring, controller
        self._dt, self._timeout = wiring.dt, timeout
        self._safe = wiring.arrays.spread(controller.safe)
        self._sensors, self._signals, self._request, self._settings = (
            {name: Input(field) for name, field in fields.items()}
            for fields in (wiring.sensors, wiring.signals, wiring.request, wiring.settings)
        )
        self._moving = {
            name: it for name, it in self._signals.items() if name in _core.moving_signals(problem)
        }
        self._first = next(iter(self._sensors.values()))
        link.listen(
            [*self._sensors.values(), *self._request.values()],
            held=[*self._signals.values(), *self._settings.values()],
        )
        link.offer(wiring.controls)
        self._text = message_class("std_msgs/msg/String")()
        self._status = link.node.create_publisher(type(self._text), "~/status", 10)
        self._plan = link.node.create_publisher(type(self._text), "~/plan", 1)
        link.node.create_subscription(
            message_class("std_msgs/msg/Empty"), "~/reset", lambda _: self._begin_anew(), 1
        )
        self._pace = Pace(self._dt)
        self._began: float | None = None  # the episode, by the robot's clock
        self._stepped = 0.0  # the last step, likewise
        self._heard = 0.0  # when that clock last moved, by the steady one
        self._noted = 0.0  # when the last sample came, likewise
        self._safe_due = 0.0  # when the safe controls go out, likewise
        self._overridden = False  # the safe controls are in force, and the controller must hear it
        self._complaint = ""
        self._plan_is_wanted = False

    def _begin_anew(self) -> None:
        self._began = None

    def run(self, ended: Callable[[], bool]) -> None:
        """Sends nothing until it has all its inputs. From then on, its last word is safe."""
        self._await_inputs(ended)
        if ended():
            return
        try:
            self._serve(ended)
        finally:
            self._send_safe("interrupted", "the node has ended, and sent the safe controls")
            self._link.flush()

    def _await_inputs(self, ended: Callable[[], bool]) -> None:
        inputs = [*self._sensors.values(), *self._signals.values()]
        complain = time.monotonic() + _COMPLAIN_AFTER
        while not ended() and (awaited := self._link.awaited(inputs)):
            if time.monotonic() > complain:
                self._complain(f"waiting for {', '.join(awaited)}")
                self._publish(self._status, {"status": "waiting", "error": self._complaint})
                complain += _COMPLAIN_AFTER
            self._link.receive(self._dt)
            for it in self._sensors.values():
                if it.arrivals and self._is_silent(it):
                    it.forget()

    def _serve(self, ended: Callable[[], bool]) -> None:
        link, dt = self._link, self._dt
        while not ended():
            if self._note_sample():
                arrival = link.arrival
                if self._began is None or self._pace.has_reached(self._stepped + dt):
                    link.catch_up(dt)
                    link.await_companions(self._sensors.values(), self._first, dt)
                    self._note_sample()
                    self._step(arrival)
                self._safe_due = self._heard + self._first.patience(dt, self._timeout)
            elif link.arrival >= self._safe_due:
                self._send_safe(
                    "stale", f"{self._first.field} is silent, or its stamps stand still"
                )
                self._safe_due = link.arrival + dt
            link.receive(self._safe_due - time.monotonic())

    def _note_sample(self) -> bool:
        """Whether the robot's clock has moved. If it starts again, so does the episode."""
        first, times = self._first, self._pace.times
        if not first.arrivals or first.arrivals[-1] == self._noted:
            return False
        self._noted = first.arrivals[-1]
        now = first.stamp or self._link.now()
        if times and now < times[-1] - self._dt:
            times.clear()
            self._begin_anew()
        elif times and now <= times[-1]:
            return False
        times.append(now)
        self._heard = self._noted
        return True

    def _is_silent(self, heard: Input) -> bool:
        return heard.is_silent(self._link.arrival, self._dt, self._timeout)

    def _observed(self, begins: bool) -> dict[str, float | None]:
        """A moving signal is predicted between its messages, and any other holds."""
        observed = {name: it.take() for name, it in self._sensors.items()}
        if begins:
            observed |= {n: it.value for n, it in self._sensors.items() if not self._is_silent(it)}
        for name, it in self._signals.items():
            if it.take() is not None or begins or name not in self._moving:
                observed[name] = it.value
        return observed

    def _options(self) -> tuple[dict[str, Any], str]:
        """The step's keywords, and what is amiss with them."""
        options: dict[str, Any] = {}
        amiss = ""
        if self._overridden:
            options["applied"] = self._safe
        if self._request:
            since = self._link.arrival - (self._timeout or max(_REQUEST_HOLDS, self._dt))
            lost = [
                it for it in self._request.values() if not it.arrivals or it.arrivals[-1] < since
            ]
            amiss = f"{lost[0].field} is silent" if lost else ""
            options["request"] = (
                self._safe if lost else {n: it.value for n, it in self._request.items()}
            )
        if changes := {n: it.value for n, it in self._settings.items() if it.fresh}:
            options["set"] = changes
        if self._plan_is_wanted:
            options["plan"] = True
        return options, amiss

    def _step(self, arrival: float) -> None:
        now = self._stepped = self._pace.times[-1]
        for it in self._moving.values():
            if self._is_silent(it):
                return self._send_safe("stale", f"{it.field} is silent")
        began = now if self._began is None else self._began
        options, amiss = self._options()
        begins = self._began is None
        try:
            reply = self._controller.step(
                self._observed(begins), t=now - began, reset=begins, **options
            )
        except InputError as error:
            return self._send_safe("error", str(error))
        controls = self._wiring.arrays.spread(reply.controls)
        latency = time.monotonic() - arrival  # publishing may hand the core to the subscriber
        self._link.send(controls, now)
        self._began, self._overridden = began, False
        for it in self._settings.values():
            it.take()
        self._report(reply, {"t": now - began, "latency": latency}, amiss)

    def _report(self, reply: Reply, timing: dict[str, float], amiss: str) -> None:
        fields = {key: it for key, it in reply._asdict().items() if not _is_empty(it)}
        fields.update(timing)
        if plan := fields.pop("plan", None):
            self._publish(self._plan, plan)
        self._plan_is_wanted = self._plan.get_subscription_count() > 0
        self._complain(amiss)
        self._publish(self._status, fields | ({"status": "stale", "error": amiss} if amiss else {}))

    def _send_safe(self, status: str, cause: str) -> None:
        stamp = self._pace.times[-1] + time.monotonic() - self._heard if self._pace.times else 0.0
        self._link.send(self._safe, stamp)
        self._overridden = True
        self._complain(cause)
        self._publish(
            self._status, {"controls": self._controller.safe, "status": status, "error": cause}
        )

    def _publish(self, publisher: Any, fields: Mapping[str, Any]) -> None:
        self._text.data = json.dumps(fields, default=lambda array: np.asarray(array).tolist())
        publisher.publish(self._text)

    def _complain(self, cause: str) -> None:
        if cause and cause != self._complaint:
            self._link.node.get_logger().warning(cause)
        self._complaint = cause
