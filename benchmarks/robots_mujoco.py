"""In MuJoCo: two arms practise a move with an undeclared load and friction, and a Go2 trots."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from robot_tasks import HERE, task_folder
from whole_process import PROGRAM

ARMS = {
    "ur5": ("ur5_robot.urdf", [0, -1.2, 1.4, -1.7, -1.57, 0]),
    "panda": ("panda.urdf", [0, -0.6, 0, -2.2, 0, 1.6, 0.8]),
}


def etude(*arguments: object) -> tuple[list[Any], list[Any]]:
    """The command's JSON lines, and its plant's."""
    words = [str(word) for word in (PROGRAM, *arguments, "--json")]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    plants = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    return [json.loads(line) for line in done.stdout.splitlines()], plants


def plant(*arguments: object) -> tuple[str, str]:
    words = sys.executable, HERE / "robot_plants.py", *arguments
    return "--plant-command", shlex.join(map(str, words))


def practice(folder: Path, seeds: int, episodes: int) -> None:
    print("the tool's rms error in each episode, in mm; the payload is 2 kg")
    for arm, (urdf, home) in ARMS.items():
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as scratch:
                store, starts = Path(scratch, "arm.etude"), Path(scratch, "starts.csv")
                angles = home + np.random.default_rng(seed).uniform(
                    -0.3, 0.3, (episodes, len(home))
                )
                names = [f"{name}[{i}]" for name in ("q", "origin") for i in range(len(home))]
                np.savetxt(
                    starts, np.tile(angles, 2), delimiter=",", header=",".join(names), comments=""
                )
                etude("prepare", folder / f"{arm}_track.toml", store, "--size", 0)
                machine = plant(arm, folder / urdf, seed)
                _, runs = etude(
                    "practice", store, "--starts", starts, "--episodes", episodes, *machine
                )
                payload = etude("check", store)[0][0]["parameters"].get("payload", np.nan)
            errors = "".join(f"{run['rms'] * 1e3:8.2f}" for run in runs)
            print(f"  {arm:6}seed {seed}{errors}   payload {payload:.3f} kg", flush=True)


def trot(folder: Path, seconds: float) -> None:
    problem, machine = folder / "go2_trot.toml", plant("go2", folder / "go2.urdf")
    (line,), (run,) = etude(
        "mpc", problem, "--steps", round(seconds / 0.02), "--budget", 1, *machine
    )
    mean, worst = line["seconds_mean"] * 1e3, line["seconds_max"] * 1e3
    print(f"the Go2 went {run['distance']:.2f} m in {line['steps'] * 0.02:.0f} s")
    print(f"  its base stayed above {run['lowest']:.3f} m")
    print(f"  it tilted by {np.degrees(run['tilt']):.1f} degrees at most")
    print(f"  a step took {mean:.1f} ms, and at worst {worst:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="practice|trot", default=["practice", "trot"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    if "practice" in arguments.parts:
        practice(task_folder(), arguments.seeds, arguments.episodes)
    if "trot" in arguments.parts:
        trot(task_folder(), arguments.seconds)


if __name__ == "__main__":
    main()
