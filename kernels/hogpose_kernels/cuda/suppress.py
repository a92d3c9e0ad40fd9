"""Launches `suppress.cu`."""

from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array

_THREADS = 128


def run(windows: Array, starts: Array, quotas: Array, overlap: float, nested: bool, kept: Array) -> None:
    function = kernel("suppress", THREADS=_THREADS, NESTED=int(nested))
    launch(function, len(quotas), _THREADS, windows, starts, quotas, float(overlap), kept)
