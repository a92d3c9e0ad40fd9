"""A person in a room, before a colour camera and a depth sensor. Points are in the colour camera's axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hogpose.geometry.cameras import FLIP, Calibration, Lens, sight_axes
from hogpose.geometry.rotations import from_angles, to_angles, twist
from hogpose.geometry.windows import to_boxes
from hogpose.labels import LabelledFrames
from hogpose.rendering import flaws, kinect, wardrobe
from hogpose.rendering.patterns import material
from hogpose.rendering.raster import Surface, draw
from hogpose.rendering.scenes import Renderer
from hogpose.rendering.studio import photograph
from hogpose_kernels.devices import HostArray

FRAME, CLOSE_FRAME = (480, 640), (256, 256)
POSE_LIMITS = (75, 60, 50)
"""Yaw, pitch and roll, as in Biwi."""
_POSE_SPREAD = (36, 23, 15)
_DISTANCE_MM = (700, 1800)
_SEGMENTED = 0.4
"""The share of sequences whose depth has its background removed, as Biwi's has."""
_SUPERSAMPLING = 1.5
_TEXTURE = 256


@dataclass(frozen=True)
class _View:
    """A pinhole camera, on points in the studio's axes. Nearness is one over the depth."""

    lens: Lens
    turn: HostArray
    shift: HostArray
    scale: float = 1.0

    @property
    def rotation(self) -> HostArray:
        return np.eye(3)

    def project(self, points: HostArray) -> HostArray:
        own = (points * FLIP - self.shift) @ self.turn
        nearness, lens = 1 / np.maximum(own[:, 2:], 50), self.lens
        pixels = own[:, :2] * nearness * [lens.fx, lens.fy] + [lens.cx + 0.5, lens.cy + 0.5]
        return np.column_stack([pixels * self.scale, nearness])


@dataclass(frozen=True)
class Shoot:
    """What is the same in all the frames of a set."""

    seed: int
    shape: tuple[int, int] = FRAME
    """A frame smaller than `FRAME` is the part of one around the head."""
    length: int = 1
    """Frames to a sequence, in which one person turns their head."""


def _placed(surface: Surface, rotation: HostArray, position: HostArray) -> Surface:
    return replace(surface, vertices=((surface.vertices @ rotation.T + position) * FLIP).astype(np.float32))


def _panel(width: float, height: float, texture: HostArray) -> Surface:
    corners = np.array([(-1, 1), (1, 1), (-1, -1), (1, -1)])
    lookups = np.zeros((4, 2, 3), np.float32)
    lookups[:, 0] = np.column_stack([(corners * [1, -1] + 1) * (len(texture) / 2), np.ones(4)])
    vertices = np.column_stack([corners * [width / 2, height / 2], np.zeros(4)])
    return Surface(vertices, np.array([(0, 2, 1), (1, 2, 3)], np.int32), texture, lookups, np.zeros(4))


def _room(
    head: HostArray, tone: float, backgrounds: Sequence[HostArray], rng: np.random.Generator
) -> list[Surface]:
    """A wall, and before it furniture and things that have the size of a head."""

    def paint() -> HostArray:
        return material(rng, backgrounds, _TEXTURE) * np.float32(np.sqrt((tone + 10) / 140))

    def slanted(spread: float) -> HostArray:
        return FLIP[:, None] * from_angles(rng.normal(0, [spread, spread / 3, 3]).clip(-40, 40))

    far = head[2] + rng.uniform(400, 2500)
    things = [_placed(_panel(2 * far, 1.5 * far, paint()), slanted(8), np.array([0, 0, far]))]
    for _ in range(rng.integers(3, 10)):
        z = rng.uniform(head[2] + 350, far)
        place = np.append(rng.uniform([-0.6, -0.4], [0.6, 0.5]) * z, z)
        if rng.random() < 0.6:
            things.append(
                _placed(_panel(rng.uniform(100, 900), rng.uniform(100, 900), paint()), slanted(15), place)
            )
        else:
            things.append(_placed(wardrobe.lump(rng, backgrounds), slanted(30), place))
    return things


