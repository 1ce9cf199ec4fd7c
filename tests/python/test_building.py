import json
import tomllib
from pathlib import Path

import casadi
import jsonschema
import numpy as np
import pytest
from numpy.testing import assert_allclose

import etude

SCHEMA = json.loads((Path(__file__).parents[2] / "schema/problem.schema.json").read_text())
HORIZON = {"steps": 2, "duration": 2}
DISCRETE = {"integrator": "discrete"}


def test_a_dict_is_a_file(car):
    tables = tomllib.loads(Path("examples/problems/car.toml").read_text())
    tables["horizon"]["steps"] = np.int64(480)
    tables["starts"]["x"] = np.array([-7.5, 0])
    assert etude.Problem(tables).to_toml() == car.to_toml()
    assert etude.Problem.from_toml(car.to_toml()).to_toml() == car.to_toml()
    tables["dynamics"]["x"] = "v * sin(thetta)"
    with pytest.raises(etude.InputError, match=r"^problem: dynamics.x: unknown name 'thetta'; did"):
        etude.Problem(tables)


def test_a_dict_may_hold_casadi_expressions():
    x, u = casadi.SX.sym("x"), casadi.SX.sym("u")
    problem = etude.Problem(
        {
            "model": {"states": x, "controls": [u], **DISCRETE},
            "dynamics": {"x": x + u},
            "horizon": HORIZON,
            "cost": {"running": {"both": x**2 + u**2}, "terminal": {"miss": x**2}},
            "constraints": {"path": {"gentle": u >= -0.5}},
        }
    )
    assert_allclose(problem.solve({"x": 1})["u"], [-0.5, -0.25], atol=1e-5)


@pytest.mark.parametrize("kind", [casadi.SX, casadi.MX])
@pytest.mark.parametrize("as_functions", [False, True])
def test_a_casadi_model_is_stored_and_exported_like_any_other(kind, as_functions):
    x, u, gain = kind.sym("x"), kind.sym("u"), kind.sym("gain")
    model, running, terminal = x + gain * u, x**2 + u**2, x**2
    variables = x, u, gain
    if as_functions:
        model = casadi.Function("f", [x, u, gain], [model])
        running = casadi.Function("running", [x, u], [running])
        terminal = casadi.Function("terminal", [x], [terminal])
        variables = ["x"], ["u"], ["gain"]
    problem = etude.Problem.from_casadi(
        model,
        *variables,
        values=[{"value": 1, "range": [0.5, 2]}],
        model=DISCRETE,
        horizon=HORIZON,
        cost={"running": {"both": running}, "terminal": {"miss": terminal}},
    )
    assert_allclose(problem.prepare("p.etude", size=0).solve({"x": 1})["u"], [-0.6, -0.2], 1e-5)
    assert problem.export("controller") > 0


def test_every_casadi_operation_keeps_its_value():
    x = casadi.SX.sym("x", 2)
    a, b = x[0], x[1]
    unary = "sin cos tan asin acos atan sinh cosh tanh exp sign fabs asinh atanh log1p expm1"
    unary += " floor ceil"
    binary = "atan2 fmin fmax hypot copysign remainder fmod"
    terms = [getattr(casadi, name)(a) for name in unary.split()]
    terms += [getattr(casadi, name)(b, a) for name in binary.split()]
    terms += [casadi.acosh(b), casadi.log(b), casadi.sqrt(b), b**a, b**-2.5, 1 / a, 2 * a, -a]
    terms += [casadi.fmod(7 * a, b)]
    terms += [casadi.if_else(a > 0, casadi.sqrt(a), -3), casadi.logic_or(a == b, a != 0), a <= b]
    deep = a
    for _ in range(300):
        deep = casadi.sin(b - deep)
    total = casadi.vertcat(*terms, deep).T @ np.linspace(1, 2, len(terms) + 1)
    problem = etude.Problem.from_casadi(
        casadi.vertcat(total, 0), x, casadi.SX.sym("u"), model=DISCRETE, horizon=HORIZON
    )
    for point in ([0.3, 1.7], [-0.6, 2.5]):
        expected = float(casadi.Function("f", [x], [total])(point))
        assert problem.simulate([0], point)["x_0"][1] == pytest.approx(expected, rel=1e-12)


def test_casadi_faults_name_their_cause():
    x, u = casadi.SX.sym("x"), casadi.SX.sym("u")
    for model, message in (
        (casadi.erf(x), "erf has no counterpart"),
        (x + casadi.SX.sym("stray"), "stray"),
        (casadi.vertcat(x, u), "2 entries for 1 states"),
    ):
        with pytest.raises(etude.InputError, match=message):
            etude.Problem.from_casadi(model, x, u, horizon=HORIZON)


def test_the_schema_takes_every_example_and_what_etude_writes():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    files = [
        path for folder in ("examples", "cases") for path in Path(folder).resolve().rglob("*.toml")
    ]
    assert len(files) >= 29
    for path in (it for it in files if not it.stem.endswith("_topics")):
        validator.validate(tomllib.loads(path.read_text()))
    for path in Path("examples/problems").glob("*.toml"):
        validator.validate(tomllib.loads(etude.load(path).to_toml()))


@pytest.mark.parametrize(
    "change",
    [
        {"bound": {}},
        {"model": {"integrator": "rk45"}},
        {"horizon": {"steps": 2.5}},
        {"parameters": {"m": {"range": [0, 1]}}},
        {"parameters": {"dt": 1}},
        {"bounds": {"u": [1]}},
        {"cost": {"running": {"a": {"term": "x", "wieght": 1}}}},
        {"constraints": {"path": {"a": {"rule": "x < 1", "penalty": 0}}}},
    ],
)
def test_the_schema_refuses_what_etude_refuses(change):
    tables = {"extends": "cases/two_steps.toml", **change}
    assert not jsonschema.Draft7Validator(SCHEMA).is_valid(tables)
    with pytest.raises(etude.InputError):
        etude.Problem(tables)
