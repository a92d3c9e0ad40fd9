"""Deciding what of an earlier run still holds, once the inputs are listed."""

import logging

from hogpose_jobs.errors import JobError
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.schema import DESCRIPTOR
from hogpose_jobs.state.ledger import Ledger
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.reading import find, names

_log = logging.getLogger(__name__)

_LARGE_SHARE, _FEW = 0.25, 2


def _is_another_choice(before: set[str], now: set[str]) -> bool:
    """Say whether the user, and not a missing drive, took inputs off the command line."""
    return bool(before - now) and (before.isdisjoint(now) or all(map(find, before - now)))


def check_nothing_vanished(ledger: Ledger, arguments: list[str]) -> None:
    gone, earlier = ledger.plan.vanished()
    if gone > _FEW + _LARGE_SHARE * earlier and not _is_another_choice(
        set(ledger.earlier_names() or ()), set(map(shown, arguments))
    ):
        raise JobError(
            f"{gone:.0f} of the {earlier} inputs of {shown(ledger.output)} have vanished. "
            "Is a drive not mounted? Nothing was changed. To drop their rows, pass --drop-missing"
        )


def begin(
    ledger: Ledger, inputs: int, pictures: PictureFolders, describe: bool, retry_errors: bool
) -> tuple[int, int, int]:
    """Return how many inputs are left, their weight, and the errors that no table has shown yet."""
    extras: dict[str, object] = {DESCRIPTOR: True} if describe else {}
    for kind, folder in pictures.folders.items():
        extras[kind] = [shown(folder), shown(pictures.root), pictures.token_width]
    lacking = any(ledger.record.extras.get(kind) != value for kind, value in extras.items())
    if lacking or (ledger.record.faces and not all(map(names, pictures.folders.values()))):
        if ledger.record.done:
            _log.info("reading every input again, since the finished ones lack pictures or descriptors")
        ledger.start_over()
    record = ledger.record
    todo, weight = ledger.plan.match(record.first_segment, retry_errors)
    record.inputs, record.finished = inputs, False
    record.done, record.faces, record.errors, new_errors = ledger.plan.counts(record.edition)
    if todo:
        record.extras = extras
    ledger.save()
    return todo, weight, new_errors
