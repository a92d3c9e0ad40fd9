"""What a row of a table says about its photo: an id, a box and labels."""

import re
from collections.abc import Iterable
from math import nan
from typing import Any

from hogpose.images import Box, checked_box
from hogpose.models.model import ANGLES, BOX, NOSE
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.locations import shown

WORDS = ("subject", "frontal", "iscrowd")
LABELS = (*ANGLES, *WORDS)
DEPTH_LABELS = ("sequence", *NOSE)
INTRINSICS = ("fx", "fy", "cx", "cy")
SENSOR = ("depth", "depth_unit", "calibration", *INTRINSICS)
EXTRAS = ("member", "frame", *LABELS, *DEPTH_LABELS, *SENSOR)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_TRUTHS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "pass"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "no", "fail"), 0.0),
    **dict.fromkeys((*BLANKS, "borderline"), nan),
}
_COLUMNS = ("source", "id", *BOX)


def known_columns(names: Iterable[str], needs_source: bool = True) -> dict[str, str]:
    """Map the columns that matter, whatever their case or padding, to their spelling in the file."""
    spelt = [(name.strip().lower(), name) for name in names]
    known = [pair for pair in spelt if pair[0] in _COLUMNS]
    columns = dict(known)
    if len(columns) < len(known):
        raise ValueError(f"a column appears twice among {', '.join(name for _, name in known)}")
    if needs_source and "source" not in columns:
        raise ValueError("it needs a column named source, with the path of each photo")
    missing = [name for name in BOX if name not in columns]
    if missing and not needs_source:  # A table of images often has a label y, or its sizes as w and h.
        columns = {name: spelling for name, spelling in columns.items() if name not in BOX}
    elif 0 < len(missing) < len(BOX):
        raise ValueError(f"a box needs the columns x, y, w and h; missing: {', '.join(missing)}")
    return columns | {name: own for name, own in spelt if name in (EXTRAS if needs_source else LABELS)}


def number(name: str, cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{name} is {cell!r}, which is not a number") from None


def _box(row: dict[str, Any]) -> Box | None:
    if "x" not in row:
        return None
    cells = {name: str(row.get(name)).strip() for name in BOX}
    if all(cell.lower() in BLANKS for cell in cells.values()):
        return None
    for name, cell in cells.items():
        if "," in cell and THOUSANDS.fullmatch(cell):
            raise ValueError(
                f"{name} is {cell!r}, whose comma may mark decimals or thousands; write it without"
            )
    return checked_box(*(number(name, cell) for name, cell in cells.items()))


def described(photo: Input, place: str, row: dict[str, Any]) -> Input:
    """Add a row's cells to its photo. `place` says where the row is, for an error."""
    identifier = None if row.get("id") in (None, "") else str(row["id"])
    labels = {name: str(row[name]) for name in LABELS if row.get(name) is not None}
    labels |= {name: str(row[name]) for name in DEPTH_LABELS if row.get(name) not in (None, "")}
    try:
        return photo._replace(id=identifier, box=_box(row), labels=labels or None)
    except ValueError as error:
        return photo._replace(id=identifier, error=f"{place}: {error}")


def labelled_numbers(own: Input, names: Iterable[str] = ANGLES) -> list[float]:
    cells = {
        name: (own.labels or {}).get(name, "").strip().removesuffix("°").replace("−", "-") for name in names
    }
    try:
        return [nan if cell.lower() in BLANKS else number(name, cell) for name, cell in cells.items()]
    except ValueError as error:
        raise JobError(f"cannot use the label of {shown(own.source)}: {error}") from error


def labelled_truth(own: Input, name: str) -> float:
    """Return 1, 0, or NaN for no label."""
    if (truth := _TRUTHS.get((cell := (own.labels or {}).get(name, "")).strip().lower())) is None:
        raise JobError(
            f"cannot use the label of {shown(own.source)}: {name} is {cell!r}, and not true or false"
        )
    return truth
