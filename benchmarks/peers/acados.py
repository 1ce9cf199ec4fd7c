"""acados, if ACADOS_SOURCE_DIR names a built one, for problems without signals or time."""

import os
from pathlib import Path

import casadi as ca
import numpy as np

from .driver import CompiledModel, DrivenSolver, Rules, load_driver
from .problem import KINDS, Problem
from .tuning import Menu, Settings

INFINITY = 1e10  # ACADOS_INFTY

USUAL: Settings = {
    "exact": 0,  # the curvature of the dynamics and constraints; without it, Gauss-Newton
    "regularization": 0,  # none, CONVEXIFY or MIRROR
    "line_search": 0,  # full steps, or the funnel
    "block": 8,  # steps that partial condensing makes one stage of
    "warm_qps": 0,
    "tol": 2e-4,
}
QP_CHOICES: dict[str, list[float]] = {"block": [1, 2, 4, 8, 16], "warm_qps": [0, 1, 2]}
CHOICES: dict[str, list[float]] = QP_CHOICES | {
    "tol": [1e-6, 1e-5, 2e-4, 3e-3, 3e-2, 0.3],
    "exact": [0, 1],
    "regularization": [0, 1, 2],
    "line_search": [0, 1],
}
COLD = Menu(
    [
        USUAL,
        USUAL | {"exact": 1, "tol": 3e-3},
        USUAL | {"exact": 1, "regularization": 1, "warm_qps": 1, "tol": 3e-3},
        USUAL | {"line_search": 1, "block": 1},
        USUAL | {"exact": 1, "regularization": 1, "line_search": 1, "block": 1},
    ],
    CHOICES,
)
WARM = Menu([USUAL, USUAL | {"warm_qps": 1}], CHOICES)
BACKWARD = USUAL | {"exact": 1, "block": 1}  # for the solver that `differentiate` factorises in
REAL_TIME = Menu([USUAL | {"real_time": 1}], QP_CHOICES | {"tol": CHOICES["tol"]})


def accepts(problem: Problem) -> bool:
    slacks = [slack for slack, _ in problem.path_rules + problem.terminal_rules]
    formulas = ca.vertcat(problem.next, problem.running, problem.terminal, *slacks)
    return "ACADOS_SOURCE_DIR" in os.environ and not ca.depends_on(formulas, problem.context)


def implicit_roles(problem: Problem) -> dict[str, tuple[list[ca.SX], list[ca.SX]]]:
    """The dynamics over a step of length 1, as a residual."""
    x, u, z, t = problem.x, problem.u, ca.SX.sym("z", 0), ca.SX.sym("t", 0)
    rate, y = ca.SX.sym("rate", x.numel()), ca.SX.sym("y", x.numel())
    given = ca.vertcat(*(problem.names(problem.file["dynamics"][name]) for name in problem.states))
    residual = rate - problem.dt * given
    by_x, by_rate, by_u, by_z = (ca.jacobian(residual, it) for it in (x, rate, u, z))
    hessian = ca.hessian(ca.dot(y, residual), ca.vertcat(x, rate, u))[0]
    return {
        "impl_dae_fun": ([x, rate, u, z, t], [residual]),
        "impl_dae_fun_jac_x_xdot_z": ([x, rate, u, z, t], [residual, by_x, by_rate, by_z]),
        "impl_dae_jac_x_xdot_u_z": ([x, rate, u, z, t], [by_x, by_rate, by_u, by_z]),
        "impl_dae_hess": ([x, rate, u, z, y, t], [hessian]),
    }


def functions_of(problem: Problem, kind: str, implicit: bool) -> list[ca.Function]:
    """With the arguments and results that acados gives each role. It has no algebraic states."""
    x, u, z = problem.x, ca.SX.sym("u", 0) if kind == "end" else problem.u, ca.SX.sym("z", 0)
    both = ca.vertcat(u, x)

    def derivatives(rows: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
        y = ca.SX.sym("y", rows.numel())
        return y, ca.jacobian(rows, both).T, ca.hessian(ca.dot(y, rows), both)[0]

    rows = ca.vertcat(ca.SX(0, 1), *(slack for slack, _ in problem.rules_at(kind)))
    y, jacobian, hessian = derivatives(rows)
    by_z = ca.SX(rows.numel(), 0)
    roles = {
        "nl_constr_h_fun": ([x, u, z], [rows]),
        "nl_constr_h_fun_jac": ([x, u, z], [rows, jacobian, by_z]),
        "nl_constr_h_fun_jac_hess": ([x, u, y, z], [rows, jacobian, hessian, by_z, ca.SX(0, 0)]),
    }
    if kind != "first":
        cost = problem.terminal if kind == "end" else problem.running
        hessian, gradient = ca.hessian(cost, both)
        outputs = [cost, gradient, hessian, ca.SX(0, 0), ca.SX(0, both.numel())]
        for suffix, count in {"": 1, "_jac": 2, "_jac_hess": 5}.items():
            roles["ext_cost_fun" + suffix] = ([x, u, z], outputs[:count])
    if kind == "middle" and implicit:
        roles |= implicit_roles(problem)
    elif kind == "middle":
        y, jacobian, hessian = derivatives(problem.next)
        roles["disc_dyn_fun"] = ([x, u], [problem.next])
        roles["disc_dyn_fun_jac"] = ([x, u], [problem.next, jacobian])
        roles["disc_dyn_fun_jac_hess"] = ([x, u, y], [problem.next, jacobian, hessian])
    return [
        ca.Function(f"{kind}_{role}", inputs, ca.cse(results))
        for role, (inputs, results) in roles.items()
    ]


def compile_model(problem: Problem, implicit: bool = False) -> CompiledModel:
    """An `implicit` model needs the settings `radau_steps`, `stages`, `newton` and `reuse`."""
    functions = [function for kind in KINDS for function in functions_of(problem, kind, implicit)]
    uppers = [[0 if equal else INFINITY for _, equal in problem.rules_at(kind)] for kind in KINDS]
    rules = [Rules(0, np.zeros(len(upper)), np.array(upper, dtype=float)) for upper in uppers]
    return CompiledModel(problem, functions, rules)


def make_solver(model: CompiledModel, settings: Settings) -> DrivenSolver:
    root = Path(os.environ["ACADOS_SOURCE_DIR"])
    includes = [root / "include" / part for part in ("", "blasfeo/include", "hpipm/include")]
    driver = load_driver("acados", root / "lib", *includes)
    return DrivenSolver(driver, model, {"max_iter": 100} | settings)
