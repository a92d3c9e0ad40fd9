"""A runner on Dask: a cluster that the job starts on this machine, or one that it joins."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from hashlib import sha256
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, get_worker, worker_client
from threadpoolctl import threadpool_limits

from hogpose import __version__
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.runner import GPU_THREADS, Kit, Runner, Task

_log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_RECOUNT_SECONDS = 5
_LOCAL_CONFIG = {
    # Unlike `spawn`, joblib's loky does not run the user's script again in each worker.
    "distributed.worker.multiprocessing-method": "loky",
    "distributed.worker.daemon": False,
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.allowed-failures": 5,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_CLIENT_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1GB"}


class _KitPlugin(WorkerPlugin):
    """Dask gives it to every worker, later ones too. The first task opens it, and so gets any error."""

    def __init__(self, kit: Kit, name: str) -> None:
        self._kit, self.name, self._version = kit, name, __version__

    def setup(self, worker: Any) -> None:
        self._lock, self._stack = Lock(), ExitStack()
        self._opened: list[Any] = []

    def opened(self) -> Any:
        if self._version != __version__:
            raise JobError(
                f"a worker has hogpose {__version__} and the job has {self._version}; install one on both"
            )
        with self._lock:
            if not self._opened:
                self._opened.append(self._stack.enter_context(self._kit(partial(_spread, self.name))))
                self._stack.enter_context(threadpool_limits(1))
        return self._opened[0]

    def teardown(self, worker: Any) -> None:
        self._stack.close()


def _run(name: str, task: Task[Any, Any], item: Any) -> Any:
    return task(get_worker().plugins[name].opened(), item)


def _submit(client: Any, name: str, task: Task[Any, Any], item: Any) -> Any:
    # Bound, so that Dask does not search the item for futures.
    return client.submit(partial(_run, name, task, item), pure=False)


def _spread(name: str, task: Task[Any, Any], items: list[Any]) -> list[Any]:
    # The task gives up its thread while it waits, or every worker could wait for the others.
    with dask.config.set(_CLIENT_CONFIG), worker_client() as client:
        return client.gather([_submit(client, name, task, item) for item in items])


def _local_cluster(workers: int, device: str, scratch: str) -> Any:
    options = {
        "n_workers": workers,
        "host": _LOOPBACK,
        # Whoever can reach a scheduler can run code as its user, so other users of the machine need a key.
        "security": True,
        "protocol": "tls://",
        "dashboard_address": f"{_LOOPBACK}:0",
        "worker_dashboard_address": f"{_LOOPBACK}:0",
        "scheduler_kwargs": {"dashboard": False},
        "local_directory": scratch,
        "memory_limit": 0,
        "silence_logs": logging.CRITICAL,
    }
    if device == "cpu":
        return LocalCluster(threads_per_worker=1, processes=True, **options)
    try:
        from dask_cuda import LocalCUDACluster
    except ImportError as error:
        raise JobError(
            "workers on GPUs need dask-cuda; install the cuda extra: pip install '.[cuda]'"
        ) from error
    return LocalCUDACluster(threads_per_worker=GPU_THREADS, device_memory_limit=None, **options)


def _slot_counter(client: Any) -> Callable[[], int]:
    @lru_cache(1)
    def count(period: float) -> int:
        if not (threads := sum(client.nthreads().values())):
            _log.warning("waiting for the cluster to have a worker")
        return max(threads, 1)

    return lambda: count(time.monotonic() // _RECOUNT_SECONDS)


def _standard(future: Any) -> Future[Any]:
    """Return a `concurrent.futures.Future` that ends as a Dask future does."""
    standard: Future[Any] = Future()

    def settle(done: Any) -> None:
        try:
            standard.set_result(done.result())
        except KilledWorker:
            standard.set_exception(
                JobError("one shard's workers die again and again, perhaps for lack of memory")
            )
        except CancelledError as error:
            standard.set_exception(JobError(f"the cluster has gone ({error})"))
        except Exception as error:  # noqa: BLE001 (raised again by whoever asks for the result)
            standard.set_exception(error)

    future.add_done_callback(settle)
    return standard


@contextmanager
def on_dask(kit: Kit, name: str, scheduler: str | None, workers: int, device: str) -> Iterator[Runner]:
    """Join the `scheduler` or, without one, start so many workers on the `device`."""
    name = f"hogpose-{sha256(ascii(name).encode()).hexdigest()[:16]}"
    with ExitStack() as stack:
        chatter = logging.getLogger("distributed")
        stack.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.WARNING)
        stack.enter_context(dask.config.set(_CLIENT_CONFIG | ({} if scheduler else _LOCAL_CONFIG)))
        if scheduler:
            try:
                client = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise JobError(f"cannot join the scheduler at {scheduler}: {error}") from error
        else:
            scratch = stack.enter_context(TemporaryDirectory(prefix="hogpose-", ignore_cleanup_errors=True))
            stack.enter_context(dask.config.set({"temporary-directory": scratch}))
            cluster = stack.enter_context(_local_cluster(workers, device, scratch))
            client = stack.enter_context(Client(cluster, set_as_default=False))
        try:
            client.register_plugin(_KitPlugin(kit, name))
        except ImportError as error:
            raise JobError(
                f"the scheduler and the workers at {scheduler} need hogpose installed ({error})"
            ) from error
        try:
            yield Runner(
                lambda task, item: _standard(_submit(client, name, task, item)),
                _slot_counter(client),
                f"on the cluster at {scheduler}" if scheduler else f"with {workers} Dask workers",
            )
        finally:
            with suppress(OSError, RuntimeError):
                client.unregister_worker_plugin(name)
