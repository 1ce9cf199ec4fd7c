"""The control paper's Figures 1, 5 and 6, with weights learned from demonstrations."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from control import WORLDS, arrivals, closed_loop, excess
from demonstrations import (
    AGENT,
    ROOT,
    Table,
    agent_plans,
    agent_starts,
    etude,
    read_table,
    write_table,
)

FIGURES = ROOT / "build/figures"
START = "--start=x=-0.8,y=-0.7,target_x=0.7,target_y=0.6,hazard_x=0.05,hazard_y=-0.2"
LOOKAHEADS = (0.5, 1, 2)
KEEP_OUT = """
extends = "learned.toml"
signals.hazard_x = { value = 0.0, range = [-1.0, 1.0], max_acceleration = 0.5 }
signals.hazard_y = { value = 0.0, range = [-1.0, 1.0], max_acceleration = 0.5 }
constraints.path.keep_out = "to_hazard >= 0.1^2"
"""


def learn(folder: Path) -> Path:
    agent_plans(folder, agent_starts(20, np.random.default_rng(1)))
    (result,) = etude("imitate", AGENT, folder / "plans.csv", "--out", folder / "learned.toml")
    print("learned weights:", {name: round(value, 4) for name, value in result["learned"].items()})
    return folder / "learned.toml"


def draw(axes: Axes, log: Table, title: str, traces: bool = True) -> None:
    bodies = [
        ("", "agent", "tab:blue"),
        ("target_", "target", "tab:green"),
        ("hazard_", "hazard", "tab:red"),
    ]
    for prefix, label, colour in bodies:
        x, y = log[f"{prefix}x"], log[f"{prefix}y"]
        if traces:
            axes.plot(x, y, ".-", color=colour, linewidth=1, markevery=12)  # a dot each 0.5 s
        end = -1 if traces else 0
        axes.plot(x[end], y[end], "o", color=colour, label=label)
    axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal", title=title)


def save(name: str, rows: list[list[tuple[Table, str]]], first_traces: bool = True) -> None:
    size = (3.2 * len(rows[0]), 3.3 * len(rows))
    figure, grid = plt.subplots(
        len(rows), len(rows[0]), figsize=size, squeeze=False, layout="constrained"
    )
    for i, row in enumerate(rows):
        for j, (log, title) in enumerate(row):
            draw(grid[i][j], log, title, first_traces or j > 0)
    grid[0][0].legend(fontsize="small")
    figure.savefig(FIGURES / f"{name}.png", dpi=120)
    print(FIGURES / f"{name}.png")


def draw_figures(learned: Path) -> None:
    etude("solve", learned, START, "--out", learned.with_name("best.csv"))
    best = read_table(learned.with_name("best.csv"))
    save("mpc_figure_1", [[(best, "the start"), (best, "the optimal trajectory")]], False)

    def run(plant: Path, method: str, lookahead: float) -> Table:
        return closed_loop(
            learned, "--plant", plant, START, "--method", method, "--lookahead", lookahead
        )

    methods = ("frozen", "auto")
    save(
        "mpc_figure_5",
        [[(run(world, m, 1), f"{m}, {name}") for name, world in WORLDS.items()] for m in methods],
    )
    save(
        "mpc_figure_6",
        [
            [*((run(learned, m, h), f"{m}, {h} s") for h in LOOKAHEADS), (best, "optimal")]
            for m in methods
        ],
    )


def tabulate(learned: Path) -> None:
    safe = learned.with_name("safe.toml")
    safe.write_text(KEEP_OUT)
    starts = write_table(learned.with_name("s.csv"), agent_starts(100, np.random.default_rng(2)))
    print("reached / collided of 100 starts, and the excess cost in a still world")
    print(f"{'':22}{'lookahead':>10}", *(f"{name:>10}" for name in [*WORLDS, "excess"]))
    for name, problem, method in [
        ("the paper's", learned, "frozen"),
        ("auto, with keep-out", safe, "auto"),
    ]:
        for lookahead in LOOKAHEADS:
            flags = ("--method", method, "--lookahead", lookahead)
            counts = [
                arrivals(problem, "--plant", w, "--starts", starts, *flags) for w in WORLDS.values()
            ]
            share = excess(problem, starts, *flags)
            print(
                f"{name:22}{lookahead:>8} s",
                *(f"{count:>10}" for count in counts),
                f"{share:>10.2%}",
            )


if __name__ == "__main__":
    FIGURES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        weights = learn(Path(scratch))
        draw_figures(weights)
        tabulate(weights)
