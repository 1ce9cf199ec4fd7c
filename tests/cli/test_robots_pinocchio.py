"""Every quantity of a `[robot]`, against Pinocchio."""

import csv
import importlib.metadata
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

DT = 0.125
WORLD = pin.LOCAL_WORLD_ALIGNED
FEET = ["FL_foot", "FR_foot", "RL_foot", "RR_foot"]


def urdf_named(name):
    if name == "gantry":
        return Path("cases/robots/gantry.urdf")
    files = importlib.metadata.files("example-robot-data")
    return next(file.locate() for file in files if file.name == f"{name}.urdf")


class Reference:
    """Pinocchio's model, in which a joint that mimics is free, and is then tied to its leader."""

    def __init__(self, path, floating, joints):
        root = [pin.JointModelFreeFlyer()] if floating else []
        text = path.read_text().strip().replace("-- with", "with").replace('scale="big"', "")
        text = text.replace('<material name="grey"/>', "").replace("\t", " ").replace('"3 "', '"3"')
        text = text.replace('upper="1.5"', 'upper="1.5" effort="0" velocity="0"')
        self.model = model = pin.buildModelFromXML(text, *root)
        self.data, self.base = model.createData(), 6 * floating
        names = list(model.names)[1 + floating :]
        assert joints == [name for name in names if name in joints]
        self.ties, self.offsets = np.zeros((len(names), len(joints))), np.zeros(len(names))
        tree = ElementTree.fromstring(text)
        for row, name in enumerate(names):
            mimic = tree.find(f"joint[@name='{name}']/mimic")
            given = {"joint": name} if mimic is None else mimic.attrib
            self.ties[row, joints.index(given["joint"])] = float(given.get("multiplier", 1))
            self.offsets[row] = float(given.get("offset", 0))
        self.map = np.zeros((model.nv, self.base + len(joints)))
        self.map[: self.base, : self.base], self.map[self.base :, self.base :] = (
            np.eye(self.base),
            self.ties,
        )

    def move_to(self, state):
        model = self.model
        angles = np.r_[np.zeros(self.base), self.ties @ state["q"] + self.offsets]
        self.q, self.v = pin.integrate(model, pin.neutral(model), angles), self.ties @ state["v"]
        if self.base:
            self.q[:7] = np.r_[state["base_p"], np.roll(state["base_quat"], -1)]
            self.turn = pin.Quaternion(self.q[3:7]).matrix()
            self.v = np.r_[self.turn.T @ state["base_v"], state["base_w"], self.v]
        pin.computeAllTerms(model, self.data, self.q, self.v)
        pin.forwardKinematics(model, self.data, self.q, self.v, np.zeros(model.nv))
        pin.updateFramePlacements(model, self.data)

    def frame(self, name):
        where = self.model, self.data, self.model.getFrameId(name, pin.BODY)
        pose, twist = self.data.oMf[where[2]], pin.getFrameVelocity(*where, WORLD)
        return {
            f"position('{name}')": pose.translation.copy(),
            f"rotation('{name}')": pose.rotation.copy(),
            f"velocity('{name}')": twist.linear,
            f"angular_velocity('{name}')": twist.angular,
        }

    def response(self, torques, armature, feet=()):
        """The accelerations, and the force on each foot."""
        rows, wanted = np.zeros((0, self.map.shape[1])), []
        for foot in feet:
            where = self.model, self.data, self.model.getFrameId(foot), WORLD
            rows = np.r_[rows, pin.getFrameJacobian(*where)[:3] @ self.map]
            drift = pin.getFrameClassicalAcceleration(*where).linear
            wanted += list(-drift - pin.getFrameVelocity(*where).linear / DT)
        upper = np.triu(self.data.M)
        mass = self.map.T @ (upper + np.triu(upper, 1).T) @ self.map
        mass[self.base :, self.base :] += armature * np.eye(len(torques))
        system = np.block([[mass, -rows.T], [rows, np.zeros((len(rows), len(rows)))]])
        forces = np.r_[np.zeros(self.base), torques] - self.map.T @ self.data.nle
        a, f = np.split(np.linalg.solve(system, np.r_[forces, wanted]), [len(mass)])
        if self.base:
            a[:3] = self.turn @ (a[:3] + np.cross(self.v[3:6], self.v[:3]))
        return a, f.reshape(-1, 3)

    def whole_body(self):
        held = pin.computeGeneralizedGravity(self.model, self.data, self.q)
        return {
            "gravity_torque()": (self.map.T @ held)[self.base :],
            "com()": pin.centerOfMass(self.model, self.data, self.q).copy(),
        }


def problem_text(path, table, formulas=()):
    outputs = "".join(f'y{i} = "{formula}"\n' for i, formula in enumerate(formulas))
    return (
        f"[robot]\nurdf = {json.dumps(str(path))}\n{table}\n[outputs]\n{outputs}"
        f"[model]\nintegrator = 'euler'\n[horizon]\nsteps = 1\ndt = {DT}\n"
        f"[safe]\ntau = 0\n[bounds]\ntau = [-inf, inf]\n"
    )


