"""The native layouts of public sets. Their conventions are converted here, and nowhere else."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from scipy.spatial.transform import Rotation

from hogpose.images import checked_box
from hogpose.models.model import ANGLES
from hogpose_jobs.datasets import biwi
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.locations import is_url, shown
from hogpose_jobs.storage.reading import open_file, read_bytes
from hogpose_kernels.devices import HostArray

_POINTING_NAME = re.compile(r"person(?:ne)?(\d\d)\d{3}([+-]\d+)([+-]\d+)\.jpg", re.IGNORECASE)
_PROFILED_NAME = re.compile(r"((?:AFW|HELEN|IBUG|LFPW)_.+)_\d+\.jpg")
_AFLW_LIMIT = 99


def _pointing(photo: Input, label: str) -> Input | None:
    """The name has the tilt and then the pan. The label file ends in the box's centre and size."""
    if not (name := _POINTING_NAME.fullmatch(os.path.basename(photo.source))):
        return None
    x, y, width, height = map(float, read_bytes(label).split()[-4:])
    labels = {"subject": name[1], "yaw": str(-int(name[3])), "pitch": str(-int(name[2]))}
    return photo._replace(box=checked_box(x - width / 2, y - height / 2, width, height), labels=labels)


def _aflw(photo: Input, label: str) -> Input | None:
    """`Pose_Para` starts with pitch, yaw and roll in radians. As is usual, a face beyond ±99° is left out."""
    fit = loadmat(open_file(label))
    own = np.degrees(fit["Pose_Para"].ravel()[:3])
    if np.abs(own).max() > _AFLW_LIMIT:
        return None
    points = fit["pt3d_68"][:2] if "pt3d_68" in fit else fit["pt2d"][:, (fit["pt2d"] > 0).all(axis=0)]
    angles = Rotation.from_euler("XYZ", -own, degrees=True).as_euler("YXZ", degrees=True)
    # 300W-LP turns each photo to several poses, and numbers them.
    original = _PROFILED_NAME.fullmatch(os.path.basename(photo.source))
    labels = dict(zip(ANGLES, map(str, angles.tolist()), strict=True)) | {
        "subject": original[1] if original else ""
    }
    return photo._replace(
        box=checked_box(*points.min(axis=1).tolist(), *np.ptp(points, axis=1).tolist()), labels=labels
    )


def _in_aflw_order(angles: HostArray) -> HostArray:
    pitch, yaw, roll = Rotation.from_euler("YXZ", angles, degrees=True).as_euler("XYZ", degrees=True).T
    return np.column_stack([yaw, pitch, roll])


def _beside(suffix: str, photo: str) -> str:
    return os.path.splitext(photo)[0] + suffix


class Layout(NamedTuple):
    name: str
    label_of: Callable[[str], str]
    """From a photo's location to that of its label file."""
    read: Callable[[Input, str], Input | None]
    own_order: Callable[[HostArray], HostArray] | None = None
    """Gives the angles in which the set's errors are usually taken."""
    euler_order: str = "YXZ"
    camera_axes: bool = False
    """Its errors are taken in the camera's axes."""

    def labelled(self, photo: Input) -> Input | None:
        try:
            return self.read(photo, self.label_of(photo.source))
        except (KeyError, MatReadError, OSError, ValueError) as error:
            raise JobError(
                f"cannot use {shown(self.label_of(photo.source))} as a label of {self.name} ({error!r})"
            ) from error


LAYOUTS = (
    Layout("AFLW2000 or 300W-LP", partial(_beside, ".mat"), _aflw, _in_aflw_order, "XYZ"),
    Layout("Biwi", biwi.label_of, biwi.labelled, biwi.in_own_order, "ZYX", camera_axes=True),
    Layout("Pointing'04", partial(_beside, ".txt"), _pointing),
)


def with_angles(photo: Input) -> Input:
    """Add the angles and person that a public set's layout gives a local photo, but not its box."""
    if photo.labels or photo.container or photo.error or is_url(photo.source):
        return photo
    for layout in LAYOUTS:
        with suppress(JobError):  # Other programs keep files of these suffixes beside photos, too.
            if os.path.isfile(layout.label_of(photo.source)) and (labelled := layout.labelled(photo)):
                return photo._replace(labels=labelled.labels)
    return photo
