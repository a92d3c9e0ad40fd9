"""Gamma, gradients and trilinear voting: the cell histograms of one image.

The image is taken in bands, each from one row of cell centres to the next. A first pass over a band has
pixels in its lanes and finds their orientations. A second has bins in its lanes, so that a vote is
arithmetic on registers and never a scattered write.
"""

from typing import Any

import numpy as np

from hogpose_kernels.cpu.lanes import (
    LANES,
    broadcast,
    compiled,
    inlined,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    sqrt,
    store,
    where_less,
)
from hogpose_kernels.devices import HostArray


@inlined
def bin_stride(bins: int) -> int:
    """Floats between two histograms: whole vectors, with room for the bin that wraps round."""
    return (bins // LANES + 1) * LANES


@inlined
def _pitch(width: int) -> int:
    return (width // LANES + 2) * LANES


@inlined
def new_scratch(width: int, cell: int) -> HostArray:
    """Room for three rows of intensity, and for a band's bin positions and two shares of magnitude."""
    size = (3 + 3 * cell) * _pitch(width)
    scratch = np.zeros(size + LANES, np.float32)
    misalignment = np.int64(scratch.ctypes.data) // 4 % LANES
    return scratch[LANES - misalignment :]


@inlined
def _tone_row(row: HostArray, tones: HostArray, scratch: HostArray, start: int) -> None:
    intensities = scratch[start + 1 :]
    for x in range(len(row)):
        intensities[x] = tones[np.uint8(row[x])] if row.itemsize == 1 else row[x]
    scratch[start] = intensities[0]
    intensities[len(row)] = intensities[len(row) - 1]


@inlined
def _turns(dx: Any, dy: Any, signed: bool) -> Any:
    """The direction of a gradient, as a fraction of the span; the arctangent is good to 2e-6 radians."""
    ratio = minimum(abs(dx), abs(dy)) / maximum(maximum(abs(dx), abs(dy)), 1e-30)
    square = ratio * ratio
    series = (((-0.01172120 * square + 0.05265332) * square - 0.11643287) * square + 0.19354346) * square
    half_turns = ((series - 0.33262347) * square + 0.99997726) * ratio * (1 / np.pi)
    half_turns = where_less(abs(dx), abs(dy), 0.5 - half_turns, half_turns)
    half_turns = where_less(dx, 0, 1 - half_turns, half_turns)
    if signed:
        return where_less(dy, 0, 1 - 0.5 * half_turns, 0.5 * half_turns)
    return where_less(dy, 0, 1 - half_turns, half_turns)


@inlined
def _add(cells: HostArray, index: int, votes: Any) -> None:
    store(cells, index, load(cells, index) + votes)


@inlined
def _vote_band(
    scratch: HostArray, width: int, height: int, cell: int, stride: int, cells: HostArray, first: int
) -> None:
    """Add a band's `height` rows to the cells above it, which start at `first`, and to those below."""
    pitch, columns, inverse = _pitch(width), width // cell, np.float32(1 / cell)
    for lane in range(0, stride, LANES):
        centres = ramp() + lane
        for column in range(columns + 1):
            upper_left = upper_right = lower_left = lower_right = splat(0)
            left = column * cell - (cell + 1) // 2
            share = splat((0.5 - cell % 2 * 0.5 + max(-left, 0)) * inverse)
            for x in range(max(left, 0), min(left + cell, width)):
                upper = lower = splat(0)
                at = 3 * pitch + x
                for _ in range(height):
                    nearness = maximum(1 - abs(broadcast(scratch, at) - centres), 0)
                    upper += nearness * broadcast(scratch, at + pitch)
                    lower += nearness * broadcast(scratch, at + 2 * pitch)
                    at += 3 * pitch
                upper_left += upper * (1 - share)
                upper_right += upper * share
                lower_left += lower * (1 - share)
                lower_right += lower * share
                share += inverse
            above = first + column * stride + lane
            below = above + (columns + 2) * stride
            _add(cells, above, upper_left)
            _add(cells, above + stride, upper_right)
            _add(cells, below, lower_left)
            _add(cells, below + stride, lower_right)


@compiled
def vote(
    image: HostArray,
    tones: HostArray,
    cell: int,
    bins: int,
    signed: bool,
    scratch: HostArray,
    cells: HostArray,
) -> None:
    """Fill `cells (rows + 2, columns + 2, bin_stride)`, whose outer ring and spare lanes end as zeros."""
    height, width = image.shape
    pitch, (rows, columns, stride) = _pitch(width), cells.shape
    cells[:] = 0
    previous, current, following = 0, pitch, 2 * pitch
    _tone_row(image[0], tones, scratch, previous)
    _tone_row(image[0], tones, scratch, current)
    for band in range(rows - 1):
        top = band * cell - (cell + 1) // 2
        band_rows = range(max(top, 0), min(top + cell, height))
        at = 3 * pitch
        for y in band_rows:
            _tone_row(image[min(y + 1, height - 1)], tones, scratch, following)
            share = splat((y - top + 0.5 - cell % 2 * 0.5) / cell)
            for x in range(0, width, LANES):
                dx = load(scratch, current + x + 2) - load(scratch, current + x)
                dy = load(scratch, following + x + 1) - load(scratch, previous + x + 1)
                magnitude = sqrt(dx * dx + dy * dy)
                store(scratch, at + x, _turns(dx, dy, signed) * bins)
                store(scratch, at + x + pitch, magnitude * (1 - share))
                store(scratch, at + x + 2 * pitch, magnitude * share)
            previous, current, following = current, following, previous
            at += 3 * pitch
        _vote_band(scratch, width, len(band_rows), cell, stride, cells, band * columns * stride)
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            cells[row, column, 0] += cells[row, column, bins]
            cells[row, column, bins] = 0
    cells[0] = cells[-1] = cells[:, 0] = cells[:, -1] = 0
