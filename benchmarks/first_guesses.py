"""How often a solve finds the right minimum, with no help or with a poor guess."""

import itertools
import json
import math
import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from whole_process import measure

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
SUITE = ROOT / "examples" / "suite"
Line = dict[str, Any]


def variant(folder: Path, base: Path, changes: str) -> Path:
    path = folder / "problem.toml"
    path.write_text(f"extends = {json.dumps(str(base))}\n{changes}")
    return path


def solve(*arguments: object) -> list[Line]:
    return measure("solve", *arguments, "--threads", 1, check=False).lines


def cost_of(line: Line) -> float:
    return float(line["cost"]) if line["status"] == "converged" else math.inf


def report(name: str, lines: list[Line], best: list[float], wanted: int) -> bool:
    """A plan is right within 0.1% of its `best`. Where that is infinite, any plan is."""
    right = sum(cost_of(it) < b + 1e-3 * abs(b) for it, b in zip(lines, best, strict=True))
    iterations = statistics.median(line["iterations"] for line in lines)
    seconds = statistics.median(line["seconds"] for line in lines)
    print(f"{name:36}{right:6}{len(lines):4}{wanted:8}{iterations:12.0f}{1e3 * seconds:10.1f}")
    return right >= wanted


def shuttle(folder: Path) -> bool:
    base = CASES / "classics" / "shuttle.toml"
    lines = []
    for alpha, bank in itertools.product((0.1, 0.2, 0.3, 0.4, 0.5, 0.7), (0, -0.4, -0.8, -1.3)):
        lines += solve(variant(folder, base, f"[guess]\nalpha = {alpha}\nbank = {bank}\n"))
    return report("shuttle, from constant guesses", lines, [-34.141] * len(lines), 20)


def field(folder: Path, posts: list[tuple[float, float, float]], length: float) -> Line:
    """The car of `wall_with_door.toml`, with these posts for its wall."""
    car = (CASES / "models" / "wall_with_door.toml").read_text().split("[constraints.path]")[0]
    (base := folder / "car.toml").write_text(car)
    changes = (
        f"[horizon]\nsteps = {round(75 + 1.25 * length)}\nduration = {2 + 0.6 * length}\n"
        f"[bounds]\ny = [{-0.35 * length}, {0.35 * length}]\n"
        f"[constraints.terminal]\ngx = 'x == {length}'\n[constraints.path]\n"
    )
    for i, (x, y, radius) in enumerate(posts):
        changes += f"post{i} = '(x - {x})^2 + (y - {y})^2 >= {radius}^2'\n"
    return solve(variant(folder, base, changes))[0]


def fields(folder: Path) -> bool:
    uniform = random.Random(0).uniform
    lines = [
        field(folder, [(uniform(3, 17), uniform(-5, 5), uniform(0.5, 1.1)) for _ in range(20)], 20)
        for _ in range(20)
    ]
    small = report("fields of 20 posts", lines, [math.inf] * 20, 19)
    forest = field(folder, [(uniform(3, 97), uniform(-35, 35), 0.6) for _ in range(1000)], 100)
    return report("a field of 1000 posts", [forest], [math.inf], 1) and small


def swing_up(folder: Path, name: str, problem: Path, control: str, most: float) -> bool:
    """The best cost of each start is the least that this and five other guesses lead to."""
    lines = solve(problem, "--draw", 20)
    best = [cost_of(line) for line in lines]
    uniform = random.Random(0).uniform
    for _ in range(5):
        size, sweep, phase = uniform(0, most), uniform(0, 40), uniform(0, math.tau)
        wave = (str(size * math.sin(phase + sweep * k / 100)) for k in range(101))
        (guess := folder / "guess.csv").write_text("\n".join((control, *wave)))
        others = solve(problem, "--draw", 20, "--guess", guess, "--max-iterations", 500)
        best = [min(cost, cost_of(line)) for cost, line in zip(best, others, strict=True)]
    return report(name, lines, best, 19)


def main() -> int:
    print(f"{'':36}{'right':>6}{'of':>4}{'wanted':>8}{'iterations':>12}{'ms':>10}  (medians)")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [shuttle(folder), fields(folder)]
        met.append(swing_up(folder, "acrobot", SUITE / "acrobot_swingup.toml", "tau", 25))
        for duration, torque in ((8, 5.0), (12, 2.5)):
            changes = f"[horizon]\nsteps = 200\nduration = {duration}\n"
            changes += f"[bounds]\ntorque = [{-torque}, {torque}]\n"
            long = variant(folder, SUITE / "pendulum_swingup.toml", changes)
            met.append(swing_up(folder, f"pendulum, in {duration} s", long, "torque", torque))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
