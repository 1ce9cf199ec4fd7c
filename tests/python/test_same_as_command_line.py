"""Every command, through the program and through Python, gives the same results."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest

import etude

PROGRAM = os.environ.get("ETUDE_PROGRAM", Path(__file__).resolve().parents[2] / "build/bin/etude")

FILES = {
    "cart.toml": """
        [model]
        states = ["x", "v"]
        controls = ["u"]
        [parameters]
        gain = { value = 1.0, range = [0.5, 2.0] }
        slope = { value = 0.2, range = [-1.0, 1.0] }
        [signals]
        goal = 0.0
        [dynamics]
        x = "v"
        v = "gain * u - slope"
        [horizon]
        steps = 12
        duration = 3
        [cost.running]
        miss = "(x - goal)^2"
        effort = { term = "u^2", weight = 0.2 }
        [bounds]
        u = [-2, 2]
        [starts]
        x = [-1, 1]
        v = [-0.5, 0.5]
    """,
    "plant.toml": """
        extends = "cart.toml"
        [parameters]
        gain = 1.3
        slope = 0.5
        [noise.measurement]
        x = 0.001
    """,
    "starts.csv": "x,v\n0.5,0\n-0.8,0.3\n0.2,-0.4\n",
    "signals.csv": "t,goal\n0,0.1\n3,0.6\n",
    "controls.csv": "t,u,goal\n0,1,0.1\n1,-1,0.3\n2,0.5,0.5\n3,0,0.7\n",
}
PLANT = "--plant plant.toml"


def run(arguments, status=0, stdin=""):
    command = [PROGRAM, *arguments.split()]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def printed(arguments, **options):
    return [json.loads(line) for line in run(f"{arguments} --json", **options).stdout.splitlines()]


def assert_same(results, lines, keys):
    """Each result has its line's values, to the bit, in the attributes of these names."""
    assert lines
    for result, line in zip(results, lines, strict=True):
        for key in keys.split():
            assert json.loads(json.dumps(getattr(result, key))) == line[key], key


def assert_saves(save, written="out.csv"):
    save("saved")
    assert Path("saved").read_text() == Path(written).read_text()


def assert_same_findings(experience, line):
    estimates = experience.estimates.items()
    assert {name: it.value for name, it in estimates} == line["parameters"]
    assert {name: list(it.interval) for name, it in estimates if it.interval} == line["intervals"]
    assert experience.findings == line["notes"]


def assert_same_error(call, arguments):
    with pytest.raises(etude.InputError) as error:
        call()
    assert run(arguments, status=2).stderr == f"etude: {error.value}\n"


def practised(cart, path="both.etude"):
    experience = cart.prepare(path)
    experience.practice("plant.toml", 2)
    return experience


def write_log(cart):
    run(f"simulate cart.toml --controls controls.csv --starts starts.csv {PLANT} --out log.csv")
    options = "--window 0.5:2.5 --column x=1.1*x"
    return etude.Logs("log.csv", {"x": "1.1*x"}, (0.5, 2.5)), f"log.csv {options}"


def compare_check(cart):
    changed = cart.with_values(gain=1.5, effort=3)
    (line,) = printed("check cart.toml --set gain=1.5,effort=3")
    assert_same([changed], [line], "name states controls signals steps dt")
    assert (changed.parameters, changed.weights) == (line["parameters"], line["weights"])
    assert changed.controller().safe == line["safe"]
    assert_same_findings(practised(cart), *printed("check both.etude"))


def compare_solve(cart):
    keys = "status cost iterations violation"
    plan = cart.solve({"x": 0.7}, gains=True, signals="signals.csv", tolerance=1e-3)
    options = "--gains --signals signals.csv --tolerance 1e-3 --out out.csv"
    assert_same([plan], printed(f"solve cart.toml --start x=0.7 {options}"), keys)
    assert_saves(plan.save)
    plans = cart.solve_all("starts.csv", gains=True, signals="signals.csv", tolerance=1e-3)
    assert_same(plans, printed(f"solve cart.toml --starts starts.csv {options}"), keys)
    assert_saves(plans.save)
    plans = practised(cart).with_values(effort=2).solve_all(3, seed=4)
    assert_same(plans, printed("solve both.etude --set effort=2 --draw 3 --seed 4"), keys)
    lines = printed("solve cart.toml --max-iterations 1")
    assert_same([cart.solve(max_iterations=1)], lines, f"{keys} message")
    lines = printed("solve cart.toml --time-limit 0")
    assert_same([cart.solve(time_limit=0)], lines, "status")

    Path("odd.csv").write_text("x,speed\n0.5,1\n")
    with pytest.warns(UserWarning, match="ignored its speed") as notes:
        cart.solve_all("odd.csv")
    assert run("solve cart.toml --starts odd.csv").stderr == f"{notes[0].message}\n"


