"""A location is an absolute path or an fsspec URL, as a string: `pathlib` is too slow for millions."""

import os
import posixpath
import re
from typing import Any, TypeAlias

PathName: TypeAlias = str | os.PathLike[str]

_SCHEME = re.compile(r"[a-zA-Z][\w+.-]+://")
_PASSWORD = re.compile(r"(://[^/:@\s]*):(?:[^/\s]*|(?!\d+/)[^@\s]*)@")
"""It may hold a slash, unless it then looks like a port and a path."""


def is_url(location: str) -> bool:
    return _SCHEME.match(location) is not None


def locate(name: PathName, folder: str = "") -> str:
    """Return the location of a name, which may be relative to `folder` or else to the working folder.

    It has no `..` in it. Links keep their names, unless a `..` follows them.
    """
    text = os.fspath(name).removeprefix("file://")
    if is_url(text):
        return text.rstrip("/")
    if is_url(folder) and not os.path.isabs(text):
        scheme, host, path = re.split("://|/", f"{folder}/", maxsplit=2)
        return f"{scheme}://{host}{posixpath.normpath(f'/{path}{text}')}".rstrip("/")
    path = os.path.join(folder or os.getcwd(), text)
    climbed, climb, rest = f"{path}{os.sep}".rpartition(f"{os.sep}..{os.sep}")
    return os.path.normpath(f"{os.path.realpath(climbed + climb).rstrip(os.sep)}/{rest}" if climb else path)


def resolved(location: str) -> str:
    return location if is_url(location) else os.path.realpath(location)


def without_query(location: str) -> str:
    return location.split("?")[0] if location[:4].lower() == "http" else location


def suffix_of(location: str) -> str:
    """Return the last suffix in lower case."""
    return os.path.splitext(without_query(location))[1].lower()


def shown(text: str) -> str:
    """Leave out the password of any URL, and spell out the bytes of a name that is not UTF-8."""
    text = _PASSWORD.sub(r"\1@", text) if "://" in text else text
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def filesystem(location: str) -> tuple[Any, str]:
    """Return the fsspec filesystem of a location, with no listing remembered, and its path there."""
    import fsspec  # A decoder of local files starts faster without it.

    if not is_url(location):
        return fsspec.filesystem("file"), location
    # fsspec would take `::` in a name for a chain of filesystems.
    files, _ = fsspec.url_to_fs(re.sub(r"(://[^/]*/.*?)::.*", r"\1", location))
    files.invalidate_cache()
    return files, files._strip_protocol(location)


def is_private(location: str) -> bool:
    """Say whether only this process can read a location: in its memory, or by a protocol it registered."""
    if not is_url(location):
        return False
    from fsspec import available_protocols

    return (protocol := location.split("://")[0]) == "memory" or protocol not in available_protocols()
