"""Real rigs: `[outputs]`, smooth inputs, free runs and one long log."""

import csv
import math
import random
from pathlib import Path

import pytest

DT = 0.02

# A camera sees the bob, and no state is measured.
PENDULUM = """
    model = { states = ["theta", "omega"], controls = ["u"] }
    parameters.pull = { value = 8.0, range = [4.0, 16.0] }
    parameters.length = { value = 1.0, range = [0.5, 1.5] }
    dynamics = { theta = "omega", omega = "u - pull * sin(theta) - 0.5 * omega" }
    outputs = { across = "length * sin(theta)", down = "length * cos(theta)" }
    horizon = { steps = 100, duration = 2.0 }
    cost.running = { upright = "10 * (theta - 0.5)^2", calm = "omega^2", effort = "0.001 * u^2" }
    starts = { theta = [-1.0, 1.0] }
    noise.measurement = { theta = inf, omega = inf, across = 0.002, down = 0.002 }
"""


def write_csv(path, rows):
    with Path(path).open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path):
    with Path(path).open() as file:
        return [{k: float(v or "nan") for k, v in row.items()} for row in csv.DictReader(file)]


def swing(theta, omega, u, pull):
    """A step, by the midpoint rule on a fine grid."""
    h = DT / 20
    for _ in range(20):
        half = omega + h / 2 * (u - pull * math.sin(theta) - 0.5 * omega)
        omega += h * (u - pull * math.sin(theta + h / 2 * omega) - 0.5 * half)
        theta += h * half
    return theta, omega


def film(path, pull, length, seed, steps=600):
    """Writes a log, and gives the angles."""
    noise = random.Random(seed)
    theta, omega, rows, angles = 0.9, -1.0, [], []
    for k in range(steps + 1):
        u = 3 * math.sin(1.3 * k * DT + seed) + 2 * math.sin(4.1 * k * DT)
        seen = {"across": length * math.sin(theta), "down": length * math.cos(theta)}
        rows.append({"t": k * DT, "u": u} | {n: v + noise.gauss(0, 0.002) for n, v in seen.items()})
        angles.append(theta)
        theta, omega = swing(theta, omega, u, pull)
    write_csv(path, rows)
    return angles


@pytest.fixture
def rig(etude):
    Path("rig.toml").write_text(PENDULUM)
    return etude


def test_parameters_of_the_dynamics_and_of_the_sensors_are_learned_from_outputs(rig):
    film("log.csv", 11.0, 0.8, 0)
    film("fresh.csv", 11.0, 0.8, 1)
    rig("prepare", "rig.toml", "rig.etude", "--size", 0)
    (learned,) = rig.json("record", "rig.etude", "log.csv")
    assert learned["parameters"] == pytest.approx({"pull": 11.0, "length": 0.8}, rel=0.003)
    for how in (["--ahead", 0.5], ["--free-run", "--warm-up", 1]):
        (score,) = rig.json("score", "rig.etude", "fresh.csv", *how, "--report", "page.html")
        assert score["rms"] == pytest.approx({"across": 0.003, "down": 0.003}, abs=0.0012)

    rig("episodes", "rig.etude", "--out", "stored.csv")
    assert [row["down"] for row in read_csv("stored.csv")] == [
        row["down"] for row in read_csv("log.csv")
    ]
    rig("prepare", "rig.toml", "again.etude", "--size", 0, "--from", "rig.etude")
    assert rig.json("check", "again.etude")[0]["parameters"] == learned["parameters"]


def test_a_warm_up_finds_the_state_and_later_samples_play_no_part(rig):
    angles = film("log.csv", 8.0, 1.0, 0, steps=200)
    flags = ["--controls", "log.csv", "--warm-up", 1, "--out", "run.csv"]
    rig("simulate", "rig.toml", *flags)
    run = read_csv("run.csv")
    assert [row["theta"] for row in run] == pytest.approx(angles, abs=0.006)
    assert [row["across"] for row in run] == pytest.approx([math.sin(r["theta"]) for r in run])

    log = read_csv("log.csv")
    write_csv("log.csv", log[:51] + [row | {"across": 0.0} for row in log[51:]])
    rig("simulate", "rig.toml", *flags)
    assert [row["theta"] for row in read_csv("run.csv")] == [row["theta"] for row in run]


def test_serve_controls_by_outputs_and_stops_when_they_fall_silent(rig):
    Path("loop.toml").write_text('extends = "rig.toml"\nhorizon = { receding = true }')
    theta, omega = -0.8, 0.0
    with rig.serving("loop.toml") as step:
        assert "output across is missing" in step(observe={"down": 1.0})["error"]
        for _ in range(100):
            reply = step(observe={"across": math.sin(theta), "down": math.cos(theta)})
            theta, omega = swing(theta, omega, reply["controls"]["u"], 8.0)
        assert theta == pytest.approx(0.5, abs=0.02)
        statuses = [step(observe={"across": None, "down": None})["status"] for _ in range(110)]
        assert (statuses[0], statuses[-1]) == ("converged", "stale")


