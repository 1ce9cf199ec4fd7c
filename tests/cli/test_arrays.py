"""Arrays in problem files, flags, CSV files and JSON lines."""

import csv
import json
import sys
import tomllib
from pathlib import Path

import pytest

DRONE = """
[model]
states = ["p[3]", "v[3]"]
controls = ["f[3]"]
[parameters]
drag = { value = [0.1, 0.1, 0.3], range = [0, 1] }
posts = [[2, 0.2], [4, -0.3]]
[signals]
goal = [6, 0, 1]
[define]
miss = "p - goal"
[dynamics]
p = "v"
v = "f / 2 - diag(drag) @ v - [0, 0, 9.81]"
[horizon]
steps = 20
duration = 4.0
[cost.running]
effort = { term = "sumsq(f - [0, 0, 19.62])", weight = 0.1 }
track = "sumsq(miss)"
[bounds]
f = [[-10, -10, 0], [10, 10, 40]]
"p[2]" = [0, inf]
[constraints.path]
clear = "(p[0] - posts[:, 0])^2 + (p[1] - posts[:, 1])^2 >= 0.25"
speed = "-1 <= v[0] <= 2"
[guess]
f = [0, 0, 19.62]
[starts]
p = "[0, 0, 1]"
"""

SCALAR_DRONE = """
[model]
states = ["x", "y", "z", "u", "v", "w"]
controls = ["a", "b", "c"]
[dynamics]
x = "u"
y = "v"
z = "w"
u = "a / 2 - 0.1 * u"
v = "b / 2 - 0.1 * v"
w = "c / 2 - 0.3 * w - 9.81"
[horizon]
steps = 20
duration = 4.0
[cost.running]
effort = { term = "a^2 + b^2 + (c - 19.62)^2", weight = 0.1 }
track = "(x - 6)^2 + y^2 + (z - 1)^2"
[bounds]
a = [-10, 10]
b = [-10, 10]
c = [0, 40]
z = [0, inf]
[constraints.path]
first = "(x - 2)^2 + (y - 0.2)^2 >= 0.25"
second = "(x - 4)^2 + (y + 0.3)^2 >= 0.25"
slow = "u >= -1"
fast = "u <= 2"
[guess]
c = 19.62
[starts]
z = 1
"""


@pytest.fixture(autouse=True)
def drone(etude):
    Path("drone.toml").write_text(DRONE)


def extended(text, name="more.toml"):
    Path(name).write_text('extends = "drone.toml"\n' + text)
    return name


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_the_linear_quadrotor_reaches_its_known_costs(etude):
    file = "examples/classics/quadrotor_linear.toml"
    assert etude.json("solve", file)[0]["cost"] == pytest.approx(458.65194, rel=1e-6)
    run = etude.json("mpc", file, "--plant", file, "--steps", 50, "--budget", 10)[0]
    assert run["cost"] == pytest.approx(539.8886, rel=1e-4)


def test_arrays_give_the_plan_of_the_same_problem_in_scalars(etude):
    Path("scalar.toml").write_text(SCALAR_DRONE)
    cost = etude.json("solve", "drone.toml", "--out", "plan.csv")[0]["cost"]
    assert cost == pytest.approx(etude.json("solve", "scalar.toml")[0]["cost"], rel=1e-7)
    assert list(rows_of("plan.csv")[0])[:5] == ["t", "p[0]", "p[1]", "p[2]", "v[0]"]
    assert etude.json("simulate", "drone.toml", "--controls", "plan.csv")[0][
        "cost"
    ] == pytest.approx(cost, rel=1e-6)
    checked = etude.json("check", "drone.toml")[0]
    assert checked["constraints"] == ["clear[0]", "clear[1]", "speed.low", "speed.high"]
    printed = etude("check", "drone.toml").out
    assert "p[0:3], v[0:3]" in printed
    assert "drag[0:3] = [0.1, 0.1, 0.3]" in printed


