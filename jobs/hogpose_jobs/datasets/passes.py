"""Passing a dataset through a model, in shards on the runner."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from hogpose import Settings
from hogpose.learning.looks import Look
from hogpose.learning.sightings import Sightings, joined, sight
from hogpose.models.model import ANGLES, BOX, NOSE, stacked
from hogpose.models.storage import placed
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.spotting import Appearance
from hogpose.settings import SettingError
from hogpose_jobs import deadlines
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import batches, runner
from hogpose_jobs.execution.annotator import Annotator, Work
from hogpose_jobs.execution.shards import BYTES_A_SECOND, Shards
from hogpose_jobs.inputs.fetching import Failure, Outcome, Request
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import labelled_numbers
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.progress import ERRORS_LOGGED, progress
from hogpose_jobs.state.plan import LEAST_WEIGHT, Todo
from hogpose_jobs.storage.locations import PathName, shown
from hogpose_jobs.stored_models import StoredModel
from hogpose_kernels.devices import HostArray, to_host
from hogpose_kernels.pyramid import build_pyramid

_log = logging.getLogger(__name__)

COLUMNS = (*BOX, "score", *ANGLES, "expected_error", "frontal_score", *NOSE)
MEASURED_ANGLES, MEASURED_NOSE = (
    slice(COLUMNS.index("yaw"), COLUMNS.index("roll") + 1),
    slice(-len(NOSE), None),
)


def photos_of(dataset: Dataset, rows: HostArray) -> list[list[int]]:
    """Group rows by photo. A row that cannot be used stands alone."""

    def photo(row: int) -> tuple[object, ...]:
        own = dataset.inputs[row]
        return *own.photo, own.error and row

    return [list(group) for _, group in groupby(rows.tolist(), photo)]


def _measure(annotator: Annotator, shard: Sequence[Request]) -> list[HostArray | Failure]:
    results: dict[int, HostArray | Failure] = {}
    for batch in annotator.decoded(shard):
        faces, bounds = batches.measure(list(batch.values()), annotator.measure)
        rows = stacked(dict.fromkeys(COLUMNS, np.full(bounds[-1], np.nan)) | faces, COLUMNS)
        for (index, own), start, end in zip(batch.items(), bounds, bounds[1:], strict=False):
            results[index] = own.photo if isinstance(own.photo, Failure) else rows[start:end]
    return [results[index] for index in range(len(shard))]


def _sight(looks: Sequence[Look], scenes: bool, annotator: Annotator, shard: Sequence[Request]) -> list[Any]:
    """Return each photo's failure or None, and then the sightings. An input's id is its row."""
    failures: list[Any] = [None] * len(shard)
    parts: list[Sightings] = []
    for batch in annotator.decoded(shard):
        pictures, numbers = [], []
        for index, (inputs, photo) in batch.items():
            if isinstance(photo, Failure):
                failures[index] = photo
                continue
            boxed = [own for own in inputs if own.box]
            for group in filter(None, [boxed, *([own] for own in inputs if not own.box)]):
                boxes = np.array([own.box for own in group]) if group is boxed else None
                pictures.append(photo.picture(boxes))
                numbers.append([int(str(own.id)) for own in group])
        noses = {
            int(str(own.id)): labelled_numbers(own, NOSE) for one in batch.values() for own in one.inputs
        }
        parts += sight(annotator.model, pictures, numbers, annotator.work.settings, looks, scenes, noses)
    return [*failures, *([joined(parts)] if parts else [])]


def _spot(spotters: Sequence[Appearance], annotator: Annotator, shard: Sequence[Request]) -> list[HostArray]:
    noses, device = np.full((len(shard), len(spotters), 3), np.nan), annotator.model.device
    spotters = [placed(own, device) for own in spotters]
    for batch in annotator.decoded(shard):
        photos = {index: own.photo for index, own in batch.items() if not isinstance(own.photo, Failure)}
        if pictures := [photo.picture(None) for photo in photos.values()]:
            frames = Frames.of(build_pyramid([own.pixels for own in pictures], device), pictures)
            for column, spotter in enumerate(spotters):
                owners, points = map(to_host, spotter.best(frames))
                noses[np.array(list(photos))[owners], column] = points
    return list(noses)


def _painted(annotator: Annotator, shard: Sequence[Request]) -> list[HostArray | Failure]:
    results: dict[int, HostArray | Failure] = {}
    for batch in annotator.decoded(shard):
        for index, (inputs, photo) in batch.items():
            if isinstance(photo, Failure):
                results[index] = photo
                continue
            results[index] = pixels = photo.pixels.copy()
            tone = pixels.mean()
            for x, y, width, height in (np.divide(own.box, photo.reduction) for own in inputs if own.box):
                top, bottom, left, right = np.clip([y, y + height, x, x + width], 0, None).astype(int)
                pixels[top : bottom + 1, left : right + 1] = tone
    return [results[index] for index in range(len(shard))]


@dataclass(frozen=True)
class Bench:
    """A model, and how and where to run it."""

    model: StoredModel
    device: str
    where: runner.Where
    settings: Settings

    @classmethod
    def of(
        cls,
        model: PathName = "default",
        device: str = "auto",
        workers: int | None = None,
        scheduler: str | None = None,
        **settings: Any,
    ) -> "Bench":
        """`settings` are the fields of `hogpose.Settings`."""
        search, where = Settings(**settings), runner.Where(workers, scheduler)
        return cls(StoredModel.read(model), where.device(device), where, search)

    def to_train(self, method: str) -> "Bench":
        if self.model.on_cpu.needs_depth and method != "rgbd":
            raise SettingError(f"{self.model.name} needs depth, so {method} cannot be built on it")
        return self

    def _over(self, photos: list[list[Input]], task: Callable[..., list[Any]]) -> Iterator[Any]:
        todos = [Todo(inputs, [], max(inputs[0].size, LEAST_WEIGHT)) for inputs in photos]
        weight, logged = sum(todo.weight for todo in todos), 0
        work = Work(
            self.model.data, self.device, self.settings, PictureFolders({}), False, deadlines.DEFAULT_SECONDS
        )
        with (
            runner.start(work.kit, self.where, self.device, weight / BYTES_A_SECOND) as running,
            progress(len(photos), "photo") as advance,
        ):
            (device,) = running.map(Annotator.device, [None])
            _log.info("reading %d photos on %s, %s", len(photos), device, running.description)
            sources = (inputs[0].source for inputs in photos)
            for results in running.map(task, Shards(todos, weight, device, running.slots())):
                own = [result for result in results if not isinstance(result, Sightings)]
                for result, source in zip(own, sources, strict=False):
                    if isinstance(result, Failure) and result.outcome == Outcome.UNREACHED:
                        raise JobError(shown(f"cannot read {source}: {result.cause}"))
                    if isinstance(result, Failure) and (logged := logged + 1) <= ERRORS_LOGGED:
                        _log.warning("%s", shown(f"cannot read {source}: {result.cause}"))
                advance(len(own))
                yield from results

    def measure(self, photos: list[list[Input]]) -> list[HostArray | Failure]:
        """Return each photo's faces as rows of `COLUMNS`: those of its boxes, and then those found."""
        return list(self._over(photos, _measure))

    def sight(self, dataset: Dataset, looks: Sequence[Look] = (), scenes: bool = False) -> Sightings:
        """Align the dataset's faces: from their boxes, or else as the best found in their photos."""
        groups = photos_of(dataset, np.flatnonzero(dataset.is_face))
        photos = [[dataset.inputs[row]._replace(id=str(row)) for row in rows] for rows in groups]
        task = partial(_sight, list(dict.fromkeys(looks)), scenes)
        if not (parts := [own for own in self._over(photos, task) if isinstance(own, Sightings)]):
            raise JobError(f"{dataset.name} has no labelled face that can be read")
        seen = joined(parts)
        if missed := sum(map(len, groups)) - len(seen.faces.photos):
            _log.warning(
                "%d of %d labelled faces were unreadable or not found", missed, sum(map(len, groups))
            )
        return seen

    def spot(self, photos: list[list[Input]], spotters: Sequence[Appearance]) -> HostArray:
        """Return `(photos, spotters, 3)`: the centre of the best window, or NaN."""
        return np.array(list(self._over(photos, partial(_spot, spotters))))

    def without_faces(self, dataset: Dataset, most: int) -> list[HostArray]:
        """Return some of the dataset's photos, with every box painted over."""
        loose = dataset.is_face & np.isnan(dataset.boxes[:, 0])
        groups = [rows for rows in photos_of(dataset, np.arange(len(loose))) if not loose[rows].any()]
        photos = [[dataset.inputs[row] for row in rows] for rows in groups[:: -(-len(groups) // most) or 1]]
        return [own for own in self._over(photos, _painted) if not isinstance(own, Failure)]
