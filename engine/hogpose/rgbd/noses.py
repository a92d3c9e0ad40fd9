"""From a nose to its head, and from an aligned face to the tip of its nose, by depth."""

import numpy as np

from hogpose.detection.alignment import Faces
from hogpose.geometry.cameras import sight_axes
from hogpose.geometry.rotations import nearest_rotations
from hogpose.geometry.windows import NOSE_MM, WINDOW_MM
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.relief import square
from hogpose_kernels.devices import Array, device_of, namespace

_SAMPLES, _FACE_MM, _SEARCH_MM = 24, 90.0, 60.0
_SIZE_RATIO = 1.55
"""How far a head's size, as its distance makes it, may be from the average either way."""
_LEAST_SHARE = 0.15
_POOL, _FLAT_MM = 4, 2.5
"""A face that is flatter than this is a picture of one."""
_WITHIN_MM = 90.0
"""Of the face's own distance."""
_SLACK_MM, _SOFTNESS_MM = 6.0, 2.0
"""A point so far from where the nose was expected must stand out by one more millimetre to be taken."""


def head_windows(frames: Frames, photos: Array, noses: Array) -> Array:
    """Guess the windows of faces from their noses: in profile, a nose is far to one side of its head."""
    xp = namespace(noses)
    offsets = sight_axes(noses)[:, :, :2] @ (square(device_of(noses), _SAMPLES // 2) * WINDOW_MM)
    near = xp.abs(frames.reach(photos, noses[:, :, None] + offsets) - 1) * noses[:, 2:] < _WITHIN_MM
    middles = noses + (offsets * near[:, None]).sum(axis=2) / (near.sum(axis=1)[:, None] + 1).astype(
        np.float32
    )
    return frames.windows(photos, middles, WINDOW_MM, xp.zeros(len(noses), np.float32))


def _unevenness(reach: Array, known: Array) -> Array:
    """Return how far squares of samples are from a plane, over their distance. Pooling hides noise."""
    xp, side = namespace(reach), _SAMPLES // _POOL
    counts, sums = (
        own.reshape(len(reach), side, _POOL, side, _POOL).sum(axis=(2, 4)).reshape(len(reach), side * side, 1)
        for own in (known.astype(np.float32), xp.where(known, 1 / reach - 1, np.float32(0)))
    )
    # On a plane, one over the distance is linear.
    terms = xp.concatenate([square(device_of(reach), side), xp.ones((1, side * side), np.float32)]).T
    moments = terms.T @ (terms * counts) + 1e-3 * xp.eye(3, dtype=np.float32)
    gaps = sums / xp.maximum(counts, 1) - terms @ xp.linalg.solve(moments, terms.T @ sums)
    return xp.sqrt((gaps * gaps * counts).sum(axis=(1, 2)) / (counts.sum(axis=(1, 2)) + 1))


def nose_tips(frames: Frames, faces: Faces) -> tuple[Array, Array]:
    """Return each tip `(n, 3)`, and whether depth showed it. If not, it is where an average head has it.

    The tip is the point of the surface that stands out furthest in the direction that the head faces.
    """
    xp, photos, device = namespace(faces.windows), faces.photos, device_of(faces.windows)
    middles = frames.centres(photos, faces.windows, WINDOW_MM)
    axes = sight_axes(middles)
    plane, heads = axes[:, :, :2], axes @ nearest_rotations(faces.rotations)
    guesses = middles + heads @ xp.asarray(NOSE_MM)

    def around(points: Array, side: float) -> tuple[Array, Array]:
        places = points[:, :, None] + plane @ (square(device, _SAMPLES) * side)
        return places, frames.reach(photos, places)

    # The size of a face gives its distance only roughly, and the nearest third of the readings corrects that.
    _, reach = around((middles + guesses) / 2, _FACE_MM)
    likely = (reach < _SIZE_RATIO) & (reach > 1 / _SIZE_RATIO)
    counts = likely.sum(axis=1)
    scales = xp.sort(xp.where(likely, reach, np.float32(1e3)), axis=1)[xp.arange(len(counts)), counts // 3]
    seen = counts > _LEAST_SHARE * _SAMPLES**2
    on_face = xp.abs(reach - scales[:, None]) * guesses[:, 2:] < _WITHIN_MM
    seen &= _unevenness(reach / scales[:, None], on_face) * scales * guesses[:, 2] > _FLAT_MM
    guesses = guesses * xp.where(seen, scales, np.float32(1))[:, None]

    places, reach = around(guesses, _SEARCH_MM)
    near = xp.abs(reach - 1) * guesses[:, 2:] < _WITHIN_MM
    points = places * xp.where(near, reach, np.float32(1))[:, None]
    astray = ((square(device, _SAMPLES) * (_SEARCH_MM / _SLACK_MM)) ** 2).sum(axis=0)
    ahead = ((points - guesses[:, :, None]) * heads[:, :, 2:]).sum(axis=1) - astray
    ahead = xp.where(near, ahead, np.float32(-1e3))
    weights = xp.exp(((ahead - ahead.max(axis=1)[:, None]) / _SOFTNESS_MM).clip(-60, 0))
    return (points * weights[:, None]).sum(axis=2) / weights.sum(axis=1)[:, None], seen
