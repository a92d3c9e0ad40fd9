"""The main job and the small commands, through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import center_of_mass

from hogpose_jobs.cli import main
from hogpose_jobs.execution import shards
from hogpose_jobs.outputs.drawing import cut_token
from hogpose_kernels.cpu.compilation import compiled
from tests.jobs.running import annotate, column

pytestmark = pytest.mark.usefixtures("photos")


def test_a_folder_becomes_a_table(photos, device, capsys):
    rows = annotate("photos", "photos/grey.png", "--json", status=3, device=device)
    assert column(rows, "source", "status", "face", "width") == [
        [str(photos / "a ü.jpg"), "ok", 0, 171],
        [str(photos / "broken.jpg"), "error", None, None],
        [str(photos / "grey.png"), "no_face", None, 80],
        [str(photos / "more/a ü.jpg"), "ok", 0, 342],
        [str(photos / "more/a ü.jpg"), "ok", 1, 342],
    ]
    assert "truncated" in rows[1]["error"] and rows[1]["yaw"] is None
    assert rows[3]["score"] >= rows[4]["score"]
    summary = json.loads(capsys.readouterr().out)
    assert summary.pop("seconds") > 0
    assert summary == {
        "processed": 4,
        "skipped": 0,
        "faces": 3,
        "errors": 1,
        "device": device,
        "model": "default",
        "new_errors": 1,
    }


@pytest.mark.parametrize("shard_bytes", [1, 10**6])
def test_a_manifest_keeps_its_order_ids_and_boxes(monkeypatch, shard_bytes):
    monkeypatch.setattr(shards, "_LEAST_SHARD_BYTES", shard_bytes)
    Path("photos/list.csv").write_text(
        "source,id,x,y,w,h\na ü.jpg,=1+1,55.123456,35,65,77\ngone.jpg,-2,,,,\ngrey.png,3,-5,-5,30,30\n"
        "a ü.jpg,4,,,,\na ü.jpg,5,1,2,three,4\na ü.jpg,6,50,30,75,85\n",
        encoding="utf-8",
    )
    rows = annotate("photos/list.csv", output="faces.csv", status=3)
    assert column(rows, "id") == ["'=1+1", "-2", "3", "4", "5", "6"]
    assert column(rows, "status") == ["ok", "error", "ok", "ok", "error", "ok"]
    assert column(rows, "face") == ["0", "", "0", "2", "", "1"]
    assert [rows[index]["x"] for index in (0, 2, 5)] == ["55.123456", "-5", "50"]
    assert np.ptp([float(rows[index]["yaw"]) for index in (0, 3, 5)]) < 1.5
    assert annotate("photos/list.csv", status=3)[0]["id"] == "=1+1"


def test_a_large_jpeg_is_reported_in_its_own_pixels(portrait):
    Image.fromarray(portrait).save("small.png")
    Image.fromarray(portrait).resize((2560, 3000), Image.Resampling.LANCZOS).save("large.jpg")
    small, large = annotate("small.png") + annotate("large.jpg", "--min-face", "800", output="large")
    for lengths, slack in ((("width", "left_eye_x", "right_eye_y"), 3), ("xywh", 0.06 * small["h"])):
        np.testing.assert_allclose(
            np.divide(column([large], *lengths), 5), column([small], *lengths), atol=slack
        )
    Path("list.jsonl").write_text(
        json.dumps({"source": "large.jpg", **{name: large[name] for name in "xywh"}})
    )
    np.testing.assert_allclose(
        column(annotate("list.jsonl"), "x", "yaw", "pitch"), column([large], "x", "yaw", "pitch"), atol=1
    )


def test_options_reach_the_model():
    def afresh(*arguments):
        return annotate(*arguments, "--restart")

    assert len(afresh("photos/more", "--max-faces", "1")) == 1
    assert column(afresh("photos/more", "--min-score", "1"), "status") == ["no_face"]
    assert column(afresh("photos/grey.png", "--crops", "--no-align"), "status") == ["ok"]
    assert column(afresh("photos/more", "--frontal-limits", "45"), "frontal") == ["pass", "pass"]
    assert column(afresh("photos/more", "--model", "hog-svr"), "yaw") != column(afresh("photos/more"), "yaw")


def test_pictures_mirror_the_folders_and_are_not_taken_for_inputs(photos):
    before = Path("photos/a ü.jpg").read_bytes()
    for status in (3, 0):
        rows = annotate("photos", "--overlays", "photos", "--save-crops", "photos/crops", status=status)
        assert len(rows) == 5
    assert sorted(str(path.relative_to(photos)) for path in photos.rglob("*.*.jpg")) == [
        "a ü.jpg.overlay.jpg",
        "crops/a ü.jpg.face0.jpg",
        "crops/more/a ü.jpg.face0.jpg",
        "crops/more/a ü.jpg.face1.jpg",
        "grey.png.overlay.jpg",
        "more/a ü.jpg.overlay.jpg",
    ]
    assert Path("photos/a ü.jpg").read_bytes() == before
    plain, drawn = (np.asarray(Image.open(f"photos/a ü.jpg{end}"), int) for end in ("", ".overlay.jpg"))
    assert 0.01 < (np.abs(plain - drawn).max(axis=2) > 60).mean() < 0.2
    assert column(annotate("photos/crops", "--min-face", "20", output="again"), "status") == ["ok"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_still_gets_its_row():
    Path("photos/grey.png").rename(os.fsdecode(b"photos/more/caf\xe9.png"))
    assert annotate("photos/more")[-1]["source"].endswith(r"caf\xe9.png")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("typo -o out.csv", 1, "typo does not exist"),
        ("empty -o out.csv", 1, "no photos"),
        ("photos -o out.xlsx", 2, ".csv, .parquet"),
        ("photos -o out.csv --model nope", 1, "hog-svr"),
        ("photos -o out.csv --device cuda", 1, "cuda extra"),
        ("photos -o out.csv --max-faces 0", 2, "at least 1"),
        ("photos -o out.csv --frontal-limits 1,2", 2, "three angles"),
        ("photos -o out.csv --workers 0", 2, "at least 1"),
        ("photos -o out.csv --workers 1 --scheduler here", 2, "not both"),
        ("photos -o out.csv --frame-step 0", 2, "at least 1"),
        ("photos/*.gif -o out.csv", 1, "matches no photos"),
        ("nonsense://photos -o out.csv", 1, "Protocol not known"),
        ("photos -o photos", 1, "not a folder of hogpose's parts"),
        ("photos -o out.csv --save-descriptors photos", 1, "choose another name"),
        ("photos", 2, "required"),
    ],
)
def test_refusals_name_the_cause(arguments, status, message, capsys, monkeypatch):
    Path("empty").mkdir()
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(SystemExit) as exit_:
        sys.exit(main(["annotate", *arguments.split()]))
    assert exit_.value.code == status and message in capsys.readouterr().err
    assert not list(Path().glob("*out*"))


def test_the_demo_runs_as_a_program_without_the_training_libraries():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hogpose_jobs", "demo"],
        capture_output=True,
        text=True,
        check=True,
    )
    header, face = (line.split() for line in result.stdout.splitlines())
    assert abs(float(face[header.index("yaw")])) < 13
    assert Image.open("hogpose-demo.jpg").size == (512, 600)
    assert not {"torch", "sklearn", "zarr", "distributed", "av"} & set(result.stderr.split())


def test_the_doctor_compares_each_kernel(cuda, capsys):
    assert main(["doctor"]) == 0
    assert capsys.readouterr().out.count("agrees with the CPU") == 12


def test_the_doctor_notices_a_wrong_kernel_and_a_missing_gpu(emulated, monkeypatch, capsys):
    monkeypatch.setattr("hogpose_kernels.cuda.cells.CELL_CLIP", 0.1)
    assert main(["doctor"]) == 1
    assert "cells kernel     DIFFERS" in capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert main(["doctor"]) == 0
    assert "cuda extra" in capsys.readouterr().out


@pytest.mark.parametrize(("width", "turn"), [(240, 25), (480, -10)])
def test_a_token_has_its_eyes_level_and_in_place(portrait, width, turn):
    Image.fromarray(portrait).rotate(turn, Image.Resampling.BICUBIC).save("tilted.png")
    assert main(["token", "tilted.png", "photos/grey.png", "-o", "tokens", "--width", str(width)]) == 0
    assert sorted(path.name for path in Path("tokens").glob("[!.]*")) == [
        "tilted.png.token0.jpg",
        "tokens.csv",
    ]
    (face,) = annotate("tokens/tilted.png.token0.jpg")
    assert (face["width"], face["height"]) == (width, width * 4 // 3)
    eyes = column([face], "right_eye_x", "right_eye_y", "left_eye_x", "left_eye_y")
    np.testing.assert_allclose(np.divide(eyes, width), [[0.375, 0.6, 0.625, 0.6]], atol=0.012)


def test_a_token_puts_marked_eyes_on_the_standards_pixels():
    photo = np.zeros((900, 900, 3), np.uint8)
    photo[296:305, 496:505, 0] = photo[376:385, 336:345, 1] = 255
    token = cut_token(photo, np.array([[500.5, 300.5], [340.5, 380.5]]), 240)[100:200, 60:180].astype(float)
    centres = [center_of_mass(token[..., channel]) for channel in (0, 1)]
    np.testing.assert_allclose(np.add(centres, [100, 60]), [[144, 149], [144, 90]], atol=0.2)


def test_a_rerun_replaces_its_own_pictures_and_no_other_photos():
    annotate("photos/more", "--save-crops", "crops")
    annotate("photos/more", "--save-crops", "crops", "--max-faces", "1", "--restart")
    (first,) = Path("crops").iterdir()
    before = first.read_bytes()
    for _ in range(2):
        annotate("photos/a ü.jpg", "--save-crops", "crops", "--restart")
    assert len(list(Path("crops").iterdir())) == 2 and first.read_bytes() == before


def test_a_picture_that_cannot_be_written_does_not_cost_the_table(capsys):
    Path("photos/grey.png").rename(f"photos/more/{'n' * 245}.png")
    assert len(annotate("photos/more", "--overlays", "overlays", status=1)) == 3
    assert "1 photos lack their pictures" in capsys.readouterr().err
    assert [path.name for path in Path("overlays").iterdir()] == ["a ü.jpg.overlay.jpg"]


def test_kernels_run_where_nothing_can_be_cached(monkeypatch, caplog):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert compiled(lambda value: value + 1)(1) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text
