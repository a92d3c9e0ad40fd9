"""The `train` job: a model file from a labelled set."""

from importlib.util import find_spec
from math import inf
from os import PathLike
from pathlib import Path

import numpy as np

from hogpose import Model, __version__, load
from hogpose.learning.estimators import METHODS, aligner_as_estimator, fit_estimator
from hogpose.learning.examples import Examples, TrainingError
from hogpose.models.storage import save
from hogpose.settings import SettingError
from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import locate
from hogpose_jobs.storage.writing import replacing
from hogpose_jobs.training.assets import read_backgrounds
from hogpose_jobs.training.store import read_store


def train(
    dataset: str | PathLike[str],
    output: str | PathLike[str],
    method: str,
    *,
    model: str | PathLike[str] = "default",
    backgrounds: str | PathLike[str] | None = None,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Fit a detector, or an estimator on the windows of `model`'s detector, which the new file copies."""
    if method not in (*METHODS, "detector"):
        raise SettingError(f"the method must be {', '.join(METHODS)} or detector, not {method!r}")
    if (method == "detector") != (backgrounds is not None):
        raise SettingError("backgrounds, a folder of photos without faces, go with the method detector")
    if not 0 < effort < inf or seed < 0:
        raise SettingError("the effort must be positive, and the seed at least 0")
    if method != "hog-svr" and not find_spec("torch"):
        raise JobError(f"the method {method} needs PyTorch; install the train extra: pip install '.[train]'")
    if Path(output).exists() and not overwrite:
        raise JobError(f"{output} exists; choose another name, or pass --overwrite")

    with replacing(locate(output)) as file:
        try:
            save(_fit(Path(dataset), method, model, backgrounds, effort, seed), file)
        except TrainingError as error:
            raise JobError(f"cannot train on {dataset}: {error}") from error


def _examples(dataset: Path) -> tuple[Examples, dict[str, object]]:
    faces, made_with = read_store(dataset)
    return Examples.of(faces), made_with


def _fit(
    dataset: Path,
    method: str,
    model: str | PathLike[str],
    backgrounds: str | PathLike[str] | None,
    effort: float,
    seed: int,
) -> Model:
    rng, (examples, made_with) = np.random.default_rng(seed), _examples(dataset)
    record = {
        "method": method,
        "data": made_with,
        "effort": effort,
        "seed": seed,
        "hogpose": __version__,
    }
    if backgrounds is None:
        base = load(model, "cpu")
        estimator = fit_estimator(method, base.detector, examples, effort, rng)
        return Model(base.detector, estimator, {"detector": base.provenance["detector"], "estimator": record})

    from hogpose.learning.cascade import fit_detector  # needs PyTorch, which hog-svr does without

    detector = fit_detector(examples, read_backgrounds(Path(backgrounds)), effort, rng)
    return Model(
        detector, aligner_as_estimator(detector, examples), {"detector": record, "estimator": record}
    )
