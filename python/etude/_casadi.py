"""CasADi graphs as the expressions of a problem file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import casadi
import numpy as np

from ._casadi_arrays import ArrayNames, entry_names
from ._core import InputError


def _log1p(x: str) -> str:
    """The logarithm, and what rounding `1 + x` took from it."""
    return f"(log(1 + {x}) + if(abs({x}) < 1, ({x} - ((1 + {x}) - 1)) / (1 + {x}), 0))"


def _asinh(x: str) -> str:
    """For x of 0 or more, without squaring a large one."""
    return _log1p(f"({x} + {x} * tan(atan({x}) / 2))")


# Each keeps CasADi's value, which is C's: for NaN, and in every digit for small arguments.
_FORMS = {
    "ASSIGN": "{0}",
    "ADD": "({0} + {1})",
    "SUB": "({0} - {1})",
    "MUL": "({0} * {1})",
    "DIV": "({0} / {1})",
    "NEG": "(-{0})",
    "POW": "({0}^{1})",
    "CONSTPOW": "({0}^{1})",
    "SQ": "({0}^2)",
    "TWICE": "(2 * {0})",
    "INV": "(1 / {0})",
    "LT": "({0} < {1})",
    "LE": "({0} <= {1})",
    "EQ": "({0} == {1})",
    "NE": "({0} != {1})",
    "NOT": "(not {0})",
    "AND": "({0} and {1})",
    "OR": "({0} or {1})",
    "IF_ELSE_ZERO": "if({0}, {1}, 0)",
    "FABS": "abs({0})",
    "FLOOR": "floor({0})",
    "CEIL": "(-floor(-{0}))",
    "FMOD": "if({0} < 0, -mod(-{0}, abs({1})), mod({0}, abs({1})))",
    "FMIN": "min(if({0} == {0}, {0}, {1}), if({1} == {1}, {1}, {0}))",
    "FMAX": "max(if({0} == {0}, {0}, {1}), if({1} == {1}, {1}, {0}))",
    "ATAN2": "atan2({0}, {1})",
    "COPYSIGN": "if({1} < 0 or 1 / {1} < 0, -abs({0}), abs({0}))",
    "HYPOT": "sqrt({0}^2 + {1}^2)",
    "LOG1P": _log1p("{0}"),
    "EXPM1": "(tanh({0} / 2) * (exp({0}) + 1))",
    "ASINH": f"if({{0}} < 0, -{_asinh('(-{0})')}, {_asinh('{0}')})",
    "ACOSH": "log({0} + sqrt({0}^2 - 1))",
    "ATANH": f"(0.5 * ({_log1p('{0}')} - {_log1p('(-{0})')}))",
    "REMAINDER": "(wrap(2 * pi / {1} * {0}) * {1} / (2 * pi))",
} | {
    name.upper(): name + "({0})"
    for name in re.findall(r"\w+", "sin cos tan asin acos atan sinh cosh tanh exp log sqrt sign")
}
_OPERATIONS = {getattr(casadi, name): name[3:] for name in dir(casadi) if name.startswith("OP_")}
_COMPARISONS = {casadi.OP_LT: "<", casadi.OP_LE: "<=", casadi.OP_EQ: "=="}
_LONGEST = 100  # characters; a longer part gets a name, which also keeps the nesting shallow


def _name_of(symbol: Any) -> str:
    return re.sub(r"\W+", "_", symbol.name()).strip("_")


def _scalars(values: Any) -> list[Any]:
    """The entries of a vector or a matrix, by column, or of a list of those."""
    if isinstance(values, list | tuple):
        values = casadi.veccat(*values)
    return list(casadi.vertsplit(casadi.densify(casadi.vec(values)))) if values.numel() else []


def _instructions(function: Any) -> Iterator[tuple[int, str, list[int]]]:
    """Each instruction, its operation, and the instructions that give its operands."""
    writer: dict[int, int] = {}
    for k in range(function.n_instructions()):
        operation = _OPERATIONS[function.instruction_id(k)]
        if operation not in (*_FORMS, "INPUT", "OUTPUT", "CONST"):
            raise InputError(f"CasADi's {operation.lower()} has no counterpart in a problem file")
        slots = [] if operation in ("INPUT", "CONST") else function.instruction_input(k)
        yield k, operation, [writer[slot] for slot in slots]
        if operation != "OUTPUT":
            writer[function.instruction_output(k)[0]] = k


def _translate(scalars: list[Any], definitions: dict[str, Any], arrays: ArrayNames) -> list[str]:
    """The text of each scalar. Shared and long parts are added to `definitions`."""
    graph = casadi.vertcat(*scalars)
    symbols = casadi.symvar(graph)
    names = [arrays.element(_name_of(symbol)) for symbol in symbols]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} different CasADi symbols are called '{name}'")
    function = casadi.Function("graph", [casadi.vertcat(casadi.SX(0, 1), *symbols)], [graph])
    steps = list(_instructions(function))
    uses = Counter(operand for _, _, operands in steps for operand in operands)
    texts: dict[int, str] = {}
    results = [""] * len(scalars)
    for k, operation, operands in steps:
        if operation == "INPUT":
            texts[k] = names[function.instruction_input(k)[1]]
        elif operation == "CONST":
            number = function.instruction_constant(k)
            texts[k] = f"({number!r})" if np.signbit(number) else repr(number)
        elif operation == "OUTPUT":
            results[function.instruction_output(k)[1]] = texts[operands[0]]
        else:
            texts[k] = _FORMS[operation].format(*(texts[operand] for operand in operands))
            if uses[k] > 1 or len(texts[k]) > _LONGEST:
                name = f"_{len(definitions) + 1}"
                while name in definitions:
                    name += "_"
                definitions[name], texts[k] = texts[k], name
    return results


def _with_leaves(value: Any, change: Any, path: tuple[str, ...] = ()) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_leaves(item, change, (*path, key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_leaves(item, change, path) for item in value]
    return change(value, path) if isinstance(value, casadi.SX | casadi.MX | casadi.DM) else value


def _sides(value: Any, path: tuple[str, ...]) -> tuple[str, list[Any]]:
    """The form of a value's text, and what fills it. A rule's comparison stays in sight."""
    if isinstance(value, casadi.MX):
        raise InputError(f"{'.'.join(path)}: use SX here, or give MX to Problem.from_casadi")
    value = casadi.densify(casadi.SX(value))
    if value.numel() != 1:
        rows = casadi.vertsplit(value if value.size1() > 1 else value.T) if value.numel() else []
        parts = [_sides(row, path) for row in rows]
        form = ", ".join(part for part, _ in parts)
        return f"[{form}]", [side for _, sides in parts for side in sides]
    is_rule = path[0] == "algebraic" or "constraints" in path[:2]
    if is_rule and (comparison := _COMPARISONS.get(value.op())):
        return f"{{}} {comparison} {{}}", [value.dep(0), value.dep(1)]
    return "{} == 0" if path[0] == "algebraic" else "{}", [value]


def _listed_names(given: Any, *, grouped: bool = False) -> Any:
    """An entry of `[model]`, with names in place of symbols."""
    if isinstance(given, casadi.SX):
        return [_name_of(symbol) for symbol in _scalars(given)]
    if not isinstance(given, list | tuple):
        return given
    items = [_listed_names(item) for item in given]
    if grouped and all(len(item) > 1 for item in items):
        return items
    return [name for item in items for name in (item if isinstance(item, list) else [item])]


def as_text(tables: Mapping[str, Any]) -> dict[str, Any]:
    """The tables of a problem, with text in place of each SX symbol and expression."""
    model = {
        key: _listed_names(given, grouped=key == "quaternions")
        for key, given in tables.get("model", {}).items()
    }
    tables = {**tables, "model": model}
    arrays = ArrayNames(tables)
    scalars: list[Any] = []
    _with_leaves(tables, lambda value, path: scalars.extend(_sides(value, path)[1]))
    definitions = dict(tables.get("define", {}))
    texts = iter(_translate(scalars, definitions, arrays) if scalars else [])

    def write(value: Any, path: tuple[str, ...]) -> str:
        form, sides = _sides(value, path)
        return form.format(*(next(texts) for _ in sides))

    result: dict[str, Any] = _with_leaves(tables, write)
    result["define"] = definitions | result.get("define", {})
    return arrays.renamed(result)


def _named(given: Any) -> tuple[list[Any], list[str]]:
    """The symbols that expressions use, and the names that declare them."""
    if isinstance(given, str):
        given = [given]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, Sequence) and all(isinstance(name, str) for name in given):
        return [], list(given)
    else:
        parts = given if isinstance(given, Sequence) else [given]
        pairs = [(_name_of(symbol), symbol) for part in parts for symbol in casadi.symvar(part)]
    names: list[str] = []
    for name, symbol in pairs:
        entries = entry_names(name, symbol.numel())
        if len(entries) != symbol.numel():
            raise InputError(f"{name}: its symbol has {symbol.numel()} entries")
        names += [name] if name.endswith("]") else entries
    return [symbol for _, symbol in pairs], names


def _entries(names: list[str]) -> list[str]:
    return [entry for name in names for entry in entry_names(name)]


def _size(equation: Any) -> int:
    if isinstance(equation, casadi.Function):
        return int(equation.numel_out(0))
    return int(equation.numel()) if isinstance(equation, casadi.SX | casadi.MX) else 1


class Variables:
    """A model's states, controls and parameters, in which its expressions are restated as SX."""

    def __init__(
        self, states: Any, controls: Any, parameters: Any, algebraic: Mapping[str, Any]
    ) -> None:
        if not isinstance(algebraic, Mapping):
            raise InputError("algebraic: must give each unknown's equation under its name")
        groups = [_named(given) for given in (states, controls, parameters)]
        self._symbols = [symbols for symbols, _ in groups]
        self.states, self.controls, self.parameters = (names for _, names in groups)
        self._vectors = [
            casadi.vertcat(casadi.SX(0, 1), *map(casadi.SX.sym, _entries(names)))
            for _, names in groups
        ]
        self._taken = set(_entries(self.states + self.controls + self.parameters))
        self._others: dict[str, Any] = {}
        self._unknowns = [self._other(name, _size(it)) for name, it in algebraic.items()]

    def _other(self, name: str, size: int) -> Any:
        """The symbols that stand for a name that is no state, control or parameter."""
        entries = entry_names(name, size)
        if self._taken.intersection(entries):
            raise InputError(f"2 different CasADi symbols are called '{name}'")
        return casadi.vertcat(*(self._others.setdefault(it, casadi.SX.sym(it)) for it in entries))

    def _inputs(self, function: Any, takes_controls: bool) -> list[Any]:
        inputs = self._vectors if takes_controls else self._vectors[::2]
        if self._unknowns:
            skips_parameters = not self.parameters and function.n_in() == len(inputs)
            inputs = [*inputs[: -1 if skips_parameters else None], casadi.vertcat(*self._unknowns)]
        return inputs[: function.n_in()]

    def restate(self, value: Any, what: str, *, takes_controls: bool = True) -> Any:
        """An expression, or a Function of (x, u, p), or else of (x, p), in these variables."""
        try:
            if isinstance(value, casadi.Function):
                function, inputs = value, self._inputs(value, takes_controls)
            else:
                empty = type(value)(0, 1)
                symbols = [casadi.veccat(empty, *group) for group in self._symbols]
                known = {hash(it) for it in casadi.symvar(casadi.vertcat(*symbols))}
                others = [it for it in casadi.symvar(value) if hash(it) not in known]
                function = casadi.Function(
                    "model", [*symbols, casadi.veccat(empty, *others)], [value]
                )
                stand_ins = [self._other(_name_of(it), it.numel()) for it in others]
                inputs = [*self._vectors, casadi.vertcat(casadi.SX(0, 1), *stand_ins)]
            return function.expand().call(inputs)[0]
        except RuntimeError as error:
            raise InputError(f"{what}: {error}") from error

    def rates(self, dynamics: Any, what: str) -> dict[str, Any]:
        """The entries of a vector, or of a Function, by state."""
        rates, states = _scalars(self.restate(dynamics, what)), _entries(self.states)
        if len(rates) != len(states):
            raise InputError(f"{what}: has {len(rates)} entries for {len(states)} states")
        return dict(zip(states, rates, strict=True))


