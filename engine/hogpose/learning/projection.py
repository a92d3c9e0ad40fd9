"""The directions of a descriptor that tell poses apart, by reduced-rank ridge regression."""

import numpy as np
from scipy.linalg import eigh, solve
from scipy.spatial.distance import cdist

from hogpose.learning.space import Space
from hogpose_kernels.devices import HostArray

_DIMENSIONS, _ANCHORS = 32, 300
_BELL_DEGREES, _SPREAD_DEGREES = 20, 30
_RIDGE = 0.3


def fit_projection(space: Space, angles: HostArray) -> tuple[HostArray, HostArray]:
    """Return a basis for descriptors, and the weight that each dimension should have once it is standardised.

    The targets are the angles, and bells around some poses, which no one direction could give.
    """
    features, anchors = space.features, np.random.default_rng(0).permutation(angles)[:_ANCHORS]
    bells = np.exp(-0.5 * cdist(angles, anchors, "sqeuclidean") / _BELL_DEGREES**2)
    targets = np.column_stack([bells, angles / _SPREAD_DEGREES]).astype(np.float32)
    moments = features.T @ features / len(features)
    crossed = features.T @ (targets - targets.mean(axis=0)) / len(features)
    slopes = solve(moments + _RIDGE * np.eye(space.length), crossed, assume_a="pos")
    variances, axes = eigh(slopes.T @ moments @ slopes)
    variances, axes = variances[-_DIMENSIONS:].clip(1e-12), axes[:, -_DIMENSIONS:]
    basis, weights = slopes @ axes / np.sqrt(variances) / space.deviation[:, None], variances**0.25
    return basis.astype(np.float16).astype(np.float32), weights / np.sqrt(np.mean(weights**2))
