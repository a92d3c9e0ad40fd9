"""Stands in for CuPy where there is no GPU. It has only functions that CuPy 14 has, with the same limits."""

from types import SimpleNamespace

import numpy as np

from tests.emulation.array import DeviceArray, on_device
from tests.emulation.raw_kernel import RawKernel

__all__ = ["RawKernel"]

ndarray = DeviceArray


def _of_device_arrays(function):
    def call(first, *arguments, **keywords):
        if not all(isinstance(item, DeviceArray) for item in (first if isinstance(first, list) else [first])):
            raise TypeError(f"{function.__name__} needs device arrays")
        return on_device(function)(first, *arguments, **keywords)

    return call


for _name in ("arange", "eye", "full", "ones", "zeros"):
    globals()[_name] = on_device(getattr(np, _name))
_FUNCTIONS = """abs add arcsin arctan2 argpartition ascontiguousarray concatenate cos exp flatnonzero hypot
lexsort log maximum minimum multiply ones_like searchsorted sign sin sort sqrt stack tanh where zeros_like"""
for _name in _FUNCTIONS.split():
    globals()[_name] = _of_device_arrays(getattr(np, _name))

einsum = on_device(np.einsum)
linalg = SimpleNamespace(
    **{name: _of_device_arrays(getattr(np.linalg, name)) for name in ("det", "solve", "svd")}
)
cuda = SimpleNamespace(
    alloc_pinned_memory=bytearray,
    runtime=SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda index: {"name": b"emulated GPU"},
    ),
)


def asarray(values):
    return values if isinstance(values, DeviceArray) else DeviceArray(np.array(values))


def asnumpy(array):
    return array.get()


def empty(shape, dtype):
    """Poisoned, so that a value never written shows."""
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8)[:] = 0xFF
    return DeviceArray(values)


def empty_like(array):
    return empty(array.shape, array.dtype)
