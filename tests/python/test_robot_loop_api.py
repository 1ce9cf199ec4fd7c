from pathlib import Path

import numpy as np
import pytest

import etude

CART = """
model = { states = ["x", "v"], controls = ["force"], integrator = "discrete" }
parameters = { goal = 1.0 }
dynamics = { x = "x + dt * v", v = "v + dt * force" }
horizon = { steps = 40, duration = 2.0, receding = true }
cost.running = { error = "(x - goal)^2", effort = "0.01 * force^2" }
noise.measurement = { x = 0.002, v = 0.01 }
"""


@pytest.fixture
def controller(tmp_path):
    Path(tmp_path, "cart.toml").write_text(CART)
    return etude.load(tmp_path / "cart.toml").controller()


def test_a_step_takes_settings_and_gives_its_plan(controller):
    reply = controller.step({"x": 0, "v": 0}, set={"goal": -1}, plan=True)
    assert reply.plan["x"][-1] < -0.9
    assert reply.controls["force"] == pytest.approx(reply.plan["gains"]["force"]["x"], rel=1e-4)
    assert controller.step({"x": 0, "v": 0}).plan is None


def test_a_slow_sensor_and_a_quick_one_hold_a_cart_against_a_push(controller):
    random = np.random.default_rng(0)
    x = v = 0.0
    for k in range(300):
        camera = x + random.normal(0, 0.002) if k % 10 == 0 else None
        reply = controller.step({"x": camera, "v": v + random.normal(0, 0.01)})
        assert reply.status == "converged"
        x, v = x + 0.05 * v, v + 0.05 * (reply.controls["force"] - 0.5)
    assert x == pytest.approx(1, abs=0.02)
