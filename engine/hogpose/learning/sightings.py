"""Labelled faces as a detector aligns them: their descriptors, or small scenes around them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from hogpose.detection.alignment import Faces
from hogpose.geometry.rotations import from_angles, mirrored, nearest_rotations, to_angles, turned
from hogpose.geometry.windows import from_boxes, moved, to_frame
from hogpose.images import Picture
from hogpose.labels import LabelledFaces, Labels, eyes_as_landmarks
from hogpose.learning.examples import look_left
from hogpose.learning.looks import Look, NoseLook, nose_windows
from hogpose.models.model import Model
from hogpose.models.trips import split_into_trips
from hogpose.rgbd.frames import Frames
from hogpose.settings import Settings
from hogpose_kernels.crop import crop
from hogpose_kernels.devices import Array, HostArray, namespace, to_host
from hogpose_kernels.pyramid import Pyramid

_SCENE_PX, _WINDOW_PX = 160, 96
_NEAR_BOX = 0.25


@dataclass(frozen=True)
class Described:
    descriptors: HostArray
    turns: HostArray
    flipped: HostArray
    """How each face's window was turned, and whether it was mirrored."""

    def __getitem__(self, rows: HostArray) -> "Described":
        return Described(self.descriptors[rows], self.turns[rows], self.flipped[rows])

    def to_window(self, rotations: HostArray) -> HostArray:
        """Return the angles that the descriptors show, of faces with these rotations."""
        levelled = turned(rotations, -self.turns)
        return to_angles(np.where(self.flipped[:, None, None], mirrored(levelled), levelled))

    def to_photo(self, angles: HostArray) -> HostArray:
        levelled = from_angles(angles)
        return turned(np.where(self.flipped[:, None, None], mirrored(levelled), levelled), self.turns)


@dataclass(frozen=True)
class Sightings:
    faces: Faces
    """On the host. `photos` numbers the labelled faces; one that was not found is absent."""
    described: dict[Look, Described]
    scenes: HostArray
    """uint8 `(n, h, w)`, empty unless asked for. If so, the faces' windows and eyes are in their pixels."""

    def rotations(self, labels: Labels) -> HostArray:
        """Return the labelled rotations, with the aligner's angle wherever a label is lacking."""
        own = to_angles(nearest_rotations(self.faces.rotations))
        return from_angles(np.where(np.isnan(labels.angles), own, labels.angles).astype(np.float32))

    def labelled(self, labels: Labels) -> LabelledFaces:
        angles, landmarks = to_angles(self.rotations(labels)), eyes_as_landmarks(self.faces.eyes)
        return LabelledFaces(
            self.scenes, angles, self.faces.windows, landmarks, labels.subjects, np.ones(len(angles), bool)
        )


def _merged(parts: list[HostArray], order: HostArray) -> HostArray:
    """Concatenate and reorder, letting go of each part as soon as it is copied."""
    whole, places = np.empty((len(order), *parts[0].shape[1:]), parts[0].dtype), np.argsort(order)
    end = len(order)
    while parts:
        part = parts.pop()
        whole[places[end - len(part) : end]], end = part, end - len(part)
    return whole


def joined(parts: list[Sightings]) -> Sightings:
    """Put sightings together, in the order of their faces. The list is emptied."""
    order = np.argsort(np.concatenate([part.faces.photos for part in parts]))
    faces = [[getattr(part.faces, field.name) for part in parts] for field in fields(Faces)]
    described = {
        look: [[getattr(part.described[look], field.name) for part in parts] for field in fields(Described)]
        for look in parts[0].described
    }
    scenes = [part.scenes for part in parts]
    parts.clear()
    return Sightings(
        Faces(*(_merged(own, order) for own in faces)),
        {look: Described(*(_merged(own, order) for own in columns)) for look, columns in described.items()},
        _merged(scenes, order),
    )


