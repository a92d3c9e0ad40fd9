"""Bringing a scanned head, in any unit and orientation, to the project's axes by its eyes."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import CENTRE_MM, WINDOW_MM
from hogpose.models.model import ANGLES, EYES, Model, stacked
from hogpose.rendering.grid import Sitter, lit
from hogpose.rendering.raster import Surface
from hogpose.rendering.studio import Camera
from hogpose_kernels.devices import HostArray

EYE_DISTANCE_MM = 65.0
_EYES_MM = np.array([0, 28.5, 94])
"""Midway between the eyes. Both are the morphable head's."""
_OWN_PITCH = 8
"""Degrees within which a scan's own idea of level is trusted over the model's."""
_SIZE = 384
_LOOKS = 3


class ScanError(ValueError):
    """A scan cannot be aligned."""


def _view(
    surfaces: list[Surface], rotation: HostArray, target: HostArray, width: float
) -> tuple[HostArray, HostArray]:
    canvas = np.full((_SIZE, _SIZE), 100, np.float32)
    depth = lit(surfaces)(Camera(rotation, target, np.inf, _SIZE / width, np.full(2, _SIZE / 2)), 0, canvas)
    return np.clip(canvas, 0, 255).astype(np.uint8), depth


def _seen(
    surfaces: list[Surface], model: Model, rotations: HostArray, target: HostArray, width: float
) -> tuple[HostArray, HostArray, HostArray]:
    """Take the view that best shows a face. Return it, the face's angles, and its eyes in the scan."""
    images, depths = zip(*(_view(surfaces, rotation, target, width) for rotation in rotations), strict=True)
    faces = model.annotate(list(images), max_faces=1)
    if not len(faces["face"]):
        raise ScanError("no face was found in it; is its texture missing?")
    # From behind, an open scan shows the same face inside out, with its nose the furthest part.
    convex = np.array(
        [
            _bulge(depths[image], eyes) > 0
            for image, eyes in zip(faces["image"], stacked(faces, EYES), strict=True)
        ]
    )
    best = np.argmin(np.abs(stacked(faces, ANGLES)).sum(axis=1) + 100 * (1 - faces["score"]) + 1000 * ~convex)
    view, eyes = faces["image"][best], stacked(faces, EYES)[best].reshape(2, 2)
    nearness = np.array(
        [_nearness(depths[view], eye, np.linalg.norm(eyes[0] - eyes[1]) / 12) for eye in eyes]
    )
    if not np.isfinite(nearness).all():
        raise ScanError("it has holes where its eyes are")
    in_view = np.column_stack([(eyes - _SIZE / 2) * [1, -1] * width / _SIZE, nearness])
    return rotations[view], stacked(faces, ANGLES)[best], in_view @ rotations[view] + target


def _nearness(depth: HostArray, point: HostArray, reach: float) -> float:
    side = 2 * round(reach) + 1
    patch = cv2.getRectSubPix(np.nan_to_num(depth, neginf=np.nan), (side, side), (point - 0.5).tolist())
    return float(np.median(patch[solid])) if (solid := np.isfinite(patch)).any() else np.nan


def _bulge(depth: HostArray, eyes: HostArray) -> float:
    """Return how far the nose stands out in front of the eyes."""
    left, right = eyes.reshape(2, 2)
    across = left - right
    nose = (left + right) / 2 + 0.5 * np.array([-across[1], across[0]])
    tip, *sockets = (_nearness(depth, point, np.linalg.norm(across) / 12) for point in (nose, left, right))
    return tip - float(np.mean(sockets))


def aligned_scan(surfaces: list[Surface], model: Model) -> tuple[Sitter, float]:
    """Return the scan as a sitter, and by how many degrees its pitch was corrected.

    Yaw and roll make the line through the eyes level and square to the camera. The eyes say nothing of pitch.
    """
    points = np.concatenate([surface.vertices for surface in surfaces])
    low, high = np.percentile(points, [0.5, 99.5], axis=0)
    if not (width := 1.2 * float((high - low).max())) > 0:
        raise ScanError("it has no extent")
    square = Rotation.create_group("O").as_matrix().round()
    views = np.concatenate(
        [square, Rotation.create_group("I").as_matrix() @ from_angles(np.array([20, 20, 20]))]
    )
    rotation, angles, eyes = _seen(surfaces, model, views, (low + high) / 2, width)
    for _ in range(_LOOKS):
        facing = from_angles(angles).T @ rotation
        rotation, angles, eyes = _seen(
            surfaces, model, facing[None], eyes.mean(axis=0), 5 * float(np.linalg.norm(eyes[0] - eyes[1]))
        )
    facing, across = from_angles(angles).T @ rotation, eyes[0] - eyes[1]

    def levelled(guess: HostArray) -> HostArray:
        return Rotation.align_vectors([1, 0, 0], guess @ across)[0].as_matrix() @ guess

    own = levelled(max(square, key=lambda guess: float((guess * facing).sum())))
    tilt = float(np.degrees(Rotation.from_matrix(levelled(facing) @ own.T).magnitude()))
    rotation, scale = (
        own if tilt <= _OWN_PITCH else levelled(facing),
        EYE_DISTANCE_MM / np.linalg.norm(across),
    )

    def placed(vertices: HostArray) -> HostArray:
        return ((vertices - eyes.mean(axis=0)) @ rotation.T * scale + _EYES_MM).astype(np.float32)

    moved = [replace(surface, vertices=placed(surface.vertices)) for surface in surfaces]
    return Sitter(moved, placed(eyes), (np.array(CENTRE_MM), WINDOW_MM)), tilt * (tilt > _OWN_PITCH)
