"""From the paths that a user names to the inputs of a job."""

from collections.abc import Callable, Iterable
from pathlib import Path

from hogpose_jobs.errors import JobError
from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.manifests import READERS, Input, absolute, read_manifest


def list_inputs(paths: Iterable[Path], is_output: Callable[[Path], bool]) -> list[Input]:
    """Expand folders and manifests. A photo that is named twice, other than by manifests, is listed once."""
    inputs: list[Input] = []
    seen: set[Path] = set()
    for path in map(absolute, paths):
        if not path.exists():
            raise JobError(f"{path} does not exist")
        if path.suffix.lower() in READERS and not path.is_dir():
            inputs += read_manifest(path)
            continue
        photos = [photo for photo in find_photos(path) if not is_output(photo)] if path.is_dir() else [path]
        inputs += [Input(photo) for photo in photos if photo not in seen]
        seen.update(photos)
    if not inputs:
        raise JobError("the inputs hold no photos")
    return inputs
