"""Linear filters over every window of the dense cell maps.

A window is `SPAN × SPAN` cells, and is known by the position of its first cell in the planes. Its score is
the largest, over `VIEWS` filters, of the filter's dot product with the window plus the filter's bias.
"""

import numpy as np

from hogpose_kernels.cells import BINS, CellMaps
from hogpose_kernels.devices import Array, implementation, namespace

SPAN = 8
VIEWS = 8
FILTERS_SHAPE = (BINS, SPAN, SPAN, VIEWS)


def scan(maps: CellMaps, filters: Array, biases: Array, least: float) -> tuple[Array, Array]:
    """Return each position's best score (float32) and the view that gave it (uint8).

    A position scores minus infinity unless it passes `least`, and its window is within its level's margins.
    """
    if filters.shape != FILTERS_SHAPE or biases.shape != (VIEWS,):
        raise ValueError(f"filters must have the shape {FILTERS_SHAPE}, with one bias for each view")
    xp = namespace(maps.planes)
    scores = xp.full(maps.planes.shape[1], -np.inf, np.float32)
    views = xp.zeros(len(scores), np.uint8)
    if len(maps.host_levels):
        filters, biases = xp.ascontiguousarray(filters, np.float32), xp.ascontiguousarray(biases, np.float32)
        implementation("scan", scores)(maps, filters, biases, float(least), scores, views)
    return scores, views
