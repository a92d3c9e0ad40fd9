"""The `report` job: a page to look through a result table."""

import logging
import os
from itertools import chain

from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.outputs.rereading import read_table
from hogpose_jobs.reports.digest import Digest
from hogpose_jobs.reports.page import is_ours, page
from hogpose_jobs.state.record import state_folder
from hogpose_jobs.storage.locations import PathName, locate, shown, suffix_of
from hogpose_jobs.storage.reading import find, read_bytes
from hogpose_jobs.storage.writing import write_bytes

_log = logging.getLogger(__name__)

DOUBTS = {"highest expected error": ("expected_error", -1), "lowest score": ("score", 1)}


def report(table: PathName, output: PathName | None = None) -> str:
    """Write a self-contained HTML page, by default beside the table, and return its location."""
    location = locate(table)
    target = locate(output) if output else f"{os.path.splitext(location)[0]}.html"
    if suffix_of(target) not in (".html", ".htm"):
        raise SettingError(f"the page's name must end in .html: {shown(target)}")
    if not (facts := find(location)):
        raise JobError(f"{shown(location)} does not exist; give the table that annotate wrote")
    if (earlier := find(target)) and (earlier.kind != "file" or not is_ours(read_bytes(target, 0, 512))):
        raise JobError(f"{shown(target)} exists and is not a report of hogpose; choose another name with -o")
    if facts.kind == "directory" and find(tokens := f"{location}/tokens.csv"):
        location = tokens
    digest = Digest(DOUBTS)
    for rows in read_table(location):
        digest.add(rows)
    for row in chain(*digest.galleries.values()):
        row["source"] = locate(row["source"], os.path.dirname(location))
    write_bytes(target, page(shown(location), digest, f"{state_folder(location)}/indexes"))
    _log.info("wrote %s", shown(target))
    return target
