"""The right minimum without help, and the minimum that a user's guess asks for."""

import csv
import random
from pathlib import Path

import pytest

WALL = "cases/models/wall_with_door.toml"

# A post on the straight way, a little to the right of it: the left is the cheaper side.
POST = """
[model]
states = ["x", "y", "yaw", "v"]
controls = ["accel", "turn"]
[dynamics]
x = "v * cos(yaw)"
y = "v * sin(yaw)"
yaw = "v * turn"
v = "accel"
[horizon]
steps = 60
duration = 8.0
[cost.running]
effort = "accel^2 + turn^2"
[constraints.path]
post = "(x - 5)^2 + (y + 0.3)^2 >= 1"
[constraints.terminal]
there = "x == 10"
level = "y == 0"
"""


def written(text, name="problem.toml"):
    Path(name).write_text(text)
    return name


def solved(etude, *arguments):
    [line] = etude.json("solve", *arguments)
    assert line["status"] == "converged", line
    return line


def planned(etude, column, *arguments):
    solved(etude, *arguments, "--out", "planned.csv")
    with open("planned.csv") as file:
        return [float(row[column]) for row in csv.DictReader(file) if row[column]]


def car_among(posts, goal=None):
    car = Path(WALL).read_text().split("[constraints.path]")[0]
    if goal:
        car = car.split("[constraints.terminal]")[0] + goal
    rules = (f"p{i} = '(x - {x})^2 + (y - {y})^2 >= 0.49'\n" for i, (x, y) in enumerate(posts))
    return written(f"{car}\n[constraints.path]\n{''.join(rules)}")


def test_an_arm_is_held_and_does_not_fall(etude):
    lines = etude.json("solve", "cases/models/arm_falls.toml", "--draw", 20)
    assert all(line["status"] == "converged" and line["cost"] < 27 for line in lines)


@pytest.mark.parametrize("goal", [20, -20])
@pytest.mark.parametrize("bounds", ["[-30, 30]", "[-inf, inf]"])
def test_a_control_leaves_its_dead_zone(etude, goal, bounds):
    text = Path("cases/models/dead_zone.toml").read_text().replace("[-30.0,30.0]", bounds)
    problem = written(text.replace("T-20", f"T - {goal}"))
    assert planned(etude, "u", problem) == pytest.approx([1.1 * goal] * 3, rel=1e-4)


def test_a_dead_zone_behind_a_delay_is_left(etude):
    text = Path("cases/models/dead_zone.toml").read_text()
    assert solved(etude, written(text + "[delays]\nu = 1.0"))["cost"] == pytest.approx(800)


def test_a_control_leaves_the_flat_end_of_its_table(etude):
    assert solved(etude, "cases/models/thrust_table.toml")["cost"] == pytest.approx(8.6, rel=0.02)


def test_a_controller_at_rest_sets_out_for_a_goal_beside_it(etude):
    with etude.serving("cases/models/sideways_goal.toml") as step:
        for k in range(11):
            reply = step(t=0.1 * k, observe={"x": 0, "y": 0, "h": 0, "gy": 2 if k == 10 else 0})
    assert abs(reply["controls"]["w"]) > 0.5


def test_a_controller_in_its_dead_zone_follows_a_new_goal(etude):
    text = Path("cases/models/dead_zone.toml").read_text().replace("T-20", "T - goal")
    text = text.replace("[horizon]", "[signals]\ngoal = 0.0\n[horizon]\nreceding = true")
    with etude.serving(written(text)) as step:
        for k in range(4):
            reply = step(t=k, observe={"T": 0, "goal": 20 if k == 3 else 0})
    assert reply["controls"]["u"] == pytest.approx(22, rel=1e-3)


def test_a_car_finds_the_door_in_a_wall(etude):
    line = solved(etude, WALL)
    assert (line["cost"], line["first_guess"]) == (pytest.approx(13.77, rel=2e-3), "detour")


def test_a_goal_that_is_only_a_cost_is_reached_from_behind_a_wall(etude):
    cup = [(11, y) for y in range(-3, 4)] + [(x, y) for x in range(5, 11) for y in (-3, 3)]
    problem = car_among(cup, "[cost.terminal]\nmiss = '10 * ((x - 20)^2 + y^2 + v^2)'")
    assert planned(etude, "x", problem)[-1] > 19


@pytest.mark.parametrize("count", [20, 20, 25, 70])
def test_a_car_crosses_a_random_field(etude, count, request):
    uniform = random.Random(request.node.name).uniform
    solved(
        etude, car_among([(uniform(3, 17), uniform(-count / 4, count / 4)) for _ in range(count)])
    )


