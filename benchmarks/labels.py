"""How wrong the photos' labels are, from open data alone; `photo_labels` rests on this.

A network that has seen renders only is a second opinion on the photos. Its gap to their labels is made of
its own error and theirs, and renders in the same range of poses show how large its own is.
"""

from dataclasses import replace

import numpy as np

import hogpose
from hogpose.geometry.rotations import to_angles
from hogpose.learning.estimators import aligned, fit_hog_net
from hogpose.learning.examples import Examples
from hogpose.learning.photo_labels import TRUSTED_YAW
from hogpose.metrics import angle_errors
from hogpose_jobs.training.store import read_store


def figures(options):
    store = read_store(str(options.store))
    examples, detector = Examples.of(store), hogpose.load(options.model, "cpu").detector
    renders = replace(examples, training=examples.training[~store.photographed[examples.training]])
    estimator = fit_hog_net(detector, renders, 0.05, np.random.default_rng(0))
    faces = aligned(detector, examples, examples.held_out)
    measured, labels = (
        to_angles(estimator.rotations(examples.pyramid, faces)),
        to_angles(examples.rotations[faces.photos]),
    )
    errors, real = angle_errors(measured, labels).mean(axis=1), store.photographed[faces.photos]
    near = (np.abs(labels[:, :2]) < [45, 30]).all(axis=1)
    own, both = errors[near & ~real].mean(), errors[near & real].mean()
    yield "error on held-out renders, °", own
    yield "gap to the labels of held-out photos, °", both
    yield "error of those labels, °", np.sqrt(both**2 - own**2)
    beyond = labels[:, 0] - labels[:, 0].clip(-TRUSTED_YAW, TRUSTED_YAW)
    turned = real & (np.abs(beyond) > 10)
    yield (
        f"their shortfall for each degree of yaw past {TRUSTED_YAW:.0f}°",
        np.median((measured - labels)[turned, 0] / beyond[turned]),
    )
