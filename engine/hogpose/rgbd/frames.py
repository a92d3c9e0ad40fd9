"""A batch of grey images, each with its depth registered to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hogpose.geometry.cameras import Lens, distorted, undistorted
from hogpose.images import Picture
from hogpose_kernels.devices import Array, HostArray, constant, device_of, namespace, to_host
from hogpose_kernels.pyramid import Pyramid
from hogpose_kernels.reproject import DepthMaps, reproject


@constant
def _straightening(lens: Lens, height: int, width: int) -> HostArray:
    """For each pixel of an ideal camera, the index of the one that sees the same, or one past the last."""
    focal, centre = np.array(lens.numbers[:4]).reshape(2, 2)
    ideal = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
    x, y = np.moveaxis(
        distorted((ideal - centre) / focal, np.array(lens.distortion)) * focal + centre, -1, 0
    ).round()
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.where(inside, y * width + x, height * width).astype(np.int32)


def _straightened(values: Array, lens: Lens) -> Array:
    if not any(lens.distortion):
        return values
    xp = namespace(values)
    padded = xp.concatenate([values.ravel(), xp.zeros(1, values.dtype)])
    return padded.take(_straightening(device_of(values), lens, *values.shape))


def _pinhole(lens: Lens) -> HostArray:
    """Return fx, fy, cx and cy, where the first pixel spans 0 to 1."""
    return np.array([lens.fx, lens.fy, lens.cx + 0.5, lens.cy + 0.5])


@dataclass(frozen=True)
class Frames(Pyramid):
    maps: DepthMaps
    lenses: Array
    """`(frames, 4)`: fx, fy, cx and cy in the decoded pixels."""
    distortions: Array | None

    @classmethod
    def of(cls, pyramid: Pyramid, pictures: Sequence[Picture]) -> "Frames":
        xp, device = namespace(pyramid.pixels), device_of(pyramid.pixels)
        depths, reductions = (
            [own.depth for own in pictures if own.depth],
            np.array([own.reduction for own in pictures]),
        )
        if len(depths) < len(pictures):
            raise ValueError("this model needs a depth image and a calibration for every image")
        on_host = device == "cpu" or len({device_of(own.values) for own in depths}) > 1
        readings, rigs, scales = [], [], []
        for values, calibration in depths:
            sensor = calibration.depth or calibration.colour
            fx, fy, cx, cy = _pinhole(sensor)
            rays = np.array([[1 / fx, 0, -cx / fx], [0, 1 / fy, -cy / fy], [0, 0, 1]]) * calibration.unit
            # A map finer than the sensor would be mostly gaps.
            scales.append(min(sensor.fx / calibration.colour.fx, 1))
            turned = np.reshape(calibration.rotation, (3, 3)) @ rays
            rigs.append(
                [*turned.ravel(), *calibration.translation, *_pinhole(calibration.colour) * scales[-1]]
            )
            readings.append(_straightened(to_host(values) if on_host else values, sensor))
        shapes = np.ceil(pyramid.shapes * (reductions * scales)[:, None]).astype(np.int64)
        colours = [own.calibration.colour for own in depths]
        lenses = np.array(list(map(_pinhole, colours))) / reductions[:, None]
        distortions = np.array([own.distortion for own in colours], np.float32)
        return cls(
            pyramid.pixels,
            pyramid.layout,
            pyramid.host_layout,
            maps=reproject(readings, np.array(rigs), shapes, device),
            lenses=xp.asarray(lenses.astype(np.float32)),
            distortions=xp.asarray(distortions) if distortions.any() else None,
        )

    def points(self, photos: Array, pixels: Array, z: Array) -> Array:
        """Return the points `(n, 3)` that are seen at `(n, 2)` pixels, at these depths."""
        lenses = self.lenses[photos]
        rays = (pixels - lenses[:, 2:]) / lenses[:, :2]
        rays = rays if self.distortions is None else undistorted(rays, self.distortions[photos])
        return namespace(z).concatenate([rays * z[:, None], z[:, None]], axis=1)

    def windows(self, photos: Array, points: Array, width_mm: float, turns: Array) -> Array:
        """Return the windows that are centred on points, and `fx · width_mm / z` wide."""
        lenses, rays = self.lenses[photos], points[:, :2] / points[:, 2:]
        rays = rays if self.distortions is None else distorted(rays, self.distortions[photos])
        columns = [
            rays * lenses[:, :2] + lenses[:, 2:],
            lenses[:, :1] * width_mm / points[:, 2:],
            turns[:, None],
        ]
        return namespace(points).concatenate(columns, axis=1)

    def centres(self, photos: Array, windows: Array, width_mm: float) -> Array:
        """Undo `windows`."""
        return self.points(photos, windows[:, :2], self.lenses[photos, 0] * width_mm / windows[:, 2])

    def reach(self, photos: Array, points: Array) -> Array:
        """Return how far the surface is along the ray through each of `(n, 3, k)` points.

        It is 1 for a point on the surface, and infinite where there is no reading.
        """
        xp, lenses = namespace(points), self.maps.lenses[photos][:, :, None]
        offset, height, width = (own[:, None] for own in self.maps.layout[photos].T)
        inverse = 1 / points[:, 2]
        x = (points[:, 0] * inverse * lenses[:, 0] + lenses[:, 2]).clip(-1, 2**20)
        y = (points[:, 1] * inverse * lenses[:, 1] + lenses[:, 3]).clip(-1, 2**20)
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        z = self.maps.values.take((y.astype(np.int32) * width + x.astype(np.int32)) * inside + offset)
        return xp.where(inside, z * inverse, np.float32(np.inf))
