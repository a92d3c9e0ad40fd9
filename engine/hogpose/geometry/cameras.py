"""Cameras, whose axes are x right, y down and z forward, in millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Self

import numpy as np

from hogpose.geometry.rotations import from_angles, to_angles
from hogpose_kernels.devices import Array, HostArray, namespace

FLIP = np.array([1, -1, -1], np.float32)
"""Between a camera's axes and a pose's, which have y up and z toward the camera."""
_COEFFICIENTS = 8
_UNDISTORTING_STEPS = 12
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_FARTHEST_APART_MM = 1000


@dataclass(frozen=True)
class Lens:
    """Intrinsics as OpenCV has them: in pixels, with the centre of the first pixel at zero."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    """k1, k2, p1, p2, k3, k4, k5 and k6, or the first few."""

    def __post_init__(self) -> None:
        if not all(map(isfinite, (self.fx, self.fy, self.cx, self.cy))) or min(self.fx, self.fy) <= 0:
            raise ValueError(f"fx and fy must be positive, and cx and cy finite: {self}")
        given = np.ravel(self.distortion).astype(float)
        if given[_COEFFICIENTS:].any() or not np.isfinite(given).all():
            raise ValueError(f"distortion is at most {_COEFFICIENTS} finite coefficients: {self}")
        padded = np.append(given, np.zeros(_COEFFICIENTS))[:_COEFFICIENTS]
        object.__setattr__(self, "distortion", tuple(padded.tolist()))

    @property
    def numbers(self) -> tuple[float, ...]:
        return self.fx, self.fy, self.cx, self.cy, *self.distortion

    @classmethod
    def of(cls, numbers: Sequence[float]) -> Self:
        fx, fy, cx, cy, *distortion = map(float, numbers)
        return cls(fx, fy, cx, cy, distortion)


@dataclass(frozen=True)
class Calibration:
    """How a depth image relates to its colour image."""

    colour: Lens
    depth: Lens | None = None
    """None if the depth image is already aligned to the colour image."""
    rotation: Sequence[float] | HostArray = _IDENTITY
    translation: Sequence[float] | HostArray = (0.0, 0.0, 0.0)
    """A point p of the depth camera is `rotation · p + translation` in the colour camera, in millimetres."""
    unit: float = 1.0
    """The millimetres that a depth value of one stands for."""

    def __post_init__(self) -> None:
        rotation, translation = (np.ravel(own).astype(float) for own in (self.rotation, self.translation))
        matrix = np.resize(rotation, (3, 3))
        if rotation.size != 9 or not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01):
            raise ValueError(f"the rotation must be a 3×3 rotation matrix, not {rotation.tolist()}")
        if np.linalg.det(matrix) < 0:
            raise ValueError("the rotation is a reflection")
        if translation.size != 3 or not np.abs(translation).max() < _FARTHEST_APART_MM:
            raise ValueError(f"the translation must be x, y and z in millimetres, not {translation.tolist()}")
        if 1e-3 < np.abs(translation).max() < 0.5:
            raise ValueError(
                f"the translation seems to be in metres, not millimetres: {translation.tolist()}"
            )
        if not 0 < self.unit < np.inf:
            raise ValueError(f"the depth unit must be a positive number of millimetres, not {self.unit}")
        object.__setattr__(self, "rotation", tuple(rotation.tolist()))
        object.__setattr__(self, "translation", tuple(translation.tolist()))

    @property
    def numbers(self) -> tuple[float, ...]:
        depth = self.depth.numbers if self.depth else ()
        return (*map(float, (*self.colour.numbers, *self.rotation, *self.translation, self.unit, *depth)),)

    @classmethod
    def of(cls, numbers: Sequence[float]) -> Self:
        depth = Lens.of(numbers[25:]) if len(numbers) > 25 else None
        return cls(Lens.of(numbers[:12]), depth, numbers[12:21], numbers[21:24], numbers[24])


def distorted(rays: Array, coefficients: Array) -> Array:
    """Bend `(..., 2)` rays, x / z and y / z, as lenses with `(..., 8)` coefficients do."""
    x, y = rays[..., 0], rays[..., 1]
    k1, k2, p1, p2, k3, k4, k5, k6 = (coefficients[..., index] for index in range(_COEFFICIENTS))
    r = x * x + y * y
    radial = (1 + r * (k1 + r * (k2 + r * k3))) / (1 + r * (k4 + r * (k5 + r * k6)))
    across = x * radial + 2 * p1 * x * y + p2 * (r + 2 * x * x)
    return namespace(rays).stack([across, y * radial + p1 * (r + 2 * y * y) + 2 * p2 * x * y], axis=-1)


def undistorted(bent: Array, coefficients: Array) -> Array:
    rays = bent
    for _ in range(_UNDISTORTING_STEPS):
        rays = (rays + bent - distorted(rays, coefficients)).clip(-10, 10)
    return rays


def sight_axes(points: Array) -> Array:
    """Return `(n, 3, 3)`, whose columns are right, up and toward the camera, for a look at each point.

    They are the camera's own axes, turned by the least rotation that makes it look there.
    """
    xp = namespace(points)
    x, y, z = (points / xp.sqrt((points * points).sum(axis=1))[:, None]).T
    shear = x * y / (1 + z)
    rows = [[1 - x * x / (1 + z), shear, -x], [-shear, y * y / (1 + z) - 1, -y], [-x, y, -z]]
    return xp.stack([xp.stack(row, axis=1) for row in rows], axis=1)


def _turns(points: HostArray) -> HostArray:
    return np.diag(FLIP) @ sight_axes(np.asarray(points, float).reshape(-1, 3))


def to_camera_axes(angles: HostArray, points: HostArray) -> HostArray:
    """Restate `(n, 3)` yaw, pitch and roll so that zero is parallel to the camera's axis.

    `points (n, 3)` lie anywhere on the lines of sight to the faces: their noses, or for a pixel (u, v) the
    ray `((u − cx) / fx, (v − cy) / fy, 1)`.
    """
    return to_angles(_turns(points) @ from_angles(np.asarray(angles, float))).reshape(np.shape(angles))


def from_camera_axes(angles: HostArray, points: HostArray) -> HostArray:
    """Undo `to_camera_axes`."""
    rotations = _turns(points).swapaxes(1, 2) @ from_angles(np.asarray(angles, float))
    return to_angles(rotations).reshape(np.shape(angles))
