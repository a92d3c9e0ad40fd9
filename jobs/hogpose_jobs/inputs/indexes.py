"""The lists of what tar archives and videos hold. Making one reads the whole file, so they are kept."""

import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import chain
from typing import Any

from hogpose_jobs.errors import JobError, PhotoError
from hogpose_jobs.execution.sandboxes import Sandboxes
from hogpose_jobs.inputs import containers
from hogpose_jobs.inputs.fetching import Failure, Outcome
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.locations import is_private, shown
from hogpose_jobs.storage.reading import names, open_file
from hogpose_jobs.storage.retries import DeniedError, StorageError
from hogpose_jobs.storage.writing import remove, replacing
from hogpose_jobs.streams import groups

KEPT = ("tars", "videos")
_FIELDS = ("error", "size", "member", "frame", "time", "serial", "address")


def contents(file: Input) -> Iterator[Input]:
    """Yield the photos in a container, and then an error if it ends badly."""
    try:
        yield from containers.module(str(file.container)).index(file)
    except PhotoError as error:
        yield file._replace(error=str(error))


def _lists(files: Sequence[Input]) -> Iterator[list[Input] | StorageError]:
    for file in files:
        try:
            yield list(contents(file))
        except StorageError as error:
            yield error


class Indexes:
    def __init__(self, folder: str, sandboxes: Sandboxes, borrowed: str | None = None) -> None:
        """`borrowed` is another job's folder of indexes, to which none is added."""
        self._folder, self._sandboxes, self._used = folder, sandboxes, set[str]()
        self._earlier = {name: own for own in (borrowed, folder) if own for name in names(own)}

    def _made(self, file: Input) -> Iterator[Input]:
        if file.container != "videos" or is_private(file.source):
            return contents(file)
        listed = self._sandboxes.call(_lists, file)
        if isinstance(listed, Failure):
            if listed.outcome != Outcome.BAD:
                raise StorageError(file.source, listed.cause)
            return iter([file._replace(error=listed.cause)])
        if isinstance(listed, StorageError):
            raise listed
        return iter(listed)

    def prepare(self, file: Input) -> Iterator[Input]:
        """Make a file's index now if there is none, and return what reads it later."""
        name = f"{sha256(ascii((file.source, file.stamp)).encode()).hexdigest()[:32]}.jsonl.gz"
        self._used.add(name)
        if name not in self._earlier:
            try:
                with replacing(f"{self._folder}/{name}") as raw, gzip.open(raw, "wt", 1, "utf-8") as lines:
                    for group in groups(self._made(file), lambda own: 1, 4096):
                        rows = [[getattr(own, field) for field in _FIELDS] for own in group]
                        lines.write(json.dumps(rows) + "\n")
            except DeniedError as error:
                return iter([file._replace(error=error.cause, stamp=None)])
        return self._read(file, f"{self._earlier.setdefault(name, self._folder)}/{name}")

    def _read(self, file: Input, location: str) -> Iterator[Input]:
        try:
            with gzip.open(open_file(location), "rt", encoding="utf-8") as lines:
                for cells in chain.from_iterable(map(json.loads, lines)):
                    fields: dict[str, Any] = dict(zip(_FIELDS, cells, strict=True))
                    fields["address"] = tuple(fields["address"])
                    yield file._replace(**fields)
        except (EOFError, OSError, ValueError, zlib.error) as error:
            remove(location)
            raise JobError(f"the index of {shown(file.source)} was damaged; run the job again") from error

    def prune(self) -> None:
        for name in self._earlier.keys() - self._used:
            remove(f"{self._folder}/{name}")
