"""Each notion of the problem file, stated as a dict and through CasADi."""

import pickle

import casadi
import numpy as np
import pytest
from numpy.testing import assert_allclose

import etude

KINDS = pytest.mark.parametrize("kind", [casadi.SX, casadi.MX])
HORIZON = {"steps": 20, "duration": 1}


def solved(problem, *start):
    """The plan, which the problem's stored form gives too."""
    plan = problem.solve(*start)
    assert plan.status == "converged", plan.message
    assert pickle.loads(pickle.dumps(problem)).solve(*start).cost == pytest.approx(plan.cost)
    return plan


@KINDS
def test_a_casadi_vector_is_an_array_once_it_is_used_whole(kind):
    x, u, gain = kind.sym("x", 2), kind.sym("u", 2), kind.sym("gain", 2)

    def problem(**tables):
        return etude.Problem.from_casadi(
            gain * u,
            x,
            u,
            gain,
            [[1, 2]],
            horizon=HORIZON,
            cost={"running": {"effort": casadi.sumsqr(u)}},
            constraints={"terminal": {"arrive": x == casadi.DM([1, 4])}},
            **tables,
        )

    plain, whole = problem(), problem(bounds={"u": [-5, 5]}, starts={"x": casadi.DM([0, 2])})
    assert (plain.states, whole.states) == (("x_0", "x_1"), ("x[0]", "x[1]"))
    assert_allclose(solved(plain, {"x": [0, 2]})["u"], np.ones((20, 2)), atol=1e-6)
    assert_allclose(solved(whole)["u"], np.ones((20, 2)), atol=1e-6)


def test_casadi_symbols_stand_for_the_arrays_of_a_dict():
    x, matrix = casadi.SX.sym("x", 2), casadi.SX.sym("A", 2, 2)
    values = np.array([[1, 2], [3, 4]])
    problem = etude.Problem(
        {
            "model": {"states": ["x[2]", "R[2,2]"], "controls": ["u"], "integrator": "discrete"},
            "parameters": {"A": values},
            "dynamics": {"x": matrix @ x, "R": matrix @ matrix},
            "horizon": HORIZON,
        }
    )
    run = problem.simulate([0], {"x": [1, 10]})
    assert_allclose(run["x"][1], [21, 43])
    assert_allclose(run["R"][1], values @ values)


@KINDS
@pytest.mark.parametrize("as_functions", [False, True])
def test_algebraic_unknowns_and_outputs_from_casadi(kind, as_functions):
    x, u, z = kind.sym("x", 2), kind.sym("u"), kind.sym("z", 2)
    mass = np.array([[2, 1], [1, 3]])
    parts = z, casadi.DM(mass) @ z - casadi.vertcat(u, 0), 2 * x
    if as_functions:
        parts = [casadi.Function("f", [x, u, z], [part]) for part in parts]
    problem = etude.Problem.from_casadi(
        parts[0],
        {"x[2]": x},
        u,
        algebraic={"z": parts[1]},
        outputs={"y": parts[2]},
        horizon=HORIZON,
        cost={"integral": {"effort": u**2}},
        constraints={"terminal": {"arrive": x[0] == 0.6}},
    )
    plan = solved(problem)
    assert plan.cost == pytest.approx(1, rel=1e-6)
    assert_allclose(plan["z"][0], np.linalg.solve(mass, [1, 0]), atol=1e-6)
    assert_allclose(plan["y"], 2 * plan["x"])


def test_an_unknown_has_the_shape_of_its_equation():
    """A unit pendulum in Cartesian coordinates, with its constraint differentiated twice."""
    problem = etude.Problem(
        {
            "model": {"states": ["p[2]", "v[2]"], "controls": ["u"]},
            "define": {"pull": "tension * p"},
            "algebraic": {"a": "a == [u, -9.81] - pull", "tension": "dot(p, a) + sumsq(v) == 0"},
            "dynamics": {"p": "v", "v": "a"},
            "horizon": HORIZON,
        }
    )
    run = problem.simulate(np.zeros(5), {"p": [0.6, -0.8]})
    assert run["tension"][0] == pytest.approx(0.8 * 9.81)
    assert_allclose(run["a"][0], [-0.48 * 9.81, -0.36 * 9.81])


@KINDS
def test_a_free_duration_from_casadi(kind):
    x, u, duration = kind.sym("x"), kind.sym("u"), kind.sym("duration")
    problem = etude.Problem.from_casadi(
        u,
        x,
        u,
        horizon={"steps": 10, "duration": {"value": 1, "range": [0.1, 10]}},
        cost={"integral": {"effort": u**2}, "terminal": {"time": duration}},
        constraints={"terminal": {"arrive": x == 2}},
        guess={"x": [0, 2]},
    )
    plan = solved(problem)  # 4 / T + T is least at T = 2
    assert (plan.cost, plan.time[-1]) == pytest.approx((4, 2), rel=1e-5)


def test_a_periodic_array_with_a_constrained_start():
    problem = etude.Problem(
        {
            "model": {"states": ["x[2]"], "controls": ["u[2]"], "free": ["x"]},
            "dynamics": {"x": "u - x"},
            "horizon": HORIZON,
            "cost": {"integral": {"miss": "sumsq(u - [1, 3])"}},
            "constraints": {"start": {"low": "x[0] <= 2"}, "terminal": {"same": "x == start(x)"}},
            "guess": {"x": [[0, 0], [1, 1], [0, 0]]},
        }
    )
    assert_allclose(solved(problem)["x"][0], [1, 3], atol=1e-5)


def test_phases_with_arrays_from_casadi():
    x, u, gain = casadi.SX.sym("x", 2), casadi.SX.sym("u", 2), casadi.SX.sym("gain", 2)
    length = {"steps": 5, "duration": 1}
    problem = etude.Problem.from_casadi(
        gain * u,
        {"x[2]": x},
        {"u[2]": u},
        {"gain[2]": gain},
        [[1, 2]],
        cost={"integral": {"effort": casadi.sumsqr(u)}},
        constraints={"path": {"box": "u <= [0.5, 9]"}, "terminal": {"arrive": x == 0}},
        phases=[
            {
                "name": "out",
                **length,
                "constraints": {"path": {"box": "u[0] <= 9"}, "terminal": {"turn": x == 2}},
            },
            {"name": "back", **length, "jump": x / 2, "parameters": {"gain": 1}},
        ],
    )
    plan = solved(problem)
    assert_allclose(plan["u"][[0, -1]], [[2, 1], [-1, -1]], atol=1e-5)
    faster = problem.with_values({"back.gain": [2, 4]})
    assert_allclose(solved(faster)["u"][-1], [-0.5, -0.25], atol=1e-5)
    assert plan["phase"][[0, -1]].tolist() == [0, 1]
    assert_allclose(pickle.loads(pickle.dumps(plan)).columns()["phase"], plan["phase"])


def test_a_table_of_two_arguments_from_numpy():
    grid = np.linspace(0, 3, 4)
    problem = etude.Problem(
        {
            "model": {"states": ["x[2]"], "controls": ["u"], "integrator": "discrete"},
            "tables": {"height": {"grid": [grid, grid], "values": np.add.outer(grid, 10 * grid)}},
            "dynamics": {"x": "height([1, 2], u)"},
            "horizon": HORIZON,
        }
    )
    assert_allclose(problem.simulate([3])["x"][1], [31, 32])
