"""Textbook problems: Etude by default, beside Ipopt from the guess and scaling that suit it best.

Ipopt's time is its own: what it spends in the problem's functions is left out. Etude's is whole.
"""

import argparse
import itertools
import re
from pathlib import Path

import numpy as np

from peers.environment import use_best_builds
from peers.ipopt import IpoptPeer
from peers.problem import Array, Problem, Result, Start
from whole_process import measure

CLASSICS = Path(__file__).resolve().parents[1] / "tests" / "cases" / "classics"

# The Runge-Kutta steps within a step that Ipopt needs for a stable model. Etude finds its own.
SUBSTEPS = {"alp_rider": 2, "heat_dae": 4}
NAMES = [
    "shuttle",
    "alp_rider",
    "balanced_field",
    "launch",
    "heat_dae",
    "digester_periodic",
    "quadrotor_linear",
]


def straight_line(problem: Problem, start: Start) -> Array:
    """From the start to the states that terminal constraints give a number for."""
    end = dict(start)
    for rule in problem.file.get("constraints", {}).get("terminal", {}).values():
        match = re.fullmatch(r"(\w+) == (.*)", rule)
        if match and match[1] in end and isinstance(problem.names(match[2]), int | float):
            end[match[1]] = problem.names(match[2])
    first, last = (np.array([it[name] for name in problem.states]) for it in (start, end))
    controls = np.tile(problem.guess, (problem.steps + 1, 1))
    rows = np.hstack([np.linspace(first, last, problem.steps + 1), controls])
    return rows.ravel()[: -len(problem.controls)]


def run_ipopt(path: Path, cost: float) -> list[Result]:
    problem = Problem(path, substeps=SUBSTEPS.get(path.stem))
    start = problem.draw_start(np.random.default_rng(0))
    guesses = problem.first_variables(start), straight_line(problem, start)
    settings = {"max_wall_time": 4.0, "obj_scaling_factor": max(1.0, 1 / abs(cost))}
    peers = (
        IpoptPeer(problem, settings | {"nlp_scaling_method": scaling}, own_time=True)
        for scaling in ("none", "gradient-based")
    )
    return [peer.solve(start, guess) for peer, guess in itertools.product(peers, guesses)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="default: all")
    names = parser.parse_args().names
    use_best_builds()
    columns = f"{'cost':>13}{'iterations':>11}{'ms':>9}"
    print(f"{'':18}{'Etude':>33}{'Ipopt':>33}\n{'':18}{columns}{columns}{'ratio':>8}")
    for name in names:
        path = CLASSICS / f"{name}.toml"
        lines = (measure("solve", path).lines[0] for _ in range(3))
        own = min(lines, key=lambda line: line["seconds"])
        row = f"{name:18}{own['cost']:13.7g}{own['iterations']:11}{1e3 * own['seconds']:9.2f}"
        most = own["cost"] + 1e-2 * abs(own["cost"])
        right = [run for run in run_ipopt(path, own["cost"]) if run.converged and run.cost <= most]
        if best := min(right, key=lambda run: run.seconds, default=None):
            row += f"{best.cost:13.7g}{best.iterations:11}{1e3 * best.seconds:9.2f}"
            row += f"{best.seconds / own['seconds']:8.1f}"
        print(row if best else f"{row}   does not reach that cost", flush=True)


if __name__ == "__main__":
    main()