def test_flags_take_arrays_and_elements(etude):
    flags = ["--start", "p=[0, 1, 2],v=0.5,v[-1]=0", "--set", "goal[:2]=[5,1],posts[0,1]=3"]
    etude("solve", "drone.toml", *flags, "--out", "plan.csv")
    first = [float(cell) for name, cell in rows_of("plan.csv")[0].items() if name[0] in "pvg"]
    assert first == [0, 1, 2, 0.5, 0.5, 0, 5, 1, 1]
    values = etude.json("check", "drone.toml", "--set", "drag=0.5,posts[1]=[7,8]")[0]["parameters"]
    assert list(values.values()) == [0.5, 0.5, 0.5, 2, 0.2, 7, 8]
    for flag, text, message in [
        ("--start", "p=[1,2]", "'p' must have the shape (3,), but has the shape (2,)"),
        ("--set", "drag[3]=1", "the index 3 is out of range"),
        ("--set", "drg=1", "did you mean 'drag'?"),
        ("--set", "drg=[1,2,3]", "unknown array 'drg'; did you mean 'drag'?"),
    ]:
        assert message in etude("solve", "drone.toml", flag, text, status=2).err


def test_a_title_may_have_an_index_and_a_unit(etude):
    Path("starts.csv").write_text("p[1] [mm],p[2][cm],v[0]\n500,200,1\n")
    file = extended('[units]\np = "m"\nv = ["m/s", "m/s", "m/s"]')
    etude("solve", file, "--starts", "starts.csv", "--out", "plan.csv")
    first = rows_of("plan.csv")[0]
    assert [float(first[name]) for name in ("p[1]", "p[2]", "v[0]")] == [0.5, 2, 1]


def test_serve_takes_whole_arrays_or_elements(etude):
    whole = {"p": [0, 0, 1], "v": [0, 0, 0], "goal": [[0, 0, 1], [0, 0, 2]]}
    each = {f"{name}[{i}]": whole[name][i] for name in "pv" for i in range(3)}
    each |= {"goal[0]": [0, 0], "goal[1]": [0, 0], "goal[2]": [1, 2]}
    replies = []
    for observed in (whole, each):
        with etude.serving("drone.toml", "--budget", 10) as step:
            replies.append(step(observe=observed, applied={"f": [0, 0, 19.62]})["controls"])
            error = step(observe={**observed, "v": [0, 0]})["error"]
            assert error == "observe.v: must have the shape (3,), but has the shape (2,)"
    assert replies[0] == replies[1]
    assert replies[0]["f[2]"] > 20


def test_a_process_may_answer_with_whole_arrays(etude):
    Path("still.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    asked = json.loads(line)\n"
        "    assert 'f[2]' in asked.get('controls', ['f[2]'])\n"
        "    seen = {'p': [1, 2, 3], 'v': [0, 0, 0], 'goal': [1, 2, 3]}\n"
        "    print(json.dumps({'observe': seen}), flush=True)\n"
    )
    command = f"{sys.executable} still.py"
    etude("mpc", "drone.toml", "--plant-command", command, "--steps", 2, "--out", "run.csv")
    assert float(rows_of("run.csv")[1]["p[2]"]) == 3


def test_imitation_learns_an_array_and_writes_it_as_one(etude):
    truth = ["--set", "drag=[0.4,0.2,0.6]", "--start", "p=[0,3,2],goal=[1,1,0.5]"]
    etude("solve", "drone.toml", *truth, "--out", "shown.csv")
    etude("imitate", "drone.toml", "shown.csv", "--learn", "drag,effort", "--out", "learned.toml")
    learned, given = tomllib.loads(Path("learned.toml").read_text()), tomllib.loads(DRONE)
    assert learned["parameters"]["drag"]["value"] == pytest.approx([0.4, 0.2, 0.6], abs=1e-3)
    assert learned["parameters"]["drag"]["range"] == [0, 1]
    assert learned["cost"]["running"]["effort"]["term"] == "sumsq(f - [0, 0, 19.62])"
    for table in ("dynamics", "define", "bounds", "constraints", "guess", "starts", "signals"):
        assert learned[table] == given[table]


def test_experience_and_reports_keep_the_written_form(etude):
    plant = extended('[parameters]\n"drag[0]" = 0.5', "plant.toml")
    etude("prepare", "drone.toml", "drone.etude")
    etude("practice", "drone.etude", "--plant", plant, "--episodes", 1)
    fitted = etude.json("check", "drone.etude")[0]["parameters"]
    assert fitted["drag[0]"] == pytest.approx(0.5, abs=0.01)
    assert b"diag(drag) @ v" in Path("drone.etude").read_bytes()
    etude("check", "drone.toml", "--report", "page.html")
    assert "diag(drag) @ v" in Path("page.html").read_text()


