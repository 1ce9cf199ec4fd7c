"""Three benchmarks of system identification: learns from each training log with default settings,
and runs free through the test logs.

usage: free_run.py FOLDER [tanks | emps | silverbox]... [--logs N...] [--steps N...]

FOLDER holds tanks/, emps/ and silverbox/, each with train.csv, test*.csv and the rough model as a
problem file. The splits and the warm-ups are those of nonlinearbenchmark.org.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

from real_data import etude


@dataclass(frozen=True)
class Rig:
    problem: str
    warm_up: int  # samples
    unit: str
    per_unit: float
    more: str = ""  # what the rig's description adds to the problem file


RIGS = {
    "tanks": Rig("overflow.toml", 50, "V", 1),
    "emps": Rig("emps.toml", 20, "mm", 1e3),
    "silverbox": Rig("silverbox.toml", 50, "mV", 1e3, 'model = { smooth_inputs = ["u"] }'),
}


def cut(log: Path, count: int, scratch: Path) -> list[Path]:
    header, *rows = log.read_text().splitlines(keepends=True)
    paths = [scratch / f"log{part}.csv" for part in range(count)]
    ends = pairwise(part * len(rows) // count for part in range(count + 1))
    for path, (first, last) in zip(paths, ends, strict=True):
        path.write_text(header + "".join(rows[first:last]))
    return paths


def run(folder: Path, rig: Rig, logs: int, steps: int | None, scratch: Path) -> None:
    for file in folder.glob("*.toml"):
        shutil.copyfile(file, scratch / file.name)
    dt = etude("check", scratch / rig.problem)["dt"]
    horizon = f"horizon = {{ steps = {steps}, duration = {steps * dt!r} }}" if steps else ""
    problem, experience = scratch / "rig.toml", scratch / "rig.etude"
    problem.write_text(f'extends = "{rig.problem}"\n{rig.more}\n{horizon}\n')
    etude("prepare", problem, experience, "--size", 0)
    learned = etude("record", experience, *cut(folder / "train.csv", logs, scratch))
    label = f"{folder.name}, {logs} log{'s' * (logs > 1)}" + (f", {steps} steps" if steps else "")
    print(f"{label}: {learned['seconds']:.1f} s; {learned['notes']['model']}")
    for test in sorted(folder.glob("test*.csv")):
        flags = ["--free-run", "--warm-up", (rig.warm_up - 1) * dt]
        before, after = (
            rig.per_unit * etude("score", source, test, *flags)["rms"]["y"]
            for source in (problem, experience)
        )
        print(f"  {test.stem:15} as given {before:.3g}, learned {after:.3g} {rig.unit}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("rigs", nargs="*", default=list(RIGS))
    parser.add_argument("--logs", type=int, nargs="+", default=[1], help="cut the training log")
    parser.add_argument("--steps", type=int, nargs="+", default=[None], help="other horizons")
    options = parser.parse_args()
    if options.folder is None:
        print("free_run.py needs the folder of logs as its argument: see docs/benchmarks.md")
        return
    for name, logs, steps in product(options.rigs, options.logs, options.steps):
        with tempfile.TemporaryDirectory() as scratch:
            run(options.folder / name, RIGS[name], logs, steps, Path(scratch))


if __name__ == "__main__":
    main()
