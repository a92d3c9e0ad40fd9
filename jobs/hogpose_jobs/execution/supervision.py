"""Handing out a job's shards, committing what comes back, and stopping a job that is going wrong."""

import logging
import time
from dataclasses import dataclass, field

import pyarrow.compute as pc

from hogpose.geometry.tokens import MAX_YAW
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.annotator import Annotator, Finished
from hogpose_jobs.execution.runner import Runner
from hogpose_jobs.execution.shards import Shard, Shards
from hogpose_jobs.inputs.fetching import Outcome
from hogpose_jobs.progress import ERRORS_LOGGED, progress
from hogpose_jobs.state.ledger import Ledger

_log = logging.getLogger(__name__)

_COMMIT_SECONDS = 2
_MOST_UNREACHED = 32
"""In a row. More means that the storage is down, and that going on would only make error rows."""


@dataclass
class Supervisor:
    ledger: Ledger
    new_errors: int
    """Since the table was last written, so an interrupted run's count too."""
    max_errors: int | None
    tokens: bool
    undrawn: list[str] = field(default_factory=list)
    _unreached: int = 0
    _logged: int = 0

    def run(self, runner: Runner, shards: Shards, inputs: int) -> None:
        committed = time.monotonic()
        try:
            with progress(inputs, "input") as advance:
                for results in runner.completed(Annotator.annotate, shards):
                    for shard, finished in results:
                        shards.put_back(shard, finished.requests)
                        self._take(shard, finished)
                        advance(len(finished.counts))
                    if time.monotonic() - committed > _COMMIT_SECONDS or self.ledger.is_full:
                        self.ledger.commit()
                        committed = time.monotonic()
                    self.check_errors()
        finally:
            self.ledger.commit()

    def check_errors(self) -> None:
        if self.max_errors is not None and self.new_errors > self.max_errors:
            raise JobError(
                f"{self.new_errors} new errors are more than --max-errors {self.max_errors}; "
                "the table was not replaced"
            )

    def _take(self, shard: Shard, finished: Finished) -> None:
        marks, outcomes = [], []
        for index, outcome in zip(finished.requests, finished.outcomes, strict=True):
            own = shard.todos[index].marks
            marks += own
            outcomes += [outcome] * len(own)
            if outcome != Outcome.UNREACHED:
                self._unreached = 0
            # What failed before as well does not count, or a bad stretch of disk would stop every run.
            elif own[0].outcome != outcome:
                self._unreached += 1
        self.new_errors += self.ledger.add(finished.rows, marks, outcomes, finished.counts)
        self.undrawn += finished.undrawn
        self._tell(finished)
        if self._unreached >= _MOST_UNREACHED:
            raise JobError(
                f"stopped after {self._unreached} inputs in a row were out of reach; run it again to go on"
            )

    def _tell(self, finished: Finished) -> None:
        rows = finished.rows
        if self._logged < ERRORS_LOGGED and rows["error"].null_count < len(rows):
            for row in rows.filter(rows["error"].is_valid())[: ERRORS_LOGGED - self._logged].to_pylist():
                self._logged += 1
                _log.warning("cannot read %s: %s", _place(row), row["error"])
        if self.tokens:
            for row in rows.filter(pc.greater(pc.abs(rows["yaw"]), MAX_YAW)).to_pylist():
                _log.warning(
                    "no token for face %d of %s, which is turned by %.0f°",
                    row["face"],
                    _place(row),
                    row["yaw"],
                )


def _place(row: dict[str, object]) -> str:
    return ", ".join(str(row[name]) for name in ("source", "member", "frame") if row[name] is not None)
