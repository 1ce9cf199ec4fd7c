"""Learns a letter from all but one of its strokes, and predicts that one from its start and end."""

import time
from pathlib import Path

import numpy as np

from demonstrations import ROOT, Array, etude, read_table, write_table

STROKE = ROOT / "examples/problems/stroke.toml"
GOAL_SHIFT = np.array([-0.25, 0.2])  # as shares of the letter's size
POST_RADIUS = 0.08


def read_strokes(path: Path) -> Array:
    table = read_table(path)
    points = np.column_stack([table["x"], table["y"]])
    return points.reshape(len(np.unique(table["episode"])), -1, 2)


def learn(strokes: Array, folder: Path) -> float:
    """Writes `letter.toml`, and gives the seconds that the whole command took."""
    count, samples, _ = strokes.shape
    x, y = strokes.reshape(-1, 2).T
    goal_x, goal_y = np.repeat(strokes[:, -1], samples, axis=0).T
    episode = np.repeat(np.arange(count, dtype=float), samples)
    t = np.tile(np.linspace(0, 1, samples), count)
    table = {"episode": episode, "t": t, "x": x, "y": y, "goal_x": goal_x, "goal_y": goal_y}
    file = write_table(folder / "strokes.csv", table)
    began = time.perf_counter()
    etude("imitate", STROKE, file, "--out", folder / "letter.toml")
    return time.perf_counter() - began


def plan(problem: Path, start: Array, goal: Array) -> tuple[Array, Array]:
    """The path, and its band."""
    given = "x={},y={},goal_x={},goal_y={}".format(*start, *goal)
    etude("solve", problem, "--start", given, "--out", problem.with_name("plan.csv"))
    table = read_table(problem.with_name("plan.csv"))
    path, band = (np.column_stack([table[f"x{end}"], table[f"y{end}"]]) for end in ("", "_band"))
    return path, band


def shifted(path: Array, start: Array, goal: Array) -> Array:
    share = np.linspace(0, 1, len(path))[:, None]
    return path + (1 - share) * (start - path[0]) + share * (goal - path[-1])


def primitive(shape: Array, start: Array, goal: Array, post: Array | None = None) -> Array:
    """A dynamic movement primitive, with its library's own term for avoiding an obstacle."""
    from movement_primitives.dmp import DMP, CouplingTermObstacleAvoidance2D

    dmp = DMP(2, execution_time=1.0, dt=0.01, n_weights_per_dim=24, smooth_scaling=True)
    dmp.imitate(np.linspace(0, 1, len(shape)), shape)
    dmp.configure(start_y=start, goal_y=goal)
    avoiding = None if post is None else CouplingTermObstacleAvoidance2D(post)
    return np.asarray(dmp.open_loop(coupling_term=avoiding)[1])


def distance(path: Array, other: Array) -> float:
    return float(np.linalg.norm(path - other, axis=1).mean())


def past_a_post(mean: Array, start: Array, folder: Path) -> list[list[float]]:
    """For Etude and the primitive: the change of shape, the clearance and the miss of the goal."""
    size = np.ptp(mean, axis=0).max()
    goal, radius = mean[-1] + size * GOAL_SHIFT, size * POST_RADIUS
    wanted = shifted(mean, start, goal)
    post = wanted[3 * len(wanted) // 5] + radius / 4
    rule = f"(x - {post[0]})^2 + (y - {post[1]})^2 >= {radius}^2"
    problem = folder / "post.toml"
    problem.write_text(f'extends = "letter.toml"\nconstraints.path.post = "{rule}"\n')
    return [
        [
            distance(path, wanted),
            np.linalg.norm(path - post, axis=1).min() - radius,
            float(np.linalg.norm(path[-1] - goal)),
        ]
        for path in (plan(problem, start, goal)[0], primitive(mean, start, goal, post))
    ]


def compare(strokes: Array, folder: Path) -> None:
    distances, seconds, covered, widths, posts = [], [], [], [], []
    for i, stroke in enumerate(strokes):
        others = np.delete(strokes, i, axis=0)
        seconds.append(learn(others, folder))
        mean, ends = others.mean(axis=0), (stroke[0], stroke[-1])
        path, band = plan(folder / "letter.toml", *ends)
        paths = (shifted(0 * mean, *ends), mean, shifted(mean, *ends), primitive(mean, *ends), path)
        distances.append([distance(each, stroke) for each in paths])
        covered.append(np.abs(path - stroke) <= band)
        widths.append(band)
        posts.append(past_a_post(mean, stroke[0], folder))
    print("\nletter, each stroke left out     line     mean  shifted      DMP    Etude")
    print(f"{'mean distance':28}", *(f"{it:8.3f}" for it in np.mean(distances, axis=0)))
    print(f"a fit takes {np.median(seconds):.2f} s, and at most {max(seconds):.2f} s")
    print(
        f"the band holds {np.mean(covered):.1%} of samples, within {np.mean(widths):.2f} on average"
    )
    print("goal moved, past a post   change of shape  least clearance  miss of the goal")
    for name, rows in zip(("Etude", "DMP"), np.swapaxes(posts, 0, 1), strict=True):
        print(f"{name:26}{rows[:, 0].mean():15.2f}{rows[:, 1].min():17.2f}{rows[:, 2].max():18.2f}")
