"""Standardised descriptors, and the kernel matrices that several fits share."""

import numpy as np

from hogpose.learning.libraries import side_by_side
from hogpose.regressors.svr import closeness, half_norms
from hogpose_kernels.devices import HostArray, array_module, to_host

MOST_EXACT = 20_000
"""Samples. libsvm needs a kernel in double precision, which is then 3 GiB."""
_STEPS = 16
"""To a standard deviation. Features are rounded before a fit, so they are stored exactly, in about a byte."""
_ROWS_AT_ONCE = 4096
_TILE = {"cpu": 504, "cuda": 4096}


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
        self._kept: dict[float, HostArray] = {}

    def of(self, rows: HostArray) -> HostArray:
        """Return the features of some rows, which are in order and not repeated."""
        return self.features if len(rows) == len(self.features) else self.features[rows]

    def kernels(self, rows: HostArray, gammas: set[float]) -> dict[float, HostArray]:
        """Return RBF kernels of some rows. A shared space cuts them from those of all, which it keeps."""
        if not self._shared or 2 * len(rows) < len(self.features):
            return rbf_kernels(self.of(rows), gammas, self.device)
        if not gammas <= self._kept.keys():
            self._kept.clear()
            self._kept = rbf_kernels(self.features, gammas, self.device)
        return {gamma: self._kept[gamma][np.ix_(rows, rows)] for gamma in gammas}


def rbf_kernels(features: HostArray, gammas: set[float], device: str) -> dict[float, HostArray]:
    """Each distance is found once, for both halves of every kernel, in tiles that stay in cache."""
    xp, count, side = array_module(device), len(features), _TILE[device]
    kernels, points = {gamma: np.empty((count, count)) for gamma in gammas}, xp.asarray(features)
    norms = half_norms(points)

    def fill(top: int) -> None:
        for left in range(0, top + 1, side):
            rows, columns = slice(top, top + side), slice(left, left + side)
            nearness = closeness(points[rows], points[columns], norms[columns])
            for gamma, kernel in kernels.items():
                tile = to_host(xp.exp(nearness * (2 * gamma)))
                kernel[rows, columns], kernel[columns, rows] = tile, tile.T

    side_by_side(fill, range(0, count * bool(gammas), side)[::-1], device)
    return kernels
