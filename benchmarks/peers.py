"""hogpose beside other programs, on one core, with the accuracy of each."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.csv
from threadpoolctl import threadpool_limits

import hogpose
from benchmarks.commands import watched
from benchmarks.inputs import mosaic, photo_sets
from benchmarks.timing import as_patches, seconds
from hogpose.geometry.rotations import nearest_rotations, to_angles
from hogpose.metrics import MATCH, angle_errors, box_overlaps
from hogpose.models.model import ANGLES, BOX, stacked
from hogpose_jobs.inputs.photos import read_photo

RIVALS = Path(__file__).with_name("rivals")
FILES, BOXES, PATCHES, ROUNDS = 1500, 1000, 500, 2


def environment(folder):
    """Return the Python of the peers' environment, which has NumPy 1. It is made if it is not there."""
    python, pins, made = folder / "bin/python", RIVALS / "requirements.txt", folder / "installed"
    if not made.exists() or made.read_bytes() != pins.read_bytes():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        made.write_bytes(pins.read_bytes())
    return python


def _with_angles(rows):
    """From a peer's rows to those of photo, box and angles."""
    rows = np.array(rows, float).reshape(-1, 14)
    angles, posed = np.full((len(rows), 3), np.nan), ~np.isnan(rows[:, -1])
    angles[posed] = to_angles(nearest_rotations(rows[posed, 5:].reshape(-1, 3, 3)))
    return np.column_stack([rows[:, :5], angles])


def _errors(rows, boxes, angles):
    """Return each photo's mean error, or NaN if its face was missed. A constant offset is forgiven to all."""
    gaps = np.full((len(boxes), 3), np.nan)
    found = np.zeros(len(boxes), bool)
    for photo, box in enumerate(boxes):
        own = rows[rows[:, 0] == photo]
        if (overlaps := box_overlaps(own[:, 1:5], box[None])).max(initial=0) >= MATCH:
            found[photo], gaps[photo] = True, own[overlaps.argmax(), 5:] - angles[photo]
    return found, angle_errors(gaps, np.median(gaps[found], axis=0)).mean(axis=1)


