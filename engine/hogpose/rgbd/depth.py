"""A depth image as a caller holds it, checked."""

from typing import NamedTuple

import numpy as np

from hogpose.geometry.cameras import Calibration
from hogpose_kernels.devices import Array, array_module, device_of, to_host

_NEAREST_MM, _FARTHEST_MM = 260, 5500
"""No sensor has all of a scene nearer than the first, and none resolves a face beyond the second."""
_ENOUGH_READINGS, _OFF_CENTRE = 20, 0.1
_WIDEST_VIEW = 0.15
"""The least focal length, in widths of the image."""


class Depth(NamedTuple):
    values: Array
    """uint16 or float32 `(h, w)`. What is not a positive number is a hole."""
    calibration: Calibration


def _check_unit(values: Array, unit: float) -> None:
    sample = to_host(values[::8, ::8])
    if len(sample := sample[np.isfinite(sample) & (sample > 0)]) < _ENOUGH_READINGS:
        return
    near, middle, far = np.percentile(sample, [0.5, 50, 99.5]) * unit
    if near > _FARTHEST_MM or far < _NEAREST_MM or middle < _NEAREST_MM * 0.7:
        raise ValueError(
            f"at {unit:g} mm a step, depth runs from {near:.4g} to {far:.4g} mm, so it is in another unit "
            "or was saved with 8 bits; give its unit"
        )


def checked_depth(values: Array, calibration: Calibration, width: int, height: int) -> Depth:
    """Check a depth image against its calibration, and the size of its colour image."""
    values = array_module(device_of(values)).asarray(values)
    if values.dtype.itemsize == 1:
        raise ValueError("depth has only 8 bits, too few for millimetres; save it as 16-bit PNG or .npy")
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim != 2 or not values.size or values.dtype.kind not in "uif":
        raise ValueError(f"depth must be numbers of the shape (h, w), not {values.dtype} {values.shape}")
    if calibration.depth is None and values.shape != (height, width):
        raise ValueError(
            f"depth is {values.shape[1]}×{values.shape[0]} and colour {width}×{height}, so it is not "
            "aligned; "
            "give the calibration of both cameras"
        )
    for lens, side in ((calibration.colour, width), (calibration.depth, values.shape[1])):
        if lens and min(lens.fx, lens.fy) < _WIDEST_VIEW * side:
            raise ValueError(
                f"the focal length must be in pixels, and {min(lens.fx, lens.fy):g} is too short"
            )
    cx, cy = calibration.colour.cx, calibration.colour.cy
    if calibration.depth is None and max(abs(cx / width - 0.5), abs(cy / height - 0.5)) > _OFF_CENTRE:
        raise ValueError(
            f"cx and cy, {cx:g} and {cy:g}, are far from the middle of {width}×{height}, as if for another "
            "resolution; for a cropped frame, give the calibration of both cameras"
        )
    _check_unit(values, calibration.unit)
    return Depth(
        values if values.dtype in (np.uint16, np.float32) else values.astype(np.float32), calibration
    )
