"""The default method, through the command line."""

import csv
import math
import statistics
from pathlib import Path

import pytest

CAR = "examples/problems/car.toml"


def practise(etude, plant, episodes, *options):
    arguments = ["--plant", plant, "--episodes", episodes, "--open-loop", *options]
    return [line["cost"] for line in etude.json("practice", "car.etude", *arguments)]


def costs_on(etude, plant, source="car.etude"):
    etude("solve", source, "--draw", 9, "--seed", 99, "--out", "plans.csv")
    lines = etude.json("simulate", CAR, "--controls", "plans.csv", "--plant", plant)
    return [line["cost"] for line in lines]


def test_one_episode_gives_the_parameters_and_the_true_optimum(etude):
    plant = "examples/plants/car_large.toml"
    etude("prepare", CAR, "car.etude", "--size", 0)
    practise(etude, plant, 1, "--out", "log.csv")
    (learned,) = etude.json("check", "car.etude")
    assert learned["parameters"] == pytest.approx({"steer_gain": 0.5, "accel_gain": 1.5}, abs=1e-6)
    assert costs_on(etude, plant) == pytest.approx(costs_on(etude, plant, plant), rel=1e-4)
    (before,) = etude.json("score", CAR, "log.csv", "--ahead", 1)
    (after,) = etude.json("score", "car.etude", "log.csv", "--ahead", 1)
    assert max(after["rms"].values()) < 1e-6 < 0.1 < min(before["rms"].values())


def test_a_rough_plant_is_learned_though_a_log_is_bad(etude):
    plant = "examples/plants/car_rough.toml"
    etude("prepare", CAR, "car.etude", "--size", 0)
    nominal = statistics.median(costs_on(etude, plant))
    practise(etude, plant, 1, "--out", "log.csv")
    assert statistics.median(costs_on(etude, plant)) <= nominal
    practise(etude, plant, 6)

    with Path("log.csv").open() as file:
        rows = list(csv.DictReader(file))
    with Path("degrees.csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"theta": float(row["theta"]) * 57.3} for row in rows)
    etude("record", "car.etude", "degrees.csv")
    practise(etude, plant, 6)

    notes = etude.json("check", "car.etude")[0]["notes"]
    assert "lag (steer, accel)" in notes["model"]
    assert "7" in notes["set aside"]
    assert statistics.median(costs_on(etude, plant)) < nominal / 100


def test_a_change_of_the_machine_is_noticed(etude):
    etude("prepare", CAR, "car.etude", "--size", 0)
    practise(etude, "examples/plants/car_small.toml", 12)
    practise(etude, "examples/plants/car_large.toml", 3)
    (learned,) = etude.json("check", "car.etude")
    assert "episode 12" in learned["notes"]["change"]
    assert learned["parameters"] == pytest.approx({"steer_gain": 0.5, "accel_gain": 1.5}, abs=1e-4)


def test_a_rough_machine_is_not_taken_for_a_changed_one(etude):
    etude("prepare", CAR, "car.etude")
    plant = "examples/plants/car_rough.toml"
    etude("practice", "car.etude", "--plant", plant, "--episodes", 22, "--open-loop")
    assert "change" not in etude.json("check", "car.etude")[0]["notes"]


def test_removing_an_episode_unlearns_it(etude):
    etude("prepare", CAR, "car.etude", "--size", 0)
    practise(etude, "examples/plants/car_large.toml", 1)
    etude("episodes", "car.etude", "--remove", 0)
    assert etude.json("check", "car.etude")[0]["parameters"] == {"steer_gain": 1, "accel_gain": 1}


def test_a_setting_wins_over_the_fit_and_does_not_last(etude):
    etude("prepare", CAR, "car.etude", "--size", 0)
    practise(etude, "examples/plants/car_large.toml", 1, "--set", "steer_gain=0.8")
    (ours,) = etude.json("solve", "car.etude", "--set", "steer_gain=1", "--set", "accel_gain=1")
    assert ours["cost"] == pytest.approx(etude.json("solve", CAR)[0]["cost"])
    assert etude.json("check", "car.etude")[0]["parameters"]["steer_gain"] == pytest.approx(0.5)


@pytest.mark.parametrize(("ahead", "cause"), [(0, "not above 0"), (9, "longer than the longest")])
def test_score_refuses_a_lookahead_that_no_log_has(etude, ahead, cause):
    etude("solve", CAR, "--out", "plan.csv")
    assert cause in etude("score", CAR, "plan.csv", "--ahead", ahead, status=2).err


def test_feedback_survives_a_dead_time_that_the_model_lacks(etude):
    etude("prepare", "examples/problems/quadcopter.toml", "a.etude", "--size", 0)
    plant = "examples/plants/quadcopter_late.toml"
    lines = etude.json("practice", "a.etude", "--plant", plant, "--episodes", 7)
    costs = [line["cost"] for line in lines]
    assert max(costs) < 1e9  # the optimum's own gains diverge, to 1e13
    assert statistics.median(costs[4:]) < 5e4  # the model's optima cost up to 4e4


def test_feedback_does_not_slam_the_controls_before_a_terminal_constraint(etude):
    problem = "examples/suite/cartpole_swingup.toml"
    plant = "examples/plants/cartpole_swingup_sticky.toml"
    etude("prepare", problem, "a.etude", "--size", 0)
    etude("practice", "a.etude", "--plant", plant, "--episodes", 6)
    lines = etude.json("practice", "a.etude", "--plant", plant, "--episodes", 6, "--out", "log.csv")
    assert max(line["cost"] for line in lines) < 220  # from bound to bound, it is up to 330
    with Path("log.csv").open() as file:
        ends = [row for row in csv.DictReader(file) if not row["force"]]
    assert len(ends) == 6
    for end in ends:
        assert (float(end["x"]), float(end["theta"])) == pytest.approx((1, math.pi), abs=0.1)


OVERFITS = pytest.mark.xfail(
    strict=True, reason="the learned plans cost 1.2 times the nominal ones"
)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, pytest.param(4, marks=OVERFITS)])
def test_two_episodes_of_a_field_do_no_harm(etude, seed):
    plant = "examples/plants/car_hilly.toml"
    etude("prepare", CAR, "car.etude", "--size", 0)
    nominal = statistics.median(costs_on(etude, plant))
    practise(etude, plant, 2, "--seed", seed)
    assert statistics.median(costs_on(etude, plant)) < 1.1 * nominal


