"""Window scores, with a vector of neighbouring windows and every view in registers."""

from typing import Any

import numpy as np

from hogpose_kernels.cells import BINS, MARGIN, CellMaps
from hogpose_kernels.cpu.lanes import (
    LANES,
    broadcast,
    compiled,
    inlined,
    load,
    maximum,
    splat,
    store,
    where_less,
)
from hogpose_kernels.devices import HostArray
from hogpose_kernels.scan import SPAN, VIEWS


def run(maps: CellMaps, filters: HostArray, biases: HostArray, scores: HostArray, views: HostArray) -> None:
    _scan(maps.planes, maps.levels, filters, biases, scores, views)


@inlined
def _accumulate(sums: Any, values: Any, weights: HostArray, at: int) -> Any:
    return (
        sums[0] + values * broadcast(weights, at),
        sums[1] + values * broadcast(weights, at + 1),
        sums[2] + values * broadcast(weights, at + 2),
        sums[3] + values * broadcast(weights, at + 3),
        sums[4] + values * broadcast(weights, at + 4),
        sums[5] + values * broadcast(weights, at + 5),
        sums[6] + values * broadcast(weights, at + 6),
        sums[7] + values * broadcast(weights, at + 7),
    )


@inlined
def _best_view(planes: HostArray, first: int, pitch: int, filters: HostArray, biases: HostArray) -> Any:
    zero = splat(0)
    sums = _accumulate((zero, zero, zero, zero, zero, zero, zero, zero), splat(1), biases, 0)
    tap = 0
    for orientation in range(BINS):
        for row in range(SPAN):
            at = orientation * planes.shape[1] + first + row * pitch
            for column in range(SPAN):
                sums = _accumulate(sums, load(planes, at + column), filters, tap)
                tap += VIEWS
    best, view = sums[0], zero
    for other in range(1, VIEWS):
        view = where_less(best, sums[other], other, view)
        best = maximum(best, sums[other])
    return best, view


@compiled
def _scan(
    planes: HostArray,
    levels: HostArray,
    filters: HostArray,
    biases: HostArray,
    scores: HostArray,
    views: HostArray,
) -> None:
    results = np.empty(2 * LANES, np.float32)
    for level in range(len(levels)):
        _, _, _, rows, columns, pitch, start = levels[level]
        down, across = rows + 2 * MARGIN - SPAN + 1, columns + 2 * MARGIN - SPAN + 1
        if min(down, across) < 1:
            continue
        # Vectors run on from one row into the next, so narrow levels waste no lanes.
        row = column = 0
        while row < down:
            first = start + row * pitch + column
            best, view = _best_view(planes, first, pitch, filters, biases)
            store(results, 0, best)
            store(results, LANES, view)
            for lane in range(LANES):
                if row < down and column < across:
                    scores[first + lane], views[first + lane] = results[lane], results[LANES + lane]
                column += 1
                if column == pitch:
                    row, column = row + 1, 0
            if column >= across:
                row, column = row + 1, 0
