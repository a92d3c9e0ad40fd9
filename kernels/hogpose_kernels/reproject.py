"""Depth images, seen again from their colour cameras.

Both cameras are ideal pinholes, and pixel i spans i to i + 1. Each reading becomes a point, which is moved
into the colour camera's axes (x right, y down, z forward) and falls on one pixel of a map. A pixel keeps the
least z that falls on it, in millimetres, and is infinite if none does. A reading that is not positive is a
hole.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hogpose_kernels.devices import Array, HostArray, array_module, implementation, namespace

RIG = 16
"""Numbers to a frame: a 3×3 matrix M, a shift t, and the map's fx, fy, cx and cy. The reading d of the pixel
whose centre is at (x, y) is the point `d · M · (x, y, 1) + t`."""


@dataclass(frozen=True)
class DepthMaps:
    values: Array
    """float32, flat."""
    layout: Array
    """int64 `(frames, 3)`: each map's offset in `values`, its height and its width."""
    lenses: Array
    """float32 `(frames, 4)`: each map's fx, fy, cx and cy."""
    host_layout: HostArray


def ragged_layout(shapes: HostArray) -> HostArray:
    areas = shapes.prod(axis=1)
    return np.column_stack([areas.cumsum() - areas, shapes]).astype(np.int64, "C")


def reproject(readings: Sequence[Array], rigs: HostArray, shapes: HostArray, device: str) -> DepthMaps:
    """Make maps of `shapes (n, 2)` from uint16 or float32 `(h, w)` readings, which are all on one device."""
    xp, layout, rigs = array_module(device), ragged_layout(shapes), np.asarray(rigs, np.float32, order="C")
    values = xp.full(int(shapes.prod(axis=1).sum()), np.inf, np.float32)
    maps = DepthMaps(values, xp.asarray(layout), xp.asarray(rigs[:, -4:].copy()), layout)
    flat = xp.asarray(namespace(readings[0]).concatenate([own.ravel() for own in readings]))
    sources = ragged_layout(np.array([own.shape for own in readings]))
    implementation("reproject", values)(flat, sources, xp.asarray(rigs), maps)
    return maps
