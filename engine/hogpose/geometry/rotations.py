"""Head rotations, on NumPy or CuPy arrays.

With x right, y up and z toward the camera, a pose is `Ry(yaw) Rx(pitch) Rz(roll)`. Positive yaw turns the
nose toward the image's right, positive pitch looks down, and positive roll is anticlockwise.
"""

import numpy as np

from hogpose_kernels.devices import Array, namespace


def _about(axis: int, radians: Array) -> Array:
    xp = namespace(radians)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    cos, sin = xp.cos(radians), xp.sin(radians)
    matrices = xp.zeros((*radians.shape, 3, 3), cos.dtype)
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = cos
    matrices[..., first, second], matrices[..., second, first] = -sin, sin
    return matrices


def from_angles(angles: Array) -> Array:
    """Turn `(..., 3)` yaw, pitch and roll in degrees into `(..., 3, 3)` matrices."""
    radians = angles * (np.pi / 180)
    return _about(1, radians[..., 0]) @ _about(0, radians[..., 1]) @ _about(2, radians[..., 2])


def to_angles(rotations: Array) -> Array:
    xp = namespace(rotations)
    yaw = xp.arctan2(rotations[..., 0, 2], rotations[..., 2, 2])
    pitch = xp.arctan2(-rotations[..., 1, 2], xp.hypot(rotations[..., 1, 0], rotations[..., 1, 1]))
    roll = xp.arctan2(rotations[..., 1, 0], rotations[..., 1, 1])
    return xp.stack([yaw, pitch, roll], axis=-1) * (180 / np.pi)


def turned(rotations: Array, radians: Array) -> Array:
    """Return the rotations as they look once the image is turned anticlockwise."""
    return _about(2, radians) @ rotations


def twist(rotations: Array) -> Array:
    """Return the part of each rotation that lies in the image's plane, in radians.

    Unlike roll it follows a turn of the image exactly, in profile too.
    """
    return namespace(rotations).arctan2(
        rotations[..., 1, 0] - rotations[..., 0, 1], rotations[..., 0, 0] + rotations[..., 1, 1]
    )


def mirrored(rotations: Array) -> Array:
    """Return the rotations as they look once the image is flipped left to right."""
    flipped = rotations.copy()
    flipped[..., 0, 1:] *= -1
    flipped[..., 1:, 0] *= -1
    return flipped


def nearest_rotations(matrices: Array) -> Array:
    """Project `(n, 3, 3)` regressed matrices onto the rotations."""
    xp = namespace(matrices)
    if not len(matrices):
        return matrices
    left, _, right = xp.linalg.svd(matrices)
    left[:, :, 2] *= xp.sign(xp.linalg.det(left @ right))[:, None]
    return left @ right


def degrees_between(first: Array, second: Array) -> Array:
    """Return the geodesic distance between rotations."""
    xp = namespace(first)
    chord = xp.sqrt(((first - second) ** 2).sum(axis=(-2, -1)) / 8)
    return xp.arcsin(xp.minimum(chord, 1)) * (360 / np.pi)
