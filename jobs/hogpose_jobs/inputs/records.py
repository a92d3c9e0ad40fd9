"""The unit that a job counts: one photo to search, or one box in a photo."""

from typing import NamedTuple, TypeAlias

from hogpose.images import Box

Ranging: TypeAlias = tuple[str, str | None, tuple[float, ...], tuple[int, ...]]
"""A depth image's location and stamp, `Calibration.numbers`, and the sizes that the calibration is for."""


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
    """A manifest's cells of `rows.LABELS` and `rows.DEPTH_LABELS`, as written."""
    sensor: dict[str, str] | None = None
    """Its cells of `rows.SENSOR`, and the `folder` that their paths are relative to."""
    depth: Ranging | None = None
    """Only for a model that needs it."""

    @property
    def photo(self) -> tuple[object, ...]:
        """What the inputs of one photo have in common."""
        return self.source, self.address, self.member, self.depth
