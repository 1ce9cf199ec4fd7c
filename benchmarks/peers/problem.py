"""A problem file as CasADi functions. Tables, delays, slew() and soft rules are not read."""

import functools
import math
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Start = dict[str, float]

KINDS = ("first", "middle", "end")  # of steps that have the same constraints

FUNCTIONS: dict[str, Any] = {
    name: getattr(ca, name)
    for name in [
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "atan2",
        "sinh",
        "cosh",
        "tanh",
        "exp",
        "log",
        "sqrt",
        "sign",
    ]
} | {
    "abs": ca.fabs,
    "min": ca.fmin,
    "max": ca.fmax,
    "clip": lambda x, low, high: ca.fmin(ca.fmax(x, low), high),
    "wrap": lambda x: ca.atan2(ca.sin(x), ca.cos(x)),
    "if_else": ca.if_else,
    "pi": math.pi,
}


@dataclass
class Result:
    converged: bool
    cost: float
    iterations: int
    seconds: float
    violation: float = 0.0  # where it is measured
    variables: Array | None = None  # x0, u0, x1, ..., xN
    multipliers: dict[str, Any] | None = None


def read(path: Path) -> dict[str, Any]:
    """The file's tables, merged over those of the file that it extends."""
    own = tomllib.loads(path.read_text())
    merged = read(path.parent / own.pop("extends")) if "extends" in own else {}
    for key, value in own.items():
        if key in ("cost", "constraints"):
            for part, entries in value.items():
                merged.setdefault(key, {}).setdefault(part, {}).update(entries)
        else:
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


def value_of(entry: Any) -> float:
    return float(entry["value"] if isinstance(entry, dict) else entry)


class Names(dict[str, Any]):
    """Symbols and numbers by name. Definitions are worked out when they are first met."""

    def __init__(self, known: dict[str, Any], definitions: dict[str, str]) -> None:
        super().__init__(FUNCTIONS | known)
        self.definitions = definitions

    def __missing__(self, name: str) -> Any:
        self[name] = self(self.definitions[name])
        return self[name]

    def __call__(self, text: str | float) -> Any:
        if not isinstance(text, str):
            return text
        python = re.sub(r"\bif\(", "if_else(", text).replace("^", "**")
        return eval(python, {"__builtins__": {}}, self)


