"""What is known to be wrong with the photos' labels, which come from another model.

`python -m benchmarks labels` measures both figures, from the training data alone.
"""

from dataclasses import replace

import numpy as np

from hogpose.geometry.rotations import from_angles, to_angles
from hogpose.learning.examples import Examples

LABEL_ERROR = 1.5
"""Degrees. A fit learns the labeller's habits along with the poses, so agreement overstates accuracy."""

TRUSTED_YAW = 30.0
YAW_SHORTFALL = 0.2
"""For each degree of yaw beyond `TRUSTED_YAW`, a label falls short by this many."""


def with_full_yaw(examples: Examples) -> Examples:
    angles = to_angles(examples.rotations)
    beyond = angles[:, 0] - angles[:, 0].clip(-TRUSTED_YAW, TRUSTED_YAW)
    angles[:, 0] += np.where(examples.photographed, YAW_SHORTFALL * beyond, 0)
    return replace(examples, rotations=from_angles(angles))
