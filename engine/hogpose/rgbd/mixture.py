"""A mixture of Gaussians, scored by one matrix product."""

from dataclasses import dataclass
from functools import cached_property

from hogpose_kernels.devices import Array, namespace
from hogpose_kernels.layer import Layer, apply


@dataclass(frozen=True)
class Mixture:
    """Each component keeps its widest axes, and has one variance for all other directions.

    Its log density is `constants[i] − (|x − means[i]|² / floors[i] − |axes[i] · (x − means[i])|²) / 2`.
    """

    means: Array
    """`(components, d)`."""
    axes: Array
    """`(components, rank, d)`, each of the length `sqrt(1 / floor − 1 / its variance)`."""
    floors: Array
    constants: Array

    @cached_property
    def _layer(self) -> Layer:
        """Gives, for each component, `x · mean − |mean|² / 2` and then `axes · (x − mean)`."""
        xp, length = namespace(self.means), self.means.shape[1]
        rows = xp.concatenate([self.means[:, None], self.axes], axis=1)
        biases = -(rows * self.means[:, None]).sum(axis=2)
        biases[:, 0] /= 2
        return Layer(xp.ascontiguousarray(rows.reshape(-1, length).T), biases.ravel())

    def log_likelihoods(self, descriptors: Array) -> Array:
        xp, (components, rank, _) = namespace(descriptors), self.axes.shape
        products = apply(self._layer, descriptors).reshape(len(descriptors), components, rank + 1)
        nearness = products[:, :, 0] - xp.einsum("nd,nd->n", descriptors, descriptors)[:, None] / 2
        along = xp.einsum("ncr,ncr->nc", products[:, :, 1:], products[:, :, 1:])
        logs = self.constants + nearness / self.floors + along / 2
        best = logs.max(axis=1)
        return best + xp.log(xp.exp((logs - best[:, None]).clip(-60, 0)).sum(axis=1))
