"""Learns each real machine from one log, and predicts 0.5 s ahead on a log that was not used.

usage: real_data.py FOLDER [MACHINE...]

FOLDER holds f1tenth/*/, dfki_pendulum/single/*/, dfki_pendulum/double/ and crazyflie/, as their
authors publish them. docs/benchmarks.md says where they come from.
"""

import csv
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / "build" / "bin" / "etude"
MODELS = HERE / "real_data"


@dataclass
class Log:
    name: str
    arguments: list[str]


@dataclass
class Case:
    problem: str
    learn: Log
    predict: Log
    measures: dict[str, list[str]]  # a unit, and the states whose errors it combines
    baselines: dict[str, list[str]] = field(default_factory=dict)  # besides the problem as given
    joint: bool = False  # the states are one vector's parts, so their squares add


def etude(*arguments: object) -> Any:
    command = [str(PROGRAM), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def columns(**formulas: str) -> list[str]:
    return [word for name, text in formulas.items() for word in ("--column", f"{name}={text}")]


def f1tenth(folder: Path) -> Iterator[Case]:
    options = ["--join", *columns(t="s + ns * 1e-9", yaw="2 * atan2(q.z, q.w)", v="vx")]
    logs = [
        Log(run.name, [str(run / "commandData.csv"), str(run / "pfOdomData.csv"), *options])
        for run in sorted(folder.glob("f1tenth/*/"))
        if run.is_dir()
    ]
    published = str(MODELS / "f1tenth_published.toml")
    tuned = ["steer_gain=0.7", "delta_delay=0.15", "V_delay=0.15"]
    baselines = {
        "published": [published],
        "tuned": [published, *(word for setting in tuned for word in ("--set", setting))],
    }
    for learn, predict in permutations(logs, 2):
        yield Case("f1tenth", learn, predict, {"m": ["x", "y"], "rad": ["yaw"]}, baselines, True)


def single_pendulum(folder: Path) -> Iterator[Case]:
    # Later than 11 s, a hand knocks the pendulum about.
    logs = [
        Log(path.parent.name, [str(path), *columns(t="time"), "--window", "0:11"])
        for path in sorted(folder.glob("dfki_pendulum/single/*/*.csv"))
    ]
    for learn, predict in permutations(logs, 2):
        yield Case("single_pendulum", learn, predict, {"rad": ["position"], "rad/s": ["velocity"]})


def double_pendulum(folder: Path) -> Iterator[Case]:
    logs = [
        Log(path.stem.removesuffix("_measured"), [str(path), *columns(t="time")])
        for path in sorted(folder.glob("dfki_pendulum/double/*.csv"))
    ]
    measures = {"rad": ["pos1", "pos2"], "rad/s": ["vel1", "vel2"]}
    for learn, predict in permutations(logs, 2):
        yield Case("double_pendulum", learn, predict, measures)


def crazyflie(folder: Path) -> Iterator[Case]:
    motors = " + ".join(f"motor_motor_m{motor}" for motor in range(1, 5))
    measures = {"m": ["px", "py", "pz"], "m/s": ["vx", "vy", "vz"]}
    fitted = {"45.3 g": [str(MODELS / "crazyflie.toml"), "--set", "mass=0.0453"]}
    for path in sorted(folder.glob("crazyflie/*.csv")):
        with path.open() as file:
            rows = [(float(row["t"]), float(row["pz"])) for row in csv.DictReader(file)]
        aloft = [t - rows[0][0] for t, height in rows if height > 0.3]
        ends = [aloft[0], 0.4 * aloft[0] + 0.6 * aloft[-1], aloft[-1]]
        windows = [f"{ends[part]:.2f}:{ends[part + 1]:.2f}" for part in range(2)]
        options = [str(path), *columns(throttle=f"({motors}) / 4 / 65535"), "--window"]
        learn, predict = (Log(f"{window} s", [*options, window]) for window in windows)
        yield Case("crazyflie", learn, predict, measures, fitted, True)


def errors(case: Case, source: list[str]) -> list[float]:
    arguments = case.predict.arguments
    if source[0].endswith("f1tenth_published.toml"):
        arguments = arguments[:-2]  # it has no state for the logged speed
    rms = etude("score", source[0], *arguments, *source[1:], "--ahead", 0.5)["rms"]
    return [
        math.sqrt(sum(rms[state] ** 2 for state in states) / (1 if case.joint else len(states)))
        for states in case.measures.values()
    ]


def run(case: Case) -> None:
    problem = MODELS / f"{case.problem}.toml"
    with tempfile.TemporaryDirectory() as scratch:
        experience = Path(scratch) / "machine.etude"
        etude("prepare", problem, experience, "--size", 0)
        recorded = etude("record", experience, *case.learn.arguments)
        learned = errors(case, [str(experience)])
    sources = {"published": [str(problem)]} | case.baselines
    baselines = {name: errors(case, source) for name, source in sources.items()}
    print(f"{case.problem}: learn {case.learn.name}, predict {case.predict.name}")
    for name, values in (baselines | {"learned": learned}).items():
        cells = [f"{value:.3f} {unit}" for value, unit in zip(values, case.measures, strict=True)]
        print(f"  {name:10} {', '.join(cells)}")
    shares = [mine / theirs for mine, theirs in zip(learned, baselines["published"], strict=True)]
    print(f"  {'share':10} {', '.join(f'{share:.2f}' for share in shares)} of the published error")
    print(f"  {'model':10} {recorded['notes']['model']}", flush=True)


def main() -> None:
    if len(sys.argv) < 2:
        print("real_data.py needs the folder of logs as its argument: see docs/benchmarks.md")
        return
    for machine in (f1tenth, single_pendulum, double_pendulum, crazyflie):
        if machine.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            for case in machine(Path(sys.argv[1])):
                run(case)


if __name__ == "__main__":
    main()
