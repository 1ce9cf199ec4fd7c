"""Cold solves on one thread: Etude beside Fatrop, Crocoddyl, acados and Ipopt."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from peers import ddp, sqp
from peers.environment import use_best_builds
from peers.nlp import NlpPeer, Result
from peers.problem import Problem

ROOT = Path(__file__).resolve().parents[1]
PAPERS = ["car", "quadcopter", "quadcopter_box", "quadrotor3d"]
Start = dict[str, float]


def fastest(run: Callable[[], list[Result]], passes: int) -> list[Result]:
    """For each start, its quickest of some passes."""
    runs = [run()]
    while len(runs) < passes and sum(r.seconds for r in runs[0]) < 2:  # long runs need no repeat
        runs.append(run())
    return [min(same, key=lambda r: r.seconds) for same in zip(*runs, strict=True)]


def run_etude(path: Path, starts: list[Start]) -> list[Result]:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        writer = csv.DictWriter(file, list(starts[0]))
        writer.writeheader()
        writer.writerows(starts)
        file.flush()
        command = [str(ROOT / "build/bin/etude"), "solve", str(path), "--starts", file.name]
        done = subprocess.run(
            [*command, "--threads", "1", "--json"], stdout=subprocess.PIPE, check=False
        )
    lines = map(json.loads, done.stdout.splitlines())
    return [
        Result(r["status"] == "converged", r["cost"], r["iterations"], r["seconds"]) for r in lines
    ]


def at_its_best(runs: list[list[Result]]) -> list[Result]:
    """Of one solver's runs with different settings: the surest, and then the quickest."""
    most = max(sum(r.converged for r in run) for run in runs)
    sure = [run for run in runs if sum(r.converged for r in run) >= 0.9 * most]
    return min(sure, key=lambda run: statistics.median(r.seconds for r in run))


def compare(path: Path, count: int, passes: int) -> dict[str, list[Result]]:
    problem = Problem(path)
    random = np.random.default_rng(0)
    starts = [problem.draw_start(random) for _ in range(count)]
    results = {"etude": fastest(lambda: run_etude(path, starts), passes)}
    costs = [result.cost for result in results["etude"]]

    def timed(solve: Callable[..., Result], *more: list[float]) -> list[Result]:
        return fastest(lambda: list(map(solve, starts, *more)), passes)

    results["fatrop"] = timed(NlpPeer("fatrop", problem).solve)
    if ddp.accepts(problem):
        results["crocoddyl"] = timed(ddp.CrocoddylPeer(problem).solve, costs)
    if sqp.accepts(problem):
        hessians = [sqp.AcadosPeer(problem, exact) for exact in (False, True)]
        results["acados"] = at_its_best([timed(peer.solve, costs) for peer in hessians])
    results["ipopt"] = list(map(NlpPeer("ipopt", problem).solve, starts))
    if not all(result.converged for result in results["ipopt"]):  # its own scaling may help
        scaled = NlpPeer("ipopt", problem, {"nlp_scaling_method": "gradient-based"})
        runs = [results["ipopt"], list(map(scaled.solve, starts))]
        results["ipopt"] = max(runs, key=lambda run: sum(r.converged for r in run))
    return results


def report(name: str, results: dict[str, list[Result]]) -> tuple[list[str], bool]:
    """The table's rows, and whether Etude reaches the best cost as often as Ipopt."""
    best = [
        min((r.cost for r in same if r.converged), default=np.inf)
        for same in zip(*results.values(), strict=True)
    ]
    rows, reached = [], {}
    own = statistics.median(r.seconds for r in results["etude"])
    for solver, run in results.items():
        reached[solver] = sum(
            r.converged and r.cost <= cost + 1e-5 * abs(cost) + 1e-9
            for r, cost in zip(run, best, strict=True)
        )
        done = [r for r in run if r.converged] or run
        median = statistics.median(r.seconds for r in done)
        rows.append(
            f"{name:20}{solver:11}{1e3 * median:10.3f}"
            f"{1e3 * statistics.mean(r.seconds for r in done):10.3f}"
            f"{median / own:8.1f}{statistics.median(r.iterations for r in done):11.0f}"
            f"{statistics.median(r.cost for r in done):15.7g}"
            f"{sum(r.converged for r in run):10}{reached[solver]:6}"
        )
    # Where there are several minima, one start in twenty goes either way by chance.
    converged = {solver: sum(r.converged for r in run) for solver, run in results.items()}
    good = (
        converged["etude"] >= converged["ipopt"]
        and reached["etude"] >= reached["ipopt"] - len(best) // 20
    )
    rows[0] += "" if good else "  WORSE"
    return rows, good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", type=Path, help="default: the papers' and the suite")
    parser.add_argument("--starts", type=int, default=20, help="random starts for each problem")
    parser.add_argument("--passes", type=int, default=3, help="each start's quickest pass counts")
    arguments = parser.parse_args()
    use_best_builds()
    paths = arguments.problems or [
        *(ROOT / "examples" / "problems" / f"{name}.toml" for name in PAPERS),
        *sorted((ROOT / "examples" / "suite").glob("*.toml")),
    ]
    print("Times are over the starts that converged. best: within 1e-5 of the lowest cost.")
    print(
        f"{'problem':20}{'solver':11}{'median ms':>10}{'mean ms':>10}{'ratio':>8}{'iterations':>11}"
        f"{'median cost':>15}{'converged':>10}{'best':>6}"
    )
    status = 0
    for path in paths:
        rows, good = report(path.stem, compare(path, arguments.starts, arguments.passes))
        print("\n".join(rows), flush=True)
        status |= not good
    return status


if __name__ == "__main__":
    sys.exit(main())
