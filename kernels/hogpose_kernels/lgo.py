"""Localised gradient orientations (Murphy-Chutorian et al., 2007), for a batch of square patches.

Sobel gradients are taken inside a border of one pixel, with y pointing down. Each pixel counts once, in its
cell, for bin `floor(bins * (angle / 360° + 0.5))`. The counts are smoothed by (1, 2, 1) across, down and
round the bins; cells that do not exist are empty. The vector is scaled to unit length, clipped at 0.2 and
scaled again. The order is cell row, cell column, bin.

A hard count would let rounding move a pose by tenths of a degree, so it is made continuous in two places.
Within `EDGE` bins of a boundary, a pixel is shared linearly between both sides. And it counts
`m² / (m² + FLAT²)` for a magnitude m, so that a flat pixel, which has no direction, counts nothing.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hogpose_kernels.devices import Array, implementation, namespace

EDGE = 0.1
FLAT = 2 / 255
CLIP, EPSILON = 0.2, 1e-6
_MOST_PIXELS, _MOST_VALUES = 64 * 64, 1024


@dataclass(frozen=True)
class LgoSpec:
    cell: int = 8
    bins: int = 8
    gamma: ClassVar[float] = 1.0

    def grid(self, height: int, width: int) -> tuple[int, int, int]:
        """Return the cell rows, cell columns and bins of a patch's descriptor."""
        cells = (height - 2) // max(self.cell, 1)
        if height != width or cells < 1 or cells * self.cell != height - 2 or self.bins < 3:
            raise ValueError(
                f"LGO needs 3 bins, and a square of whole {self.cell} px cells with a border of 1"
            )
        if (height - 2) ** 2 > _MOST_PIXELS or cells**2 * self.bins > _MOST_VALUES:
            raise ValueError(f"LGO takes at most {_MOST_PIXELS} pixels to at most {_MOST_VALUES} values")
        return cells, cells, self.bins


def lgo(patches: Array, spec: LgoSpec) -> Array:
    """Describe float32 `(n, s, s)` intensities, from 0 to 1, as float32 `(n, d)`."""
    xp, (cells, _, bins) = namespace(patches), spec.grid(*patches.shape[1:])
    descriptors = xp.empty((len(patches), cells * cells * bins), np.float32)
    if len(patches):
        implementation("lgo", patches)(xp.ascontiguousarray(patches, np.float32), spec, descriptors)
    return descriptors
