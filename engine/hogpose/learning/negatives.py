"""Scenes in which to mine windows that hold no face."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from hogpose.learning.examples import Examples
from hogpose.settings import Settings
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import Pyramid, build_pyramid

_SCENE_SIZE = 300
_SCENES_AT_ONCE = 64
_MISS = 0.3
"""A window is a negative if it shares less than this of its union with the face's."""


def smallest_faces(scenes: Pyramid) -> HostArray:
    """Mining searches as a job does by default."""
    return np.full(len(scenes.shapes), Settings().smallest_face(_SCENE_SIZE, _SCENE_SIZE))


def _variant(backgrounds: Sequence[HostArray], index: int, rng: np.random.Generator) -> HostArray:
    """A background turned, stretched, and sometimes inverted or seen through another."""

    def warped(image: HostArray) -> HostArray:
        # Upright structure is what photos mostly hold, so most turns stay close to right angles.
        degrees = (
            rng.normal(90 * rng.choice([0, 0, 1, 2, 3]), 8) if rng.random() < 0.7 else rng.uniform(0, 360)
        )
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
        zoom = np.exp(rng.uniform(-0.4, 0.7) + rng.normal(0, 0.18, 2)) * [rng.choice([-1, 1]), 1]
        linear = turn / zoom
        centre = np.array(image.shape[::-1]) * rng.uniform(0.35, 0.65, 2)
        warp = np.column_stack([linear, centre - linear.sum(axis=1) * _SCENE_SIZE / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, warp, (_SCENE_SIZE,) * 2, flags=flags, borderMode=cv2.BORDER_WRAP)

    scene = warped(backgrounds[index])
    if rng.random() < 0.15:
        scene = cv2.addWeighted(scene, 0.6, warped(backgrounds[int(rng.integers(len(backgrounds)))]), 0.4, 0)
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3))
    return cv2.LUT(scene, (tones[::-1] if rng.random() < 0.25 else tones).round().astype(np.uint8))


@dataclass(frozen=True)
class NegativeScenes:
    pyramid: Pyramid
    faces: HostArray
    """For each scene, the window of its one face; of no size where it has none."""

    @classmethod
    def of(
        cls, backgrounds: Sequence[HostArray], count: int, examples: Examples | None, rng: np.random.Generator
    ) -> "NegativeScenes":
        """Make `count` variants of the backgrounds. Examples add ears, hair, collars and parts of faces."""
        odds = np.array([image.size for image in backgrounds], float)
        scenes = [
            _variant(backgrounds, index, rng) for index in rng.choice(len(odds), count, p=odds / odds.sum())
        ]
        faces = np.zeros((count, 4), np.float32)
        if examples is not None:
            chosen = rng.choice(examples.training, count // 2)
            scenes += map(examples.pyramid.image, chosen)
            faces = np.concatenate([faces, examples.windows[chosen]])
        order = rng.permutation(len(scenes))
        return cls(build_pyramid([scenes[index] for index in order], "cpu"), faces[order])

    def misses(self, photos: HostArray, windows: HostArray) -> HostArray:
        """Say which windows are clear of their scene's face."""
        faces = self.faces[photos]
        sides = faces[:, 2:3], windows[:, 2:3]
        overlaps = ((sides[0] + sides[1]) / 2 - np.abs(faces[:, :2] - windows[:, :2])).clip(
            0, np.minimum(*sides)
        )
        shared = overlaps.prod(axis=1)
        return shared < _MISS * (faces[:, 2] ** 2 + windows[:, 2] ** 2 - shared)

    def batches(self) -> Iterator[tuple[int, Pyramid]]:
        """Yield the index of a batch's first scene, and the batch."""
        for start in range(0, len(self.faces), _SCENES_AT_ONCE):
            layout = self.pyramid.host_layout[start : start + _SCENES_AT_ONCE]
            yield start, replace(self.pyramid, layout=layout, host_layout=layout)

    def mine(self, search: Callable[[Pyramid], tuple[HostArray, ...]]) -> "Negatives":
        """Collect the wrong answers of a search, which returns photos, windows and logits."""

        def searched(start: int, batch: Pyramid) -> tuple[HostArray, ...]:
            photos, windows, logits = search(batch)
            wrong = self.misses(start + photos, windows)
            return start + photos[wrong], windows[wrong], logits[wrong]

        with threadpool_limits(1):
            found = Parallel(n_jobs=-1, prefer="threads")(
                delayed(searched)(*batch) for batch in self.batches()
            )
        return Negatives(self.pyramid, *map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True)
class Negatives:
    pyramid: Pyramid
    photos: HostArray
    windows: HostArray
    logits: HostArray

    def above(self, threshold: float) -> "Negatives":
        hard = self.logits >= threshold
        return Negatives(self.pyramid, self.photos[hard], self.windows[hard], self.logits[hard])
