"""What to look for in a photo."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

from hogpose.frontal import ISO_LIMITS

SMALLEST_FACE = 20
"""Pixels: the least height that the detector can search for."""
ENOUGH_FACE = 72
"""Pixels: a face this high gains nothing from more."""
CROP_FACE = 1 / 3
"""The least height of a crop's face, as a share of the crop's shorter side."""


class SettingError(ValueError):
    """A setting is out of its range."""


@dataclass(frozen=True)
class Settings:
    min_face: float | None = None
    """The height in pixels of the smallest face to find. None is 40, or 2.5% of the longer side if more."""
    min_score: float = 0.5
    """Found faces that score less are dropped."""
    max_faces: int | None = None
    """Keep so many of the best faces found in a photo."""
    crops: bool = False
    """Each image is one face, which always gets a pose."""
    align: bool = True
    """Centre and level given boxes and crops before measuring them."""
    frontal_limits: tuple[float, float, float] = ISO_LIMITS
    """The yaw, pitch and roll in degrees within which a face is frontal; one number sets all three."""

    def __post_init__(self) -> None:
        if isinstance(self.frontal_limits, Real):
            object.__setattr__(self, "frontal_limits", (self.frontal_limits,) * 3)
        if self.min_face is not None and not SMALLEST_FACE <= self.min_face < inf:
            raise SettingError(
                f"the smallest face must be at least {SMALLEST_FACE} pixels, not {self.min_face}"
            )
        if not 0 <= self.min_score <= 1:
            raise SettingError(f"the least score must be between 0 and 1, not {self.min_score}")
        if self.max_faces is not None and (not isinstance(self.max_faces, Integral) or self.max_faces < 1):
            raise SettingError(f"the most faces must be a whole number of at least 1, not {self.max_faces}")
        if len(self.frontal_limits) != 3 or not all(limit >= 0 for limit in self.frontal_limits):
            raise SettingError("the frontal limits must be three angles, yaw, pitch and roll, none negative")

    def smallest_face(self, width: float, height: float) -> float:
        return self.min_face or max(40.0, 0.025 * max(width, height))