def _pose(frame: int, length: int, rng: np.random.Generator) -> HostArray:
    if length == 1:
        while (np.abs(angles := rng.normal(0, _POSE_SPREAD)) > POSE_LIMITS).any():
            pass
        return angles
    # Sums of slow waves that start from zero, as a person starts by facing the camera.
    waves = np.sin(2 * np.pi * rng.uniform(1, 6, (3, 3)) * frame / length) * rng.choice([-1, 1], (3, 3))
    return np.tanh(waves.sum(axis=1) * _POSE_SPREAD / POSE_LIMITS) * POSE_LIMITS


def _cameras(shape: tuple[int, int], centre: HostArray, rng: np.random.Generator) -> Calibration:
    def lens(focal: float) -> Lens:
        middle = np.array(shape[::-1]) / 2 - (shape != FRAME) * focal * centre[:2] / centre[2]
        return Lens(focal, focal, *(middle + rng.normal(0, 3, 2)).tolist())

    colour, depth = lens(rng.uniform(500, 620)), lens(rng.uniform(560, 590))
    return Calibration(colour, depth, from_angles(rng.normal(0, 0.5, 3)), rng.normal([-24, 3, -5], 5))


def _frame(
    renderer: Renderer, subject: int, number: int, shoot: Shoot, backgrounds: Sequence[HostArray]
) -> tuple[object, ...]:
    sequence, step = divmod(number, shoot.length)
    stage, lamp, wear = (np.random.default_rng([shoot.seed, sequence, part]) for part in range(3))
    rng = np.random.default_rng([shoot.seed, number, 3])
    angles, distance = _pose(step, shoot.length, stage), np.exp(stage.uniform(*np.log(_DISTANCE_MM)))
    centre = np.append(stage.uniform([-0.33, -0.22], [0.33, 0.18]), 1) * distance
    sitter, tone = renderer.sitter(subject, backgrounds, wear, from_angles(angles)), renderer.tone(subject)
    middle, side = sitter.window
    rotation = sight_axes(centre[None])[0] @ from_angles(angles)
    origin = centre - rotation @ middle
    tip = rotation @ sitter.nose + origin
    surfaces = [_placed(own, rotation, origin) for own in sitter.surfaces]
    surfaces += _room(centre, tone, backgrounds, stage)

    rig = _cameras(shoot.shape, centre, stage)
    colour = _View(rig.colour, np.eye(3), np.zeros(3), _SUPERSAMPLING)
    canvas = np.full([int(own * _SUPERSAMPLING) for own in shoot.shape], tone, np.float32)
    photograph(surfaces, colour, canvas, 0.05 + 0.7 * lamp.random() ** 1.3, lamp)
    seen = sight_axes(tip[None])[0].T @ rotation
    x, y = colour.project((centre * FLIP)[None])[0, :2] / _SUPERSAMPLING
    window = np.array([[x, y, rig.colour.fx * side / centre[2], twist(seen)]])
    image = flaws.filmed(cv2.resize(canvas, shoot.shape[::-1], interpolation=cv2.INTER_AREA), x, y, lamp, rng)

    # No calibration is exact.
    shift = rig.translation + stage.normal(0, [2.5, 2.5, 5])
    sensor = _View(rig.depth or rig.colour, np.reshape(rig.rotation, (3, 3)), shift)
    nearness, unused = np.zeros((2, *shoot.shape), np.float32)
    for surface in surfaces:
        draw(surface, sensor.project(surface.vertices), np.zeros(len(surface.vertices)), unused, nearness)
    depth = kinect.sensed(nearness, sensor.lens.fx, rng)
    if stage.random() < _SEGMENTED:
        depth[depth > centre[2] + 330] = 0
    return image, depth, rig.numbers, to_angles(seen), tip, to_boxes(window, seen[None])[0], subject, sequence


def frames(
    renderer: Renderer, people: HostArray, numbers: range, shoot: Shoot, backgrounds: Sequence[HostArray]
) -> LabelledFrames:
    """Render some frames of a set, whose sequences show the people in turn."""
    subjects = people[np.array(numbers) // shoot.length % len(people)].tolist()
    made = [_frame(renderer, *own, shoot, backgrounds) for own in zip(subjects, numbers, strict=True)]
    return LabelledFrames(*map(np.array, zip(*made, strict=True)))
