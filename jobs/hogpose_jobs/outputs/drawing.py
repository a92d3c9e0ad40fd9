"""From an RGB photo and its faces to overlays, crops and token images."""

import cv2
import numpy as np
from PIL import Image

from hogpose.geometry.rotations import from_angles
from hogpose.geometry.tokens import token_size, token_to_photo
from hogpose.models.model import ANGLES, BOX, EYES, Table, stacked
from hogpose_kernels.devices import HostArray

_AXIS_COLOURS = ((255, 70, 70), (70, 230, 70), (70, 140, 255))
"""The head's left, up and forward."""
_BOX_COLOUR = (255, 220, 0)
_CROP_MARGIN = 0.2


def draw_faces(image: HostArray, faces: Table) -> HostArray:
    """Return a copy of an RGB image with each face's box, eyes, axes and angles."""
    canvas = image.copy()
    boxes, eyes, angles = (stacked(faces, names) for names in (BOX, EYES, ANGLES))
    for box, own_eyes, own_angles in zip(boxes, eyes, angles, strict=True):
        size = min(box[2:].max(), max(image.shape))
        stroke, centre = max(round(size / 90), 1), box[:2] + box[2:] / 2
        cv2.rectangle(canvas, _point(box[:2]), _point(box[:2] + box[2:]), _BOX_COLOUR, stroke)
        for eye in own_eyes.reshape(2, 2):
            cv2.circle(canvas, _point(eye), stroke + 1, _BOX_COLOUR, -1, cv2.LINE_AA)
        for axis, colour in zip(from_angles(np.nan_to_num(own_angles)).T, _AXIS_COLOURS, strict=True):
            tip = centre + axis[:2] * [1, -1] * size * 0.6
            cv2.line(canvas, _point(centre), _point(tip), colour, stroke + 1, cv2.LINE_AA)
        label = " ".join("?" if np.isnan(angle) else f"{round(angle):+d}" for angle in own_angles)
        corner = _point(box[:2] + np.array([0, box[3] + max(size / 7, 12)]))
        cv2.putText(
            canvas, label, corner, cv2.FONT_HERSHEY_SIMPLEX, max(size / 260, 0.35), _BOX_COLOUR, stroke
        )
    return canvas


def _point(position: HostArray) -> list[int]:
    return position.round().astype(int).tolist()


def cut_face(image: HostArray, box: HostArray) -> HostArray:
    centre, reach = box[:2] + box[2:] / 2, box[2:].max() * (0.5 + _CROP_MARGIN)
    left, top = _point((centre - reach).clip(0, np.array(image.shape[1::-1]) - 1))
    right, bottom = _point((centre + reach).clip([left + 1, top + 1]))
    return image[top:bottom, left:right]


def cut_token(image: HostArray, eyes: HostArray, width: int) -> HostArray:
    """Return the token image of an RGB photo, white where the photo ends."""
    warp = token_to_photo(eyes, width)
    # Averaging first keeps a large photo from aliasing.
    factor = int(np.clip(round(np.hypot(*warp[:, 0])), 1, min(image.shape[:2])))
    token = (
        Image.fromarray(image)
        .reduce(factor)
        .transform(
            token_size(width),
            Image.Transform.AFFINE,
            (warp / factor).ravel().tolist(),
            Image.Resampling.BICUBIC,
            fillcolor="white",
        )
    )
    return np.asarray(token)
