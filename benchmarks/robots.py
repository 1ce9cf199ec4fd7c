"""Arms and a quadruped, beside Crocoddyl: reaching, first use, MPC, and an iteration of a trot."""

import argparse
import csv
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from peers.environment import use_best_builds
from robot_tasks import FEET, task_folder
from whole_process import measure

STARTS = 20
REPEATS = 3  # each solve counts with its least time
SAME_COST = 1e-3
ARMS = {
    "ur5": ("ur5_robot.urdf", "tool0", [0, -1.2, 1.4, -1.7, -1.57, 0]),
    "panda": ("panda.urdf", "panda_link8", [0, -0.6, 0, -2.2, 0, 1.6, 0.8]),
}
GOAL = np.array([0.3, 0.55, 0.45])


def solve_each(problem: Path, starts: np.ndarray) -> list[dict[str, Any]]:
    path = problem.with_suffix(".csv")
    with path.open("w") as file:
        csv.writer(file).writerows([[f"q[{i}]" for i in range(starts.shape[1])], *starts.tolist()])
    command = "solve", problem, "--starts", path, "--threads", 1
    runs = [measure(*command, check=False).lines for _ in range(REPEATS)]
    return [min(lines, key=lambda line: line["seconds"]) for lines in zip(*runs, strict=True)]


def starts_of(arm: str) -> np.ndarray:
    home = np.array(ARMS[arm][2])
    return home + np.random.default_rng(0).uniform(-0.3, 0.3, (STARTS, len(home)))


def crocoddyl_reach(urdf: Path, tool: str, q: np.ndarray) -> tuple[float, float, int]:
    """Box FDDP from the start held: its cost, seconds and iterations. Its costs have a half."""
    import crocoddyl as ddp
    import pinocchio as pin

    whole = pin.buildModelFromUrdf(str(urdf))
    model = pin.buildReducedModel(whole, list(range(len(q) + 1, whole.njoints)), pin.neutral(whole))
    model.armature[:] = 0.1
    state, dt, n = ddp.StateMultibody(model), 0.01, len(q)
    speeds = ddp.ActivationModelWeightedQuad(np.repeat([0.0, 1.0], n))
    speed = ddp.CostModelResidual(state, speeds, ddp.ResidualModelState(state, n))
    miss = ddp.ResidualModelFrameTranslation(state, model.getFrameId(tool), GOAL, n)

    def stage(terms: list[tuple[Any, float]], length: float) -> Any:
        costs = ddp.CostModelSum(state, n)
        for i, (term, weight) in enumerate(terms):
            costs.addCost(str(i), term, 2 * weight / (length or 1))
        actuation = ddp.ActuationModelFull(state)
        rates = ddp.DifferentialActionModelFreeFwdDynamics(state, actuation, costs)
        return ddp.IntegratedActionModelEuler(rates, length)

    effort = ddp.CostModelResidual(state, ddp.ResidualModelControl(state, n))
    running = stage([(effort, 1e-4), (speed, 1e-2)], dt)
    terminal = stage([(ddp.CostModelResidual(state, miss), 1e5), (speed, 100)], 0.0)
    x = np.r_[q, np.zeros(n)]
    solver = ddp.SolverBoxFDDP(ddp.ShootingProblem(x, [running] * 100, terminal))
    solver.th_stop = 1e-5  # a millionth of the cost
    held = solver.problem.quasiStatic([x] * 100)
    began = time.process_time()
    solver.solve([x] * 101, held, 300)
    return solver.cost, time.process_time() - began, solver.iter


def reach(folder: Path) -> None:
    print(f"reaching from {STARTS} starts; medians")
    for arm, (urdf, tool, _) in ARMS.items():
        starts = starts_of(arm)
        own = solve_each(folder / f"{arm}_reach.toml", starts)
        costs, seconds, iterations = zip(
            *(crocoddyl_reach(folder / urdf, tool, q) for q in starts), strict=True
        )
        cheaper = sum(a["cost"] <= b * (1 + SAME_COST) for a, b in zip(own, costs, strict=True))
        ours = [median(line[key] for line in own) for key in ("cost", "seconds", "iterations")]
        for name, (cost, taken, count) in {
            "Etude": ours,
            "Crocoddyl": [median(costs), median(seconds), median(iterations)],
        }.items():
            print(
                f"  {arm:6}{name:10} cost {cost:7.3f} {taken * 1e3:7.2f} ms {count:5.0f} iterations"
            )
        print(
            f"  {arm:6}its cost or less on {cheaper}, at {median(seconds) / ours[1]:.1f}x its speed"
        )


