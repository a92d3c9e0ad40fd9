"""Window scores: all roughly, in bytes, and then exactly those that may pass.

A vector holds neighbouring windows, and every view is in a register.
"""

from typing import Any

import numpy as np

from hogpose_kernels.cells import BINS, CELL_CLIP, MARGIN, CellMaps
from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import (
    AVX512,
    LANES,
    aligned,
    broadcast,
    load,
    maximum,
    ramp,
    splat,
    store,
    total,
    where_less,
)
from hogpose_kernels.cpu.octets import add_dots, counted, packed
from hogpose_kernels.devices import HostArray
from hogpose_kernels.scan import SPAN, VIEWS

_VECTORS = 2 if AVX512 else 1
"""Of windows, scored at once. Only AVX-512 has the registers for several of every view."""
_RUN, _FOURS, _LEVELS = _VECTORS * LANES, BINS // 4, 127
_DEVIATIONS = 7
"""Of the error of rounding, by which a rough score may fall short."""
_MOST_NORM = 3.0
"""Of a window: its cells are normalised by the nine around them."""


def run(
    maps: CellMaps, filters: HostArray, biases: HostArray, least: float, scores: HostArray, views: HostArray
) -> None:
    step, cell_step = max(float(np.abs(filters).max()), 1e-30) / _LEVELS, CELL_CLIP / _LEVELS
    fours = (
        np.rint(filters / step).astype(np.int8).reshape(_FOURS, 4, -1).swapaxes(1, 2).copy().view(np.float32)
    )
    by_view = filters.reshape(-1, VIEWS).T.copy()
    error = np.hypot(step * _MOST_NORM, cell_step * np.linalg.norm(by_view, axis=1).max()) / 12**0.5
    rough = np.float32(step * cell_step), np.float32(_DEVIATIONS * error)
    _scan(
        maps.planes,
        maps.levels,
        fours,
        rough,
        np.pad(by_view.ravel(), (0, LANES)),
        biases,
        least,
        scores,
        views,
    )


@inlined
def _accumulate(sums: Any, cells: Any, weights: HostArray, at: int) -> Any:
    return (
        add_dots(sums[0], cells, broadcast(weights, at)),
        add_dots(sums[1], cells, broadcast(weights, at + 1)),
        add_dots(sums[2], cells, broadcast(weights, at + 2)),
        add_dots(sums[3], cells, broadcast(weights, at + 3)),
        add_dots(sums[4], cells, broadcast(weights, at + 4)),
        add_dots(sums[5], cells, broadcast(weights, at + 5)),
        add_dots(sums[6], cells, broadcast(weights, at + 6)),
        add_dots(sums[7], cells, broadcast(weights, at + 7)),
    )


@inlined
def _store_views(sums: Any, unit: float, biases: HostArray, results: HostArray, at: int) -> None:
    best = splat(-np.inf)
    for view in range(VIEWS):
        score = counted(sums[view]) * unit + broadcast(biases, view)
        best = maximum(best, score)
        store(results, (view + 1) * _RUN + at, score)
    store(results, at, best)


@inlined
def _score_run(
    cells: HostArray,
    first: int,
    length: int,
    pitch: int,
    fours: HostArray,
    unit: float,
    biases: HostArray,
    results: HostArray,
) -> None:
    """Write the best rough scores of `_RUN` windows, and then those of each view."""
    zero, tap = splat(0), 0
    a = b = zero, zero, zero, zero, zero, zero, zero, zero
    for plane in range(_FOURS):
        for row in range(SPAN):
            line = plane * length + first + row * pitch
            for at in range(line, line + SPAN):
                a = _accumulate(a, load(cells, at), fours, tap)
                if AVX512:
                    b = _accumulate(b, load(cells, at + LANES), fours, tap)
                tap += VIEWS
    _store_views(a, unit, biases, results, 0)
    if AVX512:
        _store_views(b, unit, biases, results, LANES)


@inlined
def _exact(planes: HostArray, first: int, pitch: int, filters: HostArray, view: int) -> float:
    even = odd = splat(0)
    tap = view * BINS * SPAN * SPAN
    for orientation in range(BINS):
        for row in range(0, SPAN, 2):
            at = orientation * planes.shape[1] + first + row * pitch
            even += load(planes, at) * load(filters, tap)
            odd += load(planes, at + pitch) * load(filters, tap + SPAN)
            tap += 2 * SPAN
    return total(where_less(ramp(), SPAN, even + odd, 0))


@inlined
def _level(planes: HostArray, at: int) -> Any:
    return load(planes, at) * (_LEVELS / CELL_CLIP) + 0.5


@compiled
def _scan(
    planes: HostArray,
    levels: HostArray,
    fours: HostArray,
    rough: tuple[float, float],
    filters: HostArray,
    biases: HostArray,
    least: float,
    scores: HostArray,
    views: HostArray,
) -> None:
    (unit, slack), results, size = rough, aligned((VIEWS + 1) * _RUN), planes.shape[1]
    for level in range(len(levels)):
        _, _, _, rows, columns, pitch, start = levels[level]
        down, across = rows + 2 * MARGIN - SPAN + 1, columns + 2 * MARGIN - SPAN + 1
        if min(down, across) < 1:
            continue
        length = ((rows + 2 * MARGIN + 1) * pitch // LANES + 1) * LANES
        cells = aligned(_FOURS * length + _RUN + SPAN)
        for plane in range(_FOURS):
            for at in range(0, length, LANES):
                own = 4 * plane * size + start + at
                four = _level(planes, own), _level(planes, own + size), _level(planes, own + 2 * size)
                store(
                    cells,
                    plane * length + at,
                    packed(four[0], four[1], four[2], _level(planes, own + 3 * size)),
                )
        # Vectors run on from one row into the next, so narrow levels waste no lanes.
        for first in range(0, (down - 1) * pitch + across, _RUN):
            _score_run(cells, first, length, pitch, fours, unit, biases, results)
            for lane in range(_RUN):
                best, at = results[np.uint64(lane)], first + lane
                if best + slack > least and at // pitch < down and at % pitch < across:
                    for view in range(VIEWS):
                        if results[(view + 1) * _RUN + lane] + slack > max(best - slack, least):
                            score = _exact(planes, start + at, pitch, filters, view) + biases[view]
                            if score > max(scores[start + at], least):
                                scores[start + at], views[start + at] = score, view
