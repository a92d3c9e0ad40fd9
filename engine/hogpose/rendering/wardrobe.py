"""Hair, hats, glasses and clothes, in the axes of the neutral head.

Each is a shell of stacked ellipses, whose outline is cut out of its texture. A texture's columns run round
the head, with the nose in the middle, and its rows run downward.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from hogpose.rendering.patterns import material, noise
from hogpose.rendering.raster import CLEAR, Surface
from hogpose_kernels.devices import HostArray

_TEXTURE = 192
_SPOKES = 33
_AZIMUTH = np.abs(np.linspace(-180, 180, _TEXTURE))
"""Degrees from the nose, for each column of a texture."""

# Rings are (y, half width, z of the front, z of the back).
_SKULL = np.array(
    [
        (146, 1, 11, 9),
        (141, 29, 48, -28),
        (130, 50, 72, -52),
        (112, 67, 91, -73),
        (90, 77, 103, -87),
        (65, 81, 111, -94),
        (40, 82, 112, -94),
        (15, 81, 112, -87),
        (-10, 79, 110, -76),
        (-35, 76, 108, -68),
    ],
    np.float32,
)
_TORSO = np.array(
    [
        (-85, 58, 45, -70),
        (-110, 68, 58, -82),
        (-130, 125, 66, -98),
        (-160, 195, 82, -118),
        (-230, 225, 110, -135),
        (-480, 225, 125, -135),
    ],
    np.float32,
)


@cache
def _lattice(rings: int) -> HostArray:
    corner = (np.arange(rings - 1)[:, None] * _SPOKES + np.arange(_SPOKES - 1)).ravel()
    offsets = np.array([[0, _SPOKES, 1], [1, _SPOKES, _SPOKES + 1]])
    return (corner[:, None, None] + offsets).reshape(-1, 3).astype(np.int32)


def _shell(rings: HostArray, texture: HostArray, swell: HostArray | float = 1.0) -> Surface:
    y, half_width, front, back = rings.T[..., None]
    azimuth = np.linspace(-np.pi, np.pi, _SPOKES)
    # Squarer than an ellipse, as a skull is.
    radius = swell / (np.abs(np.sin(azimuth)) ** 2.3 + np.abs(np.cos(azimuth)) ** 2.3) ** (1 / 2.3)
    x, z = (
        half_width * np.sin(azimuth) * radius,
        (front + back + (front - back) * np.cos(azimuth) * radius) / 2,
    )
    vertices = np.stack(np.broadcast_arrays(x, y, z), axis=-1).reshape(-1, 3).astype(np.float32)
    lookups = np.zeros((len(rings), _SPOKES, 2, 3), np.float32)
    lookups[..., 0, 0] = np.linspace(0, _TEXTURE, _SPOKES)
    lookups[..., 0, 1] = np.linspace(0, _TEXTURE, len(rings))[:, None]
    lookups[..., 0, 2] = 1
    return Surface(
        vertices, _lattice(len(rings)), texture, lookups.reshape(-1, 2, 3), np.zeros(len(vertices))
    )


def _cut(texture: HostArray, keep: HostArray) -> HostArray:
    return np.where(keep, np.maximum(texture, 0), CLEAR).astype(np.float32)


def _heights(rings: HostArray) -> HostArray:
    """The y of each texture row, as a column."""
    return np.interp(np.linspace(0, len(rings) - 1, _TEXTURE), np.arange(len(rings)), rings[:, 0])[:, None]


def _padded(rings: HostArray, thickness: float) -> HostArray:
    padded = rings + np.array([0, 1, 0.6, -1], np.float32) * thickness
    padded[:4, 0] += thickness * np.array([1, 0.9, 0.7, 0.4])
    padded[0, 1:] = rings[0, 1:]
    return padded


def hair(rng: np.random.Generator, tone: float) -> Surface:
    """Short or long, straight or curly, around a face whose skin has this tone."""
    long = rng.random() < 0.45
    flare = rng.uniform(0.9, 1.25)
    lengths = np.array([(y, 82 * flare, 100, -85 * flare) for y in (-70, -110, -160, -220)], np.float32)
    rings = _padded(
        np.concatenate([_SKULL, lengths]) if long else _SKULL,
        rng.uniform(6, 22) if long else rng.uniform(2, 14),
    )
    brow = rng.uniform(45, 75) if rng.random() < 0.25 else rng.uniform(85, 118)
    if long:
        opening, end = rng.uniform(42, 85), rng.uniform(-220, -30)
        edge = np.interp(_AZIMUTH, [0, opening * 0.55, opening, opening + 14], [brow, brow - 12, 25, end])
    else:
        sideburn, ear = rng.uniform(-5, 40), rng.uniform(25, 55)
        edge = np.interp(
            _AZIMUTH,
            [0, 38, 54, 68, 77, 84, 104, 122, 180],
            [brow, brow, 62, sideburn, sideburn, ear, ear, -5, -30],
        )
    strands = noise(rng, _TEXTURE, rng.choice([4, 8, 16, 60]), rng.integers(50, 150))
    locks = noise(rng, _TEXTURE, rng.integers(3, 12), rng.integers(6, 30))
    edge = (
        edge
        + strands * rng.uniform(1, 8)
        + locks * rng.uniform(0, 7)
        + np.linspace(-1, 1, _TEXTURE) * rng.normal(0, 25)
    )
    if long and rng.random() < 0.15:
        # A fringe that falls over one eye.
        aside = np.linspace(-180, 180, _TEXTURE) * rng.choice([-1, 1]) - rng.uniform(-10, 20)
        edge = np.minimum(edge, np.maximum(brow - aside.clip(0) * rng.uniform(2, 6), -60) + 4 * strands)
    grey = tone * np.exp(rng.uniform(-2.3, 0.25))
    texture = grey * np.exp(strands * rng.uniform(0.05, 0.35) + locks * rng.uniform(0.05, 0.35))
    # Sweep the strands sideways.
    sweep = noise(rng, _TEXTURE, 5, 7) * rng.uniform(0, 14) + np.arange(_TEXTURE, dtype=np.float32)
    rows = np.repeat(np.arange(_TEXTURE, dtype=np.float32)[:, None], _TEXTURE, axis=1)
    texture = cv2.remap(
        texture.astype(np.float32), sweep, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    swell = 1 + np.abs(noise(rng, _SPOKES, 7, 9)[: len(rings)]) * rng.uniform(0, 0.08)
    return _shell(rings, _cut(texture, _heights(rings) > edge), swell)


def hat(rng: np.random.Generator, backgrounds: Sequence[HostArray]) -> Surface:
    """A woollen hat, a cap with a peak, or a hat with a brim."""
    crown = _padded(_SKULL[:6], rng.uniform(10, 22))
    crown[:, 0] += rng.uniform(-5, 20)
    reach = rng.uniform(30, 75)
    brim = [(-8, 0, 0, 0), (-8, 3, reach, 0), (-8, reach, reach, -reach)][rng.integers(3)]
    surface = _shell(np.vstack([crown, crown[-1] + brim]), material(rng, backgrounds, _TEXTURE))
    surface.vertices[:, 1] += (surface.vertices[:, 2] - 100) * rng.uniform(-0.05, 0.25)
    return surface


def glasses(rng: np.random.Generator) -> Surface:
    """Frames with arms, and sometimes dark lenses."""
    texture = np.full((_TEXTURE, _TEXTURE), CLEAR, np.float32)
    grey, middle, half_height = rng.uniform(0, 14) ** 2, _TEXTURE // 2, int(rng.integers(48, 75))
    shaded, stroke = rng.random() < 0.45, int(rng.integers(5, 16))
    rows, columns = np.ogrid[:_TEXTURE, :_TEXTURE]
    across = np.abs(columns - middle + 0.5)
    lens = (np.abs((across - 14.5) / 11) ** 3 + np.abs((rows - middle) / half_height) ** 3) ** (1 / 3)
    texture[(np.abs(rows - middle + half_height * 0.5) < stroke) & (across < 54) & (lens > 1)] = grey
    texture[(lens < 1.05) & (lens > 1 - stroke / 80)] = grey
    if shaded:
        texture[lens < 0.95] = rng.uniform(3, 50)
    return _shell(np.array([(52, 83, 122, -80), (0, 83, 119, -80)], np.float32), texture)


def clothes(rng: np.random.Generator, backgrounds: Sequence[HostArray]) -> Surface:
    """Shoulders and a neckline."""
    neckline = np.interp(
        _AZIMUTH, [0, rng.uniform(25, 80)], [rng.uniform(-200, -100), rng.uniform(-125, -80)]
    )
    below = neckline - _heights(_TORSO)
    texture = np.where(
        below < rng.uniform(-10, 30), rng.uniform(10, 250), material(rng, backgrounds, _TEXTURE)
    )
    return _shell(_TORSO, _cut(texture, below > 0))


def lump(rng: np.random.Generator, backgrounds: Sequence[HostArray]) -> Surface:
    """A lamp, a ball or a vase: something that has a head's size and is none."""
    heights = np.linspace(1, -1, 9)
    radii = np.sqrt(1 - heights**2) ** rng.uniform(0.3, 1.5) * rng.uniform(60, 130) + 1
    rings = np.column_stack([heights * rng.uniform(80, 160), radii, radii, -radii])
    return _shell(rings, material(rng, backgrounds, _TEXTURE))