def compare_simulate(cart):
    keys, command = "cost steps end", "simulate cart.toml --controls controls.csv"
    result = cart.with_values(goal=2).simulate("controls.csv", {"v": 1})
    assert_same([result], printed(f"{command} --set goal=2 --start v=1 --out out.csv"), keys)
    assert_saves(result.save)
    assert set(result["goal"]) == {2}
    results = cart.simulate_all(
        "controls.csv", starts="starts.csv", plant="plant.toml", signals="signals.csv", seed=3
    )
    lines = printed(f"{command} --starts starts.csv {PLANT} --signals signals.csv --seed 3")
    assert_same(results, lines, f"{keys} outcome")
    result = practised(cart).simulate("controls.csv")
    assert_same([result], printed("simulate both.etude --controls controls.csv"), keys)
    result = cart.with_values(gain=1e200).simulate("controls.csv")
    assert_same([result], printed(f"{command} --set gain=1e200", status=1), "message")


def compare_prepare(cart):
    flags = "--method ehgo --size 6 --seed 2 --neighbours 2 --trust 0.3 --models 2 --queries 2"
    (line,) = printed(f"prepare cart.toml program.etude --set effort=1 {flags}")
    experience = cart.with_values(effort=1).prepare(
        "python.etude", method="ehgo", size=6, seed=2, neighbours=2, trust=0.3, models=2, queries=2
    )
    assert_same([experience], [line], "method trajectories")
    assert_same_findings(experience, *printed("check program.etude"))
    assert_same(experience.solve_all(2), printed("solve program.etude --draw 2"), "status cost")


def compare_record(cart):
    logs, flags = write_log(cart)
    run("prepare cart.toml program.etude")
    (line,) = printed(f"record program.etude {flags}")
    experience = cart.prepare("python.etude")
    assert len(experience.record(logs)) == line["added"] == 3
    assert_same_findings(experience, line)
    assert_same(experience.episodes, printed("episodes program.etude"), "cost steps origin")


def compare_practice(cart):
    run("prepare cart.toml program.etude")
    experience = cart.prepare("python.etude")
    command = f"practice program.etude {PLANT} --episodes 2"
    done = experience.practice("plant.toml", 2, seed=5)
    assert_same(done, printed(f"{command} --seed 5"), "cost outcome")
    done = experience.with_values(effort=1).practice(
        "plant.toml",
        2,
        starts="starts.csv",
        signals="signals.csv",
        open_loop=True,
        max_change={"u": 0.1},
    )
    flags = (
        "--set effort=1 --starts starts.csv --signals signals.csv --open-loop --max-change u=0.1"
    )
    assert_same(done, printed(f"{command} {flags}"), "cost outcome")
    assert_same_findings(etude.load("python.etude"), *printed("check program.etude"))


def compare_episodes(cart):
    logs, _ = write_log(cart)
    for path in ("program.etude", "python.etude"):
        experience = practised(cart, path)
        experience.record(logs)
    experience.remove(0, 3)
    lines = printed("episodes program.etude --remove 0 --remove 3 --out out.csv")
    assert [it.number for it in experience.episodes] == [line["episode"] for line in lines]
    assert_same(experience.episodes, lines, "cost steps outcome origin")
    assert_saves(experience.save_episodes)


