"""A z-buffer rasteriser for grey, textured meshes."""

from dataclasses import dataclass

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.devices import HostArray

CLEAR = -1.0
"""A texture's value where the surface is cut away."""


@dataclass(frozen=True)
class Surface:
    """A mesh whose grey is `plain`, plus two weighted look-ups in `texture`."""

    vertices: HostArray
    triangles: HostArray
    texture: HostArray
    lookups: HostArray
    """`(vertices, 2, 3)`: x and y in the texture, and a weight."""
    plain: HostArray
    """`(vertices,)`."""
    solid: bool = False
    """Its inside never shows, so triangles that face away are not drawn."""


@compiled
def vertex_normals(vertices: HostArray, triangles: HostArray) -> HostArray:
    normals = np.zeros(vertices.shape, np.float32)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            area = (vertices[b, u] - vertices[a, u]) * (vertices[c, v] - vertices[a, v])
            area -= (vertices[b, v] - vertices[a, v]) * (vertices[c, u] - vertices[a, u])
            normals[a, axis] += area
            normals[b, axis] += area
            normals[c, axis] += area
    for vertex in range(len(normals)):
        length = np.sqrt(normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2) + 1e-12
        for axis in range(3):
            normals[vertex, axis] /= length
    return normals


def draw(surface: Surface, screen: HostArray, light: HostArray, canvas: HostArray, depth: HostArray) -> None:
    """Paint a surface whose vertices fall at `screen` (x, y, nearness) and receive `light`."""
    paint = np.column_stack([surface.lookups.reshape(-1, 6), surface.plain, light]).astype(np.float32)
    screen = screen.astype(np.float32, order="C")
    _draw(screen, surface.triangles, surface.solid, paint, surface.texture, canvas, depth)


@inlined
def _sample(texture: HostArray, x: float, y: float) -> float:
    x = min(max(x - 0.5, 0.0), texture.shape[1] - 1.001)
    y = min(max(y - 0.5, 0.0), texture.shape[0] - 1.001)
    left, top = int(x), int(y)
    a, b, c, d = (
        texture[top, left],
        texture[top, left + 1],
        texture[top + 1, left],
        texture[top + 1, left + 1],
    )
    if min(a, b, c, d) < 0:
        return texture[int(y + 0.5), int(x + 0.5)]
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return upper + (lower - upper) * (y - top)


@compiled
def _draw(
    screen: HostArray,
    triangles: HostArray,
    solid: bool,
    paint: HostArray,
    texture: HostArray,
    canvas: HostArray,
    depth: HostArray,
) -> None:
    height, width = canvas.shape
    mixed = np.empty(8, np.float32)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        ax, ay, bx, by, cx, cy = (
            screen[a, 0],
            screen[a, 1],
            screen[b, 0],
            screen[b, 1],
            screen[c, 0],
            screen[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0 or (solid and area > 0):
            continue
        left, right = max(int(min(ax, bx, cx) + 0.5), 0), min(int(max(ax, bx, cx) + 0.5), width)
        for y in range(max(int(min(ay, by, cy) + 0.5), 0), min(int(max(ay, by, cy) + 0.5), height)):
            for x in range(left, right):
                of_b = ((x + 0.5 - ax) * (cy - ay) - (y + 0.5 - ay) * (cx - ax)) * (1 / area)
                of_c = ((bx - ax) * (y + 0.5 - ay) - (by - ay) * (x + 0.5 - ax)) * (1 / area)
                of_a = 1 - of_b - of_c
                nearness = of_a * screen[a, 2] + of_b * screen[b, 2] + of_c * screen[c, 2]
                if min(of_a, of_b, of_c) < -1e-4 or nearness <= depth[y, x]:
                    continue
                for k in range(8):
                    mixed[k] = of_a * paint[a, k] + of_b * paint[b, k] + of_c * paint[c, k]
                first = _sample(texture, mixed[0], mixed[1])
                if first >= 0:
                    second = _sample(texture, mixed[3], mixed[4]) * mixed[5] if mixed[5] > 0 else 0.0
                    canvas[y, x] = (first * mixed[2] + second + mixed[6]) * mixed[7]
                    depth[y, x] = nearness
