"""Fitting at sizes that the thesis could not reach, on renders."""

import tempfile
from timeit import timeit

import numpy as np
from sklearn.svm import NuSVR

import hogpose_jobs
from benchmarks.commands import watched
from hogpose.learning.lessons import Lesson
from hogpose.learning.methods import Method
from hogpose.learning.svr import fit_machine
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.datasets.passes import Bench

SVR_FACES, MANIFOLD_FACES = 12_000, 50_000


def _svr(options):
    method, dataset = Method("hog-svr"), read_dataset(options.store).take(np.arange(SVR_FACES))
    bench = Bench.of(options.model)
    lesson = Lesson.of(method, bench.sight(dataset, [method.look]), dataset.labels)
    angles, settings = lesson.described.to_window(lesson.rotations), method.svr(576, SVR_FACES)
    space, targets = lesson.space(method, bench.device), (angles - angles.mean(axis=0)) / angles.std(axis=0)
    peers, machines = [NuSVR(C=own.c, gamma=own.gamma, nu=own.nu) for own in settings], []

    def fit():
        machines.append(
            fit_machine(lesson.space(method, bench.device), np.arange(SVR_FACES), angles, settings)
        )

    theirs = timeit(
        lambda: [peer.fit(space.features, y) for peer, y in zip(peers, targets.T, strict=True)], number=1
    )
    # A virtual machine may take seconds to back the memory that the first fit touches.
    for attempt in ("first", "second"):
        ours = timeit(fit, number=1)
        yield f"SVR for three angles on {SVR_FACES:,} faces, on {bench.device}, {attempt} fit, s", ours
        yield f"that {attempt} fit: times as fast as NuSVR on the descriptors", theirs / ours
    probes = lesson.described.descriptors[:500]
    predicted = np.column_stack([peer.predict((probes - space.mean) / space.deviation) for peer in peers])
    yield (
        "largest gap to NuSVR, °",
        np.abs(machines[0].predict(probes) - predicted * angles.std(axis=0) - angles.mean(axis=0)).max(),
    )


def _manifold(options):
    with tempfile.TemporaryDirectory() as folder:
        command = (
            "train",
            options.store,
            "--method",
            "manifold",
            "--set",
            f"samples={MANIFOLD_FACES}",
            "-o",
            f"{folder}/model.npz",
        )
        took, peak, _ = watched("-m", "hogpose_jobs", *command)
    yield f"hogpose train --method manifold on {MANIFOLD_FACES:,} faces, s", took
    yield "the same: peak memory of any process, MiB", peak


def figures(options):
    if not options.store.exists():
        hogpose_jobs.render(options.data / "open", options.store, MANIFOLD_FACES)
    yield from _svr(options)
    yield from _manifold(options)
