"""What the networks learn: the same targets serve the verifier, the aligner and the `hog-net` estimator."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import torch

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import DOUBT, EYES, LOGIT, MOVE, OUTPUTS, ROTATION
from hogpose.geometry.rotations import mirrored, turned
from hogpose.geometry.windows import moves_between, to_frame
from hogpose.labels import LEFT_EYE, RIGHT_EYE
from hogpose.learning.descent import Batch, Shape, fit_network
from hogpose.learning.examples import Examples, Jitter, look_left
from hogpose.learning.negatives import Negatives
from hogpose.regressors.network import Network
from hogpose_kernels.devices import HostArray

_BATCH_FACES = 192
_BATCH_NEGATIVES = 128
_REFIT_EPOCHS, _REFIT_STEPS = 30, (100, 5000)
_NEGATIVE_JITTER = Jitter(shift=0.02, scale=0.04, turn=0.06)

_PAIRS = np.array([(45, 36), (42, 39), (26, 17), (22, 21), (35, 31), (54, 48), (14, 2), (11, 5)])
_MIDLINE = [27, 30, 33, 51, 57, 8]
_POINTS = [*_PAIRS.ravel(), *_MIDLINE]
"""Landmarks that are learnt and then thrown away: locating them makes the rotation more accurate."""
_MIRRORED_POINTS = [*_PAIRS[:, ::-1].ravel(), *_MIDLINE]
_TRAINED_OUTPUTS = OUTPUTS + 2 * len(_POINTS)
_POINT_OUTPUTS = slice(OUTPUTS, _TRAINED_OUTPUTS)


@dataclass(frozen=True)
class Recipe:
    descriptor: Descriptor
    shape: Shape
    jitter: Jitter
    steps: int
    one_sided: bool = False


def _targets(examples: Examples, chosen: HostArray, windows: HostArray, flipped: HostArray) -> HostArray:
    rotations = turned(examples.rotations[chosen], -windows[:, 3])
    moves = moves_between(windows, examples.windows[chosen])[:, :3]
    landmarks = to_frame(windows, examples.landmarks[chosen])
    eyes = np.stack([landmarks[:, eye].mean(axis=1) for eye in (LEFT_EYE, RIGHT_EYE)], axis=1)
    points = landmarks[:, _POINTS]
    rotations[flipped] = mirrored(rotations[flipped])
    moves[flipped, 0] *= -1
    eyes[flipped] = eyes[flipped, ::-1] * [-1, 1]
    points[flipped] = landmarks[flipped][:, _MIRRORED_POINTS] * [-1, 1]
    targets = np.zeros((len(chosen), _TRAINED_OUTPUTS), np.float32)
    for columns, values in ((ROTATION, rotations), (MOVE, moves), (EYES, eyes), (_POINT_OUTPUTS, points)):
        targets[:, columns] = values.reshape(len(chosen), -1)
    return targets


def _loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Faces come first in a batch, and have targets. Any further rows are negatives."""
    faces = outputs[: len(targets)]
    errors = (faces - targets.nan_to_num()) * targets.isfinite()
    rotation = errors[:, ROTATION].norm(dim=1)
    points = torch.cat([errors[:, EYES], errors[:, _POINT_OUTPUTS]], dim=1).unflatten(1, (-1, 2)).norm(dim=2)
    # Least where the doubt's exponential is the mean error to expect.
    doubt = rotation.detach() * torch.exp(-faces[:, DOUBT]) + faces[:, DOUBT]
    loss = (rotation + 1.5 * errors[:, MOVE].norm(dim=1) + 3 * points.mean(dim=1) + 0.02 * doubt).mean()
    if len(outputs) > len(targets):
        labels = (torch.arange(len(outputs)) < len(targets)).float()
        loss = loss + torch.nn.functional.binary_cross_entropy_with_logits(outputs[:, LOGIT], labels)
    return loss


def fit_recipe(
    recipe: Recipe,
    examples: Examples,
    negatives: Negatives | None,
    effort: float,
    rng: np.random.Generator,
    start: Network | None = None,
) -> Network:
    """Fit an aligner's network or, with no negatives, an estimator's, which keeps the rotation alone.

    From a `start`, it takes only as many steps as the examples are worth.
    """
    descriptor = recipe.descriptor

    def make_batch(rng: np.random.Generator) -> Batch:
        chosen = rng.choice(examples.training, _BATCH_FACES)
        windows = recipe.jitter.apply(examples.windows[chosen], rng)
        patches = descriptor.patches(examples.pyramid, chosen, windows)
        if negatives is not None:
            others = rng.integers(len(negatives.photos), size=_BATCH_NEGATIVES)
            wrong = _NEGATIVE_JITTER.apply(negatives.windows[others], rng)
            wrong_patches = descriptor.patches(negatives.pyramid, negatives.photos[others], wrong)
            patches = np.concatenate([patches, wrong_patches])
        flipped = rng.random(len(patches)) < 0.5
        if recipe.one_sided:
            flipped = look_left(turned(examples.rotations[chosen], -windows[:, 3]), rng)
        patches[flipped] = patches[flipped, :, ::-1]
        return descriptor.describe(patches), _targets(examples, chosen, windows, flipped[: len(chosen)])

    outputs = ROTATION.stop if negatives is None else OUTPUTS, _TRAINED_OUTPUTS
    steps = recipe.steps
    if start:
        steps = int(np.clip(_REFIT_EPOCHS * len(examples.training) / _BATCH_FACES, *_REFIT_STEPS))
    return fit_network(
        descriptor.grid, start or recipe.shape, outputs, make_batch, _loss, ceil(steps * effort), rng
    )
