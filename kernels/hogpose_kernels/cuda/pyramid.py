"""Launches `pyramid.cu`."""

from hogpose_kernels.cuda.launch import first_tiles, kernel, launch
from hogpose_kernels.pyramid import OCTAVES, Pyramid

_THREADS = 256
_TILE = 1 << (OCTAVES - 1)


def run(pyramid: Pyramid) -> None:
    firsts, tiles = first_tiles(pyramid.shapes, _TILE)
    function = kernel("pyramid", THREADS=_THREADS, OCTAVES=OCTAVES, TILE=_TILE)
    launch(function, tiles, _THREADS, pyramid.pixels, pyramid.layout, firsts, len(firsts))
