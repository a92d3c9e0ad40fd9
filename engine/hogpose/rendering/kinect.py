"""What a structured-light sensor makes of true depth. The figures are those of the first Kinect."""

import cv2
import numpy as np

from hogpose_kernels.devices import HostArray

_BASELINE_MM, _STEPS_A_PIXEL = 75.0, 8
_RANGE_MM = (450, 5000)


def _ripples(rng: np.random.Generator, shape: tuple[int, ...], length: float) -> HostArray:
    coarse = rng.standard_normal((int(shape[0] / length) + 2, int(shape[1] / length) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def sensed(inverse_depth: HostArray, focal: float, rng: np.random.Generator) -> HostArray:
    """Turn one over the depth in millimetres into uint16 millimetres, with zero for a hole."""
    shape, disparity = inverse_depth.shape, np.maximum(inverse_depth, 0) * np.float32(focal * _BASELINE_MM)
    rows, columns = np.indices(shape, np.float32)
    # The projector is to one side, so a near thing leaves a shadow on what lies behind it.
    lit_from = columns - disparity
    holes = lit_from > np.minimum.accumulate(lit_from[:, ::-1], axis=1)[:, ::-1] + 1

    # Dots are matched in windows, which frays outlines, swells near things and rounds off detail.
    fray = rng.uniform(0.2, 0.9)
    x, y = (own + _ripples(rng, shape, 3) * fray for own in (columns, rows))
    disparity = cv2.remap(disparity, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.5:
        disparity = cv2.dilate(disparity, np.ones((3, 3), np.uint8))
    disparity = cv2.bilateralFilter(disparity, 9, rng.uniform(1, 2.5), rng.uniform(0.8, 3))
    steepness = np.hypot(*np.gradient(disparity)) / np.maximum(disparity, 1) * focal
    holes |= steepness * np.exp(0.6 * _ripples(rng, shape, 4)) > rng.uniform(3, 25)
    holes |= _ripples(rng, shape, rng.uniform(5, 14)) > rng.uniform(1.7, 3.2)

    for length in (1, 3, 9):
        disparity += _ripples(rng, shape, length) * rng.uniform(0.005, 0.05)
    steps = _STEPS_A_PIXEL if rng.random() < 0.8 else 4 * _STEPS_A_PIXEL  # as in later sensors
    depth = focal * _BASELINE_MM * steps / np.maximum(np.round(disparity * steps), 1)
    return np.where(holes | (depth < _RANGE_MM[0]) | (depth > _RANGE_MM[1]), 0, depth + 0.5).astype(np.uint16)
