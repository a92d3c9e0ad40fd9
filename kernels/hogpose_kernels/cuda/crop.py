"""Launches `crop.cu`."""

from hogpose_kernels.crop import MAX_SPACING
from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.pyramid import OCTAVES, Pyramid

_THREADS = 256


def run(pyramid: Pyramid, photos: Array, windows: Array, samples: int, tones: Array, patches: Array) -> None:
    function = kernel(
        "crop",
        THREADS=_THREADS,
        SIZE=patches.shape[1],
        SAMPLES=samples,
        OCTAVES=OCTAVES,
        MAX_SPACING=MAX_SPACING,
    )
    launch(function, len(patches), _THREADS, pyramid.pixels, pyramid.layout, photos, windows, tones, patches)
