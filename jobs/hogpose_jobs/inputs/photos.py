"""Decoding a photo: grey, upright, and no larger than its smallest wanted face needs.

Pillow decodes, because it refuses a cut-off file where OpenCV returns part of a picture.
"""

import re
import struct
from collections.abc import Callable
from functools import cache
from io import SEEK_END
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from hogpose.images import Picture
from hogpose.rgbd.depth import Depth
from hogpose.settings import ENOUGH_FACE
from hogpose_jobs import deadlines
from hogpose_jobs.errors import PhotoError
from hogpose_jobs.storage.reading import open_file
from hogpose_kernels.devices import HostArray

MAX_PIXELS = 250_000_000
_TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"
_PIXELS_PER_ALLOWANCE = 10_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
_JPEG = ("JPEG", "MPO")
_DEEP = re.compile(r";16|65535")
"""In Pillow's account of how a file is stored."""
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


class Photo(NamedTuple):
    pixels: HostArray
    """uint8 `(h, w)`, or `(h, w, 3)` RGB if colour was asked for."""
    width: int
    height: int
    """As a viewer shows the file."""
    reduction: int
    """The file's pixels to one of `pixels`, along a side."""
    colour_profile: bytes | None
    turned: bool = False
    """By its EXIF tag."""
    depth: Depth | None = None

    def picture(self, boxes: HostArray | None) -> Picture:
        return Picture(self.pixels, boxes, self.reduction, self.depth)


def check_pixels(count: int) -> None:
    if count > MAX_PIXELS:
        raise PhotoError(_TOO_LARGE)


@cache
def _add_video_codecs() -> None:
    """Load the decoders of AVIF and HEIC, with one thread each."""
    from PIL import AvifImagePlugin
    from pillow_heif import register_heif_opener

    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)


def decode_photo(
    data: BinaryIO | HostArray, smallest_face: Callable[[int, int], float] | None = None, mode: str = "L"
) -> Photo:
    """Decode an open file, or convert an array `(h, w)` or `(h, w, channels)`.

    `smallest_face` maps a width and height to the height of the least face that matters.
    """
    try:
        if isinstance(data, np.ndarray):
            return _from_array(data, mode)
        data.seek(0)
        if not (head := data.read(8)):
            raise PhotoError("the file is empty")
        if boxed := head[4:] == b"ftyp":
            _add_video_codecs()
        with Image.open(data, formats=("AVIF", "HEIF") if boxed else _FORMATS) as image:
            if image.format in _JPEG and _ends_in_nothing(data):
                raise PhotoError("the file is cut off, and filled up with zeros")
            deep_colour = image.mode.startswith("RGB") and _DEEP.search(str(getattr(image, "tile", "")))
            photo = _decode(image, smallest_face, mode)
            return _from_all_bits(data, mode) if deep_colour and photo.pixels.max() < 64 else photo
    except UnidentifiedImageError as error:
        raise PhotoError("not an image in a supported format") from error
    except Image.DecompressionBombError as error:
        raise PhotoError(_TOO_LARGE) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
        raise PhotoError(str(error).strip()) from error


def read_photo(
    path: Path, smallest_face: Callable[[int, int], float] | None = None, mode: str = "L"
) -> Photo:
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then turns it wrongly.
        return decode_photo(open_file(str(path)), smallest_face, mode)
    except PhotoError as error:
        raise PhotoError(f"{path}: {error}") from error


def _ends_in_nothing(jpeg: BinaryIO) -> bool:
    """A download that stopped in a file of full size leaves zeros, which decode without complaint."""
    jpeg.seek(-16, SEEK_END)
    if any(jpeg.read()):
        return False
    jpeg.seek(0)
    data = jpeg.read()
    return data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda") and data.count(b"\xff\xd9") < data.count(
        b"\xff\xd8\xff"
    )


def _from_all_bits(file: BinaryIO, mode: str) -> Photo:
    """Pillow keeps the high byte of 16-bit colour, which is next to nothing of a camera's 10 or 12 bits."""
    import cv2

    file.seek(0)
    deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB)
    if deep is None:
        raise PhotoError("its 16-bit colour cannot be decoded")
    return _from_array(deep, mode)


def _from_array(values: HostArray, mode: str) -> Photo:
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if not values.size:
        raise PhotoError("the image is empty")
    values = values if values.dtype == np.uint8 else _to_8_bit(values)
    if values.ndim == 2 and mode == "L":
        return Photo(np.ascontiguousarray(values), values.shape[1], values.shape[0], 1, None)
    return _decode(Image.fromarray(values), None, mode)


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
    factor = next((factor for factor in factors if factor <= min(face / ENOUGH_FACE, width, height)), 1)
    drafted = image.draft(mode, (width // factor, height // factor))
    return round(width / drafted[1][2]) if drafted else 1


def _to_8_bit(values: HostArray) -> HostArray:
    # Deep files seldom fill their range, apart from stray pixels, and `convert` would clip them.
    deep = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, top = np.percentile(deep, [0.1, 99.9]).tolist()
    if low < -0.1 * top:  # centred on zero
        deep[:], top = deep / max(-low, top, 1) / 2 + 0.5, 1
    white = max(2 ** np.ceil(np.log2(max(top, 0) + 1)) - 1, 1)
    return (deep.clip(0, white) * (255 / white) + 0.5).astype(np.uint8)


def _opaque_8_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_to_8_bit(np.asarray(image)))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _decode(image: Image.Image, smallest_face: Callable[[int, int], float] | None, mode: str) -> Photo:
    width, height = image.size
    check_pixels(width * height)
    deadlines.renew(1 + width * height / _PIXELS_PER_ALLOWANCE)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    jpeg = image.format in _JPEG
    reduction = _reduce(image, smallest_face(width, height) if smallest_face else 0, mode) if jpeg else 1
    # Pillow turns a TIFF itself, and then drops the tag.
    turned = image.format == "TIFF" and _orientation(image) in _UPRIGHT
    image.load()
    if (turn := _UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
        width, height = image.width * reduction, image.height * reduction
    image = _opaque_8_bit(image)
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return Photo(pixels, width, height, reduction, profile, turned or turn is not None)
