"""`[robot]`: what a URDF may hold, its errors, and the problems and files made from it."""

import csv
import json
import re
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

CASES = Path(__file__).resolve().parents[1] / "cases" / "robots"
GANTRY = (CASES / "gantry.urdf").read_text()
REACH = "examples/robots/reach.toml"
STEP = "[model]\nintegrator = 'euler'\n[horizon]\nsteps = 1\ndt = 0.01\n"


def write(table="", rest=STEP, urdf=GANTRY):
    Path("robot.urdf").write_text(urdf)
    Path("robot.toml").write_text(f"[robot]\nurdf = 'robot.urdf'\n{table}\n{rest}")
    return "robot.toml"


def columns(path, array):
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    names = [name for name in rows[0] if name == array or name.startswith(array + "[")]
    return np.array([[float(row[name] or "nan") for name in names] for row in rows])


def value_of(etude, table, formula, start, *flags):
    """At the start, without torques."""
    problem = write(table, f'{STEP}[outputs]\ny = "{formula}"\n')
    names = etude.json("check", problem)[0]["controls"]
    zeros = ",0" * len(names)
    Path("log.csv").write_text(f"t,{','.join(names)}\n0{zeros}\n0.01{zeros}\n")
    etude(
        "simulate", problem, "--controls", "log.csv", "--start", start, "--out", "run.csv", *flags
    )
    return columns("run.csv", "y")[0]


def stored_problem(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT * FROM about").fetchone()[0]


def test_a_urdf_declares_joints_and_their_limits(etude):
    rest = f"{STEP}[cost.running]\npush = 'sumsq(tau - 100)'\n[bounds]\n'tau[3]' = [0, 0.001]\n"
    about = etude.json("check", write(rest=rest))[0]
    assert about["joints"] == ["rail", "slew", "tilt", "finger_a"]
    assert about["states"] == [f"{name}[{i}]" for name in "qv" for i in range(4)]
    assert etude.json("solve", write(rest=rest + "v = [-inf, inf]"), "--out", "plan.csv")
    assert_allclose(columns("plan.csv", "tau")[0], [50, 100, 100, 0.001], rtol=1e-3)
    assert_allclose(columns("plan.csv", "q")[0], [0.6, 0, 0, 0])  # the rail's limits leave out 0


def test_a_locked_joint_takes_its_follower_along(etude):
    free = value_of(etude, "", "position('tip')", "q=[0.3,0.2,0.1,0.4]")
    locked = value_of(etude, "locked = { finger_a = 0.4 }", "position('tip')", "q=[0.3,0.2,0.1]")
    assert_allclose(locked, free, atol=1e-12)


def test_friction_may_be_the_urdfs_own(etude):
    start = "q=[0.3,0.2,0.1,0.4],v=1"
    own = value_of(etude, "viscous = 'urdf'\ndry = 'urdf'", "acceleration()", start)
    table = "viscous = [1.5, 0, 0, 0]\ndry = 0"
    assert_allclose(value_of(etude, table, "acceleration()", start, "--set", "dry[0]=0.25"), own)


def test_a_change_of_density_scales_a_links_weight(etude):
    start = "q=[0.3,0.2,0.1,0.4]"
    given = value_of(etude, "", "gravity_torque()", start)
    table = "inertia = [0.5, 0, 0, 0, 0.1, 0.2, 0.3, 0.1, 0.2, 0.3]"
    assert_allclose(value_of(etude, table, "gravity_torque()", start), np.exp(0.5) * given)


def test_clearances_agree_with_a_search(etude):
    table = """
    capsules.boom = { frame = "boom", to = "left", radius = 0.03 }
    capsules.post = { frame = "world", from = [0.5, 0.1, 0], to = [0.6, 0.5, 2], radius = 0.1 }
    spheres.nail = { frame = "tip", radius = 0.02 }
    """
    formula = (
        "[position('boom'), position('left'), position('nail'), clearance(),"
        " clearance([1, 0, 1]), clearance([0, 0, 0.5], [1, 1, 0.7])]"
    )
    share = np.linspace(0, 1, 1001)[:, None]

    def gap(a, b):
        first, second = (np.multiply(1 - share, it[0]) + share * it[1] for it in (a, b))
        return np.linalg.norm(first[:, None] - second, axis=2).min() - a[2] - b[2]

    for start in ("q=[0.3,0.2,0.1,0.4]", "q=[0.9,2.5,-0.8,0]"):
        root, knuckle, tip, own, point, bar = value_of(etude, table, formula, start).reshape(6, 3)
        nail, boom, post = (
            (tip, tip, 0.02),
            (root, knuckle, 0.03),
            ([0.5, 0.1, 0], [0.6, 0.5, 2], 0.1),
        )
        assert_allclose(own, [gap(nail, boom), gap(nail, post), gap(boom, post)], atol=2e-5)
        for found, other in (
            (point, ([1, 0, 1], [1, 0, 1], 0)),
            (bar, ([0, 0, 0.5], [1, 1, 0.7], 0)),
        ):
            assert_allclose(found, [gap(it, other) for it in (nail, boom, post)], atol=2e-5)


LOOP = '<joint name="back" type="fixed"><parent link="tip"/><child link="boom"/></joint><gazebo>'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<link name="tip"/>', '<xacro:hand side="left"/>', r"line 37: 'xacro:hand' is xacro"),
        ('value="1.2"', 'value="${mass}"', r"'\${mass}' is xacro"),
        ("<gazebo>", LOOP, "joint 'back' makes a closed loop at link 'boom'"),
        ('value="1.2"', 'value="-1.2"', "link 'boom' has an impossible inertia: a negative mass"),
        ('izz="0.021"', 'izz="0.21"', "link 'boom' has an impossible inertia.*passes the sum"),
        ('ixz="0.001"', 'ixz="0.1"', "link 'boom' has an impossible inertia.*is negative"),
        ('value="1.2"', 'value="heavy"', "not a valid URDF.*heavy.*boom"),
        ('joint="finger_a"', 'joint="thumb"', "'finger_b' mimics 'thumb', which is no joint"),
        ('joint="finger_a"', 'joint="finger_b"', "form a cycle"),
        ('name="end" type="fixed"', 'name="end" type="continuous"', "joint 'end' moves no mass"),
        ('type="continuous"', 'type="planar"', "joint 'slew' is planar"),
        ('xyz="0 0 -1"', 'xyz="0 0 0"', "joint 'slew' has an axis of 0 0 0"),
        ("</robot>", "", "not valid XML"),
    ],
)
def test_a_bad_urdf_is_refused_with_its_cause(etude, old, new, message):
    error = etude("check", write(urdf=GANTRY.replace(old, new)), status=2).err
    assert re.search(rf"robot.toml:2: robot.urdf: robot.urdf: .*{message}", error), error


