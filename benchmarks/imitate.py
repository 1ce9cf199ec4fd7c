"""Accuracy, speed and honesty of `etude imitate`.

usage: ./run bench imitate [DATA]

DATA is a folder with `pdp/`, `franka_letter/` and `ucy_zara/`, as docs/benchmarks.md describes.
Without it, only the moving agent is measured.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

import strokes
import walkers
from demonstrations import (
    AGENT,
    CONTROLS,
    PROGRAM,
    STATES,
    TRUTH,
    WEIGHTS,
    Table,
    agent_plans,
    agent_starts,
    etude,
    settings,
    weight_error,
    without,
    write_table,
)

IGNORANCE = settings(dict.fromkeys(WEIGHTS, 1.0))
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def imitate_agent(folder: Path, table: Table) -> dict[str, Any]:
    return etude("imitate", AGENT, write_table(folder / "demos.csv", table), *IGNORANCE)[0]


def with_noise(table: Table, noise: float, random: np.random.Generator) -> Table:
    return table | {
        name: table[name] + random.normal(0, noise, len(table[name])) for name in STATES + CONTROLS
    }


def trials(
    folder: Path, count: int, size: int, noise: float, hidden: tuple[str, ...]
) -> list[dict[str, Any]]:
    """Fits of `size` demonstrations each. Every trial has its own starts and its own noise."""
    results = []
    for seed in range(count):
        random = np.random.default_rng(seed)
        plans = agent_plans(folder, agent_starts(size, random))
        results.append(imitate_agent(folder, without(with_noise(plans, noise, random), hidden)))
    return results


def accuracy(folder: Path) -> None:
    print(
        "demonstrations            trials  weight error: median, worst  ms: median, worst  covered"
        "           called incomplete"
    )
    for label, count, size, noise, hidden in (
        ("1, clean", 40, 1, 0.0, ()),
        ("20, noise 0.01", 200, 20, 0.01, ()),
        ("  without controls", 40, 20, 0.01, CONTROLS),
        ("  positions alone", 40, 20, 0.01, ("vx", "vy", *CONTROLS)),
        ("20, noise 0.05", 40, 20, 0.05, ()),
    ):
        results = trials(folder, count, size, noise, hidden)
        errors = [weight_error(result) for result in results]
        times = [1000 * result["seconds"] for result in results]
        ends = np.array([[result["intervals"][name] for name in WEIGHTS] for result in results])
        covered = ((ends[..., 0] <= TRUTH) & (ends[..., 1] >= TRUTH)).mean(axis=0)
        print(
            f"{label:26}{count:6}{np.median(errors):22.2g}{max(errors):8.2g}"
            f"{np.median(times):12.1f}{max(times):7.1f}  {covered.min():.1%} to {covered.max():.1%}"
            f"{sum(result['incomplete'] for result in results):10}"
        )


def left_out_terms(folder: Path, count: int = 20) -> None:
    """The demonstrator has one term more than the file that is fitted."""
    print("\nterm left out, 20 with noise 0.01  trials  called incomplete  covered  given a term")
    lines = AGENT.read_text().splitlines()
    hill = 'hill = { term = "exp(-(x^2 + y^2) / 0.3)", weight = 5.0 }'
    for name, more, changes in (
        ("hazard", "", {}),
        ("speed", "", {"speed": 3.0}),
        ("hill", hill, {}),
    ):
        whole, lacking = folder / "whole.toml", folder / "lacking.toml"
        whole.write_text("\n".join(lines).replace("[cost.running]", f"[cost.running]\n{more}"))
        lacking.write_text("\n".join(it for it in lines if not it.startswith(f"{name} = ")))
        kept = [weight for weight in WEIGHTS if weight != name]
        truth = TRUTH[[WEIGHTS.index(weight) for weight in kept]]
        truth /= np.linalg.norm(truth)
        results = []
        for seed in range(count):
            random = np.random.default_rng(seed)
            plans = agent_plans(folder, agent_starts(20, random), *settings(changes), problem=whole)
            file = write_table(folder / "demos.csv", with_noise(plans, 0.01, random))
            results.append(etude("imitate", lacking, file, *settings(dict.fromkeys(kept, 1.0)))[0])
        ends = np.array([[it["intervals"][weight] for weight in kept] for it in results], float)
        ends /= np.linalg.norm([[*it["learned"].values()] for it in results], axis=1)[:, None, None]
        covered = ~((ends[..., 0] > truth) | (ends[..., 1] < truth))
        print(
            f"{name:34}{count:7}{sum(it['incomplete'] for it in results):19}"
            f"{covered.mean():9.0%}{sum('term' in it for it in results):14}"
        )


def scaling(folder: Path) -> None:
    print("\ndemonstrations, noise 0.01  weight error  seconds  peak MB")
    random = np.random.default_rng(0)
    for size in (100, 1000, 5000):
        plans = with_noise(agent_plans(folder, agent_starts(size, random)), 0.01, random)
        file = write_table(folder / "demos.csv", plans)
        # A child's peak counts what it had before it became the program, so a small one starts it.
        command = [
            sys.executable,
            "-c",
            PEAK,
            PROGRAM,
            "imitate",
            AGENT,
            file,
            *IGNORANCE,
            "--json",
        ]
        line, peak = subprocess.check_output(list(map(str, command)), text=True).splitlines()
        result = json.loads(line)
        print(
            f"{size:26}{weight_error(result):14.2g}{result['seconds']:9.2f}{int(peak) / 1024:9.0f}"
        )


def pdp(data: Path) -> None:
    print("\npdp, from three times off  values  worst error  ms")
    for problem in sorted(data.glob("*.toml")):
        everything = tomllib.loads(problem.read_text())["parameters"]
        weights = {name: value for name, value in everything.items() if name.startswith("w_")}
        for label, truth in (("weights", weights), ("and dynamics", everything)):
            off = {name: value * 3.0 ** (-1) ** i for i, (name, value) in enumerate(truth.items())}
            learn = ["--learn", ",".join(truth), *settings(off)]
            result = etude("imitate", problem, problem.with_suffix(".csv"), *learn)[0]
            error = max(abs(result["learned"][name] - value) for name, value in truth.items())
            title = f"{problem.stem}: {label}"
            print(f"{title:27}{len(truth):6}{error:13.2g}{1000 * result['seconds']:6.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        accuracy(Path(scratch))
        left_out_terms(Path(scratch))
        scaling(Path(scratch))
        if data:
            pdp(data / "pdp")
            strokes.compare(strokes.read_strokes(data / "franka_letter/e.csv"), Path(scratch))
            walkers.compare(data / "ucy_zara/zara01/obsmat.txt", Path(scratch))


if __name__ == "__main__":
    main()
