"""Rotated and scaled square crops, without aliasing.

A window is `(x, y, side, angle)`: its centre and side in pixels of the photo, where pixel i spans i to
i + 1, and its turn in radians, anticlockwise as the photo is viewed. Each output pixel is the mean of
`samples × samples` bilinear samples spread evenly over its footprint. They are read from the first octave
in which they lie less than `MAX_SPACING` pixels apart, so every pixel under the window contributes.
Beyond the photo, its edge pixels repeat.
"""

import numpy as np

from hogpose_kernels.devices import Array, implementation, namespace
from hogpose_kernels.pyramid import Pyramid

MAX_SPACING = 1.375


def crop(pyramid: Pyramid, photos: Array, windows: Array, size: int, samples: int) -> Array:
    """Cut `windows (n, 4)` out of `photos (n,)`, as uint16 `(n, size, size)` in `hog.FINE_STEPS`."""
    xp = namespace(pyramid.pixels)
    patches = xp.empty((len(windows), size, size), np.uint16)
    if len(windows):
        photos, windows = xp.ascontiguousarray(photos, np.int32), xp.ascontiguousarray(windows, np.float32)
        implementation("crop", patches)(pyramid, photos, windows, samples, patches)
    return patches
