"""Every run says which limits it broke."""

import csv
import itertools
from pathlib import Path

import pytest

CART = """
model = { states = ["x"], controls = ["u"], integrator = "euler" }
parameters.drift = 0.0
dynamics.x = "u + drift"
horizon = { steps = 10, duration = 1.0 }
cost.running.c = "(x - 2)^2 + u^2"
bounds = { u = [-1, 1], x = [-5, 0.5] }
constraints.path = { gentle = "slew(u) <= 4", soft = { rule = "x <= 0.1", penalty = 0.01 } }
constraints.terminal.there = "x == 0.5"
"""


@pytest.fixture
def cart(etude):
    Path("cart.toml").write_text(CART)
    Path("pushed.toml").write_text('extends = "cart.toml"\nparameters.drift = 3')
    return "cart.toml"


def column(name):
    with Path("log.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file) if row[name]]


def run(etude, command, source, *flags):
    if command == "practice":
        etude("prepare", source, "a.etude", "--size", 0)
        source = "a.etude"
    (line,) = etude.json(command, source, *flags, "--episodes", 1, "--out", "log.csv")
    return line["violations"]


@pytest.mark.parametrize("command", ["mpc", "practice"])
def test_a_run_that_rides_its_limits_breaks_none(etude, cart, command):
    assert run(etude, command, cart, "--plant", cart) == {}
    assert max(column("x")) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("command", ["mpc", "practice"])
def test_the_amounts_are_those_of_the_log(etude, cart, command):
    violations = run(etude, command, cart, "--plant", "pushed.toml", "--report", "page.html")
    x, u = column("x"), column("u")
    slew = max(10 * (b - a) for a, b in itertools.pairwise([0, *u])) - 4
    expected = {"x": max(x) - 0.5, "there": x[-1] - 0.5} | ({"gentle": slew} if slew > 1e-5 else {})
    assert violations == pytest.approx(expected)
    assert "Violations and margins" in Path("page.html").read_text()


def test_a_terminal_constraint_is_not_due_before_the_end(etude, cart):
    assert "there" not in run(etude, "mpc", cart, "--plant", "pushed.toml", "--steps", 5)


def test_a_sensors_noise_is_not_the_machines_violation(etude, cart):
    Path("noisy.toml").write_text('extends = "cart.toml"\nnoise.measurement.x = 0.3')
    assert run(etude, "practice", cart, "--plant", "noisy.toml", "--open-loop").keys() <= {"there"}
    assert max(column("x")) > 0.55


def test_simulate_judges_the_controls_too(etude, cart):
    Path("push.csv").write_text("t,u\n0,1.5\n1,1.5\n")
    (line,) = etude.json("simulate", cart, "--controls", "push.csv")
    assert line["violations"] == pytest.approx({"x": 1, "u": 0.5, "gentle": 11, "there": 1})
    (line,) = etude.json("simulate", cart, "--controls", "push.csv", "--plant", cart)
    assert line["violations"] == pytest.approx({"x": 0.5, "gentle": 6, "there": 0.5})
