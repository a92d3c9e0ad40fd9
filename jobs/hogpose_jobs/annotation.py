"""The `annotate` job: photos in, a table of faces and poses out."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from hogpose import Model, Settings, load
from hogpose.models.model import BATCH_PIXELS
from hogpose_jobs import batches
from hogpose_jobs.batches import Decoded
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.listing import list_inputs
from hogpose_jobs.inputs.manifests import Input, absolute
from hogpose_jobs.outputs.files import replacing
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.tables import check_destination, write_table

_log = logging.getLogger(__name__)

PathName: TypeAlias = str | os.PathLike[str]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LEAST_PIXELS = 10_000
"""What a thumbnail or an unreadable file counts for in filling a batch."""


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
        table, undrawn = _annotated(listed, loaded, settings, folders)
        made_with = {"model": {"name": str(model), **loaded.provenance}, "settings": asdict(settings)}
        write_table(table, file, output.suffix, made_with)
    faces, errors = (len(table) - table[name].null_count for name in ("face", "error"))
    seconds = round(time.perf_counter() - started, 3)
    _log.info("wrote %s: %d faces, %d unreadable inputs, %.1f s", output, faces, errors, seconds)
    if undrawn:
        raise JobError(f"the table is whole, but {len(undrawn)} photos lack their pictures; {undrawn[0]}")
    return Summary(len(listed), 0, faces, errors, seconds, loaded.device, str(model))


def _annotated(
    inputs: list[Input], model: Model, settings: Settings, folders: PictureFolders
) -> tuple[pa.Table, list[str]]:
    """Return the rows in the order of the inputs, and why any pictures could not be written."""
    undrawn: list[str] = []
    by_source: dict[Path, dict[int, Input]] = {}
    for position, own in enumerate(inputs):
        by_source.setdefault(own.source, {})[position] = own
    root = Path(os.path.commonpath({os.path.dirname(source) for source in by_source}))  # noqa: PTH120 (faster)

    def finish(batch: list[Decoded]) -> tuple[list[int], pa.Table]:
        faces, bounds = batches.measure(batch, model, settings)
        for decoded, start, end in zip(batch, bounds, bounds[1:], strict=False):
            try:
                if decoded.photo and folders.folders:
                    folders.write(decoded.source, root, {name: own[start:end] for name, own in faces.items()})
            except (JobError, OSError) as error:
                undrawn.append(f"{decoded.source}: {error}")
        return batches.rows(batch, faces, bounds)

    cores, order, parts = cpu_count(), [], []
    with threadpool_limits(1), tqdm(total=len(inputs), unit="input", disable=None, delay=0.5) as progress:
        decoded = _ahead(lambda file: batches.decode(*file, settings), by_source.items(), cores)
        # Two threads keep a GPU busy: one packs a batch while the other's runs.
        workers = cores if model.device == "cpu" else 2
        for positions, part in _ahead(finish, _batched(decoded, BATCH_PIXELS[model.device]), workers):
            order.append(np.array(positions))
            parts.append(part)
            progress.update(len(set(positions)))
    return pa.concat_tables(parts).take(np.argsort(np.concatenate(order), kind="stable")), undrawn


def _batched(files: Iterable[Decoded], pixels: int) -> Iterator[list[Decoded]]:
    batch, held = [], 0
    for decoded in files:
        batch.append(decoded)
        held += max(decoded.photo.pixels.size if decoded.photo else 0, _LEAST_PIXELS)
        if held >= pixels:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _ahead(function: Callable[[_Item], _Result], items: Iterable[_Item], workers: int) -> Iterator[_Result]:
    """Map in threads and in order. Unlike `Executor.map`, it runs only a little ahead of its consumer."""
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
