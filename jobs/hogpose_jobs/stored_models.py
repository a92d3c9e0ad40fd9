"""A model as a job carries it: the bytes of its file, which go to the workers."""

from io import BytesIO
from typing import NamedTuple

from hogpose import Model
from hogpose.models.storage import from_bytes, model_path, save
from hogpose_jobs.storage.locations import PathName, is_url, shown
from hogpose_jobs.storage.reading import read_bytes


class StoredModel(NamedTuple):
    name: str
    data: bytes
    on_cpu: Model

    @classmethod
    def read(cls, model: PathName) -> "StoredModel":
        name = shown(str(model))
        data = read_bytes(str(model)) if is_url(name) else model_path(model).read_bytes()
        return cls(name, data, from_bytes(data, "cpu", name))

    @classmethod
    def of(cls, name: str, model: Model) -> "StoredModel":
        save(model, file := BytesIO())
        return cls(name, file.getvalue(), model)
