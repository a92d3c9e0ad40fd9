"""Fitting the mixtures with which faces are spotted."""

import numpy as np

from hogpose.labels import Labels
from hogpose.learning import libraries
from hogpose.learning.examples import TrainingError
from hogpose.rgbd.mixture import Mixture
from hogpose_kernels.devices import HostArray

RANK = 64
_CUBE_DEGREES = 5
_MOST_SAMPLES, _LEAST_A_COMPONENT = 12_000, 2
_RIDGE = 0.3
"""Added to every variance, as a share of the mean variance. A person's few poses span few directions."""


def one_from_each_cube(labels: Labels) -> HostArray:
    """Return rows that hold one face of each person from each 5° cube of poses."""
    cubes = np.floor(np.nan_to_num(labels.angles) / _CUBE_DEGREES + 0.5)
    return np.sort(np.unique(np.column_stack([labels.subjects, cubes]), axis=0, return_index=True)[1])


def truncated(weights: HostArray, means: HostArray, covariances: HostArray, rank: int) -> Mixture:
    """Keep each component's widest axes, and give the others their mean variance."""
    variances, axes = np.linalg.eigh(covariances.astype(np.float64))
    length = means.shape[1]
    widest, floors = variances[:, -rank:], variances[:, :-rank].mean(axis=1)
    axes = axes[:, :, -rank:].swapaxes(1, 2) * np.sqrt((1 / floors[:, None] - 1 / widest).clip(0))[..., None]
    volumes = np.log(widest).sum(axis=1) + (length - rank) * np.log(floors) + length * np.log(2 * np.pi)
    arrays = means, axes.astype(np.float16), floors, np.log(weights) - volumes / 2
    return Mixture(*(np.ascontiguousarray(own, np.float32) for own in arrays))


def fit_mixture(descriptors: HostArray, components: int) -> Mixture:
    """Fit by expectation maximisation. Rows of NaN are passed over."""
    usable = np.flatnonzero(~np.isnan(descriptors[:, 0]))
    if len(usable) < _LEAST_A_COMPONENT * components:
        raise TrainingError(f"too few different windows for a mixture of {components}: {len(usable)}")
    samples = descriptors[np.random.default_rng(0).permutation(usable)[:_MOST_SAMPLES]]
    ridge = max(_RIDGE * float(samples.var(axis=0).mean()), 1e-6)
    return truncated(*libraries.gaussian_mixture(samples, components, ridge), RANK)
