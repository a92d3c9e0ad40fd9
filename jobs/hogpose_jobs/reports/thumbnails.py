"""Small JPEGs of some rows of a table, cut from their photos within a time limit."""

import logging
import time
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import groupby
from tempfile import TemporaryDirectory

from joblib import cpu_count
from PIL import Image

from hogpose import Settings
from hogpose.models.model import BOX
from hogpose_jobs import deadlines
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.sandboxes import Sandboxes
from hogpose_jobs.inputs.fetching import Failure, Request, decode, fetch
from hogpose_jobs.inputs.indexes import Indexes
from hogpose_jobs.inputs.listing import Place, inputs_in, place_of
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.reports.digest import Row
from hogpose_jobs.storage.locations import is_url, shown
from hogpose_jobs.streams import groups

_log = logging.getLogger(__name__)

SIDE, MARGIN = 104, 0.2
"""Pixels; and around a box, as a share of its longer side."""
_SECONDS, _DOWNLOADERS, _AT_ONCE = 35, 8, 128


def _thumbnail(request: Request, row: Row) -> bytes | Failure:
    if isinstance(photo := decode(request, fetch(request, "RGB"), Settings(), "RGB"), Failure):
        return photo
    if row["width"] is not None and (photo.width, photo.height) != (row["width"], row["height"]):
        return Failure("the photo has changed since")
    x, y, width, height = (
        (0, 0, photo.width, photo.height) if row["x"] is None else (row[name] for name in BOX)
    )
    side = max(width, height) * (1 + 2 * MARGIN) if row["x"] is not None else max(width, height)
    left, top, side = (
        (own / photo.reduction) for own in (x + (width - side) / 2, y + (height - side) / 2, side)
    )
    image, step = Image.fromarray(photo.pixels), int(min(max(side // (2 * SIDE), 1), *photo.pixels.shape[:2]))
    extent = [own / step for own in (left, top, left + side, top + side)]
    square = image.reduce(step).transform(
        (2 * SIDE,) * 2, Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR
    )
    square.reduce(2).save(file := BytesIO(), "JPEG", quality=72, optimize=True)
    return file.getvalue()


def _thumbnails(subjects: Sequence[tuple[Request, Row]]) -> Iterator[bytes | Failure]:
    return (_thumbnail(*subject) for subject in subjects)


def _requests(rows: list[Row], indexes: Indexes, until: float) -> Iterator[tuple[Request, Row]]:
    """Find where each row's photo lies. Within a file they come in order, as a compressed archive needs."""
    for source, group in groupby(sorted(rows, key=lambda row: row["source"]), lambda row: row["source"]):
        wanted: dict[Place, list[Row]] = {}
        for row in group:
            wanted.setdefault((row["member"] or None, row["frame"]), []).append(row)
        try:
            for photo in inputs_in(source, indexes):
                if photo.error and not photo.member and photo.frame is None:
                    raise JobError(photo.error)
                for row in wanted.pop(place_of(photo), ()):
                    yield _request(photo, row), row
                if not wanted or time.monotonic() > until:
                    break
        except JobError as error:
            for row in (row for own in wanted.values() for row in own):
                row["absent"] = str(error)
        if time.monotonic() > until:
            return


def _request(photo: Input, row: Row) -> Request:
    """The box says only how small the photo may be decoded."""
    side = 0.7 * (max(row["width"] or 1, row["height"] or 1) if row["x"] is None else max(row["w"], row["h"]))
    request = Request([photo._replace(box=(0, 0, side, side))])
    return request._replace(data=fetch(request, "RGB")) if photo.serial else request


def add_thumbnails(tiers: list[list[Row]], kept_indexes: str | None) -> None:
    """Give each row a `jpeg`, or else say why it is `absent`. If time runs out, later tiers go without."""
    until, rows = time.monotonic() + _SECONDS, [row for tier in tiers for row in tier]
    decoders = _DOWNLOADERS if any(is_url(row["source"]) for row in rows) else min(cpu_count(), _DOWNLOADERS)
    with (
        TemporaryDirectory(prefix="hogpose-") as folder,
        Sandboxes(decoders, deadlines.DEFAULT_SECONDS) as sandboxes,
    ):
        indexes = Indexes(folder, sandboxes, kept_indexes)
        for tier in tiers:
            for subjects in groups(_requests(tier, indexes, until), lambda own: 1, _AT_ONCE):
                for results in sandboxes.map(_thumbnails, subjects, min(decoders, len(subjects) // 8 + 1)):
                    for index, result in results.items():
                        failed = isinstance(result, Failure)
                        subjects[index][1]["absent" if failed else "jpeg"] = result[0] if failed else result
    if lacking := [row for row in rows if "jpeg" not in row]:
        late = "there was no time to fetch it" if time.monotonic() > until else "it is no longer there"
        causes = [row.setdefault("absent", late) for row in lacking]
        example = shown(f"{lacking[0]['source']}: {causes[0]}")
        _log.warning(
            "%d of %d pictures are absent from the page, such as that of %s", len(lacking), len(rows), example
        )
