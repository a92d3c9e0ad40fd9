"""A rendered set as a Zarr group, with one array for each field of `LabelledFaces` or `LabelledFrames`."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, TypeAlias

from hogpose.labels import LabelledFaces, LabelledFrames
from hogpose_jobs.storage.reading import find
from hogpose_jobs.storage.stores import Appender, check_whole, is_store, new_store, open_store
from hogpose_jobs.storage.writing import replacing_folder

FACES, FRAMES = "hogpose-faces", "hogpose-frames"
VERSIONS = {FACES: 1, FRAMES: 1}
CHUNK, FRAMES_CHUNK = 256, 16
"""Rows to a chunk."""

Rendered: TypeAlias = LabelledFaces | LabelledFrames


def write_store(location: str, kind: str, parts: Iterable[Rendered], made_with: Mapping[str, Any]) -> None:
    """The attribute `made_with` comes last, and marks the store as whole."""
    with replacing_folder(location) as folder:
        group, arrays = new_store(folder, kind, VERSIONS[kind]), dict[str, Appender]()
        for part in parts:
            for name, values in vars(part).items():
                if name not in arrays:
                    rows = FRAMES_CHUNK if kind == FRAMES and values.ndim == 3 else CHUNK
                    arrays[name] = Appender(folder, group, name, values.dtype, (rows, *values.shape[1:]))
                arrays[name].append(values)
        for array in arrays.values():
            array.flush()
        group.attrs.update(made_with=dict(made_with))


def is_rendered(location: str) -> bool:
    facts = find(location)
    return (
        bool(facts and facts.kind == "directory" and is_store(location))
        and open_store(location).attrs.get("format") in VERSIONS
    )


def open_rendered(location: str) -> Any:
    group = open_store(location)
    kind = group.attrs["format"]
    names = [field.name for field in fields(LabelledFrames if kind == FRAMES else LabelledFaces)]
    check_whole(location, group, VERSIONS[kind], names, "made_with")
    return group


def read_store(location: str) -> LabelledFaces:
    group = open_rendered(location)
    return LabelledFaces(*(group[field.name][:] for field in fields(LabelledFaces)))
