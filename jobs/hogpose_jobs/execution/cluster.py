"""A runner on Dask: a cluster that the job starts on this machine, or one that it joins."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from threading import Lock, Thread, current_thread, main_thread
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, get_worker, worker_client
from threadpoolctl import threadpool_limits

from hogpose import __version__
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.runner import GPU_THREADS, Kit, Runner, Task

_log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_RECOUNT_SECONDS, _SILENCE_SECONDS, _LEAVING_SECONDS = 5, 120, 5
_STOPS = (signal.SIGINT, signal.SIGTERM)
_LOCAL_CONFIG = {
    # Unlike `spawn`, joblib's loky does not run the user's script again in each worker.
    "distributed.worker.multiprocessing-method": "loky",
    "distributed.worker.daemon": False,
    # Dask has malloc give memory back at once, which costs a batch 30% of its time in page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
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

    def __init__(self, kit: Kit, name: str, local: bool) -> None:
        self._kit, self.name, self._local, self._version = kit, name, local, __version__

    def setup(self, worker: Any) -> None:
        # A signal to the whole group is for the job, which then stops its own workers in order.
        for number in _STOPS if self._local else ():
            signal.signal(number, signal.SIG_IGN)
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


def _local_cluster(workers: int, device: str) -> Any:
    options = {
        "n_workers": workers,
        "host": _LOOPBACK,
        # Whoever can reach a scheduler can run code as its user, so other users of the machine need a key.
        "security": True,
        "protocol": "tls://",
        "dashboard_address": f"{_LOOPBACK}:0",
        "worker_dashboard_address": f"{_LOOPBACK}:0",
        "scheduler_kwargs": {"dashboard": False},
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


@contextmanager
def _stops_held() -> Iterator[None]:
    """Put off SIGINT and SIGTERM, since a cluster that is half started cannot be closed."""
    held: list[int] = []
    numbers = _STOPS if current_thread() is main_thread() else ()
    handlers = {own: signal.signal(own, lambda number, frame: held.append(number)) for own in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    """Dask's client waits for ever for a scheduler whose machine has gone silent."""
    answer: Future[Any] = Future()
    Thread(target=_settle, args=(answer, call), daemon=True).start()
    try:
        return answer.result(seconds)
    except OSError as error:
        raise JobError(f"the cluster's scheduler does not answer ({error!r})") from error


def _slot_counter(client: Any) -> Callable[[], int]:
    @lru_cache(1)
    def count(period: float) -> int:
        if not (threads := sum(_within(_SILENCE_SECONDS, client.nthreads).values())):
            _log.warning("waiting for the cluster to have a worker")
        return max(threads, 1)

    return lambda: count(time.monotonic() // _RECOUNT_SECONDS)


def _settle(future: Future[Any], result: Callable[[], Any]) -> None:
    try:
        future.set_result(result())
    except KilledWorker:
        future.set_exception(JobError("one shard's workers die again and again, perhaps for lack of memory"))
    except CancelledError as error:
        future.set_exception(JobError(f"the cluster has gone ({error})"))
    except Exception as error:  # noqa: BLE001 (raised again by whoever asks for the result)
        future.set_exception(error)


def _standard(future: Any) -> Future[Any]:
    """Return a `concurrent.futures.Future` that ends as a Dask future does."""
    standard: Future[Any] = Future()
    future.add_done_callback(lambda done: _settle(standard, done.result))
    return standard


def _leave(client: Any, name: str) -> None:
    with suppress(JobError, RuntimeError, ValueError):
        _within(_LEAVING_SECONDS, partial(client.unregister_worker_plugin, name))
    with suppress(OSError):
        client.close(timeout=_LEAVING_SECONDS)


@contextmanager
def on_dask(kit: Kit, name: str, scheduler: str | None, workers: int, device: str) -> Iterator[Runner]:
    """Join the `scheduler` or, without one, start so many workers on the `device`."""
    name, where = (
        f"hogpose-{name}",
        f"on the cluster at {scheduler}" if scheduler else f"with {workers} Dask workers",
    )
    with ExitStack() as stack:
        chatter = logging.getLogger("distributed")
        stack.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.WARNING)
        stack.enter_context(dask.config.set(_CLIENT_CONFIG | ({} if scheduler else _LOCAL_CONFIG)))
        try:
            with nullcontext() if scheduler else _stops_held():
                cluster = scheduler or stack.enter_context(_local_cluster(workers, device))
                client = Client(cluster, set_as_default=False)
                stack.callback(_leave, client, name)
            client.register_plugin(_KitPlugin(kit, name, local=not scheduler))
        except ImportError as error:
            raise JobError(f"to run {where}, its scheduler and workers need hogpose ({error})") from error
        except (OSError, RuntimeError, ValueError) as error:
            raise JobError(f"cannot run {where}: {error}") from error
        yield Runner(
            lambda task, item: _standard(_submit(client, name, task, item)), _slot_counter(client), where
        )
