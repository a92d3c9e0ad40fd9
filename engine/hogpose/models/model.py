"""A model: the way from grey photos to a table of faces."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, TypeAlias

import numpy as np

from hogpose.detection import tiles as tiling
from hogpose.detection.alignment import Faces
from hogpose.detection.detector import Detector
from hogpose.detection.tiles import Tile
from hogpose.estimation import Estimator
from hogpose.frontal import classified, verdicts
from hogpose.geometry.cameras import Calibration
from hogpose.geometry.rotations import to_angles
from hogpose.geometry.windows import FACE_HEIGHT, from_boxes, to_boxes
from hogpose.images import Picture, pictures
from hogpose.models.trips import split_into_trips
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.spotting import Spotter
from hogpose.settings import CROP_FACE, SMALLEST_FACE, Settings
from hogpose_kernels.devices import Array, HostArray, device_of, namespace, to_host
from hogpose_kernels.pyramid import Pyramid, build_pyramid

Table: TypeAlias = dict[str, HostArray]
Spread: TypeAlias = Callable[[list[Tile]], list[HostArray]]

BOX = ("x", "y", "w", "h")
EYES = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
ANGLES = ("yaw", "pitch", "roll")
NOSE = ("nose_x_mm", "nose_y_mm", "nose_z_mm")
MEASURES = (*BOX, "score", *EYES, *ANGLES, "expected_error")

# Within the model a face is one row of numbers: its measures, these, and perhaps its descriptor.
_ROW = (*MEASURES, "window_x", "window_y", "side", "turn", "logit", "frontal_score", *NOSE)
_WINDOW, _DESCRIPTOR = slice(_ROW.index("window_x"), _ROW.index("logit")), slice(len(_ROW), None)
_LOGIT, _FRONTAL_SCORE = _ROW.index("logit"), _ROW.index("frontal_score")
_LENGTHS = np.flatnonzero(np.isin(_ROW, (*BOX, *EYES, "window_x", "window_y", "side")))
_XS = np.flatnonzero([name.rpartition("_")[2] == "x" for name in _ROW])

_SIZE_TOLERANCE = 0.8
"""A face is kept down to this share of the smallest wanted, since heights are estimates."""


def stacked(table: Table, names: Sequence[str]) -> HostArray:
    """Return some columns of a table side by side."""
    return np.column_stack([table[name] for name in names])


@dataclass(frozen=True)
class Model:
    detector: Detector
    estimator: Estimator
    provenance: Mapping[str, Any]
    """How it was made: the method, the data and the settings."""
    spotter: Spotter | None = None
    """With one, the model needs depth. It proposes in place of the detector's filters."""

    def __repr__(self) -> str:
        return f"<hogpose.Model {self.provenance.get('estimator', {}).get('method', '')} on {self.device}>"

    @property
    def needs_depth(self) -> bool:
        return self.spotter is not None

    @property
    def device(self) -> str:
        return device_of(self.estimator.error_weights)

    def annotate(
        self,
        images: Array | Iterable[Array],
        boxes: Array | None = None,
        *,
        depth: Array | Iterable[Array] | None = None,
        calibration: Calibration | Iterable[Calibration] | None = None,
        **settings: Any,
    ) -> Table:
        """Find the faces in images and measure their poses.

        Parameters
        ----------
        images : a uint8 image, grey (h, w) or RGB (h, w, 3), or a stack or list of them; NumPy, CuPy
            or PyTorch, whose channels may come first
        boxes : x y w h. For one image, a box or a list of boxes; for several, one such entry for each, or
            None to search that image. A given box always gets a pose, and comes back unchanged.
        depth, calibration : for an RGB-D model. A depth image for each image, and one calibration or one
        each.
        **settings : the fields of `Settings`

        Returns
        -------
        Columns of NumPy arrays with a row for each face: `image` (its index), `face`, the box, `score`,
        the eyes, the angles, `expected_error` and `frontal`, and from an RGB-D model the nose. Found faces
        come best first, and given boxes in their own order.
        """
        return self.measure(pictures(images, boxes, depth, calibration), Settings(**settings))

    def measure(
        self,
        batch: Sequence[Picture],
        settings: Settings,
        describe: bool = False,
        spread: Spread | None = None,
    ) -> Table:
        """Do the work of `annotate`, on pictures that are already grey and checked.

        With `describe`, the column `descriptor` has the estimator's descriptor of each aligned face.
        `spread` maps `measure_tile` over a large picture's tiles, perhaps on other workers.
        """
        spans = {
            index: tiling.SPAN
            for index, picture in enumerate(batch)
            if not self.spotter and tiling.is_large(picture, _smallest_face(picture, settings))
        }
        image, rows = self._rows(batch, spans, settings, describe, spread)
        table = {"image": image, "face": np.arange(len(image)) - np.searchsorted(image, image)}
        table.update(zip(MEASURES, rows[:, : len(MEASURES)].T.copy(), strict=True))
        if self.spotter:
            table.update({name: rows[:, _ROW.index(name)].copy() for name in NOSE})
        table["frontal"] = verdicts(stacked(table, ANGLES), table["expected_error"], settings.frontal_limits)
        if self.estimator.classifier:
            scores = table["frontal_score"] = rows[:, _FRONTAL_SCORE]
            table["frontal"] = classified(
                scores, table["roll"], table["expected_error"], settings.frontal_limits
            )
        for name, known in zip(
            (*ANGLES, "expected_error"), (*self.estimator.known, any(self.estimator.known)), strict=True
        ):
            if not known:
                table[name][:] = np.nan
        if describe:
            table["descriptor"] = rows[:, _DESCRIPTOR].astype(np.float32)
        return table

    def measure_tile(self, tile: Tile, settings: Settings, describe: bool) -> HostArray:
        """Return the rows of the faces that a tile owns, in the whole photo's pixels."""
        own = replace(settings, min_face=tile.smallest_face, max_faces=None)
        _, rows = self._rows([tile.picture], {}, own, describe, None)
        rows[:, _XS] += tile.origin[0]
        rows[:, _XS + 1] += tile.origin[1]
        return rows[tile.owns(rows[:, _WINDOW])]

    def _rows(
        self,
        batch: Sequence[Picture],
        spans: dict[int, float],
        settings: Settings,
        describe: bool,
        spread: Spread | None,
    ) -> tuple[HostArray, HostArray]:
        """Return each face's picture and row. `spans` has the size of tile for the pictures that need them.

        A trip that does not fit in memory is halved, and a single picture that does not is tiled.
        """
        width = _DESCRIPTOR.start + describe * prod(self.estimator.descriptor.grid)
        owners, rows = [np.zeros(0, np.int64)], [np.zeros((0, width))]
        whole = ((index, picture) for index, picture in enumerate(batch) if index not in spans)
        trips = list(split_into_trips(whole, self.device))
        while trips:
            indices = trips.pop()
            try:
                photos, measures = self._measure_trip([batch[index] for index in indices], settings, describe)
            except MemoryError:
                if len(indices) > 1:
                    trips += indices[::2], indices[1::2]
                elif not self.spotter and (face := _smallest_face(picture := batch[indices[0]], settings)):
                    spans[indices[0]] = max(picture.pixels.shape) * picture.reduction / face / 3
                else:
                    raise
            else:
                owners.append(np.array(indices)[photos])
                rows.append(measures)
        for index, span in spans.items():
            rows.append(self._in_tiles(batch[index], span, settings, describe, spread))
            owners.append(np.full(len(rows[-1]), index))
        order = np.argsort(np.concatenate(owners), kind="stable")
        return np.concatenate(owners)[order], np.concatenate(rows)[order]

    def _in_tiles(
        self, picture: Picture, span: float, settings: Settings, describe: bool, spread: Spread | None
    ) -> HostArray:
        tiles = list(tiling.tiles(picture, _smallest_face(picture, settings), span))
        if tiles[0].picture.pixels.size == picture.pixels.size:
            raise MemoryError(f"no room for a tile of {picture.pixels.shape} pixels")
        rows = np.concatenate(
            spread(tiles) if spread else [self.measure_tile(own, settings, describe) for own in tiles]
        )
        return rows[tiling.distinct(rows[:, _WINDOW], rows[:, _LOGIT], settings.max_faces)]

    def _measure_trip(
        self, trip: list[Picture], settings: Settings, describe: bool
    ) -> tuple[HostArray, HostArray]:
        """One trip to the device and back."""
        pyramid, faces = self.find(trip, settings)
        photos = to_host(faces.photos)
        rows = to_host(self._measures(pyramid, faces, describe)).astype(np.float64)
        rows[:, _LENGTHS] *= np.array([picture.reduction for picture in trip])[photos, None]
        if given := [picture.boxes for picture in trip if picture.boxes is not None]:
            rows[:, : len(BOX)] = np.concatenate(given)
        return photos, rows

    def find(self, trip: list[Picture], settings: Settings) -> tuple[Pyramid, Faces]:
        """Return the aligned faces, in the decoded pixels. Either all of the pictures have boxes, or none."""
        pixels = [to_host(picture.pixels) if self.device == "cpu" else picture.pixels for picture in trip]
        pyramid = build_pyramid(pixels, self.device)
        pyramid = Frames.of(pyramid, trip) if self.spotter else pyramid
        reductions = np.array([picture.reduction for picture in trip])
        if given := [picture.boxes for picture in trip if picture.boxes is not None]:
            photos = np.repeat(np.arange(len(trip)), [len(own) for own in given])
            boxes = np.concatenate(given) / reductions[photos, None]
            return pyramid, self._in_boxes(pyramid, photos, boxes, None, settings)
        if settings.crops:
            frames = np.pad(pyramid.shapes[:, ::-1], ((0, 0), (2, 0)))
            smallest = np.maximum(pyramid.shapes.min(axis=1) * CROP_FACE, SMALLEST_FACE)
            return pyramid, self._in_boxes(pyramid, np.arange(len(trip)), frames, smallest, settings)
        smallest = np.array([_smallest_face(picture, settings) for picture in trip]) / reductions
        return pyramid, self._search(pyramid, smallest, settings)

    def _in_boxes(
        self,
        pyramid: Pyramid,
        photos: HostArray,
        boxes: HostArray,
        smallest: HostArray | None,
        settings: Settings,
    ) -> Faces:
        xp = namespace(pyramid.pixels)
        windows = xp.asarray(from_boxes(boxes).astype(np.float32))
        if settings.align:
            return self.detector.settle(pyramid, xp.asarray(photos), windows, smallest)
        return self.detector.inspect(pyramid, xp.asarray(photos), windows)

    def _search(self, pyramid: Pyramid, smallest: HostArray, settings: Settings) -> Faces:
        xp = namespace(pyramid.pixels)
        with np.errstate(divide="ignore"):
            least_logit = float(np.log(settings.min_score) - np.log1p(-settings.min_score))
        if self.spotter and isinstance(pyramid, Frames):
            faces = self.spotter.detect(self.detector, pyramid, smallest, least_logit)
        else:
            faces = self.detector.detect(pyramid, smallest, least_logit)
        least_sides = xp.asarray(smallest * _SIZE_TOLERANCE / FACE_HEIGHT)
        faces = faces[xp.flatnonzero(faces.windows[:, 2] >= least_sides[faces.photos])]
        if settings.max_faces is not None:
            ranks = xp.arange(len(faces.photos)) - xp.searchsorted(faces.photos, faces.photos)
            faces = faces[xp.flatnonzero(ranks < settings.max_faces)]
        return faces

    def _measures(self, pyramid: Pyramid, faces: Faces, describe: bool) -> Array:
        xp = namespace(pyramid.pixels)
        classifier, framed, noses = (
            self.estimator.classifier,
            faces,
            xp.zeros((len(faces.photos), 3), np.float32),
        )
        if self.spotter and isinstance(pyramid, Frames):
            framed, rotations, errors, noses = self.spotter.measure(self.estimator, pyramid, faces)
        else:
            rotations = self.estimator.rotations(pyramid, faces)
            errors = self.estimator.expected_errors(faces, rotations)
        columns = [
            to_boxes(faces.windows, rotations),
            0.5 + 0.5 * xp.tanh(faces.logits[:, None] / 2),
            faces.eyes.reshape(len(rotations), 4),
            to_angles(rotations),
            errors[:, None],
            faces.windows,
            faces.logits[:, None],
            (classifier.scores(pyramid, faces) if classifier else xp.zeros_like(faces.logits))[:, None],
            noses,
        ]
        if describe:
            descriptor = self.estimator.descriptor
            columns.append(
                descriptor.over_windows(descriptor.describe, pyramid, faces.photos, framed.windows)
            )
        return xp.concatenate(columns, axis=1)


def _smallest_face(picture: Picture, settings: Settings) -> float:
    """Return the height to search for, or zero if the picture is not searched."""
    if picture.boxes is not None or settings.crops:
        return 0
    height, width = picture.pixels.shape
    return settings.smallest_face(width * picture.reduction, height * picture.reduction)
