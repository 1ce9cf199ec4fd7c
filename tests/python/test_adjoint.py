"""The layer's gradients against finite differences, through NumPy."""

import numpy as np
import pytest

import etude
from etude import _core

SWING = {
    "model": {"states": ["theta", "omega"], "controls": ["torque"], "substeps": 1},
    "parameters": {"length": 1.0, "most": 2.5, "fastest": 1.1},
    "signals": {"wind": 0.2, "aim": 0.4},
    "dynamics": {"theta": "omega", "omega": "torque + wind - 4 / length * sin(theta)"},
    "horizon": {"steps": 21, "duration": 2.0},
    "cost": {
        "running": {"tilt": "4 * (theta - aim)^2", "effort": "0.1 * torque^2"},
        "terminal": {"stop": "omega^2 * length"},
    },
    "bounds": {"torque": ["-most", "most"]},
    "constraints": {"path": {"slow": "omega^2 <= fastest^2"}, "terminal": {"at": "theta == aim"}},
    "starts": {"theta": [-1.2, -0.8], "omega": [-0.5, 0.5]},
}


def changed(**tables):
    return SWING | {name: SWING.get(name, {}) | entries for name, entries in tables.items()}


CASES = {
    "active constraints": SWING,
    "an indefinite Hessian": changed(cost={"running": {"hill": "-1.5 * theta^2", "e": "torque^2"}}),
    "a free start": changed(model={"free": ["omega"]}, parameters={"fastest": 9.0}),
    "a state's bound": changed(bounds={"omega": ["-fastest", "fastest"]}, constraints={"path": {}}),
    "a soft rule": changed(
        constraints={"path": {"slow": {"rule": "omega <= fastest", "penalty": 0.5}}}
    ),
    "memory": changed(
        delays={"torque": 0.13},
        guess={"torque": "most / 3"},
        cost={"running": {"jerk": "0.01 * slew(torque)^2"}, "integral": {"tilt": "theta^2"}},
    ),
    "an implicit flow": changed(model={"integrator": "radau"}),
    "a kink": changed(cost={"running": {"fuel": "abs(torque)", "effort": "torque^2"}}),
}


