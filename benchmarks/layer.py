"""Forward and backward through `etude.torch.Layer`, on one thread, against acados.

usage: ./run bench layer    (acados runs if ACADOS_SOURCE_DIR names a built one)
"""

import json
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import etude
from etude.torch import Layer
from peers import acados
from peers.problem import Array, Problem

ROOT = Path(__file__).resolve().parents[1]
PROBLEMS = [
    "problems/car",
    "problems/quadcopter",
    "problems/quadrotor3d",
    "suite/cartpole_swingup",
    "suite/pendulum_swingup",
    "suite/booster_landing",
]
BATCH = 16
PASSES = 3  # the quickest counts
NUDGE = 0.01  # of the starts' spread, between one warm call and the next


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def time_etude(problem: etude.Source, calls: list[Array], warm: bool) -> tuple[float, float, int]:
    """The seconds forward and backward for an item, and how many have a gradient."""
    values = {**problem.parameters, **problem.weights}
    layer = Layer(problem, list(values), warm=warm)
    given = {
        name: torch.tensor(it, dtype=torch.float64).requires_grad_() for name, it in values.items()
    }
    losses, forward, backward = [], [], []

    def run(starts: torch.Tensor) -> None:
        states, controls = layer(starts, given)
        losses.append(states.square().sum() + controls.square().sum())

    for starts in calls:
        forward.append(seconds(run, torch.tensor(starts, requires_grad=True)))
        backward.append(seconds(losses[-1].backward))
    solved = sum(status in ("valid", "degenerate") for status in layer.status)
    return min(forward[1:]) / len(calls[0]), min(backward[1:]) / len(calls[0]), solved


def time_acados(path: Path, calls: list[Array], warm: bool) -> dict[int, float]:
    """The seconds both ways, for each item that converges.

    It has its quickest settings for cold solves, but its default tolerance, as a gradient needs.
    """
    problem = Problem(path)
    tuned = json.loads((ROOT / "benchmarks/peers/settings.json").read_text())
    model = acados.compile_model(problem)
    forward = acados.make_solver(model, tuned[f"{problem.name} acados"] | {"tol": 1e-6})
    backward = acados.make_solver(model, acados.BACKWARD)
    times = {}
    for item in range(BATCH):
        passes = []
        for call, starts in enumerate(calls):
            start = dict(zip(problem.states, starts[item], strict=True))
            if call == 0 or not warm:
                variables = problem.first_variables(start)
            variables[: len(start)] = starts[item]
            answer = forward.improve(variables, problem.contexts(start), warm and call > 0)
            arguments = (forward.solver, backward.solver, variables.ctypes)
            if not answer.converged:
                break
            passes.append(answer.seconds + seconds(forward.driver.differentiate, *arguments))
        else:
            times[item] = min(passes[1:])
    return times


def against_acados() -> None:
    """Both are timed on the items that acados solves."""
    print(f"ms for an item of {BATCH}       forward  backward  solved    acados  solved   ratio")
    for name in PROBLEMS:
        path = ROOT / f"examples/{name}.toml"
        problem = etude.load(path)
        starts = problem.draw_starts(BATCH)
        nudges = np.random.default_rng(0).normal(size=(PASSES + 1, *starts.shape))
        for warm in (False, True):
            calls = list(starts + warm * NUDGE * starts.std(axis=0) * nudges)
            solved = time_etude(problem, calls, warm)[2]
            peer = time_acados(path, calls, warm) if acados.accepts(Problem(path)) else {}
            timed = [batch[list(peer)] for batch in calls] if peer else calls
            forward, backward, _ = time_etude(problem, timed, warm)
            label = f"{problem.name}, {'warm' if warm else 'cold'}"
            line = f"{label:26}{1e3 * forward:8.3f}{1e3 * backward:10.3f}{solved:8}"
            if peer:
                mean = np.mean([*peer.values()])
                line += f"{1e3 * mean:10.2f}{len(peer):8}{mean / (forward + backward):7.1f}x"
            print(line, flush=True)


def by_parameters() -> None:
    """The car, with a cost of so many bumps, each with its own height."""
    print("\nparameters  cold solve, ms  backward, ms   share")
    tables = tomllib.loads((ROOT / "examples/problems/car.toml").read_text())
    for count in (1, 10, 100, 1000):
        grid = np.random.default_rng(0).uniform(-3, 3, (2, count)).tolist()
        bumps = "sum(height * exp(-(x - at_x)^2 - (y - at_y)^2))"
        more = {"height": [0.1 / count] * count, "at_x": grid[0], "at_y": grid[1]}
        costs = tables["cost"] | {"running": tables["cost"]["running"] | {"bumps": bumps}}
        problem = etude.Problem(tables | {"parameters": tables["parameters"] | more, "cost": costs})
        starts = problem.draw_starts(BATCH)
        layer = Layer(problem, "height", warm=False)
        height = torch.tensor(more["height"], requires_grad=True)
        losses = [layer(torch.tensor(starts), height)[0].sum() for _ in range(PASSES)]
        solve = min(seconds(problem.solve_all, starts) for _ in range(PASSES)) / BATCH
        backward = min(seconds(loss.backward) for loss in losses) / BATCH
        print(f"{count:10}{1e3 * solve:16.3f}{1e3 * backward:14.3f}{backward / solve:8.1%}")


if __name__ == "__main__":
    etude.set_threads(1)
    torch.set_num_threads(1)
    against_acados()
    by_parameters()
