"""Exports in single precision, and on Cortex-M cores under qemu."""

import importlib.util
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

spec = importlib.util.spec_from_file_location(
    "microcontroller", Path(__file__).parents[2] / "benchmarks/microcontroller.py"
)
cortex = importlib.util.module_from_spec(spec)
spec.loader.exec_module(cortex)

QUADROTOR = "examples/classics/quadrotor_linear.toml"


@pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-g++") and shutil.which("qemu-system-arm")),
    reason="needs gcc-arm-none-eabi and qemu-system-arm",
)
@pytest.mark.parametrize(
    ("path", "flags", "core", "error"),
    [
        (QUADROTOR, "--precision single --constant A", "M4F", 5e-3),
        ("cases/safety/cstr.toml", "--precision double", "M7", 1e-3),
    ],
)
def test_bare_metal_gives_the_controls_of_serve(etude, path, flags, core, error):
    etude("export", path, "export", *flags.split())
    firmware = cortex.link(Path("export").resolve(), core, *cortex.UNITY, "-DETUDE_SMALL=ON")
    symbols = cortex.run("arm-none-eabi-nm", firmware)
    assert not re.search("malloc|sbrk|__cxa|Unwind", symbols)

    (problem,) = etude.json("check", path)
    steps, ran, cost = cortex.closed_loop(Path(path), firmware, core, 30)
    assert cost == pytest.approx(1, abs=1e-3)
    lines = [{"observe": dict(zip(problem["states"], row, strict=True))} for row in ran.states[:30]]
    for line, before in zip(lines[1:], steps, strict=False):
        line["applied"] = dict(zip(problem["controls"], before.controls, strict=True))
    stdin = "".join(json.dumps(line) + "\n" for line in lines)
    replies = etude("serve", path, "--budget", "inf", stdin=stdin).lines

    served = np.array([list(reply["controls"].values()) for reply in replies])
    differences = np.abs([each.controls for each in steps] - served)
    assert (differences <= error * np.abs(served).max(axis=0)).all()
    assert all(each.status == 0 for each in steps)
    stated = re.findall(r"STACK_BYTES (\d+)", Path("export/controller.h").read_text())[1]
    assert steps[-1].stack <= int(stated)


CART = """
model = { states = ["x", "v"], controls = ["u"] }
dynamics = { x = "v", v = "u" }
horizon = { steps = 10, duration = 1.0, receding = true }
"""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('starts.x = 5e6\ncost.running.all = "(x - 5000002)^2 + u^2"', "nearer origin"),
        ('parameters.k = 1e-40\ncost.running.all = "k * x^2 + u^2"', "k is 1e-40"),
    ],
)
def test_what_floats_cannot_do_is_refused_with_the_reason(etude, text, cause):
    Path("cart.toml").write_text(CART + text)
    assert cause in etude("export", "cart.toml", "a", "--precision", "single", status=2).err
    assert not Path("a").exists()
    etude("export", "cart.toml", "a")


def test_a_constant_leaves_the_header_unless_it_must_vary(etude):
    text = """
        parameters = { goal = 1, price = 2, gain = { value = 1, range = [0.5, 2] } }
        cost.running.all = "gain * (x - goal)^2 + price * u^2"
    """
    Path("cart.toml").write_text(CART + text)
    for name, cause in ("gain", "has a range"), ("prize", "price"):
        assert cause in etude("export", "cart.toml", "a", "--constant", name, status=2).err
    etude("export", "cart.toml", "a", "--constant", "price")
    header = Path("a/controller.h").read_text()
    assert "ETUDE_PARAMETER_goal" in header
    assert "ETUDE_PARAMETER_price" not in header


LOOP = """
#include <stdio.h>
#include "controller.h"
int main(void) {
  static unsigned char memory[ETUDE_MEMORY_BYTES];
  static etude_plan plan;
  etude_controller* controller = etude_create(memory, sizeof memory, NULL);
  double x[2] = {-30, 0}, throttle = 1, furthest = -30;
  etude_input input = {.t = 1e5, .states = x};
  etude_output output;
  if (etude_set(controller, ETUDE_PARAMETER_most, -1)) return 1;
  if (!etude_set(controller, ETUDE_PARAMETER_most, 0.5)) return 2;
  etude_step_plan(controller, &input, NULL, &output, &plan);
  printf("%g %g %g ", output.controls[0], plan.states[1][1], plan.t[1] - 1e5);
  input.request = &throttle;
  for (int k = 0; k < 600; ++k) {
    x[0] += ETUDE_DT * (x[1] + ETUDE_DT * output.controls[0] / 2);
    x[1] += ETUDE_DT * output.controls[0];
    furthest = x[0] > furthest ? x[0] : furthest;
    input.t += ETUDE_DT;
    etude_step(controller, &input, &output);
  }
  printf("%.9g", furthest);
}
"""


def test_far_from_its_starts_and_after_a_day_it_keeps_slow_enough_to_stop(etude):
    text = 'extends = "cases/safety/wall.toml"\nparameters.most = 1\nbounds.a = ["-most", "most"]'
    Path("wall.toml").write_text(text)
    (exported,) = etude.json("export", "wall.toml", "a", "--precision", "single")
    assert exported["stopping_time"] < 6  # and a run-up of 40 m would take 9 s to stop
    Path("a/example.c").write_text(LOOP)
    cortex.run(
        "cmake", "-S", "a", "-B", "built", "-GNinja", *cortex.UNITY, "-DCMAKE_CXX_FLAGS_RELEASE="
    )
    cortex.run("cmake", "--build", "built")
    *first, furthest = map(float, cortex.run("built/example").split())
    assert first == pytest.approx([0.5, 0.025, 0.05], rel=1e-3)
    assert 9.5 < furthest < 10.01


def test_a_machine_that_could_coast_gets_room_only_to_stop(etude):
    oven = Path(__file__).parents[2] / "benchmarks/safety/oven.toml"
    (exported,) = etude.json("export", oven, "a")
    (whole,) = etude.json("export", oven, "b", "--foresight", 1000)
    assert exported["microcontroller_bytes"] < whole["microcontroller_bytes"] / 10
