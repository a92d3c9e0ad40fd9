"""Matching a job's inputs with its finished rows, in flat memory.

The tables live in a temporary SQLite database, which spills to disk and vanishes with the process.
"""

import marshal
import os
import sqlite3
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hogpose_jobs.inputs.fetching import Outcome
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.state.segments import MARKS
from hogpose_jobs.storage.locations import shown

RUN_COLUMNS = (*MARKS.names, "face")
"""What `runs` needs of a segment."""
LEAST_WEIGHT = 16_000
"""A photo weighs its bytes, but no thumbnail is free."""

_GONE = "file NOT IN (SELECT file FROM inputs WHERE file NOT NULL ORDER BY file)"
_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -100000;
PRAGMA temp_store = FILE;
-- `first` is the position of the first input of the same photo. `file` is null if that cannot be used.
CREATE TABLE inputs (position INTEGER PRIMARY KEY, first, photo, key, file, weight);
CREATE TABLE records (position INTEGER PRIMARY KEY, record);
CREATE TABLE stored (key, file, segment, start, count, faces, outcome, edition);
CREATE TABLE done (position INTEGER PRIMARY KEY, segment, start, count, faces, outcome, edition);
"""


class Mark(NamedTuple):
    position: int
    key: bytes
    """Changes with anything that could change the input's rows, apart from the job's recipe."""
    file: int | None
    outcome: int | None
    edition: int | None
    """Of an earlier try, if there was one."""


class Todo(NamedTuple):
    """A photo that is not finished."""

    inputs: list[Input]
    marks: list[Mark]
    weight: int


class Counts(NamedTuple):
    inputs: int
    faces: int
    errors: int
    new_errors: int


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def runs(rows: pa.Table) -> Iterator[tuple[Any, ...]]:
    """Yield the key, file, first row, rows, faces, outcome and edition of each input in a segment."""
    keys = np.array(rows["_key"].to_pylist(), "S16")
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    counts, firsts = np.diff(starts, append=len(keys)), rows.select(RUN_COLUMNS).take(starts)
    faces = counts * np.asarray(firsts["face"].is_valid())
    key, file, outcome, edition = (firsts[name].to_pylist() for name in MARKS.names)
    return zip(key, file, starts.tolist(), counts.tolist(), faces.tolist(), outcome, edition, strict=True)


class Plan:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._query = self._database.execute
        self.folder = ""
        """The one that holds all the inputs, with its last slash; empty if there is none."""

    def close(self) -> None:
        self._database.close()

    def _one(self, query: str, *values: object) -> Any:
        return self._query(query, values).fetchone()

    def add_inputs(self, inputs: Iterable[Input]) -> int:
        """Take the whole listing. Return how many inputs it has, without repeats."""
        rows: list[tuple[object, ...]] = []
        records: list[tuple[int, bytes]] = []

        def flush() -> None:
            self._database.executemany("INSERT INTO inputs VALUES (?, ?, ?, ?, ?, ?)", rows)
            self._database.executemany("INSERT INTO records VALUES (?, ?)", records)
            rows.clear()
            records.clear()

        for position, own in enumerate(inputs):
            file = _hash(os.fsencode(shown(own.source)))
            files = file + ascii(own.depth).encode() if own.depth else file
            photo = _hash(files + ascii((own.address, own.member, own.error, own.error and own.id)).encode())
            key = _hash(
                files + ascii((own.stamp, own.address, own.id, own.box, own.error, own.member)).encode()
            )
            usable = None if own.error else int.from_bytes(file[:8], signed=True)
            rows.append((position, position, photo, key, usable, max(own.size, LEAST_WEIGHT)))
            records.append((position, marshal.dumps(tuple(own))))
            if not position:
                self.folder = own.source[: own.source.rfind("/") + 1]
            while not own.source.startswith(self.folder):
                self.folder = self.folder[: self.folder.rfind("/", 0, -1) + 1]
            if len(rows) == 4096:
                flush()
        flush()
        self._join_repeats()
        return self._one("SELECT count(*) FROM inputs")[0]

    def _join_repeats(self) -> None:
        """Make the inputs of one photo stand or fall together, as their faces are numbered together."""
        self._query(
            """CREATE TABLE repeats AS SELECT photo, position, key, record
            FROM inputs JOIN records USING (position)
            WHERE photo IN (SELECT photo FROM inputs GROUP BY photo HAVING count(*) > 1)
            ORDER BY photo, position"""
        )
        for _, group in groupby(self._query("SELECT * FROM repeats ORDER BY rowid"), itemgetter(0)):
            kept: dict[Any, tuple[int, bytes]] = {}
            for _, position, key, record in group:
                if (
                    kept.setdefault(
                        position if Input(*marshal.loads(record)).repeats else key, (position, key)
                    )[0]
                    != position
                ):
                    self._query("DELETE FROM inputs WHERE position = ?", (position,))
            positions, keys = zip(*kept.values(), strict=True)
            if len(keys) > 1:
                whole = _hash(b"".join(keys))
                self._database.executemany(
                    "UPDATE inputs SET first = ?, key = ?, weight = min(weight, ?) WHERE position = ?",
                    (
                        (positions[0], _hash(whole + b"%d" % n), LEAST_WEIGHT if n else 2**62, position)
                        for n, position in enumerate(positions)
                    ),
                )
        self._query("DROP TABLE repeats")

    def add_stored(self, segment: int, rows: pa.Table) -> None:
        insert = f"INSERT INTO stored VALUES (?, ?, {segment:d}, ?, ?, ?, ?, ?)"
        self._database.executemany(insert, runs(rows))

    def vanished(self) -> tuple[float, int]:
        """Return how many inputs that were read are in files that have gone, and how many were read."""
        return self._one(f"SELECT total({_GONE}), count(*) FROM stored WHERE outcome < ?", Outcome.BAD)

    def sample_of_vanished(self, count: int) -> list[tuple[int, int, int]]:
        """Return runs of one row each. A key is a hash, so its order is as good as random."""
        query = f"SELECT segment, start, 1 FROM stored WHERE outcome < ? AND {_GONE} ORDER BY key LIMIT ?"
        return self._query(query, (Outcome.BAD, count)).fetchall()

    def match(self, first_segment: int, retry_errors: bool) -> tuple[int, int]:
        """Work out what is left to do. Return the number of those inputs, and their weight."""
        self._query("CREATE INDEX keys ON stored (key, segment)")
        self._query(
            """INSERT INTO done SELECT position, segment, start, count, faces, outcome, edition
            FROM inputs CROSS JOIN stored ON stored.rowid =
                (SELECT rowid FROM stored WHERE key = inputs.key AND segment >= ? ORDER BY segment DESC)""",
            (first_segment,),
        )
        self._query(
            """CREATE TABLE todo AS SELECT first, weight, position, key, file, outcome, edition
            FROM inputs LEFT JOIN done USING (position)
            WHERE outcome IS NULL OR outcome NOT IN (?, ?) ORDER BY first, position""",
            (Outcome.DONE, Outcome.DONE if retry_errors else Outcome.BAD),
        )
        self._query("DELETE FROM done WHERE position IN (SELECT position FROM todo)")
        return self._one("SELECT count(*), coalesce(sum(weight), 0) FROM todo")

    def todos(self) -> Iterator[Todo]:
        rows = self._query(
            "SELECT todo.*, record FROM todo JOIN records USING (position) ORDER BY todo.rowid"
        )
        for _, group in groupby(rows, itemgetter(0)):
            inputs, marks, weight = [], [], 0
            for _, own_weight, *mark, record in group:
                inputs.append(Input._make(marshal.loads(record)))
                marks.append(Mark._make(mark))
                weight += own_weight
            yield Todo(inputs, marks, weight)

    def add_done(self, segment: int, rows: pa.Table, positions: list[int]) -> None:
        self._database.executemany(
            f"INSERT INTO done VALUES (?, {segment:d}, ?, ?, ?, ?, ?)",
            ((position, *run[2:]) for position, run in zip(positions, runs(rows), strict=True)),
        )

    def counts(self, edition: int) -> Counts:
        """Count what is done."""
        sums = "count(*), total(faces), total(outcome >= ?), total(outcome >= ? AND edition = ?)"
        return Counts(*map(int, self._one(f"SELECT {sums} FROM done", Outcome.BAD, Outcome.BAD, edition)))

    def versions(self) -> Iterator[tuple[int, bytes, int, int]]:
        """Yield each input's position, key, outcome and edition. Its rows change only with those."""
        return self._query(
            "SELECT position, key, outcome, edition FROM done JOIN inputs USING (position) ORDER BY position"
        )

    def places(self, positions: range) -> Iterator[tuple[int, int, int, int, int]]:
        """Yield each input's segment, first row and count of rows, its position and its photo's first."""
        return self._query(
            """SELECT segment, start, count, position, first FROM done JOIN inputs USING (position)
            WHERE position >= ? AND position < ? ORDER BY position""",
            (positions.start, positions.stop),
        )

    def rows_in_use(self) -> dict[int, int]:
        """By segment."""
        return dict(self._query("SELECT segment, sum(count) FROM done GROUP BY segment"))
