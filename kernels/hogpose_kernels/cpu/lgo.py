"""LGO of patches: counts, smoothing, then normalisation."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import LANES, aligned, floor, load, maximum, minimum, store
from hogpose_kernels.cpu.votes import turns
from hogpose_kernels.devices import HostArray
from hogpose_kernels.lgo import CLIP, EDGE, EPSILON, FLAT, LgoSpec


def run(patches: HostArray, spec: LgoSpec, descriptors: HostArray) -> None:
    _describe(patches, spec.cell, spec.bins, descriptors)


@inlined
def _shares(
    rows: HostArray, at: int, pitch: int, bins: int, votes: HostArray, target: int, size: int
) -> None:
    """Write each pixel's nearest boundary between bins, and its weight for the bin on each side."""
    left, right = load(rows, at + pitch), load(rows, at + pitch + 2)
    above = load(rows, at), load(rows, at + 1), load(rows, at + 2)
    below = load(rows, at + 2 * pitch), load(rows, at + 2 * pitch + 1), load(rows, at + 2 * pitch + 2)
    dx = (above[2] - above[0]) + 2 * (right - left) + (below[2] - below[0])
    dy = (below[0] - above[0]) + 2 * (below[1] - above[1]) + (below[2] - above[2])
    square, position = dx * dx + dy * dy, turns(0 - dx, 0 - dy, True) * bins
    weight, boundary = square / (square + FLAT * FLAT), floor(position + 0.5)
    onward = weight * minimum(maximum(0.5 + (position - boundary) * (1 / (2 * EDGE)), 0), 1)
    store(votes, target, minimum(boundary, bins))
    store(votes, target + size, weight - onward)
    store(votes, target + 2 * size, onward)


@compiled
def _describe(patches: HostArray, cell: int, bins: int, out: HostArray) -> None:
    pitch = patches.shape[1]
    cells, size = (pitch - 2) // cell, pitch * pitch + LANES
    # A histogram has one more bin at each end, for those that wrap round.
    counts, rows, votes = (
        np.empty((cells + 2, cells + 2, bins + 2), np.float32),
        aligned(size),
        aligned(3 * size),
    )
    for index in range(len(patches)):
        values, pixels = out[index], patches[index].reshape(-1)
        for at in range(len(pixels)):
            rows[at] = pixels[at]
        for at in range(0, (pitch - 2) * pitch - 2, LANES):
            _shares(rows, at, pitch, bins, votes, at, size)
        counts[:] = 0
        for place in range(cells * cells):
            row, column = divmod(place, cells)
            histogram = counts[row + 1, column + 1]
            for y in range(row * cell, (row + 1) * cell):
                for at in range(y * pitch + column * cell, y * pitch + (column + 1) * cell):
                    boundary = np.uint32(np.int32(votes[np.uint64(at)]))
                    histogram[boundary] += votes[np.uint64(at + size)]
                    histogram[boundary + np.uint32(1)] += votes[np.uint64(at + 2 * size)]
            histogram[0] = histogram[bins] = histogram[0] + histogram[bins]
            histogram[1] = histogram[bins + 1] = histogram[1] + histogram[bins + 1]
        values[:] = 0
        for place in range(cells * cells):
            (row, column), own = divmod(place, cells), values[place * bins :]
            for near in range(9):
                share = np.float32((1 + near // 3 % 2) * (1 + near % 3 % 2))
                histogram = counts[row + near // 3, column + near % 3]
                for k in range(bins):
                    own[k] += share * (histogram[k] + histogram[k + 1] + histogram[k + 1] + histogram[k + 2])
        values[:] = np.minimum(values / np.sqrt((values * values).sum() + EPSILON), CLIP)
        values /= np.float32(np.sqrt((values * values).sum() + EPSILON))
