"""A Gymnasium environment as a plant."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from .._core import PlantError


class GymPlant:
    """Lets Etude practise on an environment, or control it. Its step must last the problem's `dt`.

    `observe` maps an observation to states and signals by name, or lists its entries' names. `act`
    maps controls by name to an action; by default they are its entries, in the problem's order.
    The environment picks its own starts, with seeds counted from `seed`, unless `options` maps the
    wanted start to options for its `reset`. `returns` holds each episode's summed reward.
    """

    waits = True  # a simulation, so that no step has a deadline

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        observe: Callable[[Any], Mapping[str, Any]] | Sequence[str],
        act: Callable[[dict[str, Any]], Any] | None = None,
        *,
        seed: int = 0,
        options: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
    ) -> None:
        self.env, self.seed = env, seed
        self.returns: list[float] = []
        self._observe, self._act, self._options = observe, act, options

    def reset(self, start: dict[str, Any], /) -> dict[str, Any]:
        """Resets the environment with the next seed."""
        options = self._options(start) if self._options else None
        observation, _ = self.env.reset(seed=self.seed + len(self.returns), options=options)
        self.returns.append(0.0)
        return self._named(observation)

    def step(self, controls: dict[str, Any], /) -> dict[str, Any]:
        """Steps the environment. Its end is the stop `terminated` or `truncated`."""
        action = self._act(controls) if self._act else self._in_order(controls)
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.returns[-1] += float(reward)
        reply = self._named(observation)
        if terminated or truncated:
            reply["stop"] = "terminated" if terminated else "truncated"
        return reply

    def _in_order(self, controls: dict[str, Any]) -> Any:
        space = self.env.action_space
        entries = np.concatenate([np.ravel(value) for value in controls.values()])
        if not isinstance(space, gymnasium.spaces.Box) or space.low.size != len(entries):
            raise PlantError(
                f"{list(controls)} are not the entries of {space}: give GymPlant `act`"
            )
        return entries.astype(space.dtype).reshape(space.shape)

    def _named(self, observation: Any) -> dict[str, Any]:
        if callable(self._observe):
            return dict(self._observe(observation))
        values = np.ravel(observation).tolist()
        if len(values) != len(self._observe):
            raise PlantError(
                f"{len(self._observe)} names were given for {len(values)} observations"
            )
        return dict(zip(self._observe, values, strict=True))
