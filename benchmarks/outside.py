"""`practice` on other people's simulators, beside `mpc` on the model as given.

Both meet the same starts. It needs mujoco, dm-control and Box2D.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import etude
from simulators import CartPole, Drone, Lander

MACHINES: dict[str, tuple[Any, str]] = {
    "cartpole": (CartPole, "return over the horizon, of at most 300"),
    "drone": (Drone, "rms distance from the path, m"),
    "lander": (Lander, "return"),
}


def compare(name: str, episodes: int, seed: int) -> None:
    machine, measure = MACHINES[name]
    problem = etude.Problem(Path(__file__).with_suffix("") / f"{name}.toml")
    print(f"{name}: {measure}")
    for job in ("mpc", "practice"):
        plant, began = machine(seed), time.process_time()
        if job == "mpc":
            problem.mpc(plant, episodes, seed=seed)
        else:
            with tempfile.TemporaryDirectory() as folder:
                experience = problem.prepare(Path(folder, "trial.etude"), size=0)
                experience.practice(plant, episodes, seed=seed)
        scores = "".join(f"{score:9.4g}" for score in plant.scores)
        print(f"  {job:9}{scores}   in {time.process_time() - began:.1f} s of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", metavar="|".join(MACHINES), default=list(MACHINES))
    parser.add_argument("--episodes", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.machines:
        compare(name, arguments.episodes, arguments.seed)


if __name__ == "__main__":
    main()
