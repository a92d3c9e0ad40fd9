"""An array that, like CuPy's, refuses to mix with NumPy's."""

import operator
from contextlib import nullcontext

import numpy as np


def unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, tuple | list):
        return type(value)(map(unwrapped, value))
    return value.values if isinstance(value, DeviceArray) else value


def wrapped(value):
    if isinstance(value, tuple):
        return tuple(map(wrapped, value))
    # Where NumPy gives a scalar, CuPy gives an array of no dimensions.
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def on_device(function):
    def call(*arguments, **keywords):
        return wrapped(function(*unwrapped(arguments), **{key: unwrapped(v) for key, v in keywords.items()}))

    return call


class DeviceArray:
    """Has only those of `cupy.ndarray`'s members that the project uses."""

    __array_ufunc__ = None
    __cuda_array_interface__ = None
    device = nullcontext()

    def __init__(self, values):
        self.values = values

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __iter__(self):
        return map(wrapped, self.values)

    def __bool__(self):
        raise TypeError("testing a device array's value would wait for the GPU")

    def set(self, values):
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        self.values[...] = values

    def get(self):
        return self.values.copy()


for _name in ("shape", "dtype", "ndim", "size", "T"):
    setattr(DeviceArray, _name, property(on_device(operator.attrgetter(_name))))
_METHODS = "argmax astype clip copy max min ravel repeat reshape sum swapaxes take transpose"
_OPERATORS = "len getitem setitem neg lt le gt ge eq ne"
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or lshift rshift"
for _name in (
    *_METHODS.split(),
    *(f"__{name}__" for name in _OPERATORS.split()),
    *(f"__{prefix}{name}__" for name in _ARITHMETIC.split() for prefix in ("", "r", "i")),
):
    setattr(DeviceArray, _name, on_device(getattr(np.ndarray, _name)))