class Match:
    def __init__(self, options, folder):
        self.options, self.folder, self.python = options, folder, environment(options.peers)
        self.model = hogpose.load(options.model, "cpu")
        self.weights = {
            name: (path := getattr(options, name)) and str(path) for name in ("yunet", "onnx_pose")
        }

    def peer(self, **task):
        (self.folder / "task.json").write_text(json.dumps(task | self.weights, default=str), encoding="utf-8")
        return watched(RIVALS / "run.py", self.folder / "task.json", cores=1, python=self.python)

    def _table(self, name, paths, arguments):
        """Return the seconds from start to exit, the peak memory and the rows."""
        table = self.folder / "table.csv"
        table.unlink(missing_ok=True)
        if name != "hogpose":
            took, peak, _ = self.peer(task="files", peer=name, paths=paths, table=table)
            return took, peak, _with_angles([line.split(",") for line in table.read_text().split()])
        # Links make each repeat a file of its own, as it is for the peers.
        links = Path(tempfile.mkdtemp(dir=self.folder))
        for number, path in enumerate(paths):
            (links / f"{number:07}{path.suffix}").symlink_to(path.resolve())
        command = (
            "annotate",
            links,
            "-o",
            table,
            "--model",
            self.options.model,
            "--device",
            "cpu",
            "--restart",
        )
        took, peak, _ = watched("-m", "hogpose_jobs", *command, *arguments, cores=1)
        faces = pyarrow.csv.read_csv(table)
        photos = [int(Path(source).stem) for source in faces["source"].to_pylist()]
        rows = np.column_stack([photos, *(np.array(faces[name].to_pylist(), float) for name in BOX + ANGLES)])
        return took, peak, rows[~np.isnan(rows[:, 1])]

    def _accuracy(self, title, rows, photos):
        """Without labels, the labels are hogpose's best faces."""
        boxes, angles, word = photos.boxes, photos.angles, "error"
        if boxes is None:
            boxes, angles, word = (
                *np.split(np.full((len(photos.paths), 7), np.nan), [4], axis=1),
                "gap to hogpose",
            )
            for photo, *face in rows["hogpose"][::-1][rows["hogpose"][::-1, 0] < len(boxes)]:
                boxes[int(photo)], angles[int(photo)] = face[:4], face[4:]
        results = {name: _errors(own, boxes, angles) for name, own in rows.items()}
        shared = np.all([found for found, _ in results.values()], axis=0)
        for name, (found, errors) in results.items():
            yield f"{title}: {name}: found, %", 100 * found.sum() / (~np.isnan(boxes[:, 0])).sum()
            if shared.any() and not np.isnan(errors[shared]).any():
                yield f"{title}: {name}: {word} on the faces that all find, °", errors[shared].mean()

    def files(self, title, photos, peers, *arguments):
        paths, names = (photos.paths * FILES)[:FILES], ("hogpose", *peers)
        rounds = [
            {name: [self._table(name, own, arguments) for own in (paths[:1], paths)] for name in names}
            for _ in range(ROUNDS)
        ]
        times = {name: np.min([[own[0] for own in one[name]] for one in rounds], axis=0) for name in names}
        each = {name: (many - one) / (FILES - 1) for name, (one, many) in times.items()}
        for name in names:
            yield f"{title}: {name}: ms each", 1e3 * each[name]
            yield f"{title}: {name}: start-up, s", times[name][0]
            yield f"{title}: {name}: peak memory, MiB", rounds[-1][name][1][1]
        yield from ((f"{title}: times as fast as {name}", each[name] / each["hogpose"]) for name in peers)
        yield from self._accuracy(title, {name: rounds[-1][name][1][2] for name in names}, photos)

    def boxes(self, photos, peers):
        images = [read_photo(path).pixels for path in photos.paths[:BOXES]]
        found = self.model.annotate(images, max_faces=1)
        numbers = found["image"] if photos.boxes is None else np.arange(len(images))
        boxes = stacked(found, BOX) if photos.boxes is None else photos.boxes[numbers]
        paths, images = ([own[number] for number in numbers] for own in (photos.paths, images))
        (ours,) = seconds(lambda: self.model.annotate(images, boxes), repeats=3)
        rows = {"hogpose": stacked(self.model.annotate(images, boxes), ("image", *BOX, *ANGLES))}
        yield "given boxes: hogpose: ms each", 1e3 * ours / len(boxes)
        for name in peers:
            result = self.peer(task="boxes", peer=name, paths=paths, boxes=boxes.tolist())[2]
            rows[name] = _with_angles(result["answer"])
            yield f"given boxes: {name}: ms each", 1e3 * result["seconds"] / len(boxes)
            yield f"given boxes: times as fast as {name}", result["seconds"] / ours
        labels = (None, None) if photos.boxes is None else (boxes, photos.angles[numbers])
        yield from self._accuracy("given boxes", rows, type(photos)(photos.name, paths, *labels))

    def hog(self, photos):
        patches = as_patches([read_photo(path).pixels for path in (photos.paths * PATCHES)[:PATCHES]])
        files = {"patches": self.folder / "patches.npy", "descriptors": self.folder / "descriptors.npy"}
        np.save(files["patches"], patches)
        (ours,) = seconds(lambda: hogpose.hog(patches))
        yield "HOG: µs a patch", 1e6 * ours / PATCHES
        for name, gamma in (("OpenCV", 1), ("scikit-image", 0.5)):
            yield (
                f"HOG: times as fast as {name}",
                self.peer(task="hog", peer=name, **files)[2]["seconds"] / ours,
            )
            theirs = np.load(files["descriptors"]).reshape(-1, 2, 2, 4, 4, 9)
            theirs = theirs.transpose(0, 2, 1, 4, 3, 5) if name == "OpenCV" else theirs
            # Their bins lie half a bin further round, and they weight pixels differently.
            own = hogpose.hog(patches, gamma=gamma).reshape(theirs.shape)
            yield (
                f"HOG: correlation with {name}'s",
                np.corrcoef((own + np.roll(own, -1, 5)).ravel(), theirs.ravel())[0, 1],
            )

    def large(self, photos):
        path = mosaic(photos.paths, (6000, 4000), 3, self.folder / "large.jpg")

        def ours():
            photo = read_photo(path, hogpose.Settings().smallest_face)
            return photo.reduction, self.model.measure([photo.picture(None)], hogpose.Settings())

        (took,), (reduction, faces) = seconds(ours, repeats=5), ours()
        decoding = self.peer(task="decode", path=path, reduction=reduction)[2]["seconds"]
        yield f"24 megapixels, {len(faces['face'])} faces: file to poses, ms", 1e3 * took
        yield f"24 megapixels: over the fastest decode at 1/{reduction} of its size", took / decoding


def figures(options):
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        match = Match(options, Path(name))
        sets = photo_sets(options, Path(name))
        for photos in sets:
            yield from match.files(
                photos.name, photos, ["MediaPipe", "dlib", *["YuNet"] * bool(options.yunet)]
            )
            fifth = max(min(read_photo(photos.paths[0]).pixels.shape) / 5, 20)
            yield from match.files(
                f"{photos.name} close-ups", photos, ["MediaPipe, short range"], "--min-face", fifth
            )
        yield from match.boxes(sets[0], ["MediaPipe Face Mesh", *["ONNX pose"] * bool(options.onnx_pose)])
        yield from match.hog(sets[0])
        yield from match.large(sets[0])
