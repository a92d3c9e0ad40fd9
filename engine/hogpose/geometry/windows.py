"""Windows, `(x, y, side, angle)` as `hogpose_kernels.crop` defines them, and their relation to faces.

A face's own window is `WINDOW_MM` wide on the average head, centred on a point inside the head that keeps
a profile in view, and turned by the pose's twist. A window's frame has its origin at the centre, its side
as the unit, and y down.
"""

import numpy as np

from hogpose_kernels.devices import Array, namespace

WINDOW_MM = 200.0
CENTRE_MM = (0.0, 5.0, 75.0)
"""The window's centre, in the axes of the morphable head."""
NOSE_MM = np.array([0, -9, 56], np.float32)
"""From there to the tip of the nose."""

_HALF_OUTLINE_MM = [(73, 30, 45), (68, -15, 48), (55, -50, 60), (25, -77, 88), (55, 75, 72), (25, 92, 88)]
_MIDLINE_MM = [(0, -82, 99), (0, -4, 131), (0, 52, 112), (0, 93, 95)]
_OUTLINE_MM = [*_MIDLINE_MM, *_HALF_OUTLINE_MM, *((-x, y, z) for x, y, z in _HALF_OUTLINE_MM)]
_OUTLINE = ((np.array(_OUTLINE_MM) - CENTRE_MM) / WINDOW_MM).astype(np.float32)

FACE_HEIGHT = float(np.ptp(_OUTLINE[:, 1]))
"""From forehead to chin, in window sides."""

_SIDES_PER_BOX = 1.2
"""Midway between the conventions: a forehead-to-chin box calls for 1.14, a brow-to-chin box for 1.35."""


def to_photo(windows: Array, points: Array) -> Array:
    """Take `(n, k, 2)` points from each window's frame to pixels."""
    xp = namespace(windows)
    cos, sin = xp.cos(windows[:, 3:]) * windows[:, 2:3], xp.sin(windows[:, 3:]) * windows[:, 2:3]
    u, v = points[..., 0], points[..., 1]
    return xp.stack([windows[:, :1] + cos * u + sin * v, windows[:, 1:2] - sin * u + cos * v], axis=-1)


def to_frame(windows: Array, points: Array) -> Array:
    """Take `(n, k, 2)` points from pixels to each window's frame."""
    xp = namespace(windows)
    cos, sin = xp.cos(windows[:, 3:]) / windows[:, 2:3], xp.sin(windows[:, 3:]) / windows[:, 2:3]
    x, y = points[..., 0] - windows[:, :1], points[..., 1] - windows[:, 1:2]
    return xp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def moved(windows: Array, moves: Array) -> Array:
    """Apply `(n, 4)` moves: a shift in the window's frame, the logarithm of a scale, and a turn."""
    xp = namespace(windows)
    centres = to_photo(windows, moves[:, None, :2])[:, 0]
    return xp.concatenate(
        [centres, windows[:, 2:3] * xp.exp(moves[:, 2:3]), windows[:, 3:] + moves[:, 3:]], axis=1
    )


def moves_between(windows: Array, targets: Array) -> Array:
    """Return the moves that take `windows` to `targets`."""
    xp = namespace(windows)
    shifts = to_frame(windows, targets[:, None, :2])[:, 0]
    return xp.concatenate(
        [shifts, xp.log(targets[:, 2:3] / windows[:, 2:3]), targets[:, 3:] - windows[:, 3:]], axis=1
    )


def from_boxes(boxes: Array) -> Array:
    """Guess upright windows from `(n, 4)` boxes, x y w h, of any common convention."""
    xp = namespace(boxes)
    x, y, width, height = boxes.T
    side = xp.maximum(width, height) * _SIDES_PER_BOX
    return xp.stack([x + width / 2, y + height / 2, side, xp.zeros_like(side)], axis=1)


def to_boxes(windows: Array, rotations: Array) -> Array:
    """Return the forehead-to-chin boxes, x y w h, of faces with these windows and poses."""
    xp = namespace(windows)
    outline = rotations[:, :2] @ xp.asarray(_OUTLINE.T) * windows[:, 2, None, None]
    low, high = outline.min(axis=2), outline.max(axis=2)
    corner = xp.stack([windows[:, 0] + low[:, 0], windows[:, 1] - high[:, 1]], axis=1)
    return xp.concatenate([corner, high - low], axis=1)
