"""A tour of Etude: practise, imitate, control. It prints each command that it runs.

usage: demo.py PROGRAM FOLDER
"""

import csv
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

CAR = "examples/problems/car.toml"
REAL_CAR = "examples/plants/car_large.toml"
AGENT = "examples/problems/moving_agent_safe.toml"
WORLD = "examples/plants/world_intercept.toml"


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def etude(command: str, output: str | None = None) -> None:
    """Runs a command, with its output on the screen or in a file."""
    print(f"$ etude {command}" + (f" > {output}" if output else ""), flush=True)
    stream = subprocess.PIPE if output else None
    done = subprocess.run(["etude", *shlex.split(command)], stdout=stream, check=False)
    if output:
        Path(output).write_bytes(done.stdout)
    if done.returncode != 0:
        sys.exit(f"That command ended with status {done.returncode}.")


def median_miss(source: str, name: str) -> float:
    """How far from the origin the real car ends, open loop, from starts that it never practised."""
    etude(f"solve {source} --draw 20 --seed 1 --out {name}.csv", output=f"{name}.txt")
    etude(f"simulate {CAR} --controls {name}.csv --plant {REAL_CAR} --json", output=f"{name}.jsonl")
    ends = [json.loads(line)["end"] for line in Path(f"{name}.jsonl").read_text().splitlines()]
    return statistics.median(math.hypot(end["x"], end["y"]) for end in ends)


def practise() -> None:
    say("1. Practise. The real car steers half as sharply as its model, and accelerates harder.")
    before = median_miss(CAR, "before")
    etude(f"prepare {CAR} car.etude")
    etude(f"practice car.etude --plant {REAL_CAR} --episodes 3")
    etude("check car.etude")
    after = median_miss("car.etude", "after")
    say(f"Median miss when parking: {before:.3g} m before practice, {after:.2g} m after.")


def imitate() -> None:
    say("2. Imitate. An expert values target, hazard, speed and effort as 10 : -1 : 0 : 10.")
    etude(f"solve {AGENT} --draw 5 --out demonstrations.csv")
    say("From those demonstrations alone, and a wrong first guess (only the ratios matter):")
    guess = "--set target=1,hazard=0,speed=1,effort=1"
    etude(f"imitate {AGENT} demonstrations.csv {guess} --out learned.toml")


def control() -> None:
    say("3. Control. With the learned weights, reach a target while a hazard moves to intercept.")
    etude(
        f"mpc learned.toml --plant {WORLD} --lookahead 1 --episodes 5 --out runs.csv"
        " --report report.html"
    )
    with Path("runs.csv").open() as runs:
        closest = min(
            math.dist(*([float(row[name + axis]) for axis in "xy"] for name in ("", "hazard_")))
            for row in csv.DictReader(runs)
        )
    say(f"The hazard came no closer than {closest:.2f}; 0.1 is a collision.")
    print(f"See it in {Path('report.html').resolve()}")


def main(program: Path, folder: Path) -> None:
    mark = folder / ".etude-demo"
    if mark.exists():
        shutil.rmtree(folder)
    elif folder.exists():
        sys.exit(f"{folder} exists, and is not an earlier demo's.")
    folder.mkdir(parents=True)
    mark.touch()
    (folder / "examples").symlink_to(Path(__file__).resolve().parent)
    os.chdir(folder)
    os.environ["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    print(f'$ cd {shlex.quote(str(folder))}; PATH={shlex.quote(str(program.parent))}:"$PATH"')
    practise()
    imitate()
    control()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
