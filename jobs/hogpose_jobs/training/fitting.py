"""From a dataset to a model, by any method."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from importlib.util import find_spec
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from hogpose import Model, __version__
from hogpose.estimation import Estimator
from hogpose.geometry.rotations import from_angles
from hogpose.labels import LabelledFaces
from hogpose.learning import methods
from hogpose.learning.examples import Examples, TrainingError
from hogpose.learning.lessons import CLEAREST, fit_estimator
from hogpose.learning.methods import Method
from hogpose.learning.rgbd import DepthLesson, DepthMethod
from hogpose.learning.svr import MOST_APPROXIMATE
from hogpose.settings import SettingError
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.datasets.passes import Bench
from hogpose_jobs.errors import JobError
from hogpose_jobs.training.assets import read_backgrounds
from hogpose_jobs.training.store import read_store
from hogpose_kernels.devices import choose_device

METHODS = (*methods.NAMES, "hog-net", "rgbd", "detector")
_MOST_EMBEDDED, _MOST_FRAMES = 200_000, 60_000
_PAINTED_PHOTOS = 500
_FEWEST_BY_EFFORT = 100


@contextmanager
def attempting(task: str) -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise JobError(f"cannot {task}: {error}") from error


def adjustable(method: str) -> Method | DepthMethod:
    return DepthMethod() if method == "rgbd" else Method(method)


@dataclass(frozen=True)
class Fitting:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    effort: float = 1.0
    seed: int = 0
    backgrounds: Path | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise SettingError(f"the method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.backgrounds and self.method != "detector":
            raise SettingError("backgrounds, a folder of photos without faces, go with the method detector")
        if not 0 < self.effort < inf or self.seed < 0:
            raise SettingError("the effort must be positive, and the seed at least 0")
        if self.method in (*methods.NAMES, "rgbd"):
            adjustable(self.method).changed(**self.settings)
        elif self.settings:
            raise SettingError(f"{self.method} has no settings")
        elif not find_spec("torch"):
            raise JobError(f"{self.method} needs PyTorch; install the train extra: pip install '.[train]'")

    def fit(self, dataset: Dataset, bench: Bench) -> Model:
        """Fit a detector, or an estimator on the windows of the bench's detector, which it keeps."""
        record = {
            "method": self.method,
            **({"settings": self.settings} if self.settings else {}),
            "data": dataset.made_with
            or {"name": Path(dataset.name).name, "faces": int(dataset.is_face.sum())},
            "effort": self.effort,
            "seed": self.seed,
            "hogpose": __version__,
        }
        base, rng = bench.model.on_cpu, np.random.default_rng(self.seed)
        with attempting(f"train on {dataset.name}"):
            if self.method == "detector":
                return self._detector(dataset, bench, rng, record)
            if not dataset.labels.known.any() and (
                self.method in ("hog-net", "rgbd") or np.isnan(dataset.labels.frontal).all()
            ):
                raise TrainingError("it has no angles")
            if self.method == "rgbd":
                return self._rgbd(dataset, bench, rng, {**base.provenance, "estimator": record})
            fit = self._hog_net if self.method == "hog-net" else self._of_the_thesis
            return Model(base.detector, fit(dataset, bench, rng), {**base.provenance, "estimator": record})

    def _scaled(self, samples: int) -> int:
        return max(round(samples * self.effort), min(samples, _FEWEST_BY_EFFORT))

    def _rgbd(
        self, dataset: Dataset, bench: Bench, rng: np.random.Generator, provenance: dict[str, Any]
    ) -> Model:
        method, rows = DepthMethod().changed(**self.settings), np.flatnonzero(dataset.is_face)
        wanted = self._scaled(method.samples or min(len(rows), _MOST_FRAMES))
        dataset, device = dataset.take(rng.permutation(rows)[:wanted]), choose_device(bench.device)
        seen = bench.sight(dataset, method.looks)
        lesson = DepthLesson(
            seen, dataset.labels[seen.faces.photos], np.arange(len(seen.faces.photos)), device
        )
        return lesson.model(method, bench.model.on_cpu.detector, provenance)

    def _of_the_thesis(self, dataset: Dataset, bench: Bench, rng: np.random.Generator) -> Estimator:
        method, rows = Method(self.method).changed(**self.settings), np.flatnonzero(dataset.is_face)
        wanted = self._scaled(method.samples or len(rows))
        rows = rng.permutation(rows)[: round(wanted / CLEAREST) if method.compact else wanted]
        if len(rows) > (most := _MOST_EMBEDDED if method.manifold else MOST_APPROXIMATE):
            raise TrainingError(
                f"{self.method} takes at most {most} faces, not {len(rows)}; set samples={most}"
            )
        dataset, device = dataset.take(rows), choose_device(bench.device)
        seen = bench.sight(dataset, [method.look])
        return fit_estimator(
            replace(method, samples=None), seen, dataset.labels, bench.model.on_cpu.estimator, device
        )

    def _hog_net(self, dataset: Dataset, bench: Bench, rng: np.random.Generator) -> Estimator:
        from hogpose.learning.estimators import fit_hog_net  # needs PyTorch, which the others do without

        base, known = bench.model.on_cpu, tuple(dataset.labels.known.tolist())
        start = None if _is_varied(dataset) else base.estimator
        dataset = dataset.take(dataset.labels.have_angles)
        return fit_hog_net(base.detector, _examples(dataset, bench), self.effort, rng, known, start)

    def _detector(
        self, dataset: Dataset, bench: Bench, rng: np.random.Generator, record: dict[str, Any]
    ) -> Model:
        from hogpose.learning.cascade import fit_detector
        from hogpose.learning.estimators import aligner_as_estimator

        if np.isnan(dataset.boxes).all():
            raise TrainingError("it has no boxes")
        base, examples = bench.model.on_cpu, _examples(dataset, bench)
        backgrounds = (
            read_backgrounds(self.backgrounds)
            if self.backgrounds
            else bench.without_faces(dataset, _PAINTED_PHOTOS)
        )
        start = None if _is_varied(dataset) else base.detector
        detector = fit_detector(examples, backgrounds, self.effort, rng, choose_device(bench.device), start)
        if start:
            return Model(detector, base.estimator, {**base.provenance, "detector": record})
        return Model(
            detector, aligner_as_estimator(detector, examples), {"detector": record, "estimator": record}
        )


def _is_varied(dataset: Dataset) -> bool:
    """Only a set rendered in random poses is enough to fit a network from nothing."""
    return "photo_share" in dataset.made_with


def _examples(dataset: Dataset, bench: Bench) -> Examples:
    if not _is_varied(dataset):
        seen = bench.sight(dataset, scenes=True)
        return Examples.of(seen.labelled(dataset.labels[seen.faces.photos]))
    rows, whole = np.array([own.frame for own in dataset.inputs]), read_store(dataset.inputs[0].source)
    faces = (
        whole
        if len(rows) == len(whole.images)
        else LabelledFaces(*(getattr(whole, f.name)[rows] for f in fields(whole)))
    )
    return replace(Examples.of(faces), rotations=from_angles(dataset.labels.angles))
