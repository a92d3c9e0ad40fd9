"""A photo laid over the head that was fitted to it."""

import numpy as np

from hogpose.rendering.head import FacePhoto, Fit, Head
from hogpose.rendering.patterns import smoothstep
from hogpose.rendering.raster import Surface, vertex_normals
from hogpose_kernels.devices import HostArray

_CHEEKS = ([2, 14, 41, 46, 21], [31, 35, 48, 54, 22])
"""Pairs of landmarks with bare skin midway between them."""


def skin_tone(photo: FacePhoto) -> float:
    x, y = ((photo.landmarks[_CHEEKS[0], :2] + photo.landmarks[_CHEEKS[1], :2]) / 2).astype(int).T
    height, width = photo.image.shape
    return float(np.median(photo.image[y.clip(0, height - 1), x.clip(0, width - 1)]))


def skin(head: Head, photo: FacePhoto, fit: Fit, vertices: HostArray, rng: np.random.Generator) -> Surface:
    """Texture `vertices`. What the photo hides comes from the other side of the face, or is plain skin."""
    at = fit.project(fit.vertices)
    toward_camera = photo.rotation[2].astype(np.float32)
    facing = vertex_normals(fit.vertices, head.triangles) @ toward_camera
    x, y, z = head.neutral.T
    grazing = rng.uniform(0, 0.3)
    # Around the eyes, nose and mouth even a steep slope is better textured than plain.
    seen = np.maximum(smoothstep(facing, grazing, grazing + 0.3), smoothstep(z, 72, 88))
    height, width = photo.image.shape
    seen *= smoothstep(
        np.minimum(np.minimum(at[:, 0], width - at[:, 0]), np.minimum(at[:, 1], height - at[:, 1])), 0, 6
    )
    seen *= smoothstep(z + 70 * abs(toward_camera[0]), 25, 50) * smoothstep(y, -125, -95)
    far_side = smoothstep(-x * np.sign(toward_camera[0]), 0, 14)
    seen *= 1 - far_side * smoothstep(abs(toward_camera[:1]), 0.25, 0.5)
    borrowed = (1 - seen) * seen[head.opposite]
    lookups = np.column_stack([at, seen, at[head.opposite], borrowed]).reshape(-1, 2, 3)
    under_jaw = smoothstep(-y - 0.55 * z, 5, 45) * rng.uniform(0, 0.5)
    plain = skin_tone(photo) * rng.uniform(0.7, 1.05) * (1 - rng.uniform(0.4, 0.8) * head.hollowness)
    plain *= (1 - under_jaw) * (1 - seen - borrowed)
    return Surface(vertices, head.triangles, photo.image.astype(np.float32), lookups, plain, solid=True)
