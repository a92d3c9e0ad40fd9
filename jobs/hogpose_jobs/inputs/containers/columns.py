"""Parquet files with a column of encoded images. A row's address is its row group and its place in that."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from hogpose_jobs.errors import JobError, PhotoError
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import described, known_columns
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.reading import open_file

USUAL_NAMES = ("image", "img", "image_bytes", "jpeg", "jpg", "png", "webp")
_ROWS_AT_ONCE = 16
_GROUP_BYTES = 128 << 20
"""A row group can be read only from its start, so one larger than this is read once, in order."""
_DAMAGE = (pa.ArrowException, OSError)


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):  # Hugging Face's `Image`: bytes and path
        return kind.get_field_index("bytes") >= 0
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def image_column(source: str, schema: pa.Schema) -> str | None:
    """Return the path of the column of bytes: the only one, or the only one with a usual name."""
    fields = [field for field in schema if _holds_bytes(field.type) and field.name.lower() != "source"]
    chosen = [field for field in fields if field.name.lower() in USUAL_NAMES] or fields
    if len(chosen) > 1:
        names = " and ".join(field.name for field in chosen)
        raise JobError(f"{shown(source)} may have its images in {names}; keep one, or name it image")
    return chosen[0].name + ".bytes" * pa.types.is_struct(chosen[0].type) if chosen else None


def open_parquet(source: str) -> pq.ParquetFile:
    return pq.ParquetFile(open_file(source), buffer_size=1 << 20, pre_buffer=False)


def index(file: Input) -> Iterator[Input]:
    parquet, frame = open_parquet(file.source), 0
    schema = parquet.schema_arrow
    images = str(image_column(file.source, schema)).removesuffix(".bytes")
    columns = known_columns(schema.names, needs_source=False)
    named = pa.types.is_struct(kind := schema.field(images).type) and kind.get_field_index("path") >= 0
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        wanted = [*columns.values(), *[f"{images}.path"] * named]
        batches = parquet.iter_batches(row_groups=[number], columns=wanted, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist()) if wanted else [{}] * group.num_rows
        for place, row in enumerate(rows):
            photo = file._replace(
                member=(row.get(images) or {}).get("path"),
                frame=frame,
                size=group.total_byte_size // group.num_rows,
                address=(number, place),
                serial=group.total_byte_size > _GROUP_BYTES,
            )
            yield described(photo, f"row {frame + 1}", {name: row[own] for name, own in columns.items()})
            frame += 1


class Reader:
    def __init__(self, source: str) -> None:
        self._parquet = open_parquet(source)
        self._column = image_column(source, self._parquet.schema_arrow)
        self._group, self._first = -1, 0
        self._cells: Any = []

    def fetch(self, photo: Input, mode: str) -> BinaryIO:
        group, place = photo.address
        try:
            if group != self._group or place < self._first:
                self._batches = self._parquet.iter_batches(_ROWS_AT_ONCE, [group], [self._column], False)
                self._group, self._first, self._cells = group, 0, []
            while place >= self._first + len(self._cells):
                self._first, self._cells = self._first + len(self._cells), next(self._batches).column(0)
        except _DAMAGE as error:
            self._group = -1
            raise PhotoError(f"the row group is damaged ({error})") from error
        cell = self._cells[place - self._first].as_py()
        data = cell["bytes"] if isinstance(cell, dict) else cell
        if data is None:
            raise PhotoError("the row holds no image")
        return BytesIO(data)
