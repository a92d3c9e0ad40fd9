"""Dense cell histograms: votes, then normalisation by each cell's neighbourhood."""

import numpy as np

from hogpose_kernels.cells import BINS, CELL_CLIP, ENERGY_FLOOR, MARGIN, CellMaps
from hogpose_kernels.cpu.lanes import LANES, compiled, load, minimum, splat, store, total
from hogpose_kernels.cpu.votes import bin_stride, new_scratch, vote
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import Pyramid


def run(pyramid: Pyramid, tones: HostArray, maps: CellMaps) -> None:
    _fill(pyramid.pixels, pyramid.layout, tones, maps.levels, maps.planes)


@compiled
def _fill(
    pixels: HostArray, layout: HostArray, tones: HostArray, levels: HostArray, planes: HostArray
) -> None:
    stride = bin_stride(BINS)
    for level in range(len(levels)):
        photo, octave, cell, rows, columns, pitch, start = levels[level]
        offset, height, width = layout[photo, octave]
        image = pixels[offset : offset + height * width].reshape(height, width)
        cells = np.empty((rows + 2, columns + 2, stride), np.float32)
        vote(image, tones, cell, np.int64(BINS), np.bool_(True), new_scratch(width, cell), cells)
        energy = np.empty((rows + 2) * (columns + 2), np.float32)
        for index in range(len(energy)):
            squares = splat(0)
            for at in range(index * stride, (index + 1) * stride, LANES):
                squares += load(cells, at) * load(cells, at)
            energy[index] = total(squares)
        # Scaling the floor by the cell's area, squared, is the same as taking histograms per pixel.
        floor = np.float32(ENERGY_FLOOR * cell**4)
        for row in range(rows):
            around = energy[row * (columns + 2) :]
            middle, below = around[columns + 2 :], around[2 * (columns + 2) :]
            for column in range(columns):
                summed = floor
                for step in range(3):
                    summed += around[column + step] + middle[column + step] + below[column + step]
                first = ((row + 1) * (columns + 2) + column + 1) * stride
                scale = np.float32(1) / np.sqrt(summed)
                for at in range(first, first + stride, LANES):
                    store(cells, at, minimum(load(cells, at) * scale, CELL_CLIP))
            histograms = cells[row + 1, 1:]
            for orientation in range(BINS):
                plane = planes[orientation, start + (row + MARGIN) * pitch + MARGIN :]
                for column in range(columns):
                    plane[column] = histograms[column, orientation]
