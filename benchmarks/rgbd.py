"""The `rgbd` model on rendered people whom it has not seen, on Biwi's three frames, and against the clock."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import zarr
from threadpoolctl import threadpool_limits

import hogpose
import hogpose_jobs
from benchmarks.commands import watched
from benchmarks.timing import seconds
from hogpose.geometry.rotations import from_angles, to_angles, turned
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, stacked
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.inputs.depths import read_depth
from hogpose_jobs.inputs.photos import read_photo

TEST_FRAMES, TIMED_FRAMES, FILES = 2000, 200, 1000


def real_frames(data):
    """Return the images, the depths, their calibration and the labelled angles."""
    dataset = read_dataset(data / "evaluation/biwi", depth=True)
    images = [read_photo(Path(own.source)).pixels for own in dataset.inputs]
    depths = [read_depth(own.depth[0]) for own in dataset.inputs]
    return images, depths, hogpose.Calibration.of(dataset.inputs[0].depth[2]), dataset.labels.angles


def rolled_errors(model, data, degrees):
    """Return each angle's error in each real frame, as if both cameras had been turned about their axes."""
    images, depths, rig, angles = real_frames(data)

    def rolled(image, lens, flags):
        return cv2.warpAffine(
            image, cv2.getRotationMatrix2D((lens.cx, lens.cy), degrees, 1), image.shape[::-1], flags=flags
        )

    turn = from_angles(np.array([0.0, 0, -degrees]))
    faces = model.annotate(
        [rolled(own, rig.colour, cv2.INTER_LINEAR) for own in images],
        depth=[rolled(own, rig.depth, cv2.INTER_NEAREST) for own in depths],
        calibration=replace(
            rig, rotation=turn @ np.reshape(rig.rotation, (3, 3)) @ turn.T, translation=turn @ rig.translation
        ),
    )
    assert faces["image"].tolist() == list(range(len(images))), "one face in each frame"
    return angle_errors(
        stacked(faces, ANGLES), to_angles(turned(from_angles(angles), np.radians(np.array(degrees))))
    )


def _speed(model, data, store):
    group, (images, depths, rig, _) = zarr.open(store), real_frames(data)
    grey, deep, rigs = (group[name][:TIMED_FRAMES] for name in ("images", "depths", "calibrations"))
    rigs, repeats = list(map(hogpose.Calibration.of, rigs)), TIMED_FRAMES // len(images)
    with threadpool_limits(1):
        rooms, real, alone = seconds(
            lambda: model.annotate(grey, depth=deep, calibration=rigs),
            lambda: model.annotate(images * repeats, depth=depths * repeats, calibration=rig),
            lambda: [
                model.annotate(images[0], depth=depths[0], calibration=rig) for _ in range(TIMED_FRAMES)
            ],
            repeats=3,
        )
    yield "rendered rooms, decoded, frames a second", TIMED_FRAMES / rooms
    yield "Biwi, decoded, frames a second", repeats * len(images) / real
    yield "Biwi, decoded, one at a time, frames a second", TIMED_FRAMES / alone
    with tempfile.TemporaryDirectory() as name:
        source = data / "evaluation/biwi/hpdb/01"
        for path in source.glob("*.cal"):
            Path(name, path.name).symlink_to(path.resolve())
        for number in range(FILES):
            for suffix in ("rgb.png", "depth.bin"):
                Path(name, f"{number}_{suffix}").symlink_to(
                    source.resolve() / f"frame_0000{4 + number % 3}_{suffix}"
                )
        command = ("annotate", name, "-o", f"{name}/faces.csv", "--model", "rgbd", "--device", "cpu")
        took, _, _ = watched("-m", "hogpose_jobs", *command, cores=1)
    yield f"{FILES:,} of Biwi's files to a table, start to exit, frames a second", FILES / took


def figures(options):
    model, store = hogpose.load("rgbd", "cpu"), options.store.with_name("frames-test.zarr")
    if not store.exists():
        scenery = options.data / "evaluation/no_faces"
        hogpose_jobs.render(
            options.data / "open", store, TEST_FRAMES, 2, depth=True, held_out=True, backgrounds=scenery
        )
    found = hogpose_jobs.evaluate(store, model="rgbd", device="cpu")
    yield "rendered: localised, %", 100 * found["localisation"]["localised"]
    yield "rendered: nose error, mm", found["localisation"]["nose_error_mm"]
    yield "rendered: false alarms a frame", found["detection"]["false_alarms"] / found["faces"]
    yield from ((f"rendered: {name}, °", found["found"][name]["mean"]) for name in ANGLES)
    yield "rendered: mean error of `default`, °", hogpose_jobs.evaluate(store, device="cpu")["found"]["mean"]
    for degrees in (0, 15, -15):
        errors = rolled_errors(model, options.data, degrees).mean(axis=0)
        yield from (
            (f"Biwi rolled by {degrees}°: {name}, °", own) for name, own in zip(ANGLES, errors, strict=True)
        )
    yield from _speed(model, options.data, store)
