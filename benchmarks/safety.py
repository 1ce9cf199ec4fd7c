"""Control with a wrong model: how often a hard limit is broken, and what the caution costs.

Each plant is its problem with the parameters drawn from their ranges, the declared noise, and a
step of delay that the problem does not declare. The yardstick is the same controller, given that
plant as its model: it runs on the first plants, for the price, and wherever a limit was broken.
"""

import argparse
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np

from demonstrations import ROOT, etude

EPISODES_PER_PLANT = 4
PRICED_PLANTS = 3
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
    "lane": Case(120, {"offset": 0.8, "turn": 0.3}),
    "beam": Case(120, {"x": 0.45}),
    "train": Case(90, {"x": 1005, "v": 16, "there": 1000, "stopped": inf}),  # v is read to 0.3%
    "maglev": Case(150, {"gap": 0.008}),
}


@dataclass(frozen=True)
class Trial:
    """The episodes on one plant. A violation is an episode's worst, over that limit's size."""

    violations: list[float]
    unavoidable: int  # episodes in which the true model broke a limit too
    settled_costs: tuple[float, float]  # of the last third: under the problem, and the true model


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


def trial(name: str, seed: int) -> Trial:
    case, problem = CASES[name], ROOT / f"benchmarks/safety/{name}.toml"
    with tempfile.TemporaryDirectory() as folder:
        plant = Path(folder, "plant.toml")
        plant.write_text(plant_text(problem, np.random.default_rng(seed)))

        @cache
        def run(model: Path, steps: int = case.steps) -> list[dict[str, Any]]:
            flags = ("--seed", seed, "--threads=1", "--episodes", EPISODES_PER_PLANT)
            return etude("mpc", model, "--plant", plant, *flags, "--steps", steps)

        def worst(line: dict[str, Any]) -> float:
            return max(
                (by / case.sizes[limit] for limit, by in line["violations"].items()), default=0.0
            )

        def settled(model: Path) -> float:
            if not read_problem(problem)["horizon"].get("receding"):  # a task with an end
                return sum(line["cost"] for line in run(model))
            pairs = zip(run(model), run(model, 2 * case.steps // 3), strict=True)
            return sum(whole["cost"] - early["cost"] for whole, early in pairs)

        violations = [worst(line) for line in run(problem)]
        broken = [i for i, amount in enumerate(violations) if amount > ALLOWED]
        unavoidable = sum(worst(run(plant)[i]) > ALLOWED for i in broken)
        costs = (settled(problem), settled(plant)) if seed < PRICED_PLANTS else (0.0, 0.0)
    return Trial(violations, unavoidable, costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000, help="at least this many in all")
    parser.add_argument("problems", nargs="*", help=f"of {', '.join(CASES)}; the default is all")
    arguments = parser.parse_args()
    names = arguments.problems or list(CASES)
    plants = -(-arguments.episodes // (EPISODES_PER_PLANT * len(names)))
    print(f"{'':10}{'episodes':>9}{'broken':>9}{'worst':>10}{'true model too':>16}{'price':>10}")
    total = broken = 0
    with ThreadPoolExecutor(cpu_count()) as pool:
        for name in names:
            trials = list(pool.map(partial(trial, name), range(plants)))
            amounts = [amount for each in trials for amount in each.violations]
            count = sum(amount > ALLOWED for amount in amounts)
            own, true = np.sum([each.settled_costs for each in trials], axis=0)
            print(
                f"{name:10}{len(amounts):9}{count:9}{max(amounts):10.2%}"
                f"{sum(each.unavoidable for each in trials):16}{own / true - 1:10.1%}",
                flush=True,
            )
            total, broken = total + len(amounts), broken + count
    print(f"{1 - broken / total:.1%} of {total} episodes kept every limit within {ALLOWED:.1%}")


if __name__ == "__main__":
    main()
