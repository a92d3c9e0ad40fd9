"""What is known of some faces."""

from dataclasses import dataclass

import numpy as np

from hogpose.frontal import ISO_LIMITS
from hogpose_kernels.devices import HostArray

LEFT_EYE, RIGHT_EYE = slice(42, 48), slice(36, 42)


@dataclass(frozen=True)
class Labels:
    angles: HostArray
    """`(n, 3)` yaw, pitch and roll in degrees; NaN where not labelled."""
    subjects: HostArray
    """`(n,)` integers, equal for faces of one person."""
    frontal: HostArray
    """`(n,)`: 1, 0, or NaN where not labelled."""

    def __getitem__(self, rows: HostArray) -> "Labels":
        return Labels(self.angles[rows], self.subjects[rows], self.frontal[rows])

    @property
    def known(self) -> HostArray:
        """Which of the three angles any face has."""
        return np.count_nonzero(~np.isnan(self.angles), axis=0) > 0

    @property
    def have_angles(self) -> HostArray:
        """Which faces have any."""
        return np.count_nonzero(~np.isnan(self.angles), axis=1) > 0

    def is_frontal(self) -> HostArray:
        """As labelled or, failing that, by whichever of yaw and pitch is labelled."""
        excess = np.fmax.reduce(np.abs(self.angles[:, :2]) - ISO_LIMITS[:2], axis=1)
        return np.where(np.isnan(self.frontal), np.where(np.isnan(excess), np.nan, excess < 0), self.frontal)


@dataclass(frozen=True)
class LabelledFaces:
    """Images of one face each."""

    images: HostArray
    """uint8 `(n, h, w)`."""
    angles: HostArray
    """`(n, 3)` yaw, pitch and roll in degrees."""
    windows: HostArray
    """`(n, 4)`: each face's own window."""
    landmarks: HostArray
    """`(n, 68, 2)` in pixels, hidden ones too. Where only the eyes are known, the rest are NaN."""
    subjects: HostArray
    """`(n,)` integers, equal for images of one person."""
    photographed: HostArray
    """`(n,)`: true for a photo in its own pose, false for a render."""


@dataclass(frozen=True)
class LabelledFrames:
    """Frames of colour and depth, with one face each."""

    images: HostArray
    """uint8 `(n, h, w)`."""
    depths: HostArray
    """uint16 `(n, h, w)`, as the depth camera sees them."""
    calibrations: HostArray
    """Each frame's `Calibration.numbers`."""
    angles: HostArray
    noses: HostArray
    """`(n, 3)` millimetres in the colour camera."""
    boxes: HostArray
    subjects: HostArray
    sequences: HostArray


def eyes_as_landmarks(eyes: HostArray) -> HostArray:
    """Put `(n, 2, 2)` eyes, the subject's left first, in their places among the 68 landmarks."""
    landmarks = np.full((len(eyes), 68, 2), np.nan, np.float32)
    landmarks[:, LEFT_EYE], landmarks[:, RIGHT_EYE] = eyes[:, :1], eyes[:, 1:]
    return landmarks
