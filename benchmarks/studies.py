"""The four experiments of the EHGO paper, and the programs that run them."""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "build/bin"

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Study:
    plant_name: str
    problem_name: str
    starts: dict[str, tuple[float, float]]
    size: int  # nominal trajectories
    top_rank: int
    episodes: int
    tests: int
    by_cost: bool = False  # rather than by the final distance from the origin

    @property
    def problem(self) -> Path:
        return ROOT / f"examples/problems/{self.problem_name}.toml"

    @property
    def plant(self) -> Path:
        return ROOT / f"examples/plants/{self.plant_name}.toml"


PENDULUM = {"theta": (-math.pi, math.pi), "omega": (-1.0, 1.0)}
CAR = {"x": (-7.5, 0.0), "y": (-7.5, 0.0), "theta": (0.0, math.pi / 2), "v": (0.0, 3.1)}
QUADCOPTER = {"x": (-10.0, 0.0), "z": (-10.0, 10.0)}

# With 5 models and 3 queries, these sizes and top ranks give the trials of the paper's Table II.
STUDIES = {
    study.plant_name: study
    for study in (
        Study("pendulum_damped", "pendulum", PENDULUM, 500, 1, 500, 500, by_cost=True),
        Study("car_small", "car", CAR, 400, 5, 5000, 1600),
        Study("car_large", "car", CAR, 400, 5, 5000, 1600),
        Study("quadcopter_weak", "quadcopter", QUADCOPTER, 1000, 6, 5000, 1600),
    )
}


def output_of(program: str, *arguments: object) -> str:
    command = [str(PROGRAMS / program), *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def etude(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output_of("etude", *arguments, "--json").splitlines()]


@dataclass(frozen=True)
class Runs:
    """Open-loop episodes from unseen starts. One without a plan counts as infinitely bad."""

    costs: Array
    paths: Array  # by start, time and axis

    @property
    def misses(self) -> Array:
        return np.nan_to_num(np.linalg.norm(self.paths[:, -1], axis=1), nan=np.inf)


def run_unseen(source: Path, study: Study, grilc_steps: int = 0) -> Runs:
    text = output_of("bench_unseen_starts", source, study.plant, study.tests, grilc_steps)
    table = np.loadtxt(text.splitlines())
    return Runs(np.nan_to_num(table[:, 0], nan=np.inf), table[:, 1:].reshape(len(table), -1, 2))
