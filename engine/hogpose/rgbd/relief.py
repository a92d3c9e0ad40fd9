"""The depth patch of a window, and descriptors that have it beside or in place of the grey patch.

The patch shows how far the surface lies behind the window's centre, along the line of sight. What is more
than `_REACH_MM` behind or before it counts as a hole, so a background makes no difference, whether it was
removed or not. A hole takes the mean of the readings around it, from as wide a circle as that needs, and
leaves no edge.
"""

from dataclasses import dataclass

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.geometry.cameras import sight_axes
from hogpose.geometry.rotations import turned
from hogpose.rgbd.frames import Frames
from hogpose_kernels.devices import Array, HostArray, constant, device_of, namespace
from hogpose_kernels.pyramid import Pyramid

_REACH_MM = 130.0
_MOST_SAMPLES = 56
"""Along a side: 2.7 mm apart, which is finer than a sensor's detail."""
_BLURS = ((0.8, 1.0), (2.5, 0.02), (8.0, 4e-4), (30.0, 1e-5))
"""Each one's deviation in samples, and its weight."""
_MM_A_TONE = 100.0


@constant
def square(count: int) -> HostArray:
    """Return `(2, count²)`: right and up, row by row, of points spread over a square of side one."""
    steps = (np.arange(count) + 0.5) / count - 0.5
    return np.array(np.meshgrid(steps, -steps), np.float32).reshape(2, -1)


@constant
def _resampling(samples: int, outputs: int, deviation: float) -> HostArray:
    centres = (np.arange(outputs) + 0.5) * (samples / outputs) - 0.5
    bell = np.exp(-0.5 * (np.subtract.outer(centres, np.arange(samples)) / deviation) ** 2)
    return np.where(bell < 1e-6, 0, bell / bell.sum(axis=1, keepdims=True)).astype(np.float32)


def relief(frames: Frames, photos: Array, centres: Array, turns: Array, width_mm: float, size: int) -> Array:
    """Return float32 `(n, size, size)`."""
    xp, device, samples = namespace(centres), device_of(centres), min(size * 3 // 5, _MOST_SAMPLES)
    # `turned` acts on columns, so this turns the axes within their own plane.
    plane = turned(sight_axes(centres).swapaxes(1, 2), -turns)[:, :2].swapaxes(1, 2)
    reach = frames.reach(photos, centres[:, :, None] + plane @ (square(device, samples) * width_mm))
    behind = (reach - 1) * xp.sqrt((centres * centres).sum(axis=1))[:, None]
    known = xp.abs(behind) < _REACH_MM
    layers = xp.stack([xp.where(known, behind, np.float32(0)), known.astype(np.float32)])
    layers = layers.reshape(2, len(centres), samples, samples)
    sums = xp.zeros_like(layers)
    for deviation, weight in _BLURS:
        blur = _resampling(device, samples, samples, deviation)
        sums += blur @ layers @ (blur.T * weight)
    enlarge = _resampling(device, samples, size, 0.6)
    return enlarge @ (sums[0] / (sums[1] + 1e-12) / _MM_A_TONE) @ enlarge.T


@dataclass(frozen=True)
class NoseDescriptor(Descriptor):
    """Describes a window that is centred on a nose and `width_mm` wide there: grey first, and then depth."""

    width_mm: float = 150.0
    grey: bool = True
    depth: bool = True

    @property
    def grid(self) -> tuple[int, int, int]:
        rows, columns, values = self.spec.grid(self.size, self.size)
        return rows * (self.grey + self.depth), columns, values

    def patches(self, pyramid: Pyramid, photos: Array, windows: Array) -> Array:
        """Return the patches one above the other."""
        assert isinstance(pyramid, Frames)
        parts = [super().patches(pyramid, photos, windows)] if self.grey else []
        if self.depth:
            centres = pyramid.centres(photos, windows, self.width_mm)
            parts.append(relief(pyramid, photos, centres, windows[:, 3], self.width_mm, self.size))
        return namespace(windows).concatenate(parts, axis=1) if len(parts) > 1 else parts[0]

    def describe(self, patches: Array) -> Array:
        rows, columns, values = self.grid
        each = patches.reshape(len(patches) * (self.grey + self.depth), self.size, self.size)
        return super().describe(each).reshape(len(patches), rows * columns * values)
