import json
import re
import shutil
import tarfile
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hogpose
import hogpose_jobs
from hogpose_jobs.cli import main
from hogpose_jobs.outputs.schema import SCHEMA
from hogpose_jobs.reports.digest import Digest
from hogpose_jobs.reports.report import DOUBTS
from tests.jobs.running import annotate

MARKUP = "<img src=x onerror=document.title=1><script>'\"&amp;<!--"


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', Path(page).read_text("utf-8"))[1])


def shown_faces(data):
    return [face for name, faces in data["galleries"].items() if "," in name for face in faces]


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    """Return the page, and a list of its errors and of whatever else it fetches."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda own: own.url.endswith(Path(path).name) or faults.append(own.url))
    page.goto(Path(path).resolve().as_uri())
    return page, faults


def test_the_page_works_offline_and_names_stay_text(browser, photos, album):
    album(8)
    shutil.copy(photos / "a ü.jpg", photos / f"{MARKUP}.jpg")
    (photos / f"bad {MARKUP}.jpg").write_text("?")
    rows = annotate("photos", "album", status=3)
    assert main(["report", "faces.parquet"]) == 0
    page, faults = opened(browser, "faces.html")
    assert page.inner_text("#counts").split()[:2] == [
        str(sum(row["status"] == "ok" for row in rows)),
        "faces",
    ]
    assert MARKUP in page.text_content("#causes")
    names = []
    for cell in page.locator("#map button:enabled").all():
        cell.click()
        assert (
            page.locator("#cell img").count() == page.locator("#cell svg").count() == int(cell.inner_text())
        )
        assert (
            page.eval_on_selector_all("#cell img", "all => Promise.all(all.map(own => own.decode()))")
            is not None
        )
        names += page.locator("#cell figcaption").all_text_contents()
    assert len(names) == 12 and sum(MARKUP in name for name in names) == 1
    page.click("#tabs >> text=no face")
    assert page.inner_text("#gallery").strip() == "grey.png"
    assert page.title().endswith("faces.parquet") and not faults


def test_evaluate_has_the_page_with_its_plots_and_worst_errors(browser, album):
    lines = [f"{path},{roll}" for path, roll in zip(album(5), (-25, -12, 60, 12, 25), strict=True)]
    Path("labels.csv").write_text("\n".join(["source,roll", *lines, "gone.png,0"]))
    hogpose_jobs.evaluate("labels.csv", "results", device="cpu")
    page, faults = opened(browser, "results/report.html")
    assert "002.png" in page.locator("#gallery figcaption").first.inner_text()
    assert "60  labelled" in page.locator("#gallery figcaption").first.inner_text()
    assert "gone.png" in page.text_content("#causes")
    assert page.locator("#plots img").count() == 1 and not faults


@pytest.mark.parametrize("table", ["faces.csv", "faces.jsonl", "faces.json", "faces"])
def test_every_format_gives_the_same_page(photos, table):
    pages = []
    for name in ("other.parquet", table):
        hogpose_jobs.annotate("photos", name, device="cpu")
        pages.append(data_of(hogpose_jobs.report(name)))
    assert pages[0]["counts"] == pages[1]["counts"] and pages[0]["causes"] == pages[1]["causes"]
    assert pages[0]["galleries"]["lowest score"] == pages[1]["galleries"]["lowest score"]


def test_pictures_come_from_archives_and_stores(album):
    paths = album(3)
    with tarfile.open("photos.tar.gz", "w:gz") as archive:
        for path in paths:
            archive.add(path, f"={path.name}")
    zarr.create_array("photos.zarr", data=np.stack([np.asarray(Image.open(path)) for path in paths]))
    annotate("album", "photos.tar.gz", "photos.zarr", output="faces.csv")
    pictures = [face["jpeg"] for face in shown_faces(data_of(hogpose_jobs.report("faces.csv")))]
    assert (len(pictures), len(set(pictures))) == (9, 3)
    crops = [np.asarray(Image.open(BytesIO(b64decode(own)))) for own in pictures]
    found = hogpose.load(device="cpu").annotate(crops, max_faces=1)
    np.testing.assert_allclose(found["y"] + found["h"] / 2, [52] * 9, atol=5)


def test_a_photo_that_has_gone_or_changed_is_not_shown(album):
    paths = album(3)
    annotate("album")
    paths[0].unlink()
    Image.open(paths[1]).reduce(2).save(paths[1])
    faces = sorted(shown_faces(data_of(hogpose_jobs.report("faces.parquet"))), key=lambda face: face["name"])
    assert ["jpeg" in face for face in faces] == [False, False, True] and "changed" in faces[1]["absent"]


def test_what_cannot_be_reported_is_refused(album, capsys):
    album(1)
    annotate("album")
    table = pq.read_table("faces.parquet")
    pq.write_table(table.replace_schema_metadata({"hogpose": '{"version": 99}'}), "newer.parquet")
    Path("cut.parquet").write_bytes(Path("faces.parquet").read_bytes()[:-20])
    Path("labels.csv").write_text("source,yaw\na.jpg,3")
    Path("faces.html").write_text("mine")
    causes = {
        "newer.parquet": "upgrade",
        "cut.parquet": "cannot read",
        "labels.csv": "lacks",
        "album": "neither",
    }
    for name, cause in (causes | {"gone.csv": "does not exist", "faces.parquet": "not a report"}).items():
        assert main(["report", name]) == 1
        assert cause in capsys.readouterr().err
    assert Path("faces.html").read_text() == "mine"


@given(st.integers(1, 3000), st.integers(1, 7))
def test_a_digest_counts_all_and_keeps_few(count, pieces):
    rng, digest = np.random.default_rng(count), Digest(DOUBTS)
    columns = {name: rng.normal(0, 50, count) for name in ("yaw", "pitch", "expected_error")}
    columns |= {"status": ["ok"] * count}
    rows = pa.table({name: columns.get(name, pa.nulls(count)) for name in SCHEMA.names}, SCHEMA)
    for part in np.array_split(np.arange(count), pieces):
        digest.add(rows.take(part))
    cells = {name: faces for name, faces in digest.galleries.items() if "," in name}
    assert sum(digest.counts[name] for name in cells) == digest.counts["faces"] == count
    assert all(len(faces) == min(digest.counts[name], 12) for name, faces in cells.items())
    assert all(abs(face["yaw"] - 15) <= 7.5 and abs(face["pitch"]) <= 7.5 for face in cells.get("1,0", []))
    worst = [face["expected_error"] for face in digest.galleries["highest expected error"]]
    assert worst == sorted(columns["expected_error"], reverse=True)[:48]
