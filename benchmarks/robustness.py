"""The model card: how results hold up by pose, size, crop and group, and the passport check."""

from itertools import pairwise

import cv2
import numpy as np

import hogpose
from benchmarks.accuracy import search
from benchmarks.datasets import Aflw2000, read_held_out, read_pointing
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, EYES, stacked


def _angles(model, photos, boxes):
    return stacked(model.annotate(photos, boxes), ANGLES)


def _found(model, photos, boxes):
    return np.isin(np.arange(len(photos)), search(model, photos, boxes)[0])


def _by_yaw(model, aflw):
    errors, found = (
        aflw.errors(_angles(model, aflw.photos, aflw.boxes)),
        _found(model, aflw.photos, aflw.boxes),
    )
    yaws = np.abs(aflw.own_order(aflw.angles)[:, 0])
    for low, high in pairwise((0, 15, 30, 45, 60, 75, 99)):
        own = (yaws >= low) & (yaws < high)
        yield f"yaw {low}–{high}°: found, %", 100 * found[own].mean()
        yield f"yaw {low}–{high}°: error, °", errors[own].mean()


def _by_size(model, aflw):
    for height in (40, 60, 100):
        # A box around the landmarks starts at the brows, and is about four fifths of the face's height.
        scales = height * 0.8 / aflw.boxes[:, 3]
        photos = [
            cv2.resize(p, None, fx=s, fy=s, interpolation=cv2.INTER_AREA)
            for p, s in zip(aflw.photos, scales, strict=True)
        ]
        boxes = aflw.boxes * scales[:, None]
        yield f"faces {height} px high: found, %", 100 * _found(model, photos, boxes).mean()
        yield f"faces {height} px high: error, °", aflw.errors(_angles(model, photos, boxes)).mean()


def _by_crop(model, aflw):
    plain, sizes = _angles(model, aflw.photos, aflw.boxes), aflw.boxes[:, [2, 3, 2, 3]]
    changes = {
        "moved": ([0.15, 0, 0, 0], [-0.15, 0, 0, 0], [0, 0.15, 0, 0], [0, -0.15, 0, 0]),
        "scaled": ([-0.075, -0.075, 0.15, 0.15], [0.075, 0.075, -0.15, -0.15]),
    }
    for name, steps in changes.items():
        gaps = [angle_errors(_angles(model, aflw.photos, aflw.boxes + sizes * step), plain) for step in steps]
        yield f"box {name} by 15%: change, °", np.mean(gaps)
    flipped = aflw.boxes * [-1, 1, 1, 1]
    flipped[:, 0] += [photo.shape[1] for photo in aflw.photos] - aflw.boxes[:, 2]
    mirrored = _angles(model, [photo[:, ::-1] for photo in aflw.photos], flipped)
    yield "mirrored photo: change, °", angle_errors(mirrored * [-1, 1, -1], plain).mean()


def _by_framing(model, aflw):
    near = [(aflw.photos[i], aflw.boxes[i]) for i in np.flatnonzero(aflw.near_frontal)]

    def rolled(photo, box, degrees):
        return cv2.warpAffine(
            photo, cv2.getRotationMatrix2D(box[:2] + box[2:] / 2, degrees, 1), photo.shape[::-1]
        ), box

    def framed(photo, box, left, top, right, bottom):
        x0, y0, x1, y1 = (
            (np.tile(box[:2], 2) + np.tile(box[2:], 2) * [left, top, right, bottom]).clip(0).astype(int)
        )
        return photo[y0:y1, x0:x1], box - [x0, y0, 0, 0]

    cases = {
        "photo turned by 30°": lambda photo, box, odd: rolled(photo, box, 30 if odd else -30),
        "photo turned by 45°": lambda photo, box, odd: rolled(photo, box, 45 if odd else -45),
        "a quarter cut off": lambda photo, box, odd: framed(
            photo, box, *((0.25, -9, 9, 9) if odd else (-9, -9, 9, 0.75))
        ),
        "filling the frame": lambda photo, box, odd: framed(photo, box, 0, -0.1 * odd, 1, 1),
    }
    for name, change in cases.items():
        photos, boxes = zip(*(change(*face, index % 2) for index, face in enumerate(near)), strict=True)
        yield f"{name}: found, %", 100 * _found(model, photos, boxes).mean()


def _by_group(model, crops):
    points = np.array([row["landmarks"] for row in crops]).reshape(-1, 68, 3)[..., :2]
    boxes, photos = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]), [row["pixels"] for row in crops]
    found, faces = _found(model, photos, boxes), model.annotate(photos, boxes)
    errors = angle_errors(stacked(faces, ANGLES), np.array([[row[name] for name in ANGLES] for row in crops]))
    for row in crops:
        row["years"] = "under 10" if row["age"] in ("0-2", "3-9") else "10 and over"
    for key in ("race", "gender", "years"):
        labels = np.array([row[key] for row in crops])
        for group in np.unique(labels):
            name = f"{group} ({(labels == group).sum()})"
            yield f"{name}: found, %", 100 * found[labels == group].mean()
            yield f"{name}: gap to the label, °", errors[labels == group].mean()
    eyes = np.stack([points[:, 42:48].mean(axis=1), points[:, 36:42].mean(axis=1)], axis=1)
    misses = np.linalg.norm(stacked(faces, EYES).reshape(-1, 2, 2) - eyes, axis=2).mean(axis=1)
    yield (
        "eyes: gap to the label, % of their distance",
        100 * np.median(misses / np.linalg.norm(eyes[:, 0] - eyes[:, 1], axis=1)),
    )


def _passport(model, data, portraits):
    sets = {
        "Pointing'04 straight on": read_pointing(data, "*/*[0-9]+0+0.jpg")[0],
        "Pointing'04 at 45° of yaw": read_pointing(data, "Person*/*+0[+-]45.jpg")[0],
        "held-out official portraits": [row["pixels"] for row in portraits],
    }
    for name, photos in sets.items():
        verdicts = model.annotate(photos, max_faces=1)["frontal"]
        for verdict in ("pass", "fail"):
            yield f"{name} ({len(photos)}): {verdict}, %", 100 * (verdicts == verdict).sum() / len(photos)


def figures(options):
    model, aflw = hogpose.load(options.model, "cpu"), Aflw2000.read(options.data)
    for part in (_by_yaw, _by_size, _by_crop, _by_framing):
        yield from part(model, aflw)
    portraits, crops = read_held_out(options.data)
    yield from _by_group(model, crops)
    yield from _passport(model, options.data, portraits)
