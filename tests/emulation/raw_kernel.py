"""`cupy.RawKernel` on the CPU: g++ compiles the kernel's own source against `fibres.h`."""

import ctypes
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

from tests.emulation.array import DeviceArray

_GUARD = 4096
"""Bytes of 0xFF, which is NaN as a float, on each side of every array."""
_ONE_AT_A_TIME = threading.Lock()


@cache
def _library(code, name, options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")
        header = Path(__file__).with_name("fibres.h")
        flags = [
            "-O1",
            "-shared",
            "-fPIC",
            "-fno-strict-aliasing",
            "-fno-gnu-unique",
            "-fvisibility-inlines-hidden",
        ]
        checks = ["-fsanitize=alignment,bounds", "-fno-sanitize-recover=all"]
        command = ["g++", *flags, *checks, *options, "-include", header, "-x", "c++", "-", "-o", path]
        subprocess.run(command, input=f"{code}\nEXPORT_KERNEL({name})\n", text=True, check=True)
        library = ctypes.CDLL(str(path))
    library.run_grid.restype = ctypes.c_bool
    return library


def _described(argument):
    assert isinstance(argument, DeviceArray | np.generic), f"a kernel cannot take {type(argument)}"
    return (
        f"{'*' if isinstance(argument, DeviceArray) else ' '}{argument.dtype.kind}{argument.dtype.itemsize}"
    )


class RawKernel:
    def __init__(self, code, name, options=()):
        self.code, self.name, self.options = code, name, options

    def __call__(self, grid, block, arguments):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks < 2**31 and 0 < threads <= 1024 and threads % 32 == 0, "CUDA refuses this grid"
        library = _library(self.code, self.name, self.options)
        signature = ctypes.create_string_buffer(256)
        library.signature(signature)
        assert "".join(map(_described, arguments)) == signature.value.decode(), "arguments of the wrong types"

        values, copies = [], []
        for argument in arguments:
            if isinstance(argument, DeviceArray):
                assert argument.values.flags.c_contiguous, "a kernel is given only the address of an array"
                own = argument.values.reshape(-1).view(np.uint8)
                copies.append((own, np.pad(own, _GUARD, constant_values=0xFF)))
                argument = np.uint64(copies[-1][1].ctypes.data + _GUARD)
            values.append(np.array(argument))
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        with _ONE_AT_A_TIME:
            assert library.run_grid(blocks, threads, addresses), "some threads never reached a barrier"
        for own, guarded in copies:
            assert (guarded[:_GUARD] & guarded[-_GUARD:] == 0xFF).all(), "a write outside an array"
            own[:] = guarded[_GUARD:-_GUARD]