def _parameters(names: list[str], values: list[Any]) -> dict[str, Any]:
    """From a value for each declared name, or else for each entry."""
    if len(values) != len(names):
        names = _entries(names)
        values = [
            entry
            for it in values
            for entry in ([it] if isinstance(it, Mapping | str) else np.ravel(it, "F").tolist())
        ]
    if len(values) != len(names):
        raise InputError(f"values: has {len(values)} for {len(names)} parameters")
    return dict(zip(names, values, strict=True))


def tables_of(
    variables: Variables, dynamics: Any, values: Any, tables: Mapping[str, Any]
) -> dict[str, Any]:
    """The tables of a problem from a model's vectors."""

    def restated(value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, Mapping):
            return {key: restated(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [restated(item, path) for item in value]
        if not isinstance(value, casadi.SX | casadi.MX | casadi.Function):
            return value
        what = ".".join(path)
        if path in (("phases", "dynamics"), ("phases", "jump")):
            return variables.rates(value, what)
        at_end = "terminal" in path or path[-2:-1] == ("start",)
        return variables.restate(value, what, takes_controls=not at_end)

    rates = variables.rates(dynamics, "dynamics")
    result: dict[str, Any] = restated(tables, ())
    names = {"states": variables.states, "controls": variables.controls}
    result["model"] = names | result.get("model", {})
    result["dynamics"] = rates
    signals = {name.partition("[")[0] for name in result.get("signals", {})}
    result["parameters"] = {
        name: value
        for name, value in _parameters(variables.parameters, values).items()
        if not signals & {name.partition("[")[0], re.sub(r"_\d+$", "", name)}
    }
    return result
