"""What a worker does with a shard of an `annotate` job."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from joblib import cpu_count

from hogpose import Model, Settings
from hogpose.detection.tiles import Tile
from hogpose.geometry.cameras import Calibration, Lens
from hogpose.images import Picture
from hogpose.models.model import Table
from hogpose.models.storage import from_bytes
from hogpose.models.trips import BATCH_PIXELS
from hogpose.rgbd.depth import Depth
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import batches
from hogpose_jobs.execution.batches import Decoded
from hogpose_jobs.execution.runner import Spread
from hogpose_jobs.execution.sandboxes import Sandboxes
from hogpose_jobs.inputs.fetching import Failure, Outcome, Request, decode_all
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.schema import DESCRIPTOR
from hogpose_jobs.storage.locations import shown
from hogpose_kernels.devices import HostArray, choose_device, gpu_count

_SHARD_SECONDS = 3
"""A shard that takes longer returns what it has, so that this is committed."""
_PHOTOS_A_DECODER = 8
"""Fewer are not worth starting one for."""


@dataclass(frozen=True)
class Finished:
    """The outcome of a shard. A request that it does not name has been left for another."""

    requests: list[int]
    outcomes: list[Outcome]
    counts: list[int]
    """For each input of those requests, its rows."""
    rows: pa.Table
    undrawn: list[str]
    """Why pictures could not be written."""


@dataclass(frozen=True)
class Work:
    """What to do with each photo."""

    model_file: bytes
    device: str
    settings: Settings
    pictures: PictureFolders
    describe: bool
    decode_timeout: float

    @contextmanager
    def kit(self, spread: Spread) -> Iterator["Annotator"]:
        device = choose_device(self.device)
        # On the CPU a task waits for its one decoder, so the two never need two cores.
        decoders = max(cpu_count() // gpu_count(), 1) if device == "cuda" else 1
        with Sandboxes(decoders if device == "cuda" else cpu_count(), self.decode_timeout) as sandboxes:
            sandboxes.start()
            annotator = Annotator(
                self, from_bytes(self.model_file, device, "the model"), sandboxes, decoders, spread
            )
            annotator.warm_up()
            yield annotator


@dataclass(frozen=True)
class Annotator:
    work: Work
    model: Model
    sandboxes: Sandboxes
    decoders: int
    """For one shard."""
    spread: Spread

    def device(self, _: None) -> str:
        return self.model.device

    def warm_up(self) -> None:
        """Load the kernels, while the first decoder starts."""
        depth = Depth(np.zeros((64, 64), np.uint16), Calibration(Lens(64, 64, 32, 32)))
        self.measure([Picture(np.zeros((64, 64), np.uint8), np.array([[0, 0, 64, 64]]), 1, depth)])

    def decoded(self, shard: Sequence[Request]) -> Iterator[dict[int, Decoded]]:
        """Yield a batch at a time, by index in the shard. Its pixels last until the next is asked for."""
        decoders = min(self.decoders, -(-len(shard) // _PHOTOS_A_DECODER))
        enough = BATCH_PIXELS[self.model.device] * (1 if self.model.device == "cpu" else 2) // self.decoders
        for photos in self.sandboxes.map(partial(decode_all, self.work.settings), shard, decoders, enough):
            yield {index: Decoded(shard[index].inputs, photo) for index, photo in photos.items()}

    def annotate(self, shard: Sequence[Request]) -> Finished:
        until = time.monotonic() + _SHARD_SECONDS
        outcomes: dict[int, Outcome] = {}
        undrawn: list[str] = []
        counts, tables = [], []
        for photos in self.decoded(shard):
            batch = list(photos.values())
            faces, bounds = batches.measure(batch, self.measure)
            table, own_counts = batches.rows(batch, faces, bounds)
            tables.append(table)
            counts += own_counts
            for index, (_, photo) in photos.items():
                outcomes[index] = photo.outcome if isinstance(photo, Failure) else Outcome.DONE
            if self.work.pictures.folders:
                causes = self._draw(shard, {index: outcomes[index] for index in photos}, faces, bounds)
                outcomes.update(dict.fromkeys(causes, Outcome.UNDRAWN))
                undrawn += causes.values()
            if time.monotonic() > until:
                break
        rows = pa.concat_tables(tables).combine_chunks()
        return Finished(list(outcomes), list(outcomes.values()), counts, rows, undrawn)

    def measure(self, pictures: list[Picture]) -> Table:
        spread = partial(self.spread, Annotator._measure_tile)
        try:
            return self.model.measure(pictures, self.work.settings, self.work.describe, spread)
        except MemoryError as error:
            raise JobError(f"out of memory on {self.model.device}, even for one photo: {error}") from error

    def _measure_tile(self, tile: Tile) -> HostArray:
        return self.model.measure_tile(tile, self.work.settings, self.work.describe)

    def _draw(
        self, shard: Sequence[Request], outcomes: dict[int, Outcome], faces: Table, bounds: HostArray
    ) -> dict[int, str]:
        """Write a batch's pictures. Return why any could not be, by the index of its request."""
        own = {
            index: {name: column[start:end] for name, column in faces.items() if name != DESCRIPTOR}
            for (index, outcome), start, end in zip(outcomes.items(), bounds, bounds[1:], strict=False)
            if outcome == Outcome.DONE
        }
        indices, subjects = list(own), [(shard[index], own[index]) for index in own]
        return {
            indices[number]: shown(f"{subjects[number][0].inputs[0].source}: {failure.cause}")
            for results in self.sandboxes.map(self.work.pictures.write_all, subjects, self.decoders)
            for number, failure in results.items()
            if failure
        }
