"""The token image of ICAO and ISO/IEC 19794-5: a 3:4 portrait with the eyes level and at fixed places."""

import numpy as np

from hogpose_kernels.devices import HostArray

MIN_WIDTH = 240
MAX_YAW = 60
"""Degrees. Further round, the eyes are too close in the image to give a scale."""


def token_size(width: int) -> tuple[int, int]:
    return width, round(width / 0.75)


def token_eyes(width: int) -> HostArray:
    """Return the centres of the subject's left and right eye. The standard counts whole pixels from 0."""
    return np.array([[0.625 * width - 1, 0.6 * width], [0.375 * width, 0.6 * width]]).round() + 0.5


def token_to_photo(eyes: HostArray, width: int) -> HostArray:
    """Return the `(2, 3)` similarity from a token's pixels to those of a photo with these eyes."""
    (left, right), (token_left, token_right) = eyes @ [1, 1j], token_eyes(width) @ [1, 1j]
    turn = (left - right) / (token_left - token_right)
    shift = right - turn * token_right
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
