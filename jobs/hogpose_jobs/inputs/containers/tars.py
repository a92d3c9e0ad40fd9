"""Tar archives, WebDataset's shards among them. A member's address is the offset of its data."""

import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any, BinaryIO, Self

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.containers.members import check_size, is_photo_member
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.reading import open_file

_DAMAGE = (tarfile.TarError, EOFError, OSError, lzma.LZMAError, zlib.error)


class _Header(tarfile.TarInfo):
    """tarfile passes over a damaged or missing header in silence. That is right only after the end."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            archive.may_end = getattr(archive, "may_end", False) or str(error) == "end of file header"
            if archive.may_end:
                raise
            raise tarfile.ReadError(str(error)) from error
        archive.may_end = False
        return header


def _members(source: str) -> Iterator[tuple[tarfile.TarInfo, bool]]:
    """Yield each member, and whether the archive is compressed."""
    # Reading on past the zeros finds archives that were joined, and reaches the checksum of a compressed one.
    with open_file(source) as file, tarfile.open(fileobj=file, tarinfo=_Header, ignore_zeros=True) as archive:
        while member := archive.next():
            yield member, archive.fileobj is not file
            archive.members.clear()  # type: ignore[attr-defined]


def index(file: Input) -> Iterator[Input]:
    @cache
    def by_name() -> dict[str, tarfile.TarInfo]:
        return {posixpath.normpath(own.name): own for own, _ in _members(file.source) if own.isfile()}

    try:
        for member, compressed in _members(file.source):
            if member.isdir() or not is_photo_member(member.name):
                continue
            folder = posixpath.dirname(member.name) if member.issym() else ""
            linked = posixpath.normpath(posixpath.join(folder, member.linkname))
            data = member if member.isfile() else by_name().get(linked)
            if data is None or data.issparse():
                yield file._replace(member=member.name, error="not a regular file in the archive")
            else:
                where = {"size": data.size, "address": (data.offset_data,), "serial": compressed}
                yield file._replace(member=member.name, **where)  # type: ignore[arg-type]
    except _DAMAGE as error:
        raise PhotoError(f"cut off, damaged or not a tar archive ({str(error).splitlines()[0]})") from error


class Reader:
    def __init__(self, source: str) -> None:
        self._archive = tarfile.open(fileobj=open_file(source))  # noqa: SIM115 (holds no descriptor)

    def fetch(self, photo: Input, mode: str) -> BinaryIO:
        check_size(photo.size)
        member = tarfile.TarInfo()
        member.size, (member.offset_data,) = photo.size, photo.address
        try:
            return BytesIO(self._archive.fileobject(self._archive, member).read())
        except _DAMAGE as error:
            raise PhotoError(f"the archive is cut off or damaged here ({error})") from error
