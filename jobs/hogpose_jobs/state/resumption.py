"""Deciding what of an earlier run still holds, once the inputs are listed."""

import logging
from dataclasses import replace
from typing import NamedTuple

from hogpose_jobs.errors import JobError
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.schema import DESCRIPTOR
from hogpose_jobs.state.ledger import Ledger
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.reading import find, names

_log = logging.getLogger(__name__)

_LARGE_SHARE, _FEW = 0.25, 2
_SAMPLE = 200


def check_nothing_vanished(ledger: Ledger, arguments: list[str]) -> None:
    gone, earlier = ledger.plan.vanished()
    if gone <= (allowed := _FEW + _LARGE_SHARE * earlier):
        return
    before, now = set(ledger.earlier_names()), set(map(shown, arguments))
    if before and before.isdisjoint(now):
        return
    if before - now:  # The user may have taken some off the command line, and those still exist.
        sample = ledger.vanished_sources(_SAMPLE)
        gone *= sum(not find(source) for source in sample) / len(sample)
    if gone > allowed:
        raise JobError(
            f"{gone:.0f} of the {earlier} inputs of {shown(ledger.output)} have vanished. "
            "Is a drive not mounted? Nothing was changed. To drop their rows, pass --drop-missing"
        )


class Start(NamedTuple):
    todo: int
    weight: int
    new_errors: int
    """Those that no table has shown yet."""
    pictures: PictureFolders


def begin(
    ledger: Ledger,
    arguments: list[str],
    inputs: int,
    pictures: PictureFolders,
    describe: bool,
    retry_errors: bool,
) -> Start:
    extras: dict[str, object] = {DESCRIPTOR: True} if describe else {}
    extras |= {kind: [shown(folder), pictures.token_width] for kind, folder in pictures.folders.items()}
    lacking = any(ledger.record.extras.get(kind) != value for kind, value in extras.items())
    if lacking or (ledger.record.faces and not all(map(names, pictures.folders.values()))):
        if ledger.record.done:
            _log.info("reading every input again, since the finished ones lack pictures or descriptors")
        ledger.start_over()
    record, shared = ledger.record, shown(ledger.plan.folder)
    if not shared.startswith(tuple(record.roots)):
        record.roots.append(shared)
    todo, weight = ledger.plan.match(record.first_segment, retry_errors)
    record.inputs, record.finished = inputs, False
    record.done, record.faces, record.errors, new_errors = ledger.plan.counts(record.edition)
    if todo:
        record.extras = extras
    ledger.begin(arguments)
    return Start(todo, weight, new_errors, replace(pictures, roots=tuple(record.roots)))
