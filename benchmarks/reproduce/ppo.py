"""The EHGO paper's baselines: Robust, Direct and Ideal Direct PPO, on Stable-Baselines3.

The paper does not say how controls are scaled. Here the actions span the controls of nominal plans,
widened by half. Observations and rewards are normalised, and rewards are not clipped: nearly all of
an episode's cost can come in its last step.
"""

import argparse
import json
import math
import time
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import etude
from ehgo_figures import CURVES, draw_all
from etude.gym import ProblemEnv, ProblemVectorEnv
from studies import STUDIES

EPISODES_PER_UPDATE = 4
CHECKPOINTS = 10
# State-dependent noise starts at several units, so actions in -1..1 would be all but bang-bang.
SPAN = 12.0


@dataclass(frozen=True)
class Protocol:
    """The paper's settings, and its episodes of pretraining."""

    rate: float
    width: int
    activation: type[torch.nn.Module]
    pretraining: int


PROTOCOLS = {
    "pendulum": Protocol(1e-3, 64, torch.nn.Tanh, 500),
    "car": Protocol(1e-4, 256, torch.nn.ReLU, 36_000),
    "quadcopter": Protocol(1e-4, 256, torch.nn.ReLU, 105_000),
}


class Baselines:
    """PPO on one problem with its real plant."""

    def __init__(self, plant: str) -> None:
        self.study = STUDIES[plant]
        self.protocol = PROTOCOLS[self.study.problem_name]
        self.problem = etude.Problem(self.study.problem)
        self.real = etude.SimulatedPlant(self.study.plant)
        self.randomised = etude.SimulatedPlant(self.study.problem, randomise=True)
        controls = np.vstack([plan.controls for plan in self.problem.solve_all(64) if plan.usable])
        low, high = np.quantile(controls, [0.001, 0.999], axis=0)
        self.centre, self.radius = (low + high) / 2, 1.5 * (high - low) / 2
        self.tests = ProblemVectorEnv(self.problem, self.real, self.study.tests)

    def environments(self, plant: etude.SimulatedPlant, seed: int) -> Any:
        """One environment for each episode of an update."""
        actions = gymnasium.spaces.Box(-SPAN, SPAN, self.centre.shape)

        def make() -> gymnasium.Env[Any, Any]:
            env = ProblemEnv(self.problem, plant)
            return gymnasium.wrappers.TransformAction(env, lambda a: self.controls_of(a), actions)

        environments = DummyVecEnv([make] * EPISODES_PER_UPDATE)
        environments.seed(seed * EPISODES_PER_UPDATE)
        return environments

    def controls_of(self, actions: Any) -> Any:
        """The problem's controls for actions in -SPAN..SPAN."""
        return self.centre + self.radius * actions / SPAN

    def agent(self, plant: etude.SimulatedPlant, seed: int) -> Any:
        """A policy with random weights, which trains on `plant`."""
        protocol, steps = self.protocol, self.problem.steps
        return PPO(
            "MlpPolicy",
            VecNormalize(self.environments(plant, seed), clip_reward=math.inf),
            learning_rate=protocol.rate,
            n_steps=steps,
            batch_size=EPISODES_PER_UPDATE * steps,
            use_sde=True,
            policy_kwargs={"net_arch": [protocol.width] * 2, "activation_fn": protocol.activation},
            seed=seed,
            device="cpu",
        )

    def train(self, agent: Any, updates: int) -> None:
        """Goes on training."""
        agent.learn(updates * EPISODES_PER_UPDATE * self.problem.steps, reset_num_timesteps=False)

    def test(self, agent: Any) -> tuple[Any, Any]:
        """Each test episode's measure under the deterministic policy, and the first 50 paths."""
        seen, _ = self.tests.reset(seed=2**31)
        costs, paths = np.zeros(len(seen)), [seen[:50, :2]]
        for _ in range(self.problem.steps):
            actions, _ = agent.predict(agent.env.normalize_obs(seen), deterministic=True)
            seen, rewards, *_ = self.tests.step(self.controls_of(actions))
            costs -= rewards
            paths.append(seen[:50, :2])
        misses = np.hypot(seen[:, 0], seen[:, 1])
        return costs if self.study.by_cost else misses, np.stack(paths, axis=1)

    def affordable_share(self, minutes: float) -> float:
        """How many times the paper's episodes the three baselines can run in this time."""
        agent = self.agent(self.real, 0)
        self.train(agent, 1)
        began = time.process_time()
        self.train(agent, 2)
        episode = (time.process_time() - began) / (2 * EPISODES_PER_UPDATE)
        began = time.process_time()
        self.test(agent)
        testing = 3 * (CHECKPOINTS + 1) * (time.process_time() - began)
        episodes = 2 * self.protocol.pretraining + 3 * self.study.episodes
        return max(60 * minutes - testing, 0) / (episodes * episode)

    def curve(self, label: str, share: float, orders: int) -> dict[str, Any]:
        """The test episodes' quartiles against the episodes of online learning."""
        first = {"Robust PPO": self.randomised, "Ideal Direct PPO": self.real}.get(label)
        pretraining, online = (
            math.ceil(share * episodes / EPISODES_PER_UPDATE)
            for episodes in (self.protocol.pretraining if first else 0, self.study.episodes)
        )
        marks = sorted({round(online * k / CHECKPOINTS) for k in range(CHECKPOINTS + 1)})
        measures: list[list[float]] = [[] for _ in marks]
        for order in range(orders):
            agent = self.agent(first or self.real, order)
            if pretraining:
                self.train(agent, pretraining)
                agent.env.venv = self.environments(self.real, orders + order)  # keeps its scales
                agent.set_env(agent.env)
            for index, updates in enumerate(np.diff(marks, prepend=0)):
                if updates:
                    self.train(agent, int(updates))
                measured, paths = self.test(agent)
                measures[index].extend(measured)
        pretrained = pretraining * EPISODES_PER_UPDATE
        return {
            "label": label if share == 1 else f"{label} ({share:.1%} of the paper's budget)",
            "pretraining": pretrained,
            "episodes": [mark * EPISODES_PER_UPDATE for mark in marks],
            "quartiles": np.quantile(measures, [0.25, 0.5, 0.75], axis=1).T.tolist(),
            "paths": paths[:, ::5].round(3).tolist(),
        }


