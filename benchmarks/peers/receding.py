"""A peer in closed loop, each step started from the last one's plan and multipliers."""

from collections.abc import Callable, Mapping
from typing import Any

import casadi as ca
import numpy as np

from .nlp import NlpPeer, Result
from .problem import Array

IPOPT_WARM = {"warm_start_init_point": "yes"} | {
    f"warm_start_{name}": 1e-8 for name in ("bound_push", "slack_bound_push", "mult_bound_push")
}

# A benchmark runs each of these, and reports the quickest.
WARM_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "fatrop": [
        {"mu_init": 1e-4, "warm_start_init_point": True},
        {"mu_init": 1e-6, "warm_start_init_point": True},
        {"mu_init": 1e-7},
    ],
    "ipopt": [IPOPT_WARM | {"mu_init": 1e-4}, IPOPT_WARM | {"mu_init": 1e-7}],
}


def mean_of_quickest(run: Callable[[], list[float]], passes: int) -> float:
    return float(np.min([run() for _ in range(passes)], axis=0).mean())


class Receding:
    def __init__(self, peer: NlpPeer) -> None:
        self.peer, self.problem = peer, peer.problem
        self.last: Result | None = None
        self.cost = 0.0

    def shifted(self, values: Array) -> Array:
        width = self.peer.parts.nz
        return np.concatenate([values[width:], values[-width:]])

    def step(self, start: dict[str, float], now: float) -> Result:
        if self.last is None or self.last.variables is None or self.last.multipliers is None:
            self.last = self.peer.solve(start, now=now)
        else:
            guess = self.shifted(self.last.variables)
            self.last = self.peer.solve(start, guess, now, **self.last.multipliers)
        return self.last

    def run(self, start: dict[str, float], steps: int) -> tuple[float, float]:
        """On the problem's own model: the mean seconds of a step, and the summed running cost."""
        problem = self.problem
        running = ca.Function("cost", [problem.x, problem.u, problem.context], [problem.running])

        def one_pass() -> list[float]:
            self.last, self.cost, point, seconds = None, 0.0, dict(start), []
            for k in range(steps):
                result = self.step(point, k * problem.dt)
                if not result.converged or result.variables is None:
                    return [np.inf] * steps
                x, u = np.split(result.variables[: self.peer.parts.nz], [self.peer.parts.nx])
                context = problem.contexts(point, k * problem.dt)[0]
                self.cost += float(running(x, u, context))
                after = problem.step(x, u, context).full().ravel()
                point.update(zip(problem.states, after, strict=True))
                seconds.append(result.seconds)
            return seconds

        return mean_of_quickest(one_pass, 5), self.cost

    def replay(self, log: Mapping[str, Array]) -> float:
        """The mean seconds of a step that converges, from each row of a log in turn."""

        def one_pass() -> list[float]:
            seconds = []
            for row, now in enumerate(log["t"]):
                self.last = None if now == 0 else self.last
                result = self.step({name: column[row] for name, column in log.items()}, now)
                seconds += [result.seconds] if result.converged else []
            return seconds

        return mean_of_quickest(one_pass, 2)
