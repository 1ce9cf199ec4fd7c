"""Ipopt, through CasADi, on compiled functions of one step with exact Hessians."""

import contextlib
import time
from typing import Any

import casadi as ca
import numpy as np

from .native import FOLDER, compile_functions
from .problem import Array, Problem, Result, Start


class Segment:
    """Consecutive steps with the same formulas. Rows are the dynamics, then the rules."""

    def __init__(self, problem: Problem, first: int, count: int) -> None:
        end = first == problem.steps
        self.first, self.count = first, count
        self.z = problem.x if end else ca.vertcat(problem.x, problem.u)
        self.linked = 0 if end else problem.x.numel()
        rules = problem.rules_at("end" if end else "middle" if first > 0 else "first")
        self.equalities = [True] * self.linked + [equal for _, equal in rules]
        self.cost = problem.terminal if end else problem.running
        self.rows = ca.vertcat(ca.SX(0, 1) if end else -problem.next, *(s for s, _ in rules))
        self.context = problem.context


class Transcription:
    """The multiple-shooting problem, whose derivatives are put together from each step's."""

    def __init__(self, problem: Problem) -> None:
        steps, self.nx = problem.steps, problem.x.numel()
        self.nz = self.nx + problem.u.numel()
        spans = [(0, 1), (1, steps - 1), (steps, 1)]
        self.segments = [Segment(problem, *span) for span in spans if span[1] > 0]
        self.equalities = [e for s in self.segments for e in s.equalities * s.count]
        self.w = ca.MX.sym("w", steps * self.nz + self.nx)
        self.contexts = ca.MX.sym("p", problem.context.numel(), steps + 1)
        self.sigma = ca.MX.sym("sigma")
        self.y = ca.MX.sym("y", len(self.equalities))

    def _over_steps(self, segment: Segment, outputs: list[ca.SX], *extra: Any) -> list[ca.MX]:
        size, first = segment.z.numel(), segment.first * self.nz
        inputs = [segment.z, segment.context, *(symbol for symbol, _ in extra)]
        step = ca.Function("step", inputs, ca.cse([ca.vec(o) for o in outputs]))
        z = ca.reshape(self.w[first : first + size * segment.count], size, segment.count)
        context = self.contexts[:, segment.first : segment.first + segment.count]
        results = step.map(segment.count).call([z, context, *(value for _, value in extra)])
        return [ca.vec(result) for result in results]

    def functions(self) -> dict[str, ca.Function]:
        parts: dict[str, list[ca.MX]] = {key: [] for key in ("f", "g", "df", "dg", "h")}
        places: dict[str, list[tuple[int, int]]] = {"dg": [], "h": []}
        links: list[tuple[int, int]] = []
        row = 0
        for segment in self.segments:
            m = segment.rows.numel()
            sigma, y = ca.SX.sym("sigma"), ca.SX.sym("y", m)
            given = ca.reshape(self.y[row : row + m * segment.count], m, segment.count)
            jacobian = ca.jacobian(segment.rows, segment.z)
            hessian = ca.hessian(sigma * segment.cost + ca.dot(y, segment.rows), segment.z)[0]
            gradient = ca.densify(ca.gradient(segment.cost, segment.z))
            parts["f"] += self._over_steps(segment, [ca.densify(segment.cost)])
            parts["g"] += self._over_steps(segment, [ca.densify(segment.rows)])
            parts["df"] += self._over_steps(segment, [gradient])
            parts["dg"] += self._over_steps(segment, [jacobian.nz[:]])
            parts["h"] += self._over_steps(
                segment, [hessian.nz[:]], (sigma, self.sigma), (y, given)
            )
            for k in range(segment.first, segment.first + segment.count):
                at = k * self.nz
                places["dg"] += [(row + i, at + j) for i, j in triplets(jacobian)]
                places["h"] += [(at + i, at + j) for i, j in triplets(hessian)]
                links += [(row + i, at + self.nz + i) for i in range(segment.linked)]
                row += m

        n = self.w.numel()
        whole = {key: ca.vertcat(*values) for key, values in parts.items()}
        link = ca.DM(ca.Sparsity.triplet(row, n, *zip(*links, strict=True)), 1)
        f, g = ca.sum1(whole["f"]), whole["g"] + ca.mtimes(link, self.w)
        dg = assemble(row, n, places["dg"] + links, ca.vertcat(whole["dg"], ca.DM.ones(len(links))))
        h = assemble(n, n, places["h"], whole["h"])
        point = [self.w, ca.vec(self.contexts)]
        dual = [*point, self.sigma, self.y]
        return {
            "f": ca.Function("f", point, [f]),
            "g": ca.Function("g", point, [g]),
            "grad_f": ca.Function("grad_f", point, [f, whole["df"]]),
            "jac_g": ca.Function("jac_g", point, [g, dg]),
            "hess_l": ca.Function("hess_l", dual, [ca.triu(h)]),
        }


