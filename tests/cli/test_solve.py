"""check, solve and simulate, and the frame that every command shares."""

import csv
import os
import pty
import resource
import signal
import sys
import time
from pathlib import Path

import pytest

CAR = "examples/problems/car.toml"
AGENT = "examples/problems/moving_agent.toml"


def rows_of(name):
    with open(name) as file:
        return list(csv.DictReader(file))


def test_check_describes_the_problem(etude):
    [line] = etude.json("check", CAR, "--set", "steer_gain=1/2")
    assert line["states"] == ["x", "y", "theta", "v"]
    assert line["controls"] == ["steer", "accel"]
    assert line["parameters"] == {"steer_gain": 0.5, "accel_gain": 1.0}


def test_plans_give_their_costs_when_simulated(etude):
    Path("starts.csv").write_text("x;y;theta;v\n-3;-2;0,5;1\n-1;-4;0;2\n")
    plans = etude.json("solve", CAR, "--starts", "starts.csv", "--out", "plans.csv")
    rows = rows_of("plans.csv")
    assert len(rows) == 2 * 481
    assert (rows[480]["episode"], rows[480]["steer"], rows[481]["episode"]) == ("0", "", "1")
    for more in ([], ["--starts", "starts.csv"], ["--plant", CAR]):
        runs = etude.json("simulate", CAR, "--controls", "plans.csv", *more)
        assert [run["cost"] for run in runs] == pytest.approx([plan["cost"] for plan in plans])


def test_gains_predict_the_plan_from_a_nearby_start(etude):
    etude("solve", CAR, "--start", "x=-3", "--gains", "--out", "a.csv")
    etude("solve", CAR, "--start", "x=-2.99", "--out", "b.csv")
    near, far = rows_of("a.csv")[0], rows_of("b.csv")[0]
    slope = (float(far["accel"]) - float(near["accel"])) / 0.01
    assert float(near["gain_accel_x"]) == pytest.approx(slope, rel=0.05)


def test_a_failed_start_leaves_a_gap(etude):
    Path("starts.csv").write_text("x,target_x\n0,0.5\n0,3\n0,-0.5\n")
    lines = etude.json("solve", AGENT, "--starts", "starts.csv", "--out", "plans.csv", status=1)
    assert [line["status"] for line in lines] == ["converged", "infeasible", "converged"]
    assert lines[1]["message"]
    runs = etude.json("simulate", AGENT, "--controls", "plans.csv", "--starts", "starts.csv")
    assert [(run["episode"], round(run["end"]["x"], 4)) for run in runs] == [(0, 0.5), (2, -0.5)]


def test_signals_move_during_a_plan(etude):
    Path("signals.csv").write_text("t,target_x\n0,0\n4,0.8\n")
    [plan] = etude.json("solve", AGENT, "--signals", "signals.csv", "--out", "plan.csv")
    [run] = etude.json("simulate", AGENT, "--controls", "plan.csv")
    assert run["end"]["x"] == pytest.approx(0.8, abs=1e-5)
    assert run["cost"] == pytest.approx(plan["cost"])


def test_hidden_states_stay_hidden(etude):
    Path("late.toml").write_text(f'extends = "{CAR}"\n[delays]\nsteer = 0.00625\n')
    [plan] = etude.json("solve", "late.toml", "--gains", "--out", "plan.csv")
    [run] = etude.json("simulate", "late.toml", "--controls", "plan.csv", "--out", "run.csv")
    assert list(rows_of("run.csv")[0]) == ["t", "x", "y", "theta", "v", "steer", "accel"]
    assert len(rows_of("plan.csv")[0]) == 7 + 1 + 2 * 5  # gains need the remembered command
    assert run["cost"] == pytest.approx(plan["cost"])


