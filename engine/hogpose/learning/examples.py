"""Labelled faces, ready to be cropped again and again with fresh jitter."""

from dataclasses import dataclass

import numpy as np

from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import moved
from hogpose.labels import LabelledFaces
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import Pyramid, build_pyramid

HELD_OUT_EVERY = 25
"""People whose number is a multiple of this are held out."""
_FEWEST_FACES = 10
_SIDE_DOUBT = 0.22
"""In sines of yaw."""


class TrainingError(ValueError):
    """The data is not enough to fit a model."""


def is_held_out(subjects: HostArray) -> HostArray:
    """Choose the faces on which to calibrate: by person or, if there are too few people, by face."""
    if len(subjects) < _FEWEST_FACES:
        raise TrainingError(f"too few labelled faces: {len(subjects)}, and it takes {_FEWEST_FACES}")
    for numbers in (subjects, np.unique(subjects, return_inverse=True)[1]):
        if 0 < (held_out := numbers % HELD_OUT_EVERY == 0).mean() <= 0.5:
            return held_out
    return np.arange(len(subjects)) % _FEWEST_FACES == 0


@dataclass(frozen=True)
class Examples:
    pyramid: Pyramid
    rotations: HostArray
    windows: HostArray
    landmarks: HostArray
    training: HostArray
    held_out: HostArray
    """Indices."""

    @classmethod
    def of(cls, faces: LabelledFaces) -> "Examples":
        held_out = is_held_out(faces.subjects)
        return cls(
            build_pyramid(faces.images, "cpu"),
            from_angles(faces.angles),
            faces.windows,
            faces.landmarks,
            np.flatnonzero(~held_out),
            np.flatnonzero(held_out),
        )


@dataclass(frozen=True)
class Jitter:
    """The deviations of a window's misplacement: in sides, in the logarithm of scale, and in radians."""

    shift: float
    scale: float
    turn: float
    spread: float = 0.0
    """The deviation of the logarithm of a factor on all three, which mixes near misses with wide ones."""

    def apply(self, windows: HostArray, rng: np.random.Generator) -> HostArray:
        factors = np.exp(
            rng.normal(0, self.spread, (len(windows), 1)).clip(-2 * self.spread, 2 * self.spread)
        )
        draws = rng.standard_normal((len(windows), 4)).clip(-2.5, 2.5)
        return moved(windows, draws * factors * [self.shift, self.shift, self.scale, self.turn]).astype(
            np.float32
        )


def look_left(rotations: HostArray, rng: np.random.Generator) -> HostArray:
    """Choose the faces to mirror for a one-sided estimator, with some near frontal chosen wrongly."""
    return rotations[:, 0, 2] < rng.normal(0, _SIDE_DOUBT, len(rotations))
