"""Validating the RGB-D method by person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hogpose import metrics
from hogpose.learning.lessons import folds_by_person
from hogpose.learning.rgbd import DepthLesson, DepthMethod
from hogpose.learning.sightings import Sightings
from hogpose.models.model import ANGLES
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.datasets.passes import COLUMNS, MEASURED_ANGLES, MEASURED_NOSE, Bench
from hogpose_jobs.stored_models import StoredModel
from hogpose_jobs.studies.evaluation import try_out
from hogpose_jobs.studies.protocols import comparable, localisation
from hogpose_kernels.devices import HostArray, choose_device


def lesson_without(fold: HostArray, bench: Bench, dataset: Dataset, seen: Sightings) -> DepthLesson:
    others = np.flatnonzero(~np.isin(seen.faces.photos, fold))
    return DepthLesson(seen, dataset.labels[seen.faces.photos], others, choose_device(bench.device))


def trained(bench: Bench, method: DepthMethod, lesson: DepthLesson) -> Bench:
    return replace(bench, model=StoredModel.of("rgbd", lesson.model(method, bench.model.on_cpu.detector, {})))


def validated(bench: Bench, dataset: Dataset, methods: Sequence[DepthMethod], folds: int) -> list[HostArray]:
    """Return each method's rows of `COLUMNS`, with each fold's from a model fitted without it."""
    seen = bench.sight(dataset, [look for method in methods for look in method.looks])
    results = np.full((len(methods), len(dataset.inputs), len(COLUMNS)), np.nan)
    for tried in folds_by_person(dataset.labels.subjects, folds):
        lesson = lesson_without(tried, bench, dataset, seen)
        for method, found in zip(methods, results, strict=True):
            found[tried] = try_out(trained(bench, method, lesson), dataset.take(tried)).found
    return list(results)


def figures(dataset: Dataset, found: HostArray, first_frame_zero: bool = False) -> dict[str, float]:
    """Return the shares found and localised, and each angle's mean error and its deviation."""
    noses = found[:, MEASURED_NOSE]
    pose: dict[str, Any] = metrics.pose_errors(
        *comparable(dataset, found[:, MEASURED_ANGLES], noses, first_frame_zero)
    )
    row = {"found %": 100 * float(np.mean(~np.isnan(noses[dataset.is_face, 0])))}
    if located := localisation(dataset, noses):
        row["localised %"] = 100 * located["localised"]
    for name in filter(pose.__contains__, ANGLES):
        row |= {name: pose[name]["mean"], f"{name} ±": pose[name]["deviation"]}
    return row | ({"mean": pose["mean"]} if pose else {})
