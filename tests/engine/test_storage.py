import json
import sys

import numpy as np
import pytest

import hogpose
from hogpose.models.storage import SHIPPED, VERSION, save


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.npz"
    with path.open("wb") as file:
        save(hogpose.load(device="cpu"), file)
    return path


@pytest.mark.parametrize("name", SHIPPED)
def test_a_saved_model_gives_the_same_answers(tmp_path, recorded, name):
    model = hogpose.load(name, "cpu")
    with (tmp_path / "model").open("wb") as file:
        save(model, file)
    again = hogpose.load(tmp_path / "model", "cpu")
    frame = {"depth": recorded.depths[0], "calibration": hogpose.Calibration.of(recorded.calibrations[0])}
    np.testing.assert_equal(*(own.annotate(recorded.images[0], **frame) for own in (again, model)))
    assert again.provenance == model.provenance


def test_the_file_holds_plain_arrays_and_says_how_it_was_made(saved):
    with np.load(saved, allow_pickle=False) as arrays:
        description = json.loads(arrays["description"].item())
        assert {arrays[name].dtype.kind for name in arrays if name != "description"} == {"f"}
    assert description["version"] == VERSION
    assert description["provenance"]["estimator"]["method"] == "hog-net"


def test_a_newer_format_is_refused(saved):
    arrays = dict(np.load(saved))
    description = json.loads(arrays["description"].item()) | {"version": VERSION + 1}
    np.savez(saved, **arrays | {"description": np.array(json.dumps(description).encode())})
    with pytest.raises(hogpose.ModelError, match="upgrade"):
        hogpose.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:90_000] + b"oops" + data[90_004:],
    ],
    ids=["empty", "cut off", "altered"],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(hogpose.ModelError, match="damaged"):
        hogpose.load(saved)


def test_a_pickle_is_never_opened(saved):
    np.savez(saved, description=np.array({"format": "hogpose-model"}))
    with pytest.raises(hogpose.ModelError, match="allow_pickle"):
        hogpose.load(saved)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(hogpose.ModelError, match="default, hog-svr"):
        hogpose.load("hogsvr")


def test_auto_takes_a_gpu_only_if_it_works(emulated, monkeypatch):
    assert hogpose.load().device == "cuda"

    def no_driver():
        raise RuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setattr(sys.modules["cupy"].cuda.runtime, "getDevice", no_driver)
    assert hogpose.load().device == "cpu"
    with pytest.raises(hogpose.DeviceError, match="cudaErrorInsufficientDriver"):
        hogpose.load(device="cuda")


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_versions_open(saved, portrait, version):
    arrays = dict(np.load(saved))
    description = json.loads(arrays["description"].item()) | {"version": version}
    del description["spotter"]
    if version == 1:
        del description["estimator"]["known"], description["estimator"]["classifier"]
    np.savez(saved, **arrays | {"description": np.array(json.dumps(description).encode())})
    np.testing.assert_equal(
        hogpose.load(saved, "cpu").annotate(portrait), hogpose.load(device="cpu").annotate(portrait)
    )
