"""Listing folders and reading files. Every failure is a `StorageError`."""

import io
import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from hogpose_jobs.storage.locations import filesystem, is_url
from hogpose_jobs.storage.retries import MissingError, StorageError, patiently

_VERSION_FIELDS = ("ETag", "etag", "mtime", "LastModified", "Last-Modified", "last_modified", "created")
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory"}
_BUFFER_BYTES = 1 << 20


class Facts(NamedTuple):
    kind: str
    """`file`, `directory` or `other`."""
    size: int
    stamp: str
    """Changes when the file does: its size, and its ETag or time."""


def _local_facts(status: os.stat_result) -> Facts:
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
    return Facts(kind, status.st_size, f"{status.st_size} {status.st_mtime_ns}")


def _remote_facts(info: dict[str, Any]) -> Facts:
    version = next((info[name] for name in _VERSION_FIELDS if info.get(name)), "")
    return Facts(info["type"], info.get("size") or 0, f"{info.get('size')} {version}")


def facts_of(location: str) -> Facts:
    def ask() -> Facts:
        if not is_url(location):
            return _local_facts(os.stat(location))
        files, path = filesystem(location)
        return _remote_facts(files.info(path))

    return patiently(location, ask)


def find(location: str) -> Facts | None:
    try:
        return facts_of(location)
    except MissingError:
        return None


def _list(folder: str) -> dict[str, Facts | None]:
    if not is_url(folder):
        return dict.fromkeys(os.listdir(folder))
    files, path = filesystem(folder)
    # Object stores may list a folder's own marker among its files.
    infos = (info for info in files.ls(path, detail=True) if info["name"].strip("/") != path.strip("/"))
    return {info["name"].rstrip("/").rpartition("/")[2]: _remote_facts(info) for info in infos}


def entries(folder: str) -> Iterator[tuple[str, Facts | None]]:
    """Return a folder's names in order, each with its facts if the listing gave them."""
    listed = patiently(folder, lambda: _list(folder))
    return ((name, listed[name]) for name in sorted(listed))


def names(folder: str) -> list[str]:
    """Return the names in a folder, and none if there is no such folder."""
    try:
        return [name for name, _ in entries(folder)]
    except MissingError:
        return []


def read_bytes(location: str, start: int = 0, end: int | None = None) -> bytes:
    def read() -> bytes:
        if is_url(location):
            files, path = filesystem(location)
            return files.cat_file(path, start=start or None, end=end)
        with open(location, "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

    return patiently(location, read)


class _Ranges(io.RawIOBase):
    """A file that is opened afresh for each read, so that a read can be tried again."""

    def __init__(self, location: str, size: int) -> None:
        self._location, self._size, self._position = location, size, 0
        self._whole = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0:
            return 0
        data = self._whole or read_bytes(self._location, self._position, self._position + count)
        if len(data) == self._size:  # A web server may ignore the range.
            self._whole, data = data, data[self._position : self._position + count]
        if len(data) != count:
            raise StorageError(self._location, "it changed while it was read")
        buffer[:count] = data
        self._position += count
        return count


def open_file(location: str, size: int | None = None) -> BinaryIO:
    """Open a file to read. A library that is given it never sees an `OSError` to mistake for damage."""
    size = facts_of(location).size if size is None else size
    if size <= _BUFFER_BYTES or (is_url(location) and size <= 16 * _BUFFER_BYTES):
        return io.BytesIO(read_bytes(location))
    return io.BufferedReader(_Ranges(location, size), _BUFFER_BYTES * (4 if is_url(location) else 1))
