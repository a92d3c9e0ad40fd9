"""Dense cell histograms: an octave's votes at once, then normalisation with cells in the lanes."""

import numpy as np

from hogpose_kernels.cells import BINS, CELL, CELL_CLIP, ENERGY_FLOOR, MARGIN, OCTAVE, PHOTO, CellMaps
from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import LANES, aligned, load, minimum, splat, sqrt, store_some, transpose
from hogpose_kernels.cpu.votes import bin_stride, cells_length, new_scratch, unless_root, vote
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import Pyramid


def run(pyramid: Pyramid, tones: HostArray, maps: CellMaps) -> None:
    _fill(pyramid.pixels, pyramid.layout, unless_root(tones), maps.levels, maps.planes)


@inlined
def _normalise(
    cells: HostArray, first: int, level: HostArray, energies: HostArray, planes: HostArray
) -> None:
    """`energies` starts as zeros, which stay as a ring."""
    _, _, cell, rows, columns, pitch, start = level
    stride, ringed, size = bin_stride(BINS), columns + 2, planes.shape[1]
    for row in range(rows):
        for column in range(0, columns, LANES):
            squares, target = splat(0), start + (row + MARGIN) * pitch + MARGIN + column
            for lane in range(0, BINS, LANES):
                values = transpose(cells, first + ((row + 1) * ringed + column + 1) * stride + lane, stride)
                for own in range(min(BINS - lane, LANES)):
                    squares += values[own] * values[own]
                    store_some(planes, (lane + own) * size + target, values[own], columns - column)
            store_some(energies, (row + 1) * ringed + column + 1, squares, columns - column)
    for row in range(rows):
        for column in range(0, columns, LANES):
            # Scaling the floor by the cell's area, squared, is the same as taking histograms per pixel.
            around = splat(ENERGY_FLOOR * cell**4)
            for at in range(row * ringed + column, (row + 3) * ringed, ringed):
                around += load(energies, at) + load(energies, at + 1) + load(energies, at + 2)
            scale, target = 1 / sqrt(around), start + (row + MARGIN) * pitch + MARGIN + column
            for at in range(target, BINS * size, size):
                store_some(planes, at, minimum(load(planes, at) * scale, CELL_CLIP), columns - column)


@compiled
def _fill(
    pixels: HostArray, layout: HostArray, tones: HostArray, levels: HostArray, planes: HostArray
) -> None:
    first = 0
    while first < len(levels):
        photo, octave, end = levels[first, PHOTO], levels[first, OCTAVE], first + 1
        while end < len(levels) and levels[end, PHOTO] == photo and levels[end, OCTAVE] == octave:
            end += 1
        (offset, height, width), sizes = layout[photo, octave], levels[first:end, CELL].copy()
        starts = np.cumsum(np.array([0] + [cells_length(height, width, cell, BINS) for cell in sizes]))
        cells = aligned(starts[-1] + LANES * bin_stride(BINS))
        image = pixels[offset : offset + height * width].reshape(height, width)
        vote(
            image,
            tones,
            sizes,
            np.int64(BINS),
            np.bool_(True),
            new_scratch(height, width, sizes.max()),
            cells,
        )
        for own in range(len(sizes)):
            energies = aligned((starts[own + 1] - starts[own]) // bin_stride(BINS) + LANES)
            _normalise(cells, starts[own], levels[first + own], energies, planes)
        first = end
