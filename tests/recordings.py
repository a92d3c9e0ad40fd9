"""Colour and depth of a mask made from the demo photo, and the files that such frames are kept in."""

import struct
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

import hogpose
from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import NOSE_MM
from hogpose.rendering import rooms
from hogpose.rendering.patterns import clutter
from hogpose.rendering.scans import aligned_scan
from hogpose_jobs.training.scans import read_scan
from tests.jobs.scans import relief, write_scan

FLIP = np.diag([1.0, -1, -1])


class Masks:
    """Stands in for the renderer of people, which needs the data folder."""

    def __init__(self, portrait):
        with TemporaryDirectory() as folder:
            write_scan(Path(folder, "scan.glb"), *relief(portrait))
            sitter, _ = aligned_scan(read_scan(Path(folder, "scan.glb")), hogpose.load(device="cpu"))
        points = sitter.surfaces[0].vertices
        self._sitter = replace(sitter, nose=points[points[:, 2].argmax()])

    def sitter(self, *arguments):
        return self._sitter

    def tone(self, subject):
        return 130

    def frames(self, count, length, spread=(14, 10, 8), shape=rooms.CLOSE_FRAME):
        usual, rooms._POSE_SPREAD = rooms._POSE_SPREAD, spread
        try:
            shoot, backgrounds = (
                rooms.Shoot(0, shape, length),
                clutter(np.random.default_rng(0), 3),
            )
            return rooms.frames(self, np.arange(1, count + 1), range(count), shoot, backgrounds)
        finally:
            rooms._POSE_SPREAD = usual


def run_lengths(depth):
    values, data = depth.ravel(), [struct.pack("<ii", *depth.shape[::-1])]
    edges = np.flatnonzero(np.diff(values > 0, prepend=False, append=False)).reshape(-1, 2).tolist()
    done = 0
    for start, end in edges + [[len(values)] * 2] * (not values[-1]):
        data += struct.pack("<ii", start - done, end - start), values[start:end].astype("<i2").tobytes()
        done = end
    return b"".join(data)


def write_cal(path, lens, rotation, translation, shape):
    rows = [(lens.fx, 0, lens.cx), (0, lens.fy, lens.cy), (0, 0, 1), lens.distortion[:4]]
    rows += [*np.reshape(rotation, (3, 3)), translation, shape[::-1]]
    path.write_text("\n".join(" ".join(map(str, row)) for row in rows))


def write_biwi(root, frames, sequences, binary=False):
    """Write the frames in Biwi's layout, with each sequence in the folder of that name."""
    for row, sequence in enumerate(frames.sequences):
        folder, rig = (
            Path(root, "hpdb", sequences[sequence]),
            hogpose.Calibration.of(frames.calibrations[row]),
        )
        folder.mkdir(parents=True, exist_ok=True)
        write_cal(folder / "rgb.cal", rig.colour, rig.rotation, rig.translation, frames.images.shape[1:])
        write_cal(folder / "depth.cal", rig.depth, np.eye(3), np.zeros(3), frames.depths.shape[1:])
        Image.fromarray(frames.images[row]).save(folder / f"frame_{row:05}_rgb.png", compress_level=1)
        (folder / f"frame_{row:05}_depth.bin").write_bytes(run_lengths(frames.depths[row]))
        nose, to_depth = frames.noses[row], np.reshape(rig.rotation, (3, 3)).T
        in_colour = from_angles(hogpose.to_camera_axes(frames.angles[row], nose))
        rotation = to_depth @ FLIP @ in_colour @ FLIP
        centre = to_depth @ (nose - FLIP @ in_colour @ NOSE_MM - rig.translation)
        if binary:
            (tree := Path(root, "db_annotations", folder.name)).mkdir(parents=True, exist_ok=True)
            angles = Rotation.from_matrix(rotation).as_euler("ZYX", degrees=True)[::-1]
            np.append(centre, angles).astype("<f4").tofile(tree / f"frame_{row:05}_pose.bin")
        else:
            np.savetxt(folder / f"frame_{row:05}_pose.txt", np.vstack([rotation, centre]))
