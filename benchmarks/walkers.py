"""Fits the pedestrian to the people of a UCY scene, and predicts those that it has not seen.

Every method is given a track's start, its first 0.4 s, its end and its duration.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from demonstrations import ROOT, Array, etude, read_table, write_table

PEDESTRIAN = ROOT / "examples/problems/pedestrian.toml"
DT = 0.4
WINDOW_STEPS = 12
FOLDS = 7


def counts(track: Array) -> bool:
    return len(track) > 10 and bool(np.linalg.norm(track[-1] - track[0]) >= 2)


def read_tracks(path: Path) -> list[Array]:
    rows = np.loadtxt(path)
    return [rows[rows[:, 1] == person][:, [2, 4]] for person in np.unique(rows[:, 1])]


def windows_of(tracks: list[Array]) -> list[Array]:
    return [
        track[first : first + WINDOW_STEPS + 1]
        for track in tracks
        for first in range(0, len(track) - WINDOW_STEPS, WINDOW_STEPS)
    ]


def baselines(track: Array) -> dict[str, Array]:
    steps = len(track) - 1
    s = np.linspace(0, 1, steps + 1)[:, None]
    way = track[-1] - track[0]
    first, last = steps * (track[1] - track[0]), steps * (track[-1] - track[-2])
    offsets = {
        "line": s * way,
        "cubic": s * first + (way - first) * (3 * s**2 - s**3) / 2,
        "Hermite": s * (1 - s) ** 2 * first + s**2 * (3 - 2 * s) * way + s**2 * (s - 1) * last,
    }
    return {name: track[0] + offset for name, offset in offsets.items()}


def fit(tracks: list[Array], folder: Path) -> str:
    """Writes `walker.toml`. Other people are not shown, as the baselines do not see them."""
    x, y = np.concatenate(tracks).T
    episode = np.concatenate([np.full(len(track), float(i)) for i, track in enumerate(tracks)])
    time = np.concatenate([DT * np.arange(len(track)) for track in tracks])
    # The fit is given what a prediction is given, and takes it as exact.
    vx, vy = np.where(time == 0, np.diff([x, y], append=0) / DT, np.nan)
    table = {"episode": episode, "t": time, "x": x, "y": y, "vx": vx, "vy": vy}
    write_table(folder / "walkers.csv", table)
    exact = "[noise.measurement]\nx = 0\ny = 0\nvx = 0\nvy = 0\n"
    (folder / "exact.toml").write_text(f'extends = "{PEDESTRIAN}"\n{exact}')
    result = etude(
        "imitate",
        folder / "exact.toml",
        folder / "walkers.csv",
        "--ends",
        "fixed",
        "--set",
        "crowding=0",
        "--out",
        folder / "walker.toml",
    )[0]
    return f"{result['seconds']:.1f} s, {result.get('term', {}).get('form', 'no term')}"


def predict(tracks: list[Array], folder: Path) -> list[Array]:
    """The learned walker's plan for each track. Tracks of one length are solved together."""
    by_steps = defaultdict(list)
    for i, track in enumerate(tracks):
        by_steps[len(track) - 1].append(i)
    paths: dict[int, Array] = {}
    for steps, members in by_steps.items():
        horizon = f"[horizon]\nsteps = {steps}\nduration = {steps * DT}\n"
        (folder / "task.toml").write_text(f'extends = "walker.toml"\n{horizon}')
        own = [tracks[i] for i in members]
        starts = np.array([[*track[0], *(track[1] - track[0]) / DT, *track[-1]] for track in own])
        names = ("x", "y", "vx", "vy", "goal_x", "goal_y")
        write_table(folder / "starts.csv", dict(zip(names, starts.T, strict=True)))
        etude(
            "solve",
            folder / "task.toml",
            "--starts",
            folder / "starts.csv",
            "--out",
            folder / "plans.csv",
        )
        plans = read_table(folder / "plans.csv")
        points = np.column_stack([plans["x"], plans["y"]]).reshape(len(own), steps + 1, 2)
        paths |= dict(zip(members, points, strict=True))
    return [paths[i] for i in range(len(tracks))]


def print_row(label: str, distances: list[dict[str, float]], remark: str = "") -> None:
    means = (f"{np.mean([each[name] for each in distances]):9.3f}" for name in distances[0])
    print(f"{label:26}{len(distances):6}{''.join(means)}  {remark}")


def distances_of(track: Array, paths: dict[str, Array]) -> dict[str, float]:
    return {name: np.linalg.norm(path - track, axis=1).mean() for name, path in paths.items()}


def compare(scene: Path, folder: Path) -> None:
    """Each seventh of the people is predicted by a fit to the others."""
    people = [track for track in read_tracks(scene) if counts(track)]
    print("\nwalkers: mean distance, m  tracks     line    cubic  Hermite    Etude")
    for label, cut in (("whole tracks", list), ("4.8 s windows", windows_of)):
        every = []
        for fold in range(FOLDS):
            remark = fit(cut([it for i, it in enumerate(people) if i % FOLDS != fold]), folder)
            unseen = cut(people[fold::FOLDS])
            distances = [
                distances_of(track, baselines(track) | {"Etude": plan})
                for track, plan in zip(unseen, predict(unseen, folder), strict=True)
            ]
            print_row(f"  fold {fold + 1}", distances, remark)
            every += distances
        print_row(label, every)
