"""Inputs, outputs and state on an S3 server, and inputs on a web server, both on loopback."""

import json
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from uuid import uuid4

import fsspec
import pyarrow.parquet as pq
import pytest
import zarr
from moto.server import ThreadedMotoServer

import hogpose_jobs
from hogpose_jobs.cli import main
from hogpose_jobs.state.ledger import open_ledger
from hogpose_jobs.storage import reading
from tests.jobs.running import annotate, assert_same_faces, column, summary, work


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        yield fsspec.filesystem("s3", use_listings_cache=False)
    server.stop()


@pytest.fixture
def paths(album):
    return album(6)


@pytest.fixture
def bucket(s3, paths):
    url = f"s3://{uuid4().hex}"
    s3.mkdir(url)
    s3.pipe_file(f"{url}/set [1]/", b"")
    for path in paths:
        s3.pipe_file(f"{url}/set [1]/é {path.name}", path.read_bytes())
    return url


def read(s3, url):
    return pq.read_table(url.removeprefix("s3://"), filesystem=s3).to_pylist()


@pytest.mark.parametrize("name", ["faces.parquet", "parts"])
def test_a_job_lives_in_a_bucket_and_notices_changes_by_etag(s3, bucket, paths, name):
    output, expected = f"{bucket}/out/{name}", annotate("album")
    assert work(f"{bucket}/set [1]", output=output) == [6, 0]
    assert column(read(s3, output), "source") == [f"{bucket}/set [1]/é {path.name}" for path in paths]
    assert work(f"{bucket}/*/*.png", output=output) == [0, 6]
    for number, like in ((0, 0), (1, 5)):
        s3.pipe_file(f"{bucket}/set [1]/é 00{number}.png", paths[like].read_bytes())
    s3.rm_file(f"{bucket}/set [1]/é 002.png")
    assert work(f"{bucket}/set [1]", output=output) == [1, 4]
    assert_same_faces(read(s3, output), [expected[number] for number in (0, 5, 3, 4, 5)])
    assert hogpose_jobs.status(output).state == "finished"


def test_manifests_archives_stores_and_pictures_in_a_bucket(s3, bucket, paths, monkeypatch):
    monkeypatch.setattr(reading, "_BUFFER_BYTES", 1000)
    expected = annotate("album", output="expected.parquet")
    s3.pipe_file(
        f"{bucket}/lists/a.csv", f"source\n../set [1]/é 000.png\n{bucket}/set [1]/é 001.png".encode()
    )
    with tarfile.open("a.tar", "w") as archive:
        for path in paths[2:4]:
            archive.add(path)
    s3.put_file("a.tar", f"{bucket}/a.tar")
    assert main(["pack", *map(str, paths[4:]), "-o", f"{bucket}/a.zarr"]) == 0
    inputs = [f"{bucket}/{name}" for name in ("lists/a.csv", "a.tar", "a.zarr")]
    extras = ["--save-crops", f"{bucket}/crops", "--save-descriptors", f"{bucket}/hog.zarr"]
    assert_same_faces(annotate(*inputs, *extras, "--workers", "1"), expected)
    assert len(s3.find(f"{bucket}/crops")) == len(zarr.open_group(f"{bucket}/hog.zarr")["rows"][:]) == 6
    assert work(*inputs, *extras) == [0, 6]


def test_the_lock_and_a_strangers_file_hold_in_a_bucket(s3, bucket, capsys):
    with open_ledger(f"{bucket}/faces.csv"):
        assert main(["annotate", "album", "-o", f"{bucket}/faces.csv"]) == 1
    assert "another run" in capsys.readouterr().err
    s3.pipe_file(f"{bucket}/faces.csv", b"precious")
    assert main(["annotate", "album", "-o", f"{bucket}/faces.csv"]) == 1
    assert s3.cat_file(f"{bucket}/faces.csv") == b"precious"
    s3.mkdir(empty := f"{bucket}-empty")
    with pytest.raises(ValueError, match="name one inside"):
        hogpose_jobs.annotate("album", empty)


@pytest.fixture
def website(paths):
    """Serves the album. The first request of each kind for each file fails."""
    asked = set()

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if (self.command, self.path) in asked:
                return super().send_head()
            asked.add((self.command, self.path))
            return self.send_error(503 if "000" in self.path else 429)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=paths[0].parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_manifest_of_web_addresses_keeps_passwords_out_of_what_is_written(website, caplog):
    urls = [f"http://ann:secret@{website}/{name}" for name in ("000.png", "001.png?size=2", "gone.png")]
    Path("list.jsonl").write_text("\n".join(json.dumps({"source": url}) for url in urls))
    rows = annotate("list.jsonl", status=3)
    assert column(rows, "status") == ["ok", "ok", "error"]
    assert column(rows, "source") == [url.replace(":secret", "") for url in urls]
    assert summary("list.jsonl")["processed"] == 0 and "secret" not in caplog.text
