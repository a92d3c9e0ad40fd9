"""Registration: a row's points are projected in vectors, and then stored one by one."""

import numpy as np

from hogpose_kernels.cpu.compilation import compiled
from hogpose_kernels.devices import HostArray
from hogpose_kernels.reproject import DepthMaps


def run(readings: HostArray, sources: HostArray, rigs: HostArray, maps: DepthMaps) -> None:
    _reproject(readings, sources, rigs, maps.layout, maps.values)


@compiled
def _reproject(
    readings: HostArray, sources: HostArray, rigs: HostArray, layout: HostArray, values: HostArray
) -> None:
    half = np.float32(0.5)
    for frame in range(len(sources)):
        (source, rows, columns), (target, height, width) = sources[frame], layout[frame]
        xx, xy, xz, yx, yy, yz, zx, zy, zz, tx, ty, tz, fx, fy, cx, cy = rigs[frame]
        depths, places = np.empty(columns, np.float32), np.empty(columns, np.int32)
        own, bottom, right = values[target:], np.float32(height), np.float32(width)
        for row in range(rows):
            line, y = readings[source + row * columns :], np.float32(row) + half
            for column in range(columns):
                d, x = np.float32(line[column]), np.float32(column) + half
                z = d * (zx * x + (zy * y + zz)) + tz
                u = (d * (xx * x + (xy * y + xz)) + tx) / z * fx + cx
                v = (d * (yx * x + (yy * y + yz)) + ty) / z * fy + cy
                seen = (d > 0) & (z > 0) & (u >= 0) & (u < right) & (v >= 0) & (v < bottom)
                depths[column] = z
                places[column] = np.int32(v) * np.int32(width) + np.int32(u) if seen else -1
            for column in range(columns):
                if places[column] >= 0:
                    place = np.uint32(places[column])
                    own[place] = min(own[place], depths[column])
