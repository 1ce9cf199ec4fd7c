"""Machines in other people's simulators, as plants. Each keeps a score for each episode."""

import os
from typing import Any

import gymnasium
import mujoco
import numpy as np

from etude.gym import GymPlant


class Drone:
    """A quadrotor with air drag, wind, 30 ms of motor lag and sensor noise, in MuJoCo."""

    NAMES = ("px", "py", "pz", "qw", "qx", "qy", "qz", "vx", "vy", "vz", "wx", "wy", "wz")
    ROTORS = (  # x, y, z, and the way that it turns
        (-0.14, -0.18, 0.05, -1),
        (-0.14, 0.18, 0.05, 1),
        (0.14, 0.18, 0.08, -1),
        (0.14, -0.18, 0.08, 1),
    )
    waits = True

    def __init__(self, seed: int) -> None:
        parts = motors = ""
        for i, (x, y, z, turn) in enumerate(self.ROTORS):
            parts += f'<geom type="ellipsoid" size=".13 .13 .01" pos="{x} {y} {z}" mass=".25"/>'
            parts += f'<site name="s{i}" pos="{x} {y} {z}"/>'
            motors += f'<general site="s{i}" gear="0 0 1 0 0 {0.0201 * turn}"'
            motors += ' dyntype="filter" dynprm="0.03"/>'
        self.model = mujoco.MjModel.from_xml_string(
            '<mujoco><option timestep="0.002" density="1.225" viscosity="1.8e-5" wind="2 1 0"/>'
            "<worldbody><body><freejoint/>"
            '<geom type="ellipsoid" size=".16 .04 .02" pos="0 0 .02" mass=".325"/>'
            f"{parts}</body></worldbody><actuator>{motors}</actuator></mujoco>"
        )
        self.data, self.random = mujoco.MjData(self.model), np.random.default_rng(seed)
        self.errors: list[list[float]] = []

    @property
    def scores(self) -> list[float]:
        """The rms of the true distance from the figure of eight, after the first 0.5 s."""
        return [float(np.sqrt(np.mean(np.square(errors[25:])))) for errors in self.errors]

    def observe(self) -> dict[str, float]:
        s = np.pi * self.data.time / 2
        wanted = [1.5 * (1 - np.cos(s)), np.sin(s) * (1 - np.cos(s)), 0]
        self.errors[-1].append(float(np.linalg.norm(self.data.qpos[:3] - wanted)))
        noise = np.repeat([0.002, 0.02], [7, 6]) * self.random.normal(size=13)
        return dict(zip(self.NAMES, np.r_[self.data.qpos, self.data.qvel] + noise, strict=True))

    def reset(self, start: dict[str, float]) -> dict[str, float]:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:3], self.data.act[:] = [start[name] for name in self.NAMES[:3]], 3.25
        self.errors.append([])
        return self.observe()

    def step(self, controls: dict[str, float]) -> dict[str, float]:
        self.data.ctrl[:] = [controls[f"f{i}"] for i in range(4)]
        mujoco.mj_step(self.model, self.data, 10)
        return self.observe()


class CartPole:
    """dm_control's swing-up, with each action held for two steps. It chooses its own start."""

    waits = True

    def __init__(self, seed: int) -> None:
        os.environ.setdefault("MUJOCO_GL", "disable")
        from dm_control import suite

        self.env = suite.load("cartpole", "swingup", task_kwargs={"random": seed})
        self.scores: list[float] = []

    def observe(self) -> dict[str, float]:
        state = self.env.physics.get_state().tolist()
        return dict(zip(["x", "theta", "v", "omega"], state, strict=True))

    def reset(self, start: dict[str, float]) -> dict[str, float]:
        self.env.reset()
        self.scores.append(0.0)
        return self.observe()

    def step(self, controls: dict[str, float]) -> dict[str, float]:
        self.scores[-1] += sum(self.env.step([controls["u"]]).reward for _ in range(2))
        return self.observe()


class Lander(GymPlant):
    """Gymnasium's lunar lander. It chooses its own start, and is dead below half throttle."""

    def __init__(self, seed: int) -> None:
        def observe(o: Any) -> dict[str, float]:
            values = o[:6] * [10, 20 / 3, 5, 7.5, 1, 2.5]
            return dict(zip(["x", "y", "vx", "vy", "theta", "omega"], values, strict=True))

        def act(controls: dict[str, float]) -> Any:
            return np.array([2 * controls["main"] - 1, controls["side"]])

        super().__init__(gymnasium.make("LunarLanderContinuous-v3"), observe, act, seed=seed)
        self.scores = self.returns

    def end(self, outcome: str, controls: dict[str, float]) -> None:
        """Engines off, until the landing is judged."""
        for _ in range(0 if outcome in ("terminated", "truncated") else 400):
            if "stop" in self.step({"main": 0.0, "side": 0.0}):
                break