@pytest.mark.parametrize("seed", range(4))
def test_the_first_episode_is_no_faint_move(etude, seed):
    problem = Path(__file__).parents[2] / "benchmarks/varied/turntable.toml"
    etude("prepare", problem, "table.etude")
    flags = ("--episodes", 1, "--open-loop", "--seed", seed, "--out", "log.csv")
    etude("practice", "table.etude", "--plant", problem, *flags)
    with Path("log.csv").open() as file:
        assert abs(float(next(csv.DictReader(file))["angle"])) > 1.5  # of up to 3


def test_a_move_that_the_learned_model_cannot_make_is_not_adapted(etude):
    model = 'model = { states = ["x", "v"], controls = ["u"] }\n'
    Path("weak.toml").write_text(model + 'dynamics = { x = "v", v = "0.4 * u" }')
    Path("cart.toml").write_text(f"""{model}
        dynamics = {{ x = "v", v = "u" }}
        horizon = {{ steps = 40, duration = 2.0 }}
        cost.running = {{ effort = "u^2" }}
        bounds = {{ u = [-5, 5] }}
        constraints.terminal = {{ there = "x == 0", rest = "v == 0" }}
        starts = {{ x = [-1.0, 1.0] }}""")
    etude("prepare", "cart.toml", "cart.etude", "--size", 0)
    etude("practice", "cart.etude", "--plant", "weak.toml", "--episodes", 10)
    # The model as given reaches 5 m, and the machine 2 m.
    etude("solve", "cart.toml", "--start", "x=-4")
    etude("solve", "cart.etude", "--start", "x=-1.5")
    (line,) = etude.json("solve", "cart.etude", "--start", "x=-4", status=1)
    assert line["status"] != "adapted"
