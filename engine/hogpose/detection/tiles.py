"""Searching a large photo in overlapping tiles.

A tier of tiles finds the faces up to `_TALLEST` times its smallest. Each tile owns a core, and has margin
enough to see the whole of any such face that is centred there. The next tier's smallest face is `_TIER` times
as high, so its tiles are larger, until one is the whole photo. Cores and tiers overlap a little, so that no
face falls between two, and suppression drops the repeats.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import ceil, floor, inf, log2

import numpy as np

from hogpose.detection.detector import SAME_FACE
from hogpose.geometry.windows import FACE_HEIGHT
from hogpose.images import Picture
from hogpose.settings import ENOUGH_FACE
from hogpose_kernels.devices import HostArray, device_of
from hogpose_kernels.pyramid import OCTAVES, build_pyramid
from hogpose_kernels.suppress import suppress

SPAN = 72.0
"""The longest side of a core. Like the next three, it is in heights of the tier's smallest face."""
_TALLEST, _MARGIN, _SLACK = 5, 5.5, 1
_TIER = 4
_GRID, _GRID_FACE = 240, 40
"""Every cell size of a tier that starts at `_GRID_FACE` pixels divides `_GRID`. A tile that starts on a
multiple of it has the same cells as the whole photo."""


@dataclass(frozen=True)
class Tile:
    """Lengths are in the photo's own pixels, and pairs are x, y."""

    picture: Picture
    smallest_face: float
    tallest_face: float
    origin: HostArray
    core: HostArray
    """Its least and its greatest corner."""

    def owns(self, windows: HostArray) -> HostArray:
        inside = (self.core[0] <= windows[:, :2]) & (windows[:, :2] <= self.core[1])
        return inside.all(axis=1) & (windows[:, 2] * FACE_HEIGHT <= self.tallest_face)


def is_large(picture: Picture, smallest_face: float) -> bool:
    return picture.pixels.size > 2 * (SPAN * smallest_face / picture.reduction) ** 2 > 0


def _reduced(picture: Picture, smallest_face: float) -> Picture:
    octave = min(floor(log2(smallest_face / picture.reduction / ENOUGH_FACE)), OCTAVES - 1)
    if octave <= 0:
        return picture
    pyramid = build_pyramid([picture.pixels], device_of(picture.pixels))
    return Picture(pyramid.image(0, octave).copy(), None, picture.reduction << octave)


def _cuts(length: int, face: float, span: float) -> list[tuple[slice, float, float]]:
    """Return, along one side, each tile's pixels and where its core begins and ends."""
    margin, grid = ceil(_MARGIN * face), int(_GRID * 2 ** ceil(log2(face / _GRID_FACE)))
    inner = max(length - 2 * margin, 1)
    step = ceil(inner / ceil(inner / (span * face)) / grid) * grid
    return [
        (
            slice(start, start + step + 2 * margin),
            start + margin - _SLACK * face if start else -inf,
            start + step + margin + _SLACK * face if start + step < inner else inf,
        )
        for start in range(0, inner, step)
    ]


def tiles(picture: Picture, smallest_face: float, span: float) -> Iterator[Tile]:
    """Yield the tiles of every tier, the finest first."""
    picture = _reduced(picture, smallest_face)
    scale = picture.reduction
    cuts = list(product(*(_cuts(side, smallest_face / scale, span) for side in picture.pixels.shape)))
    for (rows, top, bottom), (columns, left, right) in cuts:
        yield Tile(
            Picture(picture.pixels[rows, columns], None, scale),
            smallest_face,
            _TALLEST * smallest_face if len(cuts) > 1 else inf,
            np.array([columns.start, rows.start]) * scale,
            np.array([[left, top], [right, bottom]]) * scale,
        )
    if len(cuts) > 1:
        yield from tiles(picture, smallest_face * _TIER, span)


def distinct(windows: HostArray, logits: HostArray, most: int | None) -> HostArray:
    """Return the indices of the faces to keep of all that a photo's tiles own, best first."""
    quota = np.array([most or len(windows)])
    return suppress(np.zeros(len(windows), np.int64), windows, logits, quota, SAME_FACE, True)
