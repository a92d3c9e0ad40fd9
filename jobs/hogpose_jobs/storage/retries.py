"""Storage that fails: for a moment, which is waited out, or for good."""

import errno
import time
from collections.abc import Callable
from typing import TypeVar

from hogpose_jobs import deadlines
from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import shown

_Result = TypeVar("_Result")

_PAUSES = (0.1, 0.5, 1.5, 3.0)
_LASTING_ERRORS = (FileNotFoundError, NotADirectoryError, IsADirectoryError, ImportError, ValueError)
_LASTING_CODES = (errno.ELOOP, errno.ENAMETOOLONG, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class StorageError(JobError):
    """A file cannot be read or written, which says nothing of what it holds."""

    def __init__(self, location: str, cause: str) -> None:
        super().__init__(location, cause)
        self.cause = cause

    def __str__(self) -> str:
        return shown(f"{self.args[0]}: {self.cause}")


class MissingError(StorageError):
    """There is no such file."""


class DeniedError(StorageError):
    """This user may not use the file."""


def _lasting(location: str, error: Exception) -> StorageError | None:
    if isinstance(error, PermissionError):
        return DeniedError(location, error.strerror or str(error))
    # fsspec reports whatever a web server answers as a missing file.
    if (status := getattr(error.__cause__ or error, "status", 0)) in (401, 403):
        return DeniedError(location, f"the server refuses it ({status})")
    if status in (408, 429) or status >= 500:
        return None
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingError(location, "No such file or directory")
    if isinstance(error, _LASTING_ERRORS) or getattr(error, "errno", None) in _LASTING_CODES:
        return StorageError(location, getattr(error, "strerror", None) or str(error))
    return None


def patiently(location: str, action: Callable[[], _Result]) -> _Result:
    """Return the result of something done to storage, trying again for a few seconds if it may pass."""
    pauses = iter(_PAUSES)
    with deadlines.paused():
        while True:
            try:
                return action()
            except (JobError, MemoryError):
                raise
            except Exception as error:  # Each store's client raises classes of its own.
                if lasting := _lasting(location, error):
                    raise lasting from error
                if (pause := next(pauses, None)) is None:
                    cause = str(error.__cause__ or error) or type(error).__name__
                    raise StorageError(location, f"the storage failed: {cause}") from error
                time.sleep(pause)
