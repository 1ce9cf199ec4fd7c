"""An MPC step on a stiff reactor, beside acados with its implicit integrator."""

import tempfile
from pathlib import Path

import numpy as np

from demonstrations import ROOT, etude
from peers import acados, tuning
from peers.environment import use_best_builds
from peers.problem import Problem
from peers.receding import ClosedLoop, close_loop

STEPS = 36  # later the feed runs out, and acados finds its hard bound infeasible
SAME_COST = 1e-3  # the share that Etude's integration is held to
OVERSHOOT = 0.05  # kelvin

# acados has no slew(), and would pay for three more states in its integrator. So both solvers pay
# for the controls' distance from their usual values instead.
REACTOR = f"""extends = "{ROOT / "tests/cases/classics/polymer.toml"}"
horizon = {{ duration = {1000 / 3600} }}
[cost.running]
moves = "0.002 * (feed / 100)^2 + 0.004 * (Tjacket - 363.15)^2 + 0.002 * (Tehe - 353.15)^2"
[cost.terminal]
last = 0.0  # the peers' closed loop sums the running cost alone
"""

INTEGRATOR: dict[str, list[float]] = {
    "radau_steps": [1, 2, 4],
    "stages": [2, 3],
    "newton": [1, 2, 3],
    "reuse": [0, 1],
}
SEED = acados.USUAL | {"radau_steps": 2, "stages": 3, "newton": 3, "reuse": 0, "tol": 3e-2}
MENUS = {
    "acados SQP": tuning.Menu(
        [SEED, SEED | {"exact": 1, "regularization": 2}, SEED | {"line_search": 1}],
        INTEGRATOR | acados.CHOICES,
    ),
    "acados RTI": tuning.Menu([SEED | {"real_time": 1}], INTEGRATOR | acados.QP_CHOICES),
}


def compare(reactor: Path, finely_stepped: Path) -> None:
    # acados keeps no way to stop beyond its horizon, so neither does Etude here.
    command = ("mpc", reactor, "--plant", reactor, "--steps", STEPS, "--foresight=0")
    own = min((etude(*command)[0] for _ in range(5)), key=lambda line: line["seconds_mean"])
    own_seconds = own["seconds_mean"]
    print(f"polymer, {STEPS} steps in closed loop; the mean step, after a cold solve")
    problem = Problem(finely_stepped)
    start = problem.draw_start(np.random.default_rng(0))
    print(f"Etude       {own_seconds * 1e6:8.0f} us        cost {own['cost']:.1f}")
    if not acados.accepts(problem):
        return
    model = acados.compile_model(problem, implicit=True)
    opening = acados.make_solver(model, SEED | {"line_search": 1})
    plan = opening.solve(start).variables
    assert plan is not None

    def run(settings: tuning.Settings) -> ClosedLoop:
        solver = acados.make_solver(model, settings)
        return close_loop(solver, solver, start, plan, STEPS)

    def attempt(settings: tuning.Settings, best: tuning.Trial | None) -> tuning.Trial:
        loop = run(settings)
        same = abs(loop.cost / own["cost"] - 1) < SAME_COST and loop.violation < OVERSHOOT
        good = loop.converged and same
        return tuning.Trial(settings, int(good), loop.seconds()[1:].mean() if good else np.inf)

    for name, menu in MENUS.items():
        settings = tuning.tune(menu, attempt)
        if not settings:
            print(f"{name}  no setting keeps the limits at that cost")
            continue
        loop = run(settings)
        seconds = loop.quickest(5)[1:].mean()
        print(f"{name}  {seconds * 1e6:8.0f} us {seconds / own_seconds:5.1f}x cost {loop.cost:.1f}")
        print(f"  violates by {loop.violation:.1e}, with {settings}")


if __name__ == "__main__":
    use_best_builds()
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "reactor.toml"), Path(folder, "fine.toml")
        files[0].write_text(REACTOR)
        files[1].write_text("model = { substeps = 50 }\n" + REACTOR)
        compare(*files)
