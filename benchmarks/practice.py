"""How long EHGO takes: `prepare` at the paper's sizes, an episode, and a large database."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from studies import PROGRAMS, STUDIES, Study, etude, output_of


def process_cost(*arguments: object) -> tuple[float, float, float]:
    """The seconds, the processor seconds and the peak megabytes of a whole `etude` process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [PROGRAMS / "etude", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status != 0:
        raise RuntimeError(f"etude {arguments[0]} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_study(study: Study, experience: Path) -> None:
    etude("solve", study.problem)
    options = ["--method", "ehgo", "--size", study.size, "--threads", 2]
    prepared, processor, _ = process_cost("prepare", study.problem, experience, *options)
    etude("practice", experience, "--plant", study.plant, "--episodes", 1)
    began = time.perf_counter()
    lines = etude("practice", experience, "--plant", study.plant, "--episodes", 999)
    whole = (time.perf_counter() - began) / len(lines)
    steps = [line["seconds"] for line in lines]
    print(
        f"{study.plant_name:16}{prepared:9.1f} s{processor:9.1f} s"
        f"{1e3 * statistics.median(steps):9.3f} ms"
        f"{1e3 * statistics.mean(steps):9.3f} ms{1e3 * whole:9.3f} ms",
        flush=True,
    )


def time_growth(study: Study, experience: Path, largest: int) -> None:
    print(f"\n{study.plant_name}: a query, a scan of all starts, and `etude solve` as a process")
    process = f"{'solve':>11}{'its CPU':>11}{'memory':>10}"
    print(f"{'episodes':>9}{'query':>12}{'scan':>12}{process}{'file':>10}")
    stored = 1000
    while stored <= largest:
        query, scan = map(float, output_of("bench_neighbours", experience).split())
        seconds, processor, memory = min(process_cost("solve", experience) for _ in range(3))
        print(
            f"{stored:9}{1e3 * query:9.4f} ms{1e3 * scan:9.4f} ms{seconds:9.3f} s{processor:9.3f} s"
            f"{memory:7.0f} MB{experience.stat().st_size / 2**20:7.0f} MB",
            flush=True,
        )
        if 10 * stored <= largest:
            process_cost("practice", experience, "--plant", study.plant, "--episodes", 9 * stored)
        stored *= 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=int, default=100_000, help="episodes; each takes 27 kB")
    largest = parser.parse_args().largest
    print("A step is a query and a GRILC step. An episode adds the simulated plant and the disk.")
    steps = f"{'median step':>12}{'mean step':>12}{'episode':>12}"
    print(f"{'':16}{'prepare':>11}{'its CPU':>11}{steps}")
    with tempfile.TemporaryDirectory(dir=PROGRAMS.parent) as folder:
        for name in ("pendulum_damped", "car_large", "quadcopter_weak"):
            time_study(STUDIES[name], Path(folder, f"{name}.etude"))
        time_growth(STUDIES["car_large"], Path(folder, "car_large.etude"), largest)


if __name__ == "__main__":
    main()
