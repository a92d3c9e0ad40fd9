"""Launches `cells.cu`."""

from hogpose_kernels.cells import BINS, CELL_CLIP, COLUMNS, ENERGY_FLOOR, MARGIN, ROWS, CellMaps
from hogpose_kernels.cuda.launch import first_tiles, kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.pyramid import OCTAVES, Pyramid

_THREADS = 128
_TILE = 16
"""With its ring, a tile of 6-pixel cells is just under a block of threads wide."""


def run(pyramid: Pyramid, tones: Array, maps: CellMaps) -> None:
    firsts, tiles = first_tiles(maps.host_levels[:, [ROWS, COLUMNS]], _TILE)
    function = kernel(
        "cells",
        THREADS=_THREADS,
        TILE=_TILE,
        BINS=BINS,
        SIGNED=1,
        OCTAVES=OCTAVES,
        MARGIN=MARGIN,
        ENERGY_FLOOR=ENERGY_FLOOR,
        CLIP=CELL_CLIP,
    )
    inputs = pyramid.pixels, pyramid.layout, tones, maps.levels, firsts, len(firsts)
    launch(function, tiles, _THREADS, *inputs, maps.planes, maps.planes.shape[1])
