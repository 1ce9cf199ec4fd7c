"""Control that keeps its constraints, and has no offset, when the model is wrong."""

import csv
import math
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks/safety"
WALL = "cases/safety/wall.toml"
REACTOR = "cases/safety/cstr.toml"
AGENT = "examples/problems/moving_agent_safe.toml"
QUADCOPTER = "examples/problems/quadcopter_mpc.toml"
DT = 0.05
NOISE = "noise.measurement = { x = 0.01, v = 0.01 }"
ENDS = "horizon = { steps = 80, duration = 4.0, receding = false }\nstarts.x = 4\n"


def variant(base, text, name="variant"):
    Path(f"{name}.toml").write_text(f'extends = "{base}"\n{text}')
    return f"{name}.toml"


def run(etude, problem, plant, *flags):
    """An episode's line, and its log's columns."""
    (line,) = etude.json("mpc", problem, "--plant", plant, "--out", "log.csv", *flags)
    with Path("log.csv").open() as file:
        rows = list(csv.DictReader(file))
    return line, {name: [float(row[name]) for row in rows if row[name]] for name in rows[0]}


def drive(step, steps, gain=1.0, delay=0, silent=math.inf, **query):
    """The cart's positions and the replies, in a loop with `serve`."""
    x = v = 0.0
    sent, path, replies = [0.0] * delay, [], []
    for k in range(steps):
        seen = {"x": x, "v": v} if k < silent else {"x": None, "v": None}
        replies.append(step(t=k * DT, observe=seen, **query))
        sent.append(replies[-1]["controls"]["a"])
        a = gain * sent.pop(0)
        x, v = x + DT * v + DT * DT * a / 2, v + DT * a
        path.append(x)
    return path, replies


@pytest.mark.parametrize(
    ("declared", "real"),
    [("", ""), ("", "parameters.gain = 0.95"), ("", "delays.a = 0.05"), (NOISE, NOISE)],
    ids=["exact", "weak", "late", "noisy"],
)
def test_a_cart_stops_before_a_wall_beyond_its_horizon(etude, declared, real):
    plant = variant(WALL, real, "plant")
    line, log = run(etude, variant(WALL, declared), plant, "--steps", 220)
    assert line["violations"] == {}
    assert line["relaxed_steps"] == 0
    assert log["x"][-1] == pytest.approx(9.9, abs=0.05)


@pytest.mark.parametrize("machine", [{}, {"gain": 0.95}, {"delay": 1}], ids=str)
def test_the_filter_stops_it_too(etude, machine):
    with etude.serving(WALL) as step:
        path, replies = drive(step, 200, request={"a": 1}, **machine)
    assert 9.9 < max(path) <= 10 + 1e-5
    assert not any(reply["intervened"] for reply in replies[:50])


def test_an_exact_model_brakes_at_the_last_moment(etude):
    with etude.serving(WALL) as step:
        _, replies = drive(step, 70, request={"a": 1})
    first = [reply["intervened"] for reply in replies].index(True)
    assert first == math.floor(math.sqrt(10) / DT)


def test_no_foresight_is_the_lookahead_alone(etude):
    line, _ = run(etude, WALL, WALL, "--steps", 140, "--foresight", 0)
    assert line["violations"]["wall"] > 3
    assert "--foresight: '-1'" in etude("serve", WALL, "--foresight", -1, status=2).err


def test_brakes_that_have_not_been_tried_may_be_at_the_end_of_their_range(etude):
    text = 'parameters.brakes = {}\ndynamics.v = "if(a < 0, brakes * a, a)"'
    problem = variant(WALL, text.format("{ value = 1.0, range = [0.8, 1.2] }"))
    line, _ = run(etude, problem, variant(WALL, text.format(0.8), "plant"), "--steps", 170)
    assert line["violations"] == {}


def test_a_wall_may_be_at_the_near_end_of_its_range(etude):
    text = 'parameters.end = { value = 10, range = [9, 11] }\nconstraints.path.wall = "x <= end"'
    with etude.serving(variant(WALL, text)) as step:
        path, _ = drive(step, 160, request={"a": 1})
    assert max(path) == pytest.approx(9, abs=1e-3)


def test_silent_sensors_do_not_let_it_coast_through(etude):
    with etude.serving(WALL) as step:
        path, replies = drive(step, 240, silent=40)
    assert replies[-1]["status"] == "stale"
    assert max(path) <= 10 + 1e-5


def test_the_users_own_safe_controls_go_out_as_written(etude):
    with etude.serving(variant(WALL, "safe.a = 0.25")) as step:
        _, replies = drive(step, 160, silent=40)
    assert {reply["controls"]["a"] for reply in replies[65:]} == {0.25}


def test_it_still_stops_after_its_task_has_ended(etude):
    text = "horizon = { steps = 80, duration = 4.0, receding = false }"
    with etude.serving(variant(WALL, text)) as step:
        path, replies = drive(step, 160)
    assert replies[-1]["status"] == "finished"
    assert 9.9 < max(path) <= 10 + 1e-5


