"""A problem and a plant as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from .. import _core, _inputs
from .._core import InputError
from .._plants import AnyPlant, SimulatedPlant, loaded, open_plant
from .._problem import Problem
from .._trajectory import Array, FilePath

Flags = NDArray[np.bool_]


class _Native:
    """The native environments, and their spaces."""

    def __init__(self, problem: Problem | FilePath, plant: AnyPlant | None, count: int) -> None:
        self.problem = problem if isinstance(problem, Problem) else Problem(problem)
        core = self.problem._layout.problem
        plant = SimulatedPlant(core) if plant is None else loaded(plant)
        if count < 1 or (count > 1 and not isinstance(plant, SimulatedPlant)):
            raise InputError(f"num_envs: this plant cannot be {count} environments")
        self.all = _core.Environments(core, [open_plant(core, plant, 0)[0] for _ in range(count)])
        low, high = np.array([self.problem.bounds[name] for name in self.problem.controls]).T
        shape = (len(self.all.names),)
        self.actions = gymnasium.spaces.Box(low, high, dtype=np.float64)
        self.observations = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float64)

    def reset(self, random: np.random.Generator, options: dict[str, Any] | None) -> Array:
        """Options are a start by name."""
        start = _inputs.start_of(self.problem._layout, options) if options else None
        return self.all.reset(int(random.integers(2**63)), start)


class ProblemEnv(gymnasium.Env[Array, Array], EzPickle):
    """The problem's task on a plant, which is the problem's own model by default.

    An action is the controls. An observation is `names`: the measured states, the signals, and
    `time_left` unless the horizon recedes. The rewards of an episode sum to minus its cost.
    """

    def __init__(self, problem: Problem | FilePath, plant: AnyPlant | None = None) -> None:
        EzPickle.__init__(self, problem, plant)
        self._native = _Native(problem, plant, 1)
        self._running = False
        self.names = self._native.all.names
        self.action_space = self._native.actions
        self.observation_space = self._native.observations

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begins at a draw from `[starts]`, or at the start that `options` gives by name."""
        super().reset(seed=seed)
        self._running = True
        return self._native.reset(self.np_random, options)[0], {}

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Holds the controls for `dt`. At an episode's end, `info` has its `outcome`."""
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset()")
        native = self._native.all
        seen, rewards, ended, cut = native.step(np.asarray(action, dtype=float).reshape(1, -1))
        self._running = not (ended[0] or cut[0])
        info = {} if self._running else {"outcome": native.outcome(0)}
        return seen[0], float(rewards[0]), bool(ended[0]), bool(cut[0]), info

    def close(self) -> None:
        """Sends the `[safe]` controls, if an episode still runs."""
        self._native.all.close()


class ProblemVectorEnv(VectorEnv[Array, Array, Any], EzPickle):
    """Many of ProblemEnv, stepped in one native call. Each resets at the step after its end."""

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, problem: Problem | FilePath, plant: AnyPlant | None = None, num_envs: int = 1
    ) -> None:
        EzPickle.__init__(self, problem, plant, num_envs)
        self._native = _Native(problem, plant, num_envs)
        self.num_envs = num_envs
        self.names = self._native.all.names
        self.single_action_space = self._native.actions
        self.single_observation_space = self._native.observations
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begins every episode anew: at draws, or at the start that `options` gives by name."""
        super().reset(seed=seed)
        return self._native.reset(self.np_random, options), {}

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Flags, Flags, dict[str, Any]]:
        """Takes a row of controls for each environment."""
        rows = np.asarray(actions, dtype=float).reshape(self.num_envs, -1)
        return *self._native.all.step(rows), {}

    def close_extras(self, **_: Any) -> None:
        """Sends the `[safe]` controls to episodes that still run."""
        self._native.all.close()
