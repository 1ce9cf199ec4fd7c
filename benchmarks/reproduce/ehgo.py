"""The EHGO paper's protocol at the sizes of its Table II, and its Figures 2 and 4 to 8."""

import argparse
import json
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from ehgo_figures import CURVES, FOLDER, draw_all
from studies import STUDIES, Array, Runs, Study, etude, run_unseen

LABELS = {"ehgo": "EHGO", "auto": "auto (the default)"}
CHECKPOINTS = {"ehgo": (0, 3, 10, 30, 100, 200, 500, 1000, 2000, 5000), "auto": (0, 1, 3, 10, 30)}


def prepared(study: Study, method: str, folder: Path) -> Path:
    experience = folder / f"{study.problem_name}.{method}.etude"
    if not experience.exists():
        trials = FOLDER / f"{study.problem_name}.trials.csv"
        paper = ["--size", study.size, "--top-rank", study.top_rank, "--trials", trials]
        options = paper if method == "ehgo" else []
        etude("prepare", study.problem, experience, "--method", method, *options)
    return experience


def learning_curve(study: Study, fresh: Path, starts: Array, counts: list[int]) -> list[Runs]:
    """The unseen starts after each count of episodes, which begin at `starts` in their order."""
    experience, starts_file = fresh.with_name("run.etude"), fresh.with_name("starts.csv")
    shutil.copy(fresh, experience)
    curve = [run_unseen(experience, study)]
    for first, last in pairwise(counts):
        header = ",".join(study.starts)
        np.savetxt(starts_file, starts[first:last], delimiter=",", header=header, comments="")
        options = ["--starts", starts_file, "--episodes", last - first, "--open-loop"]
        etude("practice", experience, "--plant", study.plant, *options)
        curve.append(run_unseen(experience, study))
    return curve


def publish(
    study: Study, label: str, counts: list[int], orders: list[list[Runs]], optimum: Runs
) -> None:
    """Prints and saves a curve, with the orders pooled at each count."""
    quartiles = []
    for count, runs in zip([*map(str, counts)] or ["-"], zip(*orders, strict=True), strict=True):
        costs = np.concatenate([run.costs for run in runs])
        misses = np.concatenate([run.misses for run in runs])
        ratio = np.nanmedian(costs / np.tile(optimum.costs, len(runs)))
        shown = costs if study.by_cost else misses
        quartiles.append(np.percentile(shown, [25, 50, 75], method="nearest").tolist())
        numbers = "".join(f"{value:10.3g}" for value in [*quartiles[-1], shown.mean()])
        print(f"  {label:20}{count:>8}{numbers}{ratio:11.3f}", flush=True)
    paths = [path.tolist() for path in orders[0][-1].paths[:50] if np.isfinite(path).all()]
    curve = {"label": label, "episodes": counts, "quartiles": quartiles, "paths": paths}
    (CURVES / f"{study.plant_name}.{label.split()[0].lower()}.json").write_text(json.dumps(curve))


def run_study(study: Study, methods: list[str], orders: int, folder: Path) -> None:
    measure = "cost" if study.by_cost else "final distance"
    print(f"\n{study.plant_name}: {measure} from {study.tests} unseen starts, open loop")
    heads = "".join(f"{head:>10}" for head in ("25%", "median", "75%", "mean"))
    print(f"  {'':20}{'episodes':>8}{heads}  cost ratio")
    optimum = run_unseen(study.plant, study)
    publish(study, "True optimum", [], [[optimum]], optimum)
    repeated = run_unseen(prepared(study, "grilc", folder), study, grilc_steps=10)
    publish(study, "Independent GRILC", [], [[repeated]], optimum)

    random = np.random.default_rng(0)
    low, high = np.array(list(study.starts.values())).T
    training = random.uniform(low, high, (study.episodes, len(low)))
    shuffled = [random.permutation(training) for _ in range(orders)]
    for method in methods:
        counts = [count for count in CHECKPOINTS[method] if count <= study.episodes]
        fresh = prepared(study, method, folder)
        curves = [learning_curve(study, fresh, starts, counts) for starts in shuffled]
        publish(study, LABELS[method], counts, curves, optimum)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", nargs="*", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--methods", nargs="*", choices=LABELS, default=list(LABELS))
    parser.add_argument("--orders", type=int, default=3, help="of the training starts")
    given = parser.parse_args()
    CURVES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        for plant in given.plants:
            run_study(STUDIES[plant], given.methods, given.orders, Path(folder))
    draw_all()


if __name__ == "__main__":
    main()
