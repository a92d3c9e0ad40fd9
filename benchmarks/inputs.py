"""Folders of photos of a given size or kind, made from those at hand."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.datasets import Aflw2000
from hogpose_jobs.inputs.folders import find_photos

QUALITY = 90


@dataclass(frozen=True)
class Photos:
    """With a box and angles for each if they are labelled."""

    name: str
    paths: list[Path]
    boxes: np.ndarray | None = None
    angles: np.ndarray | None = None


def _rgb(path):
    return Image.open(path).convert("RGB")


def in_scenes(photos, scenes, folder):
    """Lay each 450×450 photo on a 640×480 scene without faces."""
    folder.mkdir()
    corner, paths = (95, 15), [folder / path.name for path in photos.paths]
    for path, source, scene in zip(paths, photos.paths, cycle(scenes), strict=False):
        frame = ImageOps.fit(_rgb(scene), (640, 480))
        frame.paste(_rgb(source), corner)
        frame.save(path, quality=QUALITY)
    return Photos("640×480", paths, photos.boxes + np.array([*corner, 0, 0]), photos.angles)


def photo_sets(options, folder):
    """Return a user's own photos, or else AFLW2000 as it is and in larger scenes."""
    if options.own_photos:
        return [Photos(options.photos.name, list(find_photos(options.photos)))]
    aflw = Aflw2000.read(options.data)
    small = Photos("450×450", aflw.paths, aflw.boxes, aflw.angles)
    return [
        small,
        in_scenes(small, list(find_photos(options.data / "evaluation/no_faces")), folder / "scenes"),
    ]


def mosaic(paths, size, across, path):
    """Save a photo of this size that has so many others across it."""
    whole, side, sources = Image.new("RGB", size), -(-size[0] // across), cycle(paths)
    for top in range(0, size[1], side):
        for left in range(0, size[0], side):
            whole.paste(ImageOps.fit(_rgb(next(sources)), (side, side)), (left, top))
    # A camera's noise, without which an enlarged photo would be far easier to decode than a real one.
    noise = np.random.default_rng(0).integers(-4, 5, (*size[::-1], 1), np.int16)
    Image.fromarray((np.asarray(whole) + noise).clip(0, 255).astype(np.uint8)).save(path, quality=QUALITY)
    return path
