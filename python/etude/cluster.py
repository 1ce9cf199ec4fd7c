"""A Ray cluster as a `concurrent.futures` executor. It needs `pip install etude[ray]`."""

import logging
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from typing import Any, ParamSpec, TypeVar
from unittest import mock

import ray
import ray._private.node
import ray._private.ray_constants
import ray.cluster_utils

from ._core import Error, set_threads

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_LOOPBACK = "127.0.0.1"


def _run(threads: int, function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    set_threads(threads)
    return function(*arguments, **keywords)


class RayExecutor(futures.Executor):
    """Runs tasks on the cluster that `ray.init` has joined, each on `threads` cores.

    A task whose worker dies runs again elsewhere, up to `retries` times.
    """

    def __init__(self, *, threads: int = 1, retries: int = 3) -> None:
        # Ray would otherwise start a cluster of its own, with defaults that reach the network.
        if not ray.is_initialized():
            raise Error("join a cluster with ray.init(address), or use local_cluster()")
        self._threads = threads
        self._task = ray.remote(_run).options(num_cpus=threads, max_retries=retries)
        self._pending: dict[futures.Future[Any], Any] = {}

    def submit(
        self,
        fn: Callable[_Parameters, _Result],
        /,
        *args: _Parameters.args,
        **kwargs: _Parameters.kwargs,
    ) -> futures.Future[_Result]:
        """Starts `fn(*args, **kwargs)` on the cluster. Cancelling the future cancels the task."""
        reference = self._task.remote(self._threads, fn, args, kwargs)
        future: futures.Future[_Result] = futures.Future()
        self._pending[future] = reference
        future.add_done_callback(self._forget)
        reference.future().add_done_callback(lambda done: _pass_on(done, future))
        return future

    def _forget(self, future: futures.Future[Any]) -> None:
        reference = self._pending.pop(future)
        if future.cancelled():
            ray.cancel(reference)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Waits for the tasks or cancels them. The cluster stays up."""
        pending = list(self._pending)
        if cancel_futures:
            for future in pending:
                future.cancel()
        if wait:
            futures.wait(pending)


def _pass_on(done: futures.Future[Any], future: futures.Future[Any]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    error = done.exception()
    if error is None:
        future.set_result(done.result())
    else:
        future.set_exception(getattr(error, "cause", error))


@contextmanager
def _on_loopback_only() -> Iterator[None]:
    """Turns off each of Ray's defaults that reaches beyond this machine.

    If a version of Ray lacks what is patched here, this fails before anything starts.
    """
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Without this, Ray swaps 127.0.0.1 for the address that routes to a public DNS server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),  # keeps the machine's other users out
    }
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and reporting off, this process queries cloud metadata services.
        mock.patch.object(ray._private.node.Node, "start_api_server"),
    ):
        yield


@contextmanager
def local_cluster(nodes: int = 2, cores: int = 1) -> Iterator[RayExecutor]:
    """A Ray cluster on 127.0.0.1 that contacts nothing else, to try a job before a real one."""
    if ray.is_initialized():
        raise Error("this process has joined a Ray cluster already: use RayExecutor()")
    with ExitStack() as stack:
        stack.enter_context(_on_loopback_only())
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
        )
        stack.enter_context(mock.patch.dict(os.environ, RAY_TMPDIR=folder))
        cluster = ray.cluster_utils.Cluster()
        stack.callback(cluster.shutdown)
        for _ in range(nodes):
            cluster.add_node(
                node_ip_address=_LOOPBACK,
                num_cpus=cores,
                num_gpus=0,
                resources={"TPU": 0},  # finding one queries Google's metadata service
                include_dashboard=False,
                no_monitor=True,
            )
        stack.callback(ray.shutdown)
        ray.init(address=cluster.address, _node_ip_address=_LOOPBACK, logging_level=logging.WARNING)
        yield stack.enter_context(RayExecutor())
