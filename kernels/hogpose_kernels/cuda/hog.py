"""Launches `hog.cu`."""

import numpy as np

from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array, namespace
from hogpose_kernels.hog import BLOCK_CLIP, BLOCK_EPSILON, HogSpec

_SHARED_FLOATS = 48 * 1024 // 4 - 16
_WARP = 32


def run(patches: Array, tones: Array, spec: HogSpec, descriptors: Array) -> None:
    count, height, width = patches.shape
    bins = spec.bins
    threads = _WARP * min(-(-width // _WARP), 4, _SHARED_FLOATS // (2 * bins * _WARP))
    histogram_floats = int((height // spec.cell) * (width // spec.cell) * bins)
    resident = histogram_floats + 2 * bins * threads <= _SHARED_FLOATS
    function = kernel(
        "hog",
        THREADS=threads,
        PIXEL="uint8" if patches.dtype == np.uint8 else "float",
        CELL=spec.cell,
        BLOCK=spec.block,
        BINS=bins,
        SIGNED=int(bool(spec.signed)),
        EPSILON=BLOCK_EPSILON,
        CLIP=BLOCK_CLIP,
        SHARED_FLOATS=histogram_floats if resident else 0,
    )
    overflow = namespace(patches).empty(1 if resident else count * histogram_floats, np.float32)
    launch(function, count, threads, patches, height, width, tones, overflow, descriptors)