def compare_score(cart):
    logs, flags = write_log(cart)
    (line,) = printed(f"score cart.toml {flags} --ahead 0.5 --set gain=1.2 --report page.html")
    assert cart.with_values(gain=1.2).score(logs, 0.5) == line["rms"]
    assert_saves(cart.with_values(gain=1.2).score_report(logs, 0.5).save, "page.html")
    assert (
        practised(cart).score(logs, 1) == printed(f"score both.etude {flags} --ahead 1")[0]["rms"]
    )


def compare_imitate(cart):
    run(
        "solve cart.toml --starts starts.csv --signals signals.csv --set effort=0.7 --out demos.csv"
    )
    keys = "learned intervals unidentifiable blind_directions loss rms held_out_rms converged"
    command = "imitate cart.toml demos.csv --learn effort --signals signals.csv"
    options = {"learn": "effort", "signals": "signals.csv"}
    found = cart.with_values(effort=2).imitate("demos.csv", ends="fixed", **options)
    assert_same([found], printed(f"{command} --set effort=2 --ends fixed --out out.toml"), keys)
    assert_saves(found.problem.save, "out.toml")
    found = cart.imitate("demos.csv", method="sgd", steps=3, seed=1, **options)
    lines = printed(f"{command} --method sgd --steps 3 --seed 1", status=1)
    assert_same([found], lines, "learned loss converged")


def compare_mpc(cart):
    keys = "outcome cost steps iterations relaxed_steps unconverged_steps"
    runs = cart.mpc("plant.toml", 2, steps=5, seed=7, lookahead=1, signals="signals.csv")
    flags = "--episodes 2 --steps 5 --seed 7 --lookahead 1 --signals signals.csv --out out.csv"
    assert_same(runs, printed(f"mpc cart.toml {PLANT} {flags}"), keys)
    assert_saves(runs.save)
    practised(cart, "program.etude")
    runs = practised(cart, "python.etude").mpc("plant.toml", "starts.csv", adapt=True)
    assert_same(runs, printed(f"mpc program.etude {PLANT} --starts starts.csv --adapt"), keys)
    assert_same_error(lambda: cart.mpc("plant.toml", steps=0), f"mpc cart.toml {PLANT} --steps 0")


def compare_serve(cart):
    queries = [
        {"observe": {"x": 0.5, "v": 0}},
        {"observe": {"x": 0.45, "v": None}, "t": 0.3, "applied": {"u": -0.4}},
        {"observe": {"x": 0.3, "v": -0.3, "goal": [0.1, 0.2]}, "request": {"u": 5}},
        {"observe": {"x": -1, "v": 0}, "reset": True},
    ]
    stdin = "".join(json.dumps(query) + "\n" for query in queries)
    lines = printed("serve cart.toml --set gain=2 --lookahead 1 --adapt", stdin=stdin)
    with cart.with_values(gain=2).controller(lookahead=1, adapt=True) as controller:
        replies = [controller.step(query.pop("observe"), **query) for query in queries]
    assert_same(replies, lines, "controls status")
    assert replies[2].intervened is lines[2]["intervened"] is True


def compare_export(cart):
    experience = practised(cart).with_values(effort=1)
    (line,) = printed("export both.etude program --name cart --set effort=1 --lookahead 1")
    assert experience.export("python", name="cart", lookahead=1) == line["memory_bytes"]

    def files(folder):
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        return {path.relative_to(folder): path.read_text() for path in paths}

    assert files("python") == files("program")
    # What is learned moves no safe control.
    (safe,) = printed("check both.etude")[0]["safe"].values()
    assert not math.isclose(safe, experience.learned.controller().safe["u"], rel_tol=0.1)
    assert any(repr(safe) in text for text in files("program").values())


COMPARISONS = {
    name.removeprefix("compare_"): compare
    for name, compare in list(globals().items())
    if name.startswith("compare_")
}


def test_every_command_is_compared():
    listing = run("--help").stdout.lower().partition("subcommands:")[2]
    commands = set(re.findall(r"^  (\S+)", listing, re.MULTILINE))
    assert commands - {"completion"} == set(COMPARISONS)  # which only a shell needs


@pytest.mark.parametrize("command", COMPARISONS)
def test_python_gives_what_the_program_gives(command):
    for name, text in FILES.items():
        Path(name).write_text(text)
    COMPARISONS[command](etude.load("cart.toml"))
