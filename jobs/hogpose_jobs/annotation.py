"""The `annotate` job: photos in, a table of faces and poses out."""

import json
import logging
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from hashlib import sha256
from math import prod
from typing import Any

from hogpose import Settings
from hogpose.settings import SettingError
from hogpose_jobs import deadlines
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import runner
from hogpose_jobs.execution.annotator import Annotator, Work
from hogpose_jobs.execution.shards import BYTES_A_SECOND, Shards
from hogpose_jobs.execution.supervision import Supervisor
from hogpose_jobs.inputs.listing import Reading, list_into, located
from hogpose_jobs.outputs.destination import Destination
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.state import resumption
from hogpose_jobs.state.ledger import open_ledger
from hogpose_jobs.storage.locations import PathName, locate, shown
from hogpose_jobs.stored_models import StoredModel

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    processed: int
    """Inputs read in this run, with or without success: files, members, frames and rows of manifests."""
    skipped: int
    """Inputs that an earlier run had finished."""
    faces: int
    errors: int
    """These two count the whole table."""
    seconds: float
    device: str
    model: str
    new_errors: int
    """Errors that the last table written did not have, or that were tried again."""


def annotate(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    *,
    overlays: PathName | None = None,
    save_crops: PathName | None = None,
    **options: Any,
) -> Summary:
    """Annotate photos, and whatever holds or lists them, into a table. `run_job` has the other options.

    An input that cannot be read gets an error row. The same call again does only what is unfinished, new
    or changed. An earlier table at `output` stays whole until the new one replaces it.
    """
    kinds = {"overlay": overlays, "face": save_crops}
    folders = PictureFolders({kind: locate(folder) for kind, folder in kinds.items() if folder})
    return run_job(inputs, output, folders, **options)


def run_job(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    pictures: PictureFolders,
    *,
    model: PathName = "default",
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    frame_step: int = 1,
    decode_timeout: float = deadlines.DEFAULT_SECONDS,
    save_descriptors: PathName | None = None,
    overwrite: bool = False,
    restart: bool = False,
    drop_missing: bool = False,
    retry_errors: bool = False,
    max_errors: int | None = None,
    **settings: Any,
) -> Summary:
    """`settings` are the fields of `hogpose.Settings`."""
    started = time.perf_counter()
    search, where = Settings(**settings), runner.Where(workers, scheduler)
    if max_errors is not None and max_errors < 0:
        raise SettingError(f"the most errors must be at least 0, not {max_errors}")
    names = located(inputs)
    results = Destination(
        locate(output), pictures, locate(save_descriptors) if save_descriptors else None, overwrite
    )
    results.check(names)
    name, model_file, loaded = StoredModel.read(model)
    reading = Reading(frame_step, decode_timeout, loaded.needs_depth)
    device = where.device(device)
    plain = json.loads(json.dumps(asdict(search), default=float))
    recipe = {"model": sha256(model_file).hexdigest(), **plain, "frame_step": frame_step}

    with open_ledger(results.table) as ledger:
        ledger.resume(recipe, name, restart, overwrite)
        total = list_into(ledger.plan, names, reading, f"{ledger.folder}/indexes", results.holds)
        if not drop_missing:
            resumption.check_nothing_vanished(ledger, names)
        todo, weight, new_errors, pictures = resumption.begin(
            ledger, names, total, pictures, bool(save_descriptors), retry_errors
        )
        supervisor = Supervisor(ledger, new_errors, max_errors, "token" in pictures.folders)
        supervisor.check_errors()
        if todo:
            work = Work(model_file, device, search, pictures, bool(save_descriptors), decode_timeout)
            with runner.start(
                work.kit, where, device, weight / BYTES_A_SECOND, ledger.record.generation
            ) as running:
                (device,) = running.map(Annotator.device, [None])
                _log.info(
                    "annotating %d of %d inputs with the model %s on %s, %s",
                    todo,
                    total,
                    name,
                    device,
                    running.description,
                )
                supervisor.run(running, Shards(ledger.plan.todos(), weight, device, running.slots()), todo)
        else:
            _log.info("nothing to do on %s: all %d inputs are finished", device, total)
        made_with = {"model": {"name": name, **loaded.provenance}, "settings": plain}
        results.write(ledger, made_with, prod(loaded.estimator.descriptor.grid))
        ledger.finish(names)

    record, seconds, undrawn = ledger.record, round(time.perf_counter() - started, 3), supervisor.undrawn
    _log.info(
        "%s has %d faces and %d unreadable inputs (%d new), after %.1f s",
        *(shown(results.table), record.faces, record.errors, supervisor.new_errors, seconds),
    )
    if undrawn:
        raise JobError(f"the table is whole, but {len(undrawn)} photos lack their pictures; {undrawn[0]}")
    return Summary(
        todo, total - todo, record.faces, record.errors, seconds, device, name, supervisor.new_errors
    )
