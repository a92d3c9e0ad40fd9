"""Labelled scenes: a photographed face turned to a new pose, or left in its own with new surroundings."""

from collections.abc import Sequence

import cv2
import numpy as np

from hogpose.geometry.rotations import from_angles, to_angles, turned, twist
from hogpose.labels import LEFT_EYE, RIGHT_EYE, LabelledFaces
from hogpose.rendering import flaws
from hogpose.rendering.grid import Sitter
from hogpose.rendering.head import FacePhoto, Fit, Head
from hogpose.rendering.patterns import material, noise, smoothstep
from hogpose.rendering.skin import skin, skin_tone
from hogpose.rendering.studio import Camera, dressed, photograph
from hogpose_kernels.devices import HostArray

SCENE_SIZE = 160
_CANVAS_SIZE = 240
_AHEAD, _NOSE_TIP = np.eye(3), 30
_FRONTAL_DEGREES = 12
_TURNED_DEGREES = 22
"""A face turned further than this shows too little of its far side to be turned back."""


class Renderer:
    """Makes scenes from groups of photos. A scene depends on the seed and its own number alone."""

    def __init__(
        self,
        head: Head,
        portraits: Sequence[FacePhoto],
        crops: Sequence[FacePhoto],
        backgrounds: Sequence[HostArray],
    ) -> None:
        self._head, self._backgrounds = head, backgrounds
        self._photos = [*portraits, *crops]
        self._bias = head.landmark_bias(self._photos[:2000])
        # Only portraits show real hair, ears and shoulders, so each is used more often than a tight crop.
        odds = np.repeat([4.0, 1.0], [len(portraits), len(crops)])
        self._cumulative_odds = odds.cumsum() / odds.sum()

    def scenes(self, numbers: range, seed: int, photo_share: float) -> LabelledFaces:
        made = [self._scene(np.random.default_rng([seed, number]), photo_share) for number in numbers]
        return LabelledFaces(*(np.stack(column) for column in zip(*made, strict=True)))

    def frontal_people(self) -> HostArray:
        """Number the photos that show enough of both sides of a face to be turned either way."""
        turns = np.abs(to_angles(np.array([photo.rotation for photo in self._photos]))[:, :2]).max(axis=1)
        return np.flatnonzero(turns < _FRONTAL_DEGREES)

    def sitter(
        self, subject: int, cloth: Sequence[HostArray], rng: np.random.Generator, rotation: HostArray = _AHEAD
    ) -> Sitter:
        """Return one person, dressed, with shoulders that suit a head with this rotation."""
        photo = self._photos[subject]
        fit = self._head.fit(photo, self._bias)
        vertices = self._head.varied(fit.vertices, rng)
        textured = skin(self._head, photo, fit, vertices, rng)
        surfaces = dressed(textured, self._head.neutral, skin_tone(photo), rotation, cloth, rng)
        eyes = np.array([vertices[self._head.landmarks[eye]].mean(axis=0) for eye in (LEFT_EYE, RIGHT_EYE)])
        return Sitter(surfaces, eyes, self._head.window(vertices), vertices[self._head.landmarks[_NOSE_TIP]])

    def tone(self, subject: int) -> float:
        return skin_tone(self._photos[subject])

    def _scene(self, rng: np.random.Generator, photo_share: float) -> tuple[HostArray, ...]:
        subject = int(np.searchsorted(self._cumulative_odds, rng.random()))
        photo, photographed = self._photos[subject], rng.random() < photo_share
        fit = self._head.fit(photo, self._bias)
        vertices = fit.vertices if photographed else self._head.varied(fit.vertices, rng)
        target, side_mm = self._head.window(vertices)
        side = _CANVAS_SIZE * rng.uniform(0.54, 0.64)
        camera = Camera(
            rotation=turned(
                photo.rotation if photographed else _new_pose(photo, rng), rng.normal(0, 0.15, ())
            ),
            target=target,
            distance_mm=np.inf if photographed else 1000 / rng.uniform(0.1, 1.7),
            pixels_per_mm=side / side_mm,
            centre=_CANVAS_SIZE * rng.normal(0.5, 0.015, 2),
        )
        window = np.array([*camera.centre, side, twist(camera.rotation)])

        canvas, tone = material(rng, self._backgrounds, _CANVAS_SIZE), skin_tone(photo)
        if rng.random() < 0.4:
            canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 3))
        canvas *= np.sqrt((tone + 10) / 140)
        if not photographed or rng.random() < 0.6:
            textured = skin(self._head, photo, fit, vertices, rng)
            surfaces = dressed(textured, self._head.neutral, tone, camera.rotation, self._backgrounds, rng)
            photograph(
                surfaces, camera, canvas, 0.1 if photographed else 0.05 + 0.87 * rng.random() ** 1.3, rng
            )
        if photographed:
            _paste(photo, fit, camera, canvas, rng)
        if rng.random() < 0.22:
            flaws.occlude(canvas, window, tone, self._backgrounds, rng)

        image, shrink = flaws.develop(canvas, SCENE_SIZE, rng), SCENE_SIZE / _CANVAS_SIZE
        window[:3] *= shrink
        if rng.random() < 0.12:
            flaws.cut_off(image, window, rng)
        landmarks = camera.project(vertices[self._head.landmarks])[:, :2] * shrink
        labels = (np.asarray(label, np.float32) for label in (to_angles(camera.rotation), window, landmarks))
        return image, *labels, np.array(subject, np.int32), np.array(photographed)


def _new_pose(photo: FacePhoto, rng: np.random.Generator) -> HostArray:
    own_yaw = to_angles(photo.rotation)[0]
    if abs(own_yaw) > _TURNED_DEGREES:
        yaw = np.sign(own_yaw) * rng.uniform(min(abs(own_yaw) - 10, 90), 95)
    else:
        yaw = rng.uniform(-95, 95) if rng.random() < 0.7 else rng.normal(0, 20)
    # As in the photos, heads look a little down on average.
    pitch = rng.uniform(-60, 60) if rng.random() < 0.25 else rng.normal(5, 14)
    return from_angles(np.array([yaw, pitch, rng.normal(0, 10)]))


def _paste(photo: FacePhoto, fit: Fit, camera: Camera, canvas: HostArray, rng: np.random.Generator) -> None:
    """Lay the photo over the canvas. A ragged fade hides its border, which would give the pose away."""
    # Three points in a plane facing the camera fix the map. OpenCV puts pixel centres on whole numbers.
    anchors = (camera.target + np.vstack([np.zeros(3), photo.rotation[:2] * 100])).astype(np.float32)
    warp = cv2.getAffineTransform(fit.project(anchors) - 0.5, camera.project(anchors)[:, :2] - 0.5)
    size = canvas.shape[::-1]
    layer = cv2.warpAffine(photo.image, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.15:
        canvas[:] = layer
        return
    down, across = (
        np.minimum(np.arange(n), np.arange(n)[::-1]).astype(np.float32) for n in photo.image.shape
    )
    inset = cv2.warpAffine(np.minimum.outer(down, across), warp, size)
    inset -= np.abs(noise(rng, len(canvas), 9, 9)) * rng.uniform(0, 5)
    flaws.blend(canvas, layer, smoothstep(inset, 0, rng.uniform(4, 12)))
