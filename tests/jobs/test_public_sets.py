"""The native layouts against real photos, and the experiments, with the data folder."""

import json
import shutil

import pytest
from scipy.io import loadmat, savemat

from hogpose.models.model import ANGLES
from hogpose_jobs import JobError, evaluate
from hogpose_jobs.cli import main
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.studies.experiments import EXPERIMENTS
from hogpose_kernels.hog import HogSpec


def test_pointing_has_our_signs(data, tmp_path):
    whole = read_dataset(data / "evaluation/Pointing04")
    assert (len(whole.inputs), whole.left_out, len(set(whole.labels.subjects))) == (2790, 30, 15)
    figures = evaluate(data / "evaluation/Pointing04/Person03", within=(45, 30), device="cpu")
    assert figures["found"]["faces"] == 70 and "roll" not in figures["found"]
    assert main(["pack", str(data / "evaluation/Pointing04/Person03"), "-o", f"{tmp_path}/set.zarr"]) == 0
    assert evaluate(tmp_path / "set.zarr", within=(45, 30), device="cpu")["found"]["yaw"][
        "mean"
    ] == pytest.approx(figures["found"]["yaw"]["mean"], abs=0.01)
    assert figures["found"]["yaw"]["mean"] < 9 and figures["found"]["pitch"]["mean"] < 12


@pytest.mark.parametrize("name", ["image{n}", "AFW_{person}_1_{n}"], ids=["AFLW2000", "300W-LP"])
def test_aflw_has_our_signs_and_order(data, tmp_path, name):
    for n, photo in enumerate(sorted((data / "evaluation/AFLW2000").glob("*.jpg"))[:60]):
        stem, fit = tmp_path / name.format(n=n, person=n // 10), loadmat(photo.with_suffix(".mat"))
        shutil.copy(photo, f"{stem}.jpg")
        savemat(
            f"{stem}.mat",
            {"Pose_Para": fit["Pose_Para"], "pt2d" if "AFW" in name else "pt3d_68": fit["pt3d_68"][:2]},
        )
    figures = evaluate(tmp_path, device="cpu")
    assert figures["euler_order"] == "XYZ" and figures["faces"] + figures["left_out"] == 60
    assert max(figures["given_boxes"][angle]["mean"] for angle in (*ANGLES, "geodesic")) < 7.5
    assert len(set(read_dataset(tmp_path).labels.subjects)) == (6 if "AFW" in name else figures["faces"])
    next(tmp_path.glob("*.mat")).write_bytes(b"damage")
    with pytest.raises(JobError, match="as a label of AFLW2000"):
        read_dataset(tmp_path)


def test_coco_crowds_are_neither_faces_nor_false_alarms(data):
    figures = evaluate(data / "evaluation/wider/faces.json", device="cpu")
    assert (
        figures["faces"] == 354
        and figures["detection"]["recall"] > 0.78
        and figures["detection"]["precision"] > 0.9
    )


def test_every_experiment_writes_its_table_and_plot(data, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("hogpose.learning.networks._REFIT_STEPS", (2, 2))
    monkeypatch.setattr("hogpose_jobs.studies.robustness._SHIFTS", (15,))
    monkeypatch.setattr("hogpose.learning.rgbd._HOG", HogSpec(8, 2, 3, True, 0.5))
    monkeypatch.setattr("hogpose.learning.rgbd._POSE_PX", 48)
    small = tmp_path / "data"
    (small / "open/backgrounds").mkdir(parents=True)
    (small / "evaluation").symlink_to(data / "evaluation")
    for path in (
        data / "open/head.npz",
        data / "open/portraits.parquet",
        *sorted((data / "open/backgrounds").iterdir())[::100],
    ):
        (small / path.relative_to(data)).symlink_to(path)
    assert (
        main(
            [
                "experiment",
                "all",
                str(small),
                "-o",
                str(tmp_path / "out"),
                "--effort",
                "0.02",
                "--device",
                "cpu",
            ]
        )
        == 0
    )
    tables = {name: json.loads((tmp_path / f"out/{name}.json").read_text())["table"] for name in EXPERIMENTS}
    assert all((tmp_path / f"out/{name}.png").exists() and len(table) > 1 for name, table in tables.items())
    assert tables["methods"]["hog-svr"]["yaw"] < 10
    shifted = tables["misplacement"]["x +15 px"]
    assert shifted["yaw"] > 2 * shifted["yaw, aligned"]
    assert tables["transfer"]["the shipped model"]["mean"] < 4
    assert tables["detector"]["ours"]["found, %"] == 100
