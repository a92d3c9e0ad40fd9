"""Detection and pose on the evaluation sets, at default settings."""

import numpy as np

import hogpose
from benchmarks.datasets import Aflw2000, read_no_faces, read_wider
from hogpose.metrics import MATCH, angle_errors, box_overlaps
from hogpose.models.model import ANGLES, BOX, stacked


def search(model, images, labelled_boxes, **settings):
    """Return the images in which the labelled face is found, and its angles in each."""
    faces = model.annotate(images, **settings)
    boxes, photos, rows = stacked(faces, BOX), [], []
    for photo, labelled in enumerate(labelled_boxes):
        own = np.flatnonzero(faces["image"] == photo)
        overlaps = box_overlaps(boxes[own], labelled[None])[:, 0]
        if overlaps.max(initial=0) >= MATCH:
            photos.append(photo)
            rows.append(own[overlaps.argmax()])
    return np.array(photos, int), stacked(faces, ANGLES)[rows]


def _found_in_aflw(model, aflw, **settings):
    photos, angles = search(model, aflw.photos, aflw.boxes, **settings)
    errors = aflw.errors(angles, photos)
    return {
        "AFLW2000 found, %": 100 * len(photos) / len(aflw.photos),
        "AFLW2000 error of those, °": errors.mean(),
    }


def _given_aflw_boxes(model, aflw):
    faces = model.annotate(aflw.photos, aflw.boxes)
    errors = aflw.errors(stacked(faces, ANGLES))
    surest = np.argsort(faces["expected_error"])[: len(errors) * 4 // 5]
    return {
        "given boxes: error, °": errors.mean(),
        **{f"given boxes: {name}, °": errors[:, i].mean() for i, name in enumerate(ANGLES)},
        "given boxes: near frontal, °": errors[aflw.near_frontal].mean(),
        "given boxes: error in our Euler order, °": angle_errors(stacked(faces, ANGLES), aflw.angles).mean(),
        "given boxes: expected error, °": faces["expected_error"].mean(),
        "given boxes: surest four fifths, °": errors[surest].mean(),
    }


def _wider(model, photos, **settings):
    found, on_a_face = [], []
    for photo, labelled, counted in photos:
        matches = box_overlaps(stacked(model.annotate(photo, **settings), BOX), labelled) >= MATCH
        found += matches.any(axis=0)[counted].tolist()
        on_a_face += matches.any(axis=1).tolist()
    return {"WIDER found, %": 100 * np.mean(found), "WIDER boxes on a face, %": 100 * np.mean(on_a_face)}


def measure(model, data):
    aflw, empty = Aflw2000.read(data), read_no_faces(data)
    return {
        **_found_in_aflw(model, aflw),
        "false alarms a photo without faces": len(model.annotate(empty)["face"]) / len(empty),
        **_wider(model, read_wider(data)),
        **_given_aflw_boxes(model, aflw),
    }


def figures(options):
    return measure(hogpose.load(options.model, "cpu"), options.data).items()
