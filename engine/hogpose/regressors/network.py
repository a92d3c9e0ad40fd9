"""A small network on the grid of HOG blocks."""

from dataclasses import dataclass
from math import isqrt

from hogpose_kernels.devices import Array
from hogpose_kernels.layer import Layer, apply


@dataclass(frozen=True)
class Network:
    """Layers with a ReLU after all but the last. A dense layer spans its grid."""

    layers: tuple[Layer, ...]

    def predict(self, descriptors: Array) -> Array:
        first, values = self.layers[0], descriptors
        side = isqrt(descriptors.shape[1] * first.span**2 // len(first.weights))
        for layer in self.layers:
            values, side = apply(layer, values, side, layer is not self.layers[-1]), layer.side_after(side)
        return values
