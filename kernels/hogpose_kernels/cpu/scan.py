"""Window scores, with a vector of neighbouring windows and every view in registers."""

from typing import Any

import numpy as np

from hogpose_kernels.cells import BINS, MARGIN, CellMaps
from hogpose_kernels.cpu.lanes import (
    AVX512,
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

_RUN = 2 * LANES if AVX512 else LANES
"""Windows scored at once. Only AVX-512 has the registers for two vectors of every view."""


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
def _store_best(sums: Any, results: HostArray, at: int) -> None:
    best, view = sums[0], splat(0)
    for other in range(1, VIEWS):
        view = where_less(best, sums[other], other, view)
        best = maximum(best, sums[other])
    store(results, at, best)
    store(results, at + _RUN, view)


@inlined
def _score_run(
    planes: HostArray, first: int, pitch: int, filters: HostArray, biases: HostArray, results: HostArray
) -> None:
    """Write the best scores of `_RUN` windows, and then their views."""
    zero = splat(0)
    near = far = _accumulate((zero, zero, zero, zero, zero, zero, zero, zero), splat(1), biases, 0)
    tap = 0
    for orientation in range(BINS):
        for row in range(SPAN):
            at = orientation * planes.shape[1] + first + row * pitch
            for column in range(SPAN):
                near = _accumulate(near, load(planes, at + column), filters, tap)
                if _RUN > LANES:
                    far = _accumulate(far, load(planes, at + column + LANES), filters, tap)
                tap += VIEWS
    _store_best(near, results, 0)
    if _RUN > LANES:
        _store_best(far, results, LANES)


@compiled
def _scan(
    planes: HostArray,
    levels: HostArray,
    filters: HostArray,
    biases: HostArray,
    scores: HostArray,
    views: HostArray,
) -> None:
    results = np.empty(2 * _RUN, np.float32)
    for level in range(len(levels)):
        _, _, _, rows, columns, pitch, start = levels[level]
        down, across = rows + 2 * MARGIN - SPAN + 1, columns + 2 * MARGIN - SPAN + 1
        if min(down, across) < 1:
            continue
        # Vectors run on from one row into the next, so narrow levels waste no lanes.
        row = column = 0
        while row < down:
            first = start + row * pitch + column
            _score_run(planes, first, pitch, filters, biases, results)
            for lane in range(_RUN):
                if row < down and column < across:
                    scores[first + lane], views[first + lane] = results[lane], results[_RUN + lane]
                column += 1
                if column == pitch:
                    row, column = row + 1, 0
            if column >= across:
                row, column = row + 1, 0
