"""The jobs of docs/learning.md, done as an engineer would do them."""

import csv
import math
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

CAR_LOGS = ["commands.csv", "poses.csv", "--join"] + [
    word
    for formula in ["t=s + ns * 1e-9", "speed=V", "steer=delta", "yaw=2 * atan2(qz, qw)"]
    for word in ("--column", formula)
]


def column(path, name, episode=None):
    with Path(path).open() as file:
        rows = [row for row in csv.DictReader(file) if episode in (None, row.get("episode"))]
    return [float(row[name]) for row in rows if row[name]]


def test_a_car_learns_its_steering_from_two_logs_and_follows_a_raceline(etude):
    subprocess.run([sys.executable, "examples/racecar/drive.py"], check=True)
    etude("prepare", "examples/racecar/racecar.toml", "car.etude", "--size", 0)
    (learned,) = etude.json("record", "car.etude", *CAR_LOGS)
    assert learned["parameters"]["steer_gain"] == pytest.approx(0.7, abs=0.01)
    assert learned["parameters"]["steer_delay"] == pytest.approx(0.13, abs=0.01)

    scores = [
        etude.json("score", source, *CAR_LOGS, "--ahead", 0.5)[0]["rms"]["yaw"]
        for source in ["examples/racecar/racecar.toml", "car.etude"]
    ]
    assert scores[1] < 0.01 < 0.2 < scores[0]

    lap = ["--plant", "examples/racecar/plant.toml", "--steps", 240]
    (before,) = etude.json("mpc", "examples/racecar/racecar.toml", *lap, "--method", "frozen")
    (after,) = etude.json("mpc", "car.etude", *lap, "--out", "lap.csv")
    assert after["cost"] < before["cost"] / 5
    steer = column("lap.csv", "steer")
    assert max(abs(b - a) for a, b in pairwise(steer)) <= 1.5 * 0.05 + 1e-6
    assert math.hypot(column("lap.csv", "x")[-1] - 4, column("lap.csv", "y")[-1]) < 0.05


def test_a_pendulum_learns_its_swing_up_from_the_angle_alone(etude):
    etude("prepare", "examples/swingup/swingup.toml", "rig.etude", "--size", 0)
    rig = f"{sys.executable} examples/swingup/rig.py"
    run = etude(
        "practice", "rig.etude", "--plant-command", rig, "--episodes", 4, "--out", "log.csv"
    )
    assert max(map(float, re.findall(r"highest speed so far: (\S+)", run.err))) < 11
    assert max(map(abs, column("log.csv", "torque"))) <= 2
    for angle in column("log.csv", "theta", "3")[-10:]:
        assert abs(math.remainder(angle - math.pi, math.tau)) < 0.05


def tracking_error(log, episode):
    """The rms distance from the recorded move, at the times that the move was sampled at."""
    times, positions = column(log, "t", str(episode)), column(log, "position", str(episode))
    at = {round(t, 6): position for t, position in zip(times, positions, strict=True)}
    move = zip(*(column("examples/axis/move.csv", name) for name in ["t", "move"]), strict=True)
    errors = [at[round(t, 6)] - wanted for t, wanted in move]
    return math.sqrt(sum(error**2 for error in errors) / len(errors))


def test_an_axis_cuts_its_error_a_hundredfold_and_keeps_that_under_a_new_task(etude):
    plant = ["--plant", "examples/axis/plant.toml"]
    etude("prepare", "examples/axis/axis.toml", "axis.etude")
    etude("practice", "axis.etude", *plant, "--episodes", 12, "--out", "log.csv")
    practised = tracking_error("log.csv", 11)
    assert practised < tracking_error("log.csv", 0) / 100

    etude("prepare", "examples/axis/axis_longer.toml", "longer.etude", "--from", "axis.etude")
    etude("practice", "longer.etude", *plant, "--episodes", 1, "--out", "next.csv")
    assert tracking_error("next.csv", 12) < 2 * practised
