"""Real processes that are killed, crash, hang, or run out of something."""

import json
import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from PIL import Image

import hogpose_jobs
from hogpose import Model
from hogpose_jobs.cli import main
from hogpose_jobs.execution import annotator
from tests.jobs.running import annotate, assert_same_faces, column, launch, read, summary, wait_for, work

JOB = ("annotate", "album", "-o", "faces.parquet", "--device", "cpu", "--json")
WAYS = pytest.mark.parametrize("way", [(), ("--workers", "2")], ids=["in process", "cluster"])


@pytest.fixture
def expected(album, faulty):
    """The rows of an album that takes long enough, from now on, to be interrupted."""
    album(150)
    rows = annotate("album", output="expected.parquet")
    faulty("DECODE_SECONDS", str(0.035 * min(psutil.cpu_count(), 4)))
    return rows


@pytest.fixture
def under_way():
    """Start the job, and return it once it has committed something."""
    jobs = []

    def committed():
        with suppress(hogpose_jobs.JobError):
            status = hogpose_jobs.status("faces.parquet")
            return status.state == "running" and 10 < status.done < status.inputs

    def start(*arguments):
        jobs.append(launch(*JOB, *arguments, process_group=0))
        wait_for(committed)
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
        job.communicate()


def assert_whole(expected):
    rows = read("faces.parquet")
    assert column(rows, "source") == column(expected, "source")
    assert_same_faces(rows, expected)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@WAYS
@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)], ids=["KILL", "TERM"]
)
def test_a_stopped_job_leaves_the_earlier_table_and_goes_on_from_its_commits(
    expected, under_way, faulty, way, stop, status, capsys
):
    earlier = annotate("album/000.png")
    job = under_way(*way)
    assert main(JOB) == 1 and f"process {job.pid}" in capsys.readouterr().err
    children = psutil.Process(job.pid).children(recursive=True)
    (os.kill if stop == signal.SIGKILL else os.killpg)(job.pid, stop)
    log = job.communicate()[1]
    assert job.returncode == status and (stop == signal.SIGKILL or "Traceback" not in log), log
    wait_for(lambda: all(map(is_gone, children)))
    assert read("faces.parquet") == earlier and hogpose_jobs.status("faces.parquet").state == "interrupted"
    faulty("DECODE_SECONDS", "0")
    processed, skipped = work("album")
    assert skipped > 10 and processed == 150 - skipped > 0
    assert_whole(expected)


@pytest.mark.parametrize("victim", ["worker", "decoder"])
def test_a_killed_worker_costs_nothing(expected, under_way, victim):
    job = under_way("--workers", "2")
    family = psutil.Process(job.pid).children(recursive=True)
    decoder = next(own for own in family if "execution.decoder" in own.cmdline()[-1])
    (decoder if victim == "decoder" else decoder.parent()).kill()
    printed, log = job.communicate()
    assert job.returncode == 0, log
    assert json.loads(printed)["processed"] == 150
    assert_whole(expected)


@WAYS
def test_a_file_that_crashes_or_hangs_the_decoder_alone_gets_an_error_row(album, faulty, way):
    paths = album(20)
    expected = annotate("album", output="expected.parquet")
    for number, fault in ((3, b"CRASH"), (4, b"HANG"), (17, b"RAISE")):
        paths[number].write_bytes(paths[number].read_bytes() + fault)
    rows = annotate("album", "--decode-timeout", "1", *way, status=3)
    for number, cause in ((17, "IndexError"), (4, "hung"), (3, "crashed")):
        assert cause in rows.pop(number)["error"]
        del expected[number]
    assert_same_faces(rows, expected)
    assert work("album") == [0, 20]


def test_a_storage_error_is_waited_out_and_is_never_remembered(album, faulty):
    album(3)
    faulty("NO_PAUSES", "1")
    Path("album/000.png.failures").write_bytes(b".." * 2)
    Path("album/001.png.failures").write_bytes(b"." * 99)
    rows = annotate("album", status=3)
    assert column(rows, "status") == ["ok", "error", "ok"] and "Input/output error" in rows[1]["error"]
    Path("album/001.png.failures").unlink()
    assert work("album") == [1, 2] and column(read("faces.parquet"), "status") == ["ok"] * 3


def test_storage_that_is_down_stops_the_job(album, faulty, capsys):
    paths = album(60)
    faulty("NO_PAUSES", "1")
    earlier = annotate("album/000.png")
    for path in paths:
        Path(f"{path}.failures").write_bytes(b"." * 5)
    assert annotate("album", status=1) == earlier and "out of reach" in capsys.readouterr().err
    for path in paths:
        Path(f"{path}.failures").unlink()
    assert summary("album")["faces"] == 60


@pytest.mark.parametrize(("room", "committed"), [(3000, False), (40_000, True)], ids=["state", "table"])
def test_a_full_disk_fails_the_job_and_loses_nothing(album, room, committed):
    album(100)
    earlier = annotate("album/000.png", output="faces.jsonl")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    job = launch("annotate", "album", "-o", "faces.jsonl", "--device", "cpu", preexec_fn=limit)
    log = job.communicate()[1]
    assert job.returncode == 1 and "cannot write it" in log and "Traceback" not in log
    assert read("faces.jsonl") == earlier and not list(Path().rglob("*.partial"))
    assert work("album", output="faces.jsonl") == ([0, 100] if committed else [99, 1])
    assert len(read("faces.jsonl")) == 100


def test_a_slow_shard_hands_back_what_it_has_not_reached(album, monkeypatch):
    album(12)
    expected = annotate("album", output="expected.parquet")
    monkeypatch.setattr(annotator, "_SHARD_SECONDS", 0)
    monkeypatch.setattr("hogpose_jobs.execution.sandboxes._MOST_ITEMS", 2)
    annotate("album")
    assert_whole(expected)


def test_a_device_without_memory_for_one_photo_fails_the_job_and_blames_no_file(album, monkeypatch, capsys):
    album(2)
    with monkeypatch.context() as patch:
        patch.setattr(Model, "_measure_trip", lambda *arguments: bytearray(2**60))
        assert main(JOB) == 1 and "out of memory" in capsys.readouterr().err
    assert summary("album")["faces"] == 2


@pytest.mark.gpu
def test_a_job_on_a_gpu_with_little_memory(album, portrait, gpu):
    import cupy

    album(100)
    Image.fromarray(portrait).resize((1024, 1200)).crop((-2000, -1500, 2000, 1500)).save("album/large.jpg")
    expected = annotate("album", "--min-face", "40", output="expected.parquet")
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 120_000_000)
    try:
        rows = annotate("album", "--min-face", "40", device=gpu)
    finally:
        pool.set_limit(0)
    assert_same_faces(rows[:100], expected[:100])
    assert_same_faces(rows[100:101], expected[100:101], degrees=3)


def test_of_runs_that_start_together_one_works_at_a_time(album, faulty):
    album(30)
    faulty("DECODE_SECONDS", "0.05")
    results = [(job.communicate(), job.returncode) for job in [launch(*JOB) for _ in range(3)]]
    assert sum(json.loads(printed)["processed"] for (printed, _), status in results if not status) == 30
    assert all(not status or "another run" in log for (_, log), status in results)
    assert len(read("faces.parquet")) == 30 and not list(Path().rglob("lock-*"))
