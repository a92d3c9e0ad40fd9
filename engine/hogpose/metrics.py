"""How far results are from labels."""

import numpy as np

from hogpose_kernels.devices import HostArray


def angle_errors(measured: HostArray, labelled: HostArray) -> HostArray:
    """Return absolute differences in degrees, the short way round."""
    return np.abs((measured - labelled + 180) % 360 - 180)


def box_overlaps(first: HostArray, second: HostArray) -> HostArray:
    """Return the intersection over union of every pair of boxes, x y w h, as `(len(first), len(second))`."""
    a, b = first[:, None], second[None]
    low, high = (
        np.maximum(a[..., :2], b[..., :2]),
        np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]),
    )
    shared = (high - low).clip(0).prod(axis=2)
    return shared / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared)
