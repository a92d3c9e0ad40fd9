"""One batch of a job: from decoded photos, through the model, to rows of the table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hogpose.images import Picture
from hogpose.models.model import BOX, MEASURES, NOSE, Table
from hogpose_jobs.inputs.fetching import Failure
from hogpose_jobs.inputs.photos import Photo
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.outputs.schema import DESCRIPTOR, SCHEMA
from hogpose_jobs.storage.locations import shown
from hogpose_kernels.devices import HostArray

_FACTS = ("source", "member", "frame", "time", "id", "width", "height", "status", "error")
"""The columns that a row has with or without a face."""
_DECIMALS = {name: 6 if name == "score" else 3 for name in (*MEASURES, *NOSE)}


class Decoded(NamedTuple):
    inputs: list[Input]
    photo: Photo | Failure

    def pictures(self) -> list[Picture]:
        """One picture for the given boxes and then one to search, as far as they are needed."""
        if isinstance(self.photo, Failure):
            return []
        boxes = [own.box for own in self.inputs if own.box]
        given = [self.photo.picture(np.array(boxes))] if boxes else []
        return [*given, self.photo.picture(None)] if len(boxes) < len(self.inputs) else given


def measure(batch: Sequence[Decoded], measured: Callable[[list[Picture]], Table]) -> tuple[Table, HostArray]:
    """Return the faces of a batch, numbered within each photo, and the bounds of each photo's faces."""
    pictures = [decoded.pictures() for decoded in batch]
    faces = measured([picture for own in pictures for picture in own])
    photos = np.repeat(np.arange(len(batch)), [len(own) for own in pictures])[faces["image"]]
    bounds = np.searchsorted(photos, np.arange(len(batch) + 1))
    faces["face"] = np.arange(len(photos)) - bounds[photos]
    given = np.array([picture.boxes is not None for own in pictures for picture in own], bool)[faces["image"]]
    for name in _DECIMALS.keys() & faces.keys():
        faces[name] = np.where(given & (name in BOX), faces[name], faces[name].round(_DECIMALS[name]))
    return faces, bounds


def rows(batch: Sequence[Decoded], faces: Table, bounds: HostArray) -> tuple[pa.Table, list[int]]:
    """Return a batch's part of the result table, and how many rows each input has in it."""
    chosen: list[int | None] = []
    facts, counts = [], []
    for (inputs, photo), start, end in zip(batch, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        first, error = inputs[0], shown(photo.cause) if isinstance(photo, Failure) else None
        where = shown(first.source), first.member and shown(first.member), first.frame, first.time
        size = (None, None) if isinstance(photo, Failure) else (photo.width, photo.height)
        given, found = iter(range(start, end)), range(start + sum(bool(own.box) for own in inputs), end)
        for own in inputs:
            own_faces: Sequence[int | None] = [] if error is not None else [next(given)] if own.box else found
            status = "error" if error is not None else "ok" if own_faces else "no_face"
            counts.append(len(own_faces) or 1)
            chosen += own_faces or [None]
            facts += [(*where, own.id and shown(own.id), *size, status, error)] * counts[-1]
    columns = dict(zip(_FACTS, zip(*facts, strict=True), strict=True))
    indices = pa.array(chosen, pa.int64())
    for name in _DECIMALS.keys() & faces.keys():
        columns[name] = pa.array(faces[name], mask=np.isnan(faces[name])).take(indices)
    columns.update({name: pa.array(faces[name]).take(indices) for name in ("face", "frontal")})
    empty = pa.nulls(len(indices))
    table = pa.table({name: columns.get(name, empty) for name in SCHEMA.names}, SCHEMA)
    if (descriptors := faces.get(DESCRIPTOR)) is not None:
        lists = pa.FixedSizeListArray.from_arrays(descriptors.ravel(), descriptors.shape[1])
        table = table.append_column(DESCRIPTOR, lists.cast(pa.list_(pa.float32())).take(indices))
    return table, counts
