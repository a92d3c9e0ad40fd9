"""Launches `reproject.cu`."""

import numpy as np

from hogpose_kernels.cuda.launch import first_tiles, kernel, launch
from hogpose_kernels.devices import Array, HostArray, namespace
from hogpose_kernels.reproject import RIG, DepthMaps

_THREADS = 256


def run(readings: Array, sources: HostArray, rigs: Array, maps: DepthMaps) -> None:
    firsts, blocks = first_tiles(sources[:, 1:].prod(axis=1, keepdims=True), _THREADS)
    reading = "uint16" if readings.dtype == np.uint16 else "float"
    function = kernel("reproject", THREADS=_THREADS, READING=reading, RIG=RIG)
    inputs = readings, namespace(readings).asarray(sources), firsts, len(firsts), rigs, maps.layout
    launch(function, blocks, _THREADS, *inputs, maps.values)