def triplets(matrix: ca.SX) -> list[tuple[int, int]]:
    return list(zip(*matrix.sparsity().get_triplet(), strict=True))


def assemble(rows: int, columns: int, places: list[tuple[int, int]], values: ca.MX) -> ca.MX:
    order = sorted(range(len(places)), key=lambda e: places[e][::-1])
    pattern = ca.Sparsity.triplet(rows, columns, [i for i, _ in places], [j for _, j in places])
    return ca.sparsity_cast(values[order], pattern)


class IpoptPeer:
    """`settings` go to Ipopt, over its best cold ones.

    With `own_time`, a result's seconds leave out the functions, which then need no compiling.
    """

    def __init__(
        self, problem: Problem, settings: dict[str, Any] | None = None, *, own_time: bool = False
    ) -> None:
        self.problem, self.own_time = problem, own_time
        self.parts = parts = Transcription(problem)
        functions = parts.functions()
        called = functions
        if not own_time:
            library = str(compile_functions(list(functions.values())))
            called = {key: ca.external(key, library) for key in functions}
        usual = {"tol": 1e-6, "max_iter": 1000, "nlp_scaling_method": "none"}
        options: dict[str, Any] = {
            "cache": {f"nlp_{key}": renamed(f"nlp_{key}", it) for key, it in called.items()},
            "record_time": own_time,
            "print_time": False,
            "calc_lam_p": False,
            "show_eval_warnings": False,
            "ipopt": {"print_level": 0, "sb": "yes"} | usual | (settings or {}),
        }
        point = [parts.w, ca.MX.sym("p", parts.contexts.numel())]
        nlp = {
            "x": point[0],
            "p": point[1],
            "f": functions["f"](*point),
            "g": functions["g"](*point),
        }
        FOLDER.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(FOLDER):  # CasADi 3.8 leaves a file where it runs
            self.solver = ca.nlpsol("solver", "ipopt", nlp, options)

    def solve(
        self, start: Start, guess: Array | None = None, now: float = 0.0, **more: Any
    ) -> Result:
        """`guess` is laid out as `Result.variables`. `more` may hold `lam_x0` and `lam_g0`."""
        problem, nx, size = self.problem, self.parts.nx, self.parts.w.numel()
        lower = np.tile(problem.lower, problem.steps + 1)[:size]
        upper = np.tile(problem.upper, problem.steps + 1)[:size]
        for i, name in enumerate(problem.states[:nx]):
            if name not in problem.free:
                lower[i] = upper[i] = start.get(name, 0.0)
        arguments = {
            "x0": problem.first_variables(start) if guess is None else guess,
            "p": problem.contexts(start, now).ravel(),
            "lbx": lower,
            "ubx": upper,
            "lbg": 0.0,
            "ubg": np.where(self.parts.equalities, 0.0, np.inf),
        }
        inputs = {key: ca.DM(value) for key, value in (arguments | more).items()}
        began = time.perf_counter()
        out = self.solver.call(inputs)
        seconds = time.perf_counter() - began
        stats = self.solver.stats()
        if self.own_time:
            seconds -= sum(it for key, it in stats.items() if key.startswith("t_wall_nlp_"))
        return Result(
            bool(stats["success"]),
            float(out["f"]),
            int(stats["iter_count"]),
            seconds,
            variables=out["x"].full().ravel(),
            multipliers={"lam_x0": out["lam_x"], "lam_g0": out["lam_g"]},
        )


def renamed(name: str, function: ca.Function) -> ca.Function:
    inputs = function.mx_in()
    return ca.Function(name, inputs, function.call(inputs))
