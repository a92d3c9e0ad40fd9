"""The experiments that compare descriptors and methods: sections 5.2 to 5.5 and 5.7 of the thesis."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hogpose import Model
from hogpose.geometry.windows import from_boxes
from hogpose.learning.lessons import folds_by_person
from hogpose.learning.methods import NAMES, Method
from hogpose.learning.space import MOST_EXACT
from hogpose.metrics import best_roc
from hogpose.regressors.manifold import Manifold
from hogpose.rendering.grid import Grid
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.datasets.passes import COLUMNS
from hogpose_jobs.inputs.photos import read_photo
from hogpose_jobs.stored_models import StoredModel
from hogpose_jobs.studies import plots
from hogpose_jobs.studies.evaluation import pose_figures, try_out
from hogpose_jobs.studies.laboratory import Laboratory, Rows, figures
from hogpose_jobs.studies.tuning import cross_validate
from hogpose_jobs.training.fitting import Fitting
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import build_pyramid

_FOLDS = 5
_OPTIONS: dict[str, dict[str, Any]] = {
    "centre-weighted": {"centre": 0.35},
    "joint": {"joint": True},
    "classifier": {"classifier": True},
}


def window(lab: Laboratory) -> Rows:
    """Window size, at 60 px between the eyes"""
    return lab.sweep({f"{size} px": Method("hog-svr", window=size) for size in (90, 120, 150)})


def cells(lab: Laboratory) -> Rows:
    """Cell and block size"""
    sizes = product((2, 4), (20, 24, 30))
    return lab.sweep(
        {f"{cell} px, {block}×{block}": Method("hog-svr", cell=cell, block=block) for block, cell in sizes}
    )


def bins(lab: Laboratory) -> Rows:
    """Orientation bins and their sign"""
    kinds = product((False, True), (4, 6, 9, 12, 16))
    return lab.sweep(
        {
            f"{n} over {360 if signed else 180}°": Method("hog-svr", bins=n, signed=signed)
            for signed, n in kinds
        }
    )


def _measured(lab: Laboratory, model: Model, dataset: Dataset) -> HostArray:
    return try_out(replace(lab.bench, model=StoredModel.of("fitted", model)), dataset, search=False).given


def _errors(dataset: Dataset, measured: HostArray, prefix: str = "") -> dict[str, float]:
    pose = pose_figures(dataset, measured)
    curve = best_roc(pose["frontal_roc"])
    area = {"frontal area": curve["area"]} if curve and not prefix else {}
    return {prefix + name: pose[name]["mean"] for name in ("yaw", "pitch")} | area


def methods(lab: Laboratory) -> Rows:
    """Each method, fitted on renders: on unseen people's renders, and across datasets"""
    fittings = {name: Fitting(name) for name in (*NAMES, *["hog-net"] * bool(find_spec("torch")))}
    fittings |= {f"hog-svr, {name}": Fitting("hog-svr", settings) for name, settings in _OPTIONS.items()}
    tests = {"": lab.test, "Pointing'04 ": lab.photos("Pointing04"), "AFLW2000 ": lab.photos("AFLW2000")}
    rows: Rows = {}
    for name, fitting in (*fittings.items(), (f"{lab.bench.model.name}, as it is", None)):
        model, rows[name] = fitting.fit(lab.training, lab.bench) if fitting else lab.bench.model.on_cpu, {}
        for prefix, dataset in tests.items():
            rows[name] |= _errors(dataset, _measured(lab, model, dataset), prefix)
    return rows


def size(lab: Laboratory) -> Rows:
    """More training data than the thesis could hold"""
    large = lab.rendered("large", Grid(views=7), times=1.5)
    fittings = {
        f"hog-svr, {count:,} faces": Fitting("hog-svr", {"samples": count}) for count in (3000, MOST_EXACT)
    }
    if find_spec("torch"):
        fittings[f"hog-net, {len(large.inputs):,} faces"] = Fitting("hog-net", effort=2 * min(lab.effort, 1))
    return {
        name: _errors(lab.test, _measured(lab, own.fit(large, lab.bench), lab.test))
        for name, own in fittings.items()
    }