def random_state(joints, floating):
    random = np.random.default_rng(0)
    sizes = {"q": joints, "v": joints, "tau": joints}
    sizes |= {"base_p": 3, "base_quat": 4, "base_v": 3, "base_w": 3} if floating else {}
    state = {name: random.uniform(-1, 1, size) for name, size in sizes.items()}
    if floating:
        state["base_quat"] /= np.linalg.norm(state["base_quat"])
    return state


def assert_agrees(etude, path, table, state, expected, tolerance=1e-8):
    """Compares the formulas at the state, and gives the next state's elements."""
    Path("robot.toml").write_text(problem_text(path, table, expected))
    names, torques = [f"tau[{i}]" for i in range(len(state["tau"]))], state["tau"].tolist()
    rows = [["t", *names], [0, *torques], [DT, *torques]]
    Path("log.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    start = ",".join(f"{name}={it.tolist()}" for name, it in state.items() if name != "tau")
    etude(
        "simulate",
        "robot.toml",
        "--controls",
        "log.csv",
        "--start",
        start,
        "--out",
        "run.csv",
        status=None,
    )
    first, second = list(csv.DictReader(Path("run.csv").read_text().splitlines()))[:2]
    for i, (formula, value) in enumerate(expected.items()):
        found = [float(it) for name, it in first.items() if name.startswith(f"y{i}[")]
        assert_allclose(
            found,
            np.ravel(value),
            atol=tolerance * (1 + np.abs(value).max()),
            rtol=0,
            err_msg=formula,
        )
    return lambda array: np.array(
        [float(it) for name, it in second.items() if name.startswith(array + "[")]
    )


def reference_for(etude, path, table, floating):
    Path("robot.toml").write_text(problem_text(path, table))
    joints = etude.json("check", "robot.toml")[0]["joints"]
    reference, state = Reference(path, floating, joints), random_state(len(joints), floating)
    reference.move_to(state)
    return reference, state


@pytest.mark.parametrize(
    ("name", "floating"),
    [
        *[(name, False) for name in ("gantry", "ur5_robot", "panda", "kinova", "z1", "so101")],
        *[(name, False) for name in ("baxter", "allegro_left_hand", "double_pendulum_continuous")],
        *[(name, True) for name in ("gantry", "go2", "solo12", "bolt", "talos_reduced")],
    ],
)
def test_a_robot_agrees_with_pinocchio(etude, name, floating):
    path = urdf_named(name)
    table = f"floating = {str(floating).lower()}\narmature = 0.01\nviscous = 0.2\ndry = 0.3"
    reference, state = reference_for(etude, path, table, floating)
    links = [frame.name for frame in reference.model.frames if frame.type == pin.BODY]
    expected = reference.frame(links[-1]) | reference.frame(links[len(links) // 2])
    friction = 0.2 * state["v"] + 0.3 * np.tanh(state["v"] / 0.05)
    expected["acceleration()"] = a = reference.response(state["tau"] - friction, 0.01)[0]
    after = assert_agrees(etude, path, table, state, expected | reference.whole_body())
    assert_allclose(after("q"), state["q"] + DT * state["v"])
    assert_allclose(after("v"), state["v"] + DT * a[6 * floating :], rtol=1e-6)
    if floating:
        assert_allclose(after("base_p"), state["base_p"] + DT * state["base_v"])
        assert_allclose(after("base_v"), state["base_v"] + DT * a[:3], rtol=1e-6)
        assert_allclose(after("base_w"), state["base_w"] + DT * a[3:6], rtol=1e-6)
        step = pin.Quaternion(1.0, *DT / 2 * state["base_w"]).normalized()
        turned = pin.Quaternion(*state["base_quat"]) * step
        assert_allclose(after("base_quat"), np.roll(turned.coeffs(), 1))


@pytest.mark.parametrize("down", [[0, 3], [0, 1, 2, 3], []])
def test_contacts_agree_with_pinocchio(etude, down):
    contacts = ", ".join(f"{foot} = {int(i in down)}" for i, foot in enumerate(FEET))
    path, table = urdf_named("go2"), f"floating = true\ncontacts = {{ {contacts} }}"
    reference, state = reference_for(etude, path, table, True)
    forces = np.zeros((4, 3))
    a, forces[down] = reference.response(state["tau"], 0, [FEET[i] for i in down])
    expected = {f"force('{foot}')": force for foot, force in zip(FEET, forces, strict=True)}
    assert_agrees(etude, path, table, state, expected | {"acceleration()": a}, 1e-6)


def test_a_payload_agrees_with_pinocchio(etude):
    path = urdf_named("ur5_robot")
    table = "payload = { frame = 'tool0', value = 2.0, at = [0.01, 0.02, 0.05] }"
    reference, state = reference_for(etude, path, table, False)
    tool = reference.model.frames[reference.model.getFrameId("tool0")]
    load = pin.Inertia(2.0, np.array([0.01, 0.02, 0.05]), np.zeros((3, 3)))
    reference.model.inertias[tool.parentJoint] += tool.placement.act(load)
    reference.move_to(state)
    expected = {"acceleration()": reference.response(state["tau"], 0)[0]}
    assert_agrees(etude, path, table, state, expected | reference.whole_body())
