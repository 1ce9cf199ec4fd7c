"""`converged` is true of the equations: plans against an independent, fine integration."""

import itertools
from pathlib import Path

import numpy as np
import pytest

WINDING = "cases/models/fast_winding.toml"
POST = "cases/models/thin_post.toml"


def write(name, text):
    Path(name).write_text(text)
    return name


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def plan_of(etude, *arguments):
    (line,) = etude.json("solve", *arguments, "--out", "plan.csv")
    assert line["status"] == "converged"
    return table("plan.csv")


def columns(run, *names):
    return np.column_stack([run[name] for name in names])


def fine_path(rates, start, controls, dt, parts):
    """The states after each of `parts` RK4 steps within each step."""
    h, path = dt / parts, [np.asarray(start, float)]
    for u in np.repeat(controls, parts, axis=0):
        x = path[-1]
        a = rates(x, u)
        b = rates(x + h / 2 * a, u)
        c = rates(x + h / 2 * b, u)
        path.append(x + h / 6 * (a + 2 * b + 2 * c + rates(x + h * c, u)))
    return np.array(path)


def motor_path(volts, inductance, parts):
    """Exact for held volts, by the matrix's eigenvalues."""
    a = np.array(
        [[0, 1, 0, 0], [0, -0.5, 250, 0], np.array([0, -0.05, -1, 1]) / inductance, [0, 0, 0, 0]]
    )
    small = a * 0.01 / parts / 2**20
    step = np.linalg.matrix_power(np.eye(4) + small + small @ small / 2, 2**20)
    path = [np.zeros(4)]
    for u in np.repeat(volts, parts):
        path.append(step @ np.append(path[-1][:3], u))
    return np.array(path)[:, :3]


def assert_follows(states, truth, share=1e-3):
    assert (np.abs(states - truth).max(axis=0) <= share * np.ptp(truth, axis=0)).all()


@pytest.mark.parametrize("inductance", [0.02, 0.0035, 3e-4, 1e-6])
def test_a_plan_holds_however_fast_the_winding(etude, inductance):
    plan = plan_of(etude, WINDING, "--set", f"L={inductance}")
    truth = motor_path(plan["volts"][:-1], inductance, 50)
    assert_follows(columns(plan, "angle", "speed", "current"), truth[::50])
    assert np.abs(truth[:, 2]).max() <= 5 * 1.04


@pytest.mark.parametrize("choice", ["substeps = 1", 'integrator = "euler"'])
def test_a_wrong_integrator_of_the_users_is_inaccurate(etude, choice):
    text = Path(WINDING).read_text().replace("[model]", f"[model]\n{choice}")
    (line,) = etude.json("solve", write("fixed.toml", text), "--out", "plan.csv", status=1)
    assert line["status"] == "inaccurate"
    assert "current" in line["message"]
    assert "after step" in line["message"]


def test_a_right_integrator_of_the_users_is_kept(etude):
    costs = []
    for choice in ["substeps = 100", 'integrator = "radau"\nsubsteps = 3']:
        text = Path(WINDING).read_text().replace("[model]", f"[model]\n{choice}")
        costs += [line["cost"] for line in etude.json("solve", write("fixed.toml", text))]
    assert costs[0] == pytest.approx(costs[1], rel=1e-4)


@pytest.mark.parametrize("inductance", [0.0035, 1e-5])
@pytest.mark.parametrize("plant", [[], ["--plant", "motor.toml"]])
def test_simulations_and_plant_files_are_accurate(etude, inductance, plant):
    write("motor.toml", Path(WINDING).read_text().replace("L = 0.0035", f"L = {inductance}"))
    volts = np.random.default_rng(0).uniform(-3, 3, 50)
    write("u.csv", "t,volts\n" + "".join(f"{k / 100},{u}\n" for k, u in enumerate([*volts, ""])))
    etude("simulate", "motor.toml", "--controls=u.csv", "--out=run.csv", *plant)
    states = columns(table("run.csv"), "angle", "speed", "current")
    assert_follows(states, motor_path(volts, inductance, 1))


