"""The columns of the result table."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import pyarrow as pa

from hogpose.models.model import MEASURES, NOSE

FORMAT, VERSION = "hogpose-table", 1

SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("member", pa.string()),
        ("frame", pa.int64()),
        ("time", pa.float64()),
        ("id", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("face", pa.int32()),
        *((name, pa.float64()) for name in (*MEASURES, *NOSE)),
        ("frontal", pa.string()),
    ]
)

# Rows may have these on their way to a writer.
DESCRIPTOR = "descriptor"
PHOTO, OPENS_PHOTO = "_photo", "_opens_photo"
"""A number for each photo, and whether a row is the first of its photo."""

Pieces: TypeAlias = Callable[[], Iterator[pa.Table]]
"""Goes through a table from its start, each time that it is called."""
