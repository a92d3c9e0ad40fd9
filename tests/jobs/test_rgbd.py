import csv
import json
import struct
from dataclasses import fields, replace
from pathlib import Path

import cv2
import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import hogpose
import hogpose_jobs
from benchmarks.rgbd import rolled_errors
from hogpose.models.model import ANGLES, NOSE, stacked
from hogpose_jobs.cli import main
from hogpose_jobs.datasets.dataset import read_dataset
from hogpose_jobs.inputs import depths
from hogpose_jobs.inputs.sensors import read_rig
from hogpose_jobs.training.store import FRAMES, write_store
from tests.jobs.running import annotate, column, read, work
from tests.recordings import run_lengths, write_biwi

SEQUENCES = ("02", "03", "04", "06", "15", "21")
RGBD = ("--model", "rgbd")


def some(recorded, rows):
    return type(recorded)(*(getattr(recorded, field.name)[rows] for field in fields(recorded)))


@pytest.fixture(autouse=True)
def sequence(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_biwi("short", some(recorded, slice(3)), SEQUENCES)
    return tmp_path / "short/hpdb/02"


@pytest.fixture
def biwi(recorded):
    write_biwi("biwi", recorded, SEQUENCES)
    return "biwi"


def write_manifest(rows, name="frames.csv"):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)
    return name


def test_a_sequence_gives_what_its_arrays_give(recorded, sequence):
    rows = annotate(str(sequence), *RGBD)
    rig = hogpose.Calibration.of(recorded.calibrations[0])
    faces = hogpose.load("rgbd", "cpu").annotate(
        recorded.images[:3], depth=recorded.depths[:3], calibration=rig
    )
    assert column(rows, "source") == sorted(map(str, sequence.glob("*_rgb.png")))
    np.testing.assert_allclose(column(rows, *ANGLES, *NOSE), stacked(faces, ANGLES + NOSE), atol=0.01)
    assert main(["annotate", "short", *RGBD, "-o", "coco.json", "--overlays", "seen"]) == 0
    assert json.loads(Path("coco.json").read_text())["annotations"][0]["nose_z_mm"] == rows[0]["nose_z_mm"]


def test_a_model_without_depth_takes_no_notice_of_it(sequence):
    (sequence / "rgb.cal").unlink()
    manifest = write_manifest([{"source": sequence / "frame_00000_rgb.png", "depth": "deep", "fx": "?"}])
    assert column(annotate(manifest, "short"), "status", "nose_x_mm") == [["ok", None]] * 4


def test_changed_depth_or_calibration_is_read_again(sequence):
    assert [work("short", *RGBD) for _ in range(2)] == [[3, 0], [0, 3]]
    (sequence / "frame_00001_depth.bin").write_bytes(run_lengths(np.zeros((256, 256), np.uint16)))
    assert work("short", *RGBD) == [1, 2]
    assert column(read("faces.parquet"), "status") == ["ok", "no_face", "ok"]
    (sequence / "rgb.cal").write_text("530 " + (sequence / "rgb.cal").read_text().split(maxsplit=1)[1])
    assert work("short", *RGBD, status=0) == [3, 0]


def test_every_form_of_depth_gives_the_same_row(recorded, sequence):
    colour, depth = sequence / "frame_00000_rgb.png", recorded.depths[0]
    Image.fromarray(depth).save("mm.png")
    Image.fromarray(depth * 4).save("quarters.tif")
    np.save("metres.npy", np.asfortranarray(np.where(depth, depth / 1000, np.nan)[..., None], ">f8"))
    memory = fsspec.filesystem("memory")
    memory.put("mm.png", "/depth/mm.png")
    units = {"mm.png": "", "quarters.tif": "0,25", "metres.npy": " M", "memory://depth/mm.png": "mm"}
    rows = [
        {"source": colour, "Depth ": name, "depth_unit": unit, "calibration": sequence}
        for name, unit in units.items()
    ]
    rows = annotate(write_manifest(rows), str(colour), *RGBD)
    memory.rm("/depth", recursive=True)
    np.testing.assert_allclose(column(rows, *ANGLES, *NOSE), column(rows[-1:], *ANGLES, *NOSE) * 5, atol=0.05)


