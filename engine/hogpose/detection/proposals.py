"""Stage 2: slide a linear filter for each view over every level, and keep the peaks."""

from dataclasses import dataclass

import numpy as np

from hogpose.geometry.windows import FACE_HEIGHT
from hogpose_kernels import cells
from hogpose_kernels.cells import CellMaps, cell_maps
from hogpose_kernels.devices import Array, HostArray, device_of, namespace
from hogpose_kernels.pyramid import OCTAVES, Pyramid
from hogpose_kernels.scan import SPAN, scan
from hogpose_kernels.suppress import suppress

CELL_SIZES = (4, 5, 6)
"""Three levels to an octave."""

_LEVELS = np.array(
    [
        (0, 3),
        *((octave, cell) for octave in range(OCTAVES) for cell in CELL_SIZES),
        *((OCTAVES - 1, cell) for cell in (8, 10, 12, 16)),
    ]
)
_CELL_PIXELS = _LEVELS[:, 1] << _LEVELS[:, 0]
_REACH = 0.87
"""A level still finds a face whose own window is larger than the level's by one over this."""

_BASE_QUOTA, _WINDOWS_PER_CANDIDATE = 24, 3.5
"""A photo gets so many candidates, and one more for each area of so many of its smallest windows."""
_OVERLAP = 0.6
_CELLS_AT_ONCE = {"cpu": 120_000, "cuda": 10**12}
"""Few enough to stay in cache; all of a trip's."""


def plan_levels(shapes: HostArray, smallest_faces: HostArray) -> HostArray:
    """List the photo, octave and cell size of each level that can hold a wanted face."""
    fine_enough = smallest_faces[:, None] / FACE_HEIGHT * _REACH <= _CELL_PIXELS * SPAN
    fits = shapes.min(axis=1)[:, None] // _CELL_PIXELS >= SPAN - 2 * cells.MARGIN
    photos, levels = np.nonzero(fine_enough & fits)
    return np.column_stack([photos, _LEVELS[levels]])


def _runs(levels: HostArray, pyramid: Pyramid) -> list[HostArray]:
    """Divide levels, between photos, so that their maps suit the device."""
    photos, octaves, sizes = levels.T
    counts = np.bincount(photos, pyramid.shapes[photos].prod(axis=1) / (sizes << octaves) ** 2)
    runs = ((counts.cumsum() - counts) // _CELLS_AT_ONCE[device_of(pyramid.pixels)])[photos]
    return np.split(levels, np.flatnonzero(np.diff(runs)) + 1)


def locate(maps: CellMaps, positions: Array) -> tuple[Array, Array]:
    """Return the photo and the upright window at each position of the cell maps."""
    xp = namespace(positions)
    levels = maps.levels_at(positions)
    within, pitch = positions - levels[:, cells.START], levels[:, cells.PITCH]
    cell, middle = levels[:, cells.CELL] << levels[:, cells.OCTAVE], SPAN // 2 - cells.MARGIN
    windows = [(within % pitch + middle) * cell, (within // pitch + middle) * cell, SPAN * cell, 0 * cell]
    return levels[:, cells.PHOTO], xp.stack(windows, axis=1).astype(np.float32)


@dataclass(frozen=True)
class Proposer:
    filters: Array
    biases: Array
    turns: Array
    """For each view, the twist of its faces in radians."""
    threshold: float

    def peaks(self, maps: CellMaps) -> tuple[Array, Array, Array]:
        """Return the position, score and view of the windows that pass, and beat those beside them."""
        xp = namespace(maps.planes)
        scores, views = scan(maps, self.filters, self.biases, self.threshold)
        crests = (scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:])
        positions = xp.flatnonzero(crests) + 1
        return positions, scores[positions], views[positions]

    def _candidates(self, maps: CellMaps) -> tuple[Array, Array, Array]:
        positions, scores, views = self.peaks(maps)
        photos, windows = locate(maps, positions)
        windows[:, 3] = self.turns[views]
        return photos, windows, scores

    def propose(self, pyramid: Pyramid, smallest_faces: HostArray) -> tuple[Array, Array]:
        """Return the photo and window of each candidate, a bounded number for each photo."""
        xp, levels = namespace(pyramid.pixels), plan_levels(pyramid.shapes, smallest_faces)
        parts = [self._candidates(cell_maps(pyramid, own)) for own in _runs(levels, pyramid)]
        photos, windows, scores = (xp.concatenate(list(own)) for own in zip(*parts, strict=True))
        room = pyramid.shapes.prod(axis=1) / (smallest_faces / FACE_HEIGHT) ** 2
        kept = suppress(
            photos, windows, scores, xp.asarray(_BASE_QUOTA + room // _WINDOWS_PER_CANDIDATE), _OVERLAP
        )
        return photos[kept], windows[kept]
