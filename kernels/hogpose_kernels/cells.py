"""Dense cell histograms over every level of a pyramid, for sliding windows.

A level is one octave of one photo, divided into cells of some size; several cell sizes to an octave give
the scales between octaves with no resampling. Cells are voted as in `hog`, with signed bins. A histogram
h, taken per pixel of its cell, becomes `min(h / sqrt(e + ENERGY_FLOOR), CELL_CLIP)`, where e is the sum of
`|h|²` over the 3×3 cells around it.

All levels share one plane for each bin. In it a level has `MARGIN` empty cells above and to the left, and
at least as many below and to the right, so that a window may hang over the photo's edge.
"""

from dataclasses import dataclass

import numpy as np

from hogpose_kernels.devices import Array, HostArray, device_of, implementation, namespace
from hogpose_kernels.hog import tone_table
from hogpose_kernels.pyramid import Pyramid

BINS = 12
GAMMA = 0.5
ENERGY_FLOOR = 1e-4
CELL_CLIP = 0.25
MARGIN = 2

OVERRUN = 64
"""Empty cells that end each plane, for vector loads that pass the last window."""

PHOTO, OCTAVE, CELL, ROWS, COLUMNS, PITCH, START = range(7)
"""The columns of a table of levels. `ROWS` and `COLUMNS` leave out the margins; `START` is where the
level's top margin begins in a plane."""


@dataclass(frozen=True)
class CellMaps:
    planes: Array
    """float32 `(BINS, length)`."""
    levels: Array
    """int64 `(levels, 7)`."""
    host_levels: HostArray

    def levels_at(self, positions: Array) -> Array:
        """Return the row of `levels` that holds each position of the planes."""
        starts = self.levels[:, START].copy()
        return self.levels[namespace(positions).searchsorted(starts, positions, side="right") - 1]


def cell_maps(pyramid: Pyramid, wanted: HostArray) -> CellMaps:
    """Compute the levels `wanted (n, 3)`: a photo, an octave and a cell size in that octave's pixels."""
    xp = namespace(pyramid.pixels)
    photo, octave, cell = wanted.T
    rows, columns = pyramid.host_layout[photo, octave, 1:].T // cell
    # A row's left margin is also the right margin of the row above. Rows start on 16-byte boundaries.
    pitch = (columns + MARGIN + 3) // 4 * 4
    lengths = (rows + 2 * MARGIN + 1) * pitch
    levels = np.column_stack([wanted, rows, columns, pitch, lengths.cumsum() - lengths]).astype(np.int64, "C")
    maps = CellMaps(xp.zeros((BINS, int(lengths.sum()) + OVERRUN), np.float32), xp.asarray(levels), levels)
    if (rows * columns).any():
        implementation("cells", maps.planes)(pyramid, tone_table(device_of(maps.planes), GAMMA), maps)
    return maps
