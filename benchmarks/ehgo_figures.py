"""Draws the EHGO paper's figures from curves saved as JSON, whichever script measured them.

A curve is `curves/<plant>.<name>.json`, with a `label`, its `episodes`, the three `quartiles` at
each, and perhaps 50 `paths`. One without episodes is a level line.
"""

import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from studies import ROOT, STUDIES

FOLDER = ROOT / "build/figures/ehgo"
CURVES = FOLDER / "curves"

Curve = dict[str, Any]


def curves_of(plant: str) -> list[Curve]:
    return [json.loads(path.read_text()) for path in sorted(CURVES.glob(f"{plant}.*.json"))]


def save(figure: Any, number: int) -> None:
    figure.savefig(FOLDER / f"figure_{number}.png", dpi=120)
    plt.close(figure)


def draw_metric(trials_file: Path) -> None:
    """Figure 2: the mean log cost, and the mean learned distance, over the training trials."""
    trials = np.genfromtxt(trials_file, delimiter=",", names=True)
    apart, missing = trials["start_distance"], trials["missing_ranks"]
    edges = [np.linspace(0, apart.max(), 31), np.arange(missing.max() + 2) - 0.5]
    counts = np.histogram2d(apart, missing, edges)[0]
    low, high = np.percentile(trials["log_cost"], [1, 99])
    figure, axes = plt.subplots(1, 2, sharey=True, figsize=(10, 3.5), layout="constrained")
    for axis, name in zip(axes, ("log_cost", "distance"), strict=True):
        sums = np.histogram2d(apart, missing, edges, weights=trials[name])[0]
        means = np.where(counts >= 5, sums / np.maximum(counts, 1), np.nan)
        mesh = axis.pcolormesh(*edges, means.T, vmin=low, vmax=high)
        axis.set(xlabel="distance between starts", title=name.replace("_", " "))
    axes[0].set_ylabel("missing ranks")
    figure.colorbar(mesh)
    save(figure, 2)


def draw_learning(number: int, plants: list[str]) -> None:
    size = (6.5 * len(plants), 5.5)
    figure, axes = plt.subplots(1, len(plants), figsize=size, layout="constrained", squeeze=False)
    for axis, plant in zip(axes[0], plants, strict=True):
        study = STUDIES[plant]
        for curve in curves_of(plant):
            episodes = curve["episodes"] or [0, study.episodes]
            low, median, high = np.broadcast_to(curve["quartiles"], (len(episodes), 3)).T
            style = "-" if curve["episodes"] else "--"
            (line,) = axis.plot(episodes, median, style, label=curve["label"])
            shade = 0.03 if study.by_cost else 0.15  # costs vary so much by start that all overlap
            axis.fill_between(episodes, low, high, color=line.get_color(), alpha=shade, linewidth=0)
        axis.set_xscale("symlog", linthresh=1, linscale=0.3)
        axis.set(xlim=(0, study.episodes), yscale="log", xlabel="real episodes", title=plant)
        axis.set_ylabel(f"{'cost' if study.by_cost else 'final distance'}: median and quartiles")
        if axis.lines:
            axis.legend(fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    save(figure, number)


def draw_paths(number: int, plant: str) -> None:
    curves = [curve for curve in curves_of(plant) if curve.get("paths")]
    if not curves:
        return
    figure = plt.figure(figsize=(3.6 * len(curves), 4), layout="constrained")
    axes = figure.subplots(1, len(curves), sharex=True, sharey=True, squeeze=False)[0]
    for axis, curve in zip(axes, curves, strict=True):
        for path in map(np.array, curve["paths"]):
            axis.plot(*path.T, color="0.6", linewidth=0.6)
            axis.annotate("", path[2], path[0], arrowprops={"arrowstyle": "->", "color": "0.3"})
            axis.plot(*path[-1], "b.", zorder=3)
        axis.plot(0, 0, "r*", zorder=4)
        axis.set_title(curve["label"], fontsize="medium", wrap=True)
    save(figure, number)


def draw_all() -> None:
    if (trials := FOLDER / "quadcopter.trials.csv").exists():
        draw_metric(trials)
    draw_learning(4, ["pendulum_damped"])
    draw_learning(5, ["car_small", "car_large"])
    draw_learning(6, ["quadcopter_weak"])
    draw_paths(7, "car_large")
    draw_paths(8, "quadcopter_weak")
    print(f"The figures are in {FOLDER}")
