"""ROS: bags as logs, a robot on topics as a plant, and the program `etude-ros`.

Bags need the extra `etude[ros]`, and no ROS. Topics need your own ROS 2, with its `rclpy`.
"""

from ._bag import Bag
from ._plant import Plant

__all__ = ["Bag", "Plant"]
