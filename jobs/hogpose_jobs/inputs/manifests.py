"""Manifests: tables, or COCO files, that list photos and perhaps their boxes."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

import pyarrow as pa

from hogpose.models.model import BOX
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.containers.columns import open_parquet
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.rows import (
    DEPTH_LABELS,
    EXTRAS,
    LABELS,
    SENSOR,
    THOUSANDS,
    described,
    known_columns,
)
from hogpose_jobs.storage.locations import is_url, locate, shown, suffix_of, without_query
from hogpose_jobs.storage.reading import open_file

Rows: TypeAlias = Iterator[tuple[str, dict[str, Any]]]
"""Where each row stands in its file, and its cells by column."""

_TITLE_LINES = 50


def _text(manifest: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_file(manifest), encoding="utf-8-sig")


def _delimiter(line: str) -> str | None:
    """Return the delimiter under which a line is the header, if any."""
    splits = ((mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])) for mark in ",;\t|")
    return next(
        (mark for mark, cells in splits if "source" in (cell.strip().lower() for cell in cells)), None
    )


def _csv_rows(manifest: str) -> Rows:
    lines = _text(manifest)
    top = list(islice(lines, _TITLE_LINES))
    headers = ((number, _delimiter(line)) for number, line in enumerate(top))
    skipped, delimiter = next(((number, mark) for number, mark in headers if mark), (0, ","))
    reader = csv.reader(chain(top[skipped:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    header = next(reader, [])
    columns = known_columns(header)

    def rows() -> Rows:
        for cells in reader:
            place = f"line {skipped + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(
                    f"{place} has more cells than the header; quote text that holds {delimiter!r}"
                )
            if cells != header:
                row = dict(zip(header, cells, strict=False))
                yield place, {name: row.get(spelling, "").strip() for name, spelling in columns.items()}

    return _with_decimal_points(rows()) if delimiter == ";" and "x" in columns else rows()


def _with_decimal_points(rows: Rows) -> Rows:
    """Rewrite the boxes of a file with semicolons, where a point may mark decimals or thousands."""
    doubtful, settled = None, False
    for place, row in rows:
        for name in BOX:
            if "," in (cell := row[name]):
                row[name] = cell.replace(".", "").replace(",", ".")
            elif THOUSANDS.fullmatch(cell):
                doubtful = doubtful or cell
            elif "." in cell:
                settled = True
        yield place, row
    if doubtful and not settled:
        raise ValueError(f"the point in {doubtful} may mark decimals or thousands; write it without")


def _json_lines_rows(manifest: str) -> Rows:
    for number, line in enumerate(_text(manifest), 1):
        if line.strip():
            try:
                row = json.loads(line)
                yield f"line {number}", {name: row[own] for name, own in known_columns(row.keys()).items()}
            except (AttributeError, ValueError) as error:
                raise ValueError(f"line {number} is not a JSON object for one photo ({error})") from error


def _parquet_rows(manifest: str) -> Rows:
    file = open_parquet(manifest)
    columns = known_columns(file.schema_arrow.names)
    batches = file.iter_batches(8192, columns=list(columns.values()), use_threads=False)
    names = {spelling: name for name, spelling in columns.items()}
    rows = chain.from_iterable(batch.rename_columns(names).to_pylist() for batch in batches)
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _coco_rows(manifest: str) -> Rows:
    coco = json.load(_text(manifest))
    try:
        faces: dict[Any, list[Any]] = {image["id"]: [] for image in coco["images"]}
        for face in coco.get("annotations", []):
            faces[face["image_id"]].append(face)
        for image in coco["images"]:
            photo = {
                "source": image["file_name"],
                **{name: image[name] for name in ("member", "frame", *SENSOR) if name in image},
            }
            if not faces[image["id"]]:
                yield f"image {image['id']}", photo
            for face in faces[image["id"]]:
                cells = {name: face.get(name) for name in ("id", *LABELS, *DEPTH_LABELS)}
                box = dict(zip(BOX, face["bbox"], strict=False))
                yield f"annotation {face.get('id')}", photo | cells | box
    except (KeyError, TypeError) as error:
        raise ValueError(f"it is not a whole COCO file ({type(error).__name__}: {error})") from error


READERS: dict[str, Callable[[str], Rows]] = {
    ".csv": _csv_rows,
    ".tsv": _csv_rows,
    ".jsonl": _json_lines_rows,
    ".ndjson": _json_lines_rows,
    ".parquet": _parquet_rows,
    ".json": _coco_rows,
}


def path_in(folder: str, cell: Any) -> str:
    typed = os.fsdecode(cell) if isinstance(cell, bytes) else str(cell or "")
    if not typed or "\0" in typed:
        raise ValueError(f"source must be a path or a URL, not {typed!r}")
    if "\\" in typed and not is_url(typed) and not os.path.lexists(os.path.join(folder, typed)):
        typed = typed.replace("\\", "/")
    return locate(typed, folder)


def _member(row: dict[str, Any]) -> str | None:
    return str(row.get("member") or "") or None


def _frame(row: dict[str, Any]) -> int | None:
    whole = re.fullmatch(r"(\d{1,18})([.,]0*)?", str(row.get("frame")))
    return int(whole[1]) if whole else None


def read_manifest(manifest: str) -> Iterator[Input]:
    """Yield an input, not yet stamped, for each row that is not blank."""
    folder, name = os.path.split(without_query(manifest))
    try:
        for place, row in READERS[suffix_of(manifest)](manifest):
            if any(cell not in (None, "") for column, cell in row.items() if column not in EXTRAS):
                sensor = {name: str(row[name]).strip() for name in SENSOR if row.get(name) is not None}
                try:
                    photo = Input(path_in(folder, row["source"]), repeats=True)
                    photo = photo._replace(sensor=sensor | {"folder": folder}) if sensor else photo
                    photo = photo._replace(member=_member(row), frame=_frame(row))
                except ValueError as error:
                    photo = Input(manifest, error=f"{name}, {place}: {error}", repeats=True)
                yield described(photo, f"{name}, {place}", row)
    except UnicodeDecodeError as error:
        raise JobError(f"{shown(manifest)} is not UTF-8 text; save it again as UTF-8") from error
    except csv.Error as error:
        raise JobError(
            f"cannot split {shown(manifest)} into cells ({error}); look for a stray or unclosed quote"
        ) from error
    except (ValueError, OSError, pa.ArrowException) as error:
        raise JobError(f"cannot use {shown(manifest)} as a manifest: {error}") from error
