"""Histograms of oriented gradients for a batch of patches.

Intensity is `(v / 255) ** gamma`. Gradients are centred differences, with the edge pixel repeated and y
pointing down. Bin k is centred on `k * span / bins`, for a span of 180° or 360°, and wraps. Cell i is
centred on `(i + 0.5) * cell` and pixel x on `x + 0.5`; a side of s pixels has `s // cell` cells. Each
pixel's magnitude is shared linearly between two bins and four cells, and shares of cells that do not exist
are dropped. Blocks move by one cell. Each is divided by `sqrt(|v|² + 1e-6)`, clipped at 0.2 and divided
again. The order is block row, block column, cell row, cell column, bin.
"""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from hogpose_kernels.devices import Array, HostArray, constant, device_of, implementation, namespace

BLOCK_EPSILON = 1e-6
BLOCK_CLIP = 0.2
MAX_BINS = 180


@dataclass(frozen=True)
class HogSpec:
    """The geometry of a descriptor: `cell` in pixels, `block` in cells."""

    cell: int = 24
    block: int = 4
    bins: int = 9
    signed: bool = False
    gamma: float = 0.2

    def __post_init__(self) -> None:
        for name, least in (("cell", 1), ("block", 1), ("bins", 2)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
            # NumPy's narrow integers would overflow in the sizes worked out from these.
            object.__setattr__(self, name, int(value))
        if self.bins > MAX_BINS:
            raise ValueError(f"bins must be at most {MAX_BINS}, not {self.bins}")
        if not 0 < self.gamma < np.inf:
            raise ValueError(f"gamma must be positive, not {self.gamma!r}")

    def grid(self, height: int, width: int) -> tuple[int, int, int]:
        """Return the block rows, block columns and values a block of a patch's descriptor."""
        rows, columns = (side // self.cell - self.block + 1 for side in (height, width))
        if min(rows, columns) < 1:
            raise ValueError(
                f"a {height}×{width} patch is smaller than one block "
                f"({self.block}×{self.block} cells of {self.cell} px)"
            )
        return rows, columns, self.block**2 * self.bins


@constant
def tone_table(gamma: float) -> HostArray:
    """Return the intensity of each grey level."""
    return ((np.arange(256) / 255) ** gamma).astype(np.float32)


def hog(patches: Array, spec: HogSpec) -> Array:
    """Describe `(n, h, w)` patches as float32 `(n, d)`. Float32 patches hold intensities already."""
    if patches.dtype not in (np.uint8, np.float32):
        raise TypeError(f"patches must be uint8 or float32, not {patches.dtype}")
    xp = namespace(patches)
    count, height, width = patches.shape
    rows, columns, depth = spec.grid(height, width)
    descriptors = xp.empty((count, rows * columns * depth), np.float32)
    if count:
        tones = tone_table(device_of(patches), spec.gamma)
        implementation("hog", patches)(xp.ascontiguousarray(patches), tones, spec, descriptors)
    return descriptors