def _describe(look: Look, pyramid: Pyramid, faces: Faces, rng: np.random.Generator) -> Described:
    xp, descriptor = namespace(pyramid.pixels), look.descriptor
    windows = moved(faces.windows, np.array([[*look.shift, 0, 0]], np.float32))
    windows = look.jitter.apply(windows, rng) if look.jitter else windows
    flipped = look_left(turned(faces.rotations, -windows[:, 3]), rng) & look.one_sided
    descriptors = np.empty((len(windows), np.prod(descriptor.grid)), np.float32)
    for step, rows in ((1, ~flipped), (-1, flipped)):

        def each(patches: Array, step: int = step) -> Array:
            return descriptor.describe(patches[:, :, ::step])

        photos, own = xp.asarray(faces.photos[rows]), xp.asarray(windows[rows])
        descriptors[rows] = to_host(descriptor.over_windows(each, pyramid, photos, own))
    return Described(descriptors, windows[:, 3], flipped)


def _scenes(pyramid: Pyramid, faces: Faces, boxes: HostArray | None) -> tuple[HostArray, Faces]:
    """Cut an upright scene around each face. Where the aligner has strayed from a box, the box is right."""
    xp, windows = namespace(pyramid.pixels), faces.windows
    if boxes is not None:
        given = from_boxes(boxes).astype(np.float32)
        away = np.column_stack(
            [to_frame(given, windows[:, None, :2])[:, 0], np.log(windows[:, 2] / given[:, 2])]
        )
        windows = np.where(np.abs(away).max(axis=1, keepdims=True) < _NEAR_BOX, windows, given)
    frames = (windows * [1, 1, _SCENE_PX / _WINDOW_PX, 0]).astype(np.float32)
    patches = to_host(crop(pyramid, xp.asarray(faces.photos), xp.asarray(frames), _SCENE_PX, 2, gamma=1))
    inner = (windows * [0, 0, 0, 1] + [_SCENE_PX / 2, _SCENE_PX / 2, _WINDOW_PX, 0]).astype(np.float32)
    eyes = (to_frame(frames, faces.eyes) + 0.5) * _SCENE_PX
    return (patches * 255).round().astype(np.uint8), replace(faces, windows=inner, eyes=eyes)


def sight(
    model: Model,
    pictures: Sequence[Picture],
    numbers: Sequence[Sequence[int]],
    settings: Settings,
    looks: Sequence[Look],
    scenes: bool,
    noses: Mapping[int, Sequence[float]],
) -> Iterator[Sightings]:
    """Align each picture's boxes, or its best face. `numbers` has theirs, for each picture.

    `noses` has the labelled nose of each number, for looks that need depth.
    """
    for indices in split_into_trips(enumerate(pictures), model.device):
        trip = [pictures[index] for index in indices]
        pyramid, found = model.find(trip, replace(settings, max_faces=1))
        faces = found.on_host()
        boxes = [picture.boxes / picture.reduction for picture in trip if picture.boxes is not None]
        own = np.concatenate([numbers[index] for index in indices]).astype(np.int64)
        rng, own, placed = np.random.default_rng(own[0]), own if boxes else own[faces.photos], {}
        if with_depth := [look for look in looks if isinstance(look, NoseLook)]:
            pyramid, labelled = Frames.of(pyramid, trip), np.reshape([noses[n] for n in own], (-1, 3))
            placed = nose_windows(with_depth, pyramid, found, labelled, rng)
        described = {}
        for look in looks:
            windows, usable = placed.get(look, (faces.windows, np.ones(len(own), bool)))
            described[look] = _describe(look, pyramid, replace(faces, windows=windows), rng)
            described[look].descriptors[~usable] = np.nan
        images = np.zeros((len(faces.photos), 0, 0), np.uint8)
        if scenes:
            images, faces = _scenes(pyramid, faces, np.concatenate(boxes) if boxes else None)
        yield Sightings(replace(faces, photos=own), described, images)
