"""What the learner knows, and what it knows that it does not."""

import csv
import math
import random
from pathlib import Path

import pytest

DT = 0.02

CART = """
    model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
    parameters.gain = { value = 1.0, range = [0.5, 2.0] }
    dynamics = { x = "v", v = "gain * u" }
    horizon = { steps = 80, duration = 1.6 }
    cost.running.effort = "0.01 * u^2"
    cost.terminal.miss = "100 * (x^2 + v^2)"
    starts = { x = [-1.0, 1.0], v = [-0.5, 0.5] }
"""

SLIDE = """
    model = { states = ["v"], controls = ["u"], integrator = "euler" }
    parameters.gain = { value = 1.0, range = [0.5, 2.0] }
    parameters.dry = { value = 0.1, range = [0.0, 1.0] }
    dynamics = { v = "gain * u - v - dry * tanh(v / 0.02)" }
    horizon = { dt = 0.02 }
"""


def rows_of(path):
    with Path(path).open() as file:
        return [{k: float(v or "nan") for k, v in row.items()} for row in csv.DictReader(file)]


def slide_log(steps, friction=lambda v: 0.3 * math.tanh(v / 0.02), blend=1.0):
    """One long log of a slide with a gain of 1.4, whose actuator lags if `blend` is below 1."""
    draw = random.Random(1)
    v = u = acting = 0.0
    lines = ["t,v,u"]
    for k in range(steps):
        u = draw.uniform(-2, 2) if k % 30 == 0 else u
        lines.append(f"{k * DT},{v + draw.gauss(0, 0.002)},{u}")
        acting += blend * (u - acting)
        v += DT * (1.4 * acting - v - friction(v))
    Path("log.csv").write_text("\n".join(lines))


def learn(etude, text, name="slide"):
    Path(f"{name}.toml").write_text(text)
    etude("prepare", f"{name}.toml", f"{name}.etude")
    return etude.json("record", f"{name}.etude", "log.csv")[0]


def practise(etude, problem, dynamics, episodes, *flags):
    Path("cart.toml").write_text(problem)
    Path("plant.toml").write_text(f'extends = "cart.toml"\n{dynamics}')
    etude("prepare", "cart.toml", "cart.etude", "--size", 0)
    etude("practice", "cart.etude", "--plant", "plant.toml", "--episodes", episodes, *flags)


@pytest.mark.parametrize(("blend", "model"), [(1.0, " alone"), (0.2, ", with lag (u)")])
def test_one_long_log_names_what_is_there_and_nothing_else(etude, blend, model):
    slide_log(3000, blend=blend)
    learned = learn(etude, SLIDE)
    assert learned["notes"]["model"] == "fitted parameters" + model
    assert learned["parameters"] == pytest.approx({"gain": 1.4, "dry": 0.3}, rel=0.02)


def test_a_declared_friction_keeps_its_meaning_beside_a_learned_curve(etude):
    slide_log(3000, friction=lambda v: 0.3 * v / math.hypot(v, 0.1))
    learned = learn(etude, SLIDE)
    assert "friction (v)" in learned["notes"]["model"]
    assert learned["parameters"] == pytest.approx({"gain": 1.4, "dry": 0.3}, rel=0.25)


TANKS = """
    model = { states = ["upper", "y"], controls = ["u"], integrator = "euler" }
    parameters.drain = { value = 0.5, range = [0.1, 2.0] }
    parameters.outlet = { value = 0.5, range = [0.1, 2.0] }
    dynamics = { upper = "u - drain * upper", y = "upper - outlet * y" }
    horizon = { dt = 0.1 }
    noise.measurement.upper = inf
"""


def tanks_log(path, seed):
    """The lower tank's outlet grows with the root of its level, and nothing reads the upper one."""
    draw = random.Random(seed)
    upper, y, u, lines = 1.0, 1.0, 1.0, ["t,y,u"]
    for k in range(1500):
        u = draw.uniform(0.4, 1.6) if k % 40 == 0 else u
        lines.append(f"{k * 0.1},{y + draw.gauss(0, 0.01)},{u}")
        upper, y = upper + 0.1 * (u - 0.8 * upper), y + 0.1 * (upper - 0.9 * math.sqrt(y))
    Path(path).write_text("\n".join(lines))


@pytest.mark.parametrize("seed", range(3))
def test_parts_are_learned_behind_a_state_without_a_sensor(etude, seed):
    tanks_log("log.csv", seed)
    tanks_log("fresh.csv", seed + 100)
    assert "with" in learn(etude, TANKS, "tanks")["notes"]["model"]
    (line,) = etude.json("score", "tanks.etude", "fresh.csv", "--free-run", "--warm-up", 5)
    assert line["rms"]["y"] < 0.05  # five times the noise, and about a fifteenth of the spread


ONE_MOVE = pytest.mark.xfail(reason="one short move shows no lag, so the gain is 10% low")


@pytest.mark.parametrize(
    ("rest", "stir"),
    [(rest, stir) for rest in (0.6, 0.9) for stir in (0.001, 0.05)]
    + [(0.97, 0.05), pytest.param(0.97, 0.001, marks=ONE_MOVE)],
)
def test_a_machine_that_mostly_rests_is_learned_from_its_moves(etude, rest, stir):
    draw = random.Random(0)
    v, u, acting, lines = 0.0, 0.0, 0.0, ["t,v,u"]
    for k in range(12000):
        u = draw.uniform(-2, 2) * (1 if k >= rest * 12000 else stir) if k % 30 == 0 else u
        lines.append(f"{k * DT},{v + draw.gauss(0, 0.002)},{u}")
        acting += 0.2 * (u - acting)
        v += DT * (1.4 * acting - v - 0.3 * math.tanh(v / 0.02))
    Path("log.csv").write_text("\n".join(lines))
    assert learn(etude, SLIDE)["parameters"] == pytest.approx({"gain": 1.4, "dry": 0.3}, rel=0.05)


