"""The photos under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_PHOTO_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe?g|jpe|mpo|p[bgnp]m|png|tiff?|webp)$", re.I)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def find_photos(folder: Path) -> Iterator[Path]:
    """Yield photos in order of name, passing over hidden files.

    Links are followed, and no folder is entered twice. A folder that cannot be listed is yielded itself,
    so that it gets an error of its own.
    """
    entered: set[Path] = set()

    def walk(parent: Path) -> Iterator[Path]:
        entered.add(parent.resolve())
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError:
            yield parent
            return
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            path = parent / entry.name
            if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 (never raises)
                if path.resolve() not in entered:
                    yield from walk(path)
            elif _PHOTO_SUFFIX.search(entry.name):
                yield path

    return walk(folder)
