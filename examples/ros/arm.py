"""A simulated arm as a ROS 2 node, to try `etude-ros serve` and `etude.ros.Plant` on.

It publishes /joint_states, and takes torques from /effort_controller/commands. Its load is twice
what arm.toml says.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import rclpy
from numpy.typing import NDArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

Array = NDArray[np.float64]
DT, LOAD, ELBOW_MASS, LENGTH, FRICTION = 0.02, 1.0, 1.0, 0.4, 0.2


def rates(state: Array, torques: Array) -> Array:
    """Of the angles and the speeds, by virtual work on the two point masses."""
    q, v = np.split(state, 2)
    angles, spins = np.cumsum(q), np.cumsum(v)
    along = LENGTH * np.array([np.sin(angles), -np.cos(angles)])  # a column for each link
    across = LENGTH * np.array([np.cos(angles), np.sin(angles)])
    inertia, force = np.zeros((2, 2)), torques - FRICTION * v
    for links, mass in ((1, ELBOW_MASS), (2, LOAD)):
        jacobian = across[:, :links] @ np.tri(2)[:links]
        inertia += mass * jacobian.T @ jacobian
        force += mass * jacobian.T @ ([0, -9.81] + along[:, :links] @ spins[:links] ** 2)
    return np.concatenate([v, np.linalg.solve(inertia, force)])


class Arm:
    """Its stamps count simulated time."""

    def __init__(self, node: Any) -> None:
        self.state, self.torques, self.steps = np.zeros(4), np.zeros(2), 0
        self._publisher = node.create_publisher(JointState, "/joint_states", 10)
        node.create_subscription(Float64MultiArray, "/effort_controller/commands", self.obey, 10)

    def obey(self, command: Any) -> None:
        self.torques = np.array(command.data)

    def advance(self) -> None:
        slopes = [rates(self.state, self.torques)]
        for share in (0.5, 0.5, 1.0):
            slopes.append(rates(self.state + share * DT * slopes[-1], self.torques))
        self.state = self.state + DT * np.average(slopes, axis=0, weights=[1, 2, 2, 1])
        self.steps += 1
        self.publish()

    def message(self) -> Any:
        # In the order of the alphabet, as ros2_control often has them.
        q, v = np.split(self.state, 2)
        message = JointState(name=["elbow", "shoulder"], position=q[::-1], velocity=v[::-1])
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round((1 + self.steps * DT) * 1e9), 10**9)
        return message

    def publish(self) -> None:
        self._publisher.publish(self.message())


if __name__ == "__main__":
    rclpy.init()
    simulator = rclpy.create_node("arm")
    simulator.create_timer(DT, Arm(simulator).advance)
    with suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(simulator)