def test_how_a_formula_is_typed_does_not_decide_the_fit(etude):
    slide_log(1500, blend=0.2)
    retyped = SLIDE.replace("gain * u - v - dry", "1 * (gain * u - 0.5 * v) - v / 2 - dry")
    one, other = learn(etude, SLIDE), learn(etude, retyped, "other")
    assert one["notes"]["model"] == other["notes"]["model"]
    assert one["parameters"] == pytest.approx(other["parameters"], rel=1e-4)


def test_a_plan_ends_within_its_band_and_the_report_draws_it(etude):
    practise(etude, CART, "noise.process.v = 0.02\nparameters.gain = 1.4", 6, "--open-loop")
    assert "uncertainty" not in etude.json("solve", "cart.toml")[0]
    plans = etude.json("solve", "cart.etude", "--draw", 40, "--out", "plans.csv")
    ends = [row for row in rows_of("plans.csv") if math.isnan(row["u"])]
    runs = etude.json("simulate", "cart.toml", "--controls", "plans.csv", "--plant", "plant.toml")
    inside = [
        abs(run["end"]["v"] - end["v"]) < plan["uncertainty"]["v"]
        for plan, end, run in zip(plans, ends, runs, strict=True)
    ]
    assert sum(inside) >= 36
    noise_alone = 1.96 * 0.02 * math.sqrt(1.6)
    assert max(plan["uncertainty"]["v"] for plan in plans) < 3 * noise_alone

    (open_loop,) = etude.json("solve", "cart.etude", "--start", "x=1", "--report", "page.html")
    (followed,) = etude.json("solve", "cart.etude", "--start", "x=1", "--gains")
    assert followed["uncertainty"]["x"] < open_loop["uncertainty"]["x"] / 2
    assert "95% band" in Path("page.html").read_text()


def test_what_was_learned_in_one_place_fades_elsewhere(etude):
    practise(etude, CART, 'dynamics.v = "u + 0.8 * sin(2 * x)"', 10, "--open-loop")
    Path("coast.csv").write_text("t,u\n0,0\n0.1,0")

    def speed(x):
        flags = ["--controls", "coast.csv", "--start", f"x={x}"]
        return etude.json("simulate", "cart.etude", *flags)[0]["end"]["v"]

    assert speed(0.5) == pytest.approx(0.2 * 0.8 * math.sin(1.0), rel=0.1)
    assert etude.json("check", "cart.etude")[0]["parameters"]["gain"] == pytest.approx(1, abs=0.01)
    assert abs(speed(40)) < 0.01
    near, far = (etude.json("solve", "cart.etude", "--start", f"x={x}")[0] for x in (0.5, 10))
    assert far["uncertainty"]["x"] > 10 * near["uncertainty"]["x"]


def test_a_new_motion_is_not_taken_for_a_bad_log(etude):
    etude("prepare", "cases/learning/saturating_cart.toml", "cart.etude", "--size", 0)
    plant = "cases/learning/saturating_cart_plant.toml"
    etude("practice", "cart.etude", "--plant", plant, "--episodes", 20)
    notes = etude.json("check", "cart.etude")[0]["notes"]
    assert "set aside" not in notes
    assert notes["model"].endswith("with saturation (u)")
    (line,) = etude.json("solve", "cart.etude", "--start", "x=-3", status=None)
    assert line["status"] not in ("adapted", "converged")


def test_chosen_starts_are_those_that_reveal_more(etude):
    practise(etude, CART, "noise.process.v = 0.02", 12, "--open-loop", "--out", "log.csv")
    starts = [abs(row["x"] + 0.8 * row["v"]) for row in rows_of("log.csv") if row["t"] == 0]
    assert sum(starts[1:]) / 11 > 0.7  # draws have 0.53, and a longer move tells more of the gain


def test_probing_reveals_what_the_task_alone_leaves_open(etude):
    # Holding a level takes the one control u = leak / gain, which shows only that ratio.
    hold = """
        model = { states = ["x"], controls = ["u"], integrator = "euler" }
        parameters.leak = { value = 1.0, range = [0.2, 4.0] }
        parameters.gain = { value = 1.0, range = [0.5, 3.0] }
        dynamics = { x = "gain * u - leak * x" }
        horizon = { steps = 100, duration = 2.0 }
        cost.running = { level = "(x - 1)^2", effort = "(u - 1)^2" }
        bounds = { u = [0, 2] }
        starts = { x = 1.0 }
    """
    plant = "parameters = { leak = 2.0, gain = 2.0 }\nnoise.process.x = 0.003"
    practise(etude, hold, plant, 3, "--open-loop", "--start", "x=1")
    assert "undetermined" in etude.json("check", "cart.etude")[0]["notes"]
    flags = ["--plant", "plant.toml", "--episodes", 2, "--out", "log.csv"]
    etude("practice", "cart.etude", *flags)
    (learned,) = etude.json("check", "cart.etude")
    assert learned["parameters"] == pytest.approx({"leak": 2, "gain": 2}, rel=0.1)
    assert all(0 <= row["u"] <= 2 for row in rows_of("log.csv") if not math.isnan(row["u"]))
