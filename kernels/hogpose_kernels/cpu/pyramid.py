"""Successive halvings of each photo."""

import numpy as np

from hogpose_kernels.cpu.lanes import compiled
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
            for y in range(rows):
                upper = pixels[source + 2 * y * width :]
                lower = pixels[source + min(2 * y + 1, height - 1) * width :]
                halved = pixels[target + y * columns :]
                for x in range(width // 2):
                    left = np.uint16(upper[2 * x] + lower[2 * x])
                    halved[x] = np.uint16(left + upper[2 * x + 1] + lower[2 * x + 1] + 2) >> 2
                if width % 2:
                    halved[columns - 1] = (np.int64(upper[width - 1]) + np.int64(lower[width - 1]) + 1) >> 1
