"""A real plant does not wait. No test here depends on how quick the machine is."""

import shlex
import sqlite3
import sys
from pathlib import Path

import pytest

# No computer answers within this dt.
QUICK = """
model = { states = ["x"], controls = ["u"], integrator = "discrete" }
dynamics.x = "x + 0.1 * sin(u)"
horizon = { steps = 10, duration = 1e-9, receding = true }
cost.running.c = "(x - 3)^2 + u^2"
bounds.u = [-1, 1]
"""

RIG = """
import json, sys
for number, line in enumerate(sys.stdin):
    if "end" not in json.loads(line):
        print(json.dumps({"observe": {"x": number % 2 * 6}}), flush=True)
"""
PROCESS = "--plant-command", shlex.join([sys.executable, "-S", "-c", RIG])


@pytest.fixture
def quick(etude):
    Path("quick.toml").write_text(QUICK)
    return "quick.toml"


def test_only_a_real_plant_has_deadlines_and_overruns(etude, quick):
    (simulated,) = etude.json("mpc", quick, "--plant", quick)
    assert (simulated["overruns"], simulated["unconverged_steps"]) == (0, 0)
    (real,) = etude.json("mpc", quick, *PROCESS)
    assert (real["overruns"], real["unconverged_steps"]) == (10, 9)
    (patient,) = etude.json("mpc", quick, *PROCESS, "--budget", "inf")
    assert (patient["overruns"], patient["unconverged_steps"]) == (10, 0)
    etude("prepare", quick, "a.etude", "--size", 0)
    assert etude.json("practice", "a.etude", *PROCESS, "--episodes", 1)[0]["overruns"] == 10


def test_the_cold_solve_comes_before_the_first_step(etude, quick):
    (cold,) = etude.json("solve", quick)
    (line,) = etude.json("mpc", quick, "--plant", quick, "--steps", 1)
    assert line["iterations"] < cold["iterations"] / 2


def test_serve_keeps_to_dt_after_its_first_line(etude, quick):
    result = etude("serve", quick, stdin='{"observe": {"x": 0}}\n{"observe": {"x": 6}}\n')
    assert [reply["status"] for reply in result.lines] == ["converged", "time_limit"]
    assert "2 steps took longer than dt" in result.err


def test_a_reset_is_answered_while_the_experience_is_locked(etude):
    etude("prepare", "cases/filter_jump.toml", "a.etude", "--size", 0)
    with etude.serving("a.etude", "--adapt") as step:
        for k in range(5):
            step(observe={"x": 0.01 * k, "y": 0})
        lock = sqlite3.connect("a.etude", timeout=60)
        lock.execute("BEGIN IMMEDIATE")  # nothing can be stored, and so nothing learned
        assert "error" not in step(observe={"x": 0, "y": 0}, reset=True)
        lock.close()
    assert [line["steps"] for line in etude.json("episodes", "a.etude")] == [4]
