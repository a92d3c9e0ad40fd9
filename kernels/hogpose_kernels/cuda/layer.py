"""A layer as one gather and one product by cuBLAS."""

import numpy as np

from hogpose_kernels.devices import Array, HostArray, constant, namespace
from hogpose_kernels.layer import Layer


@constant
def _patch_indices(side: int, span: int, stride: int) -> HostArray:
    cells = np.arange(side * side).reshape(side, side)
    return np.lib.stride_tricks.sliding_window_view(cells, (span, span))[::stride, ::stride].flatten()


def run(layer: Layer, grids: Array, side: int, rectified: bool, results: Array) -> None:
    xp, (inputs, outputs) = namespace(grids), layer.weights.shape
    if layer.span < side and max(layer.span, layer.stride) > 1:
        cells = grids.reshape(len(grids), side * side, inputs // layer.span**2)
        grids = cells.take(_patch_indices("cuda", side, layer.span, layer.stride), axis=1)
    rows = results.reshape(results.size // outputs, outputs)
    xp.add(grids.reshape(len(rows), inputs) @ layer.weights, layer.biases, out=rows)
    if rectified:
        xp.maximum(rows, 0, out=rows)
