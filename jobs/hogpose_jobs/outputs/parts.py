"""The result table as a folder of Parquet parts, in order of name.

A part's name holds a digest of its bounds, so a reader that listed the folder before a change can never
open a part that now covers other inputs. `_hogpose.json` lists the parts of the last finished run.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.folders import is_clutter
from hogpose_jobs.outputs.schema import VERSION
from hogpose_jobs.outputs.tables import write_parquet
from hogpose_jobs.state.ledger import Ledger
from hogpose_jobs.state.record import state_folder
from hogpose_jobs.storage.locations import resolved, shown
from hogpose_jobs.storage.reading import facts_of, find, names, read_bytes
from hogpose_jobs.storage.retries import MissingError
from hogpose_jobs.storage.versions import check_version
from hogpose_jobs.storage.writing import duplicate, remove, replacing, replacing_folder, write_bytes

_INDEX = "_hogpose.json"
_PART = re.compile(r"part-\d{6}-[0-9a-f]{8}\.parquet")
_LARGE_JOB, _INPUTS_A_PART = 100_000, (1024, 32768)


def check_folder(folder: str) -> None:
    if facts := find(folder):
        foreign = facts.kind != "directory" or [
            n for n in names(folder) if not is_clutter(n) and not _PART.fullmatch(n)
        ]
        begun = facts.kind == "directory" and find(f"{state_folder(folder)}/job.json")
        if foreign and not begun and not find(f"{folder}/{_INDEX}"):
            raise JobError(
                f"{shown(folder)} exists and is not a folder of hogpose's parts; choose another name"
            )
        if os.path.ismount(folder) or resolved(folder) == os.getcwd():
            raise JobError(f"{folder} cannot be replaced in one step; name a new folder inside it")


def part_names(folder: str) -> list[str]:
    return list(filter(_PART.fullmatch, names(folder)))


def _earlier(folder: str) -> dict[str, str]:
    """Return the digests of the parts that are still as they were written, by name."""
    try:
        index = json.loads(read_bytes(f"{folder}/{_INDEX}"))
        check_version(folder, index["version"], VERSION)
        sized = ((part, find(f"{folder}/{part['name']}")) for part in index["parts"])
        return {
            part["name"]: part["digest"] for part, facts in sized if facts and facts.size == part["bytes"]
        }
    except (KeyError, MissingError, TypeError, ValueError):
        return {}


def write_parts(ledger: Ledger, about: Mapping[str, Any]) -> None:
    """Write the parts that have changed. Other files in the folder stay."""
    output, size = resolved(ledger.output), _INPUTS_A_PART[ledger.record.inputs >= _LARGE_JOB]
    spans = {
        f"part-{number:06}-{span.bounds}.parquet": span for number, span in enumerate(ledger.spans(size))
    }
    earlier, stale = (
        _earlier(output),
        [name for name in part_names(output) if name not in spans],
    )
    if earlier == {name: span.digest for name, span in spans.items()} and not stale:
        return
    by_digest = {digest: name for name, digest in earlier.items()}
    with replacing_folder(output, ledger.drafts, keep=True) as folder:
        parts = []
        for name, span in spans.items():
            if span.digest not in by_digest:
                with replacing(f"{folder}/{name}") as file:
                    write_parquet(partial(ledger.rows, span.positions), file, about)
            elif by_digest[span.digest] != name:
                remove(f"{folder}/{name}")
                duplicate(f"{folder}/{by_digest[span.digest]}", f"{folder}/{name}")
            parts.append({"name": name, "digest": span.digest, "bytes": facts_of(f"{folder}/{name}").size})
        ledger.confirm()
        write_bytes(f"{folder}/{_INDEX}", json.dumps({**about, "parts": parts}, indent=1).encode())
        for name in stale:
            remove(f"{folder}/{name}")
