"""Decoding a photo: grey, upright, and no larger than its smallest wanted face needs.

Pillow decodes, because it refuses a cut-off file where OpenCV returns part of a picture.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from hogpose_jobs.errors import JobError
from hogpose_kernels.devices import HostArray

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
_ENOUGH_FACE_PX = 96
"""A face this high gains nothing from more pixels."""
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. `ImageOps.exif_transpose` also rewrites the other tags, and fails on odd ones."""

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
    colour_profile: bytes | None


def read_photo(
    path: Path, smallest_face: Callable[[int, int], float] | None = None, mode: str = "L"
) -> Photo:
    """Decode a file. `smallest_face` maps a width and height to the height of the least face that matters."""
    try:
        if not path.is_file():
            # Raises for a missing file or a folder that cannot be listed. Opening a pipe would hang.
            any(path.iterdir()) if path.is_dir() else path.stat()
            raise PhotoError(path, "not a regular file")
        # Given a path, Pillow maps a plain TIFF into memory, and then turns it wrongly.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            return _decode(image, smallest_face, mode)
    except UnidentifiedImageError as error:
        cause = "not an image in a supported format" if path.stat().st_size else "the file is empty"
        raise PhotoError(path, cause) from error
    except Image.DecompressionBombError as error:
        raise PhotoError(path, f"more than {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
        raise PhotoError(path, getattr(error, "strerror", None) or str(error)) from error


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # damaged metadata, around pixels that may be sound
        return 1


def _reduce(image: Image.Image, face: float, mode: str) -> int:
    """Have a JPEG decoded at a fraction of its size; return the factor."""
    (width, height), turned = image.size, _orientation(image) in _UPRIGHT
    # Turning a photo with a partial last pixel would shift every position.
    factors = (factor for factor in (8, 4, 2) if not (turned and (width % factor or height % factor)))
    factor = next((factor for factor in factors if factor <= min(face / _ENOUGH_FACE_PX, width, height)), 1)
    drafted = image.draft(mode, (width // factor, height // factor))
    return round(width / drafted[1][2]) if drafted else 1


def _opaque_8_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Deep files seldom fill their range, apart from stray pixels, and `convert` would clip them.
        deep = np.nan_to_num(np.asarray(image, np.float32), posinf=0)
        white = max(2 ** np.ceil(np.log2(np.percentile(deep, 99.9).clip(0) + 1)) - 1, 1)
        return Image.fromarray((deep.clip(0, white) * (255 / white) + 0.5).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _decode(image: Image.Image, smallest_face: Callable[[int, int], float] | None, mode: str) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    jpeg = image.format in ("JPEG", "MPO")
    reduction = _reduce(image, smallest_face(width, height) if smallest_face else 0, mode) if jpeg else 1
    image.load()
    if (turn := _UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
        width, height = image.width * reduction, image.height * reduction
    image = _opaque_8_bit(image)
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return Photo(pixels, width, height, reduction, profile)
