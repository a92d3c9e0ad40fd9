"""Each kind of source gives the faces of the same photos in a folder."""

import os
import tarfile
import zipfile
from io import BytesIO
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from PIL import Image

from hogpose_jobs.cli import main
from hogpose_jobs.inputs.containers import columns, tars
from tests.jobs.running import annotate, assert_same_faces, column, work


@pytest.fixture
def paths(album):
    return album(5)


@pytest.fixture
def expected(paths):
    return annotate("album", output="expected.parquet")


def members(paths):
    clutter = {"set/000.cls": b"1", "__MACOSX/set/._000.png": b"junk", "set/.hidden.png": b"junk"}
    return clutter | {f"set/é {path.name}": path.read_bytes() for path in paths}


def write_tar(name, files):
    with tarfile.open(name, "w:gz" if name.endswith("gz") else "w") as archive:
        for member, data in files.items():
            header = tarfile.TarInfo(member)
            header.size = len(data)
            archive.addfile(header, BytesIO(data))


def write_zip(name, files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in files.items():
            archive.writestr(member, data)


@pytest.mark.parametrize(
    ("name", "write"), [("a.tar", write_tar), ("a.tar.gz", write_tar), ("a.ZIP", write_zip)]
)
def test_archives(paths, expected, name, write):
    write(name, members(paths))
    rows = annotate(name, "--save-crops", "crops")
    assert column(rows, "source", "member") == [
        [str(Path(name).absolute()), f"set/é {p.name}"] for p in paths
    ]
    assert_same_faces(rows, expected)
    assert Path(f"crops/{name}/set/é 004.png.face0.jpg").exists()


def test_an_unchanged_tar_is_not_read_again_and_a_changed_one_is(paths, monkeypatch):
    write_tar("a.tar", members(paths))
    assert work("a.tar") == [5, 0]
    with monkeypatch.context() as patch:
        patch.delattr(tars, "index")
        assert work("a.tar") == [0, 5]
    write_tar("a.tar", members(paths[:2]))
    assert work("a.tar") == [2, 0]
    assert len(list(Path(".faces.parquet.hogpose/indexes").iterdir())) == 1


def test_links_in_a_tar_give_their_targets_photo(paths, expected):
    os.link(paths[0], "album/hard.png")
    Path("album/soft.png").symlink_to("001.png")
    with tarfile.open("a.tar", "w") as archive:
        archive.add("album")
    rows = annotate("a.tar")
    assert_same_faces(rows, expected + expected[:2])
    assert column(rows[-2:], "member") == ["album/hard.png", "album/soft.png"]


@pytest.mark.parametrize("into", [-100, 2000], ids=["a header", "a photo"])
def test_a_cut_off_tar_gives_its_whole_photos_and_an_error(paths, expected, into):
    write_tar("a.tar", members(paths))
    with tarfile.open("a.tar") as archive:
        os.truncate("a.tar", archive.getmember("set/é 003.png").offset_data + into)
    rows = annotate("a.tar", status=3)
    assert_same_faces(rows[:3], expected[:3])
    assert set(column(rows[3:], "status")) == {"error"} and "cut off" in rows[-1]["error"]


def test_damage_in_a_zip_costs_one_member_or_one_row(paths):
    write_zip("a.zip", members(paths))
    data = bytearray(Path("a.zip").read_bytes())
    data[zipfile.ZipFile("a.zip").getinfo("set/é 001.png").header_offset + 3000] ^= 0xFF
    Path("a.zip").write_bytes(data)
    Path("b.zip").write_bytes(data[:5000])
    assert column(annotate("a.zip", "b.zip", status=3), "status") == [
        "ok",
        "error",
        "ok",
        "ok",
        "ok",
        "error",
    ]


def test_a_member_cannot_put_a_picture_outside_its_folder(paths):
    write_zip("a.zip", {"../../out.png": paths[0].read_bytes(), "/=1+1.png": paths[0].read_bytes()})
    annotate("a.zip", "--overlays", "deep/overlays")
    assert sorted(map(str, Path().rglob("*.overlay.jpg"))) == [
        "deep/overlays/a.zip/=1+1.png.overlay.jpg",
        "deep/overlays/a.zip/out.png.overlay.jpg",
    ]


@pytest.mark.parametrize("group_bytes", [1, 10**9])
@pytest.mark.parametrize("layout", ["bytes", "Hugging Face"])
def test_parquet_with_an_image_column(paths, expected, layout, group_bytes, monkeypatch):
    monkeypatch.setattr(columns, "_GROUP_BYTES", group_bytes)
    named = layout != "bytes"
    images = [{"bytes": p.read_bytes(), "path": p.name} if named else p.read_bytes() for p in paths]
    table = pa.table({"source": ["the web"] * 6, "id": range(6), "image": [*images, None]})
    pq.write_table(table, "set.parquet", row_group_size=4)
    rows = annotate("set.parquet", status=3)
    assert column(rows, "frame", "id") == [[number, str(number)] for number in range(6)]
    assert column(rows[:5], "member") == [path.name if named else None for path in paths]
    assert_same_faces(rows[:5], expected)
    assert "no image" in rows[5]["error"]


def test_a_parquet_manifest_with_thumbnails_is_still_a_manifest(paths):
    pq.write_table(pa.table({"source": ["album/000.png"], "image": [b"thumbnail"]}), "list.parquet")
    assert column(annotate("list.parquet"), "source", "status") == [[str(paths[0]), "ok"]]


LAYOUTS = {
    "grey": lambda stack: stack,
    "RGB": lambda stack: stack[..., None].repeat(3, axis=3),
    "channels first": lambda stack: stack[:, None].repeat(3, axis=1),
    "floats": lambda stack: stack / np.float32(255),
    "one image": lambda stack: stack[0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_zarr_arrays(paths, expected, layout):
    values = LAYOUTS[layout](np.stack([Image.open(path) for path in paths]))
    group = zarr.open_group("set.zarr", zarr_format=2 if layout == "RGB" else 3)
    group.create_array("images", data=values, chunks=(2, *values.shape[1:]))
    rows = annotate("set.zarr" if layout in ("grey", "RGB") else "set.zarr/images")
    assert column(rows, "frame") == list(range(1 if layout == "one image" else 5))
    assert_same_faces(rows, expected[: len(rows)])


def test_a_changed_zarr_chunk_is_noticed_and_a_damaged_one_is_an_error(paths):
    array = zarr.create_array(
        "set.zarr", data=np.stack([Image.open(path) for path in paths]), chunks=(1, 150, 128)
    )
    annotate("set.zarr")
    array[0] = 1
    assert column(annotate("set.zarr"), "status")[:2] == ["no_face", "ok"]
    Path("set.zarr/c/0/0/0").write_bytes(b"damage")
    assert column(annotate("set.zarr", status=3), "status") == ["error", *["ok"] * 4]


def test_patterns(paths):
    Path("album").rename("set [2020]")
    Path("set [2020]/deep/er").mkdir(parents=True)
    Path("set [2020]/004.png").rename("set [2020]/deep/er/004.png")
    Path("set [2020]/notes.csv").write_text("not a manifest")
    Path("set [2020]/deep/er/loop").symlink_to("..")
    for pattern, numbers in {
        "set [2020]": "01234",
        "set [2020]/*.png": "0123",
        "set [2020]/00[02].png": "02",
        "set [2020]/**/*.png": "01234",
        "set [2020]/**": "01234",
        "set [2020]/d**/e**/*.png": "4",
        "set [2020]/*": "01234",
        "s?t*/d*": "4",
    }.items():
        found = [Path(source).stem[-1] for source in column(annotate(pattern, "--restart"), "source")]
        assert sorted(found) == sorted(numbers), pattern


def test_a_folder_gives_its_archives_only_if_it_has_no_photos(paths, caplog):
    Path("shards").mkdir()
    for folder in ("shards", "album"):
        write_tar(f"{folder}/0.tar", members(paths[:2]))
    pq.write_table(pa.table({"url": ["a"]}), "shards/0.parquet")
    assert len(annotate("shards")) == 2
    assert len(annotate("album")) == 5 and "passed over 1 archives" in caplog.text


def test_a_pipe_and_a_broken_link_get_error_rows(paths):
    os.mkfifo("album/pipe.jpg")
    Path("album/link.jpg").symlink_to("gone")
    assert column(annotate("album", status=3)[5:], "error") == [
        "No such file or directory",
        "not a regular file",
    ]


def test_a_filesystem_that_only_this_process_has(paths, expected, tmp_path):
    folder = f"memory://{tmp_path.name}"
    write_zip("a.zip", members(paths[3:]))
    for path in (*paths[:3], Path("a.zip")):
        fsspec.filesystem("memory").pipe(f"{folder}/{path.name}", path.read_bytes())
    assert_same_faces(annotate(folder, f"{folder}/a.zip"), expected)


@pytest.mark.parametrize("workers", [[], ["--workers", "2"]], ids=["threads", "cluster"])
def test_a_packed_store_gives_what_its_inputs_give(paths, portrait, workers):
    Image.fromarray(portrait).save("album/colour.png")
    Path("album/empty.png").touch()
    write_zip("a.zip", members(paths[:1]))
    Path("list.csv").write_text("source,id,x,y,w,h,yaw,subject\nalbum/002.png,a,40,25,50,60,-3.5,ann\n")
    inputs = ["list.csv", "album/00[34].png", "album/colour.png", "album/empty.png", "a.zip"]
    assert main(["pack", *inputs, "-o", "all.zarr", *workers]) == 3
    rows, expected = annotate("all.zarr", status=3), annotate(*inputs, output="direct.parquet", status=3)
    assert_same_faces(rows, expected)
    assert column(rows, "id", "error") == column(expected, "id", "error")
    assert rows[-1]["member"].endswith("a.zip/set/é 000.png")
    store = zarr.open_group("all.zarr", mode="r")
    assert (store["angles"][0, 0], store["subjects"][:][0]) == (-3.5, "ann")
    offset, shape = store["offsets"][1], store["shapes"][1]
    assert (store["pixels"][offset : offset + shape.prod()].reshape(shape) == Image.open(paths[3])).all()


def test_pack_takes_a_shard_in_steps_if_its_photos_are_large(paths, expected, monkeypatch):
    monkeypatch.setattr("hogpose_jobs.packing._MOST_PIXELS", 1)
    monkeypatch.setattr("hogpose_jobs.execution.sandboxes._MOST_ITEMS", 2)
    assert main(["pack", "album", "-o", "all.zarr"]) == 0
    assert_same_faces(annotate("all.zarr"), expected)


def test_pack_replaces_only_its_own_store_and_only_when_asked(paths, capsys):
    assert main(["pack", "album", "-o", "all.zarr"]) == 0
    assert main(["pack", "album/000.png", "-o", "all.zarr"]) == 1
    assert main(["pack", "all.zarr", "-o", "album", "--overwrite"]) == 1 and paths[0].exists()
    assert main(["pack", "album/000.png", "-o", "all.zarr", "--overwrite"]) == 0
    assert len(annotate("all.zarr")) == 1
    zarr.open_group("all.zarr").attrs["version"] = 99
    assert main(["annotate", "all.zarr", "-o", "new.csv"]) == 1 and "newer hogpose" in capsys.readouterr().err


def test_a_damaged_shard_among_others_is_an_error(paths):
    Path("shards").mkdir()
    pq.write_table(pa.table({"image": [paths[0].read_bytes()], "y": [1]}), "shards/0.parquet")
    Path("shards/1.parquet").write_bytes(Path("shards/0.parquet").read_bytes()[:-100])
    write_tar("shards/2.tgz", members(paths[:1]))
    Path("shards/2.tgz").write_bytes(Path("shards/2.tgz").read_bytes()[:-8] + b"checksum")
    assert column(annotate("shards", status=3), "status") == ["ok", "error", "ok", "error"]


def test_tars_that_were_joined_give_all_their_photos(paths, expected):
    write_tar("a.tar", members(paths[:2]))
    write_tar("b.tar", members(paths[2:]))
    Path("both.tar").write_bytes(Path("a.tar").read_bytes() + Path("b.tar").read_bytes())
    assert_same_faces(annotate("both.tar"), expected)


def test_a_packed_store_that_has_lost_a_chunk_is_refused(photos, capsys):
    assert main(["pack", "photos/more", "-o", "packed.zarr"]) == 0
    Path("packed.zarr/pixels/c/0").unlink()
    assert main(["annotate", "packed.zarr", "-o", "faces.csv"]) == 1
    assert "has lost part of its pixels" in capsys.readouterr().err


@pytest.mark.parametrize("table", ["first.csv", "first.parquet", "first.json"])
def test_a_table_of_members_and_frames_is_a_manifest(album, table):
    paths = album(3)
    with tarfile.open("photos.tar.gz", "w:gz") as archive:
        for path in paths:
            archive.add(path, f"={path.name}")
    zarr.create_array("photos.zarr", data=np.stack([np.asarray(Image.open(path)) for path in paths]))
    first = annotate("photos.tar.gz", "photos.zarr", "album", output="expected.parquet")
    assert main(["annotate", "photos.tar.gz", "photos.zarr", "album", "-o", table]) == 0
    assert column(annotate(table), "source", "member", "frame", "x") == column(
        first, "source", "member", "frame", "x"
    )
    Path("odd.csv").write_text("source,member,frame\nphotos.zarr,,7\nalbum/000.png,,7\n")
    rows = annotate("odd.csv", output="odd.parquet", status=3)
    assert column(rows, "error", "frame") == [["it holds no such member or frame", 7], [None, None]]
