"""Rotated and scaled square crops, without aliasing, as intensities.

A window is `(x, y, side, angle)`: its centre and side in pixels of the photo, where pixel i spans i to
i + 1, and its turn in radians, anticlockwise as the photo is viewed. Each output pixel is the mean of
`samples × samples` bilinear samples spread evenly over its footprint. They are read from the first octave
in which they lie less than `MAX_SPACING` pixels apart, so every pixel under the window contributes.
Beyond the photo, its edge pixels repeat.

The mean becomes an intensity by interpolation between those of the two nearest grey levels, and is never
rounded: alignment crops again and again, and would grow a rounding step into tenths of a degree of pose.
"""

import numpy as np

from hogpose_kernels.devices import Array, device_of, implementation, namespace
from hogpose_kernels.hog import tone_table
from hogpose_kernels.pyramid import Pyramid

MAX_SPACING = 1.375


def crop(pyramid: Pyramid, photos: Array, windows: Array, size: int, samples: int, gamma: float) -> Array:
    """Cut `windows (n, 4)` out of `photos (n,)`, as float32 `(n, size, size)`."""
    if samples not in (1, 2):
        raise ValueError(f"a crop takes 1 or 2 samples along a pixel, not {samples}")
    xp = namespace(pyramid.pixels)
    patches = xp.empty((len(windows), size, size), np.float32)
    if len(windows):
        photos, windows = xp.ascontiguousarray(photos, np.int32), xp.ascontiguousarray(windows, np.float32)
        tones = tone_table(device_of(patches), gamma)
        implementation("crop", patches)(pyramid, photos, windows, samples, tones, patches)
    return patches
