"""The experiments of the RGB-D paper."""

from dataclasses import replace

import numpy as np

from hogpose.learning.lessons import folds_by_person
from hogpose.learning.rgbd import DepthMethod, spotting_looks
from hogpose.rgbd.spotting import Appearance
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.datasets.passes import MEASURED_ANGLES, MEASURED_NOSE
from hogpose_jobs.errors import JobError
from hogpose_jobs.stored_models import StoredModel
from hogpose_jobs.studies import plots
from hogpose_jobs.studies.depth_validation import figures, lesson_without, trained, validated
from hogpose_jobs.studies.evaluation import try_out
from hogpose_jobs.studies.laboratory import Laboratory, Rows
from hogpose_jobs.studies.protocols import check_sequences, comparable, localisation, sequences_of
from hogpose_kernels.devices import HostArray

_PEOPLE_A_FOLD = 2
_VARIANTS = {
    "the paper's windows": DepthMethod(aligned=False),
    "aligned windows": DepthMethod(),
    "aligned and compact": DepthMethod(compact=True),
}


def _pairs(dataset: Dataset) -> int:
    return max(len(np.unique(dataset.labels.subjects)) // _PEOPLE_A_FOLD, 2)


def _plot(lab: Laboratory, name: str, dataset: Dataset, found: HostArray, first_frame_zero: bool) -> None:
    if rows := sequences_of(dataset):
        pair = comparable(dataset, found[:, MEASURED_ANGLES], found[:, MEASURED_NOSE], first_frame_zero)
        lab.results.plot(f"{name}-sequences", plots.sequences(rows, *pair))


def spotting(lab: Laboratory) -> Rows:
    """Frames whose best window is on the face, %, in folds of two people (Table I)"""
    dataset, kinds = lab.sequences, {"grey": (True, False), "depth": (False, True), "both": (True, True)}
    if np.isnan(dataset.noses).all():
        raise JobError(f"{dataset.name} has no labelled noses, so nothing can count as localised")
    methods = [DepthMethod(spot_grey=grey, spot_depth=depth) for grey, depth in kinds.values()]
    seen = lab.bench.sight(dataset, [look for method in methods for look in spotting_looks(method.search)])
    noses = np.full((len(dataset.inputs), len(kinds), 2, 3), np.nan)
    for tried in folds_by_person(dataset.labels.subjects, _pairs(dataset)):
        lesson = lesson_without(tried, lab.bench, dataset, seen)
        looks: list[Appearance] = []
        for method in methods:
            fitted = lesson.appearance(method.search, method.components, True)
            looks += replace(fitted, others=None), fitted
        noses[tried] = lab.bench.spot([[dataset.inputs[row]] for row in tried], looks).reshape(
            -1, *noses.shape[1:]
        )
    return {
        kind: {
            way: 100 * localisation(dataset, noses[:, row, column])["localised"]
            for column, way in enumerate(("likelihood", "ratio of likelihoods"))
        }
        for row, kind in enumerate(kinds)
    }


def folds(lab: Laboratory) -> Rows:
    """Pose from colour and depth, in folds of two people (Table II)"""
    dataset = lab.sequences
    results = dict(
        zip(_VARIANTS, validated(lab.bench, dataset, list(_VARIANTS.values()), _pairs(dataset)), strict=True)
    )
    _plot(lab, "folds", dataset, results["aligned windows"], False)
    return {name: figures(dataset, found) for name, found in results.items()}


def transfer(lab: Laboratory) -> Rows:
    """Fitted on one set and tried on another, with each sequence's first frame as zero (Tables III and IV)"""
    dataset, other = lab.sequences, lab.other_sequences
    check_sequences(other)
    seen = lab.bench.sight(dataset, [look for method in _VARIANTS.values() for look in method.looks])
    lesson = lesson_without(np.zeros(0), lab.bench, dataset, seen)
    benches = {name: trained(lab.bench, method, lesson) for name, method in _VARIANTS.items()}
    benches["the shipped model"] = replace(lab.bench, model=StoredModel.read("rgbd"))
    results = {name: try_out(bench, other).found for name, bench in benches.items()}
    _plot(lab, "transfer", other, results["aligned windows"], True)
    return {name: figures(other, found, True) for name, found in results.items()}
