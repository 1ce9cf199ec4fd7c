"""Outputs, warm-ups and free runs from Python."""

import pickle

import numpy as np
import pytest

import etude

TANK = {
    "model": {"states": ["level"], "controls": ["flow"]},
    "dynamics": {"level": "flow - 0.5 * level"},
    "outputs": {"pressure": "10 * level"},
    "horizon": {"steps": 20, "duration": 2.0},
    "cost": {"running": {"off": "(level - 1)^2 + 0.1 * flow^2"}},
    "noise": {"measurement": {"level": float("inf")}},
}


def test_a_log_of_outputs_sets_the_state_of_a_free_run():
    tank = etude.Problem(TANK)
    t = np.arange(40) / 10
    level = 2 + np.exp(-0.5 * t)
    log = {"t": t, "flow": np.ones_like(t), "pressure": 10 * level}
    run = pickle.loads(pickle.dumps(tank.simulate(log, warm_up=0.5)))
    assert run["level"] == pytest.approx(level)
    assert run.columns()["pressure"] == pytest.approx(log["pressure"])
    assert tank.score(log, free_run=True, warm_up=0.5)["pressure"] < 1e-5


def test_plans_and_controllers_have_outputs():
    tank = etude.Problem(TANK)
    plan = tank.solve({"level": 3.0})
    assert plan["pressure"] == pytest.approx(10 * plan["level"])
    reply = tank.controller().step({"pressure": 30.0})
    assert reply.controls["flow"] == pytest.approx(plan["flow"][0], rel=1e-3)
