"""One batch of a job: from files, through the model, to rows of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from hogpose import Model, Settings
from hogpose.images import Picture
from hogpose.models.model import BOX, MEASURES, Table
from hogpose.settings import CROP_FACE
from hogpose_jobs.inputs.manifests import Input
from hogpose_jobs.inputs.photos import Photo, PhotoError, read_photo
from hogpose_jobs.outputs.tables import SCHEMA
from hogpose_kernels.devices import HostArray

_FACTS = ("source", "id", "width", "height", "status", "error")
"""The columns that a row has with or without a face."""
_DECIMALS = {name: 6 if name == "score" else 3 for name in MEASURES}


@dataclass(frozen=True)
class Decoded:
    """A file, read once for all the inputs that name it."""

    source: Path
    inputs: dict[int, Input]
    """By position in the job."""
    photo: Photo | None
    error: str | None = None

    @property
    def boxes(self) -> HostArray:
        return np.array([own.box for own in self.inputs.values() if own.box]).reshape(-1, 4)

    def pictures(self) -> list[Picture]:
        """One picture for the given boxes and then one to search, as far as they are needed."""
        if self.photo is None:
            return []
        boxes, pixels, reduction = self.boxes, self.photo.pixels, self.photo.reduction
        given = [Picture(pixels, boxes, reduction)] if len(boxes) else []
        search = any(not own.box and not own.error for own in self.inputs.values())
        return [*given, Picture(pixels, None, reduction)] if search else given


def decode(source: Path, inputs: dict[int, Input], settings: Settings) -> Decoded:
    def smallest_face(width: int, height: int) -> float:
        searched = min(width, height) * CROP_FACE if settings.crops else settings.smallest_face(width, height)
        return min(max(own.box[2:]) if own.box else searched for own in inputs.values())

    if all(own.error for own in inputs.values()):
        return Decoded(source, inputs, None)
    try:
        return Decoded(source, inputs, read_photo(source, smallest_face))
    except PhotoError as error:
        return Decoded(source, inputs, None, error.cause)


def measure(batch: Sequence[Decoded], model: Model, settings: Settings) -> tuple[Table, HostArray]:
    """Return the faces of a batch, numbered within each file, and the bounds of each file's rows."""
    pictures = [decoded.pictures() for decoded in batch]
    faces = model.measure([picture for own in pictures for picture in own], settings)
    files = np.repeat(np.arange(len(batch)), [len(own) for own in pictures])[faces["image"]]
    bounds = np.searchsorted(files, np.arange(len(batch) + 1))
    faces["face"] = np.arange(len(files)) - bounds[files]
    given = np.array([picture.boxes is not None for own in pictures for picture in own], bool)[faces["image"]]
    for name, decimals in _DECIMALS.items():
        faces[name] = np.where(given & (name in BOX), faces[name], faces[name].round(decimals))
    return faces, bounds


def _text(value: Path | str | None) -> str | None:
    """Spell out the bytes of a file name that is not UTF-8, which no table can hold."""
    if value is None:
        return None
    return str(value).encode(errors="surrogateescape").decode(errors="backslashreplace")


def rows(batch: Sequence[Decoded], faces: Table, bounds: HostArray) -> tuple[list[int], pa.Table]:
    """Return a batch's part of the result table, and for each row the position of its input."""
    positions, chosen, facts = [], [], []
    for decoded, start, end in zip(batch, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        size = (decoded.photo.width, decoded.photo.height) if decoded.photo else (None, None)
        given, found = iter(range(start, end)), range(start + len(decoded.boxes), end)
        for position, own in decoded.inputs.items():
            error = own.error or decoded.error
            own_faces: Sequence[int | None] = [] if error else [next(given)] if own.box else found
            status = "error" if error else "ok" if own_faces else "no_face"
            for face in own_faces or [None]:
                positions.append(position)
                chosen.append(face)
                facts.append((_text(own.source), own.id, *size, status, _text(error)))
    columns = dict(zip(_FACTS, zip(*facts, strict=True), strict=True))
    indices = pa.array(chosen, pa.int64())
    columns.update({name: pa.array(values).take(indices) for name, values in faces.items()})
    empty = pa.nulls(len(indices))
    return positions, pa.table({name: columns.get(name, empty) for name in SCHEMA.names}, SCHEMA)
