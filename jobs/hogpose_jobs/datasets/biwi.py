"""The labels of the Biwi Kinect Head Pose Database: a head's rotation and centre in the depth camera."""

import os

import numpy as np
from scipy.spatial.transform import Rotation

from hogpose.geometry.cameras import FLIP, from_camera_axes
from hogpose.geometry.rotations import from_angles, to_angles
from hogpose.geometry.windows import NOSE_MM, WINDOW_MM, to_boxes
from hogpose.images import checked_box
from hogpose.models.model import ANGLES, NOSE
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.inputs.sensors import BIWI_COLOUR, read_rig
from hogpose_jobs.storage.reading import find, read_bytes
from hogpose_kernels.devices import HostArray

_SEEN_BEFORE = {"15": "03", "18": "05", "21": "02", "22": "07"}
"""Sequences that show the person of an earlier one."""
_FLIP = np.diag(FLIP)


def label_of(photo: str) -> str:
    """Return the text form beside the photo or else the binary form, which has a tree of its own."""
    stem = f"{name[1] if (name := BIWI_COLOUR.fullmatch(photo)) else photo}_pose"
    folder, frame = os.path.split(stem)
    parent, sequence = os.path.split(folder)
    trees = (f"{own}/db_annotations/{sequence}/{frame}.bin" for own in (os.path.dirname(parent), parent))
    forms = (f"{stem}.txt", f"{stem}.bin", *trees)
    return next(filter(find, forms if name else ()), forms[0])


def _pose(label: str) -> tuple[HostArray, HostArray]:
    if label.endswith(".bin"):
        centre, (pitch, yaw, roll) = np.frombuffer(read_bytes(label), "<f4").reshape(2, 3).astype(float)
        rotation = Rotation.from_euler("ZYX", [roll, yaw, pitch], degrees=True).as_matrix()
    else:
        rotation, (centre,) = np.split(
            np.array(read_bytes(label).decode("utf-8-sig").split(), float).reshape(4, 3), [3]
        )
    if not (np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) and centre[2] > WINDOW_MM):
        raise ValueError("it is not a rotation, and a centre in millimetres")
    return rotation, centre


def labelled(photo: Input, label: str) -> Input:
    """The set has no noses or boxes, so they are put where the average head has them."""
    folder, (rotation, centre) = os.path.dirname(photo.source), _pose(label)
    rig = read_rig(folder).calibration
    to_colour, lens = np.reshape(rig.rotation, (3, 3)), rig.colour
    rotation, centre = _FLIP @ to_colour @ rotation @ _FLIP, to_colour @ centre + rig.translation
    nose = centre + _FLIP @ rotation @ NOSE_MM
    angles = from_camera_axes(to_angles(rotation), nose)
    window = np.array([lens.fx * centre[0], lens.fy * centre[1], lens.fx * WINDOW_MM, 0]) / centre[2]
    (box,) = to_boxes(window[None] + [lens.cx + 0.5, lens.cy + 0.5, 0, 0], from_angles(angles[None]))
    sequence = os.path.basename(folder)
    labels = dict(zip((*ANGLES, *NOSE), map(str, (*angles, *nose)), strict=True))
    labels |= {"subject": _SEEN_BEFORE.get(sequence, sequence), "sequence": sequence}
    return photo._replace(box=checked_box(*box.tolist()), labels=labels)


def in_own_order(angles: HostArray) -> HostArray:
    """Return the set's Euler angles, with our signs."""
    roll, yaw, pitch = Rotation.from_euler("YXZ", angles, degrees=True).as_euler("ZYX", degrees=True).T
    return np.column_stack([yaw, pitch, roll])
