"""What Python adds to the native time: for a call, an environment's step, and a cluster's task."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import etude
from etude.cluster import local_cluster
from etude.gym import ProblemEnv, ProblemVectorEnv

ROOT = Path(__file__).resolve().parents[1]
PROBLEMS = ROOT / "examples/problems"


def seconds_of(call: Callable[[], object], repeats: int) -> float:
    """The median time of a call."""
    return overhead_of(call, lambda _: 0.0, repeats)


def overhead_of(call: Callable[[], Any], native: Callable[[Any], float], repeats: int) -> float:
    """The median time of a call, less what its result says that the computation took."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began - native(result))
    return statistics.median(times)


def show(what: str, seconds: float) -> None:
    """Prints a row."""
    print(f"{what:58}{seconds * 1e6:10.2f} µs", flush=True)


def calls(car: etude.Problem) -> None:
    """Time around the solver: reading the start, and making the plan's arrays."""
    agent = etude.Problem(PROBLEMS / "moving_agent.toml")
    for problem, start in ((agent, {"x": -0.5, "y": 0.2}), (car, {"x": -3.0, "y": -2.0})):
        added = overhead_of(lambda: problem.solve(start), lambda plan: plan.seconds, 500)  # noqa: B023
        show(f"solve of {problem.name}, beyond its `seconds`", added)
    controller = etude.Problem(PROBLEMS / "quadcopter_mpc.toml").controller()
    seen = {"x": 0.1, "z": 0.1, "theta": 0.0, "vx": 0.0, "vz": 0.0}
    added = overhead_of(lambda: controller.step(seen), lambda reply: reply.seconds, 2000)
    show("a controller's step, beyond its `seconds`", added)


def environments(car: etude.Problem) -> None:
    """The whole time of a step."""
    env, action = ProblemEnv(car), np.zeros(2)
    env.reset(seed=0)
    show("a step of one car environment", seconds_of(lambda: env.step(action), car.steps))
    envs, actions = ProblemVectorEnv(car, num_envs=256), np.zeros((256, 2))
    envs.reset(seed=0)
    show("a step of 256, for each", seconds_of(lambda: envs.step(actions), car.steps) / 256)


def cluster(car: etude.Problem, nodes: int) -> None:
    """Nodes of one core each, against one core here."""
    with local_cluster(nodes) as executor:
        car.solve_all(256, executor=executor)
        show(
            "an empty task on Ray, there and back",
            seconds_of(lambda: executor.submit(int).result(), 100),
        )
        print(
            f"\n{'problem':14}{'starts':>8}{'one core':>12}{f'{nodes} nodes':>12}{'speed-up':>10}"
        )
        for problem in (car, etude.Problem(PROBLEMS / "quadcopter_box.toml")):
            problem.solve_all(64, executor=executor)
            for count in (16, 64, 256, 1024):
                here = seconds_of(lambda: problem.solve_all(count), 3)  # noqa: B023
                there = seconds_of(lambda: problem.solve_all(count, executor=executor), 3)  # noqa: B023
                print(f"{problem.name:14}{count:8}{here:11.3f}s{there:11.3f}s{here / there:10.2f}")


def main() -> None:
    """Prints the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2, help="of the Ray cluster; 0 leaves it out")
    nodes = parser.parse_args().nodes
    etude.set_threads(1)
    car = etude.Problem(PROBLEMS / "car.toml")
    calls(car)
    environments(car)
    if nodes:
        cluster(car, nodes)


if __name__ == "__main__":
    main()
