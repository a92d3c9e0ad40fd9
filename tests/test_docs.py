"""The examples of the README and the docs, run in a folder that has the files which they name."""

import re
import shlex
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hogpose_jobs import cli
from tests.recordings import write_biwi

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
ELSEWHERE = re.compile(r"data/|://|scans/|AFLW2000|/srv/")
"""A command that needs the data folder, a cluster or an object store is only parsed."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.S)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [found[1] for line in lines if (found := re.match(r"(?:exec |\.venv/bin/)?hogpose (.*)", line))]


@pytest.fixture(scope="module")
def files(tmp_path_factory, portrait, recorded):
    folder, photo = tmp_path_factory.mktemp("docs"), Image.fromarray(portrait)
    for name in (
        "photo.jpg",
        "extra.jpg",
        "photos/a.jpg",
        "holiday/a.jpg",
        "portraits/a.jpg",
        "turned/0.jpg",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        photo.save(folder / name)
    lines = ["source,roll,subject"]
    for number, roll in enumerate(np.linspace(-25, 25, 30)):
        photo.reduce(4).rotate(roll).save(folder / f"turned/{number}.jpg")
        lines.append(f"turned/{number}.jpg,{roll},{number % 6}")
    for name in ("labels.csv", "other-people.csv"):
        (folder / name).write_text("\n".join(lines))
    (folder / "shards").mkdir()
    with tarfile.open(folder / "shards/0.tar", "w") as archive:
        archive.add(folder / "photo.jpg", "photo.jpg")
    (folder / "nightly.toml").write_text(*blocks("jobs.md", "toml"))
    write_biwi(folder, type(recorded)(*(own[:24] for own in vars(recorded).values())), ("01", "02"))
    (folder / "frames.csv").write_text(*blocks("rgbd.md", "csv"))
    for name, pixels in (("colour", recorded.images[0]), ("depth", recorded.depths[0])):
        (folder / name).mkdir()
        Image.fromarray(pixels).crop((0, 0, 640, 480)).save(folder / name / "0001.png")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page) or blocks(page, "python")])
def test_the_examples_run(page, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "folder"))
    for command in commands(page):
        arguments = shlex.split(command, comments=True)
        if ELSEWHERE.search(command):
            cli.new_parser().parse_args(arguments)
        else:
            assert cli.main(arguments) == 0, command
    for example in blocks(page, "python"):
        if "import torch" in example:
            pytest.importorskip("torch")
        capsys.readouterr()
        exec(example, {})
        printed = capsys.readouterr().out.splitlines()
        assert set(re.findall(r"^print\(.*\)  # (.*)", example, re.M)) <= set(printed) and printed


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings], (
                anchor
            )
