"""Crops, a vector of output pixels at a time."""

from typing import Any

import numpy as np

from hogpose_kernels.cpu.lanes import (
    LANES,
    compiled,
    floor,
    inlined,
    maximum,
    minimum,
    pixel_pairs,
    ramp,
    splat,
    store,
)
from hogpose_kernels.crop import MAX_SPACING
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import OCTAVES, Pyramid


def run(
    pyramid: Pyramid,
    photos: HostArray,
    windows: HostArray,
    samples: int,
    tones: HostArray,
    patches: HostArray,
) -> None:
    _crop(pyramid.pixels, pyramid.layout, photos, windows, samples, tones, patches)


@inlined
def _bilinear(pixels: HostArray, offset: int, height: int, width: int, x: Any, y: Any) -> Any:
    x, y = minimum(maximum(x, 0), width - 1), minimum(maximum(y, 0), height - 1)
    left, top = floor(x), floor(y)
    upper, upper_next = pixel_pairs(pixels, offset, width, left, top)
    lower, lower_next = pixel_pairs(pixels, offset, width, left, minimum(top + 1, height - 1))
    upper += (upper_next - upper) * (x - left)
    lower += (lower_next - lower) * (x - left)
    return upper + (lower - upper) * (y - top)


@compiled
def _crop(
    pixels: HostArray,
    layout: HostArray,
    photos: HostArray,
    windows: HostArray,
    samples: int,
    tones: HostArray,
    out: HostArray,
) -> None:
    count, size, _ = out.shape
    line = np.empty(size + LANES, np.float32)
    slopes = np.zeros_like(tones)
    for grey_level in range(255):
        slopes[grey_level] = tones[grey_level + 1] - tones[grey_level]
    middle = (size * samples - 1) / 2
    for patch in range(count):
        x, y, side, angle = windows[patch]
        spacing, octave = side / (size * samples), 0
        while spacing >= MAX_SPACING and octave < OCTAVES - 1:
            spacing, octave = spacing / 2, octave + 1
        offset, height, width = layout[photos[patch], octave]
        centre_x, centre_y = splat(x / 2**octave - 0.5), splat(y / 2**octave - 0.5)
        cos, sin = splat(np.cos(angle) * spacing), splat(np.sin(angle) * spacing)
        for row in range(size):
            for column in range(0, size, LANES):
                grey = splat(0)
                for down in range(samples):
                    v = splat(row * samples + down - middle)
                    for across in range(samples):
                        u = ramp() * samples + (column * samples + across - middle)
                        at_x, at_y = centre_x + cos * u + sin * v, centre_y - sin * u + cos * v
                        grey += _bilinear(pixels, offset, height, width, at_x, at_y)
                store(line, column, grey * (1 / samples**2))
            patch_row = out[patch, row]
            for column in range(size):
                level = np.uint8(np.int32(line[column]))
                patch_row[column] = tones[level] + slopes[level] * (line[column] - np.float32(level))
