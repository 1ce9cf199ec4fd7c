"""`practice` under the controller, from what the plant reports."""

import csv
import itertools
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

RAIL = """
model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
signals.goal = 1.0
dynamics = { x = "v", v = "u" }
horizon = { steps = 40, duration = 2.0 }
cost.running.effort = "0.01 * u^2"
cost.terminal.miss = "1000 * ((x - goal)^2 + v^2)"
bounds.u = [-20, 20]
"""

# The rail, from its own start. Its goal is the first number, and the second from step 10 on.
RIG = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "end" in message:
        print(message["end"], file=open("ends", "a"))
        continue
    if "reset" in message:
        x, v, dt, step = float(sys.argv[1]), 0.0, message["dt"], 0
    else:
        x, v, step = x + dt * v, v + dt * message["controls"]["u"], step + 1
    goal = float(sys.argv[2 if step < 10 else 3])
    print(json.dumps({"observe": {"x": x, "v": v, "goal": goal}}), flush=True)
"""


def rig(start, *goals):
    words = [sys.executable, "-S", "-c", RIG, *map(str, [start, goals[0], goals[-1]])]
    return "--plant-command", shlex.join(words)


def episodes(name, path="log.csv"):
    with Path(path).open() as file:
        groups = itertools.groupby(csv.DictReader(file), lambda row: row.get("episode"))
        return [[float(row[name]) for row in rows if row[name]] for _, rows in groups]


def practise(etude, problem, count, *flags, method="auto", status=0):
    etude("prepare", problem, "a.etude", "--method", method, "--size", int(method != "auto"))
    flags = *flags, "--episodes", count, "--out", "log.csv"
    return etude.json("practice", "a.etude", *flags, status=status)


@pytest.fixture
def rail(etude):
    Path("rail.toml").write_text(RAIL)
    return "rail.toml"


def test_no_command_breaks_the_slew_limit(etude):
    plant = "--plant", "cases/safety/limits_plant.toml"
    lines = practise(etude, "cases/safety/limits.toml", 3, *plant)
    for forces in episodes("force"):
        assert max(abs(b - a) for a, b in itertools.pairwise([0, *forces])) <= 30.001 * 0.02
    assert all(line["violations"].get("v", 0) < 0.06 for line in lines)  # three times the noise
    assert all(line["violations"].get("x", 0) < 0.006 for line in lines)


def test_it_keeps_clear_of_a_hazard_that_moves(etude):
    plant = "--plant", "examples/plants/world_intercept.toml"
    lines = practise(etude, "examples/problems/moving_agent_safe.toml", 10, *plant)
    outcomes = Counter(line["outcome"] for line in lines)
    assert outcomes["collided"] == 0
    assert outcomes["reached"] >= 9


@pytest.mark.parametrize(
    ("method", "flags"), [("auto", []), ("auto", ["--open-loop"]), ("grilc", [])]
)
def test_it_plans_for_the_start_and_the_goal_that_the_plant_reports(etude, rail, method, flags):
    practise(etude, rail, 1, *rig(0.5, -1), *flags, method=method)
    (x,) = episodes("x")
    assert (max(x), x[-1]) == pytest.approx((0.5, -1), abs=0.01)


def test_ehgo_steps_towards_the_goal_that_the_plant_reports(etude, rail):
    practise(etude, rail, 1, *rig(0.1, 0.9), method="ehgo")
    assert episodes("x")[0][-1] == pytest.approx(0.9, abs=0.01)


def test_it_follows_a_goal_that_changes_on_the_way(etude, rail):
    practise(etude, rail, 1, *rig(0, 1, -1))
    assert episodes("x")[0][-1] == pytest.approx(-1, abs=0.02)


def test_open_loop_sends_nothing_from_a_start_without_a_plan(etude):
    Path("near.toml").write_text(RAIL + 'constraints.terminal.there = "x == goal"')
    assert practise(etude, "near.toml", 1, *rig(500, 1), "--open-loop", status=1) == []
    assert set(Path("ends").read_text().split()) == {"skipped"}


def test_max_change_binds_what_is_sent_from_the_first_episode_on(etude, rail):
    Path("weak.toml").write_text('extends = "rail.toml"\ndynamics.v = "0.5 * u - 1"')
    etude("solve", rail, "--out", "plan.csv")
    lines = practise(etude, rail, 4, "--plant", "weak.toml", "--max-change", "u=0.2")
    for before, after in itertools.pairwise(episodes("u", "plan.csv") + episodes("u")):
        assert 0.19 < max(abs(a - b) for a, b in zip(before, after, strict=True)) <= 0.2 + 1e-9
    assert lines[-1]["cost"] < lines[0]["cost"]


def test_a_quadrotor_with_slow_motors_flies_as_well_as_under_mpc(etude):
    Path("heavy.toml").write_text("""
        extends = "drone.toml"
        parameters = { mass = 1.3, jx = 0.036, jy = 0.025, jz = 0.06 }
        delays = { f0 = 0.02, f1 = 0.02, f2 = 0.02, f3 = 0.02 }""")
    drone = Path(__file__).parents[2] / "benchmarks/outside/drone.toml"
    Path("drone.toml").write_text(drone.read_text().replace("= 200", "= 50").replace("4.0", "1.0"))
    (flown,) = etude.json("mpc", "drone.toml", "--plant", "heavy.toml")
    (practised,) = practise(etude, "drone.toml", 1, "--plant", "heavy.toml")
    assert practised["cost"] < 1.05 * flown["cost"]


def test_a_plan_far_outside_the_data_is_not_called_adapted(etude):
    plant = "--plant", "cases/learning/saturating_cart_plant.toml"
    practise(etude, "cases/learning/saturating_cart.toml", 10, *plant)
    (line,) = etude.json("solve", "a.etude", "--start", "x=-3", status=None)
    assert line["status"] not in ("adapted", "converged")  # the machine reaches 1.5 m
    assert line["message"]
