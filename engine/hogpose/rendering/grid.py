"""The thesis's grid (3.3): each head at 7 pitches, 11 yaws and 3 lights, with its eyes held in place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from hogpose.geometry.rotations import from_angles, twist
from hogpose.labels import LabelledFaces, eyes_as_landmarks
from hogpose.rendering.patterns import scenery
from hogpose.rendering.raster import Surface, draw, vertex_normals
from hogpose.rendering.studio import Camera
from hogpose_kernels.devices import HostArray

SIZE, _EYE_DISTANCE_PX, _EYE_ROW = 208, 60, 0.4
PITCHES, YAWS, LIGHTS = range(-30, 31, 10), range(-50, 51, 10), (-35, 0, 35)
_DISTANCE_MM = 1000
_AMBIENT = 0.5


@dataclass(frozen=True)
class Sitter:
    """A head in millimetres, with x right, y up and the face toward +z."""

    surfaces: list[Surface]
    eyes: HostArray
    """`(2, 3)`: the subject's left, then right."""
    window: tuple[HostArray, float]
    """Its centre and side."""
    nose: HostArray | None = None


@dataclass(frozen=True)
class Grid:
    backgrounds: Literal["mixed", "plain", "photos"] = "mixed"
    lights: Sequence[float] = LIGHTS
    """Degrees to the camera's right."""
    pitches: Sequence[float] = PITCHES
    yaws: Sequence[float] = YAWS
    views: int | None = None
    """Take only so many of each head, at random."""

    def __len__(self) -> int:
        return min(self.views or np.iinfo(int).max, len(self.pitches) * len(self.yaws) * len(self.lights))


def lit(surfaces: list[Surface]) -> Callable[[Camera, float, HostArray], HostArray]:
    """Return what paints the surfaces on a canvas, lit from beside the camera, and gives their nearness."""
    normals = [vertex_normals(surface.vertices, surface.triangles) for surface in surfaces]

    def paint(camera: Camera, light: float, canvas: HostArray) -> HostArray:
        toward_camera = camera.rotation[2].astype(np.float32)
        lamp = (np.array([np.sin(np.radians(light)), 0, np.cos(np.radians(light))]) @ camera.rotation).astype(
            np.float32
        )
        depth = np.full(canvas.shape, -np.inf, np.float32)
        for surface, own in zip(surfaces, normals, strict=True):
            # A scan's triangles may be wound either way.
            sides = 1 if surface.solid else np.sign(own @ toward_camera)
            shading = _AMBIENT + (1.1 - _AMBIENT) * np.maximum(own @ lamp * sides, 0)
            draw(surface, camera.project(surface.vertices), shading, canvas, depth)
        return depth

    return paint


def grid_scenes(
    sitter: Sitter, subject: int, grid: Grid, backgrounds: Sequence[HostArray], rng: np.random.Generator
) -> LabelledFaces:
    views = np.array(list(product(grid.pitches, grid.yaws, grid.lights)), np.float32)
    views = views[np.sort(rng.permutation(len(views))[: len(grid)])]
    angles = np.column_stack([views[:, 1], views[:, 0], np.zeros(len(views), np.float32)])
    scale, (centre, side) = _EYE_DISTANCE_PX / np.linalg.norm(np.diff(sitter.eyes, axis=0)), sitter.window
    paint, images, windows, eyes = lit(sitter.surfaces), [], [], []
    for rotation, light in zip(from_angles(angles), views[:, 2], strict=True):
        camera = Camera(
            rotation, sitter.eyes.mean(axis=0), _DISTANCE_MM, scale, np.array([0.5, _EYE_ROW]) * SIZE
        )
        busy = grid.backgrounds == "photos" or (grid.backgrounds == "mixed" and rng.random() < 0.5)
        canvas = (
            scenery(rng, backgrounds, SIZE)
            if busy
            else np.full((SIZE, SIZE), rng.uniform(0, 255), np.float32)
        )
        paint(camera, light, canvas)
        points = camera.project(np.vstack([sitter.eyes, centre]).astype(np.float32))[:, :2]
        images.append(np.clip(canvas + 0.5, 0, 255).astype(np.uint8))
        windows.append([*points[2], side * scale, twist(rotation)])
        eyes.append(points[:2])
    subjects, photographed = np.full(len(views), subject, np.int32), np.zeros(len(views), bool)
    landmarks = eyes_as_landmarks(np.array(eyes))
    return LabelledFaces(
        np.array(images), angles, np.array(windows, np.float32), landmarks, subjects, photographed
    )
