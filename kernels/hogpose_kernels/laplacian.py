"""The magnitude of the Laplacian of a Gaussian, pooled, for a batch of square patches.

The filter is `g''(x) g(y) + g(x) g''(y)` on 7×7 pixels. g is a Gaussian that sums to one, and g'' its second
derivative less the multiple of g that makes it sum to zero. Beyond the patch, its edge pixels repeat. Each
output is the mean of the absolute response over `pool × pool` pixels, row by row.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hogpose_kernels.devices import Array, HostArray, constant, device_of, implementation, namespace

REACH = 3
TAPS = 2 * REACH + 1


@dataclass(frozen=True)
class LaplacianSpec:
    sigma: float = 1.0
    pool: int = 4
    gamma: ClassVar[float] = 1.0

    def grid(self, height: int, width: int) -> tuple[int, int, int]:
        if height != width or not 1 <= self.pool <= height or height % self.pool or not self.sigma > 0:
            raise ValueError(
                f"the Laplacian needs a positive sigma, and a square of whole {self.pool} px pools"
            )
        return height // self.pool, width // self.pool, 1


@constant
def _taps(sigma: float) -> HostArray:
    """Return g and g''."""
    squares = (np.arange(-REACH, REACH + 1) / sigma) ** 2
    bell = np.exp(-squares / 2) / np.exp(-squares / 2).sum()
    return np.array([bell, bell * (squares - bell @ squares) / sigma**2], np.float32)


def laplacian(patches: Array, spec: LaplacianSpec) -> Array:
    """Describe float32 `(n, s, s)` intensities as float32 `(n, d)`."""
    xp, (side, _, _) = namespace(patches), spec.grid(*patches.shape[1:])
    descriptors = xp.empty((len(patches), side * side), np.float32)
    if len(patches):
        taps = _taps(device_of(patches), spec.sigma)
        implementation("laplacian", patches)(
            xp.ascontiguousarray(patches, np.float32), taps, spec.pool, descriptors
        )
    return descriptors
