"""The result table as a COCO file: an image for each photo, and an annotation for each face."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from hogpose.models.model import ANGLES, BOX, EYES, NOSE
from hogpose_jobs.outputs.schema import FORMAT, OPENS_PHOTO, PHOTO, SCHEMA, VERSION, Pieces
from hogpose_jobs.storage.reading import open_file
from hogpose_jobs.storage.versions import check_version
from hogpose_jobs.streams import groups

_PLACE = ("member", "frame", "time")
_FACE = ("face", "score", *ANGLES, "expected_error", *NOSE, "frontal")
_CATEGORY = {"id": 1, "name": "face", "keypoints": ["left_eye", "right_eye"], "skeleton": []}
_LABELLED = 1
"""COCO's mark of a keypoint that has a position but may be hidden."""
_OPENING = f'{{"info": {{"format": "{FORMAT}"'.encode()


def is_ours(file: BinaryIO) -> bool:
    return file.read(len(_OPENING)) == _OPENING


def _rows(pieces: Pieces, column: str, names: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Yield the rows in which a column is true, or has a value."""
    for rows in pieces():
        wanted = (
            pc.and_(rows[column], rows["error"].is_null())
            if column == OPENS_PHOTO
            else rows[column].is_valid()
        )
        yield from rows.select(names).filter(wanted).to_pylist()


def _present(row: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: row[name] for name in names if row[name] is not None}


def _annotation(number: int, row: dict[str, Any]) -> dict[str, Any]:
    left_x, left_y, right_x, right_y = (row[name] for name in EYES)
    return {
        "id": number,
        "image_id": row[PHOTO],
        "category_id": _CATEGORY["id"],
        "bbox": [row[name] for name in BOX],
        "area": round(row["w"] * row["h"], 3),
        "iscrowd": 0,
        "keypoints": [left_x, left_y, _LABELLED, right_x, right_y, _LABELLED],
        "num_keypoints": 2,
        **_present(row, _FACE),
        **({} if row["id"] is None else {"input_id": row["id"]}),
    }


def write(pieces: Pieces, file: BinaryIO, about: Mapping[str, Any]) -> None:
    image, failure = (*_PLACE, "width", "height"), (*_PLACE, "id", "error")
    lists = {
        "images": (
            {"id": row[PHOTO], "file_name": row["source"], **_present(row, image)}
            for row in _rows(pieces, OPENS_PHOTO, (PHOTO, "source", *image))
        ),
        "annotations": (
            _annotation(*numbered)
            for numbered in enumerate(_rows(pieces, "face", (PHOTO, "id", *BOX, *EYES, *_FACE)), 1)
        ),
        "errors": (
            {"file_name": row["source"], **_present(row, failure)}
            for row in _rows(pieces, "error", ("source", *failure))
        ),
    }
    file.write(f'{{"info": {json.dumps(about)},\n"categories": {json.dumps([_CATEGORY])}'.encode())
    for name, items in lists.items():
        file.write(f',\n"{name}": ['.encode())
        file.writelines(f"{',' * bool(n)}\n{json.dumps(item)}".encode() for n, item in enumerate(items))
        file.write(b"\n]")
    file.write(b"}\n")


def read(location: str) -> Iterator[pa.Table]:
    """Return the rows that were written, apart from their order, ids and eyes. The file is held in memory."""
    coco = json.load(open_file(location))
    if not isinstance(coco, dict) or coco.get("info", {}).get("format") != FORMAT:
        raise ValueError("it is not a COCO file from hogpose; save rows as .jsonl, .csv or .parquet")
    check_version(location, coco["info"]["version"], VERSION)
    photos = {own["id"]: own | {"source": own["file_name"], "id": None} for own in coco["images"]}
    faceless = photos.keys() - {own["image_id"] for own in coco["annotations"]}
    rows = chain(
        (
            own | photos[own["image_id"]] | dict(zip(BOX, own["bbox"], strict=True), status="ok")
            for own in coco["annotations"]
        ),
        (photos[number] | {"status": "no_face"} for number in sorted(faceless)),
        (own | {"source": own["file_name"], "status": "error"} for own in coco["errors"]),
    )
    return (pa.Table.from_pylist(group, SCHEMA) for group in groups(rows, lambda row: 1, 65536))
