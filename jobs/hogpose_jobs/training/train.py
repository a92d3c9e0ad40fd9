"""The `train` job: a model file from a labelled set."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hogpose.models.storage import save
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.datasets.passes import Bench
from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import PathName, locate, shown
from hogpose_jobs.storage.reading import find
from hogpose_jobs.storage.writing import replacing
from hogpose_jobs.training.fitting import Fitting

_log = logging.getLogger(__name__)


def train(
    dataset: PathName,
    output: PathName,
    method: str,
    *,
    settings: Mapping[str, Any] | None = None,
    within: float | Sequence[float] | None = None,
    backgrounds: PathName | None = None,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Fit a detector, or an estimator on the windows of a model's detector. `Bench.of` has the `options`."""
    fitting = Fitting(method, dict(settings or {}), effort, seed, Path(backgrounds) if backgrounds else None)
    if find(location := locate(output)) and not overwrite:
        raise JobError(f"{output} exists; choose another name, or pass --overwrite")
    bench = Bench.of(**options).to_train(method)
    labelled = read_dataset(dataset, depth=method == "rgbd").within(within)
    with replacing(location) as file:
        save(fitting.fit(labelled, bench), file)
    _log.info("wrote %s", shown(location))
