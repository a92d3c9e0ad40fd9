"""The Laplacian of a Gaussian: down, then across. Each loop runs along a row, and vectorises."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled
from hogpose_kernels.devices import HostArray
from hogpose_kernels.laplacian import REACH, TAPS


def run(patches: HostArray, taps: HostArray, pool: int, descriptors: HostArray) -> None:
    _describe(patches, taps, pool, descriptors)


@compiled
def _describe(patches: HostArray, taps: HostArray, pool: int, out: HostArray) -> None:
    size = patches.shape[1]
    side = size // pool
    smooth, curved = np.empty(size + 2 * REACH, np.float32), np.empty(size + 2 * REACH, np.float32)
    inner_smooth, inner_curved = smooth[REACH:], curved[REACH:]
    response, sums = np.empty(size, np.float32), np.zeros(size, np.float32)
    for index in range(len(patches)):
        for y in range(size):
            smooth[:], curved[:], response[:] = 0, 0, 0
            for tap in range(TAPS):
                row, bell, bend = (
                    patches[index, min(max(y + tap - REACH, 0), size - 1)],
                    taps[0, tap],
                    taps[1, tap],
                )
                for x in range(size):
                    inner_smooth[x] += bell * row[x]
                    inner_curved[x] += bend * row[x]
            for line in (smooth, curved):
                for x in range(REACH):
                    line[x], line[size + REACH + x] = line[REACH], line[size + REACH - 1]
            for tap in range(TAPS):
                first, second, bell, bend = smooth[tap:], curved[tap:], taps[0, tap], taps[1, tap]
                for x in range(size):
                    response[x] += bend * first[x] + bell * second[x]
            for x in range(size):
                sums[x] += abs(response[x])
            if (y + 1) % pool == 0:
                for column in range(side):
                    total = np.float32(0)
                    for x in range(column * pool, (column + 1) * pool):
                        total += sums[x]
                    out[index, y // pool * side + column] = total / (pool * pool)
                sums[:] = 0
