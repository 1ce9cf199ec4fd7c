"""Runs only where PyTorch is installed. `test_adjoint.py` checks the gradients without it."""

import copy
import runpy

import pytest

import etude

torch = pytest.importorskip("torch")
Layer = pytest.importorskip("etude.torch").Layer

MASS = {
    "model": {"states": ["p[2]", "v[2]"], "controls": ["a[2]"]},
    "parameters": {"drag": [0.1, 0.3], "most": 1.0},
    "signals": {"goal": [1.0, -0.5]},
    "dynamics": {"p": "v", "v": "a - drag * v"},
    "horizon": {"steps": 8, "duration": 2.0},
    "cost": {"running": {"near": "sumsq(p - goal)", "effort": "0.1 * sumsq(a)"}},
    "bounds": {"a": ["-most", "most"]},
    "starts": {"p": [-1, 1]},
}


@pytest.fixture
def mass():
    return etude.Problem(MASS)


def leaf(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def test_gradcheck_passes_for_starts_arrays_weights_bounds_and_moving_signals(mass):
    layer = Layer(mass, learn=["drag", "near", "most", "goal"])
    goal = torch.linspace(0, 1, 36, dtype=torch.float64).reshape(2, 9, 2).requires_grad_()
    starts = leaf(mass.draw_starts(2)[:, :4])
    assert torch.autograd.gradcheck(
        layer, (starts, leaf([0.2, 0.1]), leaf([1, 2]), leaf(0.9), goal)
    )
    assert layer.valid.all()
    assert torch.autograd.gradcheck(Layer(mass), leaf(mass.draw_starts(2)))


def test_values_may_be_packed_in_order_or_by_name(mass):
    layer, starts = Layer(mass, ["near", "drag"]), torch.tensor(mass.draw_starts(2)).float()
    near, drag = torch.tensor([1.0, 3.0]), torch.tensor([[0.5, 0.25], [0.0, 1.0]])
    plan = mass.with_values(near=3, drag=[0, 1]).solve(starts[1].numpy())
    for states, controls in (
        layer(starts, torch.column_stack([near, drag])),
        layer(starts, near, drag),
        layer(starts, {"drag": drag, "near": near}),
        copy.deepcopy(layer)(starts, near, drag=drag),
    ):
        assert (states.shape, controls.dtype) == ((2, 9, 4), torch.float32)
        assert controls[1].numpy() == pytest.approx(plan["a"], abs=1e-4)


def test_a_closed_loop_through_the_layer_has_its_gradient(mass):
    layer = Layer(mass, "near")

    def run(near):
        state = torch.zeros(1, 4, dtype=torch.float64)
        for _ in range(3):
            state = layer(state, near)[0][:, 2]
        return state

    assert torch.autograd.gradcheck(run, leaf([0.2]))


def test_an_unsolved_item_is_flagged_and_has_no_gradient(mass):
    layer, most = Layer(mass, "most"), leaf([0.5, -1.0])
    layer(torch.zeros(2, 4), most)[1].sum().backward()
    assert layer.valid.tolist() == [True, False]
    assert (most.grad != 0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((torch.zeros(4), 1, 1), "starts: needs a row"),
        ((torch.zeros(2, 4), torch.ones(2, 5)), r"shape \(2, 3\)"),
        ((torch.zeros(2, 4), 1, torch.ones(3)), r"drag: must have the shape \(2, 2\)"),
        ((torch.zeros(2, 4), {"near": 1}), "one value for each"),
    ],
)
def test_wrong_shapes_are_refused(mass, arguments, cause):
    with pytest.raises(etude.InputError, match=cause):
        Layer(mass, ["near", "drag"])(*arguments)


def test_the_example_trains():
    before, after = runpy.run_path("examples/torch/learn_cost.py")["train"]()
    assert after < 0.1 * before