def test_infeasible_names_what_is_in_the_way(etude):
    problem = written(POST + "[bounds]\nv = [0, 1]\nturn = [-5, 5]\n")
    [line] = etude.json("solve", problem, status=1)
    assert line["status"] == "infeasible"
    assert "constraints.terminal.there" in line["message"]
    assert "the upper bound on v" in line["message"]
    assert "bound on turn" not in line["message"]


@pytest.mark.parametrize("guess", ["", "alpha = 0.1\nbank = 0", "alpha = 0.7\nbank = -1.3"])
def test_the_shuttle_comes_down_from_a_poor_guess(etude, guess):
    problem = written(f"extends = 'cases/classics/shuttle.toml'\n[guess]\n{guess}")
    assert solved(etude, problem)["cost"] == pytest.approx(-34.141, rel=1e-3)


def test_a_long_flat_valley_takes_few_iterations(etude):
    line = solved(etude, "cases/classics/balanced_field.toml")
    assert line["cost"] == pytest.approx(2196.795, rel=1e-5)
    assert line["iterations"] < 300


@pytest.mark.parametrize(
    "guess",
    [
        "x = [0, 5, 10]\ny = [0, -2, 0]",
        "x = '10 * t / 8'\ny = '-2 * sin(pi * t / 8)'",
        "accel = 0.3\nturn = 'if(x < 4, -0.2, 0.25)'",
    ],
)
def test_a_guess_chooses_the_side_of_a_post(etude, guess):
    assert max(planned(etude, "y", written(POST))) > 0.6
    assert min(planned(etude, "y", written(f"{POST}[guess]\n{guess}"))) < -1.2


def test_a_plan_on_another_grid_is_a_guess(etude):
    other = POST.replace("steps = 60", "steps = 37").replace("8.0", "9.0")
    solved(etude, written(other + "[guess]\nx = [0, 5, 10]\ny = [0, -2, 0]"), "--out", "a.csv")
    assert min(planned(etude, "y", written(POST), "--guess", "a.csv")) < -1.2
    sketch = written("x,y\n0,0\n5,-2\n10,0\n", "sketch.csv")
    assert min(planned(etude, "y", written(POST), "--guess", sketch)) < -1.2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x\n0,0\n", "guess.csv: a guess needs two rows"),
        ("t,x\n0,0\n1,1\n0,0\n", "guess.csv:4: t must rise"),
        ("t,other\n0,0\n1,1\n", "nor any other state or control"),
        ("t,x\n0,0\n1,far\n", "far"),
    ],
)
def test_a_file_that_is_no_guess_is_refused(etude, text, cause):
    assert (
        cause in etude("solve", written(POST), "--guess", written(text, "guess.csv"), status=2).err
    )


def test_a_guess_that_is_not_finite_is_named(etude):
    error = etude("solve", written(POST + "[guess]\ny = 'log(4 - t)'"), status=2).err
    assert "guess.y: it is -inf at t = 4" in error


def test_an_infinite_slope_at_a_given_start_does_no_harm(etude):
    tanks = """
    model = { states = ["h", "g"], controls = ["u"] }
    dynamics = { h = "u - 0.5 * sqrt(h)", g = "0.5 * sqrt(h) - 0.4 * sqrt(g)" }
    horizon = { steps = 30, duration = 30 }
    cost.running = { e = "(g - 1)^2 + 0.1 * u^2" }
    bounds = { u = [0, 1], h = [0, 1.2] }
    guess = { u = 0.3 }
    """
    line = solved(etude, written(tanks))
    nearly_empty = solved(etude, written(tanks), "--start", "h=1e-6,g=1e-6")
    assert line["cost"] == pytest.approx(nearly_empty["cost"], rel=2e-3)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_guess_chooses_a_controllers_first_plan(etude, side):
    problem = written(f"{POST}[guess]\nx = [0, 5, 10]\ny = [0, {2 * side}, 0]")
    etude("mpc", problem, "--plant", problem, "--out", "run.csv")
    with open("run.csv") as file:
        assert max(side * float(row["y"]) for row in csv.DictReader(file)) > 0.6


@pytest.mark.xfail(reason="the guesses that are tried all lead to 9.75; a few random waves find it")
def test_a_weak_pendulum_finds_its_best_swing_up(etude):
    weak = "extends = 'examples/suite/pendulum_swingup.toml'\nbounds.torque = [-2.5, 2.5]\n"
    problem = written(weak + "[horizon]\nsteps = 200\nduration = 12")
    assert etude.json("solve", problem, "--draw", 6)[5]["cost"] < 7.1
