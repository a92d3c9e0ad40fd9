"""The result table, and its files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from hogpose.models.model import MEASURES
from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError

FORMAT, VERSION = "hogpose-table", 1
SUFFIXES = (".csv", ".parquet")
_METADATA_KEY = b"hogpose"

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
        *((name, pa.float64()) for name in (*MEASURES, "nose_x_mm", "nose_y_mm", "nose_z_mm")),
        ("frontal", pa.string()),
    ]
)
_CSV_HEADER = ",".join(SCHEMA.names).encode() + b"\n"


def _is_ours(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return file.read(len(_CSV_HEADER)) == _CSV_HEADER
    try:
        schema = pq.read_schema(path)
    except pa.ArrowException:
        return False
    return _METADATA_KEY in (schema.metadata or {}) and schema.names == SCHEMA.names


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a name of no known format, and a file that holds something other than an earlier result."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise SettingError(f"the output must be a file that ends in {' or '.join(SUFFIXES)}, not {path}")
    if not overwrite and path.exists() and path.stat().st_size and not _is_ours(path):
        raise JobError(f"{path} exists and is not a hogpose table; choose another name, or pass --overwrite")


def _inert(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    number = pc.match_substring_regex(text, r"^[+-]?\d+(\.\d+)?$")
    return pc.if_else(number, text, pc.replace_substring_regex(text, r"^(\s*[=+@-])", r"'\1"))


def write_table(table: pa.Table, file: BinaryIO, suffix: str, made_with: Mapping[str, Any]) -> None:
    if suffix.lower() == ".parquet":
        metadata = json.dumps({"format": FORMAT, "version": VERSION, **made_with}, default=float)
        pq.write_table(table.replace_schema_metadata({_METADATA_KEY: metadata}), file, compression="zstd")
        return
    for name in ("id", "error"):
        table = table.set_column(SCHEMA.get_field_index(name), name, _inert(table[name]))
    file.write(_CSV_HEADER)
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