def main() -> None:
    """Prints each baseline's result, and writes its curve for the EHGO figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", nargs="*", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--orders", type=int, default=3, help="the most seeds of each baseline")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, default=30, help="the most for each problem")
    budget.add_argument("--share", type=float, help="of the paper's episodes, instead")
    budget.add_argument("--full", action="store_const", const=1.0, dest="share", help="takes days")
    given = parser.parse_args()
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    CURVES.mkdir(parents=True, exist_ok=True)
    problems = [STUDIES[plant].problem for plant in given.plants]
    for plant in given.plants:
        baselines = Baselines(plant)
        minutes = given.minutes / problems.count(baselines.study.problem)
        share, orders = given.share, given.orders
        if not share:  # one longer run says more than several short ones
            affordable = baselines.affordable_share(minutes)
            share, orders = min(affordable, 1), min(max(int(affordable), 1), orders)
        measure = "cost" if baselines.study.by_cost else "final distance"
        print(f"{plant}, at {share:.1%} of the paper's budget, {orders} seed(s): median {measure}")
        for label in ("Robust PPO", "Direct PPO", "Ideal Direct PPO"):
            curve = baselines.curve(label, share, orders)
            name = label.lower().replace(" ", "_")
            (CURVES / f"{plant}.{name}.json").write_text(json.dumps(curve))
            (_, before, _), *_, (_, after, _) = curve["quartiles"]
            print(
                f"  {label:17}{before:9.4g} after {curve['pretraining']} episodes of pretraining,"
                f"{after:9.4g} after {curve['episodes'][-1]} online",
                flush=True,
            )
    draw_all()


if __name__ == "__main__":
    main()
