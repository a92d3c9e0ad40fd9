import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import hogpose
from hogpose.detection import tiles
from hogpose.geometry.windows import FACE_HEIGHT
from hogpose.images import Picture
from hogpose.models.model import ANGLES, BOX, stacked


@settings(max_examples=200)
@given(st.tuples(st.integers(1, 3000), st.integers(1, 3000)), st.floats(20, 90), st.floats(2, 40), st.data())
def test_some_tile_owns_each_face_and_every_owner_sees_all_of_it(shape, smallest, span, data):
    centre = np.array([data.draw(st.floats(-10, side + 10)) for side in shape[::-1]])
    side = smallest * 2 ** data.draw(st.floats(0, 6)) / FACE_HEIGHT
    owners = [
        tile
        for tile in tiles.tiles(Picture(np.zeros(shape, np.uint8)), smallest, span)
        if tile.owns(np.array([[*centre, side]]))[0] and tile.smallest_face <= side * FACE_HEIGHT + 1e-6
    ]
    assert owners
    for tile in owners:
        end = tile.origin + np.array(tile.picture.pixels.shape[::-1]) * tile.picture.reduction
        reach = side / np.sqrt(2)
        assert (tile.origin <= (centre - reach).clip(0)).all()
        assert (end >= np.minimum(centre + reach, shape[::-1])).all()


@pytest.fixture(scope="module")
def crowd(portrait):
    """Rows of faces from 45 to 500 pixels high, at a pitch that puts some on every seam."""
    head, photo = (
        Image.fromarray(portrait).convert("L").crop((110, 20, 420, 400)),
        Image.new("L", (1900, 1900), 90),
    )
    top = count = 0
    for height in (75, 100, 130, 210, 330, 800):
        face = head.resize((height * 31 // 38, height), Image.Resampling.LANCZOS)
        for left in range(0, photo.width - face.width, face.width + 17):
            photo.paste(face, (left, top))
            count += 1
        top += height + 30
    return np.asarray(photo), count


def assert_same_people(faces, expected):
    ours, theirs = (stacked(own, BOX)[:, :2] + stacked(own, BOX)[:, 2:] / 2 for own in (faces, expected))
    nearest = np.linalg.norm(ours[:, None] - theirs, axis=2).argmin(axis=1)
    assert sorted(nearest) == list(range(len(theirs)))
    assert (0.1 * faces["h"] > np.abs(stacked(faces, BOX) - stacked(expected, BOX)[nearest]).T).all()
    gaps = np.abs(stacked(faces, ANGLES) - stacked(expected, ANGLES)[nearest]).max(axis=1)
    assert np.median(gaps) < 0.05 and gaps.max() < 3
    assert (np.diff(faces["score"]) <= 0).all()


@pytest.mark.parametrize("span", [6, 12, 18])
def test_tiles_lose_and_double_no_face(crowd, span, monkeypatch):
    photo, count = crowd
    model = hogpose.load(device="cpu")
    whole = model.annotate(photo, min_face=40)
    assert len(whole["face"]) == count
    monkeypatch.setattr(tiles, "SPAN", span)
    assert tiles.is_large(Picture(photo), 40)
    faces = model.annotate(photo, min_face=40)
    assert_same_people(faces, whole)
    assert (model.annotate(photo, min_face=40, max_faces=3)["x"] == faces["x"][:3]).all()


@pytest.mark.parametrize("way", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_photo_that_does_not_fit_in_memory_is_tiled(crowd, way, request, monkeypatch):
    model = hogpose.load(device="cpu" if way == "cpu" else request.getfixturevalue(way))
    whole, propose = model.annotate(crowd[0], min_face=40), type(model.detector.proposer).propose

    def cramped(proposer, pyramid, smallest):
        if (pyramid.shapes.prod(axis=1) / smallest**2).sum() > 400:
            raise MemoryError
        return propose(proposer, pyramid, smallest)

    monkeypatch.setattr(type(model.detector.proposer), "propose", cramped)
    assert_same_people(model.annotate(crowd[0], min_face=40), whole)
