"""Fitting any of the thesis's methods to sighted faces, and validating it by person."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import GroupKFold

from hogpose.estimation import Estimator, FrontalClassifier, Regressor
from hogpose.geometry.rotations import to_angles
from hogpose.labels import Labels
from hogpose.learning.eigenmaps import MOST_SVR_SAMPLES, fit_manifold, pose_step
from hogpose.learning.examples import TrainingError, is_held_out
from hogpose.learning.forecast import error_weights
from hogpose.learning.methods import Method
from hogpose.learning.sightings import Described, Sightings
from hogpose.learning.space import MOST_EXACT, Space
from hogpose.learning.svr import fit_classifier, fit_machine
from hogpose.regressors.manifold import Manifold
from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import HostArray

CLEAREST = 0.75
"""The share of faces that a compact model keeps, by the aligner's doubt. The rest cost support vectors and
teach little."""
FEW_FACES = 5000
"""Below this, a model is fitted again with the faces that were held out."""


@dataclass(frozen=True)
class Lesson:
    """Faces described in one way, with what a regressor should say of each."""

    described: Described
    labels: Labels
    rotations: HostArray
    doubts: HostArray

    @classmethod
    def of(cls, method: Method, seen: Sightings, labels: Labels) -> "Lesson":
        own = labels[seen.faces.photos]
        return cls(seen.described[method.look], own, seen.rotations(own), seen.faces.doubts)

    def space(self, method: Method, device: str, shared: bool = False) -> Space:
        return Space(self.described.descriptors, device, method.weights(), shared=shared)

    def _chosen(self, method: Method, rows: HostArray) -> HostArray:
        rows = rows[self.labels.have_angles[rows]]
        if method.compact:
            rows = rows[np.argsort(self.doubts[rows])[: round(len(rows) * CLEAREST)]]
        return np.sort(np.random.default_rng(0).permutation(rows)[: method.samples])

    def fit(self, method: Method, space: Space, rows: HostArray | None = None) -> KernelMachine | Manifold:
        rows = self._chosen(method, np.arange(len(self.doubts)) if rows is None else rows)
        if len(rows) < 4:
            raise TrainingError(f"too few faces with angles: {len(rows)}")
        angles, labels = self.described.to_window(self.rotations)[rows], self.labels[rows]
        if manifold := method.manifold:
            svr = method.svr(min(manifold.dimensions, len(rows) // 2), min(len(rows), MOST_SVR_SAMPLES))
            return fit_manifold(
                space, rows, angles, labels.subjects, pose_step(labels.angles), manifold, svr, method.joint
            )
        return fit_machine(space, rows, angles, method.svr(space.length, len(rows)), method.joint)

    def classifier(self, method: Method, space: Space, rows: HostArray | None = None) -> KernelMachine:
        frontal = self.labels.is_frontal()
        rows = np.arange(len(frontal)) if rows is None else rows
        rows = np.sort(np.random.default_rng(0).permutation(rows[~np.isnan(frontal[rows])])[:MOST_EXACT])
        settings = method.svr(space.length, len(rows))[0]
        return fit_classifier(space, rows, frontal[rows] > 0, settings)


def predicted(regressor: Regressor, described: Described) -> HostArray:
    """Return the rotations of described faces, in their photos."""
    return described.to_photo(regressor.predict(described.descriptors))


def fit_estimator(method: Method, seen: Sightings, labels: Labels, base: Estimator, device: str) -> Estimator:
    """Fit an estimator. Data without angles gives a classifier, and `base` then only sizes the boxes."""
    lesson = Lesson.of(method, seen, labels)
    known = tuple(lesson.labels.known.tolist())
    useful = lesson.labels.have_angles if any(known) else ~np.isnan(lesson.labels.frontal)
    held_out = np.zeros(len(useful), bool)
    held_out[useful] = is_held_out(lesson.labels.subjects[useful])
    space, estimator = lesson.space(method, device), replace(base, known=known, classifier=None)
    rows = None if len(held_out) < FEW_FACES else np.flatnonzero(~held_out)
    if any(known):
        regressor = lesson.fit(method, space, np.flatnonzero(~held_out))
        rotations = predicted(regressor, lesson.described[held_out])
        weights = error_weights(seen.faces[held_out], rotations, lesson.labels.angles[held_out])
        regressor = lesson.fit(method, space) if rows is None else regressor
        estimator = Estimator(method.descriptor, regressor, method.compact, weights, known)
    if method.classifier or not any(known):
        estimator = replace(
            estimator, classifier=FrontalClassifier(method.descriptor, lesson.classifier(method, space, rows))
        )
    return estimator


def folds_by_person(subjects: HostArray, count: int) -> list[HostArray]:
    """Return the rows of each fold."""
    if (people := len(np.unique(subjects))) < count:
        raise TrainingError(f"{count} folds need as many people, and there are {people}")
    return [rows for _, rows in GroupKFold(count).split(subjects, groups=subjects)]


def validate(
    lesson: Lesson, methods: list[Method], folds: list[HostArray], device: str
) -> Iterator[HostArray]:
    """Yield each method's angles and frontal scores, `(n, 4)`, with each fold's from a fit without it.

    The methods have the same descriptor and weights, so they share one space and its kernel matrices.
    """
    space, everyone = lesson.space(methods[0], device, shared=True), np.arange(len(lesson.doubts))
    for method in methods:
        results = np.full((len(everyone), 4), np.nan)
        for fold in folds:
            others, unseen = np.setdiff1d(everyone, fold), lesson.described[fold]
            if lesson.labels.known.any():
                results[fold, :3] = to_angles(predicted(lesson.fit(method, space, others), unseen))
            if method.classifier or not lesson.labels.known.any():
                results[fold, 3:] = lesson.classifier(method, space, others).predict(unseen.descriptors)
        yield results
