"""Demonstrations that the declared cost does not explain."""

import csv
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

AGENT = "examples/problems/moving_agent.toml"
STEPS = 50
PEN = f'extends = "examples/problems/stroke.toml"\n[horizon]\nsteps = {STEPS}\nduration = 1\n'


def read(path):
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


def write(path, episodes):
    """Each episode is a dict of columns."""
    lines = [",".join(["episode", *(f'"{name}"' for name in episodes[0])])]
    for i, columns in enumerate(episodes):
        lines += [",".join(map(str, [i, *row])) for row in zip(*columns.values(), strict=True)]
    Path(path).write_text("\n".join(lines).replace("nan", "") + "\n")


def loop(random=None, steps=STEPS):
    """A loop from (0, 0) to (1, 0). With `random`, as a person would draw it."""
    s = np.linspace(0, 1, steps + 1)
    late, wide, tall = (0, 0, 0) if random is None else random.normal(0, [0.02, 0.02, 0.02])
    s = s + late * np.sin(np.pi * s)
    s = s**2 * (3 - 2 * s)
    turn = 2 * np.pi * s
    return np.column_stack([s + (0.4 + wide) * np.sin(turn), (0.3 + tall) * (1 - np.cos(turn))])


def draw(count, lengths=(STEPS,), names=("x", "y")):
    random = np.random.default_rng(0)
    strokes = [loop(random, lengths[i % len(lengths)]) for i in range(count)]
    times = [{"t": np.arange(len(stroke)) / STEPS} for stroke in strokes]
    named = [dict(zip(names, stroke.T, strict=True)) for stroke in strokes]
    write("drawn.csv", [time | columns for time, columns in zip(times, named, strict=True)])
    Path("pen.toml").write_text(PEN)


def planned(etude, text="", *flags, names=("x", "y")):
    Path("task.toml").write_text(f'extends = "learned.toml"\n{text}')
    etude("solve", "task.toml", "--out", "plan.csv", *flags)
    return np.column_stack([read("plan.csv")[name] for name in names])


def distance(path, other):
    return np.linalg.norm(path - other, axis=1).mean()


@pytest.fixture
def learned(etude):
    draw(8)
    flags = ["--out", "learned.toml", "--report", "page.html"]
    return etude("imitate", "pen.toml", "drawn.csv", "--json", *flags)


def test_a_shape_that_the_cost_lacks_is_learned_and_reported(etude, learned):
    (result,) = learned.lines
    assert result["incomplete"]
    assert result["term"]["gain"] > 0.8
    assert min(result["learned"].values()) > 0
    assert "more than noise" in learned.err
    assert "added the term 'learned', a force on x and y" in learned.err
    assert distance(planned(etude), loop()) < 0.02
    page = Path("page.html").read_text()
    assert "Learned term" in page
    assert "95% band" in page


