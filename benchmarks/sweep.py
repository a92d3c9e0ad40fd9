"""Every size of job and of photo, every method and every command, through Python and from start to exit."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.svm import NuSVR
from threadpoolctl import threadpool_limits

import hogpose
from benchmarks.commands import annotate, linked_folder, watched
from benchmarks.inputs import mosaic
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.learning.methods import NAMES, Method
from hogpose.learning.space import Space
from hogpose.learning.svr import fit_machine
from hogpose.models.model import BOX, stacked
from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.photos import read_photo

COUNTS, LABELLED = (1, 1000, 100_000), 1000
KINDS = {
    "64×64, one face": ((64, 64), 1),
    "1920×1080, 12 faces": ((1920, 1080), 4),
    "1920×1080, a crowd of 150": ((1920, 1080), 16),
    "24 megapixels, 6 faces": ((6000, 4000), 3),
}


def _jobs(options, paths, folder):
    for count in COUNTS:
        source = linked_folder(folder / f"{count} files", paths, count)
        took, peak, _ = annotate(options, source, folder / f"{count}.parquet", device=options.device)
        yield f"annotate {count:,} files, all cores: s", took
        yield f"annotate {count:,} files, all cores: peak memory, MiB", peak


def _kinds(model, paths, folder):
    files = {
        name: mosaic(paths, *kind, folder / f"{number}.jpg")
        for number, (name, kind) in enumerate(KINDS.items())
    }
    wall = np.random.default_rng(0).integers(0, 256, (27, 48), np.uint8)
    Image.fromarray(wall).resize((1920, 1080)).save(
        files.setdefault("1920×1080, no face", folder / "wall.jpg")
    )
    for name, path in files.items():
        photo = read_photo(path, hogpose.Settings().smallest_face).picture(None)
        decoding, measuring = seconds(
            lambda path=path: read_photo(path, hogpose.Settings().smallest_face),
            lambda photo=photo: model.measure([photo], hogpose.Settings()),
        )
        yield f"{name}, alone: decoding, ms", 1e3 * decoding
        yield f"{name}, alone: measuring, ms", 1e3 * measuring


def _python(name, model, photos):
    faces = model.annotate(photos, max_faces=1)
    boxed, boxes = [photos[index] for index in faces["image"]], stacked(faces, BOX)
    batch, single, given = seconds(
        lambda: model.annotate(photos),
        lambda: list(map(model.annotate, photos)),
        lambda: model.annotate(boxed, boxes),
        repeats=3,
    )
    yield f"{name}: a decoded photo in a batch, ms", 1e3 * batch / len(photos)
    yield f"{name}: a decoded photo alone, ms", 1e3 * single / len(photos)
    yield f"{name}: a given box in a batch, ms", 1e3 * given / len(boxes)


def _svr(model, photos):
    faces = model.annotate(photos, crops=True)
    descriptors, yaws = hogpose.hog(as_patches(photos)), faces["yaw"][:, None]
    space, (settings, *_) = Space(descriptors, "cpu"), Method("hog-svr").svr(576, len(photos))
    machine = fit_machine(space, np.arange(len(photos)), yaws, [settings])
    peer = NuSVR(C=settings.c, gamma=settings.gamma, nu=settings.nu).fit(
        space.features, (yaws[:, 0] - yaws.mean()) / yaws.std()
    )

    def theirs():
        return peer.predict((descriptors - machine.mean) / machine.deviation) * yaws.std() + yaws.mean()

    times = seconds(lambda: machine.predict(descriptors), theirs)
    yield "SVR prediction: times as fast as scikit-learn", times[1] / times[0]
    yield (
        "SVR prediction: largest gap between the two fits, °",
        np.abs(machine.predict(descriptors)[:, 0] - theirs()).max(),
    )


def _commands(options, folder):
    """The table of an earlier job serves as labels."""
    source, labels, device = (
        folder / f"{LABELLED} files",
        folder / f"{LABELLED}.parquet",
        ("--device", options.device),
    )
    commands = {
        "--help": (),
        "demo": ("-o", folder / "demo.jpg", *device),
        "doctor": (),
        "status": (labels,),
        "report": (labels, "-o", folder / "report.html"),
        "token": (source, "-o", folder / "tokens", *device),
        "pack": (source, "-o", folder / "packed.zarr"),
        "evaluate": (labels, *device),
        "tune": (labels, *device),
        **{f"train --method {name}": (labels, "-o", folder / f"{name}.npz", *device) for name in NAMES},
    }
    if (options.data / "open").is_dir():
        commands["render"] = (options.data / "open", "-o", folder / "renders.zarr", "--count", LABELLED)
    for command, arguments in commands.items():
        took, peak, _ = watched("-m", "hogpose_jobs", *command.split(), *arguments)
        yield f"{command}: s", took
        if peak:
            yield f"{command}: peak memory, MiB", peak


def figures(options):
    paths, model = list(find_photos(options.photos)), hogpose.load(options.model, options.device)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _jobs(options, paths, folder)
        yield from _commands(options, folder)
        with threadpool_limits(1):
            yield from _kinds(model, paths, folder)
            yield from _svr(model, read_photos(options.photos, LABELLED))
            trained = {f"{own}, trained above": folder / f"{own}.npz" for own in NAMES}
            for title, path in ({"default": "default", "hog-svr": "hog-svr"} | trained).items():
                yield from _python(
                    title, hogpose.load(path, options.device), read_photos(options.photos, 200)
                )
