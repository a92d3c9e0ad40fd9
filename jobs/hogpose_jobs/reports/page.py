"""A digest as one HTML file. Everything from the table reaches the page as JSON, and is set as text."""

import json
from base64 import b64encode
from collections.abc import Mapping
from itertools import chain, zip_longest
from math import isfinite
from pathlib import Path
from typing import Any

from hogpose_jobs.reports import digest as sampling
from hogpose_jobs.reports.digest import Digest, Row
from hogpose_jobs.reports.thumbnails import MARGIN, add_thumbnails
from hogpose_jobs.storage.locations import shown

_TEMPLATE = Path(__file__).with_name("page.html")
_SHOWN = (
    "score",
    "yaw",
    "pitch",
    "roll",
    "expected_error",
    "status",
    "label_yaw",
    "label_pitch",
    "label_roll",
)
_MOST_CAUSES, _LONGEST_TEXT, _FIRST_TIER = 30, 500, 3


def is_ours(start: bytes) -> bool:
    return b'<meta name="generator" content="hogpose">' in start


def _text(text: str) -> str:
    return shown(text if len(text) < _LONGEST_TEXT else f"…{text[-_LONGEST_TEXT:]}")


def _name(row: Row) -> str:
    frame = None if row["frame"] is None else f"frame {row['frame']}"
    return _text(" › ".join(filter(None, (row["source"], row["member"], frame))))


def _face(row: Row) -> dict[str, Any]:
    values = {
        name: own
        for name in _SHOWN
        if isinstance(own := row.get(name), str) or (own is not None and isfinite(own))
    }
    picture = {"jpeg": b64encode(row["jpeg"]).decode()} if "jpeg" in row else {"absent": _text(row["absent"])}
    return {"name": _name(row), **values, **picture}


def page(
    title: str,
    digest: Digest,
    kept_indexes: str | None = None,
    figures: Mapping[str, Mapping[str, float]] | None = None,
    plots: Mapping[str, bytes] | None = None,
) -> bytes:
    galleries = digest.galleries
    # The first few of every gallery are fetched first.
    ranks = [list(filter(None, own)) for own in zip_longest(*galleries.values())]
    add_thumbnails([list(chain(*ranks[:_FIRST_TIER])), list(chain(*ranks[_FIRST_TIER:]))], kept_indexes)
    data = {
        "title": _text(title),
        "counts": {
            **digest.counts,
            "photos with faces": digest.photos_with_faces,
            "errors": digest.causes.total(),
        },
        "causes": [
            [
                _text(cause),
                count,
                [f"{_name(row)}: {_text(row['error'] or '')}" for row in digest.examples[cause]],
            ]
            for cause, count in digest.causes.most_common(_MOST_CAUSES)
        ],
        "galleries": {name: list(map(_face, rows)) for name, rows in galleries.items()},
        "map": {
            "degrees": sampling.CELL_DEGREES,
            "yaws": sampling.YAW_CELLS,
            "pitches": sampling.PITCH_CELLS,
        },
        "faceShare": 1 / (1 + 2 * MARGIN),
        "figures": figures or {},
        "plots": {name: b64encode(png).decode() for name, png in (plots or {}).items()},
    }
    inert = json.dumps(data, allow_nan=False).replace("<", "\\u003c")
    return _TEMPLATE.read_text(encoding="utf-8").replace("DATA_AS_JSON", inert).encode()
