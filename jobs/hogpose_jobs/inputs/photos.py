"""Decoding a photo: grey, upright, and no larger than its smallest wanted face needs.

Pillow decodes, because it refuses a cut-off file where OpenCV returns part of a picture.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from hogpose_jobs.errors import JobError
from hogpose_kernels.devices import HostArray

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
_ENOUGH_FACE_PX = 96
"""A face this high gains nothing from more pixels."""
_QUARTER_TURNED = (5, 6, 7, 8)

# Pillow's own limit is lower than ours, and can be set only for the whole process.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class PhotoError(JobError):
    """One photo cannot be read."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


@dataclass(frozen=True)
class Photo:
    pixels: HostArray
    """uint8 `(h, w)`, or `(h, w, 3)` RGB if colour was asked for."""
    width: int
    height: int
    """As a viewer shows the file."""
    reduction: int
    """The file's pixels to one of `pixels`, along a side."""


def read_photo(
    path: Path, smallest_face: Callable[[int, int], float] | None = None, mode: str = "L"
) -> Photo:
    """Decode a file. `smallest_face` maps a width and height to the height of the least face that matters."""
    try:
        if not path.is_file():
            # Raises for a missing file or a folder that cannot be listed. Opening a pipe would hang.
            any(path.iterdir()) if path.is_dir() else path.stat()
            raise PhotoError(path, "not a regular file")
        with Image.open(path, formats=_FORMATS) as image:
            return _decode(image, smallest_face, mode)
    except UnidentifiedImageError as error:
        cause = "not an image in a supported format" if path.stat().st_size else "the file is empty"
        raise PhotoError(path, cause) from error
    except Image.DecompressionBombError as error:
        raise PhotoError(path, f"more than {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
        raise PhotoError(path, getattr(error, "strerror", None) or str(error)) from error


def _decode(image: Image.Image, smallest_face: Callable[[int, int], float] | None, mode: str) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    room = smallest_face(width, height) / _ENOUGH_FACE_PX if smallest_face else 1
    wanted = next(factor for factor in (8, 4, 2, 1) if factor <= max(room, 1))
    drafted = image.draft(mode, (max(width // wanted, 1), max(height // wanted, 1)))
    reduction = round(width / drafted[1][2]) if drafted else 1
    image.load()
    if not drafted:
        width, height = image.size
    if image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNED:
        width, height = height, width
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        # Deep files seldom fill their range, and `convert` would clip them.
        deep = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        white = max(2 ** np.ceil(np.log2(deep.max() + 1)) - 1, 1)
        image = Image.fromarray((deep * (255 / white) + 0.5).astype(np.uint8))
    return Photo(np.asarray(image if image.mode == mode else image.convert(mode)), width, height, reduction)
