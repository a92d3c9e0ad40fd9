"""HOG of patches: votes, then block normalisation."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import (
    LANES,
    aligned,
    broadcast,
    load,
    minimum,
    splat,
    sqrt,
    store,
    store_some,
    transpose,
)
from hogpose_kernels.cpu.votes import bin_stride, cells_length, new_scratch, unless_root, vote
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import BLOCK_CLIP, BLOCK_EPSILON, HogSpec


def run(patches: HostArray, tones: HostArray, spec: HogSpec, descriptors: HostArray) -> None:
    _describe(patches, unless_root(tones), spec.cell, spec.block, spec.bins, bool(spec.signed), descriptors)


@inlined
def _inverse_norms(
    cells: HostArray,
    corners: HostArray,
    members: HostArray,
    clip: float,
    scales: HostArray,
    squares: HostArray,
    results: HostArray,
) -> None:
    """Of each block, once it is scaled and clipped. A vector of blocks is summed across its lanes at once."""
    for first in range(0, len(corners), LANES):
        for own in range(min(LANES, len(corners) - first)):
            energy, corner, scale = splat(0), corners[np.uint64(first + own)], broadcast(scales, first + own)
            for member in members:
                values = minimum(load(cells, corner + member) * scale, clip)
                energy += values * values
            store(squares, own * LANES, energy)
        energy = splat(BLOCK_EPSILON)
        for lane in transpose(squares, 0, LANES):
            energy += lane
        store(results, first, 1 / sqrt(energy))


@compiled
def _describe(
    patches: HostArray, tones: HostArray, cell: int, block: int, bins: int, signed: bool, out: HostArray
) -> None:
    count, height, width = patches.shape
    down, across, stride = height // cell - block + 1, width // cell - block + 1, bin_stride(bins)
    pitch, lanes = (width // cell + 2) * stride, range(0, bins, LANES)
    corners = np.array(
        [(row + 1) * pitch + (column + 1) * stride for row in range(down) for column in range(across)]
    )
    vectors = [
        (row * pitch + column * stride, lane)
        for row in range(block)
        for column in range(block)
        for lane in lanes
    ]
    members = np.array([place + lane for place, lane in vectors])
    lengths = np.array([min(bins - lane, LANES) for _, lane in vectors])
    sizes, scratch, cells = (
        np.full(1, cell),
        new_scratch(height, width, cell),
        aligned(cells_length(height, width, cell, bins)),
    )
    squares, scales, rescales = (
        aligned(LANES * LANES),
        aligned(len(corners) + LANES),
        aligned(len(corners) + LANES),
    )
    ones = np.ones(len(corners), np.float32)
    for patch in range(count):
        vote(patches[patch], tones, sizes, bins, signed, scratch, cells)
        _inverse_norms(cells, corners, members, np.inf, ones, squares, scales)
        _inverse_norms(cells, corners, members, BLOCK_CLIP, scales, squares, rescales)
        end = patch * out.shape[1]
        for index in range(len(corners)):
            corner, scale, rescale = corners[index], broadcast(scales, index), broadcast(rescales, index)
            for member in range(len(members)):
                values = minimum(load(cells, corner + members[member]) * scale, BLOCK_CLIP)
                store_some(out, end, values * rescale, lengths[member])
                end += lengths[member]