def test_practice_and_mpc_read_a_plant_by_its_outputs(rig):
    Path("plant.toml").write_text('extends = "rig.toml"\nparameters = { pull = 10.0 }')
    rig("prepare", "rig.toml", "rig.etude", "--size", 0)
    rig("practice", "rig.etude", "--plant", "plant.toml", "--episodes", 2)
    assert rig.json("check", "rig.etude")[0]["parameters"]["pull"] == pytest.approx(10, rel=0.02)
    rig("mpc", "rig.etude", "--plant", "plant.toml", "--out", "run.csv")
    assert read_csv("run.csv")[70]["across"] == pytest.approx(math.sin(0.5), abs=0.03)


@pytest.mark.parametrize("before", [False, True])
def test_an_accelerometer_may_be_read_before_or_after_its_control_changes(etude, before):
    Path("cart.toml").write_text("""
        model = { states = ["v"], controls = ["u"], integrator = "euler" }
        parameters.mass = { value = 1.0, range = [0.5, 4.0] }
        parameters.drag = { value = 1.0, range = [0.0, 5.0] }
        dynamics = { v = "(u - drag * v) / mass" }
        outputs = { a = "(u - drag * v) / mass" }
        horizon = { steps = 50, duration = 1.0 }
        noise.measurement = { v = inf }""")
    draw = random.Random(0)
    v, u, rows = 0.0, 0.0, []
    for k in range(400):
        last, u = u, 0.9 * u + draw.gauss(0, 1)
        rows.append({"t": k * DT, "u": u, "a": ((last if before else u) - 3 * v) / 2})
        v += DT * (u - 3 * v) / 2
    write_csv("log.csv", rows)
    etude("prepare", "cart.toml", "cart.etude", "--size", 0)
    (learned,) = etude.json("record", "cart.etude", "log.csv")
    assert learned["parameters"] == pytest.approx({"mass": 2, "drag": 3}, rel=0.003)


def test_what_cannot_use_a_log_says_why(rig):
    film("log.csv", 8.0, 1.0, 0, steps=50)
    refusal = rig("imitate", "rig.toml", "log.csv", status=2).err
    assert "does not read outputs, such as 'across'" in refusal
    write_csv("log.csv", [{"t": row["t"], "u": row["u"]} for row in read_csv("log.csv")])
    assert "no column 'across'" in rig("score", "rig.toml", "log.csv", "--free-run", status=2).err
    flags = ["--controls", "log.csv", "--warm-up", 0.2]
    assert "measures no state or output" in rig("simulate", "rig.toml", *flags, status=2).err


TONES = [(1.0, 0.7), (0.8, 2.3), (0.6, 5.1)]  # amplitude, rad/s

LAG = """
    model = {{ states = ["x"], controls = ["u"], smooth_inputs = ["u"] }}
    parameters.rate = {{ value = {rate}, range = [0.5, 5.0] }}
    dynamics = {{ x = "rate * (u - x)" }}
    horizon = {{ steps = 30, duration = 3.0 }}
"""


def lag_log(interval):
    """The steady response of x' = 2 (u - x) to the tones, in closed form."""
    return [
        {
            "t": t,
            "u": sum(a * math.sin(w * t) for a, w in TONES),
            "x": sum(a * (2 / (2 + 1j * w) * math.e ** (1j * w * t)).imag for a, w in TONES),
        }
        for t in (k * interval for k in range(round(30 / interval)))
    ]


@pytest.mark.parametrize("interval", [0.1, 0.02])
def test_a_smooth_input_is_not_taken_for_a_held_one(etude, interval):
    write_csv("log.csv", lag_log(interval))
    Path("right.toml").write_text(LAG.format(rate=2.0))
    etude("simulate", "right.toml", "--controls", "log.csv", "--out", "run.csv")
    for row, truth in zip(read_csv("run.csv")[:-1], lag_log(0.1), strict=False):
        assert row == pytest.approx(truth, abs=3e-4)  # held, it would be 0.1 off

    Path("rough.toml").write_text(LAG.format(rate=1.0))
    etude("prepare", "rough.toml", "rig.etude", "--size", 0)
    (learned,) = etude.json("record", "rig.etude", "log.csv")
    assert learned["parameters"]["rate"] == pytest.approx(2, rel=2e-3)
    assert etude.json("score", "rig.etude", "log.csv", "--free-run")[0]["rms"]["x"] < 3e-4


SPRING = """
    model = {{ states = ["x", "v"], controls = ["u"] }}
    parameters.stiffness = {{ value = 3.0, range = [1.0, 10.0] }}
    dynamics = {{ x = "v", v = "u - stiffness * x - 0.5 * v" }}
    horizon = {{ steps = {steps}, duration = {duration} }}
    noise.measurement = {{ v = inf }}
"""


