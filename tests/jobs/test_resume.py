"""The same command again."""

import json
import os
import shutil
import signal
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import hogpose_jobs
from hogpose.models.storage import model_path
from hogpose_jobs.cli import main
from hogpose_jobs.state import ledger, lock
from hogpose_jobs.storage import reading
from tests.jobs.running import annotate, assert_same_faces, column, read, summary, work

STATE = Path(".faces.parquet.hogpose")


def refusal(capsys, *arguments):
    capsys.readouterr()
    before = read("faces.parquet")
    assert annotate(*arguments, status=1) == before
    return capsys.readouterr().err


def test_only_what_is_new_or_changed_is_processed_and_what_was_removed_is_dropped(album):
    paths = album(8)
    assert work("album") == [8, 0]
    written = Path("faces.parquet").stat().st_mtime_ns
    assert work("album") == [0, 8] and Path("faces.parquet").stat().st_mtime_ns == written
    shutil.copy(paths[0], paths[6])
    shutil.copy(paths[7], "album/002b.png")
    os.utime(paths[1], (0, 0))
    paths[4].unlink()
    assert work("album") == [3, 5]
    rows, fresh = read("faces.parquet"), annotate("album", output="fresh.parquet")
    assert column(rows, "source") == column(fresh, "source")
    assert_same_faces(rows, fresh)
    assert sorted(column(pq.read_table(STATE / "segments").to_pylist(), "source")) == column(rows, "source")
    Path("faces.parquet").unlink()
    assert work("album") == [0, 8] and read("faces.parquet") == rows


def test_an_edited_manifest_costs_only_the_photos_whose_rows_changed(album):
    album(3)
    lines = [
        "album/000.png,a,40,25,50,60",
        "album/001.png,b,,,,",
        "album/000.png,c,41,25,50,60",
        "album/002.png,d,,,,",
    ]
    for order, processed, ids in (([0, 1, 2], 3, "abc"), ([3, 1, 0, 2], 1, "dbac"), ([3, 1, 2], 1, "dbc")):
        Path("list.csv").write_text("\n".join(["source,id,x,y,w,h", *(lines[number] for number in order)]))
        assert work("list.csv")[0] == processed
        assert "".join(column(read("faces.parquet"), "id")) == ids
    assert column(read("faces.parquet"), "face") == [0, 0, 0]


def test_other_settings_or_another_model_are_never_mixed_in(album, capsys):
    album(2)
    shutil.copy(model_path("default"), "mine.npz")
    annotate("album")
    assert work("album", "--model", "mine.npz", "--frontal-limits", "5,5,8") == [0, 2]
    message = refusal(capsys, "album", "--min-face", "60")
    assert "min_face was null and is now 60" in message and "--restart" in message
    shutil.copy(model_path("hog-svr"), "mine.npz")
    assert "the model was default" in refusal(capsys, "album", "--model", "mine.npz")
    assert work("album", "--model", "mine.npz", "--restart") == [2, 0]
    Path("faces.parquet").unlink()
    assert work("album") == [2, 0]


@pytest.mark.parametrize("named_by", ["folder", "manifest", "shell"])
def test_a_drive_that_is_not_mounted_costs_no_rows(album, named_by, capsys):
    paths = album(10)
    Path("list.csv").write_text("\n".join(["source", *map(str, paths)]))

    def arguments():
        return {"folder": ["album"], "manifest": ["list.csv"], "shell": map(str, Path("album").iterdir())}[
            named_by
        ]

    annotate(*arguments())
    Path("away").mkdir()
    for path in paths[:6]:
        path.rename(f"away/{path.name}")
    assert "6 of the 10 inputs" in refusal(capsys, *arguments())
    for path in paths[:6]:
        Path(f"away/{path.name}").rename(path)
    assert work(*arguments()) == [0, 10]
    for path in paths[:6]:
        path.unlink()
    assert summary(*arguments(), "--drop-missing", status=3 * (named_by == "manifest"))["faces"] == 4


def test_naming_fewer_inputs_is_not_vanishing(album):
    paths = album(10)
    annotate("album")
    assert work(str(paths[0])) == [0, 1]


def test_exit_status_3_is_for_new_errors(photos):
    assert column([summary("photos", status=3), summary("photos")], "errors", "new_errors") == [
        [1, 1],
        [1, 0],
    ]
    assert work("photos", "--retry-errors", status=3) == [1, 3]
    Path("photos/empty.jpg").touch()
    assert column([summary("photos", status=3)], "errors", "new_errors") == [[2, 1]]
    shutil.copy("photos/grey.png", "photos/broken.jpg")
    assert summary("photos")["errors"] == 1


def test_too_many_errors_keep_the_earlier_table_however_often_the_job_runs(photos, capsys):
    annotate("photos", "--max-errors", "1", status=3)
    for name in "xy":
        Path(f"photos/{name}.jpg").touch()
    for _ in range(2):
        assert "--max-errors 1" in refusal(capsys, "photos", "--max-errors", "1")
    assert summary("photos", "--max-errors", "2", status=3)["errors"] == 3


