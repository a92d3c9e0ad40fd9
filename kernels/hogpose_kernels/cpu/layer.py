"""A layer, with eight patches and a panel of outputs in registers. Patches are read where they lie."""

from typing import Any

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import AVX512, LANES, aligned, broadcast, load, maximum, store_some
from hogpose_kernels.devices import HostArray
from hogpose_kernels.layer import Layer

_PATCHES = 8


def _panels(layer: Layer) -> HostArray:
    """Return `(panels, inputs + 1, vectors * LANES)`, with the biases first."""
    inputs, outputs = layer.weights.shape
    # Only AVX-512 has the registers for several vectors. Three are faster than two, unless they waste more.
    width = min((3 * LANES, 2 * LANES), key=lambda own: -outputs % own) if AVX512 else LANES
    matrix = np.pad(np.vstack([layer.biases, layer.weights]), ((0, 0), (0, -outputs % width)))
    panels = aligned(matrix.size).reshape(-1, inputs + 1, width)
    panels[:] = matrix.reshape(inputs + 1, -1, width).swapaxes(0, 1)
    return panels


def run(layer: Layer, grids: HostArray, side: int, rectified: bool, results: HostArray) -> None:
    if "panels" not in layer.prepared:
        layer.prepared["panels"] = _panels(layer)
    rows = results.reshape(-1, layer.weights.shape[1])
    _apply(
        grids, side, layer.span, layer.stride, layer.prepared["panels"], 0.0 if rectified else -np.inf, rows
    )


@inlined
def _accumulate(sums: Any, weights: Any, grids: HostArray, starts: Any, at: int) -> Any:
    return (
        sums[0] + weights * broadcast(grids, starts[0] + at),
        sums[1] + weights * broadcast(grids, starts[1] + at),
        sums[2] + weights * broadcast(grids, starts[2] + at),
        sums[3] + weights * broadcast(grids, starts[3] + at),
        sums[4] + weights * broadcast(grids, starts[4] + at),
        sums[5] + weights * broadcast(grids, starts[5] + at),
        sums[6] + weights * broadcast(grids, starts[6] + at),
        sums[7] + weights * broadcast(grids, starts[7] + at),
    )


@inlined
def _eight(vector: Any) -> Any:
    return vector, vector, vector, vector, vector, vector, vector, vector


@inlined
def _store(sums: Any, least: float, rows: HostArray, first: int, column: int) -> None:
    count, outputs = rows.shape
    for patch in range(_PATCHES):
        if first + patch < count:
            store_some(
                rows, (first + patch) * outputs + column, maximum(least, sums[patch]), outputs - column
            )


@inlined
def _multiply(
    vectors: int,
    grids: HostArray,
    starts: HostArray,
    lines: Any,
    panels: HostArray,
    least: float,
    rows: HostArray,
) -> None:
    """`lines` has how many runs of values a patch has, their length, and the distance between them."""
    span, length, pitch = lines
    for panel in range(len(panels)):
        for first in range(0, len(rows), _PATCHES):
            own, tap = starts[first:], panel * panels.shape[1] * vectors * LANES
            patches = own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
            a = _eight(load(panels, tap))
            b = _eight(load(panels, tap + LANES * (vectors > 1)))
            c = _eight(load(panels, tap + 2 * LANES * (vectors > 2)))
            for line in range(span):
                for at in range(line * pitch, line * pitch + length):
                    tap += vectors * LANES
                    a = _accumulate(a, load(panels, tap), grids, patches, at)
                    if vectors > 1:
                        b = _accumulate(b, load(panels, tap + LANES), grids, patches, at)
                    if vectors > 2:
                        c = _accumulate(c, load(panels, tap + 2 * LANES), grids, patches, at)
            column = panel * vectors * LANES
            _store(a, least, rows, first, column)
            if vectors > 1:
                _store(b, least, rows, first, column + LANES)
            if vectors > 2:
                _store(c, least, rows, first, column + 2 * LANES)


@compiled
def _apply(
    grids: HostArray, side: int, span: int, stride: int, panels: HostArray, least: float, rows: HostArray
) -> None:
    channels, starts, patch = grids.shape[1] // side**2, np.zeros(len(rows) + _PATCHES, np.int64), 0
    for grid in range(len(grids)):
        for top in range(0, side - span + 1, stride):
            for left in range(0, side - span + 1, stride):
                starts[patch] = ((grid * side + top) * side + left) * channels
                patch += 1
    lines = span, span * channels, side * channels
    # A constant count of vectors lets the compiler keep the sums in registers.
    if not AVX512:
        _multiply(1, grids, starts, lines, panels, least, rows)
    elif panels.shape[2] == 2 * LANES:
        _multiply(2, grids, starts, lines, panels, least, rows)
    else:
        _multiply(3, grids, starts, lines, panels, least, rows)
