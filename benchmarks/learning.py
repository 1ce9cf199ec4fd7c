"""How few episodes `auto` needs: the tables of docs/benchmarks.md.

usage: learning.py [TABLE]...

A table is paper, rough, other, unlike, early, cost, varied, unseen, intervals or steps.
Without arguments it prints the first two. The others take a few minutes each.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from studies import PROGRAMS, ROOT

EXAMPLES = ROOT / "examples"
STARTS = 15
POSITIONS = {"pendulum": 1, "car": 2, "quadcopter": 2, "quadrotor3d": 3}
OTHER_PLANTS = [
    "car_slow_steering",
    "car_worn",
    "car_bumpy",
    "quadcopter_springy",
    "quadcopter_tired",
]


# Errors for which the model has no mechanism.
UNLIKE_PLANTS = [
    "car_hilly",
    "car_sliding",
    "quadcopter_slung",
    "quadcopter_late",
    "quadcopter_draughty",
]


def files(plant: str) -> tuple[Path, Path]:
    problem = plant.split("_")[0]
    return EXAMPLES / "problems" / f"{problem}.toml", EXAMPLES / "plants" / f"{plant}.toml"


def output(*arguments: object) -> Any:
    """The first line that a command prints."""
    command = [str(PROGRAMS / "etude"), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[0])


def written(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def curve(
    paths: tuple[Path, Path],
    counts: list[int],
    mode: str = "open",
    method: str = "auto",
    seed: int = 0,
) -> list[dict[str, Any]]:
    arguments = [*paths, method, mode, POSITIONS.get(paths[0].stem, 1), STARTS, seed, *counts]
    command = [str(PROGRAMS / "bench_learning_curve"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def show(label: str, points: list[dict[str, Any]], costs: bool = True) -> None:
    for point in points:
        pairs = zip(point["cost"], point["optimum"], strict=True)
        ratio = statistics.median(cost / optimum for cost, optimum in pairs)
        miss, plan = statistics.median(point["miss"]), statistics.median(point["plan_seconds"])
        print(
            f"{label:42} {point['episodes']:4} episodes  miss {miss:7.4f}"
            f"  plan {1e3 * plan:5.1f} ms" + (f"  cost / optimum {ratio:.3f}" if costs else ""),
            flush=True,
        )


def paper(scratch: Path) -> None:
    for plant in ["car_small", "car_large", "quadcopter_weak", "pendulum_damped"]:
        problem, real = files(plant)
        text = problem.read_text()
        declared = text.replace("damping = 0.0", "damping = { value = 0.0, range = [0.0, 10.0] }")
        undeclared = re.sub(r"\{ value = ([\d.]+), range = \[.*?\] \}", r"\1", text)
        for label, variant, count in [("ranges", declared, 1), ("no ranges", undeclared, 3)]:
            paths = (written(scratch / problem.name, variant), real)
            show(f"{plant}, {label}", curve(paths, [count]))
    show("quadcopter_noisy", curve(files("quadcopter_noisy"), [10]))


def rough(scratch: Path) -> None:
    sensed = {"car_rough": "x y theta v", "quadcopter_rough": "x z theta vx vz"}
    for plant, states in sensed.items():
        problem, real = files(plant)
        noise = "".join(f"{state} = 0.01\n" for state in states.split())
        noisy = written(scratch / real.name, f"{real.read_text()}\n[noise.measurement]\n{noise}")
        for label, path in [(plant, real), (f"{plant}, noisy", noisy)]:
            show(label, curve((problem, path), [0, 1, 3, 10, 25, 100]))
            show(f"{label}, feedback", curve((problem, path), [0, 100], "feedback"))
    show("quadrotor3d_loaded, feedback", curve(files("quadrotor3d_loaded"), [0, 20], "feedback"))


def against_ehgo(plants: list[str]) -> None:
    # Hard limits give some plants kinks, so that no solve finds their true optimum reliably.
    for plant in plants:
        show(plant, curve(files(plant), [0, 25, 100]), costs=False)
        show(f"{plant}, feedback", curve(files(plant), [0, 10], "feedback"), costs=False)
        show(f"{plant}, ehgo", curve(files(plant), [300], method="ehgo"), costs=False)


def other(_: Path) -> None:
    against_ehgo(OTHER_PLANTS)


def unlike(_: Path) -> None:
    against_ehgo(UNLIKE_PLANTS)


def early(_: Path) -> None:
    """Whether the first few episodes make plans worse, over ten seeds."""
    for plant in ["car_rough", "quadcopter_rough", *OTHER_PLANTS, *UNLIKE_PLANTS]:
        ratios: list[float] = []
        for seed in range(10):
            points = curve(files(plant), list(range(7)), "quick", seed=seed)
            nominal, *costs = (statistics.median(point["cost"]) for point in points)
            ratios += [cost / nominal for cost in costs]
        worse = sum(ratio > 1.1 for ratio in ratios)
        print(
            f"{plant:22} cost over the nominal plan's after 1 to 6 episodes:"
            f" at most {max(ratios):.2f}, and over 1.1 in {worse} of {len(ratios)}",
            flush=True,
        )


def etude(*arguments: object) -> float:
    """The seconds that a command takes, as a process."""
    began = time.perf_counter()
    subprocess.run([PROGRAMS / "etude", *map(str, arguments)], capture_output=True, check=True)
    return time.perf_counter() - began


def cost(scratch: Path) -> None:
    for plant in ["car_large", "car_rough", "quadcopter_rough"]:
        problem, real = files(plant)
        experience, other_one = scratch / f"{plant}.etude", scratch / f"{plant}_other.etude"
        logs = [scratch / f"log{number}.csv" for number in range(25)]
        etude("prepare", problem, experience)
        etude("prepare", problem, other_one)
        for seed, log in enumerate(logs, 1):
            arguments = ["--episodes", 1, "--open-loop", "--seed", seed, "--out", log]
            etude("practice", other_one, "--plant", real, *arguments)
        for stored, more, recorded in [(10, 10, logs[-5:]), (1000, 985, logs[:-5])]:
            etude("practice", experience, "--plant", real, "--episodes", more, "--open-loop")
            seconds = [etude("record", experience, log) for log in recorded]
            print(
                f"{plant:18} record with {stored:4} stored: median"
                f" {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s",
                flush=True,
            )


def first_episodes(folder: str) -> None:
    counts, seeds = [0, 1, 2, 3, 6, 12], 5
    print(f"median cost over the nominal plan's after {counts[1:]} episodes, over {seeds} seeds")
    for plant in sorted((ROOT / "benchmarks" / folder).glob("*_plant.toml")):
        name = plant.stem.removesuffix("_plant")
        runs = [
            curve((plant.with_stem(name), plant), counts, "quick", seed=seed)
            for seed in range(seeds)
        ]
        costs = [[statistics.median(point["cost"]) for point in run] for run in runs]
        ratios = [[cost / nominal for cost in later] for nominal, *later in costs]
        cells = "".join(f"{statistics.median(it):9.2g}" for it in zip(*ratios, strict=True))
        covered, banded = (
            sum(point[key] for run in runs for point in run) for key in ("covered", "banded")
        )
        print(
            f"{name:10}{cells}   worst {max(map(max, ratios)):.2g},"
            f" {covered / banded:.0%} of ends in their band",
            flush=True,
        )


def varied(_: Path) -> None:
    first_episodes("varied")


def unseen(_: Path) -> None:
    """Plants that nothing in the learner was chosen on."""
    first_episodes("unseen")


LOOP = """
model = { states = ["x"], controls = ["u"], integrator = "euler" }
parameters.leak = { value = 1.0, range = [0.0, 4.0] }
parameters.gain = { value = 1.0, range = [0.5, 3.0] }
dynamics = { x = "gain * u - leak * x" }
horizon = { dt = 0.02 }
"""


def intervals(scratch: Path) -> None:
    """How often 95% intervals cover the truth, over 200 seeded fits."""
    problem = written(scratch / "loop.toml", LOOP)
    kinds = {  # the feedback's gain, the probing's size, and the sensor's noise
        "open loop": (0, 1.0, 0.0),
        "noisy sensor": (0, 1.0, 0.01),
        "feedback and a little probing": (3, 0.1, 0.0),
        "feedback alone": (3, 0.0, 0.0),
    }
    for kind, (feedback, probing, noise) in kinds.items():
        covered = 0
        for seed in range(50):
            draw = random.Random(seed)
            truth = {"leak": draw.uniform(0.2, 3.0), "gain": draw.uniform(0.7, 2.8)}
            x, rows = 1.0, ["t,x,u"]
            for k in range(draw.choice([300, 1000])):
                seen = x + draw.gauss(0, noise)
                u = draw.gauss(0, probing) - feedback * seen
                rows.append(f"{k * 0.02},{seen},{u}")
                x += 0.02 * (truth["gain"] * u - truth["leak"] * x) + draw.gauss(0, 0.005)
            experience = scratch / f"{kind}{seed}.etude"
            output("prepare", problem, experience)
            found = output("record", experience, written(scratch / "log.csv", "\n".join(rows)))
            covered += sum(a <= truth[name] <= b for name, (a, b) in found["intervals"].items())
        print(f"{kind:30} {covered} of 100 intervals cover the truth", flush=True)


def steps(scratch: Path) -> None:
    """An MPC step on the learned model, over one on the given model."""
    for plant in ["car_large", "car_slow_steering", "car_rough", "quadcopter_rough"]:
        problem, real = files(plant)
        experience = scratch / f"{plant}.etude"
        output("prepare", problem, experience, "--size", 0)
        output("practice", experience, "--plant", real, "--episodes", 10, "--open-loop")
        given, learned = (
            output("mpc", source, "--plant", real) for source in (problem, experience)
        )
        print(
            f"{plant:18} mean step {learned['seconds_mean'] / given['seconds_mean']:5.1f} times;"
            f" cost {given['cost']:.3g} -> {learned['cost']:.3g}",
            flush=True,
        )


def main() -> None:
    for table in (paper, rough, other, unlike, early, cost, varied, unseen, intervals, steps):
        if table.__name__ in (sys.argv[1:] or ["paper", "rough"]):
            with tempfile.TemporaryDirectory() as scratch:
                table(Path(scratch))


if __name__ == "__main__":
    main()