def test_aligned_depth_needs_only_intrinsics(recorded, sequence):
    rig = read_rig(str(sequence)).calibration
    matrices = [
        np.array([[own.fx, 0, own.cx], [0, own.fy, own.cy], [0, 0, 1]]) for own in (rig.depth, rig.colour)
    ]
    y, x = np.nonzero(depth := recorded.depths[0])
    points = (np.linalg.inv(matrices[0]) @ [x, y, np.ones_like(x)] * depth[y, x]).T
    points = points @ np.reshape(rig.rotation, (3, 3)).T + rig.translation
    u, v = (points @ matrices[1].T / points[:, 2:])[:, :2].round().astype(int).clip(0, 255).T
    # The frame is a crop, so it is put back in its place.
    left, top = round(600 - rig.colour.cx), round(600 - rig.colour.cy)
    aligned, whole = np.full((1200, 1200), np.inf), Image.new("L", (1200, 1200))
    np.minimum.at(aligned, (v + top, u + left), points[:, 2])
    whole.paste(Image.fromarray(recorded.images[0]), (left, top))
    whole.save("whole.png")
    np.save("aligned.npy", aligned)
    intrinsics = {
        "fx": rig.colour.fx,
        "fy": rig.colour.fy,
        "cx": rig.colour.cx + left,
        "cy": rig.colour.cy + top,
    }
    colour = str(sequence / "frame_00000_rgb.png")
    rows = annotate(
        write_manifest([{"source": "whole.png", "depth": "aligned.npy", **intrinsics}]), colour, *RGBD
    )
    np.testing.assert_allclose(*column(rows, *ANGLES, *NOSE), atol=1.5)


