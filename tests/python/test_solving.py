import copy
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etude

START = {"x": -3, "y": -2, "theta": 0.5, "v": 1}


def test_a_plan_has_the_known_answer_by_name(two_steps):
    plan = two_steps.solve({"x": 1}, gains=True)
    assert (plan.status, plan.usable, plan.steps) == ("converged", True, 2)
    assert plan.cost == pytest.approx(1.6)
    assert_allclose(plan["u"], [-0.6, -0.2])
    assert_allclose(plan["x"], [1, 0.4, 0.2])
    assert_allclose(plan["t"], [0, 1, 2])
    assert_allclose(plan.gains, [[[-0.6]], [[-0.5]]])
    assert two_steps.solve().gains is None
    assert two_steps.trace()[1]["cost"][-1] == pytest.approx(1.6)


def test_starts_come_in_any_form_and_memory_order(car):
    rows = car.draw_starts(4, seed=3)
    expected = car.solve_all(4, seed=3).costs
    columns = dict(zip(car.states, rows.T, strict=True))
    np.savetxt("starts.csv", rows, delimiter=",", header="x,y,theta,v", comments="")
    by_name = [dict(zip(car.states, row, strict=True)) for row in rows]
    strided = np.repeat(rows, 2, axis=1)[:, ::2]
    for starts in (np.asfortranarray(rows), strided, rows.tolist(), columns, by_name, "starts.csv"):
        assert_array_equal(car.solve_all(starts).costs, expected)
    assert car.solve(rows[2]).cost == pytest.approx(expected[2])
    assert car.solve({"x": np.float32(-3), "v": np.int64(1)}).states[0, 3] == 1
    assert_array_equal(car.solve_all({"x": [-1, -2], "v": 0}).stack("x")[:, 0], [-1, -2])
    assert car.solve_all([]) == []


def test_simulating_a_plan_gives_its_cost(car):
    plan = car.solve(START)
    plan.save("plan.csv")
    for run in (
        car.simulate(plan),
        car.simulate("plan.csv"),
        car.simulate(plan.columns()),
        car.simulate(np.asfortranarray(plan.controls), START),
    ):
        assert run.cost == pytest.approx(plan.cost, rel=1e-5)
    assert car.simulate(plan, plant="examples/plants/car_large.toml").cost > 10 * plan.cost
    plans = car.solve_all(3)
    assert_allclose([run.cost for run in car.simulate_all(plans)], plans.costs, rtol=1e-5)


def test_signals_come_from_a_file_or_from_columns():
    problem = etude.load("cases/moving_reference.toml")
    for signals in ("cases/moving_reference.csv", {"t": [0, 6], "r": [0, 0.6]}):
        for plan in (problem.solve(signals=signals), problem.solve_all(1, signals=signals)[0]):
            assert_allclose(plan["u"], [0.1] * 6 + [0] * 4, atol=1e-6)


def test_with_values_leaves_the_original(two_steps):
    assert two_steps.with_values(miss=0).solve()["u"][0] == pytest.approx(-0.5)
    assert two_steps.weights == {"both": 1, "miss": 1}


def test_a_failed_solve_is_a_status():
    plan = etude.load("cases/start_outside_bound.toml").solve({"v": -0.5})
    assert (plan.status, plan.usable) == ("infeasible", False)
    with pytest.raises(etude.Error, match="not usable"):
        plan.save("plan.csv")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.solve({"thetta": 1}), "did you mean 'theta'"),
        (lambda p: p.solve({"x": np.nan}), "must be finite"),
        (lambda p: p.solve({"x": "far"}), "must be numbers"),
        (lambda p: p.solve([1, 2]), "a value for each"),
        (lambda p: p.solve(tolerance=-1), "tolerance"),
        (lambda p: p.solve_all({"x": [1], "thetta": [1]}), "did you mean 'theta'"),
        (lambda p: p.solve_all({"x": [1, 2], "y": [1, 2, 3]}), "'y' has 3 rows"),
        (lambda p: p.solve_all(-1), "starts"),
        (lambda p: p.simulate(np.zeros((5, 3))), "needs rows of"),
        (lambda p: p.with_values(steer_gian=1), "did you mean 'steer_gain'"),
        (lambda _: etude.load("absent.toml"), "absent.toml"),
    ],
)
def test_bad_input_names_its_cause(car, call, message):
    with pytest.raises(etude.InputError, match=message):
        call(car)


def test_unknown_options_and_columns_name_the_nearest(two_steps):
    with pytest.raises(TypeError, match="did you mean 'gains'"):
        two_steps.solve(gain=True)
    with pytest.raises(KeyError, match="did you mean 'x'"):
        two_steps.solve()["X"]


def test_sensitivities_match_finite_differences():
    problem = etude.Problem(
        {
            "extends": "examples/problems/pendulum.toml",
            "parameters": {"limit": 0.5},
            "bounds": {"theta_wp": ["-limit", "limit"]},
            "horizon": {"steps": 20, "duration": 0.4},
        }
    )
    start, tight = {"theta": 0.4, "omega": 0.1}, {"tolerance": 1e-10}
    found = problem.sensitivities(start, ["theta", "length", "limit", "effort"], **tight)
    assert found.plan["theta_wp"][0] == pytest.approx(-0.5)
    assert found.controls.shape == (20, 2, 4)

    def moved(name, by):
        if name in start:
            return problem.solve(start | {name: start[name] + by}, **tight)
        value = {**problem.parameters, **problem.weights}[name]
        return problem.with_values({name: value + by}).solve(start, **tight)

    for name in found.names:
        slope = (moved(name, 1e-6).controls - moved(name, -1e-6).controls) / 2e-6
        assert_allclose(found[name].controls, slope, atol=2e-3 * np.abs(slope).max())


def test_problems_and_results_pickle(car):
    plans = car.with_values(steer_gain=0.7).solve_all(2, gains=True)
    problem, again = pickle.loads(pickle.dumps((car.with_values(steer_gain=0.7), plans)))
    assert_array_equal(problem.solve_all(2).costs, again.costs)
    assert_array_equal(again[1].gains, plans[1].gains)
    assert copy.deepcopy(car.simulate(plans[0])).cost == car.simulate(plans[0]).cost


def test_results_draw_themselves(car):
    plans = car.solve_all(2)
    for result in (plans, plans[0], car.simulate(plans[0]), car):
        assert result._repr_mimebundle_()
    assert plans.report().figures["series"]["data"]
    pickle.loads(pickle.dumps(plans.report())).save("plans.html")
    assert Path("plans.html").read_text() == plans.report().html()


def test_threads_share_a_problem(car):
    starts = car.draw_starts(32)
    with ThreadPoolExecutor(4) as pool:
        costs = [plan.cost for plan in pool.map(car.solve, starts)]
    assert costs == [car.solve(start).cost for start in starts]


def test_a_long_call_releases_the_gil_and_obeys_ctrl_c(car):
    former = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's job ignores it
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        car.prepare("long.etude", size=20_000)
    signal.signal(signal.SIGINT, former)
    assert not Path("long.etude").exists()
    assert np.isfinite(car.solve_all(3).costs).all()
