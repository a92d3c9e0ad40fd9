"""What is known to be wrong with the photos' labels, which come from another model.

`python -m benchmarks labels` measures both figures, from the training data alone.
"""

import numpy as np

from hogpose_kernels.devices import HostArray

LABEL_ERROR = 1.5
"""Degrees. A fit learns the labeller's habits along with the poses, so agreement overstates accuracy."""

TRUSTED_YAW = 30.0
YAW_SHORTFALL = 0.2
"""For each degree of yaw beyond `TRUSTED_YAW`, a label falls short by this many."""


def with_full_yaw(angles: HostArray, photographed: HostArray) -> HostArray:
    beyond = angles[:, 0] - angles[:, 0].clip(-TRUSTED_YAW, TRUSTED_YAW)
    return np.column_stack([angles[:, 0] + photographed * YAW_SHORTFALL * beyond, angles[:, 1:]]).astype(
        np.float32
    )
