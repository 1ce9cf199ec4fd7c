"""Control with a wrong model: how often a hard limit is broken, and what the caution costs.

Each plant is its problem with the parameters drawn from their ranges, the declared noise, and a
step of delay that the problem does not declare. The yardstick is the same controller, given that
plant as its model.
"""

import argparse
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np

from demonstrations import ROOT, etude

EPISODES_PER_PLANT = 4
ALLOWED = 1e-3  # of a limit's size


@dataclass(frozen=True)
class Case:
    steps: int
    sizes: dict[str, float]  # of each limit: the bound itself, or the way to one that is zero


CASES = {
    "cart": Case(240, {"wall": 10}),
    "reactor": Case(90, {"Ca": 2, "Cb": 2, "Tr": 140, "Tk": 140}),
    "oven": Case(150, {"air": 180}),
    "motor": Case(120, {"current": 8}),
    "drone": Case(150, {"height": 5}),
    "rover": Case(120, {"speed": 1.5, "post": 1}),
    "glider": Case(180, {"fence": 100}),
    "axis": Case(100, {"x": 1, "v": 1.2, "power": 3, "slew_up": 30, "slew_down": 30}),
    "crane": Case(150, {"swing": 0.15, "x": 7.9}),
    "tanks": Case(150, {"upper": 1.2, "lower": 1.2}),
    "balancer": Case(180, {"tilt": 0.15, "x": 1}),
    "follower": Case(240, {"gap": 10}),
}


@dataclass(frozen=True)
class Result:
    """Of an episode: its worst violation over that limit's size, and its last third's cost."""

    violation: float
    settled_cost: float


def read_problem(path: Path) -> dict[str, Any]:
    own = tomllib.loads(path.read_text())
    return (read_problem(path.parent / own["extends"]) if "extends" in own else {}) | own


def plant_text(path: Path, random: np.random.Generator) -> str:
    problem = read_problem(path)
    dt = problem["horizon"]["duration"] / problem["horizon"]["steps"]
    lines = [f"extends = '{path}'"]
    for name, parameter in problem["parameters"].items():
        lines.append(f"parameters.{name} = {random.uniform(*parameter['range'])}")
    lines += [f"delays.{control} = {dt}" for control in problem["model"]["controls"]]
    return "\n".join(lines) + "\n"


def run(case: Case, problem: Path, plant: Path, seed: int) -> list[Result]:
    common = ("mpc", problem, "--plant", plant, "--seed", seed, "--threads=1")
    whole, early = (
        etude(*common, "--episodes", EPISODES_PER_PLANT, "--steps", steps)
        for steps in (case.steps, 2 * case.steps // 3)
    )
    return [
        Result(
            max((by / case.sizes[name] for name, by in line["violations"].items()), default=0.0),
            line["cost"] - start["cost"],
        )
        for line, start in zip(whole, early, strict=True)
    ]


def trial(name: str, seed: int) -> list[tuple[Result, Result]]:
    """Episodes on one plant: under the problem, and under the true model."""
    problem = ROOT / f"benchmarks/safety/{name}.toml"
    with tempfile.TemporaryDirectory() as folder:
        plant = Path(folder, "plant.toml")
        plant.write_text(plant_text(problem, np.random.default_rng(seed)))
        results = [run(CASES[name], model, plant, seed) for model in (problem, plant)]
    return list(zip(*results, strict=True))


def show(name: str, pairs: list[tuple[Result, Result]]) -> None:
    broken = [sum(pair[side].violation > ALLOWED for pair in pairs) for side in (0, 1)]
    worst = max(own.violation for own, _ in pairs)
    price = sum(own.settled_cost for own, _ in pairs) / sum(true.settled_cost for _, true in pairs)
    print(f"{name:10}{len(pairs):9}{broken[0]:9}{worst:10.2%}{broken[1]:12}{price - 1:10.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000, help="at least this many in all")
    parser.add_argument("problems", nargs="*", help=f"of {', '.join(CASES)}; the default is all")
    arguments = parser.parse_args()
    names = arguments.problems or list(CASES)
    plants = -(-arguments.episodes // (EPISODES_PER_PLANT * len(names)))
    print(f"{'':10}{'episodes':>9}{'broken':>9}{'worst':>10}{'true model':>12}{'price':>10}")
    total = broken = 0
    with ThreadPoolExecutor(cpu_count()) as pool:
        for name in names:
            trials = pool.map(partial(trial, name), range(plants))
            pairs = [pair for each in trials for pair in each]
            show(name, pairs)
            total += len(pairs)
            broken += sum(own.violation > ALLOWED for own, _ in pairs)
    print(f"{1 - broken / total:.1%} of {total} episodes kept every limit within {ALLOWED:.1%}")


if __name__ == "__main__":
    main()
