"""Optima that lie on kinks. benchmarks/kinks.py has Ipopt find the right costs."""

import csv
import math
from pathlib import Path

import pytest

FUEL = "cases/models/least_fuel.toml"
CONE = "cases/models/friction_cone.toml"


def solved(etude, file, *flags):
    (line,) = etude.json("solve", file, "--out", "plan.csv", *flags)
    assert line["status"] == "converged"
    return line


def plan(file="plan.csv"):
    """The rows that have controls."""
    rows = list(csv.DictReader(Path(file).read_text().splitlines()))[:-1]
    return [{name: float(value) for name, value in row.items()} for row in rows]


def changed(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path("changed.toml").write_text(text.replace(old, new))
    return "changed.toml"


def mass(rest, force="u", name="mass.toml"):
    Path(name).write_text(f"""
        model = {{ states = ["x", "v"], controls = ["u"] }}
        dynamics = {{ x = "v", v = "{force}" }}
        horizon = {{ steps = 40, duration = 4.0 }}
        {rest}
    """)
    return name


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("l1_tracking", 23.47405),
        ("minimax", 11.263151),
        ("terminal_kinks", 3.9022983),
        ("soft_diamond", 110.3929),
        ("saturation", 123.97248),
        ("group_sparsity", 21.585452),
        ("distance", 20.613591),
        ("descent", -1803.15),
    ],
)
def test_the_cost_is_that_of_the_epigraph_form(etude, name, cost):
    line = solved(etude, f"cases/kinks/{name}.toml")
    assert line["cost"] == pytest.approx(cost, rel=2e-6)
    assert line["violation"] <= 1e-6


@pytest.mark.parametrize(
    ("fuel", "factor"),
    [
        ("abs(u)", 1),
        ("3 * abs(u) * dt", 0.3),
        ("abs(1e4 * u) / 1e7", 1e-3),
        ("max(u, -u)", 1),
        ("max(u, 0) - min(u, 0)", 1),
        ("sqrt(u * u)", 1),
        ("(4 * u^2)^0.5", 2),
        ("clip(u, 0, inf) - clip(u, -1e30, 0)", 1),
        ("if(u < 0, -u, u)", 1),
    ],
)
def test_fuel_may_be_written_in_any_way(etude, fuel, factor):
    line = solved(etude, changed(FUEL, "abs(u)", fuel))
    assert line["cost"] == pytest.approx(20 * factor, rel=2e-6)
    assert line["cost"] == pytest.approx(factor * sum(abs(row["u"]) for row in plan()), rel=1e-9)
    assert line["iterations"] < 60


def test_a_kink_that_does_not_look_convex_is_found_on_the_way(etude):
    line = solved(etude, changed(FUEL, "abs(u)", "abs(abs(u) + 1) - 1"))
    assert line["cost"] == pytest.approx(20, rel=2e-6)


@pytest.mark.parametrize(
    "cone",
    [
        "fx^2 + fy^2 <= (0.5 * fz)^2",
        "0.25 * fz * fz >= fx * fx + fy * fy",
        "sqrt(fx^2 + fy^2) <= 0.5 * fz",
        "norm([fx, fy]) / 0.5 <= fz",
        "abs(fx) + abs(fy) <= 0.5 * fz",
        "max(abs(fx), abs(fy)) <= 0.5 * fz",
    ],
)
def test_a_force_rests_at_the_tip_of_its_cone(etude, cone):
    line = solved(etude, changed(CONE, "fx^2 + fy^2 <= (0.5 * fz)^2", cone))
    assert line["cost"] == pytest.approx(874.85714, rel=2e-6)
    assert line["violation"] <= 1e-6
    assert all(row["fx"] ** 2 + row["fy"] ** 2 <= (0.5 * row["fz"]) ** 2 + 1e-3 for row in plan())


def test_the_end_of_a_table_acts_as_a_bound(etude):
    file = "cases/kinks/table_end.toml"
    bounded = changed(file, "guess.pwm", "bounds.pwm = [1000, 2000]\nguess.pwm")
    assert solved(etude, file)["cost"] == pytest.approx(solved(etude, bounded)["cost"], rel=2e-6)


def test_a_control_that_only_a_table_reads_stays_within_it(etude):
    file = "cases/models/thrust_table.toml"
    cost = solved(etude, file)["cost"]
    assert all(1000 <= row["pwm"] <= 2000 for row in plan())
    bounded = changed(file, "[horizon]", "[bounds]\npwm = [1000, 2000]\n[horizon]")
    assert cost == pytest.approx(solved(etude, bounded)["cost"])


@pytest.mark.parametrize("k", [2, -2])
def test_a_constraint_keeps_its_meaning_under_any_factor(etude, k):
    rest = 'parameters.k = 1\ncost.running.c = "(u - sin(3 * t))^2"\n'
    solved(etude, mass(rest + 'constraints.path.c = "k * abs(u) <= 0.5"'), f"--set=k={k}")
    limit = 0.25 if k > 0 else 1
    for row in plan():
        wanted = max(-limit, min(math.sin(3 * row["t"]), limit))
        assert row["u"] == pytest.approx(wanted, abs=1e-4)


def test_a_guess_does_not_rest_on_a_ridge(etude):
    line = solved(etude, mass('cost.running.c = "u^2 - abs(u)"'))
    assert line["cost"] == pytest.approx(-10)


def test_a_constraint_with_two_sides_is_named_as_one(etude):
    rest = 'constraints = { path.gentle = "abs(u) <= 0.1", terminal.far = "x >= 3" }'
    (line,) = etude.json("solve", mass(rest), status=1)
    assert line["status"] == "infeasible"
    assert "constraints.path.gentle" in line["message"] or "terminal.far" in line["message"]


def test_an_integral_of_a_kink_is_near_its_sum(etude):
    effort = 'bounds.u = [-2, 2]\ncost.running.effort = "0.001 * u^2"\n'
    line = solved(etude, mass(effort + 'cost.integral.error = "abs(x - 1)"'))
    # The sum takes each step's first value, which adds half a step of the first error.
    summed = solved(etude, mass(effort + 'cost.running.error = "abs(x - 1) * dt"'))
    assert line["cost"] == pytest.approx(summed["cost"] - 0.05, rel=5e-3)


WEIGHED = """
    cost.running = { fuel = "abs(u)", error = "(x - 1)^2", effort = "u^2" }
    bounds.u = [-2, 2]
"""


def test_weights_are_set_and_learned(etude):
    truth = {"fuel": 2, "error": 3, "effort": 0.5}
    solved(etude, mass(WEIGHED), *(f"--set={name}={value}" for name, value in truth.items()))
    assert sum(abs(row["u"]) < 1e-5 for row in plan()) > 10
    (result,) = etude.json("imitate", "mass.toml", "plan.csv")
    size = math.hypot(*truth.values())
    assert result["learned"] == pytest.approx({n: w / size for n, w in truth.items()}, abs=1e-3)


def test_a_controller_follows_the_plan_over_its_kinks(etude):
    solved(etude, mass(WEIGHED + 'constraints.path.gentle = "abs(u) <= 0.6"'))
    etude("mpc", "mass.toml", "--plant", "mass.toml", "--out", "log.csv")
    for planned, run in zip(plan(), plan("log.csv"), strict=True):
        assert run["u"] == pytest.approx(planned["u"], abs=1e-3)
