"""The `annotate` job: photos in, a table of faces and poses out."""

import logging
import os
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from hogpose import Settings, load
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.listing import list_inputs
from hogpose_jobs.inputs.manifests import absolute
from hogpose_jobs.outputs.files import replacing
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.tables import check_destination, write_table
from hogpose_jobs.runner import Part, run

_log = logging.getLogger(__name__)

PathName: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Summary:
    processed: int
    """Inputs read in this run, with or without success: files, and rows of manifests."""
    skipped: int
    faces: int
    errors: int
    seconds: float
    device: str
    model: str


def annotate(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    *,
    model: PathName = "default",
    device: str = "auto",
    overlays: PathName | None = None,
    save_crops: PathName | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Summary:
    """Annotate files, folders and manifests into a CSV or Parquet table.

    `settings` are the fields of `hogpose.Settings`. An input that cannot be read gets an error row. An
    earlier table at `output` stays whole until the new one replaces it.
    """
    kinds = {"overlay": overlays, "face": save_crops}
    folders = PictureFolders({kind: absolute(Path(folder)) for kind, folder in kinds.items() if folder})
    return run_job(inputs, Path(output), model, device, Settings(**settings), folders, overwrite)


def run_job(
    inputs: PathName | Iterable[PathName],
    output: Path,
    model: PathName,
    device: str,
    settings: Settings,
    folders: PictureFolders,
    overwrite: bool,
) -> Summary:
    started = time.perf_counter()
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    check_destination(output, overwrite)
    if not overwrite and output.resolve() in {path.resolve() for path in paths}:
        raise JobError(f"{output} is also an input; choose another name, or pass --overwrite")
    loaded = load(model, device)
    listed = list_inputs(paths, folders.holds)
    _log.info("annotating %d inputs with the model %s on %s", len(listed), model, loaded.device)

    with replacing(output) as file:
        table, undrawn = _collected(run(listed, loaded, settings, folders), len(listed))
        made_with = {"model": {"name": str(model), **loaded.provenance}, "settings": asdict(settings)}
        write_table(table, file, output.suffix, made_with)
    faces, errors = (len(table) - table[name].null_count for name in ("face", "error"))
    seconds = round(time.perf_counter() - started, 3)
    _log.info("wrote %s: %d faces, %d unreadable inputs, %.1f s", output, faces, errors, seconds)
    if undrawn:
        raise JobError(f"the table is whole, but {len(undrawn)} photos lack their pictures; {undrawn[0]}")
    return Summary(len(listed), 0, faces, errors, seconds, loaded.device, str(model))


def _collected(parts: Iterable[Part], inputs: int) -> tuple[pa.Table, list[str]]:
    """Return the rows in the order of the inputs, and why any pictures could not be written."""
    done = []
    with tqdm(total=inputs, unit="input", disable=None, delay=0.5) as progress:
        for part in parts:
            done.append(part)
            progress.update(len(set(part.positions)))
    positions = [position for part in done for position in part.positions]
    rows = pa.concat_tables(part.rows for part in done).take(np.argsort(positions, kind="stable"))
    return rows, [cause for part in done for cause in part.undrawn]