class Problem:
    """Formulas of the symbols `x`, `u` and `context`, which is the signals and then the time."""

    def __init__(self, path: Path, steps: int | None = None, substeps: int | None = None) -> None:
        """With `steps`, the horizon has that many of the file's `dt`."""
        self.file = file = read(path)
        self.name: str = file.get("name", path.stem)
        model = file["model"]
        self.states: list[str] = model["states"]
        self.controls: list[str] = model["controls"]
        self.signals = {name: value_of(s) for name, s in file.get("signals", {}).items()}
        self.free: list[str] = model.get("free", [])
        self.dt: float = file["horizon"]["duration"] / file["horizon"]["steps"]
        self.steps: int = steps or file["horizon"]["steps"]

        self.x = ca.SX.sym("x", len(self.states))
        self.u = ca.SX.sym("u", len(self.controls))
        self.context = ca.SX.sym("c", len(self.signals) + 1)
        symbols = ca.vertsplit(ca.vertcat(self.x, self.u, self.context))
        known = dict(zip([*self.states, *self.controls, *self.signals, "t"], symbols, strict=True))
        known |= {name: value_of(p) for name, p in file.get("parameters", {}).items()}
        self.names = names = Names(known | {"dt": self.dt}, file.get("define", {}))

        substeps = substeps or model.get("substeps", 1)
        self.next = self._integrate(model.get("integrator", "rk4"), substeps)
        for quaternion in model.get("quaternions", []):
            rows = [self.states.index(name) for name in quaternion]
            self.next[rows] = self.next[rows] / ca.norm_2(self.next[rows])
        self.step = ca.Function("step", [self.x, self.u, self.context], [self.next])
        self.running = self._cost("running")
        self.terminal = self._cost("terminal")
        self.path_rules = self._rules("path")
        self.terminal_rules = self._rules("terminal")
        bounds = [file.get("bounds", {}).get(n, [-np.inf, np.inf]) for n in self.variables]
        self.lower = np.array([float(names(low)) for low, _ in bounds])
        self.upper = np.array([float(names(high)) for _, high in bounds])
        guess = [float(names(file.get("guess", {}).get(n, 0.0))) for n in self.controls]
        self._first_guesses: dict[tuple[float, ...], Array] = {}
        self.guess = np.clip(guess, self.lower[len(self.states) :], self.upper[len(self.states) :])

    @property
    def variables(self) -> list[str]:
        return self.states + self.controls

    @property
    def only_controls_bounded(self) -> bool:
        count = len(self.states)
        bounded = np.isfinite([self.lower[:count], self.upper[:count]]).any()
        return not (bounded or self.path_rules or self.terminal_rules or self.free)

    def rules_at(self, kind: str) -> list[tuple[ca.SX, bool]]:
        """Path rules on the states alone hold from step 1 on, and the others up to step N - 1."""
        return [
            (slack, equal)
            for slack, equal in self.path_rules
            if kind != ("end" if ca.depends_on(slack, self.u) else "first")
            and not (equal and kind == "middle" and self._holds_only_at_first(slack))
        ] + (self.terminal_rules if kind == "end" else [])

    def _holds_only_at_first(self, slack: ca.SX) -> bool:
        """Whether `if` makes it 0 == 0 at later steps, which Ipopt would count as constraints."""
        times = (ca.SX(k * self.dt) for k in range(1, self.steps))
        return all(ca.substitute(slack, self.context[-1], time).is_zero() for time in times)

    def _integrate(self, integrator: str, substeps: int) -> ca.SX:
        rates = ca.vertcat(*(ca.SX(self.names(self.file["dynamics"][n])) for n in self.states))
        if integrator == "discrete":
            return rates
        time = self.context[-1]

        def rate(x: ca.SX, elapsed: float) -> ca.SX:
            return ca.substitute(rates, ca.vertcat(self.x, time), ca.vertcat(x, time + elapsed))

        x, h = self.x, self.dt / substeps
        for i in range(substeps):
            k1 = rate(x, i * h)
            if integrator == "euler":
                x = x + h * k1
                continue
            k2 = rate(x + h / 2 * k1, (i + 0.5) * h)
            k3 = rate(x + h / 2 * k2, (i + 0.5) * h)
            x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(x + h * k3, (i + 1) * h))
        return ca.cse(x)

    def _cost(self, part: str) -> ca.SX:
        total = ca.SX(0)
        for entry in self.file.get("cost", {}).get(part, {}).values():
            term = entry if isinstance(entry, dict) else {"term": entry}
            total += term.get("weight", 1.0) * self.names(term["term"])
        return total

    def _rules(self, part: str) -> list[tuple[ca.SX, bool]]:
        """Each as a slack that is not negative, and whether it has to be zero."""
        rules = []
        for text in self.file.get("constraints", {}).get(part, {}).values():
            left, sign, right = re.split("(<=|>=|==)", text)
            slack = self.names(left.strip()) - self.names(right.strip())
            rules.append((-slack if sign == "<=" else slack, sign == "=="))
        return rules

    def draw_start(self, random: np.random.Generator) -> dict[str, float]:
        """A value for each state and signal, from `[starts]`. `require` is not read."""
        start = dict.fromkeys(self.states, 0.0) | self.signals
        for name, entry in self.file.get("starts", {}).items():
            if name != "require":
                low, high = entry if isinstance(entry, list) else (entry, entry)
                start[name] = random.uniform(self.names(low), self.names(high))
        return start

    def contexts(self, start: dict[str, float], time: float = 0.0) -> Array:
        """A row for each step 0..N, with the signals held."""
        signals = [start.get(name, value) for name, value in self.signals.items()]
        return np.array([[*signals, time + k * self.dt] for k in range(self.steps + 1)])

    def first_guess(self, start: dict[str, float]) -> Array:
        """The states that the guessed controls lead to, kept within their bounds."""
        count = len(self.states)
        states = [np.array([start.get(name, 0.0) for name in self.states])]
        for context in self.contexts(start)[:-1]:
            after = self.step(states[-1], self.guess, context).full().ravel()
            states.append(np.clip(after, self.lower[:count], self.upper[:count]))
        return np.array(states if np.isfinite(states).all() else [states[0]] * len(states))

    def first_variables(self, start: Start) -> Array:
        """The first guess as x0, u0, x1, ..., xN."""
        key = tuple(start.values())
        if key not in self._first_guesses:
            rows = np.hstack([self.first_guess(start), np.tile(self.guess, (self.steps + 1, 1))])
            self._first_guesses[key] = rows.ravel()[: -len(self.controls)]
        return self._first_guesses[key].copy()

    def violation_at(self, kind: str) -> ca.SX:
        """By how much a kind of step breaks its bounds and rules."""
        count = len(self.states)
        span = slice(count if kind == "first" else 0, count if kind == "end" else None)
        z = ca.vertcat(self.x, self.u)[span]
        rules = [ca.fabs(slack) if equal else -slack for slack, equal in self.rules_at(kind)]
        return ca.mmax(ca.vertcat(0, self.lower[span] - z, z - self.upper[span], *rules))

    @functools.cached_property
    def _judges(self) -> tuple[ca.Function, ca.Function]:
        inputs = [self.x, self.u, self.context]
        outputs = [self.next, self.running, *map(self.violation_at, KINDS[:2])]
        end = ca.Function("end", [self.x, self.context], [self.terminal, self.violation_at("end")])
        return ca.Function("path", inputs, outputs).map(self.steps), end

    @np.errstate(all="ignore")  # a failed solve may have run off to infinity
    def judge(self, variables: Array, contexts: Array) -> tuple[float, float]:
        """A plan's cost, and the most by which it breaks the dynamics, a bound or a rule."""
        z = np.append(variables, self.guess).reshape(self.steps + 1, -1).T
        x, u = np.split(z, [len(self.states)])
        path, end = self._judges
        after, costs, first, middle = (
            it.full() for it in path(x[:, :-1], u[:, :-1], contexts[:-1].T)
        )
        terminal, last = map(float, end(x[:, -1], contexts[-1]))
        breaks = [np.abs(after - x[:, 1:]).max(), first[0, 0], *middle[0, 1:], last]
        return float(costs.sum() + terminal), float(np.max(breaks))
