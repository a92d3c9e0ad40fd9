"""Support vector regression with an RBF kernel, as two matrix products."""

from dataclasses import dataclass
from functools import cached_property

from hogpose_kernels.devices import Array, namespace


@dataclass(frozen=True)
class KernelMachine:
    """Several machines over one pool of support vectors.

    Output j is `intercepts[j] + Σ_i coefficients[j, i] · exp(−gammas[j] · |x − supports[i]|²)`, where x is
    the descriptor less `mean`, over `deviation`.
    """

    mean: Array
    deviation: Array
    supports: Array
    coefficients: Array
    intercepts: Array
    gammas: tuple[float, ...]

    @cached_property
    def _half_norms(self) -> Array:
        return (self.supports**2).sum(axis=1) / 2

    def predict(self, descriptors: Array) -> Array:
        xp = namespace(descriptors)
        standard = (descriptors - self.mean) / self.deviation
        closeness = standard @ self.supports.T
        closeness -= self._half_norms
        closeness -= (standard**2).sum(axis=1, keepdims=True) / 2
        kernel, outputs = xp.empty_like(closeness), {}
        for gamma in set(self.gammas):
            xp.exp(xp.multiply(closeness, 2 * gamma, out=kernel), out=kernel)
            outputs[gamma] = kernel @ self.coefficients.T
        return (
            xp.stack([outputs[gamma][:, j] for j, gamma in enumerate(self.gammas)], axis=1) + self.intercepts
        )
