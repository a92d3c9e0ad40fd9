"""A ragged batch of photos at successive halvings, in one buffer.

A pixel of one octave is the mean of the 2×2 pixels above it, rounded half up; an odd side repeats its last
pixel. The arithmetic is in integers, so both processors give the same bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hogpose_kernels.devices import Array, HostArray, array_module, implementation, namespace

OCTAVES = 8


@dataclass(frozen=True)
class Pyramid:
    pixels: Array
    """uint8, flat: every photo, then every photo halved, and so on."""
    layout: Array
    """int64 `(photos, OCTAVES, 3)`: each image's offset in `pixels`, its height and its width."""
    host_layout: HostArray

    @property
    def shapes(self) -> HostArray:
        """The height and width of each photo."""
        return self.host_layout[:, 0, 1:]

    def image(self, photo: int, octave: int = 0) -> Array:
        start, height, width = self.host_layout[photo, octave].tolist()
        return self.pixels[start : start + height * width].reshape(height, width)


def _joined(rows: list[HostArray]) -> list[HostArray]:
    """Make one view of rows that lie end to end in memory, as a stack's or a decoder's do.

    Each copy lets go of the GIL, and beside other threads getting it back takes longer than copying.
    """
    starts, sizes = np.array([(row.__array_interface__["data"][0], row.size) for row in rows]).T
    firsts = np.flatnonzero(np.append(True, starts[1:] != (starts + sizes)[:-1]))
    totals = np.add.reduceat(sizes, firsts)
    return [
        rows[first]
        if total == rows[first].size
        else np.lib.stride_tricks.as_strided(rows[first], (total,), (1,))
        for first, total in zip(firsts.tolist(), totals.tolist(), strict=True)
    ]


def build_pyramid(photos: Sequence[Array] | Array, device: str) -> Pyramid:
    """Pack uint8 `(h, w)` photos, all on one device and none of them empty, and halve them on `device`."""
    xp = array_module(device)
    shapes = np.array([photo.shape for photo in photos], np.int64).reshape(-1, 1, 2)
    sides = -(-shapes >> np.arange(OCTAVES)[:, None])
    areas = sides.prod(axis=2).T
    offsets = (areas.cumsum().reshape(areas.shape) - areas).T
    layout = np.ascontiguousarray(np.concatenate([offsets[..., None], sides], axis=2))
    # One spare byte: a crop reads each pixel together with the next.
    pyramid = Pyramid(xp.zeros(int(areas.sum()) + 1, np.uint8), xp.asarray(layout), layout)
    if len(shapes):
        full_size = pyramid.pixels[: int(areas[0].sum())]
        rows = [photo.ravel() for photo in photos]
        if namespace(photos[0]) is xp:
            xp.concatenate(rows, out=full_size)
        else:
            # Pinned memory comes from a pool, so its pages are already there, and it uploads directly.
            pinned = np.frombuffer(xp.cuda.alloc_pinned_memory(len(full_size)), np.uint8, len(full_size))
            full_size.set(np.concatenate(_joined(rows), out=pinned))
        implementation("pyramid", pyramid.pixels)(pyramid)
    return pyramid