def spring_log(seed, steps):
    """A stiffer spring behind a lagging actuator, with only its position measured."""
    draw = random.Random(seed)
    x = v = force = u = 0.0
    rows = []
    for k in range(steps):
        u = draw.uniform(-3, 3) if k % 10 == 0 else u
        rows.append({"t": k / 16, "u": u, "x": x + draw.gauss(0, 0.005)})
        for _ in range(50):
            force += (u - force) / 0.2 / 800
            v += (force - 5 * x - 0.5 * v) / 800
            x += v / 800
    return rows


def free_run_error(etude, name, steps, parts):
    log = spring_log(0, 1000)
    size = len(log) // parts
    for part in range(parts):
        write_csv(f"part{part}.csv", log[part * size : (part + 1) * size])
    Path("spring.toml").write_text(SPRING.format(steps=steps, duration=steps / 16))
    etude("prepare", "spring.toml", name, "--size", 0)
    (learned,) = etude.json("record", name, *(f"part{part}.csv" for part in range(parts)))
    assert "lag (u)" in learned["notes"]["model"]
    return etude.json("score", name, "test.csv", "--free-run", "--warm-up", 3)[0]["rms"]["x"]


def test_neither_the_horizon_nor_the_cutting_into_logs_decides_the_fit(etude):
    write_csv("test.csv", spring_log(1, 800))
    whole = free_run_error(etude, "whole.etude", 30, 1)
    assert whole < 0.007  # the sensor's noise is 0.005
    assert free_run_error(etude, "longer.etude", 3000, 1) == whole
    assert free_run_error(etude, "cut.etude", 30, 8) == pytest.approx(whole, rel=0.15)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score rig.toml log.csv", "either --ahead SECONDS or --free-run"),
        ("score rig.toml log.csv --ahead 1 --free-run", "either --ahead SECONDS or --free-run"),
        ("score rig.toml log.csv --ahead 1 --warm-up 1", "it is for a free run"),
        ("score rig.toml log.csv --free-run --warm-up 40", "leaves nothing of a log of 29.9 s"),
        ("simulate rig.toml --controls log.csv --warm-up 1 --plant rig.toml", "for the model"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(etude, command, cause):
    write_csv("log.csv", lag_log(0.1))
    Path("rig.toml").write_text(LAG.format(rate=2.0))
    assert cause in etude(*command.split(), status=2).err


def test_a_stiff_model_is_fitted_and_scored_by_its_equations(etude):
    Path("motor.toml").write_text("""
        model = { states = ["i", "w"], controls = ["volts"] }
        parameters.inertia = { value = 0.02, range = [0.005, 0.05] }
        dynamics = { i = "(volts - i - 0.1 * w) / 1e-5", w = "0.1 * i / inertia" }
        outputs = { tacho = "2 * w", torque = "0.1 * i" }
        noise.measurement = { w = inf }
        horizon = { dt = 0.02 }""")
    w, i, rows = 0.0, 0.0, []
    for k in range(200):  # the current settles at once
        volts = 5 * math.sin(k / 9)
        rows.append({"t": k * DT, "volts": volts, "i": i, "tacho": 2 * w})
        w = 10 * volts + (w - 10 * volts) * math.exp(-0.01 / 0.01 * DT)
        i = volts - 0.1 * w
    write_csv("log.csv", rows)
    etude("prepare", "motor.toml", "motor.etude")
    (learned,) = etude.json("record", "motor.etude", "log.csv")
    assert learned["parameters"]["inertia"] == pytest.approx(0.01, rel=2e-3)
    assert (
        max(etude.json("score", "motor.etude", "log.csv", "--free-run")[0]["rms"].values()) < 0.02
    )


@pytest.mark.parametrize("probing", [0.0, 1.0])
def test_intervals_from_a_feedback_loop_cover_the_truth(etude, probing):
    Path("loop.toml").write_text("""
        model = { states = ["x"], controls = ["u"], integrator = "euler" }
        parameters.leak = { value = 1.0, range = [0.0, 4.0] }
        parameters.gain = { value = 1.0, range = [0.5, 3.0] }
        dynamics = { x = "gain * u - leak * x" }
        horizon = { steps = 100, duration = 2.0 }""")
    covered = 0
    for seed in range(10):
        draw = random.Random(seed)
        x, rows = 1.0, []
        for k in range(390):
            u = -3 * x + probing * draw.gauss(0, 1)
            rows.append({"t": k * DT, "x": x, "u": u})
            x += DT * (2 * u - 0.5 * x) + draw.gauss(0, 0.005)
        write_csv("log.csv", rows)
        etude("prepare", "loop.toml", f"{seed}.etude", "--size", 0)
        (learned,) = etude.json("record", f"{seed}.etude", "log.csv")
        assert ("undetermined" in learned["notes"]) == (probing == 0)
        for name, truth in [("leak", 0.5), ("gain", 2.0)]:
            low, high = learned["intervals"][name]
            covered += low <= truth <= high
    assert covered >= 18
