"""How wrong the photos' labels are, from open data alone; `LABEL_ERROR` rests on this.

A network that has seen renders only is a second opinion on the photos. Its gap to their labels is made of
its own error and theirs, and renders in the same range of poses show how large its own is.
"""

from dataclasses import replace

import numpy as np

import hogpose
from hogpose.geometry.rotations import to_angles
from hogpose.learning.estimators import fit_estimator, held_out_errors
from hogpose.learning.examples import Examples
from hogpose_jobs.training.store import read_store


def figures(options):
    examples, detector = (
        Examples.of(read_store(options.store)[0]),
        hogpose.load(options.model, "cpu").detector,
    )
    renders = replace(examples, training=examples.training[~examples.photographed[examples.training]])
    estimator = fit_estimator("hog-net", detector, renders, 0.05, np.random.default_rng(0))
    errors, _ = held_out_errors(estimator, detector, examples)
    near = (np.abs(to_angles(examples.rotations[examples.held_out])[:, :2]) < [45, 30]).all(axis=1)
    own, both = (
        errors[near & (examples.photographed[examples.held_out] == real)].mean() for real in (False, True)
    )
    yield "error on held-out renders, °", own
    yield "gap to the labels of held-out photos, °", both
    yield "error of those labels, °", np.sqrt(both**2 - own**2)
