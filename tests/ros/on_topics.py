"""The node and the plant against ROS itself. test_topics.py runs these through `isolated`."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rclpy
from arm import DT, LOAD, Arm
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Float64MultiArray, String

import etude
import etude.ros
from etude.ros._commands import Command
from etude.ros._fields import parse_fields

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these through `isolated`"

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ros"
ARM, TOPICS = EXAMPLE / "arm.toml", EXAMPLE / "arm_topics.toml"
CART = """
[model]
states = ["x", "v"]
controls = ["u"]
[signals]
wall = 5.0
[dynamics]
x = "v"
v = "u"
[horizon]
steps = 20
dt = 0.1
receding = true
[bounds]
u = [-1, 1]
[constraints.path]
clear = "x <= wall"
[cost.running]
effort = "u^2"
[safe]
u = -0.25
"""


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rclpy.init()
    yield rclpy.create_node("robot")
    rclpy.shutdown()


def spin_until(node, done, meanwhile=lambda: None):
    deadline = time.monotonic() + 60
    while not done():
        assert time.monotonic() < deadline
        rclpy.spin_once(node, timeout_sec=0.02)
        if not done():
            meanwhile()


@contextmanager
def spinning(node, meanwhile):
    ended = threading.Event()
    thread = threading.Thread(target=spin_until, args=(node, ended.is_set, meanwhile))
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def collected(node, kind, topic, read=lambda message: message):
    messages = []
    node.create_subscription(kind, topic, lambda message: messages.append(read(message)), 100)
    return messages


def json_on(node, topic):
    return collected(node, String, topic, lambda message: json.loads(message.data))


@contextmanager
def serving(*arguments):
    with subprocess.Popen([sys.executable, "-m", "etude.ros", "serve", *arguments]) as server:
        try:
            yield server
        finally:
            server.kill()


def test_the_loop_closes_on_an_arm_and_its_bag_teaches_the_load(node):
    arm = Arm(node)
    commands = collected(node, Float64MultiArray, "/effort_controller/commands")
    statuses, plans = json_on(node, "/left/etude/status"), json_on(node, "/left/etude/plan")
    reset = node.create_publisher(Empty, "/left/etude/reset", 1)
    Path("topics.toml").write_text(TOPICS.read_text() + '[set]\ngoal = "/goal.data"\n')
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    goal = node.create_publisher(Float64MultiArray, "/goal", latched)
    goal.publish(Float64MultiArray(data=[0.5, -0.4]))
    types = get_typestore(Stores.LATEST)

    def step():
        count = len(commands)
        arm.torques = np.array(commands[-1].data)
        arm.advance()
        spin_until(node, lambda: len(commands) > count)

    options = ["--timeout", "1", "--budget", "inf", "--ros-args", "-r", "__ns:=/left"]
    with serving(ARM, "topics.toml", *options) as server:
        spin_until(node, lambda: commands, arm.publish)
        with Writer("bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
            topics = [
                bag.add_connection(topic, kind, typestore=types)
                for topic, kind in (
                    ("/joint_states", "sensor_msgs/msg/JointState"),
                    ("/effort_controller/commands", "std_msgs/msg/Float64MultiArray"),
                )
            ]
            for _ in range(80):
                for topic, message in zip(topics, (arm.message(), commands[-1]), strict=True):
                    bag.write(topic, round((1 + arm.steps * DT) * 1e9), serialize_message(message))
                step()
        assert arm.state == pytest.approx([0.5, -0.4, 0, 0], abs=0.02)
        spin_until(node, lambda: statuses[-1].get("t") == pytest.approx(80 * DT) and plans)
        assert statuses[-1]["status"] == "converged"
        assert statuses[-1]["controls"]["tau"] == list(commands[-1].data)
        assert plans[-1]["q[1]"] == pytest.approx([-0.4] * 21, abs=0.02)

        spin_until(node, lambda: statuses[-1]["status"] == "stale" and not any(commands[-1].data))
        assert "/joint_states.position.shoulder is silent" in statuses[-1]["error"]
        spin_until(node, lambda: any(commands[-1].data), arm.advance)
        reset.publish(Empty())
        spin_until(node, lambda: any(it.get("t") == 0 for it in statuses[80:]), arm.advance)

        server.send_signal(signal.SIGTERM)
        spin_until(node, lambda: statuses[-1]["status"] == "interrupted")
        spin_until(node, lambda: not any(commands[-1].data))
        assert server.wait(30) == 130

    experience = etude.load(ARM).prepare("arm.etude")
    experience.record(etude.ros.Bag("bag", TOPICS))
    assert experience.estimates["load"].value == pytest.approx(LOAD, rel=0.01)


def test_the_filter_keeps_a_driver_off_a_wall(node):
    Path("cart.toml").write_text(CART)
    Path("topics.toml").write_text(
        '[observe]\nx = "/pose.pose.position.x"\nv = "/speed.data"\nwall = "/wall.data"\n'
        '[controls]\nu = "/cmd.twist.linear.x"\n[request]\nu = "/joy.linear.x"\n'
    )
    kinds = {"/pose": PoseStamped, "/speed": Float64, "/joy": Twist}
    out = {topic: node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(Float64, "/wall", latched).publish(Float64(data=1.0))
    commands, statuses = collected(node, TwistStamped, "/cmd"), json_on(node, "/etude/status")
    pose, joy, speed = PoseStamped(), Twist(), Float64()
    pose.header.stamp.sec, joy.linear.x = 100, 1.0

    def publish(driving=True):
        out["/speed"].publish(speed)
        if driving:
            out["/joy"].publish(joy)
        out["/pose"].publish(pose)

    def step(driving=True):
        u, stamp = commands[-1].twist.linear.x, pose.header.stamp
        pose.pose.position.x += 0.1 * (speed.data + 0.05 * u)
        speed.data += 0.1 * u
        stamp.sec, stamp.nanosec = divmod(stamp.sec * 10**9 + stamp.nanosec + 10**8, 10**9)
        count = len(commands)
        publish(driving)
        spin_until(node, lambda: len(commands) > count)
        return pose.pose.position.x

    with serving("cart.toml", "topics.toml", "--budget", "inf", "--timeout", "1"):
        spin_until(node, lambda: commands, publish)
        assert 0.9 < max(step() for _ in range(40)) <= 1.001
        assert {False, True} <= {it.get("intervened") for it in statuses}
        assert 1.0 in [it.twist.linear.x for it in commands]
        assert commands[-1].header.stamp.sec == 104
        spin_until(node, lambda: "/joy" in statuses[-1].get("error", ""), lambda: step(False))
        assert statuses[-1]["status"] == "stale"
        assert statuses[-1]["controls"]["u"] <= -0.25


class WaitingArm(Arm):
    """It moves on at each command, so that a busy computer changes nothing."""

    silent_from = np.inf

    def obey(self, command):
        super().obey(command)
        if self.steps < self.silent_from:
            self.advance()


def test_practice_drives_an_arm_and_leaves_it_safe(node):
    arm, starts = WaitingArm(node), []
    with spinning(node, arm.publish):
        experience = etude.load(ARM).prepare("arm.etude")
        plant = etude.ros.Plant(TOPICS, reset=starts.append, timeout=1, wait=30)
        (episode,) = experience.practice(plant, 1, budget=np.inf)
        assert episode.steps == 20
        assert list(starts[0]["q"]) == [0, 0]
        assert experience.estimates["load"].value == pytest.approx(LOAD, rel=0.01)

        arm.silent_from = arm.steps + 5
        with pytest.raises(etude.PlantError, match="has gone silent") as raised:
            experience.mpc(plant, budget=np.inf)
        assert raised.value.runs[0].steps >= 4
        deadline = time.monotonic() + 30
        while arm.torques.any():
            assert time.monotonic() < deadline
            time.sleep(0.01)

        nowhere = (
            {"q": "/joints.position[a, b]", "v": "/joints.velocity[a, b]"},
            {"tau": "/torques.data"},
        )
        with pytest.raises(etude.PlantError, match="publisher on /joints, a subscriber to /torq"):
            experience.mpc(etude.ros.Plant(*nowhere, wait=0.1))


def test_a_plant_keeps_to_dt_whatever_the_sensors_rate(node):
    """A heading turns at 3 rad/s, and wraps. It is sampled at 30 Hz, and dt is 0.05 s."""
    wheel = etude.Problem(
        {
            "model": {"states": ["angle"], "controls": ["spin"], "angles": ["angle"]},
            "dynamics": {"angle": "spin"},
            "horizon": {"steps": 10, "dt": 0.05},
        }
    )
    publisher, pose, sent = node.create_publisher(PoseStamped, "/pose", 10), PoseStamped(), [0]

    def publish():
        stamp, angle = pose.header.stamp, 2.5 + 3 * sent[0] / 30
        stamp.sec, stamp.nanosec = divmod(10**9 + round(sent[0] * 1e9 / 30), 10**9)
        pose.pose.orientation.z, pose.pose.orientation.w = np.sin(angle / 2), np.cos(angle / 2)
        publisher.publish(pose)

    def obey(_):
        for _ in range(2):
            sent[0] += 1
            publish()

    node.create_subscription(Twist, "/cmd_vel", obey, 10)
    fields = {"angle": "/pose.pose.orientation.yaw"}, {"spin": "/cmd_vel.angular.z"}
    with spinning(node, publish):
        run = wheel.simulate([3.0] * 10, plant=etude.ros.Plant(*fields, timeout=5, wait=30))
    assert np.diff(run["angle"]) == pytest.approx([0.15] * 10, abs=1e-6)


def command_of(kind, text):
    return Command(kind, {str(i): it for i, it in enumerate(parse_fields("u", text))})


def test_a_joint_state_is_sent_by_name():
    message = command_of(JointState, "/c.effort[wrist, elbow]").filled({"0": 1, "1": 2}, 3.25)
    assert (message.name, list(message.effort)) == (["wrist", "elbow"], [1, 2])
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (3, 250_000_000)
    assert not message.position


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        (JointState, ["/c.effort[a]", "/c.position[b]"], "leave some of its elements out"),
        (JointState, "/c.effort[0]", "by name"),
        (Float64MultiArray, "/c.data[1]", "leave some of its elements out"),
        (Float64MultiArray, "/c.data[0, 0]", "two controls"),
        (Twist, "/c.linear", "no number"),
        (Twist, "/c.liner.x", "'linear'"),
        (PoseStamped, "/c.pose.orientation.yaw", "no number"),
    ],
)
def test_a_command_that_would_send_what_was_not_meant_is_refused(kind, text, cause):
    with pytest.raises(etude.InputError, match=cause):
        command_of(kind, text)
