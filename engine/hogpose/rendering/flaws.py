"""What comes between a face and a clean picture of it: things in the way, shadows, lenses and sensors."""

from collections.abc import Sequence

import cv2
import numpy as np

from hogpose.rendering.patterns import material, noise, smoothstep
from hogpose_kernels.devices import HostArray


def blend(canvas: HostArray, layer: HostArray, opacity: HostArray) -> None:
    canvas += (layer - canvas) * opacity


def occlude(
    canvas: HostArray,
    window: HostArray,
    tone: float,
    backgrounds: Sequence[HostArray],
    rng: np.random.Generator,
) -> None:
    """Put fingers, a rod or a lump in front of the outer part of the face."""
    size, side = len(canvas), window[2]
    bearing = rng.normal(np.pi / 2, 1.3)
    outward = np.array([np.cos(bearing), np.sin(bearing)])
    start = window[:2] + outward * side * rng.uniform(0.15, 0.45)
    heading = bearing + rng.normal(0, 0.6)
    along, across = (
        np.array([np.cos(heading), np.sin(heading)]),
        np.array([-np.sin(heading), np.cos(heading)]),
    )
    layer, mask = material(rng, backgrounds, size), np.zeros((size, size), np.float32)
    fingers = rng.random() < 0.5
    width = max(int(side * (0.09 if fingers else rng.uniform(0.03, 0.5))), 3)
    for finger in range(rng.integers(2, 6) if fingers else 1):
        tip = start + across * width * (finger - 1.5 * fingers) + along * rng.uniform(0, width)
        ends = tip.astype(int).tolist(), (tip + along * side * rng.uniform(0.3, 1)).astype(int).tolist()
        cv2.line(mask, *ends, 1, width)
        if fingers:
            cv2.line(layer, *ends, tone * 0.55, width + 2)
            cv2.line(layer, *ends, tone * rng.uniform(0.9, 1.2), width * 2 // 3)
    blend(canvas, cv2.blur(layer, (3, 3)), cv2.blur(mask, (3, 3)))


def cut_off(image: HostArray, window: HostArray, rng: np.random.Generator) -> None:
    """End the photo near the face: beyond that, a crop sees repeated pixels or a plain border."""
    for axis, view in enumerate((image.T, image)):
        for flipped in (False, True):
            if rng.random() < 0.45:
                centre = len(view) - window[axis] if flipped else window[axis]
                edge = max(
                    int(centre - window[2] * rng.uniform(0.08 if rng.random() < 0.25 else 0.3, 0.6)), 0
                )
                rows = view[::-1] if flipped else view
                rows[:edge] = rows[edge] if rng.random() < 0.6 else rng.choice([0, 255], p=[0.8, 0.2])


def _exposed(light: HostArray, metered: float, rng: np.random.Generator) -> HostArray:
    image = np.maximum(light / (metered + 1), 0) ** np.exp(rng.normal(0.05, 0.25))
    image = image * np.clip(rng.normal(122, 34), 30, 200)
    return np.minimum(image, 180) + 85 * np.tanh(np.maximum(image - 180, 0) / rng.uniform(85, 200))


def filmed(
    light: HostArray, x: float, y: float, camera: np.random.Generator, rng: np.random.Generator
) -> HostArray:
    """Turn light into a uint8 video frame that is metered at (x, y). `rng` gives only the noise."""
    image = _exposed(light, cv2.getRectSubPix(light, (40, 40), (x, y)).mean(), camera).astype(np.float32)
    image = cv2.GaussianBlur(image, (0, 0), camera.uniform(0.3, 1))
    image += rng.standard_normal(image.shape, np.float32) * camera.uniform(0.3, 3)
    return np.clip(image + 0.5, 0, 255).astype(np.uint8)


def develop(canvas: HostArray, size: int, rng: np.random.Generator) -> HostArray:
    """Turn light into the uint8 `(size, size)` picture of some camera, good or bad."""
    image = cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.2:
        edge, bumps = rng.uniform(0.05, 1), rng.integers(3, 8)
        image *= 1 - rng.uniform(0.2, 0.8) * smoothstep(noise(rng, size, bumps, bumps), -edge, edge)
    image = _exposed(image, image[size // 3 : -size // 3, size // 3 : -size // 3].mean(), rng)
    if rng.random() < 0.4:
        image += (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 2))) * rng.uniform(0, 1.2)
    # A small face in a large photo has few pixels, and noise and compression on their scale.
    coarse = int(size * rng.uniform(0.28, 0.9)) if rng.random() < 0.3 else size
    image = cv2.resize(image.astype(np.float32), (coarse, coarse), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.3), sigmaY=rng.uniform(0.3, 1.3))
    image += rng.standard_normal(image.shape, np.float32) * rng.exponential(1.3)
    picture = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])
        picture = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    return cv2.resize(picture, (size, size))
