"""From a descriptor onto a manifold by a general regression network, and from there to angles."""

from dataclasses import dataclass
from functools import cached_property

from hogpose.regressors.svr import KernelMachine, closeness, half_norms, in_blocks
from hogpose_kernels.devices import Array, namespace

_LEAST_EXPONENT = -60
"""Smaller weights change nothing, and subnormal floats are slow."""


def normalised_weights(nearness: Array, spread: float) -> Array:
    """Turn rows of `closeness` into Gaussian weights that sum to one."""
    exponents = (nearness - nearness.max(axis=1, keepdims=True)) * (1 / spread**2)
    weights = namespace(nearness).exp(exponents.clip(_LEAST_EXPONENT, 0))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Manifold:
    """A descriptor x, less `mean` and over `deviation`, lies at the mean of the `embeddings`, weighted by
    `exp(−|x − centre|² / (2 · spread²))`. `machine` takes it from there."""

    mean: Array
    deviation: Array
    centres: Array
    embeddings: Array
    spread: float
    machine: KernelMachine

    @cached_property
    def _half_norms(self) -> Array:
        return half_norms(self.centres)

    def _embed(self, descriptors: Array) -> Array:
        nearness = closeness((descriptors - self.mean) / self.deviation, self.centres, self._half_norms)
        return normalised_weights(nearness, self.spread) @ self.embeddings

    def predict(self, descriptors: Array) -> Array:
        return self.machine.predict(in_blocks(self._embed, descriptors, len(self.centres)))