@pytest.mark.usefixtures("learned")
def test_the_skill_obeys_a_new_goal_a_post_and_a_limit_under_solve_and_mpc(etude):
    wanted = loop() + np.linspace(0, 1, STEPS + 1)[:, None] * [0.2, -0.3]
    post = wanted[STEPS // 2] + 0.02
    task = f"""
        signals = {{ goal_x = 1.2, goal_y = -0.3 }}
        bounds.vy = [-2.2, 2.2]
        constraints.path.post = "(x - {post[0]})^2 + (y - {post[1]})^2 >= 0.08^2"
    """
    path = planned(etude, task)
    etude("mpc", "task.toml", "--plant", "task.toml", "--out", "run.csv")
    run = read("run.csv")
    assert abs(run["vy"]).max() == pytest.approx(2.2, abs=1e-3)
    for each in (path, np.column_stack([run["x"], run["y"]])):
        assert each[-1] == pytest.approx([1.2, -0.3], abs=1e-3)
        assert np.linalg.norm(each - post, axis=1).min() > 0.08 - 1e-4
        assert distance(each, wanted) < 0.08


def test_the_band_of_a_plan_holds_most_of_new_strokes(etude, learned):
    assert learned.lines[0]["spread"]["timing"] == pytest.approx(0.02 / 2**0.5, rel=0.5)
    path, band = np.hsplit(planned(etude, names=("x", "y", "x_band", "y_band")), 2)
    random = np.random.default_rng(1)
    inside = [abs(loop(random) - path) <= band for _ in range(200)]
    assert 0.85 < np.mean(inside) < 0.995


def test_strokes_of_different_durations_teach_one_shape(etude):
    draw(9, lengths=(35, 50, 70))
    etude("imitate", "pen.toml", "drawn.csv", "--out", "learned.toml")
    slower = planned(etude, "horizon = { steps = 60, duration = 1.2 }")
    assert distance(slower, loop(steps=60)) < 0.03


def test_a_file_with_arrays_gets_a_term_and_a_band(etude):
    names = ("p[0]", "p[1]")
    draw(5, names=names)
    Path("pen.toml").write_text(f"""
        model = {{ states = ["p[2]", "v[2]"], controls = ["a[2]"] }}
        dynamics = {{ p = "v", v = "a" }}
        horizon = {{ steps = {STEPS}, duration = 1 }}
        cost.running = {{ effort = "sumsq(a)", speed = "sumsq(v)" }}
        constraints.terminal.arrive = "p == [1, 0]"
    """)
    (result,) = etude.json("imitate", "pen.toml", "drawn.csv", "--out", "learned.toml")
    assert result["spread"]["outputs"] == ["p_0_band", "p_1_band"]
    assert "sumsq(a)" in Path("learned.toml").read_text()
    assert distance(planned(etude, names=names), loop()) < 0.03


@pytest.mark.parametrize(("count", "flags"), [(6, ["--learn", "effort,speed"]), (1, [])])
def test_without_a_term_the_cost_still_has_a_minimum(etude, count, flags):
    draw(count)
    (result,) = etude.json("imitate", "pen.toml", "drawn.csv", "--out", "learned.toml", *flags)
    assert result["incomplete"]
    assert "term" not in result
    assert min(result["learned"].values()) > 0
    assert distance(planned(etude, "horizon = { steps = 200, duration = 4 }")[::4], loop()) < 0.5


def test_a_cost_that_falls_without_end_does_not_pass_for_a_fit(etude):
    """Under such a cost, solves that set out from the strokes get nowhere, and so match them."""
    draw(6)
    Path("pen.toml").write_text(f"""
        model = {{ states = ["x", "y", "heading"], controls = ["v", "w"] }}
        dynamics = {{ x = "v * cos(heading)", y = "v * sin(heading)", heading = "w" }}
        horizon = {{ steps = {STEPS}, duration = 1 }}
        cost.running = {{ speed = "v^2", turn = {{ term = "w^2", weight = 0.01 }} }}
        constraints.terminal = {{ east = "x == 1", north = "y == 0" }}
        guess.v = 1
    """)
    (result,) = etude.json("imitate", "pen.toml", "drawn.csv", "--out", "learned.toml")
    assert result["incomplete"]
    assert min(result["learned"].values()) > 0
    assert planned(etude)[-1] == pytest.approx([1, 0], abs=1e-5)


def test_a_file_whose_own_cost_has_no_minimum_is_mended(etude):
    draw(6)
    etude("imitate", "pen.toml", "drawn.csv", "--set", "effort=-1", "--out", "learned.toml")
    assert distance(planned(etude), loop()) < 0.03


def test_a_stroke_of_another_shape_is_left_out(etude):
    draw(8)
    table = read("drawn.csv")
    table["y"][table["episode"] == 2] *= -1
    write("drawn.csv", [{n: table[n][table["episode"] == i] for n in "txy"} for i in range(8)])
    (result,) = etude.json("imitate", "pen.toml", "drawn.csv", "--out", "learned.toml")
    assert [each["demonstration"] for each in result["left_out"]] == [2]
    assert distance(planned(etude), loop()) < 0.02


def test_wandering_that_nothing_predicts_leaves_the_file_as_it_was(etude):
    """Each walker's error is the opposite of another's, so any fit to the rest is misled."""
    Path("pen.toml").write_text(PEN + "[starts]\nvx = [0, 2]\nvy = [0, 2]\n")
    etude("solve", "pen.toml", "--out", "plan.csv")
    plan = {name: read("plan.csv")[name] for name in ("t", "x", "y", "vx", "vy")}
    plan["vx"][1:] = plan["vy"][1:] = np.nan
    sway = np.sin(np.pi * plan["t"]) ** 2
    write("drawn.csv", [plan | {"y": plan["y"] + size * sway} for size in (0.03, -0.03) * 2])
    done = etude("imitate", "pen.toml", "drawn.csv", "--json")
    assert done.lines[0]["learned"] == {"effort": 1, "speed": 1}
    assert done.lines[0]["kept"]
    assert "term" not in done.lines[0]
    assert "the file's values are kept" in done.err


def agents(etude, text, count=12):
    """Noisy plans of the moving agent, with other entries in its file."""
    Path("true.toml").write_text(f'extends = "{AGENT}"\n{text}')
    etude("solve", "true.toml", "--draw", count, "--out", "plans.csv")
    table, random = read("plans.csv"), np.random.default_rng(0)
    for name in ("x", "y", "vx", "vy", "ax", "ay"):
        table[name] += random.normal(0, 0.01, len(table[name]))
    episode = table.pop("episode")
    write("drawn.csv", [{n: c[episode == i] for n, c in table.items()} for i in range(count)])


def test_a_term_left_out_is_reported_and_the_intervals_hold_the_truth(etude):
    agents(etude, "")
    Path("lacking.toml").write_text(re.sub(r"\nhazard = .*", "", Path(AGENT).read_text()))
    done = etude("imitate", "lacking.toml", "drawn.csv", "--learn", "target,speed", "--json")
    assert "incomplete" in done.err
    for name, truth in {"target": 10, "speed": 0}.items():
        low, high = done.lines[0]["intervals"][name]
        assert low < truth < high


def test_noise_alone_is_not_called_incomplete(etude):
    agents(etude, "")
    done = etude("imitate", AGENT, "drawn.csv", "--json")
    assert not done.lines[0]["incomplete"]
    assert done.err == ""


def test_rough_ground_is_learned_from_walkers_who_go_round_it(etude):
    ground = '"(vx^2 + vy^2) * (1 + 3 * exp(-((x - 0.5)^2 + (y - 0.1)^2) / 0.08))"'
    pen = """
        extends = "examples/problems/stroke.toml"
        horizon = { steps = 20, duration = 1 }
        cost.running.effort = { term = "ax^2 + ay^2", weight = 0.02 }
        starts = { y = [-0.5, 0.5], vx = [0.5, 1.5], vy = [-0.5, 0.5], goal_y = [-0.5, 0.5] }
    """
    Path("pen.toml").write_text(pen)
    Path("true.toml").write_text(f'extends = "pen.toml"\ncost.running.speed = {ground}')
    etude("solve", "true.toml", "--draw", 30, "--out", "drawn.csv")
    flags = ["--out", "learned.toml", "--report", "page.html"]
    (result,) = etude.json("imitate", "pen.toml", "drawn.csv", *flags)
    assert result["term"]["form"] == "a factor on 'speed' that varies with x and y"
    assert "heatmap" in Path("page.html").read_text().rpartition("Learned term")[2]
    assert set(tomllib.loads(Path("learned.toml").read_text())["cost"]["running"]) == {
        "effort",
        "speed",
        "learned",
    }
    paths = {}
    for name in ("true", "pen", "learned"):
        etude("solve", f"{name}.toml", "--draw", 10, "--seed", 5, "--out", "plan.csv")
        paths[name] = np.column_stack([read("plan.csv")[axis] for axis in "xy"])
    assert distance(paths["learned"], paths["true"]) < 0.2 * distance(paths["pen"], paths["true"])
