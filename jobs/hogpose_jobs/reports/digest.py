"""What a page shows of a table of any length: its counts, and a sample of rows for each gallery."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hogpose_kernels.devices import HostArray

CELL_DEGREES, YAW_CELLS, PITCH_CELLS = 15, 6, 4
"""The map of poses has so many cells to each side of the middle one. The outermost take all beyond."""
_IN_A_CELL, _IN_A_GALLERY, _CAUSES, _EXAMPLES = 12, 48, 1000, 3
_VERDICTS = ("pass", "borderline", "fail")
_PARTICULARS = re.compile(r"\S*[/\\]\S*|\S+\.\w{2,7}(?=[,:])|\d+")
"""The paths and numbers in a cause, which would keep it apart from its like."""

Row = dict[str, Any]


def _numbers(rows: pa.Table, name: str) -> HostArray:
    return rows[name].to_numpy().astype(float)


def _equal(rows: pa.Table, name: str, value: str) -> HostArray:
    return pc.fill_null(pc.equal(rows[name], value), False).to_numpy()


class Digest:
    def __init__(self, rankings: Mapping[str, tuple[str, int]]) -> None:
        """`rankings` has, by gallery, a column and the sign that puts its first rows lowest."""
        self._rankings, self._rng = rankings, np.random.default_rng(0)
        self._kept: dict[str, tuple[HostArray, list[Row]]] = {}
        self._photos = [np.zeros(0, np.int64)]
        self.counts: Counter[str] = Counter()
        """Of `faces`, and of each gallery's rows."""
        self.causes: Counter[str] = Counter()
        self.examples: dict[str, list[Row]] = {}

    @property
    def galleries(self) -> dict[str, list[Row]]:
        return {title: rows for title, (_, rows) in self._kept.items()}

    @property
    def photos_with_faces(self) -> int:
        return len(np.unique(np.concatenate(self._photos)))

    def _offer(self, title: str, rows: pa.Table, chosen: HostArray, keys: HostArray, most: int) -> None:
        """Keep the rows with the lowest keys. With random keys, that is a fair sample."""
        if not len(chosen):
            return
        self.counts[title] += len(chosen)
        earlier, kept = self._kept.get(title, (np.zeros(0), []))
        chosen = chosen[keys[chosen] < earlier[-1]] if len(kept) == most else chosen
        chosen = chosen[np.argsort(keys[chosen], kind="stable")[:most]]
        both, pool = np.append(earlier, keys[chosen]), kept + rows.take(chosen).to_pylist()
        order = np.argsort(both, kind="stable")[:most]
        self._kept[title] = both[order], [pool[index] for index in order]

    def _add_errors(self, rows: pa.Table) -> None:
        for row in rows.select(["source", "member", "frame", "error"]).to_pylist():
            cause = _PARTICULARS.sub("…", row["error"] or "unknown")
            cause = cause if cause in self.causes or len(self.causes) < _CAUSES else "other causes"
            self.causes[cause] += 1
            if self.causes[cause] <= _EXAMPLES:
                self.examples.setdefault(cause, []).append(row)

    def add(self, rows: pa.Table) -> None:
        luck, found = self._rng.random(len(rows)), _equal(rows, "status", "ok")
        self.counts["faces"] += int(found.sum())
        places = rows.select(["source", "member", "frame"]).filter(found).to_pydict().values()
        self._photos.append(np.fromiter(map(hash, zip(*places, strict=True)), np.int64))
        self._add_errors(rows.filter(_equal(rows, "status", "error")))
        for title, (name, sign) in self._rankings.items():
            values = _numbers(rows, name) * sign
            self._offer(title, rows, np.flatnonzero(found & ~np.isnan(values)), values, _IN_A_GALLERY)
        groups = {f"frontal: {own}": ("frontal", own) for own in _VERDICTS}
        for title, group in (
            groups | {"missed": ("status", "missed"), "no face": ("status", "no_face")}
        ).items():
            self._offer(title, rows, np.flatnonzero(_equal(rows, *group)), luck, _IN_A_GALLERY)
        angles = np.column_stack([_numbers(rows, "yaw"), _numbers(rows, "pitch")])
        posed, limits = (
            np.flatnonzero(found & ~np.isnan(angles).all(axis=1)),
            np.array([YAW_CELLS, PITCH_CELLS]),
        )
        cells = np.rint(np.nan_to_num(angles[posed]) / CELL_DEGREES).clip(-limits, limits).astype(int)
        places, members = np.unique(cells @ [1, 1j], return_inverse=True)
        for index, place in enumerate(places):
            self._offer(
                f"{int(place.real)},{int(place.imag)}", rows, posed[members == index], luck, _IN_A_CELL
            )
