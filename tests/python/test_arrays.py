"""Arrays against NumPy, and by their names in Python."""

import pickle
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import etude

NUMPY = {
    "sum": np.sum,
    "sumsq": lambda a, axis=None: np.sum(a**2, axis=axis),
    "norm": np.linalg.norm,
    "min": np.min,
    "max": np.max,
    "dot": np.dot,
    "cross": np.cross,
    "transpose": np.transpose,
    "diag": np.diag,
    "sin": np.sin,
    "atan2": np.arctan2,
    "mod": np.mod,
    "floor": np.floor,
    "where": np.where,
    "stack": lambda *rows: np.array(rows),
    "inf": np.inf,
}
SHAPES = {"s": (), "a": (3,), "b": (3,), "c": (1,), "M": (3, 3), "N": (2, 3), "K": (2, 3, 3)}


def random_subscript(random):
    def end():
        return random.choice(["", "", *map(str, range(-4, 5))])

    step = random.choice(["", ":2", ":-1", ":-2"])
    return random.choice([str(random.integers(-3, 3)), f"{end()}:{end()}{step}", ":", "None"])


def random_formula(random, depth):
    """The same formula as Etude and as NumPy spell it."""
    if depth == 0:
        return (name := random.choice(list(SHAPES))), name
    subscripts = [random_subscript(random) for _ in range(random.integers(1, 4))]
    if random.random() < 0.3:
        subscripts[random.integers(len(subscripts))] = "[1, -1, 0]"
    reduction = random.choice(["sum", "sumsq", "norm", "min", "max"])
    form = random.choice(
        [
            *("({0} + {1})", "({0} * {1})", "({0} @ {1})", "dot({0}, {1})", "atan2({0}, {1})"),
            *("sin(-{0})", "transpose({0})", "{0}.T", "diag({0})", "cross(a + {0}, b * {1})"),
            *("mod(a, 2 + sin({0}))", "floor(3.3 * M * {0})", "norm({0}, 1, axis=0)", "LIST", "IF"),
            *[f"{{0}}[{', '.join(subscripts)}]"] * 5,
            f"{reduction}(a + {{0}})",
            f"{reduction}({{0}}, axis={random.integers(-2, 2)})",
        ]
    )
    forms = {
        "LIST": ("[{0}, {1}]", "stack({0}, {1})"),
        "IF": ("if({0} > 0.1, {1}, s)", "where({0} > 0.1, {1}, s)"),
    }.get(form, (form, form))
    parts = [random_formula(random, random.integers(depth)) for _ in range(2)]
    return tuple(forms[i].format(parts[0][i], parts[1][i]) for i in range(2))


