"""Zarr stores at any location, and the attributes that mark those that hogpose wrote."""

from collections.abc import Iterable
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np

from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import is_url, shown
from hogpose_jobs.storage.reading import find, names
from hogpose_jobs.storage.retries import patiently
from hogpose_jobs.storage.versions import check_version
from hogpose_kernels.devices import HostArray

_CHUNKS_AT_ONCE = 8
_EVERY_CHUNK = "every_chunk"
"""Zarr takes a missing chunk for zeros. A store with this attribute has even those written."""


def open_store(location: str) -> Any:
    """Return the group or array there."""
    import zarr  # Most jobs only ask whether a folder is a store.

    try:
        return zarr.open(location if is_url(location) else Path(location), mode="r")
    except JSONDecodeError as error:
        raise JobError(
            f"{shown(location)} has damaged metadata ({error}); copy it or make it again"
        ) from error


def new_store(location: str, own_format: str, version: int) -> Any:
    import zarr

    marks = {"format": own_format, "version": version, _EVERY_CHUNK: True}
    return patiently(
        location,
        lambda: zarr.create_group(location if is_url(location) else Path(location), attributes=marks),
    )


def check_whole(location: str, group: Any, newest: int, arrays: Iterable[str], last_written: str) -> None:
    """Refuse one of our stores if it is newer, unfinished or partly lost."""
    check_version(location, group.attrs.get("version"), newest)
    if last_written not in group.attrs:
        raise JobError(f"{shown(location)} is not finished; make it again")
    for name in arrays:
        if (array := group.get(name)) is None or (
            _EVERY_CHUNK in group.attrs and array.size and array.nchunks_initialized < array.nchunks
        ):
            raise JobError(f"{shown(location)} has lost part of its {name}; copy it or make it again")


def is_store(folder: str) -> bool:
    return any(find(f"{folder}/{name}") for name in ("zarr.json", ".zarray", ".zgroup"))


def check_replaceable(location: str, own_format: str, arrays: Iterable[str]) -> None:
    """Refuse a place that holds anything but a store of one of our formats."""
    facts = find(location)
    if facts is None or (facts.kind == "directory" and not names(location)):
        return
    if not is_store(location) or open_store(location).attrs.get("format") != own_format:
        raise JobError(f"{shown(location)} exists and is not a {own_format} store; choose another name")
    if foreign := set(names(location)) - {"zarr.json", ".DS_Store", *arrays}:
        raise JobError(
            f"{shown(location)} is replaced whole, and would lose {min(foreign)}; move that elsewhere"
        )


class Appender:
    """A new array that grows along its first axis. It writes whole chunks, since a part costs as much."""

    def __init__(self, location: str, group: Any, name: str, dtype: Any, chunks: tuple[int, ...]) -> None:
        self._location, self._chunk = location, chunks[0]
        self._array = group.create_array(
            name, shape=(0, *chunks[1:]), chunks=chunks, dtype=dtype, config={"write_empty_chunks": True}
        )
        self._held: list[HostArray] = []
        self._written = self.length = 0

    def append(self, values: HostArray) -> None:
        self._held.append(values)
        self.length += len(values)
        if self.length - self._written >= _CHUNKS_AT_ONCE * self._chunk:
            self._write(self.length // self._chunk * self._chunk)

    def flush(self) -> None:
        if self.length > self._written:
            self._write(self.length)

    def _write(self, stop: int) -> None:
        values, rest = np.split(np.concatenate(self._held), [stop - self._written])

        def write() -> None:
            self._array.resize((stop, *values.shape[1:]))
            self._array[self._written : stop] = values

        patiently(self._location, write)
        self._held, self._written = [rest.copy()], stop
