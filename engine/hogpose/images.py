"""Images and boxes as callers hold them, checked and brought to the form that the stages take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from hogpose.geometry.cameras import Calibration, Lens
from hogpose.rgbd.depth import Depth, checked_depth
from hogpose_kernels.devices import Array, HostArray, array_module, device_of, to_host

Box: TypeAlias = tuple[float, float, float, float]

_LUMA = (19595, 38470, 7471)
"""ITU-R 601 weights in 65536ths, as in JPEG."""
_FARTHEST_PIXEL = 1e7
CHANNELS = (1, 3, 4)
_INDIRECT_MODES = ("1", "P", "PA", "LA", "CMYK", "YCbCr", "HSV")
"""Of Pillow's images, those whose array is neither grey nor RGB."""


@dataclass(frozen=True)
class Picture:
    """One image to measure."""

    pixels: Array
    """uint8 `(h, w)`."""
    boxes: HostArray | None = None
    """`(k, 4)` x y w h of its faces, or None to find them."""
    reduction: int = 1
    """How many times it was shrunk in decoding. Boxes, settings and results are in the pixels before that."""
    depth: Depth | None = None


def _grey(image: Array) -> Array:
    if isinstance(image, str | PathLike):
        raise TypeError(f"a model takes arrays, not names such as {image}; hogpose_jobs.annotate takes files")
    if getattr(image, "mode", "") in _INDIRECT_MODES:
        image = image.convert("RGB")
    image = array_module(device_of(image)).asarray(image)
    if image.dtype != np.uint8:
        raise TypeError(
            f"an image must be a uint8 array, not {image.dtype}; scale it to 0 to 255, and convert it"
        )
    if image.ndim == 3 and image.shape[0] in CHANNELS and image.shape[2] not in CHANNELS:
        image = image.transpose(1, 2, 0)
    if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in CHANNELS)):
        raise ValueError(
            f"an image must have the shape (h, w) or, in RGB, (h, w, 3) or (3, h, w), not {image.shape}"
        )
    if image.ndim == 2:
        return image
    if image.shape[2] == 1:
        return image[..., 0]
    red, green, blue = (
        image[..., channel].astype(np.uint32) * weight for channel, weight in enumerate(_LUMA)
    )
    return ((red + green + blue + 32768) >> 16).astype(np.uint8)


def checked_box(x: float, y: float, width: float, height: float) -> Box:
    if not all(abs(value) < _FARTHEST_PIXEL for value in (x, y, width, height)) or min(width, height) < 1:
        raise ValueError(
            f"a box must be x y w h in pixels, at least 1 wide and high, not {x} {y} {width} {height}"
        )
    return x, y, width, height


def _boxes(boxes: Array) -> HostArray:
    """Return one box, or a list of them, as `(k, 4)`."""
    boxes = np.asarray(
        [to_host(box) for box in boxes] if isinstance(boxes, list) else to_host(boxes), np.float64
    )
    if boxes.size and (boxes.ndim not in (1, 2) or boxes.shape[-1] != 4):
        raise ValueError(f"a box must be four numbers, x y w h; these have the shape {boxes.shape}")
    return np.array([checked_box(*box) for box in boxes.reshape(-1, 4).tolist()]).reshape(-1, 4)


def _is_one_image(images: Any) -> bool:
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) == 3:
        # PyTorch puts channels first, where NumPy would have a stack of grey images.
        return shape[2] <= 4 or (shape[0] in CHANNELS and type(images).__module__.startswith("torch"))
    return len(shape) == 2 or isinstance(images, str) or not isinstance(images, Iterable)


def _each(entries: Iterable[Any] | None, count: int, name: str) -> list[Any]:
    given = [None] * count if entries is None else list(entries)
    if len(given) != count:
        raise ValueError(f"{count} images need {count} entries in {name}, not {len(given)}")
    return given


def pictures(
    images: Array | Iterable[Array],
    boxes: Array | None,
    depth: Array | Iterable[Array] | None = None,
    calibration: Calibration | Iterable[Calibration] | None = None,
) -> list[Picture]:
    """Pair one image, a stack or a list of images with their boxes and their depth."""
    if (depth is None) != (calibration is None):
        raise ValueError("depth and calibration go together")
    if _is_one_image(images):
        images, boxes, depth = [images], [boxes], [depth]
    # An iterator may fill one buffer again and again.
    greys = [_grey(image).copy() if isinstance(images, Iterator) else _grey(image) for image in images]
    if isinstance(depth, Iterator):
        depth = [own.copy() for own in depth]
    if isinstance(calibration, Lens):
        raise TypeError("calibration must be a Calibration; for aligned depth, that is Calibration(lens)")
    if isinstance(calibration, Calibration):
        calibration = [calibration] * len(greys)
    columns = {"boxes": boxes, "depth": depth, "calibration": calibration}
    return [
        Picture(
            grey,
            None if own is None else _boxes(own),
            1,
            rig and checked_depth(values, rig, *grey.shape[::-1]),
        )
        for grey, own, values, rig in zip(
            greys, *(_each(entries, len(greys), name) for name, entries in columns.items()), strict=True
        )
    ]
