"""Bags as logs. None of this starts ROS."""

import pickle
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

import etude
from etude.ros import Bag
from etude.ros._mapping import Wiring

EPOCH = 1_700_000_000.0
Q = "/joint_states.position[shoulder, elbow]"


class Recorder:
    """Collects messages, and writes them in one of the three formats."""

    def __init__(self, kind="mcap"):
        self.kind, self.messages = kind, []
        self.store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)

    def make(self, name, *fields):
        return self.store.types[name.replace("/", "/msg/")](*fields)

    def header(self, stamp):
        time = self.make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0][: self.kind == "ros1"], time, "")

    def add(self, topic, received, name, *fields):
        self.messages.append((round(received * 1e9), topic, self.make(name, *fields)))

    def joints(self, stamp, received, **positions):
        arrays = np.array([*positions.values()], dtype=float), np.empty(0), np.empty(0)
        header = self.header(stamp)
        self.add("/joint_states", received, "sensor_msgs/JointState", header, [*positions], *arrays)

    def numbers(self, topic, received, *values):
        layout = self.make("std_msgs/MultiArrayLayout", [], 0)
        self.add(topic, received, "std_msgs/Float64MultiArray", layout, np.array(values, float))

    def write(self):
        path = Path("run.bag" if self.kind == "ros1" else "run")
        if self.kind == "ros1":
            writer, serialise = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin[self.kind.upper()]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            serialise = self.store.serialize_cdr
        topics = {}
        with writer:
            for received, topic, message in sorted(self.messages, key=lambda it: it[0]):
                kind = message.__msgtype__
                if topic not in topics:
                    topics[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(topics[topic], received, serialise(message, kind))
        return path


def moving(kind="mcap", clock=EPOCH, late=0.004):
    """Joints that move at the commanded speeds, 1 and -2, in messages of changing order."""
    recorder = Recorder(kind)
    for k in range(11):
        joints = [("shoulder", 0.1 * k), ("elbow", -0.2 * k), ("finger", 9)][:: 1 - k % 2 * 2]
        recorder.joints(clock + 0.1 * k, EPOCH + 0.1 * k + late * (1 + k % 3), **dict(joints))
        recorder.numbers("/speeds", EPOCH + 0.1 * k + (0 if clock == EPOCH else 0.02), 1, -2)
    return recorder


@pytest.fixture(scope="module")
def joints():
    return etude.Problem(
        {
            "model": {"states": ["q[2]"], "controls": ["u[2]"]},
            "dynamics": {"q": "u"},
            "horizon": {"steps": 10, "dt": 0.1},
        }
    )


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_joints_go_by_name_and_time_by_the_header(kind, joints):
    bag = Bag(moving(kind).write(), {"q": Q, "u": "/speeds.data"})
    assert list(bag) == ["t", "q[0]", "q[1]", "u[0]", "u[1]"]
    measured = ~np.isnan(bag["q[0]"])
    assert bag["t"][measured] - EPOCH == pytest.approx(0.1 * np.arange(11), abs=1e-6)
    assert bag["q"][measured] == pytest.approx(np.outer(np.arange(11), [0.1, -0.2]))
    assert joints.score(pickle.loads(pickle.dumps(bag)), 0.5)["q"] == pytest.approx(0, abs=1e-5)


def test_a_storage_file_alone_and_a_bag_without_definitions():
    file = moving("sqlite3").write() / "run.db3"
    with sqlite3.connect(file) as database:
        database.execute("DELETE FROM message_definitions")
    assert Bag(file, {"q": Q})["q"].shape == (11, 2)


@pytest.mark.parametrize("clock", [0.0, 50.0, EPOCH + 0.3])
def test_a_topic_without_headers_joins_the_robots_clock(clock):
    with pytest.warns(UserWarning, match="/speeds is not on the clock of /joint_states"):
        bag = Bag(moving(clock=clock).write(), {"u": "/speeds.data[0]", "q": Q})
    commanded = bag["t"][~np.isnan(bag["u"])]
    assert commanded - clock == pytest.approx(0.1 * np.arange(11) + 0.012, abs=0.005)


def test_a_simulation_that_is_reset_begins_an_episode():
    recorder = Recorder()
    for k in range(8):
        recorder.joints(0.5 * (k % 4), EPOCH + k, shoulder=k, elbow=0)
    bag = Bag(recorder.write(), {"q": Q})
    assert list(bag["episode"]) == [0] * 4 + [1] * 4
    assert list(bag["t"]) == [0, 0.5, 1, 1.5] * 2
    assert list(bag["q[0]"]) == list(range(8))


@pytest.mark.parametrize("stamps", [[0, 0, 0], [7, 7, 7], [EPOCH, 0, EPOCH + 2]])
def test_a_header_that_is_not_filled_in_is_no_stamp(stamps):
    recorder = Recorder()
    for k, stamp in enumerate(stamps):
        recorder.joints(stamp, EPOCH + k, shoulder=k, elbow=0)
    assert list(Bag(recorder.write(), {"q": Q})["t"] - EPOCH) == [0, 1, 2]


def test_joints_and_frames_may_come_in_different_messages():
    recorder = Recorder()
    make = recorder.make
    for k in range(1, 4):
        recorder.joints(k, k, shoulder=k)
        recorder.joints(k + 0.5, k + 0.5, elbow=-k)
        turn = make("geometry_msgs/Quaternion", 0, 0, np.sin(k / 2), np.cos(k / 2))
        pose = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", k, 0, 0), turn)
        frames = [
            make("geometry_msgs/TransformStamped", recorder.header(k), name, pose)
            for name in ("wheel", "base_link")[k % 2 :]
        ]
        recorder.add("/tf", k + 0.2, "tf2_msgs/TFMessage", frames)
    base = "/tf.transforms[base_link].transform"
    columns = {"q [deg]": Q, "yaw": f"{base}.rotation.yaw", "r": f"{base}.rotation[w, x, y, z]"}
    bag = Bag(recorder.write(), columns)
    assert "q[1] [deg]" in list(bag)
    assert list(bag["t"]) == [1, 1.5, 2, 2.5, 3, 3.5]
    assert list(bag["q[1]"][1::2]) == [-1, -2, -3]
    assert bag["yaw"][::2] == pytest.approx([1, 2, 3])
    assert bag["r"][0] == pytest.approx([np.cos(0.5), 0, 0, np.sin(0.5)])


def test_what_is_not_there_is_named():
    path = moving().write()
    for field, cause in {
        "/joint_state.position[elbow]": "'/joint_states'",
        "/joint_states.postion[elbow]": "'position'",
        "/joint_states.position[elbw]": "'elbow'",
        "/joint_states.position": r"pick by name, as in \[shoulder, elbow, finger\]",
        "/joint_states.position[0]": "pick by name",
        "/joint_states.effort[elbow]": "the list has 0 elements",
        "/joint_states.header": "pick its fields",
        "/joint_states.header.frame_id": "no number",
        "/speeds.data[2]": "the list has 2 elements",
        "/speeds": "must be a topic and its field",
    }.items():
        with pytest.raises(etude.InputError, match=cause):
            Bag(path, {"x": field})
    Path("cut.mcap").write_bytes((path / "run.mcap").read_bytes()[:-100])
    for damaged in ("cut.mcap", "none.bag", "examples"):
        with pytest.raises(etude.InputError, match=damaged):
            Bag(damaged, {"q": Q})


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_images_are_not_kept_in_memory(kind):
    recorder, pixels = moving(kind), np.zeros(400_000, np.uint8)
    for k in range(100):
        image = recorder.header(EPOCH + k / 100), "jpeg", pixels
        recorder.add("/camera", EPOCH + k / 100, "sensor_msgs/CompressedImage", *image)
    path = recorder.write()
    tracemalloc.start()
    Bag(path, {"q": Q})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert peak < 10e6  # of 40 MB


def test_the_program_writes_a_log_and_never_over_its_bag(joints):
    def log(*arguments):
        command = [sys.executable, "-m", "etude.ros", "log", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    path = moving().write()
    Path("topics.toml").write_text(f'[observe]\nq = "{Q}"\n')
    Path("log.csv").write_text(log(path, "topics.toml", "--column", "u=/speeds.data").stdout)
    assert joints.score("log.csv", 0.5)["q"] == pytest.approx(0, abs=1e-5)
    refused = log(path, "topics.toml", "--out", path / "run.mcap")
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    with pytest.raises(etude.InputError, match="is a ROS bag"):
        joints.score(path, 0.5)
    with pytest.raises(etude.InputError):
        joints.simulate(Bag(path, {"u": "/speeds.data"})).save(path / "metadata.yaml")


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"observe": {"q[0]": "/a.data"}}, r"observe: 'q\[1\]' is missing"),
        ({"observe": {"p": Q}}, "observe: unknown name 'p'"),
        ({"observe": {"q": "/j.position[a, b, c]"}}, "has 2 elements, but picks 3"),
        ({"observe": {"q": Q, "q[0]": "/a.data"}}, "given twice"),
        ({"controls": {"u[0]": "/a.data"}}, r"controls: 'u\[1\]' is missing"),
        ({"request": {"u[1]": "/a.data"}}, r"request: 'u\[0\]' is missing"),
    ],
)
def test_a_mapping_must_fit_the_problem(joints, tables, cause):
    with pytest.raises(etude.InputError, match=cause):
        Wiring(joints._layout.problem, {"observe": {"q": Q}, "controls": {"u": "/u.data"}} | tables)
