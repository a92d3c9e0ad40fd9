"""Model files: a NumPy `.npz` of plain arrays, with a JSON description that says how they fit together.

Nothing is pickled. The names in `_PARTS`, and the fields of those classes, are the format: a change to
them needs a new `VERSION` and a migration. An earlier version lacks only parts, and fields that have
defaults.
"""

import json
from dataclasses import fields
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import BadZipFile

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.detection.alignment import Aligner
from hogpose.detection.detector import Detector
from hogpose.detection.proposals import Proposer
from hogpose.estimation import Estimator, FrontalClassifier
from hogpose.models.model import Model
from hogpose.regressors.manifold import Manifold
from hogpose.regressors.network import Network
from hogpose.regressors.projected import Projected
from hogpose.regressors.svr import KernelMachine
from hogpose.rgbd.mixture import Mixture
from hogpose.rgbd.relief import NoseDescriptor
from hogpose.rgbd.spotting import Appearance, Spotter
from hogpose_kernels.devices import HostArray, array_module, choose_device, to_host
from hogpose_kernels.hog import HogSpec
from hogpose_kernels.laplacian import LaplacianSpec
from hogpose_kernels.layer import Layer
from hogpose_kernels.lgo import LgoSpec

_Part = TypeVar("_Part")

FORMAT, VERSION = "hogpose-model", 3
SHIPPED = ("default", "hog-svr", "rgbd")

_PARTS: dict[str, Any] = {
    "detector": Detector,
    "proposer": Proposer,
    "aligner": Aligner,
    "estimator": Estimator,
    "descriptor": Descriptor,
    "hog": HogSpec,
    "lgo": LgoSpec,
    "laplacian": LaplacianSpec,
    "network": Network,
    "layer": Layer,
    "rbf-svr": KernelMachine,
    "manifold": Manifold,
    "frontal-classifier": FrontalClassifier,
    "nose-descriptor": NoseDescriptor,
    "spotter": Spotter,
    "appearance": Appearance,
    "mixture": Mixture,
    "projected": Projected,
}
_STAGES = ("detector", "estimator", "spotter")
_NAMES = {kind: name for name, kind in _PARTS.items()}


class ModelError(ValueError):
    """A model cannot be loaded."""


def _described(part: Any, name: str, arrays: dict[str, HostArray]) -> Any:
    if type(part) in _NAMES:
        members = {
            f.name: _described(getattr(part, f.name), f"{name}.{f.name}", arrays) for f in fields(part)
        }
        return {"part": _NAMES[type(part)], **members}
    if isinstance(part, tuple):
        return [_described(item, f"{name}.{index}", arrays) for index, item in enumerate(part)]
    if isinstance(part, int | float | None):
        return part
    values = to_host(part)
    halved = values.astype(np.float16)
    arrays[name] = halved if np.array_equal(halved, values) else values
    return {"array": name}


def _built(description: Any, arrays: Any, device: str) -> Any:
    if isinstance(description, list):
        return tuple(_built(item, arrays, device) for item in description)
    if not isinstance(description, dict):
        return description
    if "array" in description:
        return array_module(device).asarray(arrays[description["array"]].astype(np.float32, order="C"))
    members = {name: _built(value, arrays, device) for name, value in description.items() if name != "part"}
    return _PARTS[description["part"]](**members)


def placed(part: _Part, device: str) -> _Part:
    """Return a copy of any part of a model on a device."""
    arrays: dict[str, HostArray] = {}
    return _built(_described(part, "", arrays), arrays, device)


def save(model: Model, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {}
    description = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": model.provenance,
        **{stage: _described(getattr(model, stage), stage, arrays) for stage in _STAGES},
    }
    np.savez_compressed(file, description=np.array(json.dumps(description).encode()), **arrays)


def model_path(name_or_path: str | PathLike[str]) -> Path:
    path = Path(__file__).with_name(f"{name_or_path}.npz") if name_or_path in SHIPPED else Path(name_or_path)
    if not path.is_file():
        raise ModelError(f"{name_or_path} is neither a model file nor a shipped model ({', '.join(SHIPPED)})")
    return path


def load(name_or_path: str | PathLike[str] = "default", device: str = "auto") -> Model:
    """Load a shipped model, `default`, `hog-svr` or `rgbd`, or a model file, onto `auto`, `cpu` or `cuda`."""
    path = model_path(name_or_path)
    return from_bytes(path.read_bytes(), choose_device(device), str(path))


def from_bytes(data: bytes, device: str, name: str) -> Model:
    """Build the model that a file held on `cpu` or `cuda`. `name` is for errors."""
    try:
        with np.lib.npyio.NpzFile(BytesIO(data), allow_pickle=False) as arrays:
            description = json.loads(arrays["description"].item())
            if description["format"] == FORMAT and description["version"] <= VERSION:
                stages = {
                    name: _built(own, arrays, device) for name, own in description.items() if name in _STAGES
                }
                return Model(provenance=description["provenance"], **stages)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{name} is damaged, or is not a hogpose model ({error})") from error
    raise ModelError(
        f"{name} has the format {description['format']} {description['version']}, and this hogpose reads "
        f"{FORMAT} up to {VERSION}; upgrade hogpose"
    )
