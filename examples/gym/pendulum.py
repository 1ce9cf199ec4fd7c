"""Swings up Gymnasium's Pendulum-v1, after five seconds of practice from a wrong model."""

import math
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import gymnasium

import etude
from etude.gym import GymPlant


def observe(observation: Sequence[float]) -> dict[str, float]:
    """The environment gives the angle as its cosine and sine."""
    cosine, sine, omega = observation
    return {"theta": math.atan2(sine, cosine), "omega": omega}


def main() -> float:
    """Gives the mean return over 100 seeds that practice did not see."""
    env = gymnasium.make("Pendulum-v1")
    problem = etude.Problem(Path(__file__).with_suffix(".toml"))
    with tempfile.TemporaryDirectory() as folder:
        experience = problem.prepare(Path(folder, "pendulum.etude"))
        experience.practice(GymPlant(env, observe, seed=1000), episodes=5)
        for name, estimate in experience.estimates.items():
            print(f"{name}: {estimate.value:.4f}")
        trial = GymPlant(env, observe, seed=0)
        experience.mpc(trial, 100, steps=200)
    mean = statistics.mean(trial.returns)
    print(f"mean return over 100 seeds: {mean:.1f}")
    return mean


if __name__ == "__main__":
    main()
