"""A dressed head under random light, seen through a pinhole camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hogpose.geometry.rotations import from_angles, to_angles
from hogpose.rendering import wardrobe
from hogpose.rendering.patterns import smoothstep
from hogpose.rendering.raster import Surface, draw, vertex_normals
from hogpose_kernels.devices import HostArray

_NECK_MM = np.array([0, -70, -10], np.float32)


class View(Protocol):
    @property
    def rotation(self) -> HostArray: ...

    def project(self, points: HostArray) -> HostArray: ...


@dataclass(frozen=True)
class Camera:
    """Looks straight at `target`, a point in the head, so `rotation` is relative to the line of sight."""

    rotation: HostArray
    target: HostArray
    distance_mm: float
    pixels_per_mm: float
    centre: HostArray
    """Where `target` falls in the image."""

    def project(self, points: HostArray) -> HostArray:
        """Return x and y in pixels, and nearness in millimetres."""
        screen = (points - self.target.astype(np.float32)) @ self.rotation.T.astype(np.float32)
        zoom = self.pixels_per_mm / np.maximum(1 - screen[:, 2] / self.distance_mm, 0.2)
        screen[:, 0] = self.centre[0] + screen[:, 0] * zoom
        screen[:, 1] = self.centre[1] - screen[:, 1] * zoom
        return screen


def dressed(
    skin: Surface,
    neutral: HostArray,
    tone: float,
    rotation: HostArray,
    backgrounds: Sequence[HostArray],
    rng: np.random.Generator,
) -> list[Surface]:
    """Add hair and things to wear, and let the shoulders lag behind the head's rotation."""
    body = from_angles(
        to_angles(rotation) * rng.uniform(0.1, 1, 3) * [1, 0.5, 0.5] + rng.normal(0, [12, 4, 4])
    )
    lag = (rotation.T @ body).astype(np.float32)

    def bent(surface: Surface, share: HostArray | float) -> Surface:
        shift = (surface.vertices - _NECK_MM) @ (lag.T - np.eye(3, dtype=np.float32))
        return replace(surface, vertices=surface.vertices + shift * share)

    worn = [wardrobe.hair(rng, tone)] if rng.random() < 0.94 else []
    if rng.random() < 0.12:
        worn.append(wardrobe.hat(rng, backgrounds))
    if rng.random() < 0.12:
        worn.append(wardrobe.glasses(rng))
    skull = neutral[:, 1] > 20
    stretch = skin.vertices[skull].std(axis=0) / neutral[skull].std(axis=0)
    shift = skin.vertices[skull].mean(axis=0) - neutral[skull].mean(axis=0) * stretch
    neck = smoothstep(-neutral[:, 1] - 0.6 * neutral[:, 2], 45, 125)[:, None]
    return [
        *(replace(surface, vertices=surface.vertices * stretch + shift) for surface in worn),
        bent(skin, neck),
        bent(wardrobe.clothes(rng, backgrounds), 1.0),
    ]


def photograph(
    surfaces: list[Surface], camera: View, canvas: HostArray, contrast: float, rng: np.random.Generator
) -> None:
    """Paint over `canvas`, with one lamp that gives the share `contrast` of the light."""
    lamp = rng.normal([0, 0.45, 0.7], [0.8, 0.55, 0.5])
    lamp = (lamp / np.linalg.norm(lamp) @ camera.rotation).astype(np.float32)
    toward_camera = camera.rotation[2].astype(np.float32)
    rim = rng.uniform(-0.1, 0.4) * min(3 * contrast, 1)
    depth = np.full(canvas.shape, -np.inf, np.float32)
    for surface in surfaces:
        normals = vertex_normals(surface.vertices, surface.triangles)
        light = 1 - contrast + 1.6 * contrast * np.maximum(normals @ lamp, 0)
        light *= 1 - rim * (1 - np.abs(normals @ toward_camera))
        draw(surface, camera.project(surface.vertices), light, canvas, depth)
