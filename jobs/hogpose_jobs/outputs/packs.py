"""A packed store: photos of any sizes, decoded to grey, end to end in one Zarr array."""

from collections.abc import Iterable
from math import nan
from typing import Any

import numpy as np

from hogpose_jobs.inputs.fetching import Failure
from hogpose_jobs.inputs.photos import Photo
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import WORDS, labelled_numbers
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.retries import patiently
from hogpose_jobs.storage.stores import Appender, new_store

FORMAT, VERSION = "hogpose-pack", 1
ROWS = 16384
"""To a chunk of the arrays that have a row for each input."""
_CHUNK_PIXELS = 2 << 20
_TEXT = np.dtypes.StringDType()
ARRAYS: dict[str, tuple[Any, tuple[int, ...]]] = {
    "offsets": (np.int64, ()),
    "shapes": (np.int64, (2,)),
    "sources": (_TEXT, ()),
    "members": (_TEXT, ()),
    "frames": (np.int64, ()),
    "times": (np.float64, ()),
    "ids": (_TEXT, ()),
    "boxes": (np.float64, (4,)),
    "errors": (_TEXT, ()),
    "angles": (np.float64, (3,)),
    "subjects": (_TEXT, ()),
    "frontal": (_TEXT, ()),
    "iscrowd": (_TEXT, ()),
}


def _row(own: Input, offset: int, photo: Photo | Failure) -> tuple[object, ...]:
    return (
        offset,
        (0, 0) if isinstance(photo, Failure) else photo.pixels.shape,
        shown(own.source),
        shown(own.member or ""),
        -1 if own.frame is None else own.frame,
        nan if own.time is None else own.time,
        shown(own.id or ""),
        own.box or (nan,) * 4,
        shown(photo.cause) if isinstance(photo, Failure) else "",
        labelled_numbers(own),
        *(shown((own.labels or {}).get(name, "")) for name in WORDS),
    )


def write_pack(folder: str, shards: Iterable[list[tuple[list[Input], Photo | Failure]]]) -> None:
    """Write photos, each with its inputs. The attribute `count` comes last, and marks the store as whole."""
    group = new_store(folder, FORMAT, VERSION)
    pixels = Appender(folder, group, "pixels", np.uint8, (_CHUNK_PIXELS,))
    arrays = {
        name: Appender(folder, group, name, kind, (ROWS, *rest)) for name, (kind, rest) in ARRAYS.items()
    }
    for shard in shards:
        rows = []
        for inputs, photo in shard:
            rows += [_row(own, pixels.length, photo) for own in inputs]
            if isinstance(photo, Photo):
                pixels.append(photo.pixels.ravel())
        for (name, array), column in zip(arrays.items(), zip(*rows, strict=True), strict=True):
            array.append(np.array(column, ARRAYS[name][0]))
    for array in (pixels, *arrays.values()):
        array.flush()
    patiently(folder, lambda: group.attrs.update(count=arrays["offsets"].length))
