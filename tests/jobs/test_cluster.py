import ipaddress
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
import zarr
from distributed import Client, LocalCluster
from PIL import Image
from threadpoolctl import threadpool_info

from hogpose.detection import tiles
from hogpose_jobs.cli import main
from hogpose_jobs.execution import runner, shards
from tests.jobs.running import annotate, assert_same_faces, column

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


def test_workers_and_shard_size_change_nothing(album, monkeypatch):
    album(40)
    expected = annotate("album", "--overlays", "first")
    monkeypatch.setattr(shards, "_SHARD_BYTES", {"cpu": 40_000})
    rows = annotate("album", "--workers", "2", "--overlays", "second", output="cluster.parquet")
    assert column(rows, "source") == column(expected, "source")
    assert_same_faces(rows, expected)
    assert len(list(Path("second").iterdir())) == 40


@pytest.mark.gpu
def test_a_dask_cuda_cluster_gives_what_the_cpu_gives(album, gpu, caplog):
    album(200)
    rows = annotate("album", "--workers", "8", device=gpu)
    assert "on cuda, with" in caplog.text
    assert_same_faces(rows, annotate("album", output="cpu.parquet"))


def open_nothing(spread):
    return nullcontext(spread)


def process_and_threads(spread, item):
    return os.getpid(), max(pool["num_threads"] for pool in threadpool_info())


def spread_out(spread, count):
    return spread(process_and_threads, [None] * count)


def test_a_local_cluster_is_on_loopback_needs_a_key_and_has_one_thread_a_worker():
    with runner.start(open_nothing, runner.Where(workers=2), "cpu", 0) as running:
        (seen,) = running.map(spread_out, [40])
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        addresses = [own.laddr for one in family for own in one.net_connections() if own.status == "LISTEN"]
        scheduler = next(iter(LocalCluster._instances)).scheduler_address
        for address in (scheduler, scheduler.replace("tls", "tcp")):
            with pytest.raises((OSError, TypeError)):
                Client(address, timeout=0.5)
    assert len(addresses) >= 5 and all(ipaddress.ip_address(own.ip).is_loopback for own in addresses)
    assert len(set(seen)) == 2 and {threads for _, threads in seen} == {1}


def test_a_joined_cluster_builds_the_model_once_a_worker_and_is_left_as_it_was(album, faulty, monkeypatch):
    album(40)
    expected = annotate("album", output="expected.parquet")
    faulty("MODEL_LOG", str(Path("models.log").absolute()))
    monkeypatch.setattr(shards, "_SHARD_BYTES", {"cpu": 40_000})
    with LocalCluster(n_workers=2, threads_per_worker=2, **ON_LOOPBACK) as cluster, Client(cluster) as client:
        assert_same_faces(annotate("album", "--scheduler", cluster.scheduler_address), expected)
        workers = list(client.run(os.getpid).values())
        assert sorted(map(int, Path("models.log").read_text().split())) == sorted(workers)
        assert not [child for pid in workers for child in psutil.Process(pid).children()]
        assert not [name for name in cluster.scheduler.worker_plugins if "hogpose" in name]
        assert main(["pack", "album", "-o", "a.zarr", "--scheduler", cluster.scheduler_address]) == 0
    assert zarr.open_group("a.zarr").attrs["count"] == 40


def test_a_large_photo_gives_the_same_in_threads_and_on_workers(album, portrait):
    small = np.asarray(Image.fromarray(portrait).convert("L").reduce(6))
    side = round(1.5 * tiles.SPAN * 20)
    Image.fromarray(np.tile(np.pad(small, 150), (6, 6))[:side, :side]).save("large.png", compress_level=1)
    expected = annotate("large.png", "--min-face", "20")
    assert len(expected) >= 25
    rows = annotate("large.png", "--min-face", "20", "--workers", "2", output="cluster.parquet")
    assert_same_faces(rows, expected)


def test_a_script_needs_no_main_guard(album):
    album(2)
    Path("script.py").write_text(
        "import hogpose_jobs\nprint(hogpose_jobs.annotate('album', 'out.csv', workers=2, device='cpu').faces)"
    )
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("2\n", "")


def test_a_large_job_starts_a_cluster_unasked(album, monkeypatch, caplog):
    album(2)
    annotate("album")
    assert "in this process" in caplog.text
    monkeypatch.setattr(runner, "_SECONDS_WORTH_A_CLUSTER", {"cpu": 0})
    monkeypatch.setattr(runner, "cpu_count", lambda: 2)
    annotate("album", "--restart")
    assert "with 2 Dask workers" in caplog.text