def test_a_file_that_may_not_be_read_is_tried_in_every_run_and_is_news_once(album, faulty):
    album(2)
    Path("album/001.png.denied").touch()
    assert work("album", status=3) == [2, 0]
    assert work("album") == [1, 1] and read("faces.parquet")[1]["error"] == "Permission denied"
    Path("album/001.png.denied").unlink()
    assert column(annotate("album"), "status") == ["ok", "ok"]


def test_a_folder_that_cannot_be_listed_for_now_fails_the_job(photos, monkeypatch, capsys):
    annotate("photos", status=3)
    listdir = os.listdir

    def failing(folder):
        if folder.endswith("more"):
            raise OSError(5, "Input/output error")
        return listdir(folder)

    monkeypatch.setattr("hogpose_jobs.storage.retries._PAUSES", ())
    monkeypatch.setattr(reading.os, "listdir", failing)
    assert "Input/output error" in refusal(capsys, "photos")


def test_pictures_are_made_for_finished_inputs_that_lack_them(album):
    paths = album(3)
    annotate("album")
    for processed in (3, 0):
        assert work("album", "--overlays", "overlays")[0] == processed
    shutil.rmtree("overlays")
    annotate("album", "--overlays", "overlays")
    assert len(list(Path("overlays").iterdir())) == 3
    shutil.copy(paths[0], "album/new.png")
    annotate("album")
    annotate("album", "--overlays", "overlays")
    assert len(list(Path("overlays").iterdir())) == 4


def test_many_small_commits_are_merged(album, monkeypatch):
    monkeypatch.setattr(ledger, "_MOST_SMALL_SEGMENTS", 2)
    album(3)
    for pattern in ("album/000.png", "album/00[01].png", "album"):
        rows = annotate(pattern)
    assert len(list((STATE / "segments").iterdir())) == 1
    Path("faces.parquet").unlink()
    assert work("album") == [0, 3] and read("faces.parquet") == rows


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("job.json", "{", "damaged"),
        ("job.json", '{"format": "hogpose-job", "version": 99}', "newer hogpose"),
        ("segments/000000000.parquet", "", "damaged"),
    ],
)
def test_damaged_or_newer_state_is_refused_until_the_job_starts_over(album, name, text, cause, capsys):
    album(2)
    annotate("album")
    (STATE / name).write_text(text)
    assert cause in refusal(capsys, "album")
    assert work("album", "--restart") == [2, 0] and work("album") == [0, 2]


def test_a_lock_from_another_machine_holds_while_it_is_renewed(album, capsys):
    album(1)
    annotate("album")
    claim = replace(lock.Claim.of(os.getpid()), host="elsewhere")
    (STATE / "lock-other.json").write_text(json.dumps(asdict(claim)))
    assert "on elsewhere" in refusal(capsys, "album")
    silent = replace(claim, renewed=claim.renewed - lock.LEASE_SECONDS)
    (STATE / "lock-other.json").write_text(json.dumps(asdict(silent)))
    assert work("album") == [0, 1] and not list(STATE.glob("lock*"))


def test_a_run_that_has_lost_its_lock_writes_nothing_more(tmp_path):
    with ledger.open_ledger(f"{tmp_path}/out.csv") as own:
        own.resume({}, "default", False, False)
        next(tmp_path.rglob("lock-*")).unlink()
        with pytest.raises(hogpose_jobs.JobError, match="lock"):
            own.save()
    assert not list(tmp_path.iterdir())


def test_status(photos, capsys):
    assert main(["status", "faces.parquet"]) == 1
    annotate("photos", status=3)
    assert main(["status", "faces.parquet", "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert column([told], "state", "inputs", "done", "faces", "errors") == [["finished", 4, 4, 3, 1]]


def test_naming_fewer_inputs_does_not_hide_a_missing_drive(album, capsys):
    paths = album(10)
    shutil.copy(paths[0], "extra.png")
    annotate("album", "extra.png")
    for path in paths[:6]:
        path.unlink()
    assert "have vanished" in refusal(capsys, "album")


def test_a_photo_in_a_new_folder_leaves_the_others_pictures_alone(album):
    (path,) = album(1)
    for month, processed in (("01", [1, 0]), ("02", [1, 1])):
        Path(f"year/{month}").mkdir(parents=True)
        shutil.copy(path, f"year/{month}")
        assert work("year", "--overlays", "drawn") == processed
    assert sorted(map(str, Path("drawn").rglob("*.jpg"))) == [
        "drawn/000.png.overlay.jpg",
        "drawn/02/000.png.overlay.jpg",
    ]


def test_a_run_that_stops_before_its_table_is_resumed(album, monkeypatch):
    album(3)
    annotate("album")
    (STATE / "segments/000000000.parquet").write_text("damage")
    jobs = (("faces.parquet", "--restart"), ("parts", "--overlays=parts/drawn"))
    with monkeypatch.context() as patch:
        patch.setattr(
            "hogpose_jobs.outputs.destination.Destination.write",
            lambda *_: signal.raise_signal(signal.SIGTERM),
        )
        assert [main(["annotate", "album", "-o", *job]) for job in jobs] == [130, 130]
    assert work("album") == work("album", jobs[1][1], output="parts") == [0, 3]
