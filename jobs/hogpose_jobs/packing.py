"""The `pack` job: any inputs, decoded once into a Zarr store."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory

from joblib import cpu_count

from hogpose_jobs import deadlines
from hogpose_jobs.datasets.layouts import with_angles
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import runner
from hogpose_jobs.execution.sandboxes import Sandboxes
from hogpose_jobs.execution.shards import BYTES_A_SECOND, Shard
from hogpose_jobs.inputs.fetching import Failure, Outcome, Request, decode_all
from hogpose_jobs.inputs.listing import Reading, list_into, located
from hogpose_jobs.inputs.photos import Photo
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.outputs import packs
from hogpose_jobs.progress import progress
from hogpose_jobs.state.plan import Plan
from hogpose_jobs.storage.locations import PathName, locate, resolved, shown
from hogpose_jobs.storage.reading import names
from hogpose_jobs.storage.stores import check_replaceable
from hogpose_jobs.storage.writing import replacing_folder
from hogpose_jobs.streams import groups

_log = logging.getLogger(__name__)

_SHARD_BYTES, _MOST_PIXELS = 2_000_000, 100_000_000
_DECODING_SHARE = 0.2
"""Of the time that annotating the same photos would take."""


@dataclass(frozen=True)
class PackSummary:
    processed: int
    errors: int
    seconds: float


def _kit(decode_timeout: float, spread: runner.Spread) -> AbstractContextManager[Sandboxes]:
    return Sandboxes(cpu_count(), decode_timeout)


def _decode(sandboxes: Sandboxes, shard: Sequence[Request]) -> list[Photo | Failure]:
    """Decode the first photos of a shard: all, unless they are far larger than their files."""
    photos: list[Photo | Failure] = []
    for results in sandboxes.map(partial(decode_all, None), shard):
        photos += [
            own._replace(pixels=own.pixels.copy()) if isinstance(own, Photo) else own
            for own in results.values()
        ]
        if sum(own.pixels.size for own in photos if isinstance(own, Photo)) > _MOST_PIXELS:
            break
    return photos


def _decoded(running: runner.Runner, plan: Plan) -> Iterator[list[tuple[list[Input], Photo | Failure]]]:
    sent: deque[list[Request]] = deque()

    def shards() -> Iterator[list[Request]]:
        for todos in groups(plan.todos(), lambda todo: todo.weight, _SHARD_BYTES):
            sent.append(Shard(todos))
            yield sent[-1]

    for photos in running.map(_decode, shards()):
        left = sent.popleft()
        while photos:
            for request, photo in zip(left, photos, strict=False):
                if isinstance(photo, Failure) and photo.outcome == Outcome.UNREACHED:
                    raise JobError(shown(f"cannot read {request.inputs[0].source}: {photo.cause}"))
            yield [
                (list(map(with_angles, request.inputs)), photo)
                for request, photo in zip(left, photos, strict=False)
            ]
            left = left[len(photos) :]
            photos = running.submit(_decode, left).result() if left else []


def pack(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    frame_step: int = 1,
    decode_timeout: float = deadlines.DEFAULT_SECONDS,
    overwrite: bool = False,
) -> PackSummary:
    """Write the inputs' photos, grey and upright, with their ids, boxes and labels, to a new Zarr store."""
    started, errors = time.perf_counter(), 0
    where, reading = runner.Where(workers, scheduler), Reading(frame_step, decode_timeout)
    arguments, store = located(inputs), resolved(locate(output))
    check_replaceable(store, packs.FORMAT, ["pixels", *packs.ARRAYS])
    if store in map(resolved, arguments):
        raise JobError(f"{shown(store)} is also an input; choose another name")
    if names(store) and not overwrite:
        raise JobError(f"{shown(store)} exists; choose another name, or pass --overwrite")
    with closing(Plan()) as plan, TemporaryDirectory(prefix="hogpose-") as indexes:
        list_into(plan, arguments, reading, indexes)
        total, weight = plan.match(0, retry_errors=False)
        seconds = weight / BYTES_A_SECOND * _DECODING_SHARE
        with (
            runner.start(partial(_kit, decode_timeout), where, "cpu", seconds) as running,
            replacing_folder(store) as folder,
            progress(total, "input") as advance,
        ):
            _log.info("packing %d inputs %s", total, running.description)

            def counted() -> Iterator[list[tuple[list[Input], Photo | Failure]]]:
                nonlocal errors
                for shard in _decoded(running, plan):
                    errors += sum(len(own) for own, photo in shard if isinstance(photo, Failure))
                    advance(sum(len(own) for own, _ in shard))
                    yield shard

            packs.write_pack(folder, counted())
    seconds = round(time.perf_counter() - started, 3)
    _log.info("wrote %s: %d inputs, %d of them unreadable, %.1f s", shown(store), total, errors, seconds)
    return PackSummary(total, errors, seconds)