def people(lab: Laboratory) -> Rows:
    """Each method within Pointing'04, with five folds by person"""
    dataset = lab.photos("Pointing04")
    named = {name: Method(name) for name in NAMES} | {"manifold, unbiased": Method("manifold", biased=False)}
    named |= {
        f"hog-svr, {name}": Method("hog-svr").changed(**settings) for name, settings in _OPTIONS.items()
    }
    scores, _ = cross_validate(lab.bench, dataset, list(named.values()), _FOLDS)
    rows = {
        name: {key: own for key, own in scores[method].items() if key != "mean"}
        for name, method in named.items()
    }
    if find_spec("torch"):
        measured = np.full((len(dataset.inputs), len(COLUMNS)), np.nan)
        for fold in folds_by_person(dataset.labels.subjects, _FOLDS):
            model = Fitting("hog-net").fit(
                dataset.take(np.setdiff1d(np.arange(len(measured)), fold)), lab.bench
            )
            measured[fold] = _measured(lab, model, dataset.take(fold))
        rows["hog-net"] = _errors(dataset, measured)
    return rows


def manifold(lab: Laboratory) -> Rows:
    """The manifold, with and without its bias"""
    look, test = Method("manifold").look, lab.third(lab.test)
    level = lab.training.take(lab.training.labels.angles[:, 1] == 0)
    cases = {
        "biased, yaw alone": (True, level, test.take(test.labels.angles[:, 1] == 0)),
        "biased": (True, lab.third(lab.training), test),
        "unbiased": (False, lab.third(lab.training), test),
    }
    (figure, (axes,)), rows = plots.panels(len(cases)), {}
    for (name, (biased, training, tried)), own in zip(cases.items(), axes, strict=True):
        fitted = lab.fit(Method("manifold", biased=biased), training)
        assert isinstance(fitted, Manifold)
        dots = own.scatter(*fitted.embeddings[:, :2].T, 4, training.labels.angles[:, 0], cmap="coolwarm")
        own.set(title=name, xlabel="first eigenvector", ylabel="second eigenvector")
        rows[name] = figures(fitted, look, lab.bench.sight(tried, [look]), tried)
    figure.colorbar(dots, label="yaw, °")
    lab.results.plot("manifold-embedding", figure)
    return rows


def runtimes(lab: Laboratory) -> Rows:
    """Run times: fitting on every core, and estimating on one"""
    chosen = {name: Method(name) for name in NAMES}
    seen, rows = lab.bench.sight(lab.training, [own.look for own in chosen.values()]), {}
    photos = lab.photos("AFLW2000")
    pyramid = build_pyramid([read_photo(Path(own.source)).pixels for own in photos.inputs[:200]], "cpu")
    numbers = np.arange(len(pyramid.shapes))
    faces = lab.bench.model.on_cpu.detector.settle(
        pyramid, numbers, from_boxes(photos.boxes[numbers]).astype(np.float32)
    )
    for name, method in chosen.items():
        started, descriptor = time.perf_counter(), method.descriptor
        regressor = lab.fit(method, lab.training, seen)
        rows[name] = {"fit, s": time.perf_counter() - started}
        describe = partial(descriptor.over_windows, descriptor.describe, pyramid, faces.photos, faces.windows)
        described = describe()
        steps = {
            "descriptor, ms": describe,
            "angles in a batch, ms": partial(regressor.predict, described),
            "angles singly, ms": partial(_singly, regressor.predict, described),
        }
        with threadpool_limits(1):
            rows[name] |= {
                step: 1e3 * min(repeat(call, number=1, repeat=3)) / len(numbers)
                for step, call in steps.items()
            }
    return rows


def _singly(predict: Callable[[HostArray], HostArray], descriptors: HostArray) -> list[HostArray]:
    return [predict(row[None]) for row in descriptors]
