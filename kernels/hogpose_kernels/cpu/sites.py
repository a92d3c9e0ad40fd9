"""Sites, a row of blocks at a time."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled
from hogpose_kernels.devices import HostArray
from hogpose_kernels.reproject import DepthMaps
from hogpose_kernels.sites import BEHIND_MM, BLOCK, CLEAR, RING, STEP_MM


def run(maps: DepthMaps, grids: HostArray, ring: HostArray, depths: HostArray) -> None:
    _sites(maps.values, maps.layout, maps.lenses, grids, ring, depths)


@compiled
def _sites(
    values: HostArray, layout: HostArray, lenses: HostArray, grids: HostArray, ring: HostArray, out: HostArray
) -> None:
    for frame in range(len(layout)):
        (offset, height, width), (first, rows, columns) = layout[frame], grids[frame]
        image = values[offset : offset + height * width].reshape(height, width)
        least = np.empty(width, np.float32)
        for row in range(rows):
            least[:] = np.inf
            for down in range(BLOCK):
                line = image[row * BLOCK + down]
                for at in range(width):
                    least[at] = line[at] if line[at] < least[at] else least[at]
            for column in range(columns):
                z = least[column * BLOCK]
                for across in range(1, BLOCK):
                    z = min(z, least[column * BLOCK + across])
                scale = lenses[frame, 0] / z
                stride = max(int(np.float32(STEP_MM / BLOCK) * scale + np.float32(0.5)), 1)
                if z == np.inf or np.uint32(row) % np.uint32(stride) or np.uint32(column) % np.uint32(stride):
                    continue
                clear = 0
                for point in range(RING):
                    x = np.float32((column + 0.5) * BLOCK) + ring[point, 0] * scale
                    y = np.float32((row + 0.5) * BLOCK) + ring[point, 1] * scale
                    inside = 0 <= x < width and 0 <= y < height
                    clear += not inside or image[int(y), int(x)] > z + np.float32(BEHIND_MM)
                    if point + 1 - clear > RING - CLEAR:
                        break
                if clear >= CLEAR:
                    out[first + row * columns + column] = z
