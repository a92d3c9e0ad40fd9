"""How a job speeds up with CPU workers, and what a shard costs the scheduler and the job's own process."""

import tempfile
from contextlib import nullcontext
from itertools import repeat
from pathlib import Path

import numpy as np
import psutil
from distributed import SubprocessCluster
from joblib import cpu_count

from benchmarks.commands import annotate, linked_folder
from benchmarks.planning import made_up_inputs, made_up_rows
from hogpose_jobs.execution import runner
from hogpose_jobs.inputs.fetching import Request
from hogpose_jobs.inputs.folders import find_photos

FILES, SHARDS, PHOTOS_A_SHARD = 20_000, 500, 2000


def _speed_up(options):
    with tempfile.TemporaryDirectory() as name:
        folder = linked_folder(Path(name, "photos"), list(find_photos(options.photos)), FILES)
        times = {
            workers: annotate(options, folder, Path(name, f"{workers}.parquet"), "--workers", workers)[0]
            for workers in sorted({1, 2, cpu_count()})
        }
    for workers, seconds in times.items():
        yield f"{workers} workers, start to exit: files a second", FILES / seconds
        yield f"{workers} workers: times as fast as one", times[1] / seconds


def _rows_kit(spread):
    return nullcontext(made_up_rows(list(made_up_inputs(PHOTOS_A_SHARD)), np.random.default_rng(0)))


def _answer(rows, shard):
    return rows


def _scheduler_cost():
    """Send shards of a GPU's size, which need no work, through a scheduler that has a process to itself."""
    shard = [Request([own]) for own in made_up_inputs(PHOTOS_A_SHARD)]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with SubprocessCluster(n_workers=2, threads_per_worker=2, worker_kwargs=loopback, **loopback) as cluster:
        processes = {
            "the scheduler": psutil.Process(cluster.scheduler.process.pid),
            "the job": psutil.Process(),
        }
        where = runner.Where(scheduler=cluster.scheduler_address)
        with runner.start(_rows_kit, where, "cpu", 0) as running:
            list(running.completed(_answer, repeat(shard, 20)))
            before = {name: sum(own.cpu_times()[:2]) for name, own in processes.items()}
            assert sum(map(len, running.completed(_answer, repeat(shard, SHARDS)))) == SHARDS
            for name, own in processes.items():
                spent = sum(own.cpu_times()[:2]) - before[name]
                yield f"passing a shard of {PHOTOS_A_SHARD}: CPU time of {name}, ms", 1e3 * spent / SHARDS


def figures(options):
    yield from _speed_up(options)
    yield from _scheduler_cost()
