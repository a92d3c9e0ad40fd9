"""LGO of patches: counts, smoothing, then normalisation."""

import numpy as np

from hogpose_kernels.cpu.lanes import compiled
from hogpose_kernels.devices import HostArray
from hogpose_kernels.lgo import CLIP, EDGE, EPSILON, FLAT, LgoSpec


def run(patches: HostArray, spec: LgoSpec, descriptors: HostArray) -> None:
    _describe(patches, spec.cell, spec.bins, descriptors)


@compiled
def _describe(patches: HostArray, cell: int, bins: int, out: HostArray) -> None:
    side = patches.shape[1] - 2
    cells = side // cell
    counts = np.empty((cells + 2, cells + 2, bins), np.float32)
    for index in range(len(patches)):
        patch, values = patches[index], out[index]
        counts[:] = 0
        for y in range(side):
            above, here, below = patch[y], patch[y + 1], patch[y + 2]
            for x in range(side):
                dx = (above[x + 2] - above[x]) + 2 * (here[x + 2] - here[x]) + (below[x + 2] - below[x])
                dy = (below[x] - above[x]) + 2 * (below[x + 1] - above[x + 1]) + (below[x + 2] - above[x + 2])
                square = dx * dx + dy * dy
                weight = square / (square + FLAT * FLAT)
                position = bins * (np.arctan2(np.float32(dy), np.float32(dx)) / (2 * np.pi) + 0.5)
                boundary = int(position + 0.5)
                onward = weight * min(max(0.5 + (position - boundary) / (2 * EDGE), 0.0), 1.0)
                histogram = counts[y // cell + 1, x // cell + 1]
                histogram[boundary % bins] += onward
                histogram[(boundary + bins - 1) % bins] += weight - onward
        values[:] = 0
        for place in range(cells * cells):
            for near in range(9):
                share = (1 + near // 3 % 2) * (1 + near % 3 % 2)
                histogram = counts[place // cells + near // 3, place % cells + near % 3]
                for k in range(bins):
                    around = histogram[k - 1] + 2 * histogram[k] + histogram[k + 1 - bins]
                    values[place * bins + k] += share * around
        values[:] = np.minimum(values / np.sqrt((values * values).sum() + EPSILON), CLIP)
        values /= np.float32(np.sqrt((values * values).sum() + EPSILON))
