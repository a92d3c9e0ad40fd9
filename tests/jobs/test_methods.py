"""One conformance suite for every method, and the studies, on a manifest of rendered masks."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import hogpose
import hogpose_jobs
from hogpose.geometry.rotations import from_angles
from hogpose.geometry.windows import to_boxes
from hogpose.learning.methods import NAMES
from hogpose.models.model import ANGLES, stacked
from hogpose.rendering.grid import Grid, grid_scenes
from hogpose.rendering.patterns import clutter
from hogpose.rendering.scans import aligned_scan
from hogpose_jobs.cli import main
from hogpose_jobs.training.scans import read_scan
from tests.jobs.running import annotate, column
from tests.jobs.scans import relief, write_scan

ALL = ("source", *"xywh", *ANGLES, "subject")
GRID = Grid(pitches=(-20, -10, 0, 10, 20), yaws=range(-30, 31, 10), lights=(-20, 20))


@pytest.fixture(scope="module")
def rows(portrait, tmp_path_factory):
    """Four people, the last of whom is kept for testing."""
    folder, rng, rows = tmp_path_factory.mktemp("masks"), np.random.default_rng(0), []
    for subject, depth in enumerate((0.85, 1.15, 1.05, 1)):
        write_scan(folder / "scan.glb", *relief((255 * (portrait / 255) ** depth**2).astype(np.uint8), depth))
        sitter, _ = aligned_scan(read_scan(folder / "scan.glb"), hogpose.load(device="cpu"))
        faces = grid_scenes(sitter, subject, GRID, clutter(rng, 2), rng)
        for image, angles, box in zip(
            faces.images, faces.angles, to_boxes(faces.windows, from_angles(faces.angles)), strict=True
        ):
            Image.fromarray(image).save(source := folder / f"{len(rows)}.png", compress_level=1)
            rows.append(dict(zip(ALL, (str(source), *box.tolist(), *angles.tolist(), subject), strict=True)))
    return rows


@pytest.fixture(autouse=True)
def manifest(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, columns=ALL, people=(0, 1, 2), change=lambda row: row):
        with Path(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(change(row) for row in rows if row["subject"] in people)
        return name

    write("training.csv")
    write("test.csv", people=[3])
    return write


def train(*arguments, dataset="training.csv", device="cpu"):
    assert (
        main(["train", dataset, "-o", "model.npz", "--overwrite", "--device", device, "--method", *arguments])
        == 0
    )


def evaluated(dataset="test.csv", **options):
    return hogpose_jobs.evaluate(dataset, **{"model": "model.npz", "device": "cpu"} | options)


def needs(method):
    if method in ("hog-net", "detector"):
        pytest.importorskip("torch")


@pytest.mark.parametrize(
    "method",
    [
        *NAMES,
        "hog-net",
        "manifold --set biased=false",
        *(f"hog-svr --set {own}" for own in ("centre=.3", "joint=true", "compact=true")),
    ],
)
def test_a_method_learns_and_runs_on_both_devices(method, rows, emulated):
    needs(method)
    train(*method.split())
    figures = evaluated()["given_boxes"]
    assert figures["faces"] == 70 and max(figures[name]["mean"] for name in ANGLES) < 4
    photos = [np.asarray(Image.open(row["source"])) for row in rows[-3:]]
    on_cpu, on_gpu = (hogpose.load("model.npz", device).annotate(photos) for device in ("cpu", emulated))
    np.testing.assert_allclose(stacked(on_gpu, ANGLES), stacked(on_cpu, ANGLES), atol=0.05)
    assert (on_cpu["expected_error"] > 0).all() and len(on_cpu["face"]) == 3
    assert not len(hogpose.load("model.npz", "cpu").annotate(np.zeros((50, 50), np.uint8))["yaw"])


@pytest.mark.gpu
@pytest.mark.parametrize("method", [*NAMES, "manifold --set biased=false", "hog-svr --set classifier=true"])
def test_a_method_fits_and_runs_on_a_gpu(method, gpu):
    train(*method.split(), device=gpu)
    on_gpu, on_cpu = (
        annotate("test.csv", "--model", "model.npz", output=f"{own}.parquet", device=own)
        for own in (gpu, "cpu")
    )
    np.testing.assert_allclose(column(on_gpu, *ANGLES), column(on_cpu, *ANGLES), atol=0.05)
    assert evaluated(device=gpu)["given_boxes"]["mean"] < 3


@pytest.mark.parametrize("method", [*NAMES, "hog-net"])
def test_an_absent_angle_comes_out_empty_and_a_constant_one_constant(method, manifest):
    needs(method)
    train(method, dataset=manifest("some.csv", ("source", "yaw", "roll")))
    rows = annotate("test.csv", "--model", "model.npz", "--overlays", "drawn")
    assert set(column(rows, "pitch")) == {None} and np.abs(column(rows, "roll")).mean() < 2
    assert (
        set(evaluated()["found"]) & set(ANGLES) == {"yaw", "roll"} and evaluated()["found"]["yaw"]["mean"] < 4
    )


def test_a_model_follows_its_labels_and_not_the_aligner(manifest):
    train("hog-svr", dataset=manifest("other.csv", change=lambda row: row | {"yaw": 15 - row["yaw"]}))
    assert (
        evaluated(manifest("test.csv", people=[3], change=lambda row: row | {"yaw": 15 - row["yaw"]}))[
            "found"
        ]["yaw"]["mean"]
        < 4
    )


def test_frontal_labels_alone_give_a_classifier(manifest):
    def marked(row):
        return row | {"frontal": "Yes" if max(abs(row["yaw"]), abs(row["pitch"])) <= 10 else "no"}

    train("hog-svr", dataset=manifest("marked.csv", ("source", "frontal"), change=marked))
    test = manifest("test.csv", ("source", "frontal"), [3], marked)
    assert evaluated(test)["found"]["frontal_roc"]["classifier"]["area"] > 0.95
    assert "both" in evaluated(test, model="default")["found"]["frontal_roc"]
    rows = annotate(test, "--model", "model.npz")
    assert set(column(rows, "yaw")) == {None} and 10 <= column(rows, "frontal").count("pass") <= 22


def test_a_detector_is_refitted_on_boxes_alone(manifest):
    needs("detector")
    train("detector", "--effort", "0.3", dataset=manifest("boxes.csv", ("source", *"xywh")))
    figures, model, base = evaluated(), hogpose.load("model.npz", "cpu"), hogpose.load(device="cpu")
    assert figures["detection"]["recall"] > 0.95 and figures["detection"]["precision"] > 0.9
    assert (
        model.detector.aligner.network.layers[0].weights != base.detector.aligner.network.layers[0].weights
    ).any()


def test_evaluate_counts_what_it_misses_and_writes_its_results(manifest, rows, capsys):
    Image.new("L", (208, 208), 90).save("blank.png")
    swapped = {rows[-1]["source"]: "blank.png", rows[-2]["source"]: "gone.png"}
    manifest(
        "test.csv", people=[3], change=lambda row: row | {"source": swapped.get(row["source"], row["source"])}
    )
    assert main(["evaluate", "test.csv", "-o", "results", "--json", "--workers", "2", "--device", "cpu"]) == 3
    figures = json.loads(capsys.readouterr().out)
    assert figures == json.loads(Path("results/evaluation.json").read_text())
    assert (
        figures["faces"],
        figures["errors"],
        figures["found"]["missed"],
        figures["given_boxes"]["missed"],
    ) == (70, 1, 2, 1)
    assert figures["detection"]["recall"] == pytest.approx(68 / 70)
    faces = pq.read_table("results/faces.parquet").to_pylist()
    assert column(faces[-3:], "status") == ["found", "error", "missed"]
    assert figures["found"]["yaw"]["mean"] == pytest.approx(
        np.mean([abs(own["yaw"] - own["label_yaw"]) for own in faces[:-2]])
    )
    assert sorted(path.name for path in Path("results").glob("*.png")) == [
        "detection.png",
        "errors.png",
        "roc.png",
    ]
    assert main(["evaluate", "test.csv", "--within", "10,10"]) == 0 and " 18 " in capsys.readouterr().out


def test_tune_ranks_settings_with_no_person_in_two_folds(manifest, capsys):
    command = [
        "tune",
        "training.csv",
        "--folds",
        "3",
        "--set",
        "c=0.001",
        "--set",
        "c=16",
        "--set",
        "cell=24,30",
        "--json",
    ]
    assert main([*command, "-o", "results"]) == 0
    figures = json.loads(capsys.readouterr().out)
    errors = [own["figures"]["mean"] for own in figures["candidates"]]
    assert figures["best"]["c"] == 16 and errors == sorted(errors) and errors[1] < 3 < errors[2]
    assert main([*command, "--workers", "2"]) == 0
    np.testing.assert_allclose(
        [own["figures"]["mean"] for own in json.loads(capsys.readouterr().out)["candidates"]],
        errors,
        atol=0.02,
    )
    # Labels that only knowing the person would give.
    manifest("leaky.csv", change=lambda row: row | {"yaw": 40 * row["subject"]})
    assert (
        hogpose_jobs.tune("leaky.csv", folds=3, settings={"c": [64]})["candidates"][0]["figures"]["yaw"] > 30
    )


@pytest.mark.parametrize(
    ("command", "change", "status", "cause"),
    [
        ("train --set cel=3", {}, 2, "no setting cel"),
        ("train --set sigma=2", {}, 2, "has no setting sigma"),
        ("train --set cell=2.5", {}, 2, "cannot be 2.5"),
        ("train --set cell=100", {}, 2, "smaller than one block"),
        ("train --set c=1,2", {}, 2, "tune tries several"),
        ("train --set c", {}, 2, "invalid"),
        ("train", {"yaw": "left"}, 1, "not a number"),
        ("train", {"yaw": 0.31, "pitch": -0.2}, 1, "radians"),
        ("train", dict.fromkeys(ANGLES, ""), 1, "no angles"),
        (
            "train",
            {"source": "same.png", **dict.fromkeys("xywh", "")},
            1,
            "several faces in a photo need boxes",
        ),
        ("train --within 0,0", {}, 1, "too few"),
        ("tune --folds 5", {}, 1, "5 folds need as many people"),
        ("evaluate -o .", {}, 1, "holds no results"),
        ("evaluate", dict.fromkeys(ALL[1:], ""), 1, "no labelled faces"),
    ],
)
def test_refusals_name_the_cause(manifest, command, change, status, cause, capsys):
    name, *arguments = command.split()
    arguments += ["--method", "hog-svr", "-o", "model.npz"] * (name == "train")
    Path("same.png").touch()
    with pytest.raises(SystemExit) as exit_:
        raise SystemExit(main([name, manifest("odd.csv", change=lambda row: row | change), *arguments]))
    assert exit_.value.code == status and cause in capsys.readouterr().err and not Path("model.npz").exists()


def test_too_many_faces_are_refused_before_any_is_read(monkeypatch, capsys):
    monkeypatch.setattr("hogpose_jobs.training.fitting._MOST_EMBEDDED", 150)
    with monkeypatch.context() as patch:
        patch.delattr("hogpose_jobs.datasets.passes.Bench.sight")
        assert main(["train", "training.csv", "--method", "hybrid", "-o", "model.npz"]) == 1
    assert "samples=150" in capsys.readouterr().err
    assert main(["pack", "training.csv", "-o", "set.zarr"]) == 0
    train("hybrid", "--set", "samples=150", dataset="set.zarr")
    assert len(hogpose.load("model.npz", "cpu").estimator.regressor.centres) == 150


def test_people_without_angles_are_not_the_ones_held_out(manifest):
    train(
        "hog-svr",
        dataset=manifest(
            "some.csv", change=lambda row: row | dict.fromkeys(ANGLES[: 3 * (not row["subject"])], "")
        ),
    )
    assert evaluated()["found"]["yaw"]["mean"] < 4


def test_a_face_without_a_box_leaves_the_others_their_hits(rows):
    Image.fromarray(np.hstack([Image.open(rows[number]["source"]) for number in (34, 35)])).save("two.png")
    Path("two.csv").write_text(
        "source,x,y,w,h,yaw\ntwo.png,{x},{y},{w},{h},0\ntwo.png,,,,,0".format(**rows[34])
    )
    figures = evaluated("two.csv", model="default")
    assert (
        figures["found"]["faces"],
        figures["detection"]["recall"],
        figures["detection"]["false_alarms"],
    ) == (2, 1, 0)
