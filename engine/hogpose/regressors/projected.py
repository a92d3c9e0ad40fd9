"""A kernel machine on a few linear combinations of a descriptor."""

from dataclasses import dataclass

from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import Array


@dataclass(frozen=True)
class Projected:
    basis: Array
    """`(d, dimensions)`."""
    machine: KernelMachine

    def predict(self, descriptors: Array) -> Array:
        return self.machine.predict(descriptors @ self.basis)
