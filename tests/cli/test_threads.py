"""All work that runs on several threads. `./run sanitize tsan` runs it under ThreadSanitizer."""

from pathlib import Path

import pytest

CAR = "examples/problems/car.toml"
AGENT = "examples/problems/moving_agent.toml"
PLANT = "examples/plants/car_rough.toml"


def without_timings(lines):
    return [{key: line[key] for key in line if "seconds" not in key} for line in lines]


def solve(run, name):
    return run("solve", CAR, "--draw", 40, "--out", name), Path(name).read_text()


def practise(method, size):
    def job(run, name):
        run("prepare", CAR, name, "--method", method, "--size", size)
        return run("practice", name, "--plant", PLANT, "--episodes", 4), run(
            "solve", name, "--draw", 8
        )

    return job


def imitate(run, name):
    run("solve", AGENT, "--draw", 6, "--out", name)
    return run("imitate", AGENT, name, "--set", "target=3,hazard=0")


@pytest.mark.parametrize(
    "job",
    [solve, practise("ehgo", 20), practise("auto", 0), imitate],
    ids=["solve", "ehgo", "auto", "imitate"],
)
def test_threads_change_nothing(etude, job):
    def on(threads):
        def run(*arguments):
            return without_timings(etude.json(*arguments, "--threads", threads))

        return job(run, f"on_{threads}")

    assert on(1) == on(2)
