import json
import os
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr
from PIL import Image

import hogpose
from hogpose.images import pictures
from hogpose_jobs.cli import main
from hogpose_jobs.outputs import parts
from hogpose_jobs.outputs.schema import SCHEMA
from hogpose_jobs.state import ledger
from hogpose_jobs.storage import writing
from tests.jobs.running import annotate, assert_same_faces, column, read, summary, work


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(ledger, "_ROWS", 3)
    monkeypatch.setattr(ledger, "_DESCRIBED_ROWS", 2)
    monkeypatch.setattr(parts, "_INPUTS_A_PART", (4, 4))


def test_every_format_holds_the_same_and_parquet_says_how_it_was_made(photos):
    names = ("t.parquet", "t.csv", "t.jsonl", "t")
    typed, text, lines, folder = (annotate("photos", "--min-face", "50", output=n, status=3) for n in names)
    assert list(text[0]) == list(typed[0]) == list(lines[0]) == SCHEMA.names
    assert typed == lines == folder
    for row, spelt in zip(typed, text, strict=True):
        assert row == {name: type(row[name])(cell) if cell else None for name, cell in spelt.items()}
    for path in ("t.parquet", next(Path("t").glob("*.parquet"))):
        about = json.loads(pq.read_schema(path).metadata[b"hogpose"])
        assert (about["version"], about["model"]["name"], about["settings"]["min_face"]) == (1, "default", 50)


def test_coco_has_an_image_for_each_photo_and_serves_as_a_manifest(photos):
    Path("photos/list.csv").write_text(
        "source,id,x,y,w,h\nmore/a ü.jpg,p,50,30,75,85\n"
        "grey.png,,,,,\nbroken.jpg,q,,,,\nmore/a ü.jpg,r,,,,\n",
        "utf-8",
    )
    rows = [row for row in annotate("photos/list.csv", status=3) if row["status"] == "ok"]
    summary("photos/list.csv", output="faces.json", status=3)
    coco = json.loads(Path("faces.json").read_text("utf-8"))
    assert column(coco["images"], "file_name", "width") == [
        [f"{photos}/more/a ü.jpg", 342],
        [f"{photos}/grey.png", 80],
    ]
    assert column(coco["annotations"], "id", "input_id") == [[1, "p"], [2, "r"], [3, "r"]]
    assert set(column(coco["annotations"], "image_id")) == {coco["images"][0]["id"]}
    assert column(coco["annotations"], "bbox") == column(rows, *"xywh")
    assert column(coco["annotations"], "yaw", "score") == column(rows, "yaw", "score")
    assert column(coco["errors"], "id") == ["q"] and coco["info"]["version"] == 1
    assert column(annotate("faces.json", output="again.parquet"), "x") == [*column(rows, "x"), None]


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet", "mine.jsonl", "mine.json"])
def test_only_an_earlier_result_is_replaced_unasked(photos, name, capsys):
    Path(name).write_text('{"source": "precious"}\n')
    assert main(["annotate", "photos/more", "-o", name]) == 1
    assert "--overwrite" in capsys.readouterr().err and "precious" in Path(name).read_text()
    assert summary("photos/more", "--overwrite", output=name)["faces"] == 2
    assert main(["annotate", name, "-o", name]) == 1
    assert summary("photos/grey.png", output=name)["faces"] == 0
    Path(name).write_text("precious again")
    assert main(["annotate", "photos/grey.png", "-o", name]) == 1


def inodes(folder):
    return {path.stat().st_ino for path in Path(folder).glob("part-*")}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_rerun_rewrites_only_the_parts_that_it_touches(album, can_exchange, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(writing, "_exchange", lambda one, other: False)
    paths = album(80)
    annotate("album", output="out")
    Path("out/_notes.txt").write_text("mine")
    before = inodes("out")
    assert len(before) > 6 and work("album", output="out") == [0, 80] and inodes("out") == before
    paths[10].unlink()
    Path("album/050b.png").write_bytes(paths[0].read_bytes())
    assert work("album", output="out") == [1, 79]
    assert 1 <= len(inodes("out") - before) <= 3
    next(Path("out").glob("part-*")).unlink()
    rows, fresh = annotate("album", output="out"), annotate("album")
    assert column(rows, "source") == column(fresh, "source")
    assert_same_faces(rows, fresh)
    assert Path("out/_notes.txt").read_text() == "mine"


@pytest.mark.parametrize("output", ["out", "out.csv"])
def test_a_reader_sees_the_earlier_table_at_every_step_until_the_new_one_is_whole(album, output, monkeypatch):
    album(30)
    earlier, seen = annotate("album/01*", output=output), []

    def watched(function):
        return lambda *arguments, **options: (function(*arguments, **options), seen.append(read(output)))[0]

    for name in ("fsync", "replace", "rename", "link", "unlink", "remove"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    later = annotate("album", "--restart", "--min-face", "30", output=output)
    assert seen == [earlier] * seen.count(earlier) + [later] * seen.count(later)
    assert seen.count(earlier) > 5 and len(later) == 30


def test_descriptors_are_the_estimators_hog_of_each_face_and_follow_reruns(photos):
    annotate("photos", status=3)
    assert work("photos", "--save-descriptors", "hog.zarr", status=3) == [4, 0]
    store = zarr.open_group("hog.zarr", mode="r")
    before = store["descriptors"][:]
    assert store["rows"][:].tolist() == [0, 3, 4] and store.attrs["version"] == 1
    image = Image.open("photos/a ü.jpg")
    image.draft("L", image.size)
    faces = hogpose.load(device="cpu").measure(
        pictures(np.asarray(image), None), hogpose.Settings(), describe=True
    )
    np.testing.assert_allclose(before[:1], faces["descriptor"], atol=1e-3)
    Path("photos/a ü.jpg").unlink()
    assert work("photos", "--save-descriptors", "hog.zarr") == [0, 3]
    store = zarr.open_group("hog.zarr", mode="r")
    assert store["rows"][:].tolist() == [2, 3] and (store["descriptors"][:] == before[1:]).all()
    Path("hog.zarr/notes.txt").write_text("mine")
    assert main(["annotate", "photos/more", "-o", "faces.parquet", "--save-descriptors", "hog.zarr"]) == 1
    assert Path("hog.zarr/notes.txt").exists() and not list(Path().glob(".hog*"))
