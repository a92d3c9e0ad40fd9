"""Replacing a file, or a folder, all at once."""

import ctypes
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from uuid import uuid4

from hogpose_jobs.storage.locations import filesystem, is_url
from hogpose_jobs.storage.retries import MissingError, StorageError, patiently

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def _draft_name(location: str, drafts: str | None) -> str:
    return f"{drafts or os.path.dirname(location)}/.hogpose-{uuid4().hex}.partial"


def _upload(draft: str, url: str) -> None:
    files, path = filesystem(url)
    if files.async_impl:  # An object store shows an object only once it is whole.
        files.put_file(draft, path)
    else:
        files.makedirs(os.path.dirname(path), exist_ok=True)
        files.put_file(draft, partial := _draft_name(path, None))
        files.mv(partial, path)


@contextmanager
def replacing(location: str, drafts: str | None = None, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `location` if the block ends well, and vanishes if it does not.

    A local one is drafted in the folder `drafts` or beside it and, if `durable`, survives a power cut.
    """
    try:
        if is_url(location):
            with TemporaryDirectory(prefix="hogpose-") as folder:
                with open(f"{folder}/draft", "wb") as file:
                    yield file
                patiently(location, lambda: _upload(file.name, location))
            return
        target = Path(location).resolve()
        draft = Path(_draft_name(str(target), drafts))
        for parent in (target.parent, draft.parent):
            parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file)
            if target.exists():
                shutil.copymode(target, draft)
            patiently(location, lambda: draft.replace(target))
        finally:
            draft.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise StorageError(location, "cannot write it: part of its path is a file, not a folder") from error
    except OSError as error:
        raise StorageError(location, f"cannot write it: {error.strerror or error}") from error


def write_bytes(location: str, data: bytes, drafts: str | None = None, durable: bool = True) -> None:
    with replacing(location, drafts, durable) as file:
        file.write(data)


def _exchange(one: str, other: str) -> bool:
    """Swap two folders in one step, where the system and the filesystem can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if rename is None:
        return False
    return rename(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0


def duplicate(source: str, target: str) -> None:
    """Give a file a second name, without copying it if that can be avoided."""
    if is_url(source):
        (files, path), (_, new_path) = filesystem(source), filesystem(target)
        patiently(target, lambda: files.cp_file(path, new_path))
        return
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@contextmanager
def replacing_folder(location: str, drafts: str | None = None, keep: bool = False) -> Iterator[str]:
    """Give a folder that takes the place of `location` if the block ends well.

    It starts empty or, with `keep`, with the same files. An object store cannot rename a folder, so there
    it is `location` itself, and the caller must write last whatever marks it as whole.
    """
    if is_url(location):
        if not keep:
            remove_folder(location)
        yield location
        return
    draft, earlier = _draft_name(location, drafts), os.path.isdir(location)
    try:
        if keep and earlier:
            shutil.copytree(location, draft, symlinks=True, copy_function=duplicate)
        os.makedirs(draft, exist_ok=True)
        yield draft
        if earlier and _exchange(draft, location):
            return
        if earlier:
            os.rename(location, f"{draft}.earlier")
        os.rename(draft, location)
        remove_folder(f"{draft}.earlier")
    except OSError as error:
        raise StorageError(location, f"cannot write it: {error.strerror or error}") from error
    finally:
        remove_folder(draft)


def remove(location: str) -> None:
    files, path = filesystem(location)
    with suppress(MissingError):
        patiently(location, lambda: files.rm_file(path))


def remove_folder(location: str) -> None:
    if not is_url(location):
        shutil.rmtree(location, ignore_errors=True)
        return
    files, path = filesystem(location)
    # `rm` would take brackets in a name for a pattern.
    patiently(location, lambda: [files.rm_file(name) for name in files.find(path)])
