"""Spreading a job's files over the machine, a shard at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from hogpose import Model, Settings
from hogpose.models.model import BATCH_PIXELS
from hogpose_jobs import batches
from hogpose_jobs.batches import Decoded
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.manifests import Input
from hogpose_jobs.outputs.pictures import PictureFolders

Shard: TypeAlias = list[tuple[Path, dict[int, Input]]]
"""Files, each with the inputs that name it, by their position in the job."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SHARD_FILES, _SHARD_BYTES = 32, 2_000_000
_FILES_WORTH_PROCESSES = 1000
"""Threads start at once, but beyond a few they only queue for the GIL."""
_MOST_THREADS = 4
_LEAST_PIXELS = 50_000
"""What a thumbnail or an unreadable file counts for in filling a batch."""


@dataclass(frozen=True)
class Part:
    """The outcome of some files."""

    positions: list[int]
    """For each row, that of its input."""
    rows: pa.Table
    undrawn: list[str]
    """Why pictures could not be written."""


@dataclass(frozen=True)
class Work:
    """What to do with each file."""

    model: Model
    settings: Settings
    pictures: PictureFolders
    root: Path
    """The folder that all files share."""

    def finish(self, batch: list[Decoded]) -> Part:
        faces, bounds = batches.measure(batch, self.model, self.settings)
        undrawn = []
        for decoded, start, end in zip(batch, bounds, bounds[1:], strict=False):
            try:
                if decoded.photo and self.pictures.folders:
                    own = {name: column[start:end] for name, column in faces.items()}
                    self.pictures.write(decoded.source, self.root, own)
            except (JobError, OSError) as error:
                undrawn.append(f"{decoded.source}: {error}")
        return Part(*batches.rows(batch, faces, bounds), undrawn)

    def whole(self, shard: Shard) -> Part:
        return self.finish(_decode(self.settings, shard))


def _decode(settings: Settings, shard: Shard) -> list[Decoded]:
    return [batches.decode(source, inputs, settings) for source, inputs in shard]


_installed: list[Callable[[Shard], Any]] = []
"""In a worker process, what it does to each shard. It holds the model, so it is sent only once."""


def _install(step: Callable[[Shard], Any]) -> None:
    threadpool_limits(1)
    _installed.append(step)


def _apply_installed(shard: Shard) -> Any:
    return _installed[0](shard)


def _ahead(
    pool: Executor, depth: int, function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Map in order, and close the pool. Unlike `Executor.map`, it runs only `depth` ahead of its consumer."""
    pending: deque[Future[_Result]] = deque()
    with pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _groups(
    items: Iterable[_Item], weight: Callable[[_Item], float], capacity: float
) -> Iterator[list[_Item]]:
    group, held = [], 0.0
    for item in items:
        group.append(item)
        held += weight(item)
        if held >= capacity:
            yield group
            group, held = [], 0.0
    if group:
        yield group


def _file_weight(file: tuple[Path, object]) -> float:
    size = 0
    with suppress(OSError, ValueError):  # decoding will name the cause
        size = file[0].stat().st_size
    return max(size, _SHARD_BYTES / _SHARD_FILES)


def _pixel_weight(decoded: Decoded) -> float:
    return max(decoded.photo.pixels.size if decoded.photo else 0, _LEAST_PIXELS)


def _on_every_core(step: Callable[[Shard], _Result], files: Shard) -> Iterator[_Result]:
    cores, shards = cpu_count(), _groups(files, _file_weight, _SHARD_BYTES)
    if len(files) < _FILES_WORTH_PROCESSES or cores <= _MOST_THREADS:
        return _ahead(ThreadPoolExecutor(min(cores, _MOST_THREADS)), 2 * _MOST_THREADS, step, shards)
    pool = ProcessPoolExecutor(cores, initializer=_install, initargs=(step,))
    return _ahead(pool, 3 * cores, _apply_installed, shards)


def run(inputs: list[Input], model: Model, settings: Settings, pictures: PictureFolders) -> Iterator[Part]:
    """Read each file once. The cores do everything or, beside a GPU, the decoding."""
    by_source: dict[Path, dict[int, Input]] = {}
    for position, own in enumerate(inputs):
        by_source.setdefault(own.source, {})[position] = own
    root = Path(os.path.commonpath({os.path.dirname(source) for source in by_source}))  # noqa: PTH120 (faster)
    work, files = Work(model, settings, pictures, root), list(by_source.items())
    with threadpool_limits(1):
        if model.device == "cpu":
            yield from _on_every_core(work.whole, files)
        else:
            decoded = chain.from_iterable(_on_every_core(partial(_decode, settings), files))
            # Two threads keep a GPU busy: one packs a batch while the other's runs.
            trips = _groups(decoded, _pixel_weight, BATCH_PIXELS["cuda"])
            yield from _ahead(ThreadPoolExecutor(2), 2, work.finish, trips)