def test_the_written_law_holds_a_machine_with_a_delay(etude):
    etude(
        "solve",
        Path(__file__).parents[1] / "cases/faults/delay_gains.toml",
        "--gains",
        "--out",
        "plan.csv",
    )
    now = {"x": 1.001, "v": 0.0} | {f"a_prev_{age}": 0.0 for age in range(1, 6)}
    for row in rows_of("plan.csv")[:-1]:
        assert abs(now["x"] - float(row["x"])) < 1.001e-3
        a = float(row["a"]) + sum(float(row[f"gain_a_{s}"]) * (now[s] - float(row[s])) for s in now)
        late = now["a_prev_5"]
        now |= {f"a_prev_{age + 1}": now[f"a_prev_{age}"] for age in range(1, 5)}
        now |= {"x": now["x"] + 0.02 * now["v"] + 0.0002 * late, "v": now["v"] + 0.02 * late}
        now["a_prev_1"] = a
    assert abs(now["x"]) < 1e-6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "a command is needed"),
        (["slove"], "did you mean 'solve'"),
        (["solve"], "SOURCE"),
        (["solve", "none.toml"], "none.toml"),
        (["solve", CAR, "--start", "thet=1"], "did you mean 'theta'"),
        (["solve", CAR, "--start", "x=1,5"], "name=value"),
        (["solve", CAR, "--start", "x=1/0"], "not finite"),
        (["solve", CAR, "--set", "efort=1"], "did you mean 'effort'"),
        (["solve", CAR, "--threads", "-1"], "--threads"),
        (["solve", CAR, "--draw", "2000000000"], "--draw"),
        (["solve", CAR, "--out", "no/folder.csv"], "no/folder.csv: cannot write"),
        (["simulate", CAR, "--controls", "cases/repeated_stamp.csv"], "no column 'steer'"),
    ],
)
def test_bad_usage_names_its_cause(etude, arguments, cause):
    result = etude(*arguments, status=2)
    assert cause in result.err
    assert result.out == ""


def test_an_input_is_never_overwritten(etude):
    Path("starts.csv").write_text("x\n-1\n")
    etude("solve", CAR, "--starts", "starts.csv", "--out", "./starts.csv", status=2)
    assert Path("starts.csv").read_text() == "x\n-1\n"


def test_a_full_disk_changes_nothing(etude):
    etude("solve", CAR, "--out", "plan.csv")
    before = Path("plan.csv").read_text(), sorted(os.listdir())

    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = etude(
        "solve", CAR, "--start", "x=-1", "--out", "plan.csv", status=1, preexec_fn=shrink
    )
    assert "plan.csv: cannot write" in result.err
    assert (Path("plan.csv").read_text(), sorted(os.listdir())) == before
    with open("/dev/full", "w") as full, etude.start("solve", CAR, stdout=full) as process:
        assert "No space left" in process.stderr.read()
    assert process.returncode == 1


def test_progress_shows_on_a_terminal_and_ctrl_c_ends_the_work(etude):
    screen, terminal = pty.openpty()
    with etude.start("solve", CAR, "--draw", 200_000, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        process.communicate()
    os.close(screen)
    assert process.returncode == 130


STUBBORN_PLANT = """
import json, os, signal, subprocess, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
helper = subprocess.Popen(["sleep", "600"])
print(os.getpid(), helper.pid, file=sys.stderr, flush=True)
for count, line in enumerate(sys.stdin):
    if count < 3:
        print(json.dumps({"observe": dict(x=count, y=0, theta=0, v=0)}), flush=True)
    else:
        print(line, end="", file=sys.stderr, flush=True)
if sys.argv[1] == "linger":
    helper.wait()
"""


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("outcome", ["failed", "interrupted"])
def test_a_hung_plant_gets_safe_controls_and_leaves_no_child(etude, outcome):
    Path("plant.py").write_text(STUBBORN_PLANT)
    Path("controls.csv").write_text("steer,accel\n" + "1,1\n" * 10)
    hangs = outcome == "failed"
    command = f"{sys.executable} plant.py {'linger' if hangs else 'leave'}"
    plant = ["--plant-command", command, "--plant-timeout", 1 if hangs else 60]
    with etude.start(
        "simulate", CAR, "--controls", "controls.csv", *plant, "--out", "run.csv"
    ) as run:
        children = run.stderr.readline().split()
        assert "controls" in run.stderr.readline()
        if not hangs:
            run.send_signal(signal.SIGINT)
        rest = run.stderr.read()
    assert f'{{"end": "{outcome}", "controls": {{"steer": 0.0, "accel": 0.0}}}}' in rest
    assert run.returncode == (1 if hangs else 130)
    assert [row["x"] for row in rows_of("run.csv")] == ["0", "1", "2"]
    time.sleep(0.1)
    assert not any(map(is_running, children))


def test_a_crane_at_the_edge_of_its_reach_finds_the_plan_that_ipopt_does(etude):
    start = "x=0.37284982949869183,rope=7.682497658774521,swing=0.014718951157425011"
    [line] = etude.json("solve", "examples/suite/crane.toml", "--start", start)
    assert line["cost"] == pytest.approx(1.698085, rel=1e-5)
