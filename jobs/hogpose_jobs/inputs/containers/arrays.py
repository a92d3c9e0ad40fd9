"""Zarr stores: an array of images, a group that holds one, or the ragged photos of `hogpose pack`."""

import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from gzip import BadGzipFile
from itertools import repeat
from math import isnan, prod
from typing import Any

import numpy as np
import zarr

from hogpose.images import CHANNELS
from hogpose_jobs.errors import JobError, PhotoError
from hogpose_jobs.inputs.containers import PIXELS_PER_BYTE
from hogpose_jobs.inputs.photos import check_pixels
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import DEPTH_LABELS, LABELS
from hogpose_jobs.outputs import packs
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.retries import patiently
from hogpose_jobs.storage.stores import check_whole, open_store
from hogpose_jobs.training import store as rendered
from hogpose_kernels.devices import HostArray

_LEAST_BLOCK_BYTES, _MOST_BLOCK_BYTES = 2 << 20, 256 << 20


def _read(source: str, array: Any, rows: slice) -> HostArray:
    def read() -> HostArray:
        try:
            return array[rows]
        except (BadGzipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
            raise PhotoError(f"a chunk of the store is damaged ({error})") from error

    return patiently(source, read)


def _images(source: str, store: Any) -> Any:
    if not isinstance(store, zarr.Array):
        stacks = {name: array for name, array in store.arrays() if array.ndim >= 3}
        if "images" not in stacks and len(stacks) != 1:
            raise JobError(f"{shown(source)} has no array named images; name the array, as in STORE/NAME")
        store = stacks.get("images", next(iter(stacks.values())))
    colour = store.ndim == 4 and (store.shape[3] in CHANNELS or store.shape[1] in CHANNELS)
    if store.dtype.kind not in "uif" or not (store.ndim in (2, 3) or colour):
        raise JobError(f"{shown(source)} holds {store.dtype} {store.shape}, not images (n, h, w[, 3])")
    return store


def _is_one_image(array: Any) -> bool:
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] in CHANNELS)


def _packed(file: Input, store: Any) -> Iterator[Input]:
    check_whole(file.source, store, packs.VERSION, ("pixels", *packs.ARRAYS), "count")
    for start in range(0, store.attrs["count"], packs.ROWS):
        columns = (_read(file.source, store[name], slice(start, start + packs.ROWS)) for name in packs.ARRAYS)
        for frame, cells in enumerate(zip(*(column.tolist() for column in columns), strict=True), start):
            row = dict(zip(packs.ARRAYS, cells, strict=True))
            yield file._replace(
                id=row["ids"] or None,
                box=None if isnan(row["boxes"][0]) else tuple(row["boxes"]),
                error=row["errors"] or None,
                size=prod(row["shapes"]) // PIXELS_PER_BYTE,
                member="/".join(filter(None, (row["sources"], row["members"]))),
                frame=frame,
                time=None if isnan(row["times"]) else row["times"],
                address=(frame, row["offsets"], *row["shapes"]),
                labels=dict(
                    zip(
                        LABELS,
                        map(str, (*row["angles"], row["subjects"], row["frontal"], row["iscrowd"])),
                        strict=True,
                    )
                ),
            )


def index(file: Input) -> Iterator[Input]:
    store = patiently(file.source, lambda: open_store(file.source))
    if store.attrs.get("format") == packs.FORMAT:
        return _packed(file, store)
    if store.attrs.get("format") in rendered.VERSIONS:
        rendered.open_rendered(file.source)
    images = _images(file.source, store)
    count = 1 if _is_one_image(images) else images.shape[0]
    size = images.size // max(count, 1) // PIXELS_PER_BYTE
    labels: Iterable[dict[str, str] | None] = repeat(None)
    if store.attrs.get("format") in rendered.VERSIONS:
        cells = zip(
            *_read(file.source, store["angles"], slice(None)).T,
            _read(file.source, store["subjects"], slice(None)),
            strict=True,
        )
        labels = (dict(zip(LABELS, map(str, row), strict=False)) for row in cells)
    inputs = (
        file._replace(frame=row, size=size, address=(row,), labels=own)
        for row, own in zip(range(count), labels, strict=False)
    )
    return _with_depths(file, store, inputs) if store.attrs.get("format") == rendered.FRAMES else inputs


def _with_depths(file: Input, store: Any, inputs: Iterator[Input]) -> Iterator[Input]:
    columns = (
        _read(file.source, store[name], slice(None)) for name in ("calibrations", "sequences", "noses")
    )
    for own, calibration, sequence, nose in zip(inputs, *columns, strict=True):
        yield own._replace(
            labels=(own.labels or {}) | dict(zip(DEPTH_LABELS, map(str, (sequence, *nose)), strict=True)),
            depth=(f"{file.source}/depths", file.stamp, tuple(calibration.tolist()), ()),
        )


class Reader:
    def __init__(self, source: str) -> None:
        store = patiently(source, lambda: open_store(source))
        packed = store.attrs.get("format") == packs.FORMAT
        self._source = source
        self._array = array = store["pixels"] if packed else _images(source, store)
        row_bytes, chunk = max(prod(array.shape[1:]) * array.dtype.itemsize, 1), array.chunks[0]
        whole_chunks = chunk * max(_LEAST_BLOCK_BYTES // (chunk * row_bytes), 1)
        self._step = step = min(whole_chunks, max(_MOST_BLOCK_BYTES // row_bytes, 1))
        self._block = lru_cache(1)(
            lambda block: _read(source, array, slice(block * step, (block + 1) * step))
        )

    def _rows(self, start: int, stop: int) -> HostArray:
        step = self._step
        blocks = range(start // step, -(-stop // step))
        try:
            return np.concatenate(
                [self._block(n)[max(start - n * step, 0) : stop - n * step] for n in blocks]
            )
        except PhotoError:  # perhaps in a neighbour's chunk
            return _read(self._source, self._array, slice(start, stop))

    def fetch(self, photo: Input, mode: str) -> HostArray:
        start, *packed = photo.address
        if packed:
            offset, height, width = packed
            return self._rows(offset, offset + height * width).reshape(height, width)
        single = _is_one_image(self._array)
        check_pixels(prod(sorted(self._array.shape[not single :])[-2:]))
        image = self._rows(0, self._array.shape[0]) if single else self._rows(start, start + 1)[0]
        return np.moveaxis(image, 0, 2) if image.ndim == 3 and image.shape[2] not in CHANNELS else image
