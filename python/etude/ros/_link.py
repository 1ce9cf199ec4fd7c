"""A node of rclpy's, with a subscription for each input and a publisher for the controls."""

import importlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .._core import Error, InputError
from ._commands import Command
from ._fields import Field
from ._inputs import Input

_QUEUE = 100  # messages: a step of 0.1 s at 1 kHz
_LOOK_AGAIN = 0.1  # seconds between looks for the topics that are not there yet
_COMPANIONS = 0.2  # of a step: a longer wait catches more samples, but delays the controls
_LAST_WORD = 1.0  # seconds for subscribers to confirm the last message


def _ros(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(f"{error}; topics need ROS 2, so source its setup file first") from error


def message_class(name: str) -> Any:
    """Such as that of `std_msgs/msg/String`."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(_ros(module), kind)


class Link:
    """A topic's type is that of whoever else uses it, so each is joined once somebody does.

    It has a context of its own, and leaves signals and any other use of rclpy alone.
    """

    def __init__(self, name: str, arguments: Sequence[str] = ()) -> None:
        rclpy = _ros("rclpy")
        self._qos = _ros("rclpy.qos")
        self._context = rclpy.Context()
        try:
            self._context.init(list(arguments))
        except RuntimeError as error:
            raise InputError(f"ROS does not start with {list(arguments)}: {error}") from None
        self.node = rclpy.create_node(name, context=self._context, start_parameter_services=False)
        self._wait_set_class = _ros(
            "rclpy.impl.implementation_singleton"
        ).rclpy_implementation.WaitSet
        self._wait_set: Any = None
        self._subscriptions: list[Any] = []
        self._unjoined: dict[tuple[str, str], Callable[[str, Any], None]] = {}
        self._commands: list[tuple[Any, Command]] = []
        self._next_look = 0.0
        self.arrival = 0.0  #: when the last wait ended, by the steady clock

    def listen(self, inputs: Iterable[Input], held: Iterable[Input] = ()) -> None:
        """Those that are `held` also get what a latched topic published before."""
        latched = {it.field.topic for it in held} - {it.field.topic for it in inputs}
        by_topic: dict[str, list[Input]] = {}
        for it in (*inputs, *held):
            by_topic.setdefault(it.field.topic, []).append(it)
        for topic, hearers in by_topic.items():
            self._unjoined["in", topic] = partial(self._subscribe, hearers, topic in latched)

    def offer(self, controls: Mapping[str, Field]) -> None:
        for topic in dict.fromkeys(it.topic for it in controls.values()):
            fields = {name: it for name, it in controls.items() if it.topic == topic}
            self._unjoined["out", topic] = partial(self._advertise, fields)

    def _subscribe(self, inputs: list[Input], held: bool, topic: str, kind: Any) -> None:
        def hear(message: Any) -> None:
            for it in inputs:
                it.hear(message, self.arrival)

        # Best effort suits any publisher, and never waits for an old message to be sent again.
        qos = self._qos.QoSProfile(
            depth=_QUEUE, reliability=self._qos.ReliabilityPolicy.BEST_EFFORT
        )
        offers = self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic))
        for policy, strict in (
            ("reliability", self._qos.ReliabilityPolicy.RELIABLE),
            ("durability", self._qos.DurabilityPolicy.TRANSIENT_LOCAL),
        ):
            if held and offers and all(getattr(it.qos_profile, policy) == strict for it in offers):
                setattr(qos, policy, strict)
        self.node.create_subscription(kind, topic, hear, qos)

    def _advertise(self, fields: Mapping[str, Field], topic: str, kind: Any) -> None:
        command = Command(kind, fields)
        self._commands.append((self.node.create_publisher(kind, topic, 1), command))

    def _join(self) -> None:
        kinds = dict(self.node.get_topic_names_and_types())
        for way, topic in list(self._unjoined):
            try:
                name = self.node.resolve_topic_name(topic)
            except Exception as error:  # whose class differs between ROS's releases
                raise InputError(f"{topic}: {error}") from None
            others = self.node.count_publishers if way == "in" else self.node.count_subscribers
            if name not in kinds or not others(name):
                continue
            if len(kinds[name]) > 1:
                raise InputError(f"{name}: is used with several types: {', '.join(kinds[name])}")
            self._unjoined.pop((way, topic))(topic, message_class(kinds[name][0]))

    def awaited(self, inputs: Iterable[Input]) -> list[str]:
        """What keeps the loop from starting, in words."""
        causes = {
            f"a publisher on {it.field.topic}"
            if ("in", it.field.topic) in self._unjoined
            else f"{it.field} ({it.why_missing})": None
            for it in inputs
            if not it.arrivals
        }
        unheard = [topic for way, topic in self._unjoined if way == "out"]
        unheard += [it.topic_name for it, _ in self._commands if not it.get_subscription_count()]
        return [*causes, *(f"a subscriber to {topic}" for topic in unheard)]

    def receive(self, seconds: float) -> None:
        """Waits at most that long, and hears one message of each topic that has any.

        An executor would take several times as long as all else that the node adds to a step.
        """
        if self._unjoined and time.monotonic() > self._next_look:
            self._join()
            self._next_look = time.monotonic() + _LOOK_AGAIN
        subscriptions = list(self.node.subscriptions)  # with ROS's own, to a simulation's clock
        seconds = min(max(seconds, 0.0), _LOOK_AGAIN)
        if not subscriptions:
            time.sleep(seconds)
            self.arrival = time.monotonic()
            return
        if subscriptions != self._subscriptions:
            self._subscriptions = subscriptions
            self._wait_set = self._wait_set_class(
                len(subscriptions), 0, 0, 0, 0, 0, self._context.handle
            )
        self._wait_set.clear_entities()
        for subscription in subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(seconds * 1e9))
        self._hear(
            it for i, it in enumerate(subscriptions) if self._wait_set.is_ready("subscription", i)
        )

    def _hear(self, subscriptions: Iterable[Any]) -> bool:
        self.arrival = time.monotonic()
        heard = False
        for subscription in subscriptions:
            if taken := subscription.handle.take_message(subscription.msg_type, False):
                subscription.callback(taken[0])
                heard = True
        return heard

    def catch_up(self, seconds: float) -> None:
        """Hears all that is queued, unless messages keep coming for that long."""
        deadline = time.monotonic() + seconds
        while self._hear(self._subscriptions) and self.arrival < deadline:
            pass

    def await_companions(self, sensors: Iterable[Input], first: Input, dt: float) -> None:
        """Waits briefly for the sensors that come with the first, lest they be a step old."""
        now, within = first.arrivals[-1], _COMPANIONS * dt
        late = [it for it in sensors if it.is_about_to_come(now, within)]
        while any(it.arrivals[-1] < now for it in late) and self.arrival < now + within:
            self.receive(now + within - time.monotonic())

    def now(self) -> float:
        """By the node's clock, which is a simulation's under `use_sim_time`."""
        return self.node.get_clock().now().nanoseconds * 1e-9

    def send(self, controls: Mapping[str, float], stamp: float) -> None:
        for publisher, command in self._commands:
            publisher.publish(command.filled(controls, stamp))

    def flush(self) -> None:
        """Waits until what was sent has arrived."""
        for publisher in self.node.publishers:
            with suppress(NotImplementedError):  # by some middleware
                publisher.wait_for_all_acked(_ros("rclpy.duration").Duration(seconds=_LAST_WORD))

    def close(self) -> None:
        self._wait_set = None
        self.node.destroy_node()
        self._context.try_shutdown()