def test_a_thousand_posts_are_a_thousand_constraints(etude):
    posts = [[i, i % 7 + 1] for i in range(1000)]
    checked = etude.json("check", extended(f"[parameters]\nposts = {json.dumps(posts)}"))[0]
    assert checked["constraints"][999:] == ["clear[999]", "speed.low", "speed.high"]


def test_a_dense_linear_model_is_held_by_the_controls_that_balance_it(etude):
    size = 30
    matrix = [[(i * j % 7 + 1) / 10 - 20 * (i == j) for j in range(size)] for i in range(size)]
    Path("dense.toml").write_text(f"""
        [model]
        states = ["x[{size}]"]
        controls = ["u[{size}]"]
        [parameters]
        A = {matrix}
        [dynamics]
        x = "A @ x + u"
        [horizon]
        steps = 2
        duration = 0.1
        [starts]
        x = 1
        """)
    safe = etude.json("check", "dense.toml")[0]["safe"]
    assert list(safe.values()) == pytest.approx([-sum(row) for row in matrix])


def test_names_of_the_user_win_over_new_functions(etude):
    Path("names.toml").write_text("""
        [model]
        states = ["start"]
        controls = ["dot"]
        integrator = "discrete"
        [parameters]
        sum = 100
        [tables]
        norm = { over = [0, 1], values = [20, 20] }
        floor = { over = [0, 1], values = [3, 3] }
        [dynamics]
        start = "sum + norm(dot) + floor(0.5) + sum([0.25, 0.25])"
        [horizon]
        steps = 1
        duration = 1
        [cost.terminal]
        end = "start"
        """)
    assert etude.json("solve", "names.toml")[0]["cost"] == pytest.approx(123.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[dynamics]\np = "v + [1, 2]"', "dynamics.p: the shapes (3,) and (2,) do not broadcast"),
        ('[dynamics]\np = "v[:2]"', "p: must have the shape (3,), but has the shape (2,)"),
        ('[dynamics]\np = "posts @ v"', "shapes (2, 2) and (3,), in 'posts @ v'"),
        ('[dynamics]\np = "drg * v"', "dynamics.p: unknown name 'drg'; did you mean 'drag'?"),
        ('[dynamics]\np = "v[3]"', "the index 3 is out of range: it runs from 0 to 2 here"),
        ('[dynamics]\np = "v[t]"', "must be a number, not 't'"),
        ('[dynamics]\np = "v[0.5]"', "must be a whole number, not 0.5"),
        ('[dynamics]\np = "v[0, 0]"', "too many indices for the shape (3,)"),
        ('[dynamics]\np = "sin(v, axis=0)"', "sin() takes 1 argument"),
        ('[cost.running]\na = "nrom(v)"', "unknown function 'nrom'; did you mean 'norm'?"),
        ('[cost.running]\na = "v^2"', "has the shape (3,); add the elements with sum()"),
        ('[define]\na = "[a, 1]"', "define.a: the definitions form a cycle: a -> a"),
        ('[define]\np = "1"', "define.p: 'p' is a state already"),
        ("[parameters]\na = [[1, 2], [3]]", "one shape, not (2,) and (1,)"),
        ("[starts]\np = [0, 0, 1]", "must be [low, high], not a list of 3"),
        ('[bounds]\n"v[-1]" = [0, 1]\n"v[2]" = [0, 2]', "'v[2]' is given twice"),
        ('[model]\nstates = ["p[0]"]', "'p[0]' declares no array"),
        ('[model]\nstates = ["p[1000,1000]"]', "has over 250000 elements"),
        ('[parameters]\n"a[400,400]" = 1\n[define]\nb = "a @ a"', "over 4000000 operations"),
    ],
)
def test_a_fault_names_its_place_and_its_cause(etude, text, message):
    error = etude("check", extended(text), status=2).err
    assert f"more.toml:{text.count(chr(10)) + 2}: " in error
    assert message in error