def nearest(plan, centre):
    """Of a path that is straight between its steps."""
    points = columns(plan, "x", "y")
    shares = np.linspace(0, 1, 400)[:, None]
    return min(
        np.linalg.norm(a + shares * (b - a) - centre, axis=1).min()
        for a, b in itertools.pairwise(points)
    )


@pytest.mark.parametrize(
    ("rule", "radius"),
    [
        ("(x-5)^2+(y-0.01)^2>=0.09", 0.3),
        ("sqrt((x-5)^2+(y-0.01)^2)>=0.3", 0.3),
        ("1 - ((x-5)/0.04)^2 - ((y-0.01)/0.04)^2 <= 0", 0.04),
        ("sqrt((x-5)^2+(y-0.01)^2) - 0.04 >= 0", 0.04),
    ],
)
@pytest.mark.parametrize("choice", ["", 'integrator = "euler"', 'integrator = "radau"'])
def test_a_post_is_cleared_between_steps(etude, rule, radius, choice):
    text = Path(POST).read_text().replace("(x-5)^2+(y-0.01)^2>=0.09", rule)
    plan = plan_of(etude, write("post.toml", text.replace("[model]", f"[model]\n{choice}")))
    assert 0.98 * radius <= nearest(plan, [5, 0.01]) <= 1.05 * radius


def test_a_bound_holds_between_steps(etude):
    plan = plan_of(
        etude,
        write(
            "wall.toml",
            """model = { states = ["x", "v"], controls = ["u"] }
            dynamics = { x = "v", v = "u" }
            horizon = { steps = 5, duration = 1 }
            cost.running = { effort = "u^2" }
            bounds = { x = [-inf, 0.08] }
            starts = { v = 1 }
            constraints.terminal = { back = "x == 0", away = "v == -1" }""",
        ),
    )
    path = fine_path(lambda x, u: np.array([x[1], u]), [0, 1], plan["u"][:-1], 0.2, 100)
    assert 0.079 < path[:, 0].max() < 0.08 * 1.021


def test_semi_implicit_moves_speeds_first(etude):
    write(
        "spring.toml",
        """model.states = ["x", "v"]
        model.controls = ["u"]
        model.integrator = "semi_implicit"
        model.substeps = 2
        dynamics = { x = "v", v = "u - 9 * sin(x)" }
        horizon = { steps = 2, duration = 0.4 }
        starts = { x = 1 }""",
    )
    write("u.csv", "t,u\n0,2\n0.2,2\n0.4,\n")
    (line,) = etude.json("simulate", "spring.toml", "--controls=u.csv")
    x, v = 1.0, 0.0
    for _ in range(4):
        v += 0.1 * (2 - 9 * np.sin(x))
        x += 0.1 * v
    assert line["end"] == pytest.approx({"x": x, "v": v}, rel=1e-12)


def test_a_pendulum_in_cartesian_coordinates_swings_as_by_its_angle(etude):
    """Its equations are linear in the unknowns, with a zero on the diagonal."""
    task = """horizon = { steps = 60, duration = 3 }
        cost.running = { effort = "u^2" }
        constraints.terminal = { there = "x == 0.8" }
        """
    by_angle = plan_of(
        etude,
        write(
            "angle.toml",
            task
            + """model = { states = ["a", "w"], controls = ["u"] }
            define = { x = "sin(a)" }
            dynamics = { a = "w", w = "u * cos(a) - 9.81 * sin(a)" }""",
        ),
    )
    plan = plan_of(
        etude,
        write(
            "rod.toml",
            task
            + """model = { states = ["x", "y", "vx", "vy"], controls = ["u"] }
            dynamics = { x = "vx", y = "vy", vx = "ax", vy = "ay" }
            starts = { y = -1 }
            [algebraic]
            pull = "x * ax + y * ay + vx^2 + vy^2 == 0"
            ax = "ax == u - pull * x"
            ay = "ay == -9.81 - pull * y" """,
        ),
    )
    assert np.abs(plan["x"]) == pytest.approx(np.abs(np.sin(by_angle["a"])), abs=2e-3)
    assert plan["pull"][0] == pytest.approx(9.81)


