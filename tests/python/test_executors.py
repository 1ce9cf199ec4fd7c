import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
import ray
from numpy.testing import assert_allclose, assert_array_equal

import etude
from etude.cluster import RayExecutor, local_cluster

PLANTS = {name: f"examples/plants/car_{name}.toml" for name in ("small", "large")}


@pytest.fixture(scope="module", params=["threads", "processes", "ray"])
def executor(request):
    make = {
        "threads": lambda: ThreadPoolExecutor(2),
        "processes": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
        "ray": local_cluster,
    }
    with make[request.param]() as made:
        yield made


on_ray = pytest.mark.parametrize("executor", ["ray"], indirect=True)


def test_a_ray_executor_starts_no_cluster_of_its_own(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(etude.Error, match="join a cluster"):
        RayExecutor()


def test_solves_equal_the_local_ones(car, executor):
    spread, local = car.solve_all(40, executor=executor), car.solve_all(40)
    assert_allclose(spread.costs, local.costs, rtol=1e-9)
    assert_allclose(spread.stack("steer"), local.stack("steer"), atol=1e-6)


def test_prepared_experience_equals_the_local_one(car, executor):
    options = {"method": "ehgo", "size": 40, "rank_weight": 1, "top_rank": 2}
    spread = car.prepare("spread.etude", executor=executor, **options)
    local = car.prepare("local.etude", **options)
    assert_allclose(spread.solve_all(3, executor=executor).costs, local.solve_all(3).costs, 1e-6)


def test_imitation_equals_the_local_one(agent, executor):
    files = ["first.csv", "second.csv"]
    for seed, file in enumerate(files):
        agent.solve_all(2, seed=seed).save(file)
    fits = agent.imitate_each(files, executor=executor)
    assert [fit.learned for fit in fits] == [agent.imitate(file).learned for file in files]


def test_a_sweep_equals_the_local_one(car, executor):
    spread = etude.sweep(car, PLANTS, 1, seeds=[0, 1], size=0, executor=executor)
    local = etude.sweep(car, PLANTS, 1, seeds=[0, 1], size=0)
    assert_array_equal([trial.costs for trial in spread], [trial.costs for trial in local])
    assert (spread[3].plant, spread[3].seed) == ("large", 1)
    assert spread[3].estimates["steer_gain"].value == pytest.approx(0.5, abs=1e-3)


def test_a_workers_error_is_raised_as_it_is(car, executor):
    with pytest.raises(etude.InputError, match="parameter 'efort'; did you mean 'effort'"):
        car.imitate(car.solve(), learn=["efort"], executor=executor)


@on_ray
def test_the_cluster_is_two_nodes_on_loopback_with_no_dashboard(executor):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    assert not list(Path(ray._private.worker._global_node.get_logs_dir_path()).glob("dashboard.*"))


@on_ray
def test_a_batch_survives_a_killed_worker(car, executor, monkeypatch):
    marker, submit = Path("killed").absolute(), executor.submit

    def dying_once(function, *arguments):
        result = function(*arguments)
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    monkeypatch.setattr(executor, "submit", lambda *job: submit(dying_once, *job))
    assert_allclose(car.solve_all(40, executor=executor).costs, car.solve_all(40).costs, 1e-9)
    assert marker.exists()