class Batch:
    """All of a problem's values, spread a little over the items."""

    def __init__(self, problem, count=3, moving=False):
        values = {**problem.parameters, **problem.weights}
        self.problem, self.names, self.random = problem, list(values), np.random.default_rng(0)
        self.layer = _core.Layer(problem._session.learned_problem(), self.names)
        starts, signals = np.hsplit(problem.draw_starts(count), [len(problem.states)])
        signals = np.tile(signals, problem.steps + 1 if moving else 1)
        spread = [np.tile([*values.values()], (count, 1)), signals]
        self.inputs = [starts, *(it * self.random.uniform(0.95, 1.05, it.shape) for it in spread)]

    def check(self, tolerance):
        plans = self.layer.forward(*self.inputs)
        assert set(plans.status) == {"valid"}
        weights = [self.random.normal(size=it.shape) for it in (plans.states, plans.controls)]

        def loss(which, change):
            moved = [it + change if i == which else it for i, it in enumerate(self.inputs)]
            near = self.layer.forward(*moved, plans)
            return (near.states * weights[0]).sum(1) + (near.controls * weights[1]).sum(1)

        for which, gradient in enumerate(self.layer.backward(plans, *weights)):
            for column in range(0, gradient.shape[1], 1 + gradient.shape[1] // 10):
                step = 1e-5 * np.eye(gradient.shape[1])[column]
                slope = (loss(which, step) - loss(which, -step)) / 2e-5
                assert gradient[:, column] == pytest.approx(slope, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_by_every_input_is_that_of_finite_differences(case):
    Batch(etude.Problem(CASES[case])).check(1e-3)


def test_a_signal_that_moves_has_a_gradient_at_each_step():
    Batch(etude.Problem(SWING), moving=True).check(1e-3)


@pytest.mark.parametrize("offset", [1e-17, 1e-9, 1e-4])
def test_an_axis_that_the_plan_all_but_leaves_idle_has_its_gradient(offset):
    layer = _core.Layer(etude.load("examples/problems/stroke.toml")._layout.problem, [])
    plans = layer.forward(np.zeros((2, 4)), np.zeros((2, 0)), np.array([[1, 0.5], [1, offset]]))
    by_goal = layer.backward(plans, np.ones_like(plans.states), 0 * plans.controls)[2]
    assert plans.status == ["valid", "valid"]
    assert by_goal[1] == pytest.approx(by_goal[0], rel=1e-4)


def test_a_vertex_of_a_bang_bang_plan_has_a_gradient():
    Batch(etude.load("examples/suite/minimum_time.toml"), 1).check(1e-3)


def test_each_item_is_the_plan_for_its_own_values_however_finely_that_is_integrated():
    problem = etude.Problem(
        SWING | {"model": {"states": ["theta", "omega"], "controls": ["torque"]}}
    )
    batch = Batch(problem)
    batch.inputs[1][0, [batch.names.index("length"), batch.names.index("most")]] = 0.8, 3.3
    cold = batch.layer.forward(*batch.inputs)
    warm = batch.layer.forward(*batch.inputs, cold)
    for i, (start, values, signals) in enumerate(zip(*batch.inputs, strict=True)):
        own = problem.with_values(dict(zip(batch.names, values, strict=True)))
        plan = own.solve([*start, *signals], tolerance=1e-9)
        assert abs(plan["torque"]).max() == pytest.approx(own.parameters["most"])
        for plans in (cold, warm):
            assert plans.status[i] == "valid"
            assert plans.controls[i] == pytest.approx(plan["torque"], abs=1e-5)


def test_plans_keep_their_gradients_while_the_layer_solves_others():
    batch = Batch(etude.Problem(SWING))
    plans = batch.layer.forward(*batch.inputs)
    before = batch.layer.backward(plans, plans.states, plans.controls)
    batch.layer.forward(batch.inputs[0] / 2, *batch.inputs[1:], plans)
    after = batch.layer.backward(plans, plans.states, plans.controls)
    assert all((a == b).all() for a, b in zip(before, after, strict=True))


def test_items_without_a_derivative_are_flagged_and_spoil_no_other():
    problem = etude.Problem(
        {
            "model": {"states": ["x"], "controls": ["u"], "integrator": "discrete"},
            "parameters": {"aim": 0.5, "most": 1.0, "least_x": -9.0},
            "dynamics": {"x": "x + u"},
            "horizon": {"steps": 1, "duration": 1.0},
            "cost": {"running": {"near": "(u - aim)^2"}},
            "bounds": {"u": [-1.0, "most"]},
            "constraints": {"terminal": {"far": "x >= least_x"}},
        }
    )
    layer = _core.Layer(problem._layout.problem, ["aim", "most", "least_x", "near"])
    items = [
        ("valid", [0.5, 1, -9, 1]),
        ("valid", [2.0, 1, -9, 1]),
        ("degenerate", [1.0, 1, -9, 1]),
        ("unsolved", [0.5, 1, 5, 1]),
        ("unsolved", [0.5, -2, -9, 1]),
        ("unsolved", [np.nan, 1, -9, 1]),
    ]
    values = np.array([row for _, row in items])
    plans = layer.forward(np.zeros((6, 1)), values, np.zeros((6, 0)))
    assert plans.status == [status for status, _ in items]
    assert [bool(message) for message in plans.messages] == [False] * 3 + [True] * 3
    assert np.isfinite(plans.states).all()
    gradient = layer.backward(plans, np.zeros((6, 2)), np.ones((6, 1)))[1]
    assert gradient[:2] == pytest.approx(np.eye(2, 4), abs=1e-6)
    assert gradient[2, :2].sum() == pytest.approx(1)
    assert not gradient[3:].any()


def test_a_minimum_that_is_not_strict_is_singular():
    twins = changed(
        model={"controls": ["a", "b"]}, define={"torque": "a + b"}, constraints={"path": {}}
    )
    batch = Batch(etude.Problem(twins | {"bounds": {}}))
    plans = batch.layer.forward(*batch.inputs)
    assert set(plans.status) == {"singular"}
    assert not any(it.any() for it in batch.layer.backward(plans, plans.states, plans.controls))


def test_wrong_names_and_shapes_are_refused():
    batch = Batch(etude.Problem(SWING))
    with pytest.raises(etude.InputError, match="did you mean 'length'"):
        _core.Layer(batch.problem._layout.problem, ["lenght"])
    with pytest.raises(etude.InputError, match=r"values: must have the shape \(3, 6\)"):
        batch.layer.forward(batch.inputs[0], np.zeros((3, 2)), batch.inputs[2])
