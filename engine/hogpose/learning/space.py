"""Standardised descriptors, and the kernel matrices that several fits share."""

from functools import lru_cache

import numpy as np

from hogpose.regressors.svr import blocks, closeness, half_norms
from hogpose_kernels.devices import HostArray, array_module, to_host

MOST_EXACT = 20_000
"""Samples. libsvm needs a kernel in double precision, which is then 3 GiB."""
_STEPS = 16
"""To a standard deviation. Features are rounded before a fit, so they are stored exactly, in about a byte."""
_ROWS_AT_ONCE = 4096


class Space:
    """Each feature has mean 0 and, unless it is weighted, deviation 1."""

    def __init__(
        self,
        descriptors: HostArray,
        device: str,
        weights: HostArray | float = 1,
        rounded: bool = True,
        shared: bool = False,
    ) -> None:
        parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(descriptors), _ROWS_AT_ONCE)]
        self.device, self.mean = device, descriptors.mean(axis=0, dtype=np.float64).astype(np.float32)
        deviation = np.sqrt(
            np.sum([np.square(descriptors[part] - self.mean).sum(axis=0) for part in parts], axis=0)
            / len(descriptors)
        )
        # A feature that hardly varies would only magnify its noise.
        self.deviation = (np.maximum(deviation, deviation.mean() / 100 or 1) / weights).astype(np.float32)
        self.features = np.empty(descriptors.shape, np.float32)
        self.length, self._shared = len(self.mean), shared
        for part in parts:
            standard = (descriptors[part] - self.mean) / self.deviation
            self.features[part] = np.round(standard * _STEPS) / _STEPS if rounded else standard
        self._whole_kernel = lru_cache(2)(
            lambda gamma: kernel_between(self.features, self.features, gamma, device)
        )

    def of(self, rows: HostArray) -> HostArray:
        """Return the features of some rows, which are in order and not repeated."""
        return self.features if len(rows) == len(self.features) else self.features[rows]

    def kernel(self, rows: HostArray, gamma: float) -> HostArray:
        """Return the RBF kernel of some rows. In a shared space it is cut from one of all, which is kept."""
        if self._shared and 2 * len(rows) >= len(self.features):
            return self._whole_kernel(gamma)[np.ix_(rows, rows)]
        return kernel_between(self.of(rows), self.of(rows), gamma, self.device)


def kernel_between(points: HostArray, others: HostArray, gamma: float, device: str) -> HostArray:
    xp, kernel = array_module(device), np.empty((len(points), len(others)))
    points, others = xp.asarray(points), xp.asarray(others)
    norms = half_norms(others)
    for block in blocks(points, len(others)):
        nearness = closeness(points[block], others, norms)
        kernel[block] = to_host(xp.exp(xp.multiply(nearness, 2 * gamma, out=nearness), out=nearness))
    return kernel
