"""Descriptors of patches, and of windows in photos."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from hogpose_kernels import hog as kernel
from hogpose_kernels.crop import crop
from hogpose_kernels.devices import Array, array_module, device_of, namespace
from hogpose_kernels.hog import HogSpec
from hogpose_kernels.laplacian import LaplacianSpec, laplacian
from hogpose_kernels.lgo import LgoSpec, lgo
from hogpose_kernels.pyramid import Pyramid

_KERNELS: dict[type, Callable[[Array, Any], Array]] = {
    HogSpec: kernel.hog,
    LgoSpec: lgo,
    LaplacianSpec: laplacian,
}
_WINDOWS_AT_ONCE = {"cpu": 48, "cuda": 16384}
"""Few enough to stay in a core's cache; enough to fill a GPU."""


def hog(
    patches: Array, cell: int = 24, block: int = 4, bins: int = 9, signed: bool = False, gamma: float = 0.2
) -> Array:
    """Compute histograms of oriented gradients, on the device that holds the patches.

    Parameters
    ----------
    patches : uint8 array of shape (n, h, w), NumPy or CuPy
    cell : the side of a cell, in pixels
    block : the side of a normalisation block, in cells; blocks move by one cell
    bins : the number of orientations
    signed : spread the bins over 360° instead of 180°
    gamma : intensity is ``(v / 255) ** gamma``

    Returns
    -------
    float32 array of shape (n, d), ordered by block row, block column, cell row, cell column and bin.
    The defaults are those of Straka's thesis (2009), and give d = 576 for 120×120 patches.
    """
    if isinstance(patches, list) and len({np.shape(own) for own in patches}) > 1:
        raise ValueError("patches must all have one size")
    patches = array_module(device_of(patches)).asarray(patches)
    if patches.dtype != np.uint8:
        raise TypeError(f"patches must be uint8, not {patches.dtype}")
    if patches.ndim != 3 or (patches.shape[2] in (3, 4) and patches.shape[2] < cell * block):
        raise ValueError(
            f"patches must be grey and have the shape (n, h, w), not {patches.shape}; one patch is "
            "patch[None]"
        )
    with patches.device if device_of(patches) == "cuda" else nullcontext():
        return kernel.hog(patches, HogSpec(cell, block, bins, signed, gamma))


@dataclass(frozen=True)
class Descriptor:
    """How a stage sees a window: a crop of `size` pixels, and its HOG, LGO or Laplacian."""

    size: int
    samples: int
    """Along each side of a pixel of the crop."""
    spec: HogSpec | LgoSpec | LaplacianSpec
    zoom: float = 1.0
    """The crop's side, as a share of the window's."""

    @property
    def grid(self) -> tuple[int, int, int]:
        return self.spec.grid(self.size, self.size)

    def patches(self, pyramid: Pyramid, photos: Array, windows: Array) -> Array:
        seen = windows.copy()
        seen[:, 2] *= self.zoom
        return crop(pyramid, photos, seen, self.size, self.samples, self.spec.gamma)

    def describe(self, patches: Array) -> Array:
        return _KERNELS[type(self.spec)](patches, self.spec)

    def over_windows(
        self, function: Callable[[Array], Array], pyramid: Pyramid, photos: Array, windows: Array
    ) -> Array:
        """Apply a function of patches to any number of windows, in bounded memory."""
        step = _WINDOWS_AT_ONCE[device_of(windows)]
        parts = [
            function(self.patches(pyramid, photos[start : start + step], windows[start : start + step]))
            for start in range(0, max(len(windows), 1), step)
        ]
        return namespace(windows).concatenate(parts)
