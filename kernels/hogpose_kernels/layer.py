"""One layer of a network: a matrix applied to every `span × span` patch of a square grid, and a bias.

Patches move by `stride`, and their values are in the order row, column, channel. A plain product of matrices
is the layer whose grid is one cell.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hogpose_kernels.devices import Array, implementation, namespace


@dataclass(frozen=True)
class Layer:
    weights: Array
    """`(span * span * channels, outputs)`."""
    biases: Array
    span: int = 1
    stride: int = 1

    @cached_property
    def prepared(self) -> dict[str, Array]:
        """Where an implementation keeps the weights in an order of its own."""
        return {}

    def side_after(self, side: int) -> int:
        return (side - self.span) // self.stride + 1


def apply(layer: Layer, grids: Array, side: int = 1, rectified: bool = False) -> Array:
    """Take float32 `(n, side * side * channels)` to the same for the next grid, through a ReLU if
    `rectified`."""
    xp, (inputs, outputs) = namespace(grids), layer.weights.shape
    if grids.shape[1] * layer.span**2 != side * side * inputs or layer.span > side:
        raise ValueError(
            f"a layer of {inputs} inputs does not fit {grids.shape[1]} values in {side}×{side} cells"
        )
    results = xp.empty((len(grids), layer.side_after(side) ** 2 * outputs), np.float32)
    if len(grids):
        implementation("layer", grids)(
            layer, xp.ascontiguousarray(grids, np.float32), side, rectified, results
        )
    return results
