"""Reading a result table back, in pieces: as a job wrote it, or as a user filtered and saved it."""

import json
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from hogpose_jobs.errors import JobError
from hogpose_jobs.outputs import coco
from hogpose_jobs.outputs.parts import part_names
from hogpose_jobs.outputs.schema import SCHEMA, VERSION
from hogpose_jobs.outputs.tables import METADATA_KEY
from hogpose_jobs.storage.locations import shown, suffix_of
from hogpose_jobs.storage.reading import facts_of, open_file
from hogpose_jobs.storage.versions import check_version

_NEEDED = ("source", "x", "y", "w", "h")
_LOOSE = {field.name: pa.float64() if pa.types.is_integer(field.type) else field.type for field in SCHEMA}
"""pandas writes whole numbers with a point if a column has gaps."""
_BLOCK_BYTES, _ROWS = 16 << 20, 65536


def _parquet(location: str) -> Iterator[pa.Table]:
    parquet = pq.ParquetFile(open_file(location))
    about = json.loads((parquet.schema_arrow.metadata or {}).get(METADATA_KEY, "{}"))
    check_version(location, about.get("version", VERSION), VERSION)
    return map(pa.table, parquet.iter_batches(_ROWS))


def _csv(location: str) -> Iterator[pa.Table]:
    for batch in pyarrow.csv.open_csv(
        open_file(location),
        pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=_LOOSE, strings_can_be_null=True, null_values=[""]),
    ):
        rows = pa.table(batch)
        if (index := rows.schema.get_field_index("member")) >= 0:
            rows = rows.set_column(
                index, "member", pc.replace_substring_regex(rows[index], r"^'(\s*[=+@-])", r"\1")
            )
        yield rows


def _json_lines(location: str) -> Iterator[pa.Table]:
    if not facts_of(location).size:
        return iter(())
    parsing = pyarrow.json.ParseOptions(pa.schema(_LOOSE), unexpected_field_behavior="ignore")
    return map(
        pa.table,
        pyarrow.json.open_json(
            open_file(location), pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES), parsing
        ),
    )


_READERS = {".parquet": _parquet, ".csv": _csv, ".jsonl": _json_lines, ".json": coco.read}


def _conformed(rows: pa.Table) -> pa.Table:
    if missing := [name for name in _NEEDED if name not in rows.column_names]:
        raise ValueError(f"it lacks the columns {', '.join(missing)}")
    if rows["source"].null_count:
        raise ValueError("some rows have no source")
    absent = {name: pa.nulls(len(rows)) for name in SCHEMA.names} | {
        "status": pc.if_else(rows["x"].is_null(), "no_face", "ok")
    }
    return pa.table(
        [rows[name] if name in rows.column_names else absent[name] for name in SCHEMA.names], SCHEMA.names
    ).cast(SCHEMA)


def read_table(location: str) -> Iterator[pa.Table]:
    folder = facts_of(location).kind == "directory"
    files = [f"{location}/{name}" for name in part_names(location)] if folder else [location]
    if not files or suffix_of(files[0]) not in _READERS:
        raise JobError(f"{shown(location)} is neither a {', '.join(_READERS)} table nor a folder of parts")
    try:
        yield from map(_conformed, chain.from_iterable(_READERS[suffix_of(own)](own) for own in files))
    except (KeyError, OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise JobError(f"cannot read {shown(location)} as a table of hogpose: {error}") from error
