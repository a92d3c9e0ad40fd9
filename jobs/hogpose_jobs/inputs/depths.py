"""Decoding a depth image: Biwi's run-length form, NumPy's, or a 16-bit PNG or TIFF."""

import struct
from io import BytesIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.storage.locations import shown, suffix_of
from hogpose_jobs.storage.reading import read_bytes
from hogpose_kernels.devices import HostArray

_MOST_PIXELS = 64_000_000
_COUNTS = struct.Struct("<ii")


def _check_size(width: int, height: int, how: str = "") -> None:
    if min(width, height) < 1 or width * height > _MOST_PIXELS:
        raise ValueError(
            f"{how}it claims {width}×{height} pixels, and the most is {_MOST_PIXELS // 10**6} million"
        )


def run_lengths(data: bytes) -> HostArray:
    """After the width and height, each run is a count of empty pixels, one of full ones, and those."""
    try:
        (width, height), at, done = _COUNTS.unpack_from(data), _COUNTS.size, 0
        _check_size(width, height, "as Biwi's run lengths, which .bin stands for, ")
        values = np.zeros(width * height, np.int16)
        while done < len(values):
            (empty, full), at = _COUNTS.unpack_from(data, at), at + _COUNTS.size
            if min(empty, full) < 0 or done + empty + full > len(values):
                raise ValueError(
                    f"a run of {empty} empty and {full} full pixels does not fit {width}×{height}"
                )
            if at + 2 * full > len(data):
                raise struct.error
            values[done + empty : done + empty + full] = np.frombuffer(data, "<i2", full, at)
            at, done = at + 2 * full, done + empty + full
    except struct.error:
        raise ValueError("the file is cut off") from None
    if at < len(data):
        raise ValueError(f"its runs go on after the {width}×{height} pixels that it claims")
    if values.min() < 0:
        raise ValueError("it holds negative distances")
    return values.view(np.uint16).reshape(height, width)


def _image(data: bytes) -> HostArray:
    with Image.open(BytesIO(data), formats=("PNG", "TIFF")) as image:
        _check_size(*image.size)
        if len(image.getbands()) > 1:
            raise ValueError(
                "it is a picture with 8 bits a colour; save the distances as a grey 16-bit PNG or as .npy"
            )
        return np.asarray(image)


def _array(data: bytes) -> HostArray:
    try:
        return np.lib.format.read_array(BytesIO(data), allow_pickle=False)
    except MemoryError as error:
        raise ValueError("its header claims more values than there can be") from error


def read_depth(location: str) -> HostArray:
    try:
        return {".bin": run_lengths, ".npy": _array}.get(suffix_of(location), _image)(read_bytes(location))
    except UnidentifiedImageError as error:
        raise PhotoError(
            f"its depth, {shown(location)}, is not a 16-bit PNG or TIFF, nor named .npy or .bin"
        ) from error
    except (Image.DecompressionBombError, EOFError, OSError, SyntaxError, ValueError) as error:
        raise PhotoError(f"its depth, {shown(location)}: {error}") from error
