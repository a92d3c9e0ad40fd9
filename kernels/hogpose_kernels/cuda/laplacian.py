"""Launches `laplacian.cu`."""

from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.laplacian import REACH

_THREADS = 256


def run(patches: Array, taps: Array, pool: int, descriptors: Array) -> None:
    function = kernel("laplacian", THREADS=_THREADS, SIZE=patches.shape[1], POOL=pool, REACH=REACH)
    launch(function, len(patches), _THREADS, patches, taps, descriptors)
