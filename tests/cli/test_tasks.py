"""Free durations, integral costs, start constraints, periodic problems and phases."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

CART = """
[model]
states = ["x", "v"]
controls = ["u"]
[dynamics]
x = "v"
v = "u"
"""
ARRIVE = """
[constraints.terminal]
there = "x == 4"
still = "v == 0"
"""
QUICKEST = f"""{CART}{ARRIVE}
[horizon]
steps = 20
duration = {{ value = 1, range = [0.1, 20] }}
[bounds]
u = [-1, 1]
[cost.terminal]
time = "duration"
"""
# It falls for 1 s, and leaves the floor at half the speed, so it is at its top 0.5 s later.
BOUNCE = """
[model]
states = ["h", "v"]
controls = ["u"]
[parameters]
e = 0.5
[dynamics]
h = "v"
v = "-10"
[cost.integral]
area = "h + u^2"
[starts]
h = 5
[[phases]]
name = "fall"
steps = 4
duration = { value = 2, range = [0.1, 9] }
constraints.terminal.floor = "h == 0"
[[phases]]
name = "rise"
steps = 3
duration = { value = 2, range = [0.1, 9] }
jump = { v = "-e * v" }
constraints.terminal.top = "v == 0"
"""
# Through x = 1 at t = 1, and back to rest at the start.
THERE_AND_BACK = f"""{CART}
[cost.integral]
effort = "u^2"
[constraints.terminal]
home = "x == start(x)"
still = "v == 0"
[[phases]]
name = "out"
steps = 20
duration = 1
constraints.terminal.there = "x == 1"
[[phases]]
name = "back"
steps = 20
duration = 1
"""


def read(name):
    with open(name) as file:
        rows = list(csv.DictReader(file))
    return {key: np.array([float(row[key] or "nan") for row in rows]) for key in rows[0]}


def solve(etude, text, *flags):
    Path("p.toml").write_text(text)
    [result] = etude.json("solve", "p.toml", "--out", "plan.csv", *flags)
    assert result["status"] == "converged"
    return result, read("plan.csv")


@pytest.mark.parametrize(
    ("name", "best"), [("launch", -7529.7), ("climb", 319.9), ("digester_periodic", -0.61413)]
)
def test_classics_reach_their_published_values(etude, name, best):
    problem = f"examples/classics/{name}.toml"
    [result] = etude.json("solve", problem, "--out", "plan.csv")
    assert result["status"] == "converged"
    assert result["cost"] == approx(best, rel=1e-3)
    [again] = etude.json("simulate", problem, "--controls", "plan.csv")
    assert again["cost"] == approx(result["cost"], rel=1e-6)


@pytest.mark.parametrize(
    "steps",
    [95, 100, 140, pytest.param(90, marks=pytest.mark.xfail(reason="it cycles around that kink"))],
)
def test_a_climb_may_begin_on_the_end_of_its_table(etude, steps):
    text = Path("examples/classics/climb.toml").read_text()
    text = text.replace("steps = 100", f"steps = {steps}")
    text = re.sub(r"(?m)^  \[(-5000|\d{5}), ", "  [", text)
    text = text.replace('"climb_', '"examples/classics/climb_')
    assert solve(etude, text, "--max-iterations", 1000)[0]["cost"] == approx(319.9, rel=1e-3)


def test_a_free_duration_gives_a_plan_in_real_time(etude):
    result, plan = solve(etude, QUICKEST)
    assert [result["cost"], result["duration"]] == approx([4, 4], rel=1e-5)
    assert list(plan) == ["t", "x", "v", "u"]
    assert plan["t"] == approx(np.linspace(0, 4, 21), rel=1e-5)


def test_time_steps_and_slew_are_real_under_a_free_duration(etude):
    text = QUICKEST.replace('x = "v"', 'x = "v"\nc = "t"').replace('"v"]', '"v", "c"]')
    text += '[cost.running]\nticks = "dt"\n[constraints.path]\nsmooth = "slew(u) >= -1"'
    result, plan = solve(etude, text)
    assert result["cost"] == approx(2 * plan["t"][-1])
    assert plan["c"] == approx(plan["t"] ** 2 / 2)
    assert min(np.diff(plan["u"][:-1]) / plan["t"][1]) == approx(-1, rel=1e-4)


def test_integrals_have_the_order_of_the_integrator(etude):
    text = CART.replace('x = "v"', 'x = "-x"') + "[starts]\nx = 1\n"
    text += '[cost.integral]\na = "x^2 + t^3 + u^2"\n[horizon]\nduration = 1\nsteps = '
    exact = (1 - math.exp(-2)) / 2 + 1 / 4
    coarse, fine = (solve(etude, text + steps)[0]["cost"] - exact for steps in ("5", "10"))
    assert abs(coarse) < 1e-4
    assert coarse / fine == approx(16, rel=0.2)
    assert solve(etude, text + "10", "--set", "a=3")[0]["cost"] == approx(3 * (exact + fine))


@pytest.mark.parametrize("more", ["", "substeps = 20", "integrator = 'radau'"])
def test_an_integral_of_states_reaches_the_riccati_cost(etude, more):
    text = f'[model]\nstates = ["x"]\ncontrols = ["u"]\n{more}\n[dynamics]\nx = "u"\n'
    text += '[horizon]\nsteps = 50\ndt = 0.02\n[cost.integral]\na = "x^2 + u^2"\n[starts]\nx = 1'
    assert solve(etude, text)[0]["cost"] == approx(math.tanh(1), rel=1e-4)


def test_start_constraints_bind_free_states_and_the_first_controls(etude):
    text = CART.replace("[dyn", 'free = ["x", "v"]\n[dyn') + ARRIVE
    text += '[horizon]\nsteps = 10\nduration = 1\n[cost.integral]\na = "u^2"\n'
    text += '[constraints.start]\nfar = "x + v <= 0"\nlevel = "v == 1"\ncalm = "u == 0.5"'
    _, plan = solve(etude, text)
    assert [plan[name][0] for name in "xvu"] == approx([-1, 1, 0.5], abs=1e-5)


def test_start_is_the_start_that_was_given(etude):
    _, plan = solve(etude, THERE_AND_BACK, "--start", "x=0.25")
    assert plan["x"][[0, 20, 40]] == approx([0.25, 1, 0.25], abs=1e-6)


def test_a_jump_applies_as_its_phase_begins(etude):
    result, plan = solve(etude, BOUNCE)
    assert result["phases"] == approx({"fall": 1, "rise": 0.5})
    assert result["cost"] == approx(2 / 3 * (5 * 1 + 1.25 * 0.5))
    assert plan["phase"].tolist() == [0] * 4 + [1] * 4
    assert [plan["v"][4], plan["h"][-1]] == approx([-10, 1.25])
    [again] = etude.json("simulate", "p.toml", "--controls", "plan.csv", "--out", "run.csv")
    assert again["cost"] == approx(result["cost"])
    for name, column in read("run.csv").items():
        assert column == approx(plan[name], abs=1e-9, nan_ok=True)
    assert solve(etude, BOUNCE, "--set", "e=0.8")[0]["duration"] == approx(1.8)


PUSHES = """
[model]
states = ["x"]
controls = ["u"]
[parameters]
gain = 1
[signals]
wind = 0
[dynamics]
x = "gain * u + wind"
[bounds]
u = [0, 1]
[cost.terminal]
far = "-x"
[[phases]]
name = "a"
steps = 2
duration = 1
[[phases]]
name = "b"
steps = 4
duration = 4
parameters = { gain = 3 }
bounds = { u = [0, 0.5] }
[[phases]]
name = "c"
steps = 1
duration = 2
dynamics = { x = "u - 1" }
bounds = { u = [0.25, 0.25] }
cost.terminal.time = "duration + t"
"""


def test_phases_change_the_model_and_the_bounds(etude):
    result, plan = solve(etude, PUSHES)
    assert plan["t"] == approx([0, 0.5, 1, 2, 3, 4, 5, 7])
    assert plan["u"][:-1] == approx([1, 1, 0.5, 0.5, 0.5, 0.5, 0.25], abs=1e-5)
    assert result["cost"] == approx(-(1 + 6 - 1.5) + 2 + 7, rel=1e-5)
    _, plan = solve(etude, PUSHES, "--set", "b.gain=5", "--set", "gain=2")
    assert plan["x"][-1] == approx(2 + 10 - 1.5, rel=1e-5)
    [facts] = etude.json("check", "p.toml")
    assert facts["weights"] == {"far": 1, "c.time": 1}
    assert [phase["name"] for phase in facts["phases"]] == ["a", "b", "c"]


def test_signals_are_read_at_real_times(etude):
    Path("wind.csv").write_text("t,wind\n0,0\n10,10\n")
    _, plan = solve(etude, PUSHES, "--signals", "wind.csv")
    assert plan["wind"] == approx(plan["t"])
    Path("p.toml").write_text(QUICKEST + "[signals]\nwind = 0")
    assert "free duration" in etude("solve", "p.toml", "--signals", "wind.csv", status=2).err


def test_a_state_keeps_to_both_phases_where_they_meet(etude):
    _, plan = solve(etude, THERE_AND_BACK + "bounds = { v = [-9, 0] }")
    assert max(plan["v"][20:]) < 1e-6
    _, plan = solve(etude, THERE_AND_BACK + 'constraints.start.turn = "v == -1"')
    assert plan["v"][20] == approx(-1)


def test_a_controller_follows_phases_of_one_dt(etude):
    result, _ = solve(etude, THERE_AND_BACK)
    assert result["cost"] == approx(24, rel=1e-2)
    [run] = etude.json("mpc", "p.toml", "--plant", "p.toml", "--out", "run.csv")[:1]
    assert run["cost"] == approx(result["cost"], rel=1e-3)
    assert read("run.csv")["x"][[20, 40]] == approx([1, 0], abs=1e-3)


def test_imitation_learns_the_weights_of_integrals(etude):
    text = CART + "[horizon]\nsteps = 20\nduration = 2\n[starts]\nx = [-1, 1]\nv = [-1, 1]\n"
    Path("p.toml").write_text(text + '[cost.integral]\nnear = "x^2"\nslow = "v^2"\neffort = "u^2"')
    etude("solve", "p.toml", "--draw", 3, "--set", "near=4", "--set", "slow=0.5", "--out", "d.csv")
    learned = etude.json("imitate", "p.toml", "d.csv")[-1]["learned"]
    assert [learned[name] / learned["effort"] for name in ("near", "slow")] == approx(
        [4, 0.5], rel=1e-3
    )


@pytest.mark.parametrize(("text", "cause"), [(QUICKEST, "free duration"), (PUSHES, "[[phases]]")])
def test_what_runs_in_real_time_refuses_steps_of_other_lengths(etude, text, cause):
    solve(etude, text)
    etude("check", "p.toml", "--report", "page.html")
    for command in ("mpc", "serve", "export out", "prepare e.etude", "imitate plan.csv"):
        name, *rest = command.split()
        assert cause in etude(name, "p.toml", *rest, status=2).err


def test_practice_keeps_to_the_bounds_of_each_phase(etude):
    text = THERE_AND_BACK + "bounds.u = [-5.5, 5.5]"
    Path("p.toml").write_text(text.replace('v = "u"', 'v = "u / m"') + "\n[parameters]\nm = 1")
    Path("plant.toml").write_text('extends = "p.toml"\n[parameters]\nm = 1.5')
    etude("prepare", "p.toml", "e.etude", "--size", 0)
    etude("practice", "e.etude", "--plant", "plant.toml", "--episodes", 1)
    etude("episodes", "e.etude", "--out", "run.csv")
    sent = abs(read("run.csv")["u"])
    assert max(sent[:20]) > 5.5 >= max(sent[20:40]) > 5.5 - 1e-9
    Path("p.toml").write_text(text + '\njump.v = "0"')
    assert "'back' of the [[phases]]" in etude("prepare", "p.toml", "f.etude", status=2).err


def test_a_control_can_be_an_impulse(etude):
    """Hohmann's transfer, from an orbit of radius 1 to one of radius 2."""
    result, _ = solve(
        etude,
        """
        model = { states = ["r", "up", "along"], controls = ["kick"] }
        dynamics = { r = "up", up = "along^2 / r - 1 / r^2", along = "-up * along / r" }
        cost.running.fuel = "kick"
        bounds.kick = [0, 1]
        constraints.terminal = { high = "r == 2", level = "up == 0", round = "along == sqrt(0.5)" }
        starts = { r = 1, along = 1 }
        guess.kick = 0.1
        [[phases]]
        name = "transfer"
        steps = 50
        duration = { value = 4, range = [1, 10] }
        jump.along = "along + kick"
        [[phases]]
        name = "arrive"
        steps = 1
        duration = 0.01
        jump.along = "along + kick"
        """,
    )
    assert result["cost"] == approx((4 / 3) ** 0.5 - 1 + 0.5**0.5 - (1 / 3) ** 0.5, rel=1e-4)
    assert result["phases"]["transfer"] == approx(math.pi * 1.5**1.5, rel=1e-4)


