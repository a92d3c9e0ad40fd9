"""Successive halvings of each photo."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import OCTAVES, Pyramid


def run(pyramid: Pyramid) -> None:
    _halve(pyramid.pixels, pyramid.layout)


@compiled
def _halve(pixels: HostArray, layout: HostArray) -> None:
    for photo in range(len(layout)):
        for octave in range(1, OCTAVES):
            source, height, width = layout[photo, octave - 1]
            target, rows, columns = layout[photo, octave]
            finer = pixels[source : source + height * width].reshape(height, width)
            halved = pixels[target : target + rows * columns].reshape(rows, columns)
            for y in range(rows):
                upper, lower = finer[2 * y], finer[min(2 * y + 1, height - 1)]
                for x in range(width // 2):
                    # Unsigned, or Numba's handling of negative indices keeps the loop from vectorising.
                    left, right = np.uint64(2 * x), np.uint64(2 * x + 1)
                    halved[y, x] = np.uint16(upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2
                if width % 2:
                    halved[y, -1] = np.uint16(upper[-1] + lower[-1] + 1) >> 1
