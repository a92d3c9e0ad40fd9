"""CPU speed, beside OpenCV and scikit-learn in the same run."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from sklearn.svm import NuSVR
from threadpoolctl import threadpool_limits

import hogpose
from benchmarks.commands import annotate
from benchmarks.datasets import read_pointing
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.learning.methods import Method
from hogpose.learning.space import Space
from hogpose.learning.svr import fit_machine
from hogpose.models.model import BOX, stacked
from hogpose_jobs.inputs.folders import find_photos
from tests.kernels import reference


def _hog(photos):
    patches = as_patches(photos)
    peer = cv2.HOGDescriptor((120, 120), (96, 96), (24, 24), (24, 24), 9)
    assert peer.getDescriptorSize() == hogpose.hog(patches).shape[1]
    ours, theirs = seconds(lambda: hogpose.hog(patches), lambda: [peer.compute(patch) for patch in patches])
    yield "HOG of a 120×120 patch, µs", 1e6 * ours / len(patches)
    yield "HOG: times as fast as OpenCV", theirs / ours
    yield (
        "HOG: largest gap to the definition",
        np.abs(hogpose.hog(patches[:200]) - list(map(reference.hog, patches[:200]))).max(),
    )


def _svr(data):
    photos, angles = read_pointing(data, "Person*/*.jpg")
    descriptors, settings = hogpose.hog(as_patches(photos)), Method("hog-svr", nu=2**-5).svr(576, 2000)[:2]
    fitted, unseen, angles = descriptors[:2000], descriptors[2000:], angles[:2000]
    space = Space(fitted, "cpu")
    machine, features = fit_machine(space, np.arange(2000), angles, settings), space.features
    targets = (angles - angles.mean(axis=0)) / angles.std(axis=0)
    peers = [
        NuSVR(C=own.c, gamma=own.gamma, nu=own.nu).fit(features, y)
        for own, y in zip(settings, targets.T, strict=True)
    ]

    def peer_predict():
        standard = (unseen - machine.mean) / machine.deviation
        return np.column_stack([svr.predict(standard) for svr in peers]) * angles.std(axis=0) + angles.mean(
            axis=0
        )

    ours, theirs = seconds(lambda: machine.predict(unseen), peer_predict)
    yield f"SVR with {len(machine.supports)} support vectors, µs a face", 1e6 * ours / len(unseen)
    yield "SVR: times as fast as scikit-learn", theirs / ours
    yield "SVR: largest gap to scikit-learn, °", np.abs(machine.predict(unseen) - peer_predict()).max()


def _model(model, photos):
    faces = model.annotate(photos, max_faces=1)
    boxed, boxes = [photos[index] for index in faces["image"]], stacked(faces, BOX)
    batch, single, given = seconds(
        lambda: model.annotate(photos),
        lambda: list(map(model.annotate, photos)),
        lambda: model.annotate(boxed, boxes),
        repeats=3,
    )
    yield "a decoded photo, in a batch, ms", 1e3 * batch / len(photos)
    yield "a decoded photo, alone, ms", 1e3 * single / len(photos)
    yield "a given box, in a batch, ms", 1e3 * given / len(boxes)


def _command(options):
    paths = list(find_photos(options.photos))
    with tempfile.TemporaryDirectory() as folder:

        def job(source):
            return lambda: annotate(options, source, Path(folder, "out.csv"), "--restart")

        one, many = seconds(job(paths[0]), job(options.photos), repeats=3)
    yield "command on one photo, start to exit, s", one
    yield f"command on {len(paths)} files, all cores, photos a second", len(paths) / many


def figures(options):
    cv2.setNumThreads(1)
    photos = read_photos(options.photos, 500)
    with threadpool_limits(1):
        yield from _hog(photos)
        yield from _svr(options.data)
        yield from _model(hogpose.load(options.model, "cpu"), photos)
    yield from _command(options)
