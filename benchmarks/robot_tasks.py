"""The problems in `robot_problems/`, beside the URDFs that they name."""

import importlib.metadata
import shutil
from pathlib import Path

HERE = Path(__file__).resolve().parent
URDFS = ["ur5_robot.urdf", "panda.urdf", "go2.urdf"]
FEET = ["FL_foot", "FR_foot", "RL_foot", "RR_foot"]


def task_folder() -> Path:
    """Copies both into the build folder. The URDFs are those of example-robot-data."""
    folder = HERE.parent / "build" / "robots"
    shutil.copytree(HERE / "robot_problems", folder, dirs_exist_ok=True)
    if not all((folder / name).exists() for name in URDFS):
        for file in importlib.metadata.files("example-robot-data") or []:
            if file.name in URDFS:
                shutil.copy(str(file.locate()), folder)
    return folder
