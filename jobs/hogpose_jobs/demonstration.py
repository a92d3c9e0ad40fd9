"""The `demo` job: one real photo, annotated and drawn."""

import logging
from importlib.metadata import distribution
from os import PathLike
from pathlib import Path

from hogpose import load
from hogpose.models.model import Table
from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.photos import read_photo
from hogpose_jobs.outputs.drawing import draw_faces
from hogpose_jobs.outputs.pictures import save_jpeg
from hogpose_jobs.storage.locations import locate

_log = logging.getLogger(__name__)


def demo_photo() -> Path:
    """The US Navy's portrait of Grace Hopper, which Matplotlib ships."""
    return Path(
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg"))
    )


def demo(
    overlay: str | PathLike[str] = "hogpose-demo.jpg", model: str = "default", device: str = "auto"
) -> Table:
    """Return the photo's faces, and write its overlay as a JPEG."""
    image = read_photo(demo_photo(), mode="RGB").pixels
    loaded = load(model, device)
    if loaded.needs_depth:
        raise JobError(f"{model} needs depth, which the sample photo lacks; docs/rgbd.md has examples")
    faces = loaded.annotate(image)
    save_jpeg(draw_faces(image, faces), locate(overlay))
    _log.info("annotated %s on %s, and wrote %s", demo_photo().name, loaded.device, overlay)
    return faces
