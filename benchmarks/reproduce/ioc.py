"""Figures 2 and 3 of the paper on inverse optimal control, from 1000 demonstrations."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from demonstrations import (
    AGENT,
    CONTROLS,
    ROOT,
    STATES,
    TRUTH,
    WEIGHTS,
    Table,
    agent_plans,
    agent_starts,
    etude,
    read_table,
    settings,
    weight_error,
    without,
    write_table,
)

FIGURES = ROOT / "build/figures"


def loss_between(plans: Table, demonstrations: Table) -> float:
    """The summed squared error of a demonstration, averaged over those that were solved."""
    solved = np.isin(demonstrations["episode"], plans["episode"])
    squares = [
        np.nansum((plans[name] - demonstrations[name][solved]) ** 2) for name in STATES + CONTROLS
    ]
    return float(np.sum(squares) / len(np.unique(plans["episode"])))


def draw_loss_along_weights(folder: Path, starts: Table) -> None:
    few = {name: column[:50] for name, column in starts.items()}
    demonstrations = agent_plans(folder, few)
    truth = dict(zip(WEIGHTS, TRUTH, strict=True))
    figure, axes = plt.subplots(4, sharex=True, figsize=(6, 7), layout="constrained")
    for axis, name in zip(axes, WEIGHTS, strict=True):
        values = np.sort(np.append(np.linspace(-1, 1, 40), truth[name]))
        losses = [
            loss_between(agent_plans(folder, few, *settings(truth | {name: value})), demonstrations)
            for value in values
        ]
        axis.plot(values, losses)
        axis.axvline(truth[name], color="black", linewidth=1)
        axis.set(ylabel="loss", title=name)
        print(f"{name:7} least loss at {values[np.argmin(losses)]:+.3f}, truth {truth[name]:+.3f}")
    axes[-1].set_xlabel("weight, with the others at their true values")
    figure.savefig(FIGURES / "ioc_figure_2.png", dpi=120)


def draw_training(folder: Path, demonstrations: Table, random: np.random.Generator) -> None:
    first = settings(dict(zip(WEIGHTS, random.uniform(0, 1, 4), strict=True)))
    figure, axes = plt.subplots(5, 2, sharex="col", figsize=(9, 8), layout="constrained")
    print("\nloss                   method  steps  weight error  seconds")
    for column, (label, hidden) in zip(
        axes.T, (("with accelerations", ()), ("without accelerations", CONTROLS)), strict=True
    ):
        file = write_table(folder / "demos.csv", without(demonstrations, hidden))
        for method in ("auto", "sgd"):
            result = etude(
                "imitate",
                AGENT,
                file,
                *first,
                "--method",
                method,
                "--history",
                folder / "history.csv",
            )[0]
            print(
                f"{label:23}{method:6}{result['steps']:7}{weight_error(result):14.2g}{result['seconds']:9.2f}"
            )
        history = read_table(folder / "history.csv")
        column[0].semilogy(history["loss"], linewidth=0.8)
        column[0].set(title=label, ylabel="loss")
        for axis, name, truth in zip(column[1:], WEIGHTS, TRUTH, strict=True):
            axis.plot(history[name], linewidth=0.8)
            axis.axhline(truth, color="black", linewidth=1)
            axis.set_ylabel(name)
        column[-1].set_xlabel("training step")
    figure.savefig(FIGURES / "ioc_figure_3.png", dpi=120)


def main() -> None:
    FIGURES.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    starts = agent_starts(1000, random)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        draw_loss_along_weights(folder, starts)
        draw_training(folder, agent_plans(folder, starts), random)
    print(f"\nThe figures are in {FIGURES}")


if __name__ == "__main__":
    main()
