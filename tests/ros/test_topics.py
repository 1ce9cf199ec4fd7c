"""Runs on_topics.py, which starts ROS, in a network namespace of its own."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


def test_the_node_and_the_plant_on_topics(tmp_path):
    command = [HERE / "isolated", "-m", "pytest", HERE / "on_topics.py", f"--basetemp={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
