import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def photos(tmp_path, portrait, monkeypatch):
    """A working folder that holds `photos`: one face, a broken file, no face, and two faces."""
    monkeypatch.chdir(tmp_path)
    Path("photos/more").mkdir(parents=True)
    small = Image.fromarray(portrait).reduce(3)
    small.save("photos/a ü.jpg", quality=95)
    Path("photos/broken.jpg").write_bytes(Path("photos/a ü.jpg").read_bytes()[:3000])
    Image.new("L", (80, 60), 128).save("photos/grey.png")
    Image.fromarray(np.hstack([small, np.fliplr(small)])).save("photos/more/a ü.jpg")
    return tmp_path / "photos"


@pytest.fixture
def album(tmp_path, portrait, monkeypatch):
    """Fill `album`, in the working folder, with so many grey photos of one face, each turned differently."""
    monkeypatch.chdir(tmp_path)
    Path("album").mkdir()
    small = Image.fromarray(portrait).convert("L").reduce(4)

    def fill(count):
        paths = [tmp_path / f"album/{number:03}.png" for number in range(count)]
        for path, turn in zip(paths, np.linspace(-25, 25, count), strict=True):
            small.rotate(turn, Image.Resampling.BICUBIC).save(path, compress_level=1)
        return paths

    return fill


@pytest.fixture
def faulty(monkeypatch):
    """Give every Python process that starts from now on the faults of `faults/sitecustomize.py`."""
    folder = str(Path(__file__).with_name("faults"))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    return monkeypatch.setenv
