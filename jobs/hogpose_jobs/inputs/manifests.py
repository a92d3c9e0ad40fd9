"""Manifests: tables, or COCO files, that list photos and perhaps their boxes."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from hogpose.images import Box, checked_box
from hogpose.models.model import BOX
from hogpose_jobs.errors import JobError

Rows: TypeAlias = Iterator[tuple[str, dict[str, Any]]]
"""Where each row stands in its file, and its cells by column."""

_COLUMNS = ("source", "id", *BOX)
_TITLE_LINES = 50
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True, slots=True)
class Input:
    """A photo to search, or one box in a photo."""

    source: Path
    id: str | None = None
    box: Box | None = None
    error: str | None = None
    """Why its row in a manifest cannot be used."""


def absolute(path: Path) -> Path:
    """Return a path from the root with no `..` in it. Links keep their names, unless a `..` follows them."""
    parts = path.absolute().parts
    climbed = len(parts) - parts[::-1].index("..") if ".." in parts else 0
    return Path(*parts[:climbed]).resolve().joinpath(*parts[climbed:]) if climbed else path.absolute()


def _columns(names: Iterable[str]) -> dict[str, str]:
    """Map the columns that matter, whatever their case or padding, to their spelling in the file."""
    known = [(name.strip().lower(), name) for name in names if name.strip().lower() in _COLUMNS]
    columns = dict(known)
    if len(columns) < len(known):
        raise ValueError(f"a column appears twice among {', '.join(name for _, name in known)}")
    if "source" not in columns:
        raise ValueError("it needs a column named source, with the path of each photo")
    missing = [name for name in BOX if name not in columns]
    if 0 < len(missing) < len(BOX):
        raise ValueError(f"a box needs the columns x, y, w and h; missing: {', '.join(missing)}")
    return columns


def _delimiter(line: str) -> str | None:
    """Return the delimiter under which a line is the header, if any."""
    splits = ((mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])) for mark in ",;\t|")
    return next(
        (mark for mark, cells in splits if "source" in (cell.strip().lower() for cell in cells)), None
    )


def _csv_rows(path: Path) -> Rows:
    lines = list(io.StringIO(path.read_text(encoding="utf-8-sig")))
    headers = ((number, _delimiter(line)) for number, line in enumerate(lines[:_TITLE_LINES]))
    skipped, delimiter = next(((number, mark) for number, mark in headers if mark), (0, ","))
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header = next(reader, [])
    columns, rows = _columns(header), []
    for cells in reader:
        place = f"line {skipped + reader.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(f"{place} has more cells than the header; quote text that holds {delimiter!r}")
        if cells == header:
            continue
        row = dict(zip(header, cells, strict=False))
        rows.append((place, {name: row.get(spelling, "").strip() for name, spelling in columns.items()}))
    if delimiter == ";" and "x" in columns:
        _to_decimal_points([row for _, row in rows])
    return iter(rows)


def _to_decimal_points(rows: list[dict[str, str]]) -> None:
    """Rewrite the boxes of a file with semicolons, where a point may mark decimals or thousands."""
    pointed = [row[name] for row in rows for name in BOX if "." in row[name] and "," not in row[name]]
    if pointed and all(_THOUSANDS.fullmatch(cell) for cell in pointed):
        raise ValueError(f"the point in {pointed[0]} may mark decimals or thousands; write it without")
    for row in rows:
        row.update({name: row[name].replace(".", "").replace(",", ".") for name in BOX if "," in row[name]})


def _json_lines_rows(path: Path) -> Rows:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
                yield (
                    f"line {number}",
                    {name: row[spelling] for name, spelling in _columns(row.keys()).items()},
                )
            except (AttributeError, ValueError) as error:
                raise ValueError(f"line {number} is not a JSON object for one photo ({error})") from error


def _parquet_rows(path: Path) -> Rows:
    with pq.ParquetFile(path) as file:
        columns = _columns(file.schema_arrow.names)
        table = file.read(list(columns.values())).rename_columns({v: k for k, v in columns.items()})
    return ((f"row {number}", row) for number, row in enumerate(table.to_pylist(), 1))


def _coco_rows(path: Path) -> Rows:
    coco = json.loads(path.read_text(encoding="utf-8-sig"))
    try:
        faces: dict[Any, list[Any]] = {image["id"]: [] for image in coco["images"]}
        for face in coco.get("annotations", []):
            faces[face["image_id"]].append(face)
        for image in coco["images"]:
            if not faces[image["id"]]:
                yield f"image {image['id']}", {"source": image["file_name"]}
            for face in faces[image["id"]]:
                box = dict(zip(BOX, face["bbox"], strict=False))
                yield (
                    f"annotation {face.get('id')}",
                    {"source": image["file_name"], "id": face.get("id"), **box},
                )
    except (KeyError, TypeError) as error:
        raise ValueError(f"it is not a whole COCO file ({type(error).__name__}: {error})") from error


READERS: dict[str, Callable[[Path], Rows]] = {
    ".csv": _csv_rows,
    ".tsv": _csv_rows,
    ".jsonl": _json_lines_rows,
    ".ndjson": _json_lines_rows,
    ".parquet": _parquet_rows,
    ".json": _coco_rows,
}


def _box(row: dict[str, Any]) -> Box | None:
    cells = [str(row.get(name)).strip() for name in BOX]
    if all(cell.lower() in _BLANKS for cell in cells):
        return None
    numbers = []
    for name, cell in zip(BOX, cells, strict=True):
        if "," in cell and _THOUSANDS.fullmatch(cell):
            raise ValueError(
                f"{name} is {cell!r}, whose comma may mark decimals or thousands; write it without"
            )
        try:
            numbers.append(float(cell.replace(",", ".")))
        except ValueError:
            raise ValueError(f"{name} is {cell!r}, which is not a number") from None
    return checked_box(*numbers)


def _input(manifest: Path, place: str, row: dict[str, Any]) -> Input:
    identifier = None if row.get("id") in (None, "") else str(row["id"])
    typed = os.fsdecode(row["source"]) if isinstance(row["source"], bytes) else str(row["source"] or "")
    source = manifest
    try:
        if not typed or "://" in typed:
            raise ValueError(f"source must be the path of a local file, not {typed!r}")
        if "\\" in typed and not os.path.lexists(manifest.parent / typed):
            typed = typed.replace("\\", "/")
        source = absolute(manifest.parent / typed)
        return Input(source, identifier, _box(row))
    except ValueError as error:
        return Input(source, identifier, error=f"{manifest.name}, {place}: {error}")


def read_manifest(path: Path) -> list[Input]:
    """Return an input for each row that is not blank. `path` must be absolute."""
    try:
        rows = READERS[path.suffix.lower()](path)
        return [
            _input(path, place, row) for place, row in rows if any(v not in (None, "") for v in row.values())
        ]
    except UnicodeDecodeError as error:
        raise JobError(f"{path} is not UTF-8 text; save it again as UTF-8") from error
    except csv.Error as error:
        raise JobError(
            f"cannot split {path} into cells ({error}); look for a stray or unclosed quote"
        ) from error
    except (ValueError, pa.ArrowException) as error:
        raise JobError(f"cannot use {path} as a manifest: {error}") from error
