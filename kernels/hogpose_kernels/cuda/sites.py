"""Launches `sites.cu`."""

from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.reproject import DepthMaps
from hogpose_kernels.sites import BEHIND_MM, BLOCK, CLEAR, RING, STEP_MM

_THREADS = 256


def run(maps: DepthMaps, grids: Array, ring: Array, depths: Array) -> None:
    function = kernel(
        "sites", THREADS=_THREADS, BLOCK=BLOCK, STEP_MM=STEP_MM, BEHIND_MM=BEHIND_MM, RING=RING, CLEAR=CLEAR
    )
    inputs = maps.values, maps.layout, maps.lenses, grids, len(grids), ring, len(depths)
    launch(function, -(-len(depths) // _THREADS), _THREADS, *inputs, depths)
