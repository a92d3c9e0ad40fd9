"""Files that hold many photos. Each module has `index`, which lists them, and a `Reader` to `fetch` one.

A module is imported only when a job meets its kind of file, as each brings a large library.
"""

import re
from importlib import import_module
from types import ModuleType

from hogpose_jobs.storage.locations import suffix_of

_SUFFIXES = {
    "tars": ".tar .tgz .tbz2 .txz",
    "zips": ".zip",
    "videos": ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv",
    "columns": ".parquet",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_COMPRESSED_TAR = re.compile(r"\.tar\.(gz|bz2|xz)($|\?)", re.IGNORECASE)

PIXELS_PER_BYTE = 8
"""Of a typical JPEG, by which frames are weighed against files."""


def container_of(location: str) -> str | None:
    compressed_tar = _COMPRESSED_TAR.search(location)
    return "tars" if compressed_tar else _BY_SUFFIX.get(suffix_of(location))


def module(container: str) -> ModuleType:
    return import_module(f"{__name__}.{container}")
