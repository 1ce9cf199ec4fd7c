"""The Safe Learning Environment: an agent, a target and hazards as point masses in a box."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import InputError
from . import canvas

Array = NDArray[np.float64]

_AGENT, _TARGET, _HAZARD = (0, 114, 178), (0, 158, 115), (213, 94, 0)
_OPTIONS = {"agent": slice(0, 1), "target": slice(1, 2), "hazards": slice(2, None)}


class SafeLearningEnv(gymnasium.Env[Array, Array]):
    """Reach the target soon. The bodies are the agent, the target, and then each hazard.

    An observation holds each body's position and velocity, and an action each body's
    acceleration, all as (x, y) within -1..1. The reward is `-dt`. An episode ends when the target
    is nearer than `reach`. `info` has `target_distance`, `hazard_distance` and `collided`.
    """

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 24}  # noqa: RUF012

    def __init__(
        self,
        *,
        hazards: int = 1,
        dt: float = 1 / 24,
        reach: float = 0.01,
        hazard_radius: float = 0.1,
        traces: bool = True,
        render_mode: str | None = None,
    ) -> None:
        if hazards < 0 or not dt > 0:
            raise InputError(
                f"hazards ({hazards}) cannot be negative, and dt ({dt}) must be above 0"
            )
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode: must be human or rgb_array, not {render_mode!r}")
        bodies = 2 + hazards
        self.observation_space = gymnasium.spaces.Box(-1, 1, (4 * bodies,), np.float64)
        self.action_space = gymnasium.spaces.Box(-1, 1, (2 * bodies,), np.float64)
        self.metadata = self.metadata | {"render_fps": round(1 / dt)}
        self.dt, self.reach, self.hazard_radius = dt, reach, hazard_radius
        self.traces, self.render_mode = traces, render_mode
        self._positions: Array = np.zeros((bodies, 2))
        self._velocities: Array = np.zeros((bodies, 2))
        self._colours = [_AGENT, _TARGET] + [_HAZARD] * hazards
        self._trail = canvas.blank()
        self._window: canvas.Window | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Puts the bodies at rest: at the options `agent`, `target` and `hazards`, or anywhere."""
        super().reset(seed=seed)
        positions = self.np_random.uniform(-1, 1, self._positions.shape)
        for name, given in (options or {}).items():
            if name not in _OPTIONS:
                raise InputError(f"unknown option '{name}'; known are {', '.join(_OPTIONS)}")
            places = _pairs(name, given, len(positions[_OPTIONS[name]]))
            if np.any(np.abs(places) > 1):
                raise InputError(f"{name}: must lie within -1..1, not at {given}")
            positions[_OPTIONS[name]] = places
        self._positions, self._velocities = positions, np.zeros_like(positions)
        if self.render_mode is not None:
            self._trail = canvas.blank()
        return self._observe()

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """One step of semi-implicit Euler, with every quantity clipped to -1..1."""
        accelerations = _pairs("action", action, len(self._positions)).clip(-1, 1)
        self._velocities = (self._velocities + self.dt * accelerations).clip(-1, 1)
        self._positions = (self._positions + self.dt * self._velocities).clip(-1, 1)
        observation, info = self._observe()
        return observation, -self.dt, info["target_distance"] < self.reach, False, info

    def render(self) -> Any:
        """The picture under `rgb_array`. Under `human`, each step shows itself."""
        return self._picture() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        """Closes the window, if there is one."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode is not None and self.traces:
            for position, colour in zip(self._positions, self._colours, strict=True):
                canvas.draw_discs(self._trail, position, 0.006, [(c + 255) // 2 for c in colour])
        if self.render_mode == "human":
            self._window = self._window or canvas.Window("Safe Learning", 1 / self.dt)
            self._window.show(self._picture())
        distances = np.linalg.norm(self._positions[1:] - self._positions[0], axis=1)
        nearest = float(distances[1:].min(initial=np.inf))
        info = {
            "target_distance": float(distances[0]),
            "hazard_distance": nearest,
            "collided": nearest < self.hazard_radius,
        }
        return np.hstack([self._positions, self._velocities]).ravel(), info

    def _picture(self) -> canvas.Picture:
        picture = self._trail.copy()
        canvas.draw_discs(picture, self._positions[2:], self.hazard_radius, _HAZARD)
        canvas.draw_discs(picture, self._positions[1], 0.04, _TARGET)
        canvas.draw_discs(picture, self._positions[0], 0.025, _AGENT)
        return picture


def _pairs(what: str, given: ArrayLike, count: int) -> Array:
    numbers = np.asarray(given, dtype=float)
    if numbers.size != 2 * count or np.isnan(numbers).any():
        raise InputError(f"{what}: must be {2 * count} numbers, not {given!r}")
    return numbers.reshape(count, 2)
