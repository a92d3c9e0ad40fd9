"""The estimators that are networks, fitted on windows from a given detector."""

from dataclasses import replace

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import ROTATION, Faces
from hogpose.detection.detector import Detector
from hogpose.estimation import Estimator
from hogpose.geometry.rotations import to_angles
from hogpose.geometry.windows import from_boxes, to_boxes
from hogpose.learning.examples import Examples, Jitter
from hogpose.learning.forecast import error_weights
from hogpose.learning.networks import Recipe, fit_recipe
from hogpose.regressors.network import Network
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import HogSpec

_HOG_NET = Recipe(
    Descriptor(size=72, samples=2, spec=HogSpec(4, 2, 8, True, 0.5), zoom=0.9),
    shape=((48, 2, 1), (64, 2, 2), (96, 3, 1), (128, 3, 1), (256, 0, 1), (256, 0, 1)),
    jitter=Jitter(shift=0.02, scale=0.04, turn=0.08, spread=0.5),
    steps=50_000,
    one_sided=True,
)
_UNCALIBRATED = np.zeros(3, np.float32)


def aligned(detector: Detector, examples: Examples, chosen: HostArray) -> Faces:
    boxes = to_boxes(examples.windows[chosen], examples.rotations[chosen])
    return detector.settle(examples.pyramid, chosen, from_boxes(boxes))


def _calibrated(estimator: Estimator, detector: Detector, examples: Examples) -> Estimator:
    faces = aligned(detector, examples, examples.held_out)
    labelled = np.where(estimator.known, to_angles(examples.rotations[examples.held_out]), np.nan)
    weights = error_weights(faces, estimator.rotations(examples.pyramid, faces), labelled)
    return replace(estimator, error_weights=weights)


def fit_hog_net(
    detector: Detector,
    examples: Examples,
    effort: float,
    rng: np.random.Generator,
    known: tuple[bool, ...] = (True, True, True),
    start: Estimator | None = None,
) -> Estimator:
    """Fit the network, from that of `start` if it is one of this kind."""
    seen = replace(examples, windows=aligned(detector, examples, np.arange(len(examples.windows))).windows)
    earlier = start.regressor if start and start.descriptor == _HOG_NET.descriptor else None
    network = fit_recipe(_HOG_NET, seen, None, effort, rng, earlier if isinstance(earlier, Network) else None)
    return _calibrated(
        Estimator(_HOG_NET.descriptor, network, True, _UNCALIBRATED, known), detector, examples
    )


def aligner_as_estimator(detector: Detector, examples: Examples) -> Estimator:
    """Make a whole model of a detector, from the rotation that its aligner regresses anyway."""
    *body, head = detector.aligner.network.layers
    head = replace(head, weights=head.weights[:, ROTATION].copy(), biases=head.biases[ROTATION])
    estimator = Estimator(detector.aligner.descriptor, Network((*body, head)), False, _UNCALIBRATED)
    return _calibrated(estimator, detector, examples)