@pytest.mark.parametrize("flags", [(), ("--lookahead", 1)], ids=str)
def test_it_arrives_slowly_enough_to_stop(etude, flags):
    text = 'cost.running.go = "0"\nconstraints.terminal.there = "x == 7.5"\n'
    problem = variant(WALL, ENDS + text + 'constraints.path.wall = "x <= 7.7"')
    line, log = run(etude, problem, problem, *flags)
    assert line["relaxed_steps"] == 0
    assert log["x"][-1] == pytest.approx(7.5, abs=1e-4)
    assert log["x"][-1] + log["v"][-1] ** 2 / 2 <= 7.7


def test_margins_give_way_to_a_goal_that_lies_within_them(etude):
    text = 'starts.x = 8\nconstraints.terminal = { there = "x >= 9.999" }\n' + NOISE
    problem = variant(WALL, "horizon = { steps = 80, duration = 4.0, receding = false }\n" + text)
    line, _ = run(etude, problem, problem)
    assert line["relaxed_steps"] < 10


def test_an_aircraft_that_cannot_stop_turns_in_time(etude):
    glider = BENCHMARKS / "glider.toml"
    line, log = run(etude, glider, glider, "--steps", 140)
    assert line["violations"] == {}
    assert max(log["x"]) > 98


@pytest.mark.parametrize("alpha", [0.95, 1.05])
@pytest.mark.parametrize("beta", [0.9, 1.1])
def test_a_reactor_keeps_its_limit_and_has_no_offset(etude, alpha, beta):
    plant = variant(REACTOR, f"parameters = {{ alpha = {alpha}, beta = {beta} }}")
    line, log = run(etude, REACTOR, plant, "--steps", 100)
    assert line["violations"] == {}
    assert log["Cb"][-1] == pytest.approx(0.6, abs=2e-3)


@pytest.mark.parametrize(
    "sensors",
    [
        "",
        "noise.measurement.v = inf",
        'outputs.y = "2 * x"\nnoise.measurement = { x = inf, v = inf }',
    ],
    ids=["all", "position", "output"],
)
def test_a_steady_push_is_cancelled(etude, sensors):
    text = 'starts.x = 9\ncost.running.effort = "0.0001 * a^2"\n' + sensors
    problem = variant(WALL, text)
    plant = variant(problem, 'dynamics.v = "a - 0.3"\nnoise.measurement.x = 0', "plant")
    _, log = run(etude, problem, plant, "--steps", 200)
    assert log["x"][-1] == pytest.approx(9.9, abs=2e-3)


def test_a_late_quadcopter_settles(etude):
    _, log = run(etude, QUADCOPTER, "examples/plants/quadcopter_late.toml", "--steps", 160)
    assert max(map(math.hypot, log["x"][-30:], log["z"][-30:])) < 0.02


def test_a_machine_four_times_as_strong_as_its_model_is_driven_gently(etude):
    Path("servo.toml").write_text("""
        model = { states = ["x"], controls = ["u"] }
        dynamics.x = "u"
        horizon = { steps = 10, duration = 1.0, receding = true }
        cost.running = { error = "(x - 1)^2", effort = "1e-4 * u^2" }
    """)
    plant = variant("servo.toml", 'dynamics.x = "4 * u"')
    line, log = run(etude, "servo.toml", plant, "--steps", 200)
    assert line["outcome"] == "finished"
    errors = sorted(abs(x - 1) for x in log["x"][100:])
    assert errors[50] < 0.01
    assert errors[-1] < 3  # the price lapses, so it rings again now and then


def test_a_still_hazard_does_not_shut_a_narrow_way(etude):
    flags = ("--starts", "cases/safety/never_arrives.csv", "--lookahead", 1)
    line, _ = run(etude, AGENT, "examples/plants/world_still.toml", *flags)
    assert line["outcome"] == "reached"


def test_a_balancer_stays_on_its_rail(etude):
    balancer = BENCHMARKS / "balancer.toml"
    plant = variant(balancer, "parameters.length = 1.1\ndelays.push = 0.04")
    lines = etude.json("mpc", balancer, "--plant", plant, "--steps", 180, "--episodes", 4)
    assert [line["violations"] for line in lines] == [{}] * 4


def test_a_late_drone_brakes_from_a_free_fall(etude):
    drone = BENCHMARKS / "drone.toml"
    plant = variant(drone, "parameters.mass = 1.04\ndelays.thrust = 0.05")
    lines = etude.json("mpc", drone, "--plant", plant, "--steps", 70, "--episodes", 4)
    assert [line["violations"] for line in lines] == [{}] * 4


RUSHES = pytest.mark.xfail(reason="its first pulls are sent before the dead time shows")


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("lane", "parameters = { front = 72, rear = 58 }\ndelays.steer = 0.05"),
        ("beam", "parameters = { rolling = 6.2, lag = 0.19 }\ndelays.command = 0.05"),
        pytest.param(
            "maglev", "parameters.strength = 1.09e-3\ndelays.current = 0.002", marks=RUSHES
        ),
    ],
    ids=["lane", "beam", "maglev"],
)
def test_a_late_and_noisy_machine_keeps_a_limit_that_its_goal_lies_past(etude, name, truth):
    problem = BENCHMARKS / f"{name}.toml"
    flags = ("--plant", variant(problem, truth), "--steps", 80, "--episodes", 12)
    assert [line["violations"] for line in etude.json("mpc", problem, *flags)] == [{}] * 12
