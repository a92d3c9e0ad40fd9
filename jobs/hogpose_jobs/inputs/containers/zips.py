"""Zip archives. A member's address is enough to unpack it, so that no decoder loads the directory."""

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_CUR, BytesIO
from typing import BinaryIO

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.containers.members import check_size, is_photo_member
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.reading import open_file

_DAMAGE = (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, struct.error)
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_LOCAL_HEADER = struct.Struct("<26xHH")
"""It ends with the lengths of the name and the extra field, which come before the data."""


def _name(member: zipfile.ZipInfo) -> str:
    # macOS and Info-ZIP write UTF-8 without setting the flag that says so.
    if not member.flag_bits & _UTF_8:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def index(file: Input) -> Iterator[Input]:
    try:
        with open_file(file.source) as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
    except _DAMAGE as error:
        raise PhotoError(f"cut off, damaged or not a zip archive ({error})") from error
    for own in members:
        if is_photo_member(own.filename):
            yield file._replace(
                member=_name(own),
                size=own.file_size,
                address=(own.header_offset, own.compress_type, own.compress_size, own.CRC),
                error="the member is encrypted" if own.flag_bits & _ENCRYPTED else None,
            )


class Reader:
    def __init__(self, source: str) -> None:
        self._file = open_file(source)

    def fetch(self, photo: Input, mode: str) -> BinaryIO:
        check_size(photo.size)
        member = zipfile.ZipInfo(photo.member or "")
        offset, member.compress_type, member.compress_size, member.CRC = photo.address
        member.file_size = photo.size
        try:
            self._file.seek(offset)
            self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), SEEK_CUR)
            # With a count, a member that lies about its size cannot fill the memory.
            return BytesIO(zipfile.ZipExtFile(self._file, "r", member).read(photo.size + 1))
        except (*_DAMAGE, zlib.error) as error:
            raise PhotoError(f"cannot unpack the member ({str(error) or 'it is cut off'})") from error
