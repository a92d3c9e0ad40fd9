"""Stage 4: the rotation of an aligned face, and how far to trust it."""

from dataclasses import dataclass
from typing import TypeAlias

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import Faces
from hogpose.geometry.rotations import degrees_between, from_angles, mirrored, nearest_rotations, turned
from hogpose.regressors.manifold import Manifold
from hogpose.regressors.network import Network
from hogpose.regressors.projected import Projected
from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import Array, namespace
from hogpose_kernels.pyramid import Pyramid

Regressor: TypeAlias = Network | KernelMachine | Manifold | Projected

_BOTH_WAYS = 0.1
"""The sine of the yaw within which a one-sided estimator blends a face with its mirror image."""


@dataclass(frozen=True)
class FrontalClassifier:
    """Scores a face directly: above zero if its yaw and pitch are frontal."""

    descriptor: Descriptor
    machine: KernelMachine

    def scores(self, pyramid: Pyramid, faces: Faces) -> Array:
        def score(patches: Array) -> Array:
            return self.machine.predict(self.descriptor.describe(patches))[:, 0]

        return self.descriptor.over_windows(score, pyramid, faces.photos, faces.windows)


@dataclass(frozen=True)
class Estimator:
    descriptor: Descriptor
    regressor: Regressor
    """Gives the three angles, or the nine entries of the matrix, in the window's frame."""
    one_sided: bool
    """The regressor knows faces that look to the image's right, and is shown the others in a mirror.
    That halves what it must learn, and makes the estimate symmetric."""
    error_weights: Array
    """From `signs_of_error` to the expected error in degrees."""
    known: tuple[bool, ...] = (True, True, True)
    """Which of yaw, pitch and roll its data had. It learnt the others from the aligner, and reports none."""
    classifier: FrontalClassifier | None = None

    def _matrices(self, patches: Array) -> Array:
        outputs = self.regressor.predict(self.descriptor.describe(patches))
        return from_angles(outputs) if outputs.shape[1] == 3 else outputs.reshape(len(outputs), 3, 3)

    def _mirrored_matrices(self, patches: Array) -> Array:
        return mirrored(self._matrices(patches[:, :, ::-1]))

    def rotations(self, pyramid: Pyramid, faces: Faces) -> Array:
        xp, turns = namespace(faces.windows), faces.windows[:, 3]
        rightward = turned(faces.rotations, -turns)[:, 0, 2]
        share = (0.5 + rightward / (2 * _BOTH_WAYS)).clip(0, 1) if self.one_sided else xp.ones_like(turns)
        matrices = xp.zeros_like(faces.rotations)
        for look, weights in ((self._matrices, share), (self._mirrored_matrices, 1 - share)):
            rows = xp.flatnonzero(weights)
            if len(rows):
                seen = self.descriptor.over_windows(look, pyramid, faces.photos[rows], faces.windows[rows])
                matrices[rows] += seen * weights[rows][:, None, None]
        return turned(nearest_rotations(matrices), turns)

    def expected_errors(self, faces: Faces, rotations: Array) -> Array:
        """Forecast the mean absolute error of yaw, pitch and roll."""
        return signs_of_error(faces, rotations) @ self.error_weights


def signs_of_error(faces: Faces, rotations: Array) -> Array:
    """Return `(n, 3)`: a constant, the aligner's doubt, and how far its rotation is from the estimator's."""
    xp = namespace(rotations)
    return xp.stack(
        [xp.ones_like(faces.doubts), faces.doubts, degrees_between(faces.rotations, rotations)], axis=1
    )
