"""Rendering and fitting, from a small share of the open data."""

import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr

import hogpose
from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import to_boxes
from hogpose.models.model import ANGLES, stacked
from hogpose_jobs import JobError, render, train
from hogpose_jobs.cli import main
from hogpose_jobs.training.store import read_store


@pytest.fixture(scope="module")
def assets(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    shutil.copy(data / "open/head.npz", folder)
    pq.write_table(pq.read_table(data / "open/portraits.parquet")[:100], folder / "portraits.parquet")
    (folder / "backgrounds").mkdir()
    for path in sorted((data / "open/backgrounds").iterdir())[::60]:
        shutil.copy(path, folder / "backgrounds")
    return folder


@pytest.fixture(scope="module")
def store(assets):
    path = assets / "faces.zarr"
    assert main(["render", str(assets), "-o", str(path), "--count", "1500", "--photo-share", "0.2"]) == 0
    return path


def errors(model, faces):
    measured = model.annotate(faces.images, to_boxes(faces.windows, from_angles(faces.angles)))
    return np.abs(stacked(measured, ANGLES) - faces.angles), measured


def test_a_scene_depends_on_the_seed_and_its_number_alone(assets, store, tmp_path):
    for seed in (0, 1):
        render(assets, tmp_path / f"{seed}.zarr", count=5, seed=seed, photo_share=0.2)
    first, same, other = (
        read_store(str(path)).images[:5] for path in (store, tmp_path / "0.zarr", tmp_path / "1.zarr")
    )
    assert np.abs(first.astype(int) - same).mean() < 0.1 < 10 < np.abs(first.astype(int) - other).mean()


def test_scenes_cover_the_poses_and_show_what_their_labels_say(store):
    faces = read_store(str(store))
    assert zarr.open_group(store).attrs["made_with"] == {"count": 1500, "seed": 0, "photo_share": 0.2}
    assert (
        faces.angles[:, 0].min() < -88
        and faces.angles[:, 0].max() > 88
        and np.ptp(faces.angles[:, 1:], axis=0).min() > 70
    )
    assert 0.15 < faces.photographed.mean() < 0.25
    nose_right_of_ears = faces.landmarks[:, 30, 0] - faces.landmarks[:, [0, 16], 0].mean(axis=1)
    assert np.corrcoef(nose_right_of_ears, faces.angles[:, 0])[0, 1] > 0.9
    assert np.median(errors(hogpose.load(device="cpu"), faces)[0]) < 3


@pytest.mark.parametrize(
    ("method", "effort", "limit"), [("hog-svr", 1, 8), ("hog-net", 0.002, 10), ("detector", 0.006, 14)]
)
def test_each_method_learns(assets, store, tmp_path, method, effort, limit):
    if method != "hog-svr":
        pytest.importorskip("torch")
    backgrounds = ["--backgrounds", str(assets / "backgrounds")] * (method == "detector")
    arguments = [
        "train",
        str(store),
        "--method",
        method,
        "--effort",
        str(effort),
        "-o",
        str(tmp_path / "model.npz"),
    ]
    assert main(arguments + backgrounds) == 0
    model = hogpose.load(tmp_path / "model.npz", "cpu")
    assert model.provenance["estimator"]["method"] == method

    render(assets, tmp_path / "new.zarr", count=150, seed=9)
    faces = read_store(f"{tmp_path}/new.zarr")
    missed_by, measured = errors(model, faces)
    assert np.median(missed_by, axis=0).max() < limit
    assert 0.5 < measured["expected_error"].mean() / missed_by.mean() < 2
    assert len(model.annotate(faces.images, max_faces=1)["face"]) > 50


def test_refusals_lose_nothing(assets, store, tmp_path):
    with pytest.raises(JobError, match="exists"):
        render(assets, store)
    with pytest.raises(JobError, match=r"lacks head\.npz"):
        render(tmp_path, tmp_path / "new.zarr")
    with pytest.raises(JobError, match="exists"):
        train(store, assets / "head.npz", "hog-svr")
    with pytest.raises(JobError, match="has no labels"):
        train(assets / "backgrounds", tmp_path / "model.npz", "hog-svr")
    render(assets, tmp_path / "one.zarr", count=1)
    with pytest.raises(JobError, match="too few"):
        train(tmp_path / "one.zarr", tmp_path / "model.npz", "hog-svr")
    zarr.open_group(tmp_path / "one.zarr").attrs["version"] = 99
    with pytest.raises(JobError, match="newer hogpose"):
        train(tmp_path / "one.zarr", tmp_path / "model.npz", "hog-svr")
    assert [path.name for path in tmp_path.iterdir()] == ["one.zarr"]
