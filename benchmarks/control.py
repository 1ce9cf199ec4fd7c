"""The controller: arrivals, short-sightedness, the safety filter, adaptation, memory and time."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demonstrations import ROOT, Table, agent_starts, etude, read_table, write_table
from peers import acados, fatrop, tuning
from peers.cold import tune_cold
from peers.environment import use_best_builds
from peers.ipopt import IpoptPeer
from peers.problem import Array, Problem
from peers.receding import IPOPT_SETTINGS, ClosedLoop, close_loop, replay

AGENT = ROOT / "examples/problems/moving_agent_safe.toml"
QUADCOPTER = ROOT / "examples/problems/quadcopter_mpc.toml"
STEPS = 100  # of the quadcopter's closed loop
WORLDS = {
    name: ROOT / f"examples/plants/world_{name}.toml"
    for name in ("still", "random", "intercept", "chase")
}


def measure(*arguments: object) -> dict[str, Any]:
    command = [str(ROOT / "build/bin/bench_control"), *map(str, arguments)]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def closed_loop(*arguments: object) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        etude("mpc", *arguments, "--out", Path(folder, "log.csv"))
        return read_table(Path(folder, "log.csv"))


def arrivals(*arguments: object) -> str:
    outcomes = Counter(line["outcome"] for line in etude("mpc", *arguments))
    return f"{outcomes['reached']} / {outcomes['collided']}"


def excess(problem: Path, starts: Path, *arguments: object) -> float:
    """The summed cost above the optimum in a still world, over the summed absolute optima."""
    best = np.array([line["cost"] for line in etude("solve", problem, "--starts", starts)])
    lines = etude("mpc", problem, "--plant", problem, "--starts", starts, *arguments)
    return float((sum(line["cost"] for line in lines) - best.sum()) / np.abs(best).sum())


def show_arrivals() -> None:
    print("reached / collided, of 300 episodes with a 1 s lookahead")
    for name, world in WORLDS.items():
        common = (AGENT, "--plant", world, "--lookahead=1", "--episodes=300")
        frozen = arrivals(*common, "--method=frozen")
        print(f"  {name:10} auto {arrivals(*common):9} frozen {frozen}")


def show_excess() -> None:
    with tempfile.TemporaryDirectory() as folder:
        starts = write_table(Path(folder, "s.csv"), agent_starts(300, np.random.default_rng(0)))
        for method in ("auto", "frozen"):
            share = excess(AGENT, starts, "--lookahead=0.5", f"--method={method}")
            print(f"excess cost of {method} with a 0.5 s lookahead, 300 starts: {share:.2%}")


def show_filter() -> None:
    found = measure("filter", AGENT, WORLDS["intercept"], 5, 1000)
    print(
        f"collisions of a random policy in 1000 episodes: {found['unfiltered']} alone, "
        f"{found['filtered']} behind the filter, which changed {found['intervened']:.0%} "
        f"of the requests in {found['seconds'] * 1e6:.0f} us a step"
    )


def show_adaptation() -> None:
    plant = ROOT / "examples/plants/quadcopter_gust.toml"
    for name, flags in [("frozen", ["--method=frozen"]), ("auto", [])]:
        log = closed_loop(QUADCOPTER, "--plant", plant, "--steps=240", *flags)
        errors = np.hypot(log["x"], log["z"])
        peak, settled = errors[log["t"] >= 5].max(), errors[log["t"] >= 10].mean()
        print(f"after a gust and a load, {name}: peak error {peak:.4f} m, settled {settled:.4f} m")


def show_memory() -> None:
    found = measure("memory", AGENT, WORLDS["random"], 1, 1_000_000)
    print(f"peak memory: {found['early_kb']} kB at 10,000 steps, {found['final_kb']} at a million")


def describe(found: dict[str, Any]) -> str:
    return ", ".join(f"{key} {found[key] * 1e6:.1f} us" for key in ("mean", "p99", "worst"))


def tuned_loop(
    menu: tuning.Menu, run: Callable[[tuning.Settings], ClosedLoop], cost: float
) -> tuple[ClosedLoop, tuning.Settings]:
    """The quickest loop within 1e-5 of that cost that violates under 1e-6. One real-time iteration
    promises neither, and may cost 1e-4 more."""

    def attempt(settings: tuning.Settings, best: tuning.Trial | None) -> tuning.Trial:
        loop = run(settings)
        excess = abs(loop.cost / cost - 1)
        good = excess < 1e-4 if "real_time" in settings else excess < 1e-5 and loop.violation < 1e-6
        if not (loop.converged and good):
            return tuning.Trial(settings, 0, np.inf)
        seconds = loop.seconds().mean()
        hopeless = best is not None and seconds > 2 * best.seconds
        return tuning.Trial(settings, 1, seconds if hopeless else loop.quickest(3).mean())

    settings = tuning.tune(menu, attempt)
    return run(settings), settings


def quadcopter_loops(cost: float) -> dict[str, tuple[ClosedLoop, tuning.Settings]]:
    """Fatrop keeps nothing between steps, so its first may have settings of its own."""
    problem = Problem(QUADCOPTER)
    start = problem.draw_start(np.random.default_rng(0))
    cold = problem.first_variables(start)
    model = fatrop.compile_model(problem)
    first = fatrop.make_solver(model, fatrop.USUAL).solve(start)
    opening = fatrop.make_solver(model, tune_cold(fatrop, model, [start] * 3, [first] * 3))

    def run_fatrop(settings: tuning.Settings) -> ClosedLoop:
        return close_loop(opening, fatrop.make_solver(model, settings), start, cold, STEPS)

    loops = {"Fatrop": tuned_loop(fatrop.WARM, run_fatrop, cost)}
    if not acados.accepts(problem):
        return loops
    acados_model = acados.compile_model(problem)

    def run_acados(guess: Array, settings: tuning.Settings) -> ClosedLoop:
        solver = acados.make_solver(acados_model, settings)
        return close_loop(solver, solver, start, guess, STEPS)

    loops["acados SQP"] = tuned_loop(acados.WARM, partial(run_acados, cold), cost)
    plan = loops["acados SQP"][0].solver.solve(start).variables
    assert plan is not None
    loops["acados RTI"] = tuned_loop(acados.REAL_TIME, partial(run_acados, plan), cost)
    return loops


def show_quadcopter_time() -> None:
    own = measure("time", QUADCOPTER, QUADCOPTER, 2, 1, STEPS)
    loops = quadcopter_loops(own["cost"])
    print(f"quadcopter_mpc, {STEPS} steps, in us. Paced steps begin dt apart, with cold caches.")
    print("The first step is a cold solve, but acados RTI is given a converged first plan.")
    titles = ("mean", "ratio", "worst", "worst later", "paced mean", "ratio", "paced worst", "cost")
    print(" " * 12 + "".join(f"{title:>12}" for title in titles))
    own_paced = np.array(measure("paced", QUADCOPTER, QUADCOPTER, 2, STEPS)["seconds"])

    def show(name: str, seconds: Array, paced: Array, cost: float) -> None:
        cells = [1e6 * seconds.mean(), seconds.mean() / own["mean"]]
        cells += [1e6 * seconds.max(), 1e6 * seconds[1:].max()]
        cells += [1e6 * paced.mean(), paced.mean() / own_paced.mean(), 1e6 * paced.max()]
        print(f"{name:12}" + "".join(f"{cell:12.1f}" for cell in cells) + f"{cost:12.4f}")

    show("Etude", np.array(own["seconds"]), own_paced, own["cost"])
    for name, (loop, _) in loops.items():
        show(name, loop.quickest(5), loop.seconds(loop.solver.problem.dt), loop.cost)
    for name, (loop, settings) in loops.items():
        print(f"{name} violates by {loop.violation:.1e}, with {settings}")


def show_agent_time() -> None:
    """Ipopt gets the lookahead alone, from the same states, with no end value and no margins."""
    problem = Problem(AGENT, steps=24)
    problem.terminal_rules = []
    peers = [IpoptPeer(problem, each) for each in IPOPT_SETTINGS]
    for name, world in WORLDS.items():
        print(f"moving_agent_safe, {name}: {describe(measure('time', AGENT, world, 1, 100))}")
        own = measure("time", AGENT, world, 1, 8)["mean"]
        log = closed_loop(AGENT, "--plant", world, "--lookahead=1", "--episodes=8")
        peer = min(replay(each, log) for each in peers)
        print(f"  8 episodes: {own * 1e6:.1f} us, Ipopt {peer * 1e6:.0f} us ({peer / own:.0f}x)")


PARTS: dict[str, Callable[[], None]] = {
    "arrivals": show_arrivals,
    "excess": show_excess,
    "filter": show_filter,
    "adaptation": show_adaptation,
    "memory": show_memory,
    "quadcopter": show_quadcopter_time,
    "agent": show_agent_time,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="the default is all")
    chosen = parser.parse_args().part
    if chosen in (None, "quadcopter", "agent"):
        use_best_builds()
    for part in [chosen] if chosen else PARTS:
        PARTS[part]()