def one_step(values, shapes, dynamics):
    declared = [f"{name}{list(shape) or ''}" for name, shape in shapes.items()]
    return etude.Problem(
        {
            "model": {"states": declared, "controls": ["u"], "integrator": "discrete"},
            "parameters": values,
            "dynamics": dynamics,
            "horizon": {"steps": 1, "duration": 1},
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_expressions_mean_what_they_do_in_numpy(seed):
    random = np.random.default_rng(seed)
    values = {name: random.normal(size=shape) for name, shape in SHAPES.items()}
    formulas, expected, refused = {}, {}, 0
    while sum(it.size for it in expected.values()) < 440:
        text, in_numpy = random_formula(random, 3)
        try:
            result = np.asarray(eval(in_numpy, {**NUMPY, **values}))
        except (ValueError, IndexError, TypeError):
            with pytest.raises(etude.InputError):
                one_step(values, {"x": ()}, {"x": f"sum({text})"})
            refused += 1
            continue
        if 0 < result.size <= 30:
            name = f"x{len(formulas)}"
            formulas[name], expected[name] = text, result
    shapes = {name: it.shape for name, it in expected.items()}
    run = one_step(values, shapes, formulas).simulate([0])
    for name, result in expected.items():
        assert_allclose(run[name][1], result, atol=1e-12, err_msg=formulas[name])
    assert refused > 10


@pytest.fixture
def tables():
    return {
        "model": {"states": ["p[2]", "v[2]"], "controls": ["f[2]"]},
        "parameters": {
            "M": np.array([[2, 0.5], [0.5, 1]]),
            "k": {"value": [1, 2], "range": [0, 5]},
        },
        "dynamics": {"p": "v", "v": "M @ f - k * v"},
        "horizon": {"steps": 10, "duration": 2},
        "cost": {"running": {"effort": "sumsq(f)", "miss": "sumsq(p)"}},
        "bounds": {"f": [-1, np.array([1, 2])]},
        "starts": {"p": [[1, -2], [2, -1]]},
    }


def test_arrays_go_in_and_come_out_by_name(tables):
    problem = etude.Problem(tables)
    assert problem.states == ("p[0]", "p[1]", "v[0]", "v[1]")
    assert_allclose(problem.parameters["M"], tables["parameters"]["M"])
    assert_allclose(problem.bounds["f"], [[-1, -1], [1, 2]])
    assert (problem.parameters["M[0, 1]"], problem.bounds["f[1]"]) == (0.5, (-1, 2))
    plan = problem.solve({"p": [1, 2], "v": 0.5, "v[1]": 0})
    assert_allclose(plan.states[0], [1, 2, 0.5, 0])
    assert_allclose(plan["v"], plan.states[:, 2:])
    assert_allclose(plan["f[-1]"], plan.controls[:, 1])
    rerun = problem.simulate({"f": plan["f"]}, plan.states[0])
    assert_allclose(rerun.end["p"], plan["p"][-1], atol=1e-6)
    plans = problem.solve_all({"p": np.arange(6).reshape(3, 2), "v": [1, 0]})
    assert_allclose(plans.stack("p")[:, 0], np.arange(6).reshape(3, 2))
    assert problem.sensitivities(along="k").names == ("k[0]", "k[1]")
    with pytest.raises(etude.InputError, match=r"p: must have the shape \(2,\), but .* \(3,\)"):
        problem.solve({"p": [1, 2, 3]})


def test_changed_values_are_written_into_the_written_form(tables):
    changed = etude.Problem(tables).with_values({"M[1]": [0, 3]}, k=4, effort=2)
    written = tomllib.loads(pickle.loads(pickle.dumps(changed)).to_toml())
    assert written["model"]["states"] == ["p[2]", "v[2]"]
    assert written["parameters"] == {
        "M": [[2, 0.5], [0, 3]],
        "k": {"value": [4, 4], "range": [0, 5]},
    }
    assert written["cost"]["running"]["effort"] == {"term": "sumsq(f)", "weight": 2}
    assert written["dynamics"] == tables["dynamics"]


def test_an_extending_file_wins_and_then_the_narrower_entry(tables):
    tables["bounds"] |= {"v[0]": [-7, 7], "p": [-9, 9]}
    etude.Problem(tables).save("base.toml")
    bounds = {"v": [-3, 3], "p[1]": [-5, 5], "f[1]": [0, 1]}
    problem = etude.Problem({"extends": "base.toml", "bounds": bounds})
    for it in (problem, etude.Problem.from_toml(problem.to_toml())):
        assert [it.bounds[name][0].tolist() for name in "pvf"] == [[-9, -5], [-3, -3], [-1, 0]]


def test_every_table_takes_an_array_and_reads_back(tables):
    tables["model"] |= {"states": ["p[2]", "v[2]", "q[4]"], "quaternions": ["q"]}
    tables["model"] |= {"angles": ["p[1:]"], "free": ["v"], "smooth_inputs": ["f"]}
    tables["dynamics"] |= {"q": 0}
    tables["cost"]["running"]["calm"] = "sumsq(slew(f))"
    tables["starts"]["require"] = ["abs(p) > 1.1"]
    more = {
        "signals": {"wind[2]": {"range": [-1, 1], "max_rate": [1, 2]}},
        "delays": {"f[1]": {"value": 0.1, "range": [0, 0.2]}},
        "safe": {"f": [0, 0.5]},
        "noise": {"measurement": {"p": 0.1, "v": [0.2, np.inf]}, "process": {"v": 0.1}},
        "constraints": {"path": {"box": {"rule": "[-4, -inf] <= p <= 4", "penalty": [1, 2]}}},
        "stop": {"far": "max(abs(p)) > 10"},
    }
    problem = etude.Problem(tables | more)
    written = tomllib.loads(problem.to_toml())
    assert {name: written[name] for name in more} == more
    assert written["model"] == tables["model"] | {"integrator": "rk4"}
    assert problem.parameters["f_delay[1]"] == 0.1
    assert np.all(np.abs(problem.draw_starts(20)[:, :2]) > 1.1)
    assert_allclose(problem.solve()["q"][0], [1, 0, 0, 0])


class Sled:
    def reset(self, start):
        self.p, self.v = start["p"], start["v"]
        return {"p": self.p, "v": self.v}

    def step(self, controls):
        assert controls["f[1]"] == controls["f"][1]
        k = np.array([2, 1])
        steady = [[2, 0.5], [0.5, 1]] @ controls["f"] / k
        change = (steady - self.v) * -np.expm1(-0.2 * k)
        self.p, self.v = self.p + 0.2 * steady - change / k, self.v + change
        return {"p": self.p, "v": self.v}


def test_a_plant_and_a_controller_speak_in_arrays(tables):
    problem = etude.Problem(tables)
    experience = problem.prepare("sled.etude", size=0)
    experience.practice(Sled(), 1)
    assert_allclose(experience.estimates["k"].value, [2, 1], atol=0.05)
    learned = experience.learned
    learned.save("learned.toml")
    assert 'v = "M @ f - k * v"' in Path("learned.toml").read_text()
    assert etude.load("learned.toml").solve().cost == pytest.approx(learned.solve().cost)
    with problem.controller(budget=10) as controller:
        reply = controller.step({"p": np.array([1.5, -1.5]), "v": [0, 0]})
        assert_allclose(reply.controls["f"], problem.solve()["f"][0], atol=1e-3)
        with pytest.raises(etude.InputError, match="must have the shape"):
            controller.step({"p": 1, "v": [0, 0]})


def test_a_name_of_the_problem_is_never_taken_for_a_casadi_vector():
    problem = one_step({"x": 1}, {"x_0": (), "x_1": ()}, {"x_0": "x", "x_1": 0})
    assert problem.with_values(x=2).parameters == {"x": 2}
