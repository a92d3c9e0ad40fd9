"""The result table as one file: Parquet, CSV, JSON Lines or COCO."""

import json
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from hogpose_jobs.outputs import coco
from hogpose_jobs.outputs.schema import FORMAT, SCHEMA, VERSION, Pieces

METADATA_KEY = b"hogpose"
_CSV_HEADER = ",".join(SCHEMA.names).encode() + b"\n"
_LONGEST_LINE = 1 << 20


def description(made_with: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **made_with}


def write_parquet(pieces: Pieces, file: BinaryIO, about: Mapping[str, Any]) -> None:
    schema = SCHEMA.with_metadata({METADATA_KEY: json.dumps(about)})
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in pieces():
            writer.write_table(rows.select(SCHEMA.names))


def _is_our_parquet(file: BinaryIO) -> bool:
    try:
        schema = pq.read_schema(file)
    except (OSError, pa.ArrowException):
        return False
    return METADATA_KEY in (schema.metadata or {}) and schema.names == SCHEMA.names


def _inert(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    number = pc.match_substring_regex(text, r"^[+-]?\d+(\.\d+)?$")
    return pc.if_else(number, text, pc.replace_substring_regex(text, r"^(\s*[=+@-])", r"'\1"))


def _write_csv(pieces: Pieces, file: BinaryIO, about: Mapping[str, Any]) -> None:
    file.write(_CSV_HEADER)
    for rows in pieces():
        columns = {
            name: _inert(rows[name]) if name in ("member", "id", "error") else rows[name]
            for name in SCHEMA.names
        }
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))


def _write_json_lines(pieces: Pieces, file: BinaryIO, about: Mapping[str, Any]) -> None:
    for rows in pieces():
        file.writelines(f"{json.dumps(row)}\n".encode() for row in rows.select(SCHEMA.names).to_pylist())


def _is_our_json_lines(file: BinaryIO) -> bool:
    try:
        line = file.readline(_LONGEST_LINE)
        return list(row := json.loads(line)) == SCHEMA.names and f"{json.dumps(row)}\n".encode() == line
    except (TypeError, ValueError):
        return False


class Format(NamedTuple):
    write: Callable[[Pieces, BinaryIO, Mapping[str, Any]], None]
    is_ours: Callable[[BinaryIO], bool]


FORMATS = {
    ".csv": Format(_write_csv, lambda file: file.read(len(_CSV_HEADER)) == _CSV_HEADER),
    ".parquet": Format(write_parquet, _is_our_parquet),
    ".jsonl": Format(_write_json_lines, _is_our_json_lines),
    ".json": Format(coco.write, coco.is_ours),
}
