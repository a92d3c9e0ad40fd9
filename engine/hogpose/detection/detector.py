"""The cascade from photos, or from rough windows, to aligned faces."""

from dataclasses import dataclass, replace

import numpy as np

from hogpose.detection.alignment import Aligner, Faces
from hogpose.detection.proposals import Proposer
from hogpose.geometry.windows import moved
from hogpose_kernels.devices import Array, HostArray, namespace
from hogpose_kernels.pyramid import Pyramid
from hogpose_kernels.suppress import suppress

_STARTS = np.array([[0, 0, 0, turn] for turn in (0, -0.7, 0.7)], np.float32)
"""Moves from which to look for the face in a given box, which says nothing of roll."""

_SAME_WINDOW, SAME_FACE = 0.7, 0.55
_LIFT = 4.0
"""How far below the wanted logit a face may be at the aligner's first look, and still get a second."""


def _best(faces: Faces, pyramid: Pyramid, overlap: float, nested: bool) -> Faces:
    quotas = namespace(faces.windows).full(len(pyramid.shapes), len(faces.windows))
    return faces[suppress(faces.photos, faces.windows, faces.logits, quotas, overlap, nested)]


def accepted(faces: Faces, pyramid: Pyramid, least_logit: float) -> Faces:
    """Return the faces that score enough, without repeats, by photo and then by falling score."""
    passing = namespace(faces.logits).flatnonzero(faces.logits >= least_logit)
    return _best(faces[passing], pyramid, SAME_FACE, True)


def verified(verifier: Aligner, pyramid: Pyramid, photos: Array, windows: Array, threshold: float) -> Faces:
    """Return the candidates that a verifier passes, aligned, without repeats."""
    faces = verifier.align(pyramid, photos, windows)
    return _best(
        faces[namespace(windows).flatnonzero(faces.logits > threshold)], pyramid, _SAME_WINDOW, False
    )


@dataclass(frozen=True)
class Detector:
    proposer: Proposer
    verifier: Aligner
    """Small, and tolerant of a poor window."""
    verifier_threshold: float
    aligner: Aligner
    """Precise. Its logit is zero at the default threshold."""

    def _look_again(self, pyramid: Pyramid, first: Faces) -> Faces:
        second = self.aligner.align(pyramid, first.photos, first.windows)
        return replace(second, logits=(first.logits + second.logits) / 2)

    def detect(self, pyramid: Pyramid, smallest_faces: HostArray, least_logit: float) -> Faces:
        """Return the faces of every photo, by photo and then by falling score."""
        xp = namespace(pyramid.pixels)
        photos, windows = self.proposer.propose(pyramid, smallest_faces)
        faces = verified(self.verifier, pyramid, photos, windows, self.verifier_threshold)
        faces = self.aligner.align(pyramid, faces.photos, faces.windows)
        faces = _best(faces[xp.flatnonzero(faces.logits > least_logit - _LIFT)], pyramid, _SAME_WINDOW, False)
        return accepted(self._look_again(pyramid, faces), pyramid, least_logit)

    def _approach(
        self, pyramid: Pyramid, photos: Array, windows: Array, smallest_faces: HostArray | None
    ) -> Array:
        """Move each rough window as the verifier says, from the most promising start."""
        xp, count = namespace(windows), len(windows)
        owners = xp.arange(count).repeat(len(_STARTS))
        starts = moved(windows[owners], xp.asarray(np.tile(_STARTS, (count, 1))))
        if smallest_faces is not None:
            proposed_in, proposed = self.proposer.propose(pyramid, smallest_faces)
            owners, starts = xp.concatenate([owners, proposed_in]), xp.concatenate([starts, proposed])
        faces = self.verifier.align(pyramid, photos[owners], starts)
        return faces.windows[suppress(owners, faces.windows, faces.logits, xp.full(count, 1), _SAME_WINDOW)]

    def settle(
        self, pyramid: Pyramid, photos: Array, windows: Array, smallest_faces: HostArray | None = None
    ) -> Faces:
        """Return one face for each rough window.

        With `smallest_faces` there is one window for each photo, and the photo's proposals are starts too.
        """
        faces = self.verifier.align(pyramid, photos, self._approach(pyramid, photos, windows, smallest_faces))
        return self._look_again(pyramid, self.aligner.align(pyramid, photos, faces.windows))

    def sift(self, pyramid: Pyramid, photos: Array, windows: Array) -> Faces:
        """Settle those rough windows in which the verifier sees a face, without repeats."""
        windows = self._approach(pyramid, photos, windows, None)
        faces = verified(self.verifier, pyramid, photos, windows, self.verifier_threshold - _LIFT / 2)
        return self._look_again(pyramid, self.aligner.align(pyramid, faces.photos, faces.windows))

    def inspect(self, pyramid: Pyramid, photos: Array, windows: Array) -> Faces:
        """Return one face for each window, and leave the windows where they are."""
        return replace(self.aligner.align(pyramid, photos, windows), windows=windows)
