"""The unit that a job counts: one photo to search, or one box in a photo."""

from typing import NamedTuple

from hogpose.images import Box


class Input(NamedTuple):
    source: str
    """The location of the file."""
    id: str | None = None
    box: Box | None = None
    error: str | None = None
    """Why it cannot be used, if listing it already showed that."""
    stamp: str | None = None
    """The file's, or None if there is no such file."""
    size: int = 0
    """Bytes: of the photo as stored or, for a frame of a video or an array, of a JPEG like it."""
    member: str | None = None
    frame: int | None = None
    time: float | None = None
    container: str | None = None
    """The module of `containers` that reads it, if the file holds many photos."""
    address: tuple[int, ...] = ()
    """Where that module finds it."""
    serial: bool = False
    """It can be read only in order, or only by the job's own process, which sends it to the worker."""
    repeats: bool = False
    """It is a manifest's row, and is kept even if an equal input came before."""
    labels: dict[str, str] | None = None
    """A manifest's cells of `cells.LABELS`, as written."""
