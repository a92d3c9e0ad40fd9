"""A labelled set as a Zarr group, with one array for each field of `LabelledFaces`."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import zarr

from hogpose.labels import LabelledFaces
from hogpose_jobs.errors import JobError

FORMAT, VERSION = "hogpose-faces", 1
CHUNK = 256
"""Faces to a chunk."""

_NAMES = [field.name for field in fields(LabelledFaces)]


def write_store(
    path: Path, count: int, chunks: Iterable[LabelledFaces], made_with: Mapping[str, Any]
) -> None:
    """Write `count` faces that arrive `CHUNK` at a time. The store names its format only once it is whole."""
    group = zarr.open_group(path, mode="w-")
    for number, chunk in enumerate(chunks):
        for name in _NAMES:
            values = getattr(chunk, name)
            rest = values.shape[1:]
            if not number:
                group.create_array(name, shape=(count, *rest), chunks=(CHUNK, *rest), dtype=values.dtype)
            group[name][number * CHUNK : number * CHUNK + len(values)] = values
    group.attrs.update(format=FORMAT, version=VERSION, made_with=dict(made_with))


def read_store(path: Path) -> tuple[LabelledFaces, dict[str, Any]]:
    """Return the faces, and the settings that made them."""
    try:
        group = zarr.open_group(path, mode="r")
    except (OSError, ValueError) as error:
        raise JobError(f"{path} is not a Zarr store; make one with hogpose render") from error
    if group.attrs.get("format") != FORMAT:
        raise JobError(f"{path} is not a finished store from hogpose render")
    if group.attrs["version"] > VERSION:
        raise JobError(f"{path} was written by a newer hogpose (format {group.attrs['version']}); upgrade")
    return LabelledFaces(*(group[name][:] for name in _NAMES)), group.attrs["made_with"]
