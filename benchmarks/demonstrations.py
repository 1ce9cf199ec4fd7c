"""What the benchmarks of imitation share: the program, and the moving agent's demonstrations."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Table = dict[str, Array]

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build/bin/etude"
AGENT = ROOT / "examples/problems/moving_agent.toml"
WEIGHTS = ("target", "hazard", "speed", "effort")
TRUTH = np.array([10.0, -1.0, 0.0, 10.0]) / np.sqrt(201)
STATES = ("x", "y", "vx", "vy")
CONTROLS = ("ax", "ay")


def etude(*arguments: object) -> list[dict[str, Any]]:
    """The lines that a command prints under --json. A result that is not usable is no error."""
    command = [str(PROGRAM), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        raise RuntimeError(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def settings(values: Mapping[str, float]) -> list[str]:
    return [f"--set={name}={value}" for name, value in values.items()]


def read_table(path: Path) -> Table:
    header, *lines = path.read_text().replace(",,", ",nan,").replace(",,", ",nan,").splitlines()
    rows = np.loadtxt([line + "nan" * line.endswith(",") for line in lines], delimiter=",", ndmin=2)
    return dict(zip(header.split(","), rows.T, strict=True))


def write_table(path: Path, table: Table) -> Path:
    rows = np.column_stack(list(table.values())).tolist()
    lines = [",".join(table), *(",".join(map(repr, row)).replace("nan", "") for row in rows)]
    path.write_text("\n".join(lines) + "\n")
    return path


def agent_starts(count: int, random: np.random.Generator) -> Table:
    """Uniform positions at rest, with the hazard clear of both the agent and the target."""
    points = random.uniform(-1, 1, (2 * count + 20, 3, 2))
    clear = np.linalg.norm(points[:, :2] - points[:, 2:], axis=2).min(axis=1) > 0.25
    names = ("x", "y", "target_x", "target_y", "hazard_x", "hazard_y")
    return dict(zip(names, points[clear][:count].reshape(count, 6).T, strict=True))


def agent_plans(folder: Path, starts: Table, *arguments: str, problem: Path = AGENT) -> Table:
    write_table(folder / "starts.csv", starts)
    etude(
        "solve",
        problem,
        "--starts",
        folder / "starts.csv",
        "--out",
        folder / "plans.csv",
        *arguments,
    )
    return read_table(folder / "plans.csv")


def without(table: Table, names: tuple[str, ...]) -> Table:
    return {name: column for name, column in table.items() if name not in names}


def weight_error(result: dict[str, Any]) -> float:
    return float(np.linalg.norm([result["learned"][name] for name in WEIGHTS] - TRUTH))
