"""Robots in MuJoCo, as plants: `robot_plants.py KIND URDF [SEED]` speaks the plant's JSON lines.

Each episode's measures go to standard error, as a JSON line.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from robot_tasks import FEET

TICK = 0.001  # s


def spec_of(urdf: str) -> Any:
    """Without meshes, and with any gripper locked."""
    text = re.sub(r"<(visual|collision)\b.*?</\1>", "", Path(urdf).read_text(), flags=re.DOTALL)
    text = re.sub(r"<mimic[^>]*>", "", text).replace('type="prismatic"', 'type="fixed"')
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic, spec.compiler.balanceinertia = False, True
    spec.option.timestep = TICK
    return spec


def gathered(values: dict[str, float], name: str) -> np.ndarray:
    count = sum(key.startswith(name + "[") for key in values)
    return np.array([values[f"{name}[{i}]"] for i in range(count)])


class Arm:
    """With 2 kg at 5 cm beyond the tool, joint friction and sensor noise."""

    VISCOUS = (3.0, 3.0, 2.0, 0.6, 0.6, 0.4, 0.3)  # N m s/rad
    DRY = (4.0, 4.0, 3.0, 0.8, 0.8, 0.5, 0.4)  # N m

    def __init__(self, urdf: str, seed: int, tool: str, goal: list[float]) -> None:
        spec = spec_of(urdf)
        spec.body(tool).add_body(
            pos=[0, 0, 0.05], mass=2.0, inertia=[1e-9] * 3, ipos=[0, 0, 0], explicitinertial=True
        )
        self.model = model = spec.compile()
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
        model.dof_armature[:], model.jnt_limited[:] = 0.1, 0
        model.dof_damping[:] = self.VISCOUS[: model.nv]
        model.dof_frictionloss[:] = self.DRY[: model.nv]
        self.data, self.wanted = mujoco.MjData(model), mujoco.MjData(model)
        self.tool, self.goal = model.body(tool).id, np.array(goal)
        self.random = np.random.default_rng(seed)

    def reset(self, start: dict[str, float]) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self.origin = gathered(start, "q")
        self.errors: list[float] = []

    def step(self, torques: np.ndarray, ticks: int) -> None:
        self.data.qfrc_applied[:] = torques
        mujoco.mj_step(self.model, self.data, ticks)
        t = self.data.time
        share = 10 * t**3 - 15 * t**4 + 6 * t**5
        self.wanted.qpos[:] = self.origin + (self.goal - self.origin) * share
        for data in (self.data, self.wanted):
            mujoco.mj_kinematics(self.model, data)
        self.errors.append(np.sum((self.data.xpos - self.wanted.xpos)[self.tool] ** 2))

    def observe(self) -> dict[str, np.ndarray]:
        noise = self.random.normal(size=(2, self.model.nv))
        measured = {"q": self.data.qpos + 1e-4 * noise[0], "v": self.data.qvel + 1e-2 * noise[1]}
        return measured | {"origin": self.origin}

    def measures(self) -> dict[str, float]:
        return {"rms": float(np.sqrt(np.mean(self.errors)))}


class Quadruped:
    """On a floor with MuJoCo's own soft contacts. Half way, it is pushed from the side."""

    TOE = 0.022  # m
    PUSH, PUSH_FROM, PUSH_FOR = 60.0, 10.0, 0.15  # N, s, s

    def __init__(self, urdf: str) -> None:
        spec = spec_of(urdf)
        spec.worldbody.first_body().add_freejoint()
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for foot in FEET:
            spec.body(foot).add_geom(size=[self.TOE, 0, 0], density=0)
        self.model = spec.compile()
        self.model.dof_armature[6:] = 0.01
        self.data = mujoco.MjData(self.model)

    def reset(self, start: dict[str, float]) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = np.concatenate(
            [gathered(start, n) for n in ("base_p", "base_quat", "q")]
        )
        self.lowest, self.tilt = np.inf, 0.0

    def step(self, torques: np.ndarray, ticks: int) -> None:
        pushed = 0 <= self.data.time - self.PUSH_FROM < self.PUSH_FOR
        self.data.qfrc_applied[:] = np.r_[0, self.PUSH * pushed, 0, 0, 0, 0, torques]
        mujoco.mj_step(self.model, self.data, ticks)
        self.lowest = min(self.lowest, self.data.qpos[2])
        self.tilt = max(self.tilt, 2 * np.arcsin(np.linalg.norm(self.data.qpos[4:6])))

    def observe(self) -> dict[str, np.ndarray]:
        where, speeds = np.split(self.data.qpos, [3, 7]), np.split(self.data.qvel, [3, 6])
        names = "base_p", "base_quat", "q", "base_v", "base_w", "v"
        return dict(zip(names, where + speeds, strict=True))

    def measures(self) -> dict[str, float]:
        return {"lowest": self.lowest, "tilt": self.tilt, "distance": self.data.qpos[0]}


def main(kind: str, urdf: str, seed: str = "0") -> None:
    arms = {
        "panda": ("panda_link8", [0.9, 0.3, 0.2, -1.6, 0.3, 2.0, 0.3]),
        "ur5": ("tool0", [0.9, -0.7, 1.0, -1.2, -1.2, 0.5]),
    }
    robot = Arm(urdf, int(seed), *arms[kind]) if kind in arms else Quadruped(urdf)
    ticks = 0
    for line in map(json.loads, sys.stdin):
        if "end" in line:
            print(json.dumps(robot.measures()), file=sys.stderr, flush=True)
            continue
        if "reset" in line:
            robot.reset(line["reset"])
            ticks = round(line["dt"] / TICK)
        else:
            robot.step(gathered(line["controls"], "tau"), ticks)
        observed = {name: values.tolist() for name, values in robot.observe().items()}
        print(json.dumps({"observe": observed}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
