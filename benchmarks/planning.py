"""Planning, committing and merging made-up rows through a job's real state, with no photo read."""

import json
import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.commands import watched
from hogpose.models.model import MEASURES
from hogpose_jobs.execution.shards import Shards
from hogpose_jobs.inputs.fetching import Outcome
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.outputs.destination import Destination
from hogpose_jobs.outputs.pictures import PictureFolders
from hogpose_jobs.outputs.schema import SCHEMA
from hogpose_jobs.state import resumption
from hogpose_jobs.state.ledger import open_ledger

COUNTS = (1_000_000, 10_000_000)


def made_up_inputs(count):
    return (
        Input(f"/photos/{n // 1000:05}/{n:09}.jpg", stamp=f"25000 {n}", size=25_000) for n in range(count)
    )


def made_up_rows(inputs, rng):
    count = len(inputs)
    columns = {name: rng.normal(0, 50, count).round(3) for name in MEASURES}
    columns |= {
        "source": [own.source for own in inputs],
        "status": ["ok"] * count,
        "face": np.zeros(count, np.int32),
    }
    return pa.table({name: columns.get(name, pa.nulls(count)) for name in SCHEMA.names}, SCHEMA)


def _run(output, count):
    """Do what `annotate` does, apart from the work. Return the seconds that each step took."""
    rng, times, pictures = np.random.default_rng(0), [time.perf_counter()], PictureFolders({})
    with open_ledger(output) as ledger:
        ledger.resume({}, "none", False, False)
        total = ledger.plan.add_inputs(made_up_inputs(count))
        resumption.check_nothing_vanished(ledger, [])
        weight = resumption.begin(ledger, [], total, pictures, False, False).weight
        times.append(time.perf_counter())
        for shard in Shards(ledger.plan.todos(), weight, "cuda", 1):
            rows, marks = (
                made_up_rows([own.inputs[0] for own in shard], rng),
                [own.marks[0] for own in shard.todos],
            )
            ledger.add(rows, marks, [Outcome.DONE] * len(rows), [1] * len(rows))
            if ledger.is_full:
                ledger.commit()
        ledger.commit()
        times.append(time.perf_counter())
        Destination(output, pictures).write(ledger, {}, 0)
        ledger.finish([])
    assert pq.read_metadata(output).num_rows == count
    return np.diff([*times, time.perf_counter()]).tolist()


def figures(options):
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            command = ("-m", "benchmarks.planning", f"{folder}/out.parquet", count)
            (_, peak, steps), (again, peak_again, _) = watched(*command), watched(*command)
        for name, seconds in zip(("planning", "making shards and committing", "merging"), steps, strict=True):
            yield f"{count:,} rows: {name}, s", seconds
        yield f"{count:,} rows: peak memory, MiB", peak
        yield f"{count:,} rows, nothing new: s", again
        yield f"{count:,} rows, nothing new: peak memory, MiB", peak_again


if __name__ == "__main__":
    print(json.dumps(_run(sys.argv[1], int(sys.argv[2]))))
