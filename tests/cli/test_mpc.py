import csv
import itertools
import math
from collections import Counter
from pathlib import Path

import pytest

AGENT = "examples/problems/moving_agent_safe.toml"
QUADCOPTER = "examples/problems/quadcopter_mpc.toml"

CART = """
model = { states = ["x", "v"], controls = ["u"] }
tables.move = { file = "move.csv", over = "t" }
delays.u = 0.15
dynamics = { x = "v", v = "u" }
horizon = { steps = 30, duration = 1.5, receding = true }
cost.running = { error = "(x - move(t))^2", effort = { term = "u^2", weight = 1e-5 } }
bounds.u = [-4, 4]
constraints.path = { up = "slew(u) <= 8", down = "slew(u) >= -8" }
noise.measurement = { x = 0.002, v = inf }
"""


def world(name):
    return "--plant", f"examples/plants/world_{name}.toml"


def read_log(path="log.csv"):
    with Path(path).open() as file:
        rows = list(csv.DictReader(file))
    return {name: [float(row[name]) for row in rows if row[name]] for name in rows[0]}


@pytest.mark.parametrize(
    ("name", "least"), [("still", 30), ("random", 29), ("intercept", 29), ("chase", 25)]
)
def test_it_reaches_the_target_past_the_hazard(etude, name, least):
    lines = etude.json("mpc", AGENT, *world(name), "--lookahead", 1, "--episodes", 30)
    outcomes = Counter(line["outcome"] for line in lines)
    assert outcomes["reached"] >= least
    assert outcomes["collided"] == 0


def test_a_short_lookahead_is_short_sighted_only_when_frozen(etude):
    start = "x=-0.8,y=-0.7,target_x=0.7,target_y=0.5,hazard_x=0.2,hazard_y=-0.4"
    (best,) = etude.json("solve", AGENT, "--start", start)
    common = ("mpc", AGENT, "--plant", AGENT, "--start", start)
    (auto,) = etude.json(*common, "--lookahead", 0.5)
    (whole,) = etude.json(*common, "--method", "frozen")
    (frozen,) = etude.json(*common, "--lookahead", 0.5, "--method", "frozen")
    assert auto["cost"] == pytest.approx(best["cost"], rel=1e-3)
    assert whole["cost"] == pytest.approx(best["cost"], rel=1e-5)
    assert frozen["cost"] > 1.05 * best["cost"]


def test_frozen_shrinks_the_distance_in_proportion_to_the_time(etude):
    flags = ("--method", "frozen", "--lookahead", 1 / 24, "--out", "log.csv", "--steps", 60)
    lazy = (
        "--set",
        "target=0",
        "--set",
        "hazard=0",
        "--start",
        "target_x=0.03,target_y=0.04,hazard_x=1",
    )
    etude("mpc", AGENT, "--plant", AGENT, *flags, *lazy)
    log = read_log()
    for t, x, y in zip(log["t"], log["x"], log["y"], strict=True):
        assert math.hypot(x - 0.03, y - 0.04) == pytest.approx(0.05 * (1 - t / 5), abs=1e-4)


def test_a_sliding_horizon_gives_the_cost_that_other_solvers_do(etude):
    (line,) = etude.json("mpc", QUADCOPTER, "--plant", QUADCOPTER, "--steps", 100)
    assert line["cost"] == pytest.approx(2478.7646, rel=1e-5)
    assert (line["steps"], line["unconverged_steps"]) == (100, 0)


def test_it_adapts_to_a_wind_and_a_load(etude):
    def settled_error(*flags):
        plant = "examples/plants/quadcopter_gust.toml"
        etude("mpc", QUADCOPTER, "--plant", plant, "--steps", 200, "--out", "log.csv", *flags)
        log = read_log()
        return max(map(math.hypot, log["x"][-30:], log["z"][-30:]))

    trusting = settled_error("--method", "frozen")
    assert settled_error() < 0.1 * trusting
    assert settled_error("--method", "frozen", "--adapt") < 0.1 * trusting


def test_adapting_on_experience_records_and_later_runs_use_it(etude):
    plant = ("--plant", "examples/plants/quadcopter_weak.toml", "--steps", 100)
    etude("prepare", QUADCOPTER, "flights.etude", "--size", 0)
    etude("mpc", "flights.etude", *plant)
    assert etude.json("check", "flights.etude")[0]["episodes"] == 0
    etude("mpc", "flights.etude", *plant, "--adapt")
    (learned,) = etude.json("check", "flights.etude")
    assert learned["episodes"] == 1
    assert learned["parameters"]["thrust_gain"] == pytest.approx(0.75, abs=0.01)
    Path("true.toml").write_text(
        f'extends = "{QUADCOPTER}"\nparameters = {{ thrust_gain = 0.75, rate_gain = 1.25 }}'
    )
    (true,) = etude.json("mpc", "true.toml", *plant)
    (later,) = etude.json("mpc", "flights.etude", *plant)
    assert later["cost"] == pytest.approx(true["cost"], rel=2e-3)


def test_it_follows_a_table_through_a_delay_with_a_hidden_speed_and_a_slew_limit(etude):
    moves = (f"{k / 20},{1 - math.cos(k / 20)}\n" for k in range(200))
    Path("move.csv").write_text("t,move\n" + "".join(moves))
    Path("cart.toml").write_text(CART)
    etude("mpc", "cart.toml", "--plant", "cart.toml", "--steps", 140, "--out", "log.csv")
    log = read_log()
    errors = [x - 1 + math.cos(t) for t, x in zip(log["t"], log["x"], strict=True)]
    assert max(map(abs, errors[70:])) < 0.02
    changes = [abs(b - a) / 0.05 for a, b in itertools.pairwise([0, *log["u"]])]
    assert max(changes) == pytest.approx(8, abs=1e-4)


def test_signals_from_a_file_are_known_ahead(etude):
    problem = "cases/moving_reference.toml"
    flags = ("--signals", "cases/moving_reference.csv", "--out", "log.csv")
    (line,) = etude.json("mpc", problem, "--plant", problem, *flags)
    assert line["cost"] == pytest.approx(0, abs=1e-10)
    assert read_log()["u"] == pytest.approx([0.1] * 6 + [0] * 4, abs=1e-6)


def test_an_episode_depends_on_its_seed_and_number_alone(etude):
    def costs(*flags):
        lines = etude.json("mpc", AGENT, *world("random"), "--lookahead", 1, *flags)
        return [line["cost"] for line in lines]

    assert costs("--episodes", 3)[:2] == costs("--episodes", 2, "--threads", 1)
    assert costs("--seed", 1) != costs("--seed", 2)


def test_a_lookahead_needs_a_step(etude):
    result = etude("mpc", AGENT, *world("still"), "--lookahead", 0.001, status=2)
    assert "lookahead: 0.001 s is less than one step" in result.err
