"""Every stored format carries a version."""

from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import shown


def check_version(location: str, found: object, newest: int) -> None:
    if not isinstance(found, int):
        raise JobError(f"{shown(location)} is damaged: its version is {found!r}")
    if found > newest:
        raise JobError(f"{shown(location)} was written by a newer hogpose (format {found}); upgrade")
