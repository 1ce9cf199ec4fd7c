"""What a robot's loop needs of `serve`: the plan, changing parameters, and sensors of any rate."""

import json
from pathlib import Path

import numpy as np
import pytest

CART = """
model = { states = ["x", "v"], controls = ["force"], integrator = "discrete" }
parameters = { mass = 2.0, goal = 1.0, most = 100.0 }
dynamics = { x = "x + dt * v", v = "v + dt * force / mass" }
horizon = { steps = 20, duration = 2.0, receding = true }
cost.running = { error = "(x - goal)^2", effort = { term = "force^2", weight = 0.1 } }
bounds.force = ["-most", "most"]
"""
REST = {"x": 0, "v": 0}


@pytest.fixture
def serve(etude):
    def answers(*lines, text=CART, flags=()):
        Path("cart.toml").write_text(text)
        stdin = "".join(json.dumps(line) + "\n" for line in lines)
        return etude("serve", "cart.toml", *flags, stdin=stdin).lines

    return answers


def riccati_gains(mass, effort):
    a, b = np.array([[1, 0.1], [0, 1]]), np.array([[0], [0.1 / mass]])
    value = np.zeros((2, 2))
    for _ in range(20):
        gains = -np.linalg.solve(effort + b.T @ value @ b, b.T @ value @ a)
        value = np.diag([1, 0]) + a.T @ value @ (a + b @ gains)
    return gains[0]


def test_the_plan_follows_the_model_and_has_the_gains_of_lqr(serve):
    plain, reply = serve(
        {"observe": REST}, {"t": 0.1, "observe": REST, "applied": {"force": 0}, "plan": True}
    )
    plan = reply["plan"]
    assert "plan" not in plain
    assert plan["t"] == pytest.approx(0.1 * np.arange(1, 22))
    assert plan["force"][0] == reply["controls"]["force"]
    assert np.diff(plan["v"]) == pytest.approx(0.05 * np.array(plan["force"]), abs=1e-7)
    assert list(plan["gains"]["force"].values()) == pytest.approx(riccati_gains(2, 0.1), rel=1e-5)


def test_a_filtered_request_has_a_plan_without_feedback(serve):
    (reply,) = serve({"observe": REST, "request": {"force": 4}, "plan": True})
    assert reply["plan"]["force"][0] == 4
    assert reply["plan"]["v"][1] == pytest.approx(0.2)
    assert reply["plan"]["gains"] == {"force": {"x": 0, "v": 0}}


def test_settings_hold_from_their_step_on_and_bounds_follow(serve):
    anew = {"observe": REST, "reset": True}
    changed, kept, bounded = serve(
        anew | {"set": {"mass": 3, "effort": 0.5, "goal": 2}}, anew, anew | {"set": {"most": 0.25}}
    )
    assert changed["controls"]["force"] == pytest.approx(-2 * riccati_gains(3, 0.5)[0], rel=1e-5)
    assert kept["controls"] == pytest.approx(changed["controls"])
    assert bounded["controls"]["force"] == pytest.approx(0.25, rel=1e-4)


def test_safe_controls_keep_within_bounds_that_move(serve):
    text = CART + "safe.force = 2"
    narrow, wide = ({"observe": REST, "set": {"most": most}} for most in (1, 5))
    replies = serve(narrow, {}, wide, {}, text=text)
    assert [reply["controls"]["force"] for reply in replies[1::2]] == [1, 2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"goal": 5, "mas": 1}, "mass"), ({"goal": 5, "most": -1}, "lower bound"), ({"dt": 1}, "dt")],
)
def test_a_bad_setting_leaves_no_trace(serve, settings, cause):
    refused, reply = serve({"observe": REST, "set": settings}, {"observe": REST})
    assert cause in refused["error"]
    assert reply["controls"]["force"] == pytest.approx(-riccati_gains(2, 0.1)[0], rel=1e-5)
