"""Optimal control that learns: solve, practice, imitate and control, from one problem."""

import os

from . import _core
from ._control import Controller, Reply, Run, Runs
from ._core import Error, InputError, PlantError, set_threads
from ._imitation import Imitation
from ._inputs import Logs
from ._plans import Plan, Plans, Sensitivities
from ._plants import Plant, ProcessPlant, SimulatedPlant
from ._practice import Episode, Estimate
from ._problem import Experience, Problem
from ._report import Report
from ._source import Source
from ._sweep import Trial, sweep
from ._tables import read_table
from ._trajectory import Simulation, Trajectory

__version__: str = _core.version
__all__ = [
    "Controller",
    "Episode",
    "Error",
    "Estimate",
    "Experience",
    "Imitation",
    "InputError",
    "Logs",
    "Plan",
    "Plans",
    "Plant",
    "PlantError",
    "Problem",
    "ProcessPlant",
    "Reply",
    "Report",
    "Run",
    "Runs",
    "Sensitivities",
    "SimulatedPlant",
    "Simulation",
    "Source",
    "Trajectory",
    "Trial",
    "load",
    "read_table",
    "set_threads",
    "sweep",
]


def load(path: str | os.PathLike[str]) -> Problem | Experience:
    """Opens a problem file or an experience file."""
    return Experience(path) if _core.is_experience(path) else Problem(path)
