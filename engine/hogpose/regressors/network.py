"""A small network on the grid of HOG blocks."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from hogpose_kernels.devices import Array, HostArray, constant, device_of, namespace


@dataclass(frozen=True)
class Layer:
    """One matrix, applied to every `span × span` patch of a square grid; a dense layer spans the grid."""

    weights: Array
    """`(span * span * channels, outputs)`."""
    biases: Array
    span: int
    stride: int


@constant
def _patch_indices(side: int, span: int, stride: int) -> HostArray:
    patches = np.lib.stride_tricks.sliding_window_view(
        np.arange(side * side).reshape(side, side), (span, span)
    )
    return patches[::stride, ::stride].flatten()


@dataclass(frozen=True)
class Network:
    """Layers with a ReLU after all but the last."""

    layers: tuple[Layer, ...]

    def predict(self, descriptors: Array) -> Array:
        xp, values = namespace(descriptors), descriptors
        first = self.layers[0]
        side = isqrt(descriptors.shape[1] * first.span**2 // len(first.weights))
        for layer in self.layers:
            if layer.span < side and max(layer.span, layer.stride) > 1:
                grid = values.reshape(len(descriptors), side * side, len(layer.weights) // layer.span**2)
                values = grid.take(_patch_indices(device_of(grid), side, layer.span, layer.stride), axis=1)
            values = values.reshape(values.size // len(layer.weights), len(layer.weights)) @ layer.weights
            values += layer.biases
            if layer is not self.layers[-1]:
                xp.maximum(values, 0, out=values)
            side = (side - layer.span) // layer.stride + 1
        return values
