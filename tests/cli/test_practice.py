"""prepare, record, practice and episodes, as a user runs them."""

import csv
import math
import shlex
import shutil
import statistics
import sys
from itertools import groupby
from pathlib import Path

import pytest

CAR = "examples/problems/car.toml"
LARGE = "examples/plants/car_large.toml"
FIXTURES = Path(__file__).parents[1] / "fixtures"

# The car with the gains of car_large. It falls silent after the number of steps that it is given.
ROBOT = """
import json, math, sys
steps_left = int(sys.argv[1])
for line in sys.stdin:
    message = json.loads(line)
    if "end" in message:
        continue
    if "reset" in message:
        s, dt = message["reset"], message["dt"]
    elif (steps_left := steps_left - 1) < 0:
        sys.exit(3)
    else:
        u = message["controls"]
        s = {
            "x": s["x"] + dt * s["v"] * math.sin(s["theta"]),
            "y": s["y"] + dt * s["v"] * math.cos(s["theta"]),
            "theta": s["theta"] + dt * u["steer"] * s["v"] * 0.5,
            "v": s["v"] + dt * u["accel"] * 1.5,
        }
    print(json.dumps({"observe": s}), flush=True)
"""


def robot(steps):
    return shlex.join([sys.executable, "-c", ROBOT, str(steps)])


def episodes_in(path):
    with open(path) as file:
        rows = csv.DictReader(file)
        return [list(group) for _, group in groupby(rows, lambda row: row.get("episode"))]


def costs(lines):
    return [line["cost"] for line in lines]


@pytest.fixture
def car(etude):
    options = ["--method", "ehgo", "--size", 20, "--top-rank", 4, "--rank-weight", 0.1]
    (line,) = etude.json("prepare", CAR, "car.etude", *options)
    assert line["trajectories"] == 20
    return "car.etude"


def test_a_thousand_episodes_cut_the_cars_miss_to_a_third(etude):
    def median_miss():
        shutil.copy("car.etude", "copy.etude")
        options = ["--episodes", 25, "--seed", 9, "--out", "runs.csv"]
        etude("practice", "copy.etude", "--plant", LARGE, *options)
        ends = [episode[-1] for episode in episodes_in("runs.csv")]
        return statistics.median(math.hypot(float(end["x"]), float(end["y"])) for end in ends)

    etude("prepare", CAR, "car.etude", "--method", "ehgo", "--size", 20)
    before = median_miss()
    lines = etude.json("practice", "car.etude", "--plant", LARGE, "--episodes", 1000)
    assert [line["episode"] for line in lines] == list(range(1000))
    assert median_miss() < before / 3


def test_solve_adapts_and_changes_nothing(etude, car):
    before = Path(car).read_bytes()
    (line,) = etude.json("solve", car, "--start", "x=-3,y=-4,v=1", "--out", "plan.csv")
    assert line["status"] == "adapted"
    assert float(episodes_in("plan.csv")[0][0]["y"]) == -4
    assert Path(car).read_bytes() == before


def test_a_process_is_as_good_a_plant_as_a_file(etude, car):
    shutil.copy(car, "copy.etude")
    by_file = etude.json("practice", car, "--plant", LARGE, "--episodes", 3)
    by_process = etude.json(
        "practice", "copy.etude", "--plant-command", robot(9999), "--episodes", 3
    )
    assert costs(by_process) == pytest.approx(costs(by_file), rel=1e-6)


def test_what_was_measured_is_kept_when_the_plant_dies(etude, car):
    result = etude("practice", car, "--plant-command", robot(600), "--episodes", 3, status=1)
    assert "plant" in result.err
    kept = [(line["steps"], line["outcome"]) for line in etude.json("episodes", car)]
    assert kept == [(480, "finished"), (120, "failed")]
    assert etude.json("practice", car, "--plant", LARGE, "--episodes", 1)[0]["episode"] == 2


def test_episodes_go_out_come_back_and_count_once(etude, car):
    shutil.copy(car, "other.etude")
    practised = etude.json("practice", car, "--plant", LARGE, "--episodes", 4)
    assert costs(etude.json("episodes", car, "--out", "all.csv")) == costs(practised)
    for experience in (car, "other.etude", "other.etude"):
        assert etude.json("record", experience, "all.csv")[0]["episodes"] == 4
    assert costs(etude.json("episodes", "other.etude")) == costs(practised)
    left = etude.json("episodes", car, "--remove", 1, "--remove", 2)
    assert [line["episode"] for line in left] == [0, 3]
    assert "no episode 1" in etude("episodes", car, "--remove", 1, status=2).err


def test_grilc_repeats_the_move_that_it_began_with(etude):
    etude("prepare", CAR, "move.etude", "--method", "grilc")
    practise = ["practice", "move.etude", "--plant", LARGE, "--episodes"]
    (first,) = etude.json(*practise, 1, "--start", "x=-2,y=-5,v=1")
    later = etude.json(*practise, 20, "--out", "runs.csv")
    assert {float(episode[0]["y"]) for episode in episodes_in("runs.csv")} == {-5}
    assert min(costs(later)) < first["cost"] / 100


def test_max_change_limits_a_control(etude, car):
    options = ["--start", "x=-2,y=-5,v=1", "--max-change", "accel=0.02", "--out", "runs.csv"]
    etude("practice", car, "--plant", LARGE, "--episodes", 2, *options)
    first, second = ([float(row["accel"]) for row in rows[:-1]] for rows in episodes_in("runs.csv"))
    change = max(abs(a - b) for a, b in zip(first, second, strict=True))
    assert 0.019 < change < 0.02 + 1e-9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["prepare", CAR, "car.etude"], "exists already"),
        (["prepare", CAR, "new.etude", "--method", "ehgo", "--size", 0], "size: 0"),
        (["prepare", CAR, "new.etude", "--from", "none.etude"], "none.etude"),
        (["prepare", CAR, "nowhere/new.etude"], "cannot write"),
        (["practice", CAR, "--plant", LARGE, "--episodes", 1], "etude prepare"),
        (["record", "car.etude", CAR], "car.toml"),
        (["solve", CAR, "--out", "car.etude"], "never overwritten"),
        (["episodes", "car.etude", "--remove", "last"], "not the number"),
    ],
)
def test_mistakes_are_named_and_change_nothing(etude, car, arguments, words):
    before = Path(car).read_bytes(), sorted(Path().iterdir())
    assert words in etude(*arguments, status=2).err
    assert (Path(car).read_bytes(), sorted(Path().iterdir())) == before


@pytest.mark.parametrize("method", ["auto", "ehgo", "grilc"])
def test_format_1_opens_and_goes_on(etude, method):
    shutil.copy(FIXTURES / f"format_1_{method}.etude", "old.etude")
    stored = etude.json("episodes", "old.etude", "--out", "old.csv")
    assert [line["episode"] for line in stored] == [0, 2, 3, 4, 5]
    assert [len(episode) for episode in episodes_in("old.csv")] == [21] * 5
    assert float(episodes_in("old.csv")[0][0]["x"]) == -1.5
    plant = FIXTURES / "format_1_plant.toml"
    options = ["--plant", plant, "--episodes", 1, "--start", "x=-1.5", "--open-loop"]
    (line,) = etude.json("practice", "old.etude", *options)
    assert line["episode"] == 6
    assert line["cost"] < stored[0]["cost"] / 10
