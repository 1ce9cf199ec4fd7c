"""For ros.py, which runs it in a network namespace: times the node on the arm, at its real rate."""

import json
import subprocess
import sys
import time
from typing import Any

import numpy as np
import rclpy
from arm import DT, Arm
from std_msgs.msg import String

from studies import ROOT

STEPS = 500
SERVE = ["serve", ROOT / "examples/ros/arm.toml", ROOT / "examples/ros/arm_topics.toml"]
ECHO = """
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
rclpy.init()
node = rclpy.create_node("echo")
out = node.create_publisher(Float64MultiArray, "/effort_controller/commands", 1)
zero = Float64MultiArray(data=[0.0, 0.0])
node.create_subscription(JointState, "/joint_states", lambda _: out.publish(zero), 1)
rclpy.spin(node)
"""


class TimedArm(Arm):
    """It notes how long each command took to come, from just before its sample was published."""

    def __init__(self, node: Any) -> None:
        super().__init__(node)
        self.sent, self.trips = 0.0, list[float]()

    def publish(self) -> None:
        message = self.message()
        self.sent = time.perf_counter()
        self._publisher.publish(message)

    def obey(self, command: Any) -> None:
        self.trips.append(time.perf_counter() - self.sent)
        super().obey(command)


def run(*arguments: Any) -> tuple[list[float], list[dict[str, Any]]]:
    node = rclpy.create_node("arm")
    arm, statuses = TimedArm(node), []
    node.create_timer(DT, arm.advance)
    node.create_subscription(String, "/etude/status", lambda it: statuses.append(it.data), 10)
    with subprocess.Popen([sys.executable, *arguments]) as other:
        while len(arm.trips) < STEPS and other.poll() is None:
            rclpy.spin_once(node)
        other.kill()
    node.destroy_node()
    return arm.trips, [json.loads(it) for it in statuses]


def row(name: str, seconds: Any) -> None:
    print(f"| {name} |", *(f"{1e3 * it:.2f} ms |" for it in np.percentile(seconds, [50, 90])))


rclpy.init()
trips, statuses = run("-m", "etude.ros", *SERVE)
steps = [it for it in statuses if "latency" in it]
print("| | median | 90% |\n|---|---|---|")
row("the controller's step", [it["seconds"] for it in steps])
row(
    "added by the node, from the sample's arrival until it publishes",
    [it["latency"] - it["seconds"] for it in steps],
)
row("round trip, as the robot sees it", trips)
row("round trip through an rclpy node that computes nothing", run("-c", ECHO)[0])
