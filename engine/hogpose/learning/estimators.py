"""The methods that fit stage 4, on windows from a given detector."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import ROTATION, Faces
from hogpose.detection.detector import Detector
from hogpose.estimation import Estimator, signs_of_error
from hogpose.geometry.rotations import mirrored, to_angles, turned
from hogpose.geometry.windows import from_boxes, to_boxes
from hogpose.learning.examples import Examples, Jitter, look_left
from hogpose.learning.photo_labels import LABEL_ERROR, with_full_yaw
from hogpose.learning.svr import fit_machine
from hogpose.metrics import angle_errors
from hogpose.regressors.network import Network
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import HogSpec

_log = logging.getLogger(__name__)

THESIS_DESCRIPTOR = Descriptor(size=120, samples=2, spec=HogSpec(), zoom=0.63)
"""Two eye distances wide: 126 mm of the window's 200."""
_SVR_SAMPLES, _MOST_SVR_SAMPLES = 7_500, 24_000
_SVR_CLEAREST = 0.75
"""The share of faces kept, by the aligner's doubt. The rest cost support vectors and teach little."""
_SVR_JITTER = Jitter(shift=0.005, scale=0.01, turn=0.06)
_NET_DESCRIPTOR = Descriptor(size=72, samples=2, spec=HogSpec(4, 2, 8, True, 0.5), zoom=0.9)
_NET_SHAPE = ((48, 2, 1), (64, 2, 2), (96, 3, 1), (128, 3, 1), (256, 0, 1), (256, 0, 1))
_NET_JITTER = Jitter(shift=0.02, scale=0.04, turn=0.08, spread=0.5)
_NET_STEPS = 50_000

_UNCALIBRATED = np.zeros(3, np.float32)


def aligned(detector: Detector, examples: Examples, chosen: HostArray) -> Faces:
    boxes = to_boxes(examples.windows[chosen], examples.rotations[chosen])
    return detector.settle(examples.pyramid, chosen, from_boxes(boxes))


def calibrated(estimator: Estimator, detector: Detector, examples: Examples) -> Estimator:
    """Fit the forecast of error, on people who were held out of training."""
    faces = aligned(detector, examples, examples.held_out)
    rotations = estimator.rotations(examples.pyramid, faces)
    errors = angle_errors(to_angles(rotations), to_angles(examples.rotations[examples.held_out])).mean(axis=1)
    signs = signs_of_error(faces, rotations)
    _log.info("mean error on %d held-out faces: %.2f°", len(errors), errors.mean())
    errors = np.hypot(errors, LABEL_ERROR)
    # Errors spread in proportion to their size, so a first fit weights the second.
    weights = nnls(signs, errors)[0]
    trust = 1 / np.maximum(signs @ weights, errors.mean() / 2)
    return replace(
        estimator, error_weights=nnls(signs * trust[:, None], errors * trust)[0].astype(np.float32)
    )


def _hog_svr(detector: Detector, examples: Examples, effort: float, rng: np.random.Generator) -> Estimator:
    count = min(max(round(_SVR_SAMPLES * effort), 100), _MOST_SVR_SAMPLES)
    faces = aligned(detector, examples, rng.permutation(examples.training)[: round(count / _SVR_CLEAREST)])
    faces = faces[np.argsort(faces.doubts)[: round(len(faces.doubts) * _SVR_CLEAREST)]]
    windows = _SVR_JITTER.apply(faces.windows, rng)
    rotations = turned(examples.rotations[faces.photos], -windows[:, 3])
    flipped = look_left(rotations, rng)
    patches = THESIS_DESCRIPTOR.patches(examples.pyramid, faces.photos, windows)
    patches[flipped], rotations[flipped] = patches[flipped, :, ::-1], mirrored(rotations[flipped])
    machine = fit_machine(THESIS_DESCRIPTOR.describe(patches), to_angles(rotations))
    return Estimator(THESIS_DESCRIPTOR, machine, True, _UNCALIBRATED)


def _hog_net(detector: Detector, examples: Examples, effort: float, rng: np.random.Generator) -> Estimator:
    from hogpose.learning.networks import Recipe, fit_recipe  # needs PyTorch, which hog-svr does without

    seen = replace(examples, windows=aligned(detector, examples, np.arange(len(examples.windows))).windows)
    recipe = Recipe(_NET_DESCRIPTOR, _NET_SHAPE, _NET_JITTER, _NET_STEPS, one_sided=True)
    return Estimator(_NET_DESCRIPTOR, fit_recipe(recipe, seen, None, effort, rng), True, _UNCALIBRATED)


METHODS: dict[str, Callable[[Detector, Examples, float, np.random.Generator], Estimator]] = {
    "hog-svr": _hog_svr,
    "hog-net": _hog_net,
}


def fit_estimator(
    method: str, detector: Detector, examples: Examples, effort: float, rng: np.random.Generator
) -> Estimator:
    examples = with_full_yaw(examples)
    return calibrated(METHODS[method](detector, examples, effort, rng), detector, examples)


def aligner_as_estimator(detector: Detector, examples: Examples) -> Estimator:
    """Make a whole model of a detector, from the rotation that its aligner regresses anyway."""
    *body, head = detector.aligner.network.layers
    head = replace(head, weights=head.weights[:, ROTATION].copy(), biases=head.biases[ROTATION])
    return calibrated(
        Estimator(detector.aligner.descriptor, Network((*body, head)), False, _UNCALIBRATED),
        detector,
        examples,
    )
