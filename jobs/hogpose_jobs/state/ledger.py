"""A job's state in one run: what it had finished, what it commits, and the rows in their final order."""

import json
import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.fetching import Outcome
from hogpose_jobs.outputs.schema import DESCRIPTOR, OPENS_PHOTO, PHOTO, SCHEMA
from hogpose_jobs.state.lock import locked
from hogpose_jobs.state.plan import RUN_COLUMNS, Mark, Plan
from hogpose_jobs.state.record import Record, damaged, read_record, state_folder
from hogpose_jobs.state.segments import MARKS, Segments
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.reading import find, read_bytes
from hogpose_jobs.storage.retries import MissingError
from hogpose_jobs.storage.writing import remove_folder, write_bytes
from hogpose_jobs.streams import groups

EVERYTHING = range(2**62)
_ROWS, _DESCRIBED_ROWS = 32768, 2048
"""Held at once, and in a full segment."""
_MOST_SMALL_SEGMENTS = 8


class Span(NamedTuple):
    """Some neighbouring inputs."""

    positions: range
    bounds: str
    """A digest of where it begins and ends in the listing, and of the job's generation."""
    digest: str
    """Of all that decides its rows."""


class Ledger:
    record: Record

    def __init__(self, output: str, folder: str, plan: Plan, confirm: Callable[[], None]) -> None:
        self.output, self.folder, self.plan, self.confirm = output, folder, plan, confirm
        self.drafts = f"{folder}/drafts"
        self._segments = Segments(f"{folder}/segments", self.drafts, confirm)
        self._sizes: dict[int, int] = {}
        self._rows: list[pa.Table] = []
        self._positions: list[int] = []

    def resume(self, recipe: dict[str, Any], model: str, restart: bool, overwrite: bool) -> None:
        """Take up the earlier rows, if they were made by the same recipe."""
        earlier = None if restart else read_record(self.folder)
        if earlier and (differences := earlier.differences(recipe, model)):
            # Whoever removes a finished table has already let its results go.
            if not overwrite and not (earlier.finished and not find(self.output)):
                raise JobError(
                    f"the job that writes {shown(self.output)} had other settings: {'; '.join(differences)}. "
                    "Pass --restart to start over, or choose another output"
                )
            earlier = None
        self.record = earlier or Record(recipe, model, self._segments.next_number)
        self._segments.next_number = max(self._segments.next_number, self.record.first_segment)
        numbers = [number for number in self._segments.numbers if number >= self.record.first_segment]
        for number, rows in zip(numbers, self._segments.read(numbers, RUN_COLUMNS), strict=True):
            self._sizes[number] = len(rows)
            self.plan.add_stored(number, rows)

    def start_over(self) -> None:
        self.record = Record(self.record.recipe, self.record.model, self._segments.next_number)

    def save(self) -> None:
        self.confirm()
        write_bytes(f"{self.folder}/job.json", self.record.to_bytes(), self.drafts)

    def earlier_names(self) -> list[str]:
        """Return the INPUT arguments of the last run that finished, or else of the first."""
        location = f"{self.folder}/inputs.json"
        try:
            return list(json.loads(read_bytes(location)))
        except MissingError:
            return []
        except (TypeError, ValueError) as error:
            raise damaged(location, error) from error

    def vanished_sources(self, count: int) -> list[str]:
        runs = np.array(self.plan.sample_of_vanished(count))
        return self._segments.gather(runs, ("source",))["source"].to_pylist()

    def _save_names(self, names: list[str]) -> None:
        write_bytes(f"{self.folder}/inputs.json", json.dumps(list(map(shown, names))).encode(), self.drafts)

    def begin(self, names: list[str]) -> None:
        self.save()
        if not self.record.edition and not self.record.done:
            self._save_names(names)

    def add(self, rows: pa.Table, marks: list[Mark], outcomes: list[Outcome], counts: list[int]) -> int:
        """Take some inputs' rows, for the next commit. Return how many have a new error."""
        edition = self.record.edition
        # A file that may not be read is tried in every run, and is news only once.
        editions = [
            mark.edition if mark.outcome == outcome == Outcome.DENIED else edition
            for mark, outcome in zip(marks, outcomes, strict=True)
        ]
        positions, keys, files, *_ = zip(*marks, strict=True)
        by_input = pa.table([keys, files, outcomes, editions], schema=MARKS)
        by_row = by_input.take(np.arange(len(counts)).repeat(counts))
        self._rows.append(pa.table(rows.columns + by_row.columns, rows.column_names + MARKS.names))
        self._positions += positions
        return int(((np.array(outcomes) >= Outcome.BAD) & (np.array(editions) == edition)).sum())

    @property
    def is_full(self) -> bool:
        return sum(map(len, self._rows)) >= self._capacity

    @property
    def _capacity(self) -> int:
        return _DESCRIBED_ROWS if DESCRIPTOR in self.record.extras else _ROWS

    def commit(self) -> None:
        tables, positions, self._rows, self._positions = self._rows, self._positions, [], []
        if not tables:
            return
        rows = pa.concat_tables(tables)
        number = self._segments.commit(rows)
        self._sizes[number] = len(rows)
        self.plan.add_done(number, rows, positions)
        self.record.done += len(positions)
        self.record.faces += len(rows) - rows["face"].null_count
        self.record.errors += len(rows) - rows["error"].null_count
        self.save()

    def spans(self, size: int = 0) -> Iterator[Span]:
        """Divide the inputs into spans of about `size`, or else leave them as one.

        A span begins at an input whose key divides by the size, so a change moves no other span's bounds.
        """
        generation = self.record.generation.encode()
        start, opening, digest = 0, b"", blake2b(generation)

        def span(stop: int, closing: bytes) -> Span:
            bounds = blake2b(generation + opening + b"-" + closing, digest_size=4).hexdigest()
            return Span(range(start, stop), bounds, digest.hexdigest()[:32])

        for position, key, outcome, edition in self.plan.versions():
            if size and position and not int.from_bytes(key[:4]) % size:
                yield span(position, key)
                start, opening, digest = position, key, blake2b(generation)
            digest.update(b"%b%d,%d" % (key, outcome, edition))
        yield span(EVERYTHING.stop, b"")

    def _gathered(
        self, places: Iterable[tuple[int, ...]], columns: tuple[str, ...]
    ) -> Iterator[tuple[pa.Table, Any]]:
        for group in groups(places, itemgetter(2), _DESCRIBED_ROWS if DESCRIPTOR in columns else _ROWS):
            runs = np.array(group)
            yield self._segments.gather(runs[:, :3], columns), runs

    def rows(
        self, positions: range = EVERYTHING, columns: tuple[str, ...] = tuple(SCHEMA.names)
    ) -> Iterator[pa.Table]:
        """Yield the finished table in pieces, with the columns `PHOTO` and `OPENS_PHOTO` as well."""
        for rows, runs in self._gathered(self.plan.places(positions), columns):
            counts, own, first = runs[:, 2:].T
            opens = np.zeros(len(rows), bool)
            opens[counts.cumsum() - counts] = own == first
            yield rows.append_column(PHOTO, [first.repeat(counts) + 1]).append_column(OPENS_PHOTO, [opens])

    def finish(self, names: list[str]) -> None:
        """Drop the rows that the table no longer has, merge small segments, and note that the run is done."""
        used = self.plan.rows_in_use()
        small = {number for number, rows in used.items() if rows < self._capacity // 2}
        moved = {number for number, rows in used.items() if rows < self._sizes[number]}
        moved |= small if len(small) > _MOST_SMALL_SEGMENTS else set()
        unused = set(self._segments.numbers) - set(used)
        if moved:
            columns = (*SCHEMA.names, *[DESCRIPTOR] * (DESCRIPTOR in self.record.extras), *MARKS.names)
            places = (place for place in self.plan.places(EVERYTHING) if place[0] in moved)
            deque((self._segments.commit(rows) for rows, _ in self._gathered(places, columns)), 0)
        self._segments.remove(moved | unused)
        self._save_names(names)
        self.record.finished, self.record.edition = True, self.record.edition + 1
        self.save()


@contextmanager
def open_ledger(output: str) -> Iterator[Ledger]:
    """Lock an output's state. A run that fails before it has saved anything leaves nothing behind."""
    folder = state_folder(output)
    try:
        with locked(folder, output) as confirm, closing(Plan()) as plan:
            ledger = Ledger(output, folder, plan, confirm)
            remove_folder(ledger.drafts)
            try:
                yield ledger
            finally:
                with suppress(OSError):
                    os.rmdir(ledger.drafts)
    except sqlite3.OperationalError as error:
        raise JobError(f"cannot keep the job's plan in the temporary folder ({error}); set TMPDIR") from error
    finally:
        with suppress(OSError):
            os.rmdir(folder)
