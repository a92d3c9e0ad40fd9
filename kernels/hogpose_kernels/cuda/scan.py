"""Launches `scan.cu`."""

from hogpose_kernels.cells import BINS, MARGIN, CellMaps
from hogpose_kernels.cuda.launch import kernel, launch
from hogpose_kernels.devices import Array
from hogpose_kernels.scan import SPAN, VIEWS

_THREADS = 256
_WINDOWS_PER_BLOCK = 4 * _THREADS


def run(maps: CellMaps, filters: Array, biases: Array, least: float, scores: Array, views: Array) -> None:
    function = kernel("scan", THREADS=_THREADS, BINS=BINS, SPAN=SPAN, VIEWS=VIEWS, MARGIN=MARGIN)
    inputs = maps.planes, len(scores), maps.levels, len(maps.levels), filters, biases, least
    launch(function, -(-len(scores) // _WINDOWS_PER_BLOCK), _THREADS, *inputs, scores, views)
