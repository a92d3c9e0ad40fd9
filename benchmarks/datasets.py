"""The evaluation sets, with their labels in the project's conventions."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from hogpose.learning.examples import HELD_OUT_EVERY
from hogpose.metrics import angle_errors
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.inputs.photos import read_photo


@dataclass(frozen=True)
class Aflw2000:
    """The photos within ±99° on every angle, as is usual for this set."""

    paths: list[Path]
    photos: list[np.ndarray]
    boxes: np.ndarray
    """Around the 68 landmarks."""
    angles: np.ndarray
    own_order: object
    """From our angles to the set's own, in which its errors are usually taken."""

    @classmethod
    def read(cls, data):
        dataset = read_dataset(data / "evaluation/AFLW2000")
        paths = [Path(own.source) for own in dataset.inputs]
        photos = [read_photo(path).pixels for path in paths]
        return cls(paths, photos, dataset.boxes, dataset.labels.angles, dataset.layout.own_order)

    @property
    def near_frontal(self):
        return (np.abs(self.own_order(self.angles)[:, :2]) <= [45, 30]).all(axis=1)

    def errors(self, angles, photos=slice(None)):
        return angle_errors(self.own_order(angles), self.own_order(self.angles[photos]))


def read_no_faces(data):
    return [read_photo(path).pixels for path in sorted((data / "evaluation/no_faces").glob("*.jpg"))]


def read_wider(data):
    """Return each photo, its labelled boxes, and which of those are large enough to count."""
    folder = data / "evaluation/wider"
    coco = json.loads((folder / "faces.json").read_text(encoding="utf-8"))
    photos = []
    for image in coco["images"]:
        faces = [face for face in coco["annotations"] if face["image_id"] == image["id"]]
        boxes = np.array([face["bbox"] for face in faces], float).reshape(-1, 4)
        counted = np.array([not face["iscrowd"] for face in faces], bool)
        photos.append((read_photo(folder / image["file_name"]).pixels, boxes, counted))
    return photos


def read_pointing(data, pattern):
    """Return the Pointing'04 photos whose paths match, and the yaw and pitch that were asked for."""
    paths = sorted((data / "evaluation/Pointing04").glob(pattern))
    tilts_and_pans = np.array([re.findall(r"[+-]\d+", path.name) for path in paths], float)
    return [read_photo(path).pixels for path in paths], -tilts_and_pans[:, ::-1]


def read_held_out(data):
    """Return the portraits and the FairFace crops that training leaves out, as rows with `pixels` added."""
    portraits, crops = (
        pq.read_table(data / "open" / name).to_pylist() for name in ("portraits.parquet", "faces")
    )
    rows = (portraits + crops)[::HELD_OUT_EVERY]
    rows = [row | {"pixels": np.asarray(Image.open(io.BytesIO(row["jpeg"])))} for row in rows]
    return [row for row in rows if "race" not in row], [row for row in rows if "race" in row]
