"""Support vector regression with an RBF kernel, as two matrix products."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hogpose_kernels.devices import Array, device_of, namespace

_PAIRS_AT_ONCE = {"cpu": 2**24, "cuda": 2**27}


def half_norms(points: Array) -> Array:
    return in_blocks(lambda block: (block * block).sum(axis=1) / 2, points, points.shape[1])


def closeness(points: Array, others: Array, others_half_norms: Array) -> Array:
    """Return minus half the squared distance between each of the points and each of the others."""
    products = points @ others.T
    products -= others_half_norms
    products -= half_norms(points)[:, None]
    return products


def blocks(rows: Array, partners: int) -> list[slice]:
    """Divide rows, each of which is compared with so many partners, so that memory stays bounded."""
    step = max(_PAIRS_AT_ONCE[device_of(rows)] // max(partners, 1), 1)
    return [slice(start, start + step) for start in range(0, max(len(rows), 1), step)]


def in_blocks(function: Callable[[Array], Array], rows: Array, partners: int) -> Array:
    results = [function(rows[block]) for block in blocks(rows, partners)]
    return namespace(rows).concatenate(results) if len(results) > 1 else results[0]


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
        return half_norms(self.supports)

    def predict(self, descriptors: Array) -> Array:
        return in_blocks(self._predict, descriptors, len(self.supports))

    def _predict(self, descriptors: Array) -> Array:
        xp = namespace(descriptors)
        nearness = closeness((descriptors - self.mean) / self.deviation, self.supports, self._half_norms)
        kernel, outputs = xp.empty_like(nearness), {}
        for gamma in set(self.gammas):
            xp.exp(xp.multiply(nearness, 2 * gamma, out=kernel), out=kernel)
            outputs[gamma] = kernel @ self.coefficients.T
        return (
            xp.stack([outputs[gamma][:, j] for j, gamma in enumerate(self.gammas)], axis=1) + self.intercepts
        )