@pytest.mark.parametrize(
    ("table", "formula", "message"),
    [
        ("locked = ['rial']", "0", "robot.locked: unknown joint 'rial'; did you mean 'rail'"),
        ("armatur = 1", "0", "unknown key 'armatur'; did you mean 'armature'"),
        ("armature = [1, 2]", "0", "robot.armature: must have the shape (4,)"),
        ("dry = -1", "0", "robot.dry: cannot be negative"),
        ("friction = 1", "0", "a joint's is 'viscous' or 'dry'"),
        ("payload = { frame = 'world', value = 1 }", "0", "the frame 'world' does not move"),
        ("", "position('tipp')", "unknown frame 'tipp'; did you mean 'tip'"),
        ("", "postion('tip')", "unknown function 'postion'; did you mean 'position'"),
        ("", "position(q)", "position() takes a frame's name, in quotes"),
        ("", "com('tip')", "com() takes nothing"),
        ("", "force('tip')", "unknown contact 'tip'"),
        ("", "clearance('tip', [0, 0, 0])", "has no spheres or capsules"),
    ],
)
def test_a_bad_entry_is_refused_with_its_place(etude, table, formula, message):
    problem = write(table, f'{STEP}[define]\ny = "{formula}"\n')
    assert message in etude("check", problem, status=2).err


def test_a_files_own_names_win_and_its_states_follow(etude):
    rest = """
    [model]
    states = ["current[4]"]
    controls = ["volts[4]"]
    [tables]
    position = { over = [0, 1], values = [0, 2] }
    [dynamics]
    current = "volts - current * position(t)"
    [horizon]
    steps = 2
    dt = 0.01
    """
    about = etude.json("check", write("torque = '2 * current'", rest))[0]
    assert about["states"][8:] == [f"current[{i}]" for i in range(4)]
    assert about["controls"][4] == "volts[0]"


