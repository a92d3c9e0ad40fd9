"""Crops. The lanes hold a small tile of samples, which spans a few pixels at any turn."""

from typing import Any

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import (
    LANES,
    aligned,
    floor,
    load,
    maximum,
    minimum,
    pair_sums,
    ramp,
    splat,
    store_some,
    store_tile,
)
from hogpose_kernels.cpu.octets import PERMUTES_BYTES, TILE_REACH, pixel_pairs, pixel_squares
from hogpose_kernels.cpu.votes import square_root, unless_root
from hogpose_kernels.crop import MAX_SPACING
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import OCTAVES, Pyramid

_ACROSS, _DOWN = 4, LANES // 4
_FRACTION_BITS = 24
_ROUNDING = 0.05
"""More than a position's error, in pixels."""


def run(
    pyramid: Pyramid,
    photos: HostArray,
    windows: HostArray,
    samples: int,
    tones: HostArray,
    patches: HostArray,
) -> None:
    _crop(pyramid.pixels, pyramid.layout, photos, windows, samples, unless_root(tones), patches)


@inlined
def _fixed(value: float) -> int:
    return int(value * 2.0**_FRACTION_BITS)


@inlined
def _whole(fixed: int, last: int) -> int:
    return max(min(fixed >> _FRACTION_BITS, last), 0)


@inlined
def _sample(near: bool, pixels: HostArray, image: Any, place: Any, count: int, grid: HostArray) -> None:
    """Fill `count × count` of the grid. `near` says that a tile lies within `TILE_REACH` pixels."""
    (offset, height, width), (centre_x, centre_y, cos, sin) = image, place
    middle, pitch = np.float32((count - 1) / 2), grid.shape[1]
    down = floor(ramp() * (1 / _ACROSS))
    across, zero = ramp() - down * _ACROSS, np.float32(0)
    least_x = centre_x + min(cos * (_ACROSS - 1), zero) + min(sin * (_DOWN - 1), zero) - _ROUNDING
    least_y = centre_y + min(-sin * (_ACROSS - 1), zero) + min(cos * (_DOWN - 1), zero) - _ROUNDING
    for row in range(0, count, _DOWN):
        first_v = np.float32(row) - middle
        u, v = across - middle, down + first_v
        row_x, row_y = (
            _fixed(least_x + sin * first_v - cos * middle),
            _fixed(least_y + cos * first_v + sin * middle),
        )
        for column in range(0, count, _ACROSS):
            x = minimum(maximum(centre_x + cos * u + sin * v, 0), width - 1)
            y = minimum(maximum(centre_y - sin * u + cos * v, 0), height - 1)
            left, top = floor(x), floor(y)
            if PERMUTES_BYTES and near:
                tile_x, tile_y = (
                    _whole(row_x + _fixed(cos) * column, width - 1),
                    _whole(row_y - _fixed(sin) * column, height - 1),
                )
                places = top * TILE_REACH + left - (tile_y * TILE_REACH + tile_x)
                upper, upper_next, lower, lower_next = pixel_squares(
                    pixels, offset + tile_y * width + tile_x, width, places
                )
            else:
                upper, upper_next = pixel_pairs(pixels, offset, width, left, top)
                lower, lower_next = pixel_pairs(pixels, offset, width, left, minimum(top + 1, height - 1))
            upper += (upper_next - upper) * (x - left)
            lower += (lower_next - lower) * (x - left)
            store_tile(grid, row * pitch + column, pitch, upper + (lower - upper) * (y - top))
            u += _ACROSS


@inlined
def _mean(grid: HostArray, at: int, samples: int) -> Any:
    if samples == 1:
        return load(grid, at)
    below = at + grid.shape[1]
    return pair_sums(
        load(grid, at) + load(grid, below), load(grid, at + LANES) + load(grid, below + LANES)
    ) * splat(0.25)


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
    pitch = (size // LANES + 1) * LANES * samples
    grid = aligned((size * samples + _DOWN) * pitch).reshape(-1, pitch)
    slopes = np.zeros_like(tones)
    for grey_level in range(len(tones) - 1):
        slopes[grey_level] = tones[grey_level + 1] - tones[grey_level]
    for patch in range(count):
        x, y, side, angle = windows[patch]
        spacing, octave = side / (size * samples), 0
        while spacing >= MAX_SPACING and octave < OCTAVES - 1:
            spacing, octave = spacing / 2, octave + 1
        offset, height, width = layout[photos[patch], octave]
        centre_x, centre_y = np.float32(x / 2**octave - 0.5), np.float32(y / 2**octave - 0.5)
        place = centre_x, centre_y, np.float32(np.cos(angle) * spacing), np.float32(np.sin(angle) * spacing)
        # A tile may hang into the next image. Far from the origin, single precision is too coarse for one.
        room = offset + (height + TILE_REACH) * (width + 1) < len(pixels)
        if abs(spacing) < MAX_SPACING and room and abs(centre_x) + abs(centre_y) + abs(angle) < 2**16:
            _sample(True, pixels, (offset, height, width), place, size * samples, grid)
        else:
            _sample(False, pixels, (offset, height, width), place, size * samples, grid)
        for row in range(size):
            for column in range(0, size, LANES):
                grey = _mean(grid, (row * pitch + column) * samples, samples)
                if not len(tones):
                    level = floor(grey)
                    grey = square_root(level) + (square_root(level + 1) - square_root(level)) * (grey - level)
                store_some(out, (patch * size + row) * size + column, grey, size - column)
        if len(tones):
            greys = out[patch].reshape(-1)
            for index in range(len(greys)):
                whole = np.uint8(np.int32(greys[index]))
                greys[index] = tones[whole] + slopes[whole] * (greys[index] - np.float32(whole))
