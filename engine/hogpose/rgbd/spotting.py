"""Spotting faces: depth gives each window its size, and mixtures score it."""

from dataclasses import dataclass, replace

import numpy as np

from hogpose.detection.alignment import Faces
from hogpose.detection.detector import Detector, accepted
from hogpose.estimation import Estimator
from hogpose.geometry.rotations import nearest_rotations
from hogpose.geometry.windows import FACE_HEIGHT, WINDOW_MM
from hogpose.regressors.svr import blocks
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.mixture import Mixture
from hogpose.rgbd.noses import head_windows, nose_tips
from hogpose.rgbd.relief import NoseDescriptor, square
from hogpose.settings import SMALLEST_FACE
from hogpose_kernels.devices import Array, HostArray, device_of, namespace
from hogpose_kernels.sites import STEP_MM, sites
from hogpose_kernels.suppress import suppress

_NEIGHBOURS, _SAME_HEAD = 0.6, 0.3
_MOST_WINDOWS = 2000
_VALUES_A_WINDOW = 8192
_SIZE_TOLERANCE = 0.7
_WITHOUT_DEPTH = 2.0
"""A given box without depth gets the aligner's pose, whose error is about so many times as large."""
_USUAL_SIZE, _SIZE_SPREAD = 0.96, 0.1
"""Of a face, as a share of the average head's at its nose's distance. A face loses logits for an odd size."""
_LEAST_SCORE, _NEUTRAL_SCORE, _LOGITS_A_SCORE = -4.0, -2.0, 4.5
"""A window under the first is dropped. The check's excess over the second adds to the aligner's logit."""


def candidates(frames: Frames, smallest_faces: HostArray, width_mm: float) -> tuple[Array, Array]:
    """Return the photo and the upright window of every site where a face would be large enough."""
    xp, (photos, points) = namespace(frames.pixels), sites(frames.maps)
    windows = frames.windows(photos, points, width_mm, xp.zeros(len(photos), np.float32))
    least = xp.asarray(smallest_faces * (_SIZE_TOLERANCE * width_mm / WINDOW_MM / FACE_HEIGHT))
    large = xp.flatnonzero(windows[:, 2] >= least[photos])
    return photos[large], windows[large]


@dataclass(frozen=True)
class Appearance:
    """How much an upright window looks as if a nose were at its centre."""

    descriptor: NoseDescriptor
    faces: Mixture
    others: Mixture | None
    """Of the windows that hold no face. With it a score is a ratio of likelihoods; the paper has none."""
    usual: float = 0
    spread: float = 1
    """The median and the deviation of that, over the faces of unseen people."""

    def score(self, descriptors: Array) -> Array:
        """Return how many deviations each window is above the usual face."""
        logs = self.faces.log_likelihoods(descriptors)
        return (
            logs - (self.others.log_likelihoods(descriptors) if self.others else 0) - self.usual
        ) / self.spread

    def scores(self, frames: Frames, photos: Array, windows: Array) -> Array:
        def score(rows: slice) -> Array:
            return self.score(
                self.descriptor.over_windows(self.descriptor.describe, frames, photos[rows], windows[rows])
            )

        return namespace(windows).concatenate(list(map(score, blocks(windows, _VALUES_A_WINDOW))))

    def peaks(self, frames: Frames, photos: Array, windows: Array, overlap: float) -> tuple[Array, Array]:
        """Return the windows that pass, and beat those that they overlap."""
        xp, scores = namespace(windows), self.scores(frames, photos, windows)
        passing = xp.flatnonzero(scores > _LEAST_SCORE)
        photos, windows = photos[passing], windows[passing]
        kept = suppress(photos, windows, scores[passing], xp.full(len(frames.shapes), _MOST_WINDOWS), overlap)
        return photos[kept], windows[kept]

    def climbed(self, frames: Frames, photos: Array, windows: Array) -> Array:
        """Move each window to the best place near it, in ever smaller steps."""
        xp, count = namespace(windows), len(windows)
        for step in (STEP_MM / 3, STEP_MM / 6, STEP_MM / 12):
            tried, span = windows[:, None].repeat(9, axis=1), 3 * step / self.descriptor.width_mm
            tried[:, :, :2] += square(device_of(windows), 3).T * span * tried[:, :, 2:3]
            scores = self.scores(frames, photos.repeat(9), tried.reshape(9 * count, 4))
            windows = tried[xp.arange(count), scores.reshape(count, 9).argmax(axis=1)]
        return windows

    def best(self, frames: Frames) -> tuple[Array, Array]:
        """Spot as the paper does. Return the frames that have a site, and the centre of each one's best."""
        xp, width, count = namespace(frames.pixels), self.descriptor.width_mm, len(frames.shapes)
        photos, windows = candidates(frames, np.full(count, 2 * SMALLEST_FACE), width)
        kept = suppress(photos, windows, self.scores(frames, photos, windows), xp.full(count, 1), _SAME_HEAD)
        photos = photos[kept]
        return photos, frames.centres(photos, self.climbed(frames, photos, windows[kept]), width)


@dataclass(frozen=True)
class Spotter:
    search: Appearance
    """Scores every site."""
    check: Appearance
    """Sees depth as well as grey, and scores the search's peaks."""
    aligned: bool
    """Pose is measured in a level window on the tip that depth shows, and else where the search peaks."""

    def detect(
        self, detector: Detector, frames: Frames, smallest_faces: HostArray, least_logit: float
    ) -> Faces:
        """Return the peaks in which the detector finds a face of the size that depth calls for."""
        xp, width = namespace(frames.pixels), self.search.descriptor.width_mm
        peaks = self.search.peaks(frames, *candidates(frames, smallest_faces, width), _NEIGHBOURS)
        photos, windows = self.check.peaks(frames, *peaks, _SAME_HEAD)
        faces = detector.sift(
            frames, photos, head_windows(frames, photos, frames.centres(photos, windows, width))
        )
        noses, seen = nose_tips(frames, faces)
        at_noses = frames.windows(faces.photos, noses, width, xp.zeros_like(faces.logits))
        scores = self.check.scores(frames, faces.photos, at_noses)
        sizes = (
            xp.log(faces.windows[:, 2] / at_noses[:, 2] * (width / WINDOW_MM) / _USUAL_SIZE) / _SIZE_SPREAD
        )
        faces = replace(
            faces, logits=faces.logits + (scores - _NEUTRAL_SCORE) * _LOGITS_A_SCORE - sizes**2 / 2
        )
        return accepted(faces[xp.flatnonzero(seen & (scores > _LEAST_SCORE))], frames, least_logit)

    def measure(
        self, estimator: Estimator, frames: Frames, faces: Faces
    ) -> tuple[Faces, Array, Array, Array]:
        """Return the faces in the windows for their pose, and their rotations, expected errors and noses."""
        (noses, seen), width = nose_tips(frames, faces), self.search.descriptor.width_mm
        windows = frames.windows(faces.photos, noses, width, faces.windows[:, 3] * self.aligned)
        windows = windows if self.aligned else self.search.climbed(frames, faces.photos, windows)
        xp, framed = namespace(noses), replace(faces, windows=windows)
        rotations = xp.where(
            seen[:, None, None], estimator.rotations(frames, framed), nearest_rotations(faces.rotations)
        )
        errors = estimator.expected_errors(faces, rotations)
        errors = xp.where(seen, errors, errors * _WITHOUT_DEPTH)
        return framed, rotations, errors, xp.where(seen[:, None], noses, np.float32(np.nan))
