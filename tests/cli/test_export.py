import json
import shutil
import subprocess
from pathlib import Path

import pytest

PROBLEM = """
extends = "examples/problems/moving_agent_safe.toml"
[constraints.path]
gentle = "slew(ax) <= 6"
'"); evil(); /* @DT@ \\' = "x <= 5"
[noise.measurement]
x = 0.001
vx = inf
[stop]
lost = "y > 0.99"
"""
FLAGS = ("--lookahead", 1, "--adapt")
OBSERVED = ["x", "y", "vx", "vy", "target_x", "target_y", "hazard_x", "hazard_y"]


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def served(etude):
    """Exports a controller to `elsewhere`, and returns its example's input with serve's replies."""
    Path("problem.toml").write_text(PROBLEM)
    etude("export", "problem.toml", "exported", *FLAGS)
    shutil.move("exported", "elsewhere")
    plant = "examples/plants/world_intercept.toml"
    etude("mpc", "problem.toml", "--plant", plant, "--out", "log.csv", "--steps", 60, *FLAGS)
    header, *rows = (line.split(",") for line in Path("log.csv").read_text().splitlines())
    samples = [{name: float(row[header.index(name)]) for name in ["t", *OBSERVED]} for row in rows]
    samples.append(samples[-1] | {"t": samples[-1]["t"] + 1 / 24, "y": 1.0})
    lines = "".join(" ".join(map(repr, sample.values())) + "\n" for sample in samples)
    queries = "".join(json.dumps({"t": s.pop("t"), "observe": s}) + "\n" for s in samples)
    return lines, etude("serve", "problem.toml", *FLAGS, stdin=queries).lines


def build(*settings):
    flags = "-DCMAKE_CXX_FLAGS_RELEASE=-O1"
    run(
        "cmake",
        "-S",
        "elsewhere",
        "-B",
        "built",
        "-G",
        "Ninja",
        "-DCMAKE_UNITY_BUILD=ON",
        flags,
        *settings,
    )
    run("cmake", "--build", "built")


def assert_same(output, replies):
    assert replies[-1]["status"] == "stopped"
    for line, reply in zip(output.splitlines(), replies, strict=True):
        *controls, status = line.split()
        assert status == reply["status"]
        expected = list(reply["controls"].values())
        assert [float(control) for control in controls] == pytest.approx(expected, abs=1e-4)


def test_an_export_gives_the_same_controls_without_a_heap(served):
    lines, replies = served
    build()
    assert_same(run("built/example", stdin=lines), replies)
    needed = run("nm", "--undefined-only", "--demangle", "built/libetude_controller.a")
    for symbol in ("malloc", "operator new", "__cxa_throw", "get_default_resource"):
        assert symbol not in needed


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")),
    reason="needs g++-aarch64-linux-gnu and qemu-user",
)
def test_an_export_runs_on_aarch64(served):
    lines, replies = served
    build(
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
    )
    assert_same(run("qemu-aarch64", "built/example", stdin=lines), replies)


CHAINED_AND_BLOCKED = """
model = { states = ["a", "w"], controls = ["u"], substeps = 5 }
tables.drag = { over = [-9, -1, 0, 1, 9], values = [-5, -0.2, 0, 0.2, 5] }
dynamics = { a = "w", w = "u - 4 * sin(a) - drag(w)" }
delays = { u = 1.6 }
horizon = { steps = 170, duration = 1.7, receding = true }
cost.running = { all = "100 * a^2 + w^2 + u^2" }
"""


@pytest.mark.parametrize(
    "text", [CHAINED_AND_BLOCKED, 'extends = "examples/problems/quadrotor3d.toml"'], ids=len
)
def test_a_larger_model_gives_the_same_controls_too(etude, text):
    Path("problem.toml").write_text(text)
    etude("export", "problem.toml", "elsewhere")
    build("-DCMAKE_CXX_FLAGS_RELEASE=-O0")  # its formulas take minutes to optimise
    (states,) = (line["states"] for line in etude.json("check", "problem.toml"))
    seen = dict.fromkeys(states, 0.3)
    query = json.dumps({"t": 0, "observe": seen}) + "\n"
    (reply,) = etude("serve", "problem.toml", stdin=query).lines
    *controls, status = run("built/example", stdin="0" + " 0.3" * len(states)).split()
    assert status == reply["status"] == "converged"
    expected = list(reply["controls"].values())
    assert [float(control) for control in controls] == pytest.approx(expected, rel=1e-6)


def test_an_export_replaces_only_an_earlier_one(etude):
    for _ in range(2):
        etude("export", "cases/filter_jump.toml", "controller")
    Path("mine").mkdir()
    Path("mine/CMakeLists.txt").write_text("mine")
    assert "holds other files" in etude("export", "cases/filter_jump.toml", "mine", status=2).err
    assert Path("mine/CMakeLists.txt").read_text() == "mine"
