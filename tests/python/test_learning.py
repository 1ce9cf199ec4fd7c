import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import etude

LARGE = "examples/plants/car_large.toml"


class Car:
    """car_large, which raises `fault` at its tenth step if given one."""

    def __init__(self, dt, fault=None):
        self.dt, self.fault, self.steps, self.ends = dt, fault, 0, []

    def reset(self, start):
        self.now = start
        return start

    def step(self, controls):
        self.steps += 1
        if self.fault and self.steps == 10:
            raise self.fault
        x, y, theta, v = (self.now[name] for name in ("x", "y", "theta", "v"))
        self.now = {
            "x": x + self.dt * v * math.sin(theta),
            "y": y + self.dt * v * math.cos(theta),
            "theta": theta + self.dt * 0.5 * controls["steer"] * v,
            "v": v + self.dt * 1.5 * controls["accel"],
        }
        return self.now | {"note": "other names are ignored"}

    def end(self, outcome, controls):
        self.ends.append((outcome, controls))


def test_practice_on_a_python_object_finds_its_gains(car):
    experience, plant, heard = car.prepare("car.etude", size=0), Car(car.dt), []
    episodes = experience.practice(plant, 2, on_episode=heard.append)
    assert heard == episodes
    assert plant.ends == [("finished", {"steer": 0, "accel": 0})] * 2
    again = pickle.loads(pickle.dumps(experience))
    assert [episode.cost for episode in again.episodes] == [episode.cost for episode in episodes]
    assert again.estimates["steer_gain"].value == pytest.approx(0.5, abs=1e-3)
    plan = again.solve({"x": -3})
    assert car.simulate(plan, plant=LARGE).cost == pytest.approx(plan.cost, rel=0.02)
    assert again.learned.solve({"x": -3}).cost == pytest.approx(plan.cost, rel=0.02)
    assert again.report().figures


@pytest.mark.parametrize(
    ("fault", "outcome"), [(OSError("cable"), "failed"), (KeyboardInterrupt(), "interrupted")]
)
def test_a_plants_exception_comes_through_and_nothing_is_lost(car, fault, outcome):
    experience, plant = car.prepare("car.etude", size=0), Car(car.dt, fault)
    with pytest.raises(type(fault)):
        experience.practice(plant, 2)
    assert [end[0] for end in plant.ends] == [outcome]
    assert experience.log(0).steps == 9
    assert len(experience.practice(plant, 1)) == 1


@pytest.mark.parametrize("reply", [None, {"x": 0}, {"x": "far", "y": 0, "theta": 0, "v": 0}])
def test_a_plants_nonsense_is_a_plant_error(car, reply):
    plant = Car(car.dt)
    plant.step = lambda _: reply
    with pytest.raises(etude.PlantError):
        car.simulate([[0, 0]], plant=plant)


def test_logs_are_recorded_scored_and_removed(car):
    logs = car.simulate_all(car.solve_all(2), plant=LARGE)
    experience = car.prepare("car.etude", size=0)
    columns = logs[1].columns()
    columns["speed"] = columns.pop("v") / 2
    assert len(experience.record(etude.Logs(columns, columns={"v": "2 * speed"}))) == 1
    assert experience.score(logs[0], 0.5)["x"] < 0.01 * car.score(logs[0], 0.5)["x"]
    with pytest.warns(UserWarning, match="already"):
        assert [episode.number for episode in experience.record(logs)] == [1]
    assert experience.score_report(logs, 0.5).figures
    experience.remove(0)
    experience.save_episodes("episodes.csv")
    assert car.simulate("episodes.csv", plant=LARGE).cost == pytest.approx(logs[0].cost)


def test_imitate_recovers_the_weights(agent):
    demonstrations = agent.solve_all(3)
    fit = agent.with_values(target=1, hazard=0, speed=1, effort=1).imitate(demonstrations)
    fit = pickle.loads(pickle.dumps(fit))
    truth = np.array(list(agent.weights.values()))
    assert_allclose(list(fit.learned.values()), truth / np.linalg.norm(truth), atol=1e-4)
    assert fit.problem.weights == fit.learned
    assert fit.report().figures


def test_mpc_reaches_the_target(agent):
    runs = agent.mpc("examples/plants/world_still.toml", [{"target_x": 0.5, "hazard_y": 0.8}])
    runs = pickle.loads(pickle.dumps(runs))
    assert runs.outcomes == {"reached": 1}
    assert runs[0]["x"][-1] == pytest.approx(0.5, abs=0.01)
    assert runs.report().figures


def test_a_failure_under_mpc_keeps_what_was_measured(car):
    with pytest.raises(OSError, match="cable") as caught:
        car.mpc(Car(car.dt, OSError("cable")), 2, steps=6)
    runs = caught.value.runs
    assert [(run.outcome, run.steps) for run in runs] == [("finished", 6), ("failed", 3)]


def test_a_controller_serves_your_own_loop(two_steps):
    with two_steps.controller() as controller:
        assert controller.step({"x": 1}, reset=True).controls["u"] == pytest.approx(-0.6)
        with pytest.raises(etude.InputError, match="x"):
            controller.step({"x": "far"})
        assert controller.safe == {"u": 0}
        assert controller.step({"x": np.float32(1)}).controls["u"] == pytest.approx(-0.6)


def test_a_request_is_filtered():
    controller = etude.load("cases/filter_jump.toml").controller()
    reply = controller.step({"x": 0, "y": 0}, request={"ux": 50, "uy": 0})
    assert reply.intervened
    assert 0 < reply.controls["ux"] <= 10 + 1e-6
