"""Stage 4: the rotation of an aligned face, and how far to trust it."""

from dataclasses import dataclass

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import Faces
from hogpose.geometry.rotations import degrees_between, from_angles, nearest_rotations, turned
from hogpose.regressors.network import Network
from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import Array, namespace
from hogpose_kernels.pyramid import Pyramid


@dataclass(frozen=True)
class Estimator:
    descriptor: Descriptor
    regressor: Network | KernelMachine
    """Gives the three angles, or the nine entries of the matrix, in the window's frame."""
    error_weights: Array
    """From `signs_of_error` to the expected error in degrees."""

    def _matrices(self, patches: Array) -> Array:
        outputs = self.regressor.predict(self.descriptor.describe(patches))
        return from_angles(outputs) if outputs.shape[1] == 3 else outputs.reshape(len(outputs), 3, 3)

    def rotations(self, pyramid: Pyramid, faces: Faces) -> Array:
        matrices = self.descriptor.over_windows(self._matrices, pyramid, faces.photos, faces.windows)
        return turned(nearest_rotations(matrices), faces.windows[:, 3])

    def expected_errors(self, faces: Faces, rotations: Array) -> Array:
        """Forecast the mean absolute error of yaw, pitch and roll."""
        return signs_of_error(faces, rotations) @ self.error_weights


def signs_of_error(faces: Faces, rotations: Array) -> Array:
    """Return `(n, 3)`: a constant, the aligner's doubt, and how far its rotation is from the estimator's."""
    xp = namespace(rotations)
    return xp.stack(
        [xp.ones_like(faces.doubts), faces.doubts, degrees_between(faces.rotations, rotations)], axis=1
    )
