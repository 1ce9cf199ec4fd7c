"""Input at and past the stated limits, under a cap on memory; and disks that are really full."""

import resource
import shlex
import subprocess
from pathlib import Path

import pytest

CAR = "examples/problems/car.toml"
CAP = 1 << 30


def capped(etude, *arguments, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    return etude(*arguments, status=status, preexec_fn=cap)


def problem(states=1, rate="u", steps=10, model="", more=""):
    names = [f"x{i}" for i in range(states)]
    rates = "".join(f'{name} = "{rate}"\n' for name in names)
    return (
        f'[model]\nstates = {names}\ncontrols = ["u"]\n{model}\n[dynamics]\n{rates}'
        f'[horizon]\nsteps = {steps}\nduration = 1.0\n[cost.running]\nall = "x0^2 + u^2"\n{more}'
    )


def doubling(levels):
    """A short file whose formula, written out, has 2^levels terms."""
    lines = "".join(f'd{i + 1} = "sin(d{i}) + cos(d{i})"\n' for i in range(levels))
    return problem(rate=f"d{levels}", more=f'[define]\nd0 = "u"\n{lines}')


PAST = {
    "states": (lambda: problem(states=501), "500"),
    "steps": (lambda: problem(steps=1_000_001), "steps"),
    "size": (lambda: problem(states=400, steps=10_000), "steps"),
    "substeps": (lambda: problem(model="substeps = 1001"), "1000"),
    "operations": (
        lambda: problem(states=100, rate="+".join(["sin(x0 * u)"] * 50), model="substeps = 1000"),
        "operations",
    ),
    "brackets": (lambda: problem(rate="(" * 100_000 + "u" + ")" * 100_000), "200"),
    "tables": (lambda: "a = " + "[" * 100_000 + "]" * 100_000, "nest"),
    "values": (lambda: "a = [" + "1," * 3_000_000 + "]", "values"),
    "bytes": (lambda: "#" * (33 << 20), "limit"),
    "itself": (lambda: 'extends = "big.toml"', "extends"),
}


@pytest.mark.parametrize("kind", PAST)
def test_a_problem_past_a_limit_is_refused(etude, kind):
    text, cause = PAST[kind]
    Path("big.toml").write_text(text())
    error = capped(etude, "solve", "big.toml", status=2).err
    assert "big.toml" in error
    assert cause in error


@pytest.mark.parametrize(
    "text", [problem(states=500), problem(rate="(" * 190 + "u" + ")" * 190), doubling(60)], ids=len
)
def test_a_problem_near_a_limit_is_read(etude, text):
    Path("big.toml").write_text(text)
    assert "x0" in capped(etude, "check", "big.toml", status=0).out


def test_a_million_steps_are_solved(etude):
    Path("long.toml").write_text(problem(steps=1_000_000))
    (line,) = capped(etude, "solve", "long.toml", "--start", "x0=1", "--json", status=0).lines
    assert line["cost"] == pytest.approx(0.761594e6, rel=1e-4)  # tanh(1) for each step


def test_a_log_past_a_limit_is_refused(etude):
    with Path("huge.csv").open("w") as file:
        file.truncate(1100 << 20)
    Path("wide.csv").write_text(
        ",".join(f"c{i}" for i in range(10_001)) + "\n" + "0," * 10_000 + "0"
    )
    Path("long.csv").write_text("t,steer,accel\n0,0,0\n30000,0,0\n")
    for name, cause in [("huge.csv", "limit"), ("wide.csv", "columns"), ("long.csv", "steps")]:
        error = capped(etude, "simulate", CAR, "--controls", name, status=2).err
        assert name in error
        assert cause in error


def test_a_real_disk_that_is_full_or_read_only_changes_nothing(etude):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system lets no user mount a disk of their own")
    plant = "--plant examples/plants/car_large.toml --episodes 1"
    etude("prepare", CAR, "car.etude", "--size", 0)
    etude("practice", "car.etude", *plant.split(), "--out", "log.csv")
    etude("solve", CAR, "--out", "plan.csv")
    Path("disk").mkdir()
    program = shlex.quote(str(etude.program))
    script = f"""
        mount -t tmpfs -o size=1m tmpfs disk && cp car.etude plan.csv disk || exit 77
        attempt() {{
          {program} record disk/car.etude plan.csv; echo $?
          {program} solve {CAR} --start x=-1 --out disk/plan.csv >/dev/null; echo $?
          {program} prepare {CAR} disk/new.etude --size 0; echo $?
          cmp car.etude disk/car.etude && cmp plan.csv disk/plan.csv && echo $(ls -A disk)
          {program} episodes disk/car.etude --json | wc -l
        }}
        cat /dev/zero >disk/filler 2>/dev/null; attempt
        rm disk/filler; mount -o remount,ro disk; attempt
    """
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, check=False
    )
    if done.returncode == 77:
        pytest.skip("this system lets no user mount a disk of their own")
    full = ["1", "1", "1", "car.etude filler plan.csv", "1"]
    assert done.stdout.splitlines() == [*full, "2", "2", "2", "car.etude plan.csv", "1"], (
        done.stderr
    )
    errors = done.stderr.lower().splitlines()
    assert all("full" in error or "no space" in error for error in errors[:3]), done.stderr
    assert all("read-only" in error for error in errors[3:]), done.stderr
