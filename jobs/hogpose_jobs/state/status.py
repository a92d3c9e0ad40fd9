"""The `status` job: how far the job that writes an output has come."""

from dataclasses import dataclass

from hogpose_jobs.errors import JobError
from hogpose_jobs.state.lock import holder
from hogpose_jobs.state.record import Record, read_record, state_folder
from hogpose_jobs.storage.locations import PathName, locate, shown
from hogpose_jobs.storage.reading import find


@dataclass(frozen=True)
class Status:
    state: str
    """`running`, `interrupted` or `finished`."""
    inputs: int
    done: int
    faces: int
    errors: int
    model: str
    updated: str
    host: str | None
    pid: int | None
    """Of the run, if there is one."""


def status(output: PathName) -> Status:
    """Read the state beside a table, or in a folder of tokens. It takes no lock."""
    location = locate(output)
    folder = state_folder(location)
    if not find(folder) and find(tokens := state_folder(f"{location}/tokens.csv")):
        folder = tokens
    claim, record = holder(folder), read_record(folder)
    if not claim and not record:
        raise JobError(f"no job has run for {shown(location)}: there is no state at {shown(folder)}")
    record = record or Record({}, "", 0)
    return Status(
        "running" if claim else "finished" if record.finished else "interrupted",
        *(record.inputs, record.done, record.faces, record.errors, record.model, record.updated),
        claim.host if claim else None,
        claim.pid if claim else None,
    )