def test_each_fault_gets_its_cause(recorded, sequence):
    depth, whole = recorded.depths[0], run_lengths(recorded.depths[0])
    files = {
        "cut.bin": whole[:-9],
        "long.bin": struct.pack("<ii", 256, 250) + whole[8:],
        "huge.bin": struct.pack("<ii", 2**30, 2**30),
        "lying.bin": whole[:8] + struct.pack("<ii", 5, 2**30) + whole[16:],
        "cut.png": cv2.imencode(".png", depth)[1].tobytes()[:3000],
        "bytes.png": cv2.imencode(".png", (depth // 16).astype(np.uint8))[1].tobytes(),
        "coloured.png": cv2.imencode(".png", np.zeros((256, 256, 3), np.uint8))[1].tobytes(),
        "half.png": cv2.imencode(".png", depth[::2, ::2])[1].tobytes(),
        "whole.png": cv2.imencode(".png", depth)[1].tobytes(),
        "text.npy": b"depth",
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    np.save("metres.npy", depth / 1000)
    lens = {"fx": 520, "fy": 520, "cx": 128, "cy": 128}
    cases = [
        ({"depth": "cut.bin"}, "cut off"),
        ({"depth": "long.bin"}, "256×250"),
        ({"depth": "huge.bin"}, "claims"),
        ({"depth": "lying.bin"}, "does not fit"),
        ({"depth": "cut.png"}, "truncated"),
        ({"depth": "bytes.png"}, "only 8 bits"),
        ({"depth": "coloured.png"}, "8 bits a colour"),
        ({"depth": "half.png"}, "the calibration is for"),
        ({"depth": "half.png", **lens}, "not aligned"),
        ({"depth": "text.npy"}, "text.npy"),
        ({"depth": "metres.npy"}, "another unit"),
        ({"depth": "gone.png"}, "gone.png"),
        ({"depth": "whole.png", "depth_unit": "feet"}, "feet"),
        ({"depth": "whole.png", "fx": 520}, "lacks fy, cx, cy"),
        ({"depth": "whole.png", **lens, "fx": 0.5}, "in pixels"),
        ({"depth": "whole.png", **lens, "cx": 64}, "another resolution"),
        ({"depth": "whole.png", "calibration": "short"}, "no calibration"),
        ({"source": "whole.png"}, "has no depth"),
    ]
    manifest = write_manifest([{"source": sequence / "frame_00000_rgb.png"} | cells for cells, _ in cases])
    for error, (_, cause) in zip(column(annotate(manifest, *RGBD, status=3), "error"), cases, strict=True):
        assert cause in error
    (sequence / "depth.cal").write_text("1 2 3")
    assert "depth.cal is not a calibration" in annotate("short", *RGBD, status=3)[0]["error"]


@given(
    arrays(
        np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 0, 1, 900])
    ),
    st.data(),
)
def test_run_lengths_come_back_whole_or_not_at_all(depth, data):
    whole = run_lengths(depth)
    np.testing.assert_array_equal(depths.run_lengths(whole), depth)
    for damaged in (
        whole[: data.draw(st.integers(0, len(whole) - 1))],
        whole + data.draw(st.binary(min_size=1)),
    ):
        with pytest.raises(ValueError, match=r"cut off|go on"):
            depths.run_lengths(damaged)


@pytest.mark.parametrize("binary", [False, True])
def test_both_forms_of_label_have_our_conventions(recorded, binary):
    write_biwi("set", recorded, SEQUENCES, binary)
    dataset = read_dataset("set", depth=True)
    np.testing.assert_allclose(dataset.labels.angles, recorded.angles, atol=0.01)
    np.testing.assert_allclose(dataset.noses, recorded.noses, atol=0.05)
    assert dataset.labels.subjects[::12].tolist() == [0, 1, 2, 3, 1, 0]


def test_training_on_biwi_is_one_command(recorded, device):
    write_biwi("taught", some(recorded, slice(48 if device == "cpu" else 24)), SEQUENCES)
    write_biwi("tried", some(recorded, slice(60, None)), SEQUENCES)
    options = ["--set", "components=2", "--device", device]
    assert main(["train", "taught", "--method", "rgbd", "-o", "mine.npz", *options]) == 0
    model = hogpose.load("mine.npz", "cpu")
    assert model.estimator.regressor.supports.shape[1] == 3136
    assert model.spotter.search.faces.means.shape == (2, 512)
    figures = hogpose_jobs.evaluate("tried", "results", model="mine.npz", device="cpu")
    assert figures["euler_order"] == "ZYX" and Path("results/sequences.png").exists()
    assert figures["given_boxes"]["mean"] < np.abs(recorded.angles[60:]).mean() * 0.8


def test_the_first_frame_takes_away_a_sequences_offset(recorded):
    write_store("same.zarr", FRAMES, [some(recorded, slice(24))], {"seed": 0})
    offsets = np.repeat([(9, 0, 0), (0, -9, 0)], 12, axis=0)
    write_store(
        "offset.zarr",
        FRAMES,
        [replace(some(recorded, slice(24)), angles=recorded.angles[:24] + offsets)],
        {"seed": 0},
    )
    same, offset = (
        hogpose_jobs.evaluate(name, model="rgbd", first_frame_zero=True)
        for name in ("same.zarr", "offset.zarr")
    )
    assert offset["found"]["mean"] == pytest.approx(same["found"]["mean"], abs=0.4)
    assert (
        hogpose_jobs.evaluate("offset.zarr", model="rgbd")["found"]["yaw"]["mean"]
        > offset["found"]["yaw"]["mean"] + 2
    )
    assert same["localisation"]["localised"] > 0.9


def test_tune_covers_the_mixture_and_the_width(biwi):
    figures = hogpose_jobs.tune(
        biwi, None, "rgbd", settings={"components": [2], "width": [130, 170]}, folds=2, device="cpu"
    )
    first, second = (own["figures"] for own in figures["candidates"])
    assert first != second and {"localised %", "yaw", "pitch", "roll"} <= first.keys()


def test_photos_alone_cannot_train_it(capsys):
    Image.new("L", (9, 9)).save("a.png")
    assert (
        main(["train", write_manifest([{"source": "a.png", "yaw": 3}]), "--method", "rgbd", "-o", "m.npz"])
        == 1
    )
    assert "has no depth" in capsys.readouterr().err


@pytest.mark.parametrize("roll", [0, 15, -15])
def test_real_frames(data, roll):
    assert rolled_errors(hogpose.load("rgbd", "cpu"), data, roll).mean(axis=0).max() < 5


def test_a_trackers_labels_are_in_the_cameras_axes_whatever_else_is_known(recorded, biwi):
    labels = np.column_stack([hogpose.to_camera_axes(recorded.angles, recorded.noses), recorded.noses])[:6]
    rows = [
        dict(
            zip(ANGLES + NOSE, own, strict=True), source=f"biwi/hpdb/02/frame_{row:05}_rgb.png", sequence="a"
        )
        for row, own in enumerate(labels)
    ]

    def errors(rows):
        found = hogpose_jobs.evaluate(write_manifest(rows), model="rgbd", first_frame_zero=True)["found"]
        return [found[name]["mean"] for name in ANGLES]

    expected = errors(rows)
    assert errors([row | dict.fromkeys(NOSE, "") for row in rows]) == expected
    assert errors([rows[0] | {"roll": ""}, *rows[1:]])[:2] == expected[:2]
    with pytest.raises(hogpose_jobs.JobError, match="in millimetres"):
        errors([rows[0] | dict.fromkeys(NOSE, 0), *rows[1:]])
