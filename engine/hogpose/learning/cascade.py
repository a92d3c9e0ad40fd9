"""Fitting stages 2 and 3, each on the mistakes of the ones before it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import LOGIT, Aligner
from hogpose.detection.detector import Detector, verified
from hogpose.detection.proposals import Proposer
from hogpose.learning.examples import Examples, Jitter, TrainingError
from hogpose.learning.filters import fit_proposer
from hogpose.learning.negatives import Negatives, NegativeScenes, smallest_faces
from hogpose.learning.networks import Recipe, fit_recipe
from hogpose.regressors.network import Network
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import HogSpec
from hogpose_kernels.pyramid import Pyramid

_log = logging.getLogger(__name__)

_VERIFIER = Recipe(
    Descriptor(size=42, samples=1, spec=HogSpec(6, 2, 12, True, 0.5)),
    shape=((32, 1, 1), (144, 0, 1), (128, 0, 1)),
    jitter=Jitter(shift=0.06, scale=0.13, turn=0.27, spread=0.25),
    steps=40_000,
)
_ALIGNER = Recipe(
    Descriptor(size=52, samples=2, spec=HogSpec(4, 2, 8, True, 0.5)),
    shape=((48, 2, 2), (96, 3, 1), (256, 0, 1), (256, 0, 1)),
    jitter=Jitter(shift=0.025, scale=0.05, turn=0.09, spread=0.5),
    steps=40_000,
)
_FILTER_SAMPLES = 60_000
_SCENES = 30_000
_HELD_OUT_EVERY = 8

# Wrong answers allowed in a megapixel without faces.
_VERIFIER_SURVIVORS = 20.0
_MINED_SURVIVORS = 60.0
_FALSE_ALARMS = 0.25


def _threshold(logits: HostArray, scenes: NegativeScenes, per_megapixel: float) -> float:
    allowed = round(scenes.pyramid.shapes.prod(axis=1).sum() / 1e6 * per_megapixel)
    return float(np.sort(logits)[::-1][min(allowed, len(logits) - 1)]) if len(logits) else 0.0


def _proposed(proposer: Proposer, scenes: NegativeScenes) -> Negatives:
    def search(batch: Pyramid) -> tuple[HostArray, ...]:
        photos, windows = proposer.propose(batch, smallest_faces(batch))
        return photos, windows, np.zeros(len(photos))

    return scenes.mine(search)


def _survivors(proposer: Proposer, verifier: Aligner, scenes: NegativeScenes) -> Negatives:
    def search(batch: Pyramid) -> tuple[HostArray, ...]:
        faces = verified(verifier, batch, *proposer.propose(batch, smallest_faces(batch)), -np.inf)
        return faces.photos, faces.windows, faces.logits

    return scenes.mine(search)


def _with_zero_at_threshold(detector: Detector, scenes: NegativeScenes) -> Detector:
    def search(batch: Pyramid) -> tuple[HostArray, ...]:
        faces = detector.detect(batch, smallest_faces(batch), -np.inf)
        return faces.photos, faces.windows, faces.logits

    *body, head = detector.aligner.network.layers
    biases = head.biases.copy()
    biases[LOGIT] -= _threshold(scenes.mine(search).logits, scenes, _FALSE_ALARMS)
    return replace(
        detector, aligner=replace(detector.aligner, network=Network((*body, replace(head, biases=biases))))
    )


def _fit_aligner(
    recipe: Recipe,
    start: Aligner | None,
    examples: Examples,
    negatives: Negatives,
    effort: float,
    rng: np.random.Generator,
) -> Aligner:
    _log.info("a network on %d faces and %d negatives", len(examples.training), len(negatives.photos))
    if not len(negatives.photos):
        raise TrainingError("nothing in the backgrounds looks at all like a face; give busier ones")
    recipe = replace(recipe, descriptor=start.descriptor) if start else recipe
    return Aligner(
        recipe.descriptor,
        fit_recipe(recipe, examples, negatives, effort, rng, start.network if start else None),
    )


def fit_detector(
    examples: Examples,
    backgrounds: Sequence[HostArray],
    effort: float,
    rng: np.random.Generator,
    device: str = "cpu",
    start: Detector | None = None,
) -> Detector:
    """Fit the cascade, or refit `start`. Its thresholds are set on backgrounds that it was not fitted to."""
    if len(backgrounds) < 2:
        raise TrainingError("the detector needs at least two backgrounds")
    share = min(effort, 1) * (np.clip(len(examples.training) / _SCENES, 0.1, 1) if start else 1)
    count = max(round(_SCENES * share), 400)
    seen = [image for index, image in enumerate(backgrounds) if index % _HELD_OUT_EVERY]
    # A user's example may show other people's faces, which must not be taken for negatives.
    scenes = NegativeScenes.of(seen, count, None if start else examples, rng)
    unseen = NegativeScenes.of(backgrounds[::_HELD_OUT_EVERY], count // 8, None, rng)

    samples = max(round(_FILTER_SAMPLES * share), 1000)
    proposer = fit_proposer(examples, scenes, samples, rng, device, start.proposer if start else None)
    verifier = _fit_aligner(
        _VERIFIER, start.verifier if start else None, examples, _proposed(proposer, scenes), effort, rng
    )
    negatives = _survivors(proposer, verifier, scenes)
    negatives = negatives.above(_threshold(negatives.logits, scenes, _MINED_SURVIVORS))
    aligner = _fit_aligner(_ALIGNER, start.aligner if start else None, examples, negatives, effort, rng)

    threshold = _threshold(_survivors(proposer, verifier, unseen).logits, unseen, _VERIFIER_SURVIVORS)
    return _with_zero_at_threshold(Detector(proposer, verifier, threshold, aligner), unseen)
