"""Gamma, gradients and trilinear voting: the cell histograms of one image, for one size of cell or several.

A first pass has pixels in its lanes, and finds their magnitudes and orientations. A second takes a band of
rows, from one row of cell centres to the next, with bins in its lanes, so that a vote is arithmetic on
registers and never a scattered write. It sums what each bin does not get, which takes fewer steps; a spare
lane gets nothing, and so has the total.
"""

from typing import Any

import numpy as np

from hogpose_kernels.cpu.compilation import compiled, inlined
from hogpose_kernels.cpu.lanes import (
    LANES,
    aligned,
    broadcast,
    load,
    maximum,
    minimum,
    multiply_add,
    ramp,
    splat,
    sqrt,
    store,
    up_to_one,
    where_less,
)
from hogpose_kernels.cpu.octets import widened
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import tone_table

_SPARE_ROWS = 24


def unless_root(tones: HostArray) -> HostArray:
    """Return no table for a gamma of one half, since a square root is faster than a look-up."""
    return tones[:0] if tones is tone_table("cpu", 0.5) else tones


@inlined
def square_root(grey: Any) -> Any:
    return sqrt(grey * (1 / 255))


@inlined
def bin_stride(bins: int) -> int:
    """Floats between two histograms: whole vectors, with room for the bin that wraps round and the total."""
    return ((bins + 1) // LANES + 1) * LANES


@inlined
def _pitch(width: int) -> int:
    return (width // LANES + 2) * LANES


@compiled
def new_scratch(height: int, width: int, largest_cell: int) -> HostArray:
    """Room for some rows of intensity, and for as many of directions and magnitudes."""
    return aligned((3 * min(largest_cell + _SPARE_ROWS, height) + 2) * _pitch(width))


@inlined
def _tone_row(image: HostArray, y: int, tones: HostArray, scratch: HostArray, start: int) -> None:
    """Write a row's intensities after `start`, with the first and the last once more at the ends."""
    width = image.shape[1]
    if width >= LANES and (image.itemsize > 1 or not len(tones)):
        for step in range(0, width, LANES):
            x = min(step, width - LANES)
            at = y * width + x
            store(
                scratch,
                start + 1 + x,
                square_root(widened(image, at)) if image.itemsize == 1 else load(image, at),
            )
    else:
        row, intensities = image[y], scratch[start + 1 :]
        for x in range(width):
            if image.itemsize > 1:
                intensities[x] = row[x]
            else:
                intensities[x] = (
                    tones[np.uint8(row[x])]
                    if len(tones)
                    else np.sqrt(np.float32(row[x]) * np.float32(1 / 255))
                )
    scratch[np.uint64(start)] = scratch[np.uint64(start + 1)]
    scratch[np.uint64(start + width + 1)] = scratch[np.uint64(start + width)]


@inlined
def turns(dx: Any, dy: Any, signed: bool) -> Any:
    """The direction of a gradient, as a fraction of the span; the arctangent is good to 2e-6 radians."""
    ratio = minimum(abs(dx), abs(dy)) / maximum(maximum(abs(dx), abs(dy)), 1e-30)
    square = ratio * ratio
    series = (((-0.01172120 * square + 0.05265332) * square - 0.11643287) * square + 0.19354346) * square
    half_turns = ((series - 0.33262347) * square + 0.99997726) * ratio * (1 / np.pi)
    half_turns = where_less(abs(dx), abs(dy), 0.5 - half_turns, half_turns)
    half_turns = where_less(dx, 0, 1 - half_turns, half_turns)
    fraction = half_turns * (0.5 if signed else 1.0)
    return where_less(dy, 0, 1 - fraction, fraction)


@inlined
def _square(
    scratch: HostArray, first: int, pitch: int, rows: int, columns: int, bins: Any, minus_centres: Any
) -> Any:
    """Sum some pixels plainly, and weighted by the rows, the columns, and both, that are left from each."""
    plain = by_rows = by_columns = by_both = splat(0)
    for row in range(rows):
        line = weighted = splat(0)
        for column in range(columns):
            at = first + 2 * row * pitch + column
            line += up_to_one(multiply_add(broadcast(scratch, at), bins, minus_centres)) * broadcast(
                scratch, at + pitch
            )
            weighted += line
        plain, by_columns = plain + line, by_columns + weighted
        by_rows, by_both = by_rows + line * (rows - row), by_both + weighted * (rows - row)
    return plain, by_rows, by_columns, by_both


@inlined
def _vote_band(
    cell: int,
    scratch: HostArray,
    first: int,
    width: int,
    rows: int,
    reach: int,
    bins: int,
    cells: HostArray,
    above: int,
) -> None:
    """Add a band's `rows`, which end `reach` rows into it, to the cells above; begin those below."""
    pitch, columns, inverse = _pitch(width), width // cell, np.float32(1 / cell)
    offset, stride = np.float32(0.5 - cell % 2 * 0.5), bin_stride(bins)
    last_row, below = (np.float32(reach) + offset) * inverse, above + (columns + 2) * stride
    for lane in range(0, stride, LANES):
        minus_centres = -1 * (ramp() + lane)
        upper_right = lower_right = splat(0)
        for column in range(columns + 1):
            left = column * cell - (cell + 1) // 2
            start, end = max(left, 0), min(left + cell, width)
            if rows == cell and end - start == cell:
                plain, by_rows, by_columns, by_both = _square(
                    scratch, first + start, pitch, cell, cell, splat(bins), minus_centres
                )
            else:
                plain, by_rows, by_columns, by_both = _square(
                    scratch, first + start, pitch, rows, end - start, splat(bins), minus_centres
                )
            last_column = (np.float32(end - left) + offset) * inverse
            right, lower = plain * last_column - by_columns * inverse, plain * last_row - by_rows * inverse
            corner = lower * last_column - (by_columns * last_row - by_both * inverse) * inverse
            at = column * stride + lane
            store(
                cells, above + at, load(cells, above + at) + upper_right + (plain - lower - (right - corner))
            )
            store(cells, below + at, lower_right + (lower - corner))
            upper_right, lower_right = right - corner, corner


@compiled
def _vote_any_band(
    cell: int,
    scratch: HostArray,
    first: int,
    width: int,
    rows: int,
    reach: int,
    bins: int,
    cells: HostArray,
    above: int,
) -> None:
    # The loops over a small cell are unrolled if its size is a constant.
    if cell == 4:
        _vote_band(4, scratch, first, width, rows, reach, bins, cells, above)
    elif cell == 5:
        _vote_band(5, scratch, first, width, rows, reach, bins, cells, above)
    elif cell == 6:
        _vote_band(6, scratch, first, width, rows, reach, bins, cells, above)
    else:
        _vote_band(cell, scratch, first, width, rows, reach, bins, cells, above)


@inlined
def _finish(cells: HostArray, start: int, rows: int, columns: int, bins: int) -> None:
    """Turn what the bins did not get into what they got, and empty the ring."""
    stride = bin_stride(bins)
    for row in range(rows + 2):
        for column in range(columns + 2):
            at = start + (row * (columns + 2) + column) * stride
            if 0 < row <= rows and 0 < column <= columns:
                whole = broadcast(cells, at + stride - 1)
                wrapped = where_less(ramp(), 1, whole - broadcast(cells, at + bins), 0)
                for lane in range(0, stride, LANES):
                    votes = maximum(whole - load(cells, at + lane) + wrapped, 0)
                    store(cells, at + lane, where_less(ramp(), bins - lane, votes, 0))
                    wrapped = splat(0)
            else:
                for lane in range(0, stride, LANES):
                    store(cells, at + lane, splat(0))


@inlined
def cells_length(height: int, width: int, cell: int, bins: int) -> int:
    return (height // cell + 2) * (width // cell + 2) * bin_stride(bins)


@compiled
def vote(
    image: HostArray,
    tones: HostArray,
    sizes: HostArray,
    bins: int,
    signed: bool,
    scratch: HostArray,
    cells: HostArray,
) -> None:
    """Fill flat `cells` with `(rows + 2, columns + 2, bin_stride)` for each size, one after another.

    The outer ring and the spare lanes end as zeros.
    """
    (height, width), stride = image.shape, bin_stride(bins)
    pitch, kept = _pitch(width), sizes.max() - 1
    room = (len(scratch) // pitch - 2) // 3
    gradients, top, done = (room + 2) * pitch, 0, 0
    while done < height:
        # The rows of a band that is not finished move to the front.
        first = max(done - kept, 0)
        for at in range(gradients, gradients + 2 * (done - first) * pitch, LANES):
            store(scratch, at, load(scratch, at + 2 * (first - top) * pitch))
        top, end = first, min(first + room, height)
        for y in range(done - 1, end + 1):
            _tone_row(image, min(max(y, 0), height - 1), tones, scratch, (y - done + 1) * pitch)
        for y in range(done, end):
            here, target = (y - done + 1) * pitch, gradients + 2 * (y - top) * pitch
            for x in range(0, width, LANES):
                dx = load(scratch, here + x + 2) - load(scratch, here + x)
                dy = load(scratch, here + pitch + x + 1) - load(scratch, here - pitch + x + 1)
                store(scratch, target + x, turns(dx, dy, signed))
                store(scratch, target + pitch + x, sqrt(dx * dx + dy * dy))
        start = 0
        for cell in sizes:
            half = (cell + 1) // 2
            for band in range((done + half) // cell if done else 0, height // cell + 1):
                begin, stop = max(band * cell - half, 0), min((band + 1) * cell - half, height)
                if stop > end:
                    break
                source, above = (
                    gradients + 2 * (begin - top) * pitch,
                    start + band * (width // cell + 2) * stride,
                )
                _vote_any_band(
                    cell,
                    scratch,
                    source,
                    width,
                    stop - begin,
                    stop - band * cell + half,
                    bins,
                    cells,
                    above,
                )
            start += cells_length(height, width, cell, bins)
        done = end
    start = 0
    for cell in sizes:
        _finish(cells, start, height // cell, width // cell, bins)
        start += cells_length(height, width, cell, bins)
