"""HOG of patches: votes, then block normalisation."""

import numpy as np

from hogpose_kernels.cpu.lanes import LANES, compiled, inlined, load, minimum, splat, store, total
from hogpose_kernels.cpu.votes import bin_stride, new_scratch, vote
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import BLOCK_CLIP, BLOCK_EPSILON, HogSpec


def run(patches: HostArray, tones: HostArray, spec: HogSpec, descriptors: HostArray) -> None:
    _describe(patches, tones, spec.cell, spec.block, spec.bins, bool(spec.signed), descriptors)


@inlined
def _inverse_norm(cells: HostArray, first: int, block: int, scale: float, clip: float) -> float:
    _, columns, stride = cells.shape
    energy = splat(0)
    for row in range(block):
        for vector in range(block * stride // LANES):
            values = minimum(load(cells, first + row * columns * stride + vector * LANES) * scale, clip)
            energy += values * values
    return np.float32(1) / np.sqrt(total(energy) + np.float32(BLOCK_EPSILON))


@compiled
def _describe(
    patches: HostArray, tones: HostArray, cell: int, block: int, bins: int, signed: bool, out: HostArray
) -> None:
    count, height, width = patches.shape
    rows, columns, stride = height // cell + 2, width // cell + 2, bin_stride(bins)
    scratch = new_scratch(width, cell)
    cells = np.empty((rows, columns, stride), np.float32)
    # Each histogram is stored as whole vectors, and the next one overwrites the spare lanes.
    packed = np.empty(out.shape[1] + stride, np.float32)
    for patch in range(count):
        vote(patches[patch], tones, cell, bins, signed, scratch, cells)
        end = 0
        for top in range(1, rows - block):
            for left in range(1, columns - block):
                first = (top * columns + left) * stride
                scale = _inverse_norm(cells, first, block, 1.0, np.inf)
                rescale = _inverse_norm(cells, first, block, scale, BLOCK_CLIP)
                for row in range(block):
                    for column in range(block):
                        source = first + (row * columns + column) * stride
                        for lane in range(0, bins, LANES):
                            values = minimum(load(cells, source + lane) * scale, BLOCK_CLIP)
                            store(packed, end + lane, values * rescale)
                        end += bins
        descriptor = out[patch]
        for index in range(len(descriptor)):
            descriptor[index] = packed[index]
