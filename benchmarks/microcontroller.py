"""Exports on Cortex-M cores under qemu: memory, instructions in a step, and the closed loop's cost.

Each is linked with no heap and no system calls, and closes the loop on its own model in doubles.
"""

import argparse
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import etude

ROOT = Path(__file__).resolve().parents[1]
CORES = {
    "M4F": ("mps2-an386", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
    "M7": ("mps2-an500", "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard"),
}
UNITY = ("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
INSTRUCTIONS_PER_TICK = 40  # the boards' timer runs at 25 MHz, and each instruction takes 1 ns


@dataclass(frozen=True)
class Step:
    controls: list[float]
    status: int
    instructions: int
    stack: int


def run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def link(export: Path, core: str, *settings: str) -> Path:
    """The firmware of an export, built as its README says."""
    built = export.with_name(f"{export.name}_{core}")
    tools = [
        f"-DCMAKE_{language}_{setting}"
        for language, driver in (("C", "gcc"), ("CXX", "g++"))
        for setting in (f"COMPILER=arm-none-eabi-{driver}", f"FLAGS={CORES[core][1]}")
    ]
    bare = ("-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY")
    source = ROOT / "benchmarks/cortex_m"
    run(
        "cmake",
        "-S",
        source,
        "-B",
        built,
        "-GNinja",
        f"-DEXPORT={export}",
        *tools,
        *bare,
        *settings,
    )
    run("cmake", "--build", built)
    return built / "firmware"


@contextmanager
def board(firmware: Path, core: str, controls: int) -> Iterator[Callable[..., Step]]:
    """Gives a function from the time, the states and the signals to the firmware's step."""
    quiet = [
        word for device in ("-display", "-serial", "-monitor", "-nic") for word in (device, "none")
    ]
    command = ["qemu-system-arm", "-M", CORES[core][0], *quiet, "-icount", "shift=0"]
    command += ["-semihosting", "-kernel", str(firmware)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as qemu:

        def step(*sample: float) -> Step:
            assert qemu.stdin and qemu.stdout
            qemu.stdin.write(struct.pack(f"<{len(sample)}d", *sample))
            qemu.stdin.flush()
            reply = qemu.stdout.read(8 * (controls + 3))
            *values, status, ticks, stack = struct.unpack(f"<{controls + 3}d", reply)
            return Step(values, int(status), int(ticks) * INSTRUCTIONS_PER_TICK, int(stack))

        try:
            yield step
        finally:
            qemu.kill()


def closed_loop(
    path: Path, firmware: Path, core: str, count: int
) -> tuple[list[Step], etude.Simulation, float]:
    """The steps from one of the starts, where they led, and their cost over that of `mpc`."""
    problem = etude.load(path)
    (exact,) = problem.mpc(path, steps=count)
    longer = firmware.with_suffix(".toml")
    horizon = f"steps = {count}, duration = {count * problem.dt}"
    longer.write_text(f"extends = '{path.resolve()}'\nhorizon = {{ {horizon} }}")
    plant = etude.load(longer)
    start = dict(zip(problem.states, exact.states[0], strict=True))
    ran = best = plant.simulate(exact.controls, start)
    steps: list[Step] = []
    with board(firmware, core, len(problem.controls)) as step:
        for k in range(count):
            steps.append(step(k * problem.dt, *ran.states[k], *exact.signals[0]))
            ran = plant.simulate(np.array([each.controls for each in steps]), start)
    return steps, ran, ran.cost / best.cost


def measure(path: Path, precision: str, core: str, given: argparse.Namespace) -> None:
    count, small = given.steps, given.small
    flags = ["--precision", precision, *(f"--constant={name}" for name in given.constant)]
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "export")
        run(ROOT / "build/bin/etude", "export", path, export, *flags)
        firmware = link(export, core, *UNITY, f"-DETUDE_SMALL={small}")
        text, data, zeroed = map(int, run("arm-none-eabi-size", firmware).split()[6:9])
        steps, _, cost = closed_loop(path, firmware, core, count)
    stack = max(step.stack for step in steps)
    counts = np.array([step.instructions for step in steps]) / 1e6
    print(
        f"{path.stem} in {precision} on the {core}: RAM {(data + zeroed) / 1e3:.0f} kB, "
        f"stack {stack / 1e3:.1f} kB, flash {(text + data) / 1e3:.0f} kB; instructions "
        f"{counts.mean():.2f} M, median {np.median(counts):.2f} M, first {counts[0]:.2f} M, "
        f"worst later {counts[1:].max():.2f} M; "
        f"cost {cost - 1:+.3%}; "
        f"{sum(step.status > 0 for step in steps)} of {count} steps not converged"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", nargs="?", type=Path)
    parser.add_argument("--precision", default="single")
    parser.add_argument("--core", default="M4F", choices=CORES)
    parser.add_argument("--steps", default=50, type=int)
    parser.add_argument("--small", action="store_true", help="build with ETUDE_SMALL")
    parser.add_argument("--constant", nargs="*", default=[], help="parameters to build in")
    given = parser.parse_args()
    cases = [
        (ROOT / "examples/classics/quadrotor_linear.toml", "single", "M4F"),
        (ROOT / "tests/cases/safety/cstr.toml", "double", "M7"),
    ]
    if given.problem:
        cases = [(given.problem, given.precision, given.core)]
    for path, precision, core in cases:
        measure(path, precision, core, given)


if __name__ == "__main__":
    main()
