"""The program `etude-ros`."""

import argparse
import gc
import json
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from .. import _core, load
from .._core import Error, InputError
from .._problem import Experience, Problem
from ._bag import Bag, entries_to_log
from ._link import Link
from ._mapping import Wiring, read_mapping
from ._server import Server

_CONTROL_OPTIONS = {
    "lookahead": "How far ahead a step optimises in full",
    "budget": "A step's computing time (default: dt)",
    "reaction": "How long margins cover the signals' worst motion",
    "escape": "How long an escape must remain",
    "foresight": "How far a step may look for a way to stop",
    "max_silence": "How long the model stands in for a sensor other than the first",
}


def _seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("etude-ros", description="Etude on ROS")
    parser.add_argument("--version", action="version", version=f"etude-ros {_core.version}")
    commands = parser.add_subparsers(dest="command", required=True)
    mapping = "TOML file that maps names to topics and fields"

    log = commands.add_parser("log", help="Write a bag as CSV")
    log.add_argument("bag", metavar="BAG", help="A bag's folder, or a .mcap, .db3 or .bag file")
    log.add_argument("mapping", metavar="MAPPING", nargs="?", help=mapping)
    log.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=FIELD",
        help="Such as x=/odom.pose.pose.position.x; repeatable",
    )
    log.add_argument("--out", metavar="FILE", help="Write there, and not to standard output")

    serve = commands.add_parser(
        "serve",
        help="Run a controller or the safety filter as a node",
        epilog="ROS's own arguments follow --ros-args.",
    )
    serve.add_argument("source", metavar="SOURCE", help="A problem file, or experience")
    serve.add_argument("mapping", metavar="MAPPING", help=mapping)
    serve.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="Of a parameter, signal or cost weight; repeatable",
    )
    serve.add_argument(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        help="Silence after which the safe controls go out (default: 3 samples, at least 0.1)",
    )
    for name, text in _CONTROL_OPTIONS.items():
        serve.add_argument(
            "--" + name.replace("_", "-"), type=_seconds, metavar="SECONDS", help=text
        )
    serve.add_argument("--method", choices=["auto", "frozen"], default="auto")
    serve.add_argument("--adapt", action="store_true", help="Store each episode, and learn from it")
    serve.add_argument("--signals", metavar="FILE", help="CSV with the signals' values over time")
    return parser


def _assignments(flag: str, texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise InputError(f"{flag} {text}: it must be name=value")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}


def _log(given: argparse.Namespace) -> int:
    columns = entries_to_log(given.mapping) if given.mapping else {}
    columns |= _assignments("--column", given.column)
    if not columns:
        raise InputError("give a MAPPING file or --column NAME=FIELD")
    with _core.Reading() as reading:
        table = Bag(given.bag, columns).use()
    mapping = [Path(given.mapping)] if given.mapping else []
    _core.save(given.out or "/dev/stdout", table, [*reading.files, *mapping])
    return 0


def _source(given: argparse.Namespace) -> Problem | Experience:
    settings: dict[str, Any] = {}
    for name, text in _assignments("--set", given.set).items():
        try:
            settings[name] = json.loads(text) if "[" in text else float(text)
        except ValueError:
            raise InputError(f"--set {name}: '{text}' is not a number or a list of them") from None
    source = load(given.source)
    return source.with_values(settings) if settings else source


def _ended_by_signals() -> Callable[[], bool]:
    """The loop must get to send the safe controls, so the handlers only tell it."""
    heard = []
    for number in (signal.SIGINT, *_core.fatal_signals):
        if signal.getsignal(number) is not signal.SIG_IGN or number == signal.SIGINT:
            signal.signal(number, lambda number, _: heard.append(number))
    return lambda: bool(heard)


def _serve(given: argparse.Namespace, ros_arguments: list[str]) -> int:
    source = _source(given)
    problem, tables = source._layout.problem, read_mapping(given.mapping)
    try:
        wiring = Wiring(problem, tables)
    except InputError as error:
        raise InputError(f"{given.mapping}: {error}") from None
    options = {name: getattr(given, name) for name in (*_CONTROL_OPTIONS, "method", "adapt")}
    with (
        closing(Link("etude", ros_arguments)) as link,
        source.controller(signals=given.signals, **options) as controller,
    ):
        server = Server(link, problem, wiring, controller, given.timeout)
        ended = _ended_by_signals()
        gc.freeze()  # so that no collection goes through all that was imported during a step
        print("ready", file=sys.stderr, flush=True)
        server.run(ended)
        raise KeyboardInterrupt


def main() -> int:
    """Its exit statuses are those of `etude`."""
    arguments = sys.argv[1:]
    own = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    given = _parser().parse_args(arguments[:own])
    warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
    try:
        return _log(given) if given.command == "log" else _serve(given, arguments[own:])
    except Error as error:
        print(f"etude-ros: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
