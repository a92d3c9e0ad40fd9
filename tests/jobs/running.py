"""Running jobs as a user does, in this process or in one of their own, and reading what they write."""

import csv
import json
import subprocess
import sys
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from hogpose.models.model import ANGLES, BOX
from hogpose_jobs.cli import main


def read(output):
    if output.endswith(".csv"):
        with Path(output).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
    if output.endswith(".jsonl"):
        return list(map(json.loads, Path(output).read_text("utf-8").splitlines()))
    return pq.read_table(output).to_pylist()


def annotate(*arguments, output="faces.parquet", status=0, device="cpu"):
    assert main(["annotate", *arguments, "-o", output, "--device", device]) == status
    return read(output)


def summary(*arguments, output="faces.parquet", status=0):
    with redirect_stdout(StringIO()) as printed:
        assert main(["annotate", *arguments, "-o", output, "--device", "cpu", "--json"]) == status
    return json.loads(printed.getvalue())


def work(*arguments, **options):
    """Return how many inputs a run processed, and how many it skipped."""
    return column([summary(*arguments, **options)], "processed", "skipped")[0]


def column(rows, *names):
    return [[row[name] for name in names] if len(names) > 1 else row[names[0]] for row in rows]


def assert_same_faces(rows, expected, degrees=0.05):
    assert column(rows, "status", "face", "width", "height") == column(
        expected, "status", "face", "width", "height"
    )
    ours, theirs = (np.array(column(own, *ANGLES, *BOX), float) for own in (rows, expected))
    np.testing.assert_allclose(ours, theirs, atol=degrees)


def launch(*arguments, **options):
    command = [sys.executable, "-m", "hogpose_jobs", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition):
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.02)
    raise TimeoutError
