"""Greedy suppression over windows ranked within each photo."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled
from hogpose_kernels.devices import HostArray


def run(
    windows: HostArray, starts: HostArray, quotas: HostArray, overlap: float, nested: bool, kept: HostArray
) -> None:
    _suppress(windows, starts, quotas, np.float32(overlap), nested, kept)


@compiled
def _suppress(
    windows: HostArray, starts: HostArray, quotas: HostArray, overlap: float, nested: bool, kept: HostArray
) -> None:
    half, zero = np.float32(0.5), np.float32(0)
    for photo in range(len(quotas)):
        room, end = quotas[photo], starts[photo + 1]
        for best in range(starts[photo], end):
            if room <= 0:
                kept[best] = False
            if not kept[best]:
                continue
            room -= 1
            x, y, side, _ = windows[best]
            rest, alive = windows[best + 1 : end], kept[best + 1 : end]
            for other in range(len(rest)):
                other_side = rest[other, 2]
                smaller, reach = min(side, other_side), (side + other_side) * half
                across = max(min(reach - abs(x - rest[other, 0]), smaller), zero)
                down = max(min(reach - abs(y - rest[other, 1]), smaller), zero)
                whole = smaller * smaller if nested else side * side + other_side * other_side - across * down
                alive[other] &= across * down <= overlap * whole
