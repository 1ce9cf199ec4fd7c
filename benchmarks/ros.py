"""The time that the ROS node adds to a step, and the memory that reading a bag takes.

usage: ros.py [GIGABYTES of the bags, 2 by default]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from studies import ROOT

FRAME_BYTES = 640 * 480 * 3
JOINTS = [f"joint{i}" for i in range(7)]
SAMPLES_PER_FRAME = 10  # joints at 300 Hz beside a camera at 30

READ = f"""
import re, sys, time
import etude.ros
began = time.process_time()
bag = etude.ros.Bag(sys.argv[1], {{"q": "/joint_states.position[{", ".join(JOINTS)}]"}})
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(f"{{len(bag['t'])}} | {{int(peak) / 1024:.0f}} MB | {{time.process_time() - began:.1f}} s")
"""


def write_bag(folder: Path, kind: str, frames: int) -> Path:
    old = kind == "ROS 1"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.LATEST)
    path = folder / ("run.bag" if old else "run")
    writer: Any = (
        rosbag1.Writer(path)
        if old
        else rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
    )
    serialise = store.serialize_ros1 if old else store.serialize_cdr
    types: Any = store.types
    joint_state, image = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Image"
    pixels = np.random.default_rng(0).integers(0, 256, FRAME_BYTES, np.uint8)
    with writer:
        joints = writer.add_connection("/joint_states", joint_state, typestore=store)
        camera = writer.add_connection("/camera", image, typestore=store)
        for k in range(frames * SAMPLES_PER_FRAME):
            now = 1_700_000_000 * 10**9 + k * 10**9 // 300
            stamp = types["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
            header = types["std_msgs/msg/Header"](*([k] if old else []), stamp, "")
            state = types[joint_state](header, JOINTS, *np.full((3, len(JOINTS)), k / 300))
            writer.write(joints, now, serialise(state, joint_state))
            if k % SAMPLES_PER_FRAME == 0:
                frame = types[image](header, 480, 640, "rgb8", 0, 640 * 3, pixels)
                writer.write(camera, now, serialise(frame, image))
    return path


def measure_bags(gigabytes: float) -> None:
    print("| bag | size | rows | peak memory | CPU time |\n|---|---|---|---|---|")
    for kind in ("MCAP", "SQLite3", "ROS 1"):
        with tempfile.TemporaryDirectory() as folder:
            if shutil.disk_usage(folder).free < 2e9 * gigabytes:
                sys.exit(f"{folder} has too little room for {gigabytes:g} GB")
            path = write_bag(Path(folder), kind, round(gigabytes * 1e9 / FRAME_BYTES))
            print(f"| {kind} | {gigabytes:g} GB | ", end="")
            line = subprocess.check_output([sys.executable, "-c", READ, path], text=True)
            print(line.strip(), "|", flush=True)


if __name__ == "__main__":
    subprocess.run([ROOT / "tests/ros/isolated", ROOT / "benchmarks/ros_latency.py"], check=True)
    if gigabytes := float(sys.argv[1] if len(sys.argv) > 1 else 2):
        print()
        measure_bags(gigabytes)