def test_a_plan_keeps_clear_and_is_played_in_3d(etude):
    Path("seen.toml").write_text(
        f"extends = '{REACH}'\n[outputs]\ngaps = 'clearance(ball)'\ntool = \"position('tool')\""
    )
    (line,) = etude.json("solve", "seen.toml", "--out", "plan.csv", "--report", "plan.html")
    assert line["status"] == "converged"
    assert columns("plan.csv", "gaps").min() == pytest.approx(0.1, abs=2e-3)
    tool = columns("plan.csv", "tool")
    assert_allclose(tool[-1], [0.35, 0.4, 0.25], atol=1e-3)
    page = Path("plan.html").read_text()
    figure = json.loads(re.search(r'id="path".*?application/json">(.*?)</script>', page)[1])
    links = figure["frames"][-1]["data"][0]
    assert links["type"] == "scatter3d"
    assert_allclose([links[axis][-2] for axis in "xyz"], tool[-1], atol=1e-6)


def test_gains_are_the_plans_own_derivatives(etude):
    """They need every second derivative: of the dynamics, and of the frames in the cost."""
    Path("free.toml").write_text(
        f"extends = '{REACH}'\nmodel.substeps = 1\nhorizon = {{ steps = 10, duration = 0.5 }}\n"
        "constraints.path.clear = '1 >= 0'\nbounds.v = [-inf, inf]\nbounds.tau = [-inf, inf]"
    )
    torques = []
    for angle in (0.499, 0.501):
        start = f"q=[0.3,{angle},1.4,1]"
        etude(
            "solve",
            "free.toml",
            "--set",
            "reach=10",
            "--start",
            start,
            "--gains",
            "--out",
            "plan.csv",
        )
        torques.append(columns("plan.csv", "tau")[0])
    gains = [columns("plan.csv", f"gain_tau[{i}]_q")[0, 1] for i in range(4)]
    assert_allclose(gains, (torques[1] - torques[0]) / 0.002, rtol=5e-3, atol=2e-3)


def test_a_contact_holds_its_frame_within_its_cone(etude):
    rest = """
    [model]
    integrator = "semi_implicit"
    [outputs]
    push = "force('tip')"
    slip = "velocity('tip')"
    [horizon]
    steps = 10
    dt = 0.01
    [cost.running]
    lean = "sumsq(force('tip') - [4, 0, 3])"
    effort = { term = "sumsq(tau)", weight = 1e-6 }
    calm = "sumsq(v)"
    [bounds]
    tau = [-inf, inf]
    """
    problem = write("armature = 0.01\ncontacts = { tip = 'down' }\nfriction = 0.5", rest)
    etude("solve", problem, "--out", "plan.csv")
    assert_allclose(columns("plan.csv", "push")[:-1], [[2, 0, 4]] * 10, atol=0.01)
    assert np.abs(columns("plan.csv", "slip")).max() < 1e-4
    etude("solve", problem, "--set", "down=0", "--out", "plan.csv")
    assert not columns("plan.csv", "push")[:-1].any()


def test_experience_stands_alone_in_the_users_own_form(etude):
    shutil.copytree("examples/robots", "own")
    cost = etude.json("solve", "own/reach.toml", "--set", "armature[1]=0.2")[0]["cost"]
    etude("prepare", "own/reach.toml", "arm.etude", "--size", 0, "--set", "armature[1]=0.2")
    shutil.rmtree("own")
    assert etude.json("solve", "arm.etude")[0]["cost"] == pytest.approx(cost, rel=1e-6)
    stored = tomllib.loads(stored_problem("arm.etude"))
    assert stored["cost"]["terminal"]["reach"]["term"] == "sumsq(position('tool') - goal)"
    assert stored["parameters"]["armature"] == [0.05, 0.2, 0.05, 0.05]
    assert not {"dynamics", "bounds", "define"} & set(stored)
    assert "mesh" not in stored["robot"]["urdf"]


def test_a_controller_keeps_a_legged_robot_on_its_foot(etude):
    """It needs its cones to be without margins, and no way to stop."""
    rest = """
    [model]
    integrator = "semi_implicit"
    [horizon]
    steps = 10
    dt = 0.01
    receding = true
    [cost.running]
    stay = "sumsq(q - [0, 0.3, -0.6, 0.3]) + 0.01 * sumsq(v)"
    effort = { term = "sumsq(tau)", weight = 1e-4 }
    [noise.measurement]
    v = 0.01
    [starts]
    base_quat = "[0, 1, 0, 0]"
    q = "[0, 0.3, -0.6, 0.3]"
    """
    table = "floating = true\narmature = 0.05\ncontacts = { tool = 1 }"
    problem = write(table, rest, Path("examples/robots/arm.urdf").read_text())
    (line,) = etude.json("mpc", problem, "--plant", problem, "--steps", 10)
    assert (line["outcome"], line["relaxed_steps"], line["unconverged_steps"]) == ("finished", 0, 0)