def limits(folder: Path) -> None:
    print("the same with joint limits, an obstacle and a goal for the rotation")
    for arm in ARMS:
        own = solve_each(folder / f"{arm}_limits.toml", starts_of(arm))
        converged = sum(line["status"] == "converged" for line in own)
        seconds, count = (median(line[key] for line in own) for key in ("seconds", "iterations"))
        print(f"  {arm:6}{converged} converged, {seconds * 1e3:.1f} ms, {count:.0f} iterations")


def first_use(folder: Path) -> None:
    print("a whole `etude solve`")
    for name in ("panda_reach", "panda_track", "go2_trot"):
        run = measure("solve", folder / f"{name}.toml", "--threads", 1)
        print(f"  {name:12}{run.seconds:5.2f} s {run.megabytes:5.0f} MB")


def mpc(folder: Path) -> None:
    print("an MPC step of the Panda, 30 steps ahead")
    problem = folder / "panda_mpc.toml"
    runs = [measure("mpc", problem, "--plant", problem, "--steps", 1000) for _ in range(REPEATS)]
    keys = "seconds_mean", "seconds_p99", "seconds_max"
    mean, most, worst = (min(run.lines[0][key] for run in runs) * 1e3 for key in keys)
    print(f"  mean {mean:.3f} ms, 99% within {most:.3f} ms, worst {worst:.3f} ms")


def crocoddyl_trot(urdf: Path, steps: int, dt: float) -> float:
    """The seconds of an iteration of FDDP, on the contact dynamics and the costs of the trot."""
    import crocoddyl as ddp
    import pinocchio as pin

    model = pin.buildModelFromUrdf(str(urdf), pin.JointModelFreeFlyer())
    state = ddp.StateMultibody(model)
    actuation, n = ddp.ActuationModelFloatingBase(state), model.nv - 6
    x = np.r_[0, 0, 0.31, 0, 0, 0, 1, [0, 0.8, -1.6] * 4, np.zeros(model.nv)]
    data = model.createData()
    pin.framesForwardKinematics(model, data, x[: model.nq])
    stages = []
    for k in range(steps):
        contacts, costs = ddp.ContactModelMultiple(state, n), ddp.CostModelSum(state, n)
        terms = [
            (ddp.ResidualModelState(state, x, n), 10),
            (ddp.ResidualModelControl(state, n), 1e-3),
        ]
        for i, name in enumerate(FEET):
            foot, lifted = model.getFrameId(name), (i in (0, 3)) == (2 * k < steps)
            place = data.oMf[foot].translation + np.array([0, 0, 0.05 * lifted])
            if lifted:
                terms.append((ddp.ResidualModelFrameTranslation(state, foot, place, n), 1e3))
                continue
            axes, gains = pin.LOCAL_WORLD_ALIGNED, np.array([0, 1 / dt])
            contacts.addContact(name, ddp.ContactModel3D(state, foot, place, axes, n, gains))
            cone = ddp.FrictionCone(np.eye(3), 0.7, 4, True)
            inside = ddp.ActivationModelQuadraticBarrier(ddp.ActivationBounds(cone.lb, cone.ub))
            residual = ddp.ResidualModelContactFrictionCone(state, foot, cone, n)
            costs.addCost(name, ddp.CostModelResidual(state, inside, residual), 1.0)
        for i, (residual, weight) in enumerate(terms):
            costs.addCost(str(i), ddp.CostModelResidual(state, residual), weight)
        rates = ddp.DifferentialActionModelContactFwdDynamics(
            state, actuation, contacts, costs, 0, True
        )
        stages.append(ddp.IntegratedActionModelEuler(rates, dt))
    solver = ddp.SolverBoxFDDP(ddp.ShootingProblem(x, stages, stages[-1]))
    held = solver.problem.quasiStatic([x] * steps)
    began = time.process_time()
    solver.solve([x] * (steps + 1), held, 20)
    return float((time.process_time() - began) / (solver.iter + 1))


def trot(folder: Path) -> None:
    problem = folder / "go2_trot.toml"
    about = measure("check", problem).lines[0]
    lines = measure("solve", problem, "--draw", 5, "--threads", 1).lines
    own = min(line["seconds"] / line["iterations"] for line in lines)
    other = min(crocoddyl_trot(folder / "go2.urdf", about["steps"], about["dt"]) for _ in range(5))
    print(f"an iteration of the Go2's trot, of {about['steps']} steps")
    print(f"  Etude {own * 1e3:.2f} ms, Crocoddyl {other * 1e3:.2f} ms: {other / own:.1f}x")


def main() -> None:
    parts = {part.__name__: part for part in (reach, limits, first_use, mpc, trot)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=list(parts))
    arguments = parser.parse_args()
    folder = task_folder()
    use_best_builds()
    for name in arguments.parts:
        parts[name](folder)


if __name__ == "__main__":
    main()
