"""The descriptor descriptors of a table's faces, as a Zarr store."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hogpose_jobs.outputs.schema import DESCRIPTOR
from hogpose_jobs.storage.retries import patiently
from hogpose_jobs.storage.stores import Appender, new_store

FORMAT, VERSION = "hogpose-descriptors", 1
ARRAYS = ("descriptors", "rows")
_CHUNK_BYTES = 8 << 20


def write_descriptors(folder: str, pieces: Iterable[pa.Table], length: int, about: Mapping[str, Any]) -> None:
    group, first = new_store(folder, FORMAT, VERSION), 0
    descriptors = Appender(
        folder, group, "descriptors", np.float32, (max(_CHUNK_BYTES // (4 * length), 1), length)
    )
    numbers = Appender(folder, group, "rows", np.int64, (_CHUNK_BYTES // 8,))
    for rows in pieces:
        descriptors.append(np.asarray(pc.list_flatten(rows[DESCRIPTOR])).reshape(-1, length))
        numbers.append(first + np.flatnonzero(rows[DESCRIPTOR].is_valid()))
        first += len(rows)
    descriptors.flush()
    numbers.flush()
    patiently(folder, lambda: group.attrs.update(made_with=dict(about), count=numbers.length))
