"""Which depth image goes with a photo, and the calibration of the two cameras."""

import os
import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hogpose.geometry.cameras import Calibration, Lens
from hogpose_jobs.inputs.manifests import path_in
from hogpose_jobs.inputs.records import Input, Ranging
from hogpose_jobs.inputs.rows import BLANKS, INTRINSICS, number
from hogpose_jobs.storage.locations import is_private, shown
from hogpose_jobs.storage.reading import facts_of, find, read_bytes
from hogpose_jobs.storage.retries import DeniedError, MissingError

BIWI_COLOUR = re.compile(r"(.*)_rgb\.\w+")
_UNITS = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_CAL_NUMBERS = (27, 28, 31)
"""With 4, 5 or 8 coefficients of distortion."""
_MOST_CAL_BYTES = 10_000


class Rig(NamedTuple):
    calibration: Calibration
    sizes: tuple[int, ...]
    """The colour image's width and height, and the depth image's, if the calibration states them."""


def _read_cal(location: str) -> tuple[Lens, np.ndarray, np.ndarray, list[int]]:
    try:
        values = np.array(read_bytes(location, 0, _MOST_CAL_BYTES).decode("utf-8-sig").split(), float)
        if len(values) not in _CAL_NUMBERS:
            raise ValueError(f"it has {len(values)} numbers, and needs {_CAL_NUMBERS[0]}")
        matrix, distortion, rotation, translation, size = np.split(values, [9, -14, -5, -2])
        if matrix[[3, 6, 7]].any():
            raise ValueError("the camera matrix must be written row by row")
        lens = Lens.of([*matrix[[0, 4, 2, 5]], *distortion])
        return lens, rotation.reshape(3, 3), translation, [int(own) for own in size]
    except (OverflowError, ValueError) as error:
        raise ValueError(f"{shown(location)} is not a calibration: {error}") from error


def read_rig(folder: str) -> Rig:
    """Read a folder's `rgb.cal` and `depth.cal`, each of which has its camera's place in a common frame."""
    if missing := [name for name in ("rgb.cal", "depth.cal") if not find(f"{folder}/{name}")]:
        raise ValueError(
            f"no calibration: {shown(folder)} lacks {' and '.join(missing)}, and no manifest gives "
            f"{', '.join(INTRINSICS)}"
        )
    colour, to_colour, colour_shift, colour_size = _read_cal(f"{folder}/rgb.cal")
    depth, to_depth, depth_shift, depth_size = _read_cal(f"{folder}/depth.cal")
    rotation = to_colour @ to_depth.T
    try:
        calibration = Calibration(colour, depth, rotation, colour_shift - rotation @ depth_shift)
    except ValueError as error:
        raise ValueError(f"cannot use the calibration in {shown(folder)}: {error}") from error
    return Rig(calibration, (*colour_size, *depth_size))


class Sensors:
    """Gives inputs their depth, during one listing."""

    def __init__(self) -> None:
        self._rig = lru_cache(64)(read_rig)

    def _ranging(self, photo: Input) -> Ranging:
        cells = {name: own for name, own in (photo.sensor or {}).items() if own.lower() not in BLANKS}
        if not photo.container and "depth" in cells:
            location = path_in(cells["folder"], cells["depth"])
        elif not photo.container and (biwi := BIWI_COLOUR.fullmatch(photo.source)):
            location = f"{biwi[1]}_depth.bin"
        else:
            raise ValueError("it has no depth, which this model needs: name it in a manifest's depth column")
        try:
            if (facts := facts_of(location)).kind != "file":
                raise ValueError(f"its depth, {shown(location)}, is not a regular file")
        except (DeniedError, MissingError) as error:
            raise ValueError(f"its depth, {shown(location)}: {error.cause}") from error
        if cells.keys() & INTRINSICS and "calibration" not in cells:
            if missing := [name for name in INTRINSICS if name not in cells]:
                raise ValueError(f"its calibration lacks {', '.join(missing)}")
            rig = Rig(Calibration(Lens.of([number(name, cells[name]) for name in INTRINSICS])), ())
        elif "calibration" in cells:
            rig = self._rig(path_in(cells["folder"], cells["calibration"]))
        else:
            rig = self._rig(os.path.dirname(photo.source))
        unit = cells.get("depth_unit", "mm").lower()
        try:
            millimetres = _UNITS.get(unit) or number("depth_unit", unit)
        except ValueError as error:
            raise ValueError(f"{error} of millimetres, nor one of {', '.join(_UNITS)}") from error
        calibration = replace(rig.calibration, unit=millimetres)
        return location, facts.stamp, calibration.numbers, rig.sizes

    def attached(self, photo: Input) -> Input:
        if photo.error or photo.depth:
            return photo
        try:
            depth = self._ranging(photo)
        except ValueError as error:
            return photo._replace(error=str(error))
        return photo._replace(depth=depth, serial=photo.serial or is_private(depth[0]))
