"""The files under a folder, or that match a pattern."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from hogpose_jobs.storage.locations import is_url, resolved
from hogpose_jobs.storage.reading import Facts, entries, facts_of, find
from hogpose_jobs.storage.retries import DeniedError, MissingError, StorageError

Found: TypeAlias = tuple[str, Facts | StorageError]

_PHOTO_SUFFIX = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|hif|jfif|jp2|jpe?g|jpe|mpo|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_photo(name: str) -> bool:
    return _PHOTO_SUFFIX.search(name) is not None


def look_at(location: str) -> Facts | StorageError:
    try:
        return facts_of(location)
    except StorageError as error:
        return error


def is_folder(facts: Facts | StorageError | None) -> bool:
    return isinstance(facts, Facts) and facts.kind == "directory"


def walk(folder: str, enter: Callable[[str], bool] = lambda folder: True) -> Iterator[Found]:
    """Yield files, and the folders not to be entered, in order of name, passing over hidden ones.

    Links are followed, and no folder is entered twice. A folder that may not be listed is yielded with the
    error. Any other failure to list is raised, since the job would take the files for removed.
    """
    entered: set[str] = set()

    def below(parent: str) -> Iterator[Found]:
        entered.add(resolved(parent))
        try:
            listed = entries(parent)
        except DeniedError as error:
            yield parent, error
            return
        prefix = f"{parent}/" if is_url(parent) else os.path.join(parent, "")
        for name, known in listed:
            if not is_clutter(name):
                facts = known or look_at(prefix + name)
                if not is_folder(facts) or not enter(prefix + name):
                    if not isinstance(facts, MissingError) or os.path.islink(prefix + name):
                        yield prefix + name, facts
                elif resolved(prefix + name) not in entered:
                    yield from below(prefix + name)

    return below(folder)


def match(pattern: str) -> Iterator[Found]:
    """Yield what matches `*`, `?`, `[…]` and `**`. A folder that exists is taken as it is spelt."""
    from fsspec.utils import glob_translate

    root = os.path.dirname(pattern)
    while re.search(r"[*?[]", root) and not find(root):
        root = os.path.dirname(root)
    rest = pattern[len(root) :].lstrip("/")
    steps = [
        step if step == "**" else re.sub(r"\*+", "*", step)
        for step in re.sub(r"(?<![^/])\*{2,}(?=\.)", "**/*", rest).split("/")
    ]
    everything = "**" in steps and steps[-1] in ("*", "**")
    matches = re.compile(glob_translate("/".join(steps))).match

    def enter(folder: str) -> bool:
        below = folder[len(root) :].lstrip("/")
        return everything or (not matches(below) and ("**" in steps or below.count("/") < len(steps) - 1))

    if is_folder(find(root)):
        yield from (found for found in walk(root, enter) if matches(found[0][len(root) :].lstrip("/")))


def find_photos(folder: Path) -> Iterator[Path]:
    """Yield the photos under a local folder."""
    return (Path(location) for location, _ in walk(str(folder)) if is_photo(location))
