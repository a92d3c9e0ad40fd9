"""The ways in which training describes a labelled face, and where each puts its window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import Faces
from hogpose.learning.examples import Jitter
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.noses import nose_tips
from hogpose.rgbd.relief import NoseDescriptor
from hogpose.rgbd.spotting import candidates
from hogpose.settings import SMALLEST_FACE
from hogpose_kernels.devices import HostArray, namespace, to_host

_STRAYED_MM = 35
_APART = 0.45
"""Of a window's side. A window so far from the nose is no face."""


@dataclass(frozen=True)
class Look:
    """A way to describe each face."""

    descriptor: Descriptor
    one_sided: bool = False
    jitter: Jitter | None = None
    shift: tuple[float, float] = (0, 0)
    """Of the window, in its sides."""


@dataclass(frozen=True)
class NoseLook(Look):
    descriptor: NoseDescriptor
    at: Literal["tip", "label", "elsewhere"] = "tip"
    """Level on the tip that depth shows; upright on the labelled nose, or else on that tip; or on a site
    away from it. A face that has no such window is described as NaN."""


def _elsewhere(
    frames: Frames, faces: Faces, width_mm: float, rng: np.random.Generator
) -> tuple[HostArray, HostArray]:
    """Return, for each face, a random site of its frame that is near no face, and whether there is one."""
    photos, sites = map(to_host, candidates(frames, np.full(len(frames.shapes), SMALLEST_FACE), width_mm))
    windows, found = faces.windows.copy(), np.zeros(len(faces.photos), bool)
    for row, photo in enumerate(faces.photos):
        own, noses = sites[photos == photo], faces.windows[faces.photos == photo]
        apart = np.linalg.norm(own[:, None, :2] - noses[:, :2], axis=2) > _APART * noses[:, 2]
        if len(own := own[apart.all(axis=1)]):
            windows[row], found[row] = rng.choice(own), True
    return windows, found


def nose_windows(
    looks: Sequence[NoseLook], frames: Frames, found: Faces, labelled: HostArray, rng: np.random.Generator
) -> dict[Look, tuple[HostArray, HostArray]]:
    """Return each look's windows, and which of them are usable. The `labelled (n, 3)` noses may be NaN."""
    xp, faces = namespace(frames.pixels), found.on_host()
    tips, seen = map(to_host, nose_tips(frames, found))
    noses = np.where(np.isnan(labelled).any(axis=1, keepdims=True), tips, labelled).astype(np.float32)
    placed: dict[Look, tuple[HostArray, HostArray]] = {}
    for look in looks:
        at_tip, width = look.at == "tip", look.descriptor.width_mm
        points, turns = xp.asarray(tips if at_tip else noses), found.windows[:, 3] * at_tip
        own = replace(faces, windows=to_host(frames.windows(found.photos, points, width, turns)))
        usable = seen & (np.linalg.norm(tips - noses, axis=1) < (_STRAYED_MM if at_tip else np.inf))
        placed[look] = (
            _elsewhere(frames, own, width, rng) if look.at == "elsewhere" else (own.windows, usable)
        )
    return placed
