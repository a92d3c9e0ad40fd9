"""Running any job's shards: in this process's threads, or on Dask workers.

A job gives a `Kit`, which opens what its tasks need, such as a model. It reaches each worker once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from hogpose.settings import SettingError
from hogpose_kernels.devices import choose_device, gpu_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Task: TypeAlias = Callable[[Any, _Item], _Result]
"""A function of what the kit opened and of one item."""
Spread: TypeAlias = Callable[[Task[Any, Any], list[Any]], list[Any]]
"""Lets a task map another over items, on other workers or threads."""
Kit: TypeAlias = Callable[[Spread], AbstractContextManager[Any]]

GPU_THREADS = 2
"""While one has its batch on the GPU, the other waits for decoders. More only pass the GIL around."""
_MOST_THREADS = 4
"""Threads start at once, but beyond a few they only queue for the GIL."""
_SECONDS_WORTH_A_CLUSTER = {"cpu": 15, "cuda": 600}
"""Of work for one CPU core."""
_TICK_SECONDS = 1


@dataclass(frozen=True)
class Where:
    """Where a user wants a job to run. With neither field, its size decides."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise SettingError(f"the workers must be at least 1, not {self.workers}")
        if self.workers and self.scheduler:
            raise SettingError("give workers to start a cluster, or a scheduler to join one, but not both")

    def device(self, wanted: str) -> str:
        """On a joined cluster, each worker chooses for itself."""
        return wanted if self.scheduler else choose_device(wanted)


@dataclass(frozen=True)
class Runner:
    submit: Callable[[Task[Any, Any], Any], Future[Any]]
    slots: Callable[[], int]
    """How many tasks can run at once. A joined cluster may grow or shrink."""
    description: str

    def completed(
        self, task: Task[_Item, _Result], items: Iterator[_Item]
    ) -> Iterator[list[tuple[_Item, _Result]]]:
        """Yield, at least every second, the items that have finished since, with their results.

        Few items are taken ahead. An iterator that has ended is asked again, so work can be put back in it.
        """
        pending: dict[Future[_Result], _Item] = {}
        while True:
            room = max(2 * self.slots() + 1 - len(pending), 0)
            pending.update((self.submit(task, item), item) for item in islice(items, room))
            if not pending:
                return
            done = wait(pending, _TICK_SECONDS, FIRST_COMPLETED).done
            yield [(pending.pop(future), future.result()) for future in done]

    def map(self, task: Task[_Item, _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """Yield the results in order."""
        pending: deque[Future[_Result]] = deque()
        for item in items:
            pending.append(self.submit(task, item))
            if len(pending) > 2 * self.slots():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _in_process(kit: Kit, threads: int) -> Iterator[Runner]:
    tasks, subtasks = ThreadPoolExecutor(threads), ThreadPoolExecutor(threads)

    def spread(task: Task[Any, Any], items: list[Any]) -> list[Any]:
        return list(subtasks.map(lambda item: task(opened, item), items))

    try:
        with threadpool_limits(1), kit(spread) as opened:
            yield Runner(
                lambda task, item: tasks.submit(task, opened, item), lambda: threads, "in this process"
            )
    finally:
        for pool in (subtasks, tasks):
            pool.shutdown(cancel_futures=True)


def start(
    kit: Kit, where: Where, device: str, seconds: float, name: str | None = None
) -> AbstractContextManager[Runner]:
    """Open a runner for work that would take one core about so many seconds.

    A job that resumes has a `name`, so that a run replaces the kit that a killed one left on a cluster.
    """
    workers = where.workers
    if not where.scheduler:
        room = gpu_count() if device == "cuda" else cpu_count()
        if not workers and (room == 1 or seconds < _SECONDS_WORTH_A_CLUSTER[device]):
            return _in_process(kit, GPU_THREADS if device == "cuda" else min(room, _MOST_THREADS))
        workers = min(workers or room, room) if device == "cuda" else workers or room

    from hogpose_jobs.execution import cluster  # Importing Dask takes as long as a small job.

    return cluster.on_dask(kit, name or uuid4().hex, where.scheduler, workers or 0, device)
