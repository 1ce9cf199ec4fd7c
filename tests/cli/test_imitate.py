import csv
import math
import random
import tomllib
from pathlib import Path

import pytest

AGENT = "examples/problems/moving_agent.toml"
PEDESTRIAN = "examples/problems/pedestrian.toml"
IGNORANCE = [f"--set={name}=1" for name in ("target", "hazard", "speed", "effort")]
TRUTH = {"target": 10, "hazard": -1, "speed": 0, "effort": 10}
START = "x=-0.8,y=0.3,target_x=0.7,target_y=-0.4,hazard_x=0.1,hazard_y=0.2"


def unit(weights):
    norm = math.hypot(*weights.values())
    return {name: value / norm for name, value in weights.items()}


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def write_rows(path, rows, names=None):
    with Path(path).open("w") as file:
        writer = csv.DictWriter(file, names or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def demonstration(etude):
    etude("solve", AGENT, "--start", START, "--out", "demo.csv")
    return read_rows("demo.csv")


def test_the_learned_problem_solves_like_the_true_one_wherever_it_is_put(etude, demonstration):
    Path("elsewhere").mkdir()
    (result,) = etude.json(
        "imitate", AGENT, "demo.csv", *IGNORANCE, "--out", "elsewhere/agent.toml"
    )
    assert result["learned"] == pytest.approx(unit(TRUTH), abs=1e-6)
    assert result["unidentifiable"] == []
    etude("solve", "elsewhere/agent.toml", "--start", START, "--out", "again.csv")
    for planned, shown in zip(read_rows("again.csv"), demonstration, strict=True):
        assert float(planned["x"]) == pytest.approx(float(shown["x"]), abs=1e-5)


def test_people_get_a_table_and_hear_which_demonstration_was_left_out(etude, demonstration):
    rows = [row | {"episode": episode} for episode in range(5) for row in demonstration]
    for row in rows[3 * 121 + 40 : 3 * 121 + 70]:
        row["y"] = float(row["y"]) + 0.2
    write_rows("five.csv", rows)
    done = etude("imitate", AGENT, "five.csv", *IGNORANCE)
    assert "0.705346" in done.out
    assert "4 of 5" in done.out
    assert "five.csv, episode 3: left out" in done.err


def test_a_gap_and_empty_cells_leave_one_demonstration(etude, demonstration):
    for row in demonstration[::7]:
        row["vx"] = ""
    write_rows("gap.csv", demonstration[:30] + demonstration[80:])
    (result,) = etude.json("imitate", AGENT, "gap.csv", *IGNORANCE)
    assert result["demonstrations"] == 1
    assert result["learned"] == pytest.approx(unit(TRUTH), abs=1e-5)


def test_a_signal_that_differs_between_episodes_must_be_given(etude, demonstration):
    write_rows("bare.csv", demonstration, ["t", "x", "y", "hazard_x", "hazard_y"])
    assert "target_x" in etude("imitate", AGENT, "bare.csv", status=2).err
    Path("target.csv").write_text("t,target_x\n0,0.7\n")
    given = ["--signals", "target.csv", "--set", "target_y=-0.4"]
    (result,) = etude.json("imitate", AGENT, "bare.csv", *IGNORANCE, *given)
    assert result["learned"] == pytest.approx(unit(TRUTH), abs=1e-4)


@pytest.mark.usefixtures("demonstration")
def test_a_misspelt_name_is_refused_with_the_nearest(etude):
    assert (
        "'effort'" in etude("imitate", AGENT, "demo.csv", "--learn", "hazard,efort", status=2).err
    )


def walk(etude, people, others):
    """Noisy positions of walkers who take different times to different goals."""
    draw = random.Random(0)
    rows = []
    for steps in (14, 20, 26):
        horizon = f"[horizon]\nsteps = {steps}\nduration = {0.4 * steps}"
        Path("walk.toml").write_text(f'extends = "{PEDESTRIAN}"\n{horizon}')
        starts = [
            {
                "vx": draw.uniform(0.3, 1.8),
                "vy": draw.uniform(-1, 1),
                "goal_x": 0.5 * steps,
                "goal_y": draw.uniform(-2, 2),
            }
            | ({"other_x": 0.25 * steps, "other_y": draw.uniform(-1.5, 1.5)} if others else {})
            for _ in range(people // 3)
        ]
        write_rows("starts.csv", starts)
        etude("solve", "walk.toml", "--starts", "starts.csv", "--out", "plans.csv")
        rows += [
            row
            | {"episode": 100 * steps + int(row["episode"])}
            | {name: draw.gauss(float(row[name]), 0.01) for name in "xy"}
            for row in read_rows("plans.csv")
        ]
    write_rows(
        "tracks.csv", rows, ["episode", "t", "x", "y", *(["other_x", "other_y"] if others else [])]
    )


def preferences():
    terms = tomllib.loads(Path(PEDESTRIAN).read_text())["cost"]["running"]
    return {name: term["weight"] for name, term in terms.items()}


def test_a_walkers_preferences_are_learned_from_positions_alone(etude):
    walk(etude, 30, others=True)
    ignorance = [f"--set={name}=1" for name in preferences()]
    (result,) = etude.json("imitate", PEDESTRIAN, "tracks.csv", "--ends", "fixed", *ignorance)
    assert result["learned"] == pytest.approx(unit(preferences()), abs=0.015)
    assert result["held_out_rms"] == pytest.approx({"x": 0.01, "y": 0.01}, rel=0.25)


def test_walkers_who_meet_nobody_say_nothing_of_crowding(etude):
    walk(etude, 9, others=False)
    (result,) = etude.json("imitate", PEDESTRIAN, "tracks.csv", "--ends", "fixed")
    assert result["unidentifiable"] == ["crowding"]
    assert "not determined" in etude("imitate", PEDESTRIAN, "tracks.csv", "--ends", "fixed").out