DIODE = """model = { states = ["v"], controls = ["u"] }
    algebraic = { d = "(u - d - v) / 100 == 1e-12 * (exp(d / 0.026) - 1)" }
    dynamics = { v = "((u - d - v) / 100 - v / 1000) / 1e-3" }
    horizon = { steps = 20, duration = 0.4 }
    cost.running = { effort = "u^2" }
    constraints.terminal = { full = "v == 5" }
    guess = { u = 5 }
    """


def test_a_diodes_equation_holds_at_every_instant(etude):
    plan = plan_of(etude, write("diode.toml", DIODE))

    def drop(v, u):
        low, high = -20.0, 2.0
        for _ in range(50):
            d = (low + high) / 2
            low, high = (d, high) if (u - d - v) / 100 > 1e-12 * np.expm1(d / 0.026) else (low, d)
        return d

    controls = plan["u"][:-1]
    assert plan["d"][:-1] == pytest.approx(list(map(drop, plan["v"], controls)), abs=1e-8)
    truth = fine_path(lambda v, u: 10 * (u - drop(v, u) - v) - v, 0, controls, 0.02, 4)
    assert_follows(plan["v"], truth[::4])


def test_an_algebraic_unknown_takes_bounds(etude):
    free = plan_of(etude, write("diode.toml", DIODE))
    limit = free["d"][:-1].max() - 0.01
    bounded = plan_of(etude, write("diode.toml", DIODE + f"bounds = {{ d = [-inf, {limit}] }}"))
    assert bounded["d"][:-1].max() == pytest.approx(limit, abs=1e-5)


@pytest.mark.parametrize(
    ("equation", "message"), [("v == 1", "index is above 1"), ("d^2 + 1 == -v^2", "no root")]
)
def test_equations_without_a_root_are_named(etude, equation, message):
    text = DIODE.replace("(u - d - v) / 100 == 1e-12 * (exp(d / 0.026) - 1)", equation)
    done = etude("solve", write("diode.toml", text), status=None)
    assert done.status != 0
    assert "algebraic.d" in done.out + done.err
    assert message in done.out + done.err


@pytest.mark.parametrize(
    ("path", "cost"),
    [("examples/classics/heat_dae.toml", 4.3728e-5), ("cases/classics/polymer.toml", -17235)],
)
def test_a_rod_and_a_stiff_reactor_reach_their_right_values(etude, path, cost):
    (line,) = etude.json("solve", path)
    assert line["cost"] == pytest.approx(cost, rel=1e-3)


@pytest.mark.parametrize("guess", [0, 1])
def test_stiffness_that_the_start_does_not_show_is_found(etude, guess):
    """Robertson's reaction, whose values at t = 40 are those of Hairer and Wanner's test set."""
    text = f"""model = {{ states = ["a", "b", "c"], controls = ["u"] }}
        define = {{ first = "0.04 * u * a - 1e4 * b * c", second = "3e7 * b^2" }}
        dynamics = {{ a = "-first", b = "first - second", c = "second" }}
        horizon = {{ steps = 40, duration = 40 }}
        cost.running = {{ effort = "(u - 1)^2" }}
        bounds = {{ u = [0, 5] }}
        constraints.terminal = {{ done = "c >= 0.2" }}
        starts = {{ a = 1 }}
        guess = {{ u = {guess} }}"""
    plan = plan_of(etude, write("robertson.toml", text))
    etude("simulate", "robertson.toml", "--controls=plan.csv", "--out=run.csv")
    for run in (plan, table("run.csv")):
        assert columns(run, "a", "b")[-1] == pytest.approx([0.7158271, 9.185535e-6], rel=1e-3)


def test_a_controller_keeps_a_stiff_reactor_within_its_limits(etude):
    reactor = "cases/classics/polymer.toml"
    (line,) = etude.json("mpc", reactor, "--plant", reactor, "--steps", 20)
    assert line["unconverged_steps"] == 0
    assert max(line["violations"].values(), default=0) < 1e-3
