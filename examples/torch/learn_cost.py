"""Trains a network to set a walker's preferences from what it carries, by its plans alone.

usage: python learn_cost.py    (it needs PyTorch)
"""

from pathlib import Path

import torch

import etude
from etude.torch import Layer

WALKER = etude.load(Path(__file__).resolve().parents[1] / "problems/pedestrian.toml")
PREFERENCES = ["change_of_pace", "haste"]


def walks(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Starts, loads and paths. A heavy load makes a walker change pace less, and hurry less."""
    starts = torch.tensor(WALKER.draw_starts(count, seed=seed), dtype=torch.float32)
    load = torch.rand(count, 1)
    states, _ = Layer(WALKER, PREFERENCES)(starts, 0.3 + 4 * load**2, torch.exp(-3 * load))
    return starts, load, states[..., :2]


def train(epochs: int = 150) -> tuple[float, float]:
    """The mean distance from walks that it has not seen, before and after."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
    layer = Layer(WALKER, PREFERENCES)

    def distance(starts: torch.Tensor, load: torch.Tensor, paths: torch.Tensor) -> torch.Tensor:
        states, _ = layer(starts, network(load).exp())  # exp keeps the weights positive
        return (states[..., :2] - paths)[layer.valid].norm(dim=2).mean()

    seen, unseen = walks(64, seed=0), walks(64, seed=1)
    before = distance(*unseen).item()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.03)
    for _ in range(epochs):
        optimiser.zero_grad()
        distance(*seen).backward()
        optimiser.step()
    return before, distance(*unseen).item()


if __name__ == "__main__":
    print(
        "mean distance from unseen walks: {:.4f} m before training, {:.4f} m after".format(*train())
    )
