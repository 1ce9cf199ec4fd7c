"""Each test runs in a folder of its own, which holds `examples/` and `cases/`."""

from pathlib import Path

import pytest

import etude

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "cases").symlink_to(ROOT / "tests" / "cases")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def car():
    return etude.load(ROOT / "examples/problems/car.toml")


@pytest.fixture(scope="session")
def agent():
    return etude.load(ROOT / "examples/problems/moving_agent.toml")


@pytest.fixture(scope="session")
def two_steps():
    """From x = 1, its best controls are -0.6 and -0.2, at a cost of 1.6."""
    return etude.load(ROOT / "tests/cases/two_steps.toml")
