"""Other people's arms under the controller, with the tutorial's task."""

import importlib.metadata
from pathlib import Path

import pytest

TASK = """
    model.integrator = "semi_implicit"
    horizon = {{ steps = 30, dt = 0.01, receding = true }}
    [robot]
    urdf = "arm.urdf"
    payload = {{ frame = "{tool}", value = 0.0, range = [0, {load}] }}
    [cost.running]
    follow = {{ term = "sumsq(position('{tool}') - [0.2, 0.1, 0.15])", weight = 1e3 }}
    speed = {{ term = "sumsq(v)", weight = 0.1 }}
    effort = {{ term = "sumsq(tau - gravity_torque())", weight = 1e-3 }}
"""


def run(etude, name, tool, load, steps, *flags):
    files = importlib.metadata.files("example-robot-data")
    urdf = next(file for file in files if file.name == f"{name}.urdf")
    Path("arm.urdf").write_text(urdf.read_text())
    Path("arm.toml").write_text(TASK.format(tool=tool, load=load))
    return etude.json("mpc", "arm.toml", "--plant", "arm.toml", "--steps", steps, *flags)[0]


def test_an_arm_may_come_to_rest_in_any_pose(etude):
    checked, free = (
        run(etude, "so101", "gripper_frame_link", 0, 60, *flags)
        for flags in ([], ["--foresight", 0])
    )
    assert checked["cost"] == pytest.approx(free["cost"], rel=1e-6)
    assert checked["iterations"] < 2 * free["iterations"]


def test_a_joint_on_its_stop_keeps_its_speed_limit_while_it_gains_a_margin(etude):
    assert run(etude, "z1", "link06", 2, 3)["violations"] == {}  # its gripper begins closed
