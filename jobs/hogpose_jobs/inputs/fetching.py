"""From an input to its pixels, wherever they are kept. Decoder processes run this."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np

from hogpose.geometry.cameras import Calibration
from hogpose.rgbd.depth import checked_depth
from hogpose.settings import CROP_FACE, Settings
from hogpose_jobs import deadlines
from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs import containers
from hogpose_jobs.inputs.depths import read_depth
from hogpose_jobs.inputs.photos import Photo, decode_photo
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.locations import is_url
from hogpose_jobs.storage.reading import facts_of, open_file
from hogpose_jobs.storage.retries import DeniedError, StorageError
from hogpose_jobs.streams import ahead
from hogpose_kernels.devices import HostArray

_DOWNLOADS = 16


class Outcome(IntEnum):
    """How an input ended. The numbers are stored in a job's state."""

    DONE = 0
    UNDRAWN = 1
    """Measured, but its pictures could not be written."""
    BAD = 2
    """This and the rest have error rows. Only this one is the input's own fault, and is not tried again."""
    DENIED = 3
    UNREACHED = 4


class Failure(NamedTuple):
    cause: str
    outcome: Outcome = Outcome.BAD


Data: TypeAlias = BinaryIO | HostArray | Failure


class Request(NamedTuple):
    """One photo, read once for all the inputs that name it."""

    inputs: list[Input]
    data: Data | None = None
    depth: HostArray | Failure | None = None
    """Both already fetched, if the input is serial."""


@lru_cache(2)
def _reader(container: str, source: str, stamp: str | None) -> Any:
    # An address in a file that has changed could be that of another photo.
    if (facts := facts_of(source)).kind == "file" and facts.stamp != stamp:
        raise StorageError(source, "it changed while the job ran")
    return containers.module(container).Reader(source)


def failure_of(error: PhotoError | StorageError) -> Failure:
    if isinstance(error, PhotoError):
        return Failure(str(error))
    return Failure(error.cause, Outcome.DENIED if isinstance(error, DeniedError) else Outcome.UNREACHED)


def fetch(request: Request, mode: str = "L") -> Data:
    photo = request.inputs[0]
    if request.data is not None:
        return request.data
    if photo.error:
        return Failure(photo.error)
    try:
        if photo.container:
            return _reader(photo.container, photo.source, photo.stamp).fetch(photo, mode)
        file = open_file(photo.source, photo.size)
        return BytesIO(file.read()) if photo.serial else file
    except (PhotoError, StorageError) as error:
        if isinstance(error, StorageError):
            _reader.cache_clear()
        return failure_of(error)


def fetch_depth(request: Request) -> HostArray | Failure | None:
    photo = request.inputs[0]
    if request.depth is not None or not photo.depth:
        return request.depth
    location, stamp, *_ = photo.depth
    try:
        return (
            _reader("arrays", location, stamp).fetch(photo, "L") if photo.container else read_depth(location)
        )
    except (PhotoError, StorageError) as error:
        return failure_of(error)


def _with_depth(request: Request, photo: Photo | Failure) -> Photo | Failure:
    if not (ranging := request.inputs[0].depth) or isinstance(photo, Failure):
        return photo
    if not isinstance(values := fetch_depth(request), np.ndarray):
        return values or photo
    *_, numbers, expected = ranging
    if photo.turned:
        return Failure("its EXIF tag turns it, and so depth and calibration may not fit; save it without")
    if expected and expected != (sizes := (photo.width, photo.height, *values.shape[1::-1])):
        said, found = (
            "×".join(map(str, own[:2])) + " and " + "×".join(map(str, own[2:])) for own in (expected, sizes)
        )
        return Failure(f"the calibration is for colour and depth of {said}, and they are {found}")
    try:
        return photo._replace(depth=checked_depth(values, Calibration.of(numbers), photo.width, photo.height))
    except ValueError as error:
        return Failure(str(error))


def decode(request: Request, data: Data, settings: Settings | None, mode: str = "L") -> Photo | Failure:
    """Decode a photo as small as the settings and its boxes allow or, without settings, at its full size."""

    def smallest_face(width: int, height: int) -> float:
        if settings is None:
            return 0
        searched = min(width, height) * CROP_FACE if settings.crops else settings.smallest_face(width, height)
        return min(max(own.box[2:]) if own.box else searched for own in request.inputs)

    try:
        return data if isinstance(data, Failure) else decode_photo(data, smallest_face, mode)
    except (PhotoError, StorageError) as error:
        return failure_of(error)


def _is_download(request: Request) -> bool:
    return not request.inputs[0].container and is_url(request.inputs[0].source)


def decode_all(settings: Settings | None, requests: Sequence[Request]) -> Iterator[Photo | Failure]:
    # A container's reader is used by one thread only, and under the deadline.
    downloads = ahead(fetch, filter(_is_download, requests), _DOWNLOADS)
    for request in requests:
        if _is_download(request):
            with deadlines.paused():
                data = next(downloads)
        else:
            data = fetch(request)
        yield _with_depth(request, decode(request, data, settings))
