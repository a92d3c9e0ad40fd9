"""Where an array lives, and which implementation of a kernel serves it."""

from collections.abc import Callable
from functools import lru_cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""

HostArray: TypeAlias = NDArray[Any]

DEVICES = ("auto", "cpu", "cuda")


class DeviceError(RuntimeError):
    """A GPU was asked for and cannot be used."""


def device_of(array: Array) -> str:
    # The class is asked first, because CuPy builds the interface anew each time that it is read.
    return "cuda" if type(array).__module__ == "cupy" or hasattr(array, "__cuda_array_interface__") else "cpu"


def array_module(device: str) -> ModuleType:
    return import_module("cupy") if device == "cuda" else np


def namespace(array: Array) -> ModuleType:
    """Return `numpy` or `cupy`, whichever works on `array`."""
    return array_module(device_of(array))


def to_host(array: Array) -> HostArray:
    return array_module("cuda").asnumpy(array) if device_of(array) == "cuda" else array


def constant(make: Callable[..., HostArray]) -> Callable[..., Array]:
    """Make a table once for each processor. The result takes a device first, and then `make`'s arguments."""

    @lru_cache(maxsize=256)
    def placed(xp: ModuleType, gpu: int | None, *arguments: Any) -> Array:
        return xp.asarray(make(*arguments))

    @wraps(make)
    def on(device: str, *arguments: Any) -> Array:
        xp = array_module(device)
        return placed(xp, xp.cuda.runtime.getDevice() if device == "cuda" else None, *arguments)

    return on


def implementation(kernel: str, array: Array) -> Callable[..., None]:
    """Return the function that runs `kernel` on the processor that holds `array`."""
    return import_module(f"hogpose_kernels.{device_of(array)}.{kernel}").run


def gpu_name() -> str:
    """Return the name of the current GPU, or raise `DeviceError` with what is missing."""
    try:
        cupy = array_module("cuda")
    except ImportError as error:
        raise DeviceError(
            f"CuPy cannot be imported ({error}); install the cuda extra: pip install '.[cuda]'"
        ) from error
    try:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"]
    except RuntimeError as error:
        raise DeviceError(f"CuPy finds no usable NVIDIA GPU and driver ({error})") from error
    try:
        ones = cupy.ones((2, 2), np.float32)
        (ones @ ones + ones).get()
    except (ImportError, OSError, RuntimeError) as error:
        raise DeviceError(f"CuPy cannot use NVRTC and cuBLAS on the GPU ({error})") from error
    return name.decode()


def gpu_count() -> int:
    return array_module("cuda").cuda.runtime.getDeviceCount()


def choose_device(wanted: str) -> str:
    """Turn `auto`, `cpu` or `cuda` into a device that works, `cpu` or `cuda`."""
    if wanted not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {wanted!r}")
    if wanted == "cpu":
        return "cpu"
    try:
        gpu_name()
    except DeviceError:
        if wanted == "cuda":
            raise
        return "cpu"
    return "cuda"
