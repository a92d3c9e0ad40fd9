"""The places in depth maps where a nose may be: those on something about the size of a head.

A map is divided into blocks of `BLOCK × BLOCK` pixels, and a block's depth z is the least in it. A block is a
site if both hold:

- Its row and its column are multiples of `max(round(STEP_MM · fx / z / BLOCK), 1)`, so that sites are about
  as dense on a near head as on a far one.
- Of `RING` pixels on a circle of `RING_MM` around its centre, at least `CLEAR` are `BEHIND_MM` further away,
  empty or off the map. That is more than half, which a wall, a floor or a straight edge never has.
"""

import numpy as np

from hogpose_kernels.devices import Array, HostArray, constant, device_of, implementation, namespace
from hogpose_kernels.reproject import DepthMaps, ragged_layout

BLOCK = 4
STEP_MM, RING_MM, BEHIND_MM = 22.0, 230.0, 80.0
RING, CLEAR = 12, 8


@constant
def _ring() -> HostArray:
    turns = (np.arange(RING) + 0.5) * (2 * np.pi / RING)
    return (np.column_stack([np.cos(turns), np.sin(turns)]) * RING_MM).astype(np.float32)


def sites(maps: DepthMaps) -> tuple[Array, Array]:
    """Return the frame of each site, and its point `(n, 3)` in millimetres."""
    xp, grids = namespace(maps.values), ragged_layout(maps.host_layout[:, 1:] // BLOCK)
    depths, layout = xp.zeros(int(grids[:, 1:].prod(axis=1).sum()), np.float32), xp.asarray(grids)
    if len(depths):
        implementation("sites", depths)(maps, layout, _ring(device_of(depths)), depths)
    blocks = xp.flatnonzero(depths)
    frames = xp.searchsorted(layout[:, 0].copy(), blocks, side="right") - 1
    within, columns, lenses = blocks - layout[frames, 0], layout[frames, 2], maps.lenses[frames]
    centres = (xp.stack([within % columns, within // columns], axis=1).astype(np.float32) + 0.5) * BLOCK
    z = depths[blocks][:, None]
    return frames, xp.concatenate([(centres - lenses[:, 2:]) / lenses[:, :2] * z, z], axis=1)
