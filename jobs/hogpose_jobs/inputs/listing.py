"""From the names that a user gives to the inputs of a job, one at a time."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import chain
from typing import TypeAlias

import pyarrow as pa

from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.sandboxes import Sandboxes
from hogpose_jobs.inputs import indexes
from hogpose_jobs.inputs.containers import container_of
from hogpose_jobs.inputs.containers.columns import USUAL_NAMES, image_column, open_parquet
from hogpose_jobs.inputs.folders import Found, is_folder, is_photo, look_at, match, walk
from hogpose_jobs.inputs.manifests import READERS, read_manifest
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.sensors import Sensors
from hogpose_jobs.state.plan import Plan
from hogpose_jobs.storage.locations import PathName, is_private, is_url, locate, shown, suffix_of
from hogpose_jobs.storage.reading import Facts, find
from hogpose_jobs.storage.retries import DeniedError, StorageError
from hogpose_jobs.storage.stores import is_store
from hogpose_jobs.streams import ahead

_log = logging.getLogger(__name__)

Place: TypeAlias = tuple[str | None, int | None]
"""A member and a frame, as a table has them."""

_LOOKUPS, _INDEXERS, _PLACES_HELD = 32, 8, 1_000_000
_IRREGULAR = "not a regular file"
_LONGEST_TIMEOUT = 86400
_LISTS = (".ods", ".txt", ".xls", ".xlsx")


@dataclass(frozen=True)
class Reading:
    frame_step: int
    decode_timeout: float
    depth: bool = False

    def __post_init__(self) -> None:
        if self.frame_step < 1:
            raise SettingError(f"the frame step must be at least 1, not {self.frame_step}")
        if not 0 < self.decode_timeout <= _LONGEST_TIMEOUT:
            raise SettingError(
                f"the decode timeout must be above 0 and at most a day, not {self.decode_timeout}"
            )


def located(inputs: PathName | Iterable[PathName]) -> list[str]:
    return [locate(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def _file(source: str, facts: Facts | StorageError) -> Input:
    if isinstance(facts, StorageError):
        return Input(source, error=facts.cause)
    if facts.kind != "file":  # Opening a pipe would hang.
        return Input(source, error=_IRREGULAR)
    return Input(source, stamp=facts.stamp, size=facts.size, serial=is_private(source))


def _stamped(row: Input) -> Input:
    file = _file(row.source, look_at(row.source))
    return row._replace(error=row.error or file.error, stamp=file.stamp, size=file.size, serial=file.serial)


def _holds_images(source: str) -> bool | None:
    """Say whether a Parquet file has photos in it, rather than their paths; None if it is damaged."""
    try:
        schema = open_parquet(source).schema_arrow
    except (OSError, pa.ArrowException):
        return None
    if "source" in (name.strip().lower() for name in schema.names):
        if not any(name.lower() in USUAL_NAMES for name in schema.names):
            return False
        with suppress(JobError, StopIteration):
            if not _stamped(next(read_manifest(source))).error:
                return False
    return image_column(source, schema) is not None


def _store(source: str) -> Input:
    digest = sha256()
    for location, facts in chain(walk(source), [(source, look_at(f"{source}/.zarray"))]):
        digest.update(ascii((location, facts.stamp if isinstance(facts, Facts) else None)).encode())
    return Input(source, stamp=digest.hexdigest(), container="arrays")


def place_of(photo: Input) -> Place:
    return shown(photo.member or "") or None, photo.frame


def _within(places_in: Callable[[str], dict[Place, Input]], row: Input) -> Input:
    """Find the member or frame that a manifest's row names. For a plain photo, those columns mean nothing."""
    holds_many = row.error == _IRREGULAR or (not row.error and container_of(row.source))
    if place_of(row) == (None, None) or not holds_many:
        return row._replace(member=None, frame=None)
    places, (member, frame) = places_in(row.source), place_of(row)
    # Our CSV puts an apostrophe before a name that a spreadsheet would run.
    if not (photo := places.get((member, frame)) or places.get((member and member.removeprefix("'"), frame))):
        whole = places.get((None, None))
        return row._replace(error=(whole and whole.error) or "it holds no such member or frame")
    return photo._replace(id=row.id, box=row.box, labels=row.labels, repeats=True)


