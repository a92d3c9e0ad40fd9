"""Random grey patterns, as float32 images."""

from collections.abc import Sequence
from typing import SupportsIndex

import cv2
import numpy as np

from hogpose_kernels.devices import HostArray


def noise(rng: np.random.Generator, size: int, rows: SupportsIndex, columns: SupportsIndex) -> HostArray:
    """Smooth noise of about unit deviation, with so many bumps down and across."""
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def smoothstep(values: HostArray, low: float, high: float) -> HostArray:
    ramp = np.clip((values - low) / (high - low), 0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def scenery(rng: np.random.Generator, backgrounds: Sequence[HostArray], size: int) -> HostArray:
    """A random part of a random background."""
    image = backgrounds[int(rng.integers(len(backgrounds)))]
    side = max(int(min(image.shape) * rng.uniform(0.25, 1)), 1)
    top, left = (rng.integers(length - side + 1) for length in image.shape)
    part = cv2.resize(image[top : top + side, left : left + side], (size, size))
    return np.ascontiguousarray(np.rot90(part, int(rng.integers(4))), np.float32)


def material(rng: np.random.Generator, backgrounds: Sequence[HostArray], size: int) -> HostArray:
    """Anything from a plain tone to a busy picture: cloth, or a wall."""
    contrast = min(rng.uniform(0, 1.3) ** 2, 1)
    return scenery(rng, backgrounds, size) * contrast + rng.uniform(10, 245) * (1 - contrast)


def clutter(rng: np.random.Generator, count: int = 16, size: int = 512) -> list[HostArray]:
    """Stand-ins for photos of rooms: overlapping rectangles of every size and tone."""
    scenes = np.zeros((count, size, size), np.uint8)
    for scene in scenes:
        for side in np.sort(size * rng.random(300) ** 3)[::-1]:
            rectangle = (
                rng.uniform(0, size, 2).tolist(),
                (side * rng.uniform(0.2, 2, 2)).tolist(),
                rng.normal(0, 25),
            )
            cv2.fillConvexPoly(
                scene, cv2.boxPoints(rectangle).astype(np.int32), rng.uniform(0, 255), cv2.LINE_AA
            )
    return list(scenes)