def test_phases_take_arrays_unknowns_outputs_and_guesses(etude):
    result, plan = solve(
        etude,
        """
        model = { states = ["p[2]"], controls = ["w[2]"] }
        parameters.speed = 1
        algebraic.pace = "pace^3 + pace == speed^3 + speed"
        outputs.clock = "t"
        dynamics.p = "pace * w"
        constraints.path.unit = "sumsq(w) <= 1"
        constraints.terminal.there = "p == [4, 2]"
        cost.integral.time = 1
        guess.w = 0.5
        [[phases]]
        name = "sand"
        steps = 3
        duration = { value = 1, range = [0.1, 9] }
        constraints.terminal.shore = "p[1] == 1"
        guess."p[1]" = [0, 1]
        [[phases]]
        name = "water"
        steps = 5
        duration = { value = 1, range = [0.1, 9] }
        parameters.speed = 0.5
        """,
    )
    x = np.linspace(0, 4, 40001)
    assert result["cost"] == approx(min(np.hypot(x, 1) + 2 * np.hypot(4 - x, 1)), rel=1e-5)
    assert plan["pace"] == approx([1] * 3 + [0.5] * 6)
    assert plan["clock"] == approx(plan["t"])


def test_a_file_with_dt_alone_is_fitted_but_not_solved(etude):
    Path("p.toml").write_text(CART + "[horizon]\ndt = 0.1")
    [facts] = etude.json("check", "p.toml")
    assert facts["dt"] == 0.1 and "steps" not in facts
    etude("prepare", "p.toml", "e.etude")
    for command in ("solve p.toml", "solve e.etude", "serve p.toml"):
        assert "dt alone" in etude(*command.split(), status=2).err
