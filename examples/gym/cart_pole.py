"""Balances MuJoCo's InvertedPendulum-v5 from a textbook cart-pole with guessed masses."""

import tempfile
from pathlib import Path

import gymnasium

import etude
from etude.gym import GymPlant


def main() -> float:
    """Gives the worst return of five episodes. 1000 is a pole that never fell."""
    env = gymnasium.make("InvertedPendulum-v5", reset_noise_scale=0.1)  # ten times the default
    problem = etude.Problem(Path(__file__).with_suffix(".toml"))
    with tempfile.TemporaryDirectory() as folder:
        experience = problem.prepare(Path(folder, "cart_pole.etude"))
        experience.practice(GymPlant(env, problem.states, seed=1000), episodes=3)
        for name, estimate in experience.estimates.items():
            print(f"{name}: {estimate.value:.4f}")
        trial = GymPlant(env, problem.states, seed=0)
        experience.mpc(trial, 5, steps=1000)
    print("returns:", trial.returns)
    return min(trial.returns)


if __name__ == "__main__":
    main()
