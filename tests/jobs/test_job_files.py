import json
import sys
from pathlib import Path

import pytest

import hogpose_jobs
from hogpose_jobs.cli import main
from tests.jobs.running import annotate, read

PLACES = 'inputs = ["../photos"]\noutput = "out.parquet"\n'


@pytest.fixture
def job(photos):
    Path("jobs").mkdir()
    return Path("jobs/nightly.toml")


def test_a_job_file_does_what_the_flags_do(job, capsys):
    settings = 'device = "cpu"\nmax-faces = 1\nmin_face = 50\nfrontal-limits = [1, 2, 3.5]\nno-align = true\n'
    job.write_bytes(f"\ufeff{PLACES}{settings}overlays = 'drawn'\njson = true".replace("\n", "\r\n").encode())
    assert main(["run", str(job)]) == 3
    assert json.loads(capsys.readouterr().out)["processed"] == 4 and Path("jobs/drawn/more").exists()
    flags = "--max-faces 1 --min-face 50 --frontal-limits 1,2,3.5 --no-align"
    assert read("jobs/out.parquet") == annotate("photos", *flags.split(), status=3)
    assert main(["annotate", "photos", "-o", "jobs/out.parquet", *flags.split()]) == 0
    assert hogpose_jobs.run(job).skipped == 4
    assert main(["run", str(job), "--restart"]) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLACES + "min_faec = 50", "did you mean min_face"),
        (PLACES + "[annotate]\ncrops = true", "no key 'annotate'"),
        (PLACES + "min-face = 50\nmin_face = 60", "twice"),
        (PLACES + 'crops = "false"', "true or false"),
        (PLACES + "workers = 1.5", "whole number"),
        (PLACES + "max_errors = true", "whole number"),
        (PLACES + 'device = "gpu"', "auto, cpu, cuda"),
        (PLACES + "min_score = 2", "between 0 and 1"),
        (PLACES + "model = default", "line 3"),
        ('inputs = "../photos"', "needs output"),
    ],
)
def test_a_mistake_is_wrong_usage_and_names_its_cause(job, text, cause, capsys):
    job.write_text(text)
    with pytest.raises(SystemExit) as exit_:
        sys.exit(main(["run", str(job)]))
    assert exit_.value.code == 2 and cause in capsys.readouterr().err
    assert list(job.parent.iterdir()) == [job]
