"""The finished rows of a job, as numbered Parquet files that never change. One file is one commit.

Beside the table's columns a row has its input's `_key`, a hash of its `_file`, its `_outcome` and the
`_edition` in which that arose. Where a key is in two segments, the later one counts.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hogpose_jobs.state.record import damaged
from hogpose_jobs.storage.locations import is_url
from hogpose_jobs.storage.reading import names, read_bytes
from hogpose_jobs.storage.writing import remove, replacing
from hogpose_jobs.streams import ahead
from hogpose_kernels.devices import HostArray

MARKS = pa.schema(
    [("_key", pa.binary(16)), ("_file", pa.int64()), ("_outcome", pa.int8()), ("_edition", pa.int32())]
)
_DOWNLOADS = 8


class Segments:
    def __init__(self, folder: str, drafts: str, confirm: Callable[[], None]) -> None:
        self._folder, self._drafts, self._confirm = folder, drafts, confirm
        self.numbers = [int(name[:9]) for name in names(folder) if re.fullmatch(r"\d{9}\.parquet", name)]
        self.next_number = max(self.numbers, default=-1) + 1
        self._cached = lru_cache(4)(self._read)

    def _location(self, number: int) -> str:
        return f"{self._folder}/{number:09}.parquet"

    def _read(self, number: int, columns: tuple[str, ...]) -> pa.Table:
        location = self._location(number)
        try:
            file = pq.ParquetFile(pa.BufferReader(read_bytes(location)), page_checksum_verification=True)
            return file.read(columns, use_threads=False).select(columns)
        except (KeyError, OSError, pa.ArrowException) as error:
            raise damaged(location, error) from error

    def read(self, numbers: Iterable[int], columns: tuple[str, ...]) -> Iterator[pa.Table]:
        return ahead(
            lambda number: self._cached(number, columns), numbers, _DOWNLOADS, lambda _: is_url(self._folder)
        )

    def gather(self, runs: HostArray, columns: tuple[str, ...]) -> pa.Table:
        """Return, in order, the rows of `runs (n, 3)`: a segment, a first row and a count."""
        segments, starts, counts = runs.T
        rows = (starts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
        order = np.argsort(segments.repeat(counts), kind="stable")
        numbers, firsts = np.unique(segments.repeat(counts)[order], return_index=True)
        tables = zip(self.read(numbers.tolist(), columns), np.split(rows[order], firsts[1:]), strict=True)
        return pa.concat_tables(table.take(own) for table, own in tables).take(np.argsort(order))

    def commit(self, rows: pa.Table) -> int:
        self._confirm()
        number = self.next_number
        with replacing(self._location(number), self._drafts) as file:
            text = ["source", "status", "error", "frontal"]
            pq.write_table(rows, file, use_dictionary=text, write_statistics=False, write_page_checksum=True)
        self.numbers.append(number)
        self.next_number += 1
        return number

    def remove(self, numbers: Iterable[int]) -> None:
        self._confirm()
        gone = set(numbers)
        for number in sorted(gone):  # Oldest first, so that no row that was replaced comes back.
            remove(self._location(number))
        self.numbers = [number for number in self.numbers if number not in gone]