@dataclass(frozen=True)
class _Listing:
    indexes: indexes.Indexes
    frame_step: int
    is_output: Callable[[str], bool]

    def inputs(self, names: Iterable[str]) -> Iterator[Input]:
        """Expand patterns, folders, manifests and containers, in order."""
        files = chain.from_iterable(map(self._named, names))
        parts = ahead(self._opened, files, _INDEXERS, lambda file: file.container in indexes.KEPT)
        return chain.from_iterable(parts)

    def _named(self, name: str) -> Iterator[Input]:
        if facts := find(name):
            yield from self._expanded(name, facts)
            return
        if not re.search(r"[*?[]", name):
            raise JobError(f"{shown(name)} does not exist")
        matched, suffix = False, suffix_of(name)
        for location, found in match(name):
            # `*` takes what a folder would give, and other kinds of file only by their suffix.
            usable = is_photo(location) or container_of(location) not in (None, "columns") or is_folder(found)
            if (usable or (suffix and suffix_of(location) == suffix)) and not self.is_output(location):
                matched = True
                yield from self._expanded(location, found)
        if not matched:
            raise JobError(f"{shown(name)} does not exist, and matches no photos as a pattern")

    def _expanded(self, source: str, facts: Facts | StorageError) -> Iterable[Input]:
        if is_folder(facts):
            with suppress(DeniedError):
                if is_store(source):
                    return [_store(source)]
            return self._in_folder(source)
        file, container = _file(source, facts), container_of(source)
        if file.error:
            return [file]
        if suffix_of(source) in _LISTS:
            return [
                file._replace(error="not an image; save a list of photos as CSV, with a column named source")
            ]
        if suffix_of(source) in READERS and not (container and _holds_images(source)):
            rows = ahead(_stamped, read_manifest(source), _LOOKUPS, lambda row: is_url(row.source))
            return map(partial(_within, partial(self._places, {})), rows)
        return [file._replace(container=container)]

    def held_by(self, source: str) -> Iterable[Input]:
        """Return the photo that a table's `source` is, or those that it holds."""
        if is_folder(facts := look_at(source)) and is_store(source):
            return self._opened(_store(source))
        file = _file(source, facts)
        return self._opened(file if file.error else file._replace(container=container_of(source)))

    def _places(self, known: dict[str, dict[Place, Input]], source: str) -> dict[Place, Input]:
        if source not in known:
            if sum(map(len, known.values())) > _PLACES_HELD:
                known.clear()
            known[source] = {place_of(own): own for own in replace(self, frame_step=1).held_by(source)}
        return known[source]

    def _in_folder(self, folder: str) -> Iterator[Input]:
        """Yield a folder's photos or, if it has none, its archives, videos and tables of images."""
        others: list[Found] = []
        photos = 0
        for location, facts in walk(folder):
            if self.is_output(location):
                continue
            if is_photo(location):
                photos += 1
                yield _file(location, facts)
            elif container_of(location):
                others.append((location, facts))
            elif isinstance(facts, DeniedError) and (is_url(location) or os.path.isdir(location)):
                yield _file(location, facts)
            elif type(facts) is StorageError and not os.path.islink(location):
                raise facts  # It may be a folder, whose photos would be taken for removed.
        if not photos:
            for location, facts in others:
                if (usable := container_of(location) != "columns" or _holds_images(location)) is None:
                    yield Input(location, error="cut off, damaged or not a Parquet file")
                elif usable:
                    yield from self._expanded(location, facts)
        elif passed := [location for location, _ in others if container_of(location) != "columns"]:
            message = "passed over %d archives and videos among photos, such as %s; name them to read them"
            _log.info(message, len(passed), shown(passed[0]))

    def _opened(self, file: Input) -> Iterable[Input]:
        if not file.container or file.repeats:  # A manifest's row is one photo already.
            return (file,)
        inputs = self.indexes.prepare(file) if file.container in indexes.KEPT else self._listed(file)
        if file.container == "videos":
            inputs = (own for own in inputs if not (own.frame or 0) % self.frame_step)
        return (own._replace(serial=True) for own in inputs) if is_private(file.source) else inputs

    def _listed(self, file: Input) -> Iterator[Input]:
        try:
            yield from indexes.contents(file)
        except DeniedError as error:
            yield _file(file.source, error)
        except (ValueError, OSError, pa.ArrowException) as error:
            raise JobError(f"cannot use {shown(file.source)}: {error}") from error


def inputs_in(source: str, kept: indexes.Indexes) -> Iterable[Input]:
    return _Listing(kept, 1, lambda own: False).held_by(source)


def list_into(
    plan: Plan,
    names: list[str],
    reading: Reading,
    index_folder: str,
    is_output: Callable[[str], bool] = lambda location: False,
) -> int:
    """Put every input in a plan, and return how many there are."""
    with Sandboxes(_INDEXERS, reading.decode_timeout) as sandboxes:
        kept = indexes.Indexes(index_folder, sandboxes)
        inputs = _Listing(kept, reading.frame_step, is_output).inputs(names)
        if reading.depth:
            inputs = ahead(Sensors().attached, inputs, _LOOKUPS, lambda own: is_url(own.source))
        else:
            inputs = (own._replace(depth=None) if own.depth else own for own in inputs)
        total = plan.add_inputs(inputs)
    if not total:
        raise JobError("the inputs hold no photos")
    kept.prune()
    return total
