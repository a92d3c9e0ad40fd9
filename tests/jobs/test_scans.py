from pathlib import Path

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

import hogpose
from hogpose.rendering.scans import aligned_scan
from hogpose_jobs.cli import main
from hogpose_jobs.training.scans import read_scan
from hogpose_jobs.training.vrml import read_vrml
from tests.jobs.scans import relief, write_scan


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "turn", "unit"),
    [
        ("a.obj", (0, 0, 0), 1),
        ("a.ply", (180, 0, 0), 1),
        ("b.ply", (45, 40, 30), 1),
        ("a.glb", (15, -90, 0), 0.001),
        ("a.wrl", (-20, 0, 100), 25),
    ],
)
def test_a_scan_in_any_format_unit_and_orientation_is_aligned_by_its_eyes(portrait, name, turn, unit):
    vertices, triangles, *texture = relief(portrait)
    write_scan("plain.obj", vertices, triangles, *texture)
    model = hogpose.load(device="cpu")
    expected, _ = aligned_scan(read_scan(Path("plain.obj")), model)
    write_scan(
        name,
        Rotation.from_euler("YXZ", turn, degrees=True).apply(vertices) * unit + 5,
        triangles[:, ::-1],
        *texture,
    )
    sitter, _ = aligned_scan(read_scan(Path(name)), model)
    np.testing.assert_allclose(sitter.eyes, [[32.5, 28.5, 94], [-32.5, 28.5, 94]], atol=0.01)
    noses = [own.surfaces[0].vertices[own.surfaces[0].vertices[:, 2].argmax()] for own in (sitter, expected)]
    np.testing.assert_allclose(*noses, atol=6)
    assert noses[0][2] > 110 and noses[0][1] < 15


def test_scans_are_rendered_on_the_thesiss_grid(portrait):
    Path("scans").mkdir()
    for name in ("F0001_NE.wrl", "F0001_HA.glb", "M0002_NE.ply"):
        write_scan(f"scans/{name}", *relief(portrait))
    assert main(["render", "scans", "-o", "grid.zarr"]) == 0
    store = zarr.open_group("grid.zarr", mode="r")
    angles, eyes, images = store["angles"][:], store["landmarks"][:][:, [36, 42]], store["images"][:231]
    assert np.bincount(store["subjects"][:]).tolist() == [462, 231]
    assert [len(np.unique(own)) for own in angles.T] == [11, 7, 1] and np.abs(angles).max(
        axis=0
    ).tolist() == [50, 30, 0]
    assert np.ptp(eyes.mean(axis=1), axis=0).max() < 1
    assert 0.3 < (images[:, :8, :8].std(axis=(1, 2)) == 0).mean() < 0.8
    faces = hogpose.load(device="cpu").annotate(images, crops=True)
    assert (
        min(np.corrcoef(faces[name], angles[:231, n])[0, 1] for n, name in enumerate(("yaw", "pitch"))) > 0.9
    )


@pytest.mark.parametrize(
    ("fault", "cause"), [("no texture", "no texture"), ("no face", "no face"), ("cut off", "cut off")]
)
def test_a_scan_that_cannot_be_used_says_why(portrait, fault, cause, capsys):
    *mesh, image = relief(portrait)
    name = "a.wrl" if fault == "cut off" else "a.obj"
    write_scan(name, *mesh, Image.linear_gradient("L") if fault == "no face" else image)
    if fault == "no texture":
        next(Path().glob("*.png")).unlink()
    if fault == "cut off":
        Path(name).write_bytes(Path(name).read_bytes()[:50_000])
    assert main(["render", name, "-o", "grid.zarr"]) == 1
    assert cause in capsys.readouterr().err and not list(Path().glob("*.zarr*")) + list(Path().glob(".hog*"))


@given(
    st.lists(
        st.permutations(range(6)).flatmap(lambda own: st.integers(3, 6).map(lambda n: own[:n])), min_size=1
    ),
    st.booleans(),
)
def test_vrml_polygons_become_fans_in_their_transform(polygons, closed):
    points = np.arange(18.0).reshape(6, 3) ** 2
    indices = [index for polygon in polygons for index in (*polygon, -1)][: None if closed else -1]
    (mesh,) = read_vrml(
        "#VRML V2.0 utf8\nTransform{rotation 0 0 1 1.5707963 scale 2 2 2 translation 0 0 -1e1 children Shape{"
        f"geometry IndexedFaceSet{{coord DEF P Coordinate{{point{points.ravel().tolist()}}}"
        f"coordIndex{indices}}}}}}}"
    )
    fans = [[polygon[0], *polygon[n : n + 2]] for polygon in polygons for n in range(1, len(polygon) - 1)]
    np.testing.assert_allclose(
        mesh.vertices[mesh.triangles], (points[:, [1, 0, 2]] * [-2, 2, 2] - [0, 0, 10])[fans], atol=1e-3
    )
