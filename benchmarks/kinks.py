"""Solves problems with kinks as users write them, beside Ipopt on each one's epigraph form.

usage: kinks.py [CASE...]

The files are those of tests/cases/kinks/, and `least_fuel` and `friction_cone` of
tests/cases/models/. Each is stated again here, with a variable for every kink.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import casadi as ca

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build" / "bin" / "etude"

Rates = Callable[[Any, Any], Sequence[Any]]


class Epigraph:
    """Multiple shooting with RK4, in which each kink is a variable above its pieces."""

    def __init__(self, steps: int, duration: float, start: Sequence[float], controls: int) -> None:
        self.opti = ca.Opti()
        self.dt = duration / steps
        self.x = self.opti.variable(len(start), steps + 1)
        self.u = self.opti.variable(controls, steps)
        self.opti.set_initial(self.x, ca.repmat(ca.DM(start), 1, steps + 1))
        self.require(self.x[:, 0] == ca.DM(start))
        self.cost: Any = 0

    def require(self, *rules: Any) -> None:
        for rule in rules:
            self.opti.subject_to(rule)

    def most(self, *pieces: Any) -> Any:
        above = self.opti.variable()
        self.require(*(above >= piece for piece in pieces))
        return above

    def size(self, value: Any) -> Any:
        return self.most(value, -value)

    def norm(self, vector: Any) -> Any:
        above = self.opti.variable()
        self.opti.set_initial(above, 1)
        self.require(above >= 0, ca.sumsqr(vector) / (above + 1e-9) <= above)
        return above

    def link(self, k: int, rates: Callable[[Any], Sequence[Any]]) -> None:
        def f(x: Any) -> Any:
            return ca.vertcat(*rates(x))

        x, h = self.x[:, k], self.dt
        a = f(x)
        b = f(x + h / 2 * a)
        c = f(x + h / 2 * b)
        self.require(self.x[:, k + 1] == x + h / 6 * (a + 2 * b + 2 * c + f(x + h * c)))

    def steps(self, rates: Rates) -> Iterator[tuple[float, Any, Any]]:
        """The time, the states and the controls of each step."""
        for k in range(self.u.shape[1]):
            self.link(k, lambda x, k=k: rates(x, self.u[:, k]))  # type: ignore[misc]
            yield k * self.dt, self.x[:, k], self.u[:, k]

    def optimum(self) -> float:
        self.opti.minimize(self.cost)
        settings = {"print_level": 0, "sb": "yes", "tol": 1e-9, "bound_relax_factor": 0}
        self.opti.solver("ipopt", {"print_time": False, "expand": True}, settings)
        return float(self.opti.solve().value(self.cost))


def mass(x: Any, u: Any) -> Sequence[Any]:
    return [x[u.numel() :], u]


def least_fuel() -> Epigraph:
    p = Epigraph(40, 4, [0, 0], 1)
    for _, _, u in p.steps(mass):
        p.cost += p.size(u)
        p.require(u >= -1, u <= 1)
    p.require(p.x[:, -1] == ca.DM([3, 0]))
    return p


def l1_tracking() -> Epigraph:
    p = Epigraph(80, 4, [0, 0], 1)
    for t, x, u in p.steps(mass):
        p.cost += p.size(x[0] - ca.sin(2 * t) - 1) + 0.001 * u**2
        p.require(u >= -5, u <= 5)
    return p


def minimax() -> Epigraph:
    p = Epigraph(40, 4, [0, 0], 1)
    for _, x, u in p.steps(mass):
        p.cost += p.most(p.size(x[0] - 1), p.size(x[1]), 0.2 * p.size(u))
    return p


def terminal_kinks() -> Epigraph:
    p = Epigraph(40, 4, [0, 0], 1)
    for _, _, u in p.steps(mass):
        p.cost += u**2
    p.cost += 100 * p.size(p.x[1, -1] - 0.3) + 50 * p.most(0, 2 - p.x[0, -1])
    return p


def soft_diamond() -> Epigraph:
    p = Epigraph(40, 4, [0, 0], 1)
    for _, x, u in p.steps(mass):
        excess = p.most(0, p.size(x[1]) + 0.3 * p.size(u) - 1)
        p.cost += (x[0] - 3) ** 2 + 0.01 * u**2 + 5 * excess
    return p


def saturation() -> Epigraph:
    p = Epigraph(40, 4, [0, 0], 1)
    for _, x, u in p.steps(mass):
        p.cost += (x[0] - 3) ** 2 + 0.01 * u**2
        p.require(u >= -1, u <= 1)  # a command past the limit only costs more
    return p


def group_sparsity() -> Epigraph:
    p = Epigraph(40, 4, [0, 0, 0, 1], 2)
    for _, _, u in p.steps(mass):
        thrust = p.norm(u)
        p.cost += thrust
        p.require(thrust <= 1.5)
    p.require(p.x[:, -1] == ca.DM([3, 1, 0, 0]))
    return p


def distance() -> Epigraph:
    p = Epigraph(40, 4, [0, 0, 0, 0], 2)
    for _, x, u in p.steps(mass):
        p.cost += p.norm(x[:2] - ca.DM([2, 1])) + 0.01 * ca.sumsqr(u)
        p.require(u >= -3, u <= 3)
    return p


def friction_cone() -> Epigraph:
    p = Epigraph(30, 0.6, [0] * 6, 3)
    for t, x, f in p.steps(lambda x, f: [x[3:], f / 16 - ca.DM([0, 0, 9.81])]):
        speed_error = ca.sumsqr(x[3:] - ca.DM([2, 0, 0]))
        p.cost += 2000 * x[2] ** 2 + 20 * speed_error + 1e-4 * ca.sumsqr(f)
        if 0.19 < t < 0.39:
            p.require(f == 0)
        else:
            p.require(f[2] <= 500, p.norm(f[:2]) <= 0.5 * f[2])
    return p


def descent() -> Epigraph:
    """In kilonewtons and tonnes."""
    p = Epigraph(50, 50, [450, -330, 2400, -40, 10, -10, 2], 3)
    for k in range(50):
        u = p.u[:, k]
        thrust = p.norm(u)

        def rates(x: Any, u: Any = u, thrust: Any = thrust) -> Sequence[Any]:
            return [x[3:6], u / x[6] - ca.DM([0, 0, 3.71]), -5e-4 * thrust]

        p.link(k, rates)
        p.require(thrust <= 24, p.norm(u[:2]) <= u[2])
    p.require(p.x[:6, -1] == 0)
    p.cost = -1000 * p.x[6, -1]
    return p


CASES = [
    least_fuel,
    l1_tracking,
    minimax,
    terminal_kinks,
    soft_diamond,
    saturation,
    group_sparsity,
    distance,
    friction_cone,
    descent,
]


def main(names: Sequence[str]) -> None:
    print("| case | status | iterations | cost | Ipopt's | relative difference |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        name = case.__name__
        if names and name not in names:
            continue
        (file,) = (ROOT / "tests" / "cases").glob(f"*/{name}.toml")
        command = [str(PROGRAM), "solve", str(file), "--json"]
        line = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        right = case().optimum()
        print(
            f"| `{name}` | {line['status']} | {line['iterations']} | {line['cost']:.8g} "
            f"| {right:.8g} | {abs(line['cost'] / right - 1):.0e} |"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
