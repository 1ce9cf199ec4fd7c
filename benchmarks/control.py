"""The controller: arrivals, short-sightedness, the safety filter, adaptation, memory and time."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from demonstrations import ROOT, Table, agent_starts, etude, read_table, write_table
from peers.environment import use_best_builds
from peers.nlp import NlpPeer
from peers.problem import Problem
from peers.receding import WARM_SETTINGS, Receding

AGENT = ROOT / "examples/problems/moving_agent_safe.toml"
QUADCOPTER = ROOT / "examples/problems/quadcopter_mpc.toml"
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
    for name, flags in [("fixed", []), ("adapting", ["--adapt"])]:
        log = closed_loop(QUADCOPTER, "--plant", plant, "--steps=240", *flags)
        errors = np.hypot(log["x"], log["z"])
        peak, settled = errors[log["t"] >= 5].max(), errors[log["t"] >= 10].mean()
        print(f"after a gust and a load, {name}: peak error {peak:.4f} m, settled {settled:.4f} m")


def show_memory() -> None:
    found = measure("memory", AGENT, WORLDS["random"], 1, 1_000_000)
    print(f"peak memory: {found['early_kb']} kB at 10,000 steps, {found['final_kb']} at a million")


def describe(found: dict[str, Any]) -> str:
    return ", ".join(f"{key} {found[key] * 1e6:.1f} us" for key in ("mean", "p99", "worst"))


def show_quadcopter_time() -> None:
    found = measure("time", QUADCOPTER, QUADCOPTER, 2, 1, 100)
    print(f"quadcopter_mpc: {describe(found)}, cost {found['cost']:.4f}")
    problem = Problem(QUADCOPTER)
    start = problem.draw_start(np.random.default_rng(0))
    loops = [Receding(NlpPeer("fatrop", problem, each)) for each in WARM_SETTINGS["fatrop"]]
    seconds, cost = min(loop.run(start, 100) for loop in loops)
    print(
        f"  Fatrop: mean {seconds * 1e6:.0f} us ({seconds / found['mean']:.1f}x), cost {cost:.4f}"
    )


def show_agent_time() -> None:
    """Ipopt gets the lookahead alone, from the same states, with no end value and no margins."""
    problem = Problem(AGENT, steps=24)
    problem.terminal_rules = []
    loops = [Receding(NlpPeer("ipopt", problem, each)) for each in WARM_SETTINGS["ipopt"]]
    for name, world in WORLDS.items():
        print(f"moving_agent_safe, {name}: {describe(measure('time', AGENT, world, 1, 100))}")
        own = measure("time", AGENT, world, 1, 8)["mean"]
        log = closed_loop(AGENT, "--plant", world, "--lookahead=1", "--episodes=8")
        peer = min(loop.replay(log) for loop in loops)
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
