"""Launches `lgo.cu`."""

from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.lgo import CLIP, EDGE, EPSILON, FLAT, LgoSpec

_THREADS = 128


def run(patches: Array, spec: LgoSpec, descriptors: Array) -> None:
    geometry = {"SIZE": patches.shape[1], "CELL": spec.cell, "BINS": spec.bins}
    function = kernel("lgo", THREADS=_THREADS, EDGE=EDGE, FLAT=FLAT, CLIP=CLIP, EPSILON=EPSILON, **geometry)
    launch(function, len(patches), _THREADS, patches, descriptors)
