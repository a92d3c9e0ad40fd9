"""The `tune` job: a grid search over a method's settings, with folds split by person."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from hogpose.learning.lessons import Lesson, folds_by_person, validate
from hogpose.learning.methods import Method
from hogpose.learning.rgbd import DepthMethod
from hogpose.learning.space import MOST_EXACT
from hogpose.metrics import scored
from hogpose.settings import SettingError
from hogpose_jobs.datasets.dataset import Dataset, read_dataset
from hogpose_jobs.datasets.passes import Bench
from hogpose_jobs.errors import JobError
from hogpose_jobs.execution import runner
from hogpose_jobs.progress import progress
from hogpose_jobs.storage.locations import PathName
from hogpose_jobs.studies import depth_validation, plots
from hogpose_jobs.studies.results import Results
from hogpose_jobs.training.fitting import adjustable, attempting
from hogpose_kernels.devices import HostArray, choose_device

_MOST_CANDIDATES, _MOST_VALUES = 1000, 2 * 10**9
_PAIRS_A_SECOND = 10**7
"""Of faces, in one fit on one core."""
_PLOTTED = 30
_GRID = {"c": (1, 4, 16, 64), "gamma": (2**-11, 2**-10, 2**-9, 2**-8)}
_DEPTH_GRID = {"components": (3, 5, 8), "width": (130, 150, 170)}


def _kit(device: str, spread: runner.Spread) -> AbstractContextManager[str]:
    return nullcontext(choose_device(device))


def _validate(device: str, share: tuple[Lesson, list[Method], list[HostArray]]) -> list[HostArray]:
    return list(validate(*share, device))


def cross_validate(
    bench: Bench, dataset: Dataset, methods: list[Method], folds: int
) -> tuple[dict[Method, dict[str, float]], int]:
    """Return each method's figures, and how many faces were missed. The photos are read once."""
    seen = bench.sight(dataset, [method.look for method in methods])
    labels, groups = dataset.labels[seen.faces.photos], dict[object, list[Method]]()
    # In order of γ, so that each kernel matrix is made once.
    for method in sorted(methods, key=lambda own: own.gamma or 0):
        groups.setdefault((method.look, method.centre), []).append(method)
    results = {method: np.full((len(labels.subjects), 4), np.nan) for method in methods}
    seconds = len(methods) * folds * len(labels.subjects) ** 2 / _PAIRS_A_SECOND
    with attempting(f"validate on {dataset.name}"):
        rows = folds_by_person(labels.subjects, folds)
        with runner.start(partial(_kit, bench.device), bench.where, bench.device, seconds) as running:
            parts = min(-(-running.slots() // len(groups)), folds)
            lessons = [(Lesson.of(group[0], seen, dataset.labels), group) for group in groups.values()]
            shares = [
                (lesson, group, rows[part::parts]) for lesson, group in lessons for part in range(parts)
            ]
            with progress(len(methods) * folds, "fit") as advance:
                for (_, group, own), answers in zip(shares, running.map(_validate, shares), strict=True):
                    for method, answer in zip(group, answers, strict=True):
                        results[method] = np.fmax(results[method], answer)
                    advance(len(group) * len(own))
    return {method: scored(results[method], labels) for method in methods}, int(dataset.is_face.sum()) - len(
        labels.subjects
    )


def _validate_with_depth(
    bench: Bench, dataset: Dataset, methods: list[DepthMethod], folds: int
) -> tuple[dict[Any, dict[str, float]], int]:
    """A method's own misses are among its figures. The count is of the faces that all missed."""
    with attempting(f"validate on {dataset.name}"):
        results = depth_validation.validated(bench, dataset, methods, folds)
    scores = {
        method: depth_validation.figures(dataset, found)
        for method, found in zip(methods, results, strict=True)
    }
    return scores, int(np.isnan(results).all(axis=(0, 2)).sum())


def _rank(figures: Mapping[str, float]) -> tuple[float, float]:
    """Where settings change the search, whole percents of faces localised come before error."""
    reached = figures.get("localised %", figures.get("found %", 0))
    return -round(reached), figures.get("mean", -figures.get("frontal area", 0))


def spelt(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={str(value).lower()}" for name, value in settings.items()) or "the defaults"


def tune(
    dataset: PathName,
    output: PathName | None = None,
    method: str = "hog-svr",
    *,
    settings: Mapping[str, Sequence[Any]] | None = None,
    folds: int = 5,
    within: float | Sequence[float] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Try every combination of the `settings`' values, or of some usual ones. `Bench.of` has the
    `options`."""
    with_depth = method == "rgbd"
    grid = settings or (_DEPTH_GRID if with_depth else _GRID)
    if folds < 2 or not 0 < prod(map(len, grid.values())) <= _MOST_CANDIDATES:
        raise SettingError(
            f"it takes at least 2 folds, and from 1 to {_MOST_CANDIDATES} combinations of settings"
        )
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    candidates: dict[Any, dict[str, Any]] = {adjustable(method).changed(**own): own for own in combinations}
    results, bench = Results.at(output), Bench.of(**options).to_train(method)
    labelled = read_dataset(dataset, with_depth).within(within)
    if not labelled.labels.known.any() and np.isnan(labelled.labels.frontal).all():
        raise JobError(f"{labelled.name} has no angles and no frontal column")
    faces = np.flatnonzero(labelled.is_face)
    looks = {look for own in candidates for look in (own.looks if with_depth else [own.look])}
    values = sum(prod(look.descriptor.grid) for look in looks)
    most = min(MOST_EXACT, _MOST_VALUES // values)
    labelled = labelled.take(np.random.default_rng(0).permutation(faces)[:most])
    scores, missed = (_validate_with_depth if with_depth else cross_validate)(
        bench, labelled, list(candidates), folds
    )
    ranked = sorted(scores, key=lambda own: _rank(scores[own]))
    results.plot(
        "tuning",
        plots.table(
            f"{method}, {folds} folds by person",
            {spelt(candidates[own]): scores[own] for own in ranked[:_PLOTTED]},
        ),
    )
    figures = {
        "dataset": labelled.name,
        "method": method,
        "folds": folds,
        "faces": len(labelled.inputs) - missed,
        "missed": missed,
        "left_out": labelled.left_out + len(faces) - len(labelled.inputs),
        "best": candidates[ranked[0]],
        "candidates": [{"settings": candidates[own], "figures": scores[own]} for own in ranked],
    }
    return results.figures("tuning", figures)
