"""A mixture of Gaussians, scored by one matrix product."""

from dataclasses import dataclass
from functools import cached_property

from hogpose_kernels.devices import Array, namespace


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
    def _terms(self) -> tuple[Array, Array, Array]:
        xp, halves = namespace(self.means), (self.means * self.means).sum(axis=1) / 2
        rows = xp.concatenate([self.means[:, None], self.axes], axis=1).reshape(-1, self.means.shape[1])
        return xp.ascontiguousarray(rows.T), halves, (self.axes * self.means[:, None]).sum(axis=2)

    def log_likelihoods(self, descriptors: Array) -> Array:
        xp, (matrix, halves, offsets) = namespace(descriptors), self._terms
        products = (descriptors @ matrix).reshape(len(descriptors), len(halves), offsets.shape[1] + 1)
        nearness = products[:, :, 0] - halves - (descriptors * descriptors).sum(axis=1)[:, None] / 2
        along = products[:, :, 1:] - offsets
        logs = self.constants + nearness / self.floors + (along * along).sum(axis=2) / 2
        best = logs.max(axis=1)
        return best + xp.log(xp.exp((logs - best[:, None]).clip(-60, 0)).sum(axis=1))
