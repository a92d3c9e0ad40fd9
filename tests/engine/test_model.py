"""The shipped models, on a real photo."""

import cv2
import numpy as np
import pytest
from PIL import Image

import hogpose
from hogpose.geometry.rotations import degrees_between, from_angles, turned
from hogpose.metrics import box_overlaps
from hogpose.models import model as model_module
from hogpose.models.model import ANGLES, BOX, EYES, MEASURES, stacked
from hogpose.models.trips import BATCH_PIXELS
from hogpose_kernels.devices import array_module

FACE = np.array([165.0, 105, 195, 230])
"""Model-labelled, like the eyes below, from a picture of the portrait."""


@pytest.fixture(scope="module")
def model():
    return hogpose.load(device="cpu")


def shrunk(image, factor):
    return cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("name", ["default", "hog-svr"])
def test_the_portrait_has_one_near_frontal_face(name, portrait):
    faces = hogpose.load(name, "cpu").annotate(portrait)
    assert list(faces) == ["image", "face", *MEASURES, "frontal"]
    assert box_overlaps(stacked(faces, BOX), FACE[None]).ravel() > [0.7]
    np.testing.assert_allclose(stacked(faces, EYES), [[306, 188, 224, 192]], atol=9)
    assert np.abs(stacked(faces, ANGLES)).max() < 13
    assert 0.5 < faces["expected_error"][0] < 6


@pytest.mark.parametrize("name", ["default", "hog-svr"])
@pytest.mark.parametrize("way", ["search", "boxes", "crops", "unaligned"])
def test_the_gpu_path_agrees_with_the_cpu(cuda, portrait, name, way):
    photos = [
        shrunk(portrait, 4)[:111, 9:],
        np.full((33, 47), 9, np.uint8),
        shrunk(portrait[:400, ::-1, 1], 3),
    ]
    boxes = [FACE / 4 - [9, 0, 0, 0], [], None]
    options = {
        "search": {},
        "boxes": {"boxes": boxes},
        "crops": {"crops": True},
        "unaligned": {"boxes": boxes, "align": False},
    }[way]
    if way == "crops":
        del photos[1]
    expected = hogpose.load(name, "cpu").annotate(photos, max_faces=3, **options)
    photos[0] = array_module(cuda).asarray(photos[0])
    faces = hogpose.load(name, cuda).annotate(photos, max_faces=3, **options)
    assert faces["image"].tolist() == expected["image"].tolist() == [0, len(photos) - 1]
    np.testing.assert_allclose(stacked(faces, MEASURES), stacked(expected, MEASURES), atol=0.05)


@pytest.mark.parametrize("images", [[], [np.zeros((1, 1), np.uint8)], np.full((2, 90, 70), 255, np.uint8)])
def test_nothing_to_find_gives_an_empty_table(device, images):
    faces = hogpose.load(device=device).annotate(images)
    assert {name: len(column) for name, column in faces.items()} == dict.fromkeys(
        ["image", "face", *MEASURES, "frontal"], 0
    )


@pytest.mark.parametrize("degrees", [-35, 20])
def test_turning_the_photo_turns_the_pose(model, portrait, degrees):
    turn = cv2.getRotationMatrix2D((260, 220), degrees, 1)
    upright, tilted = from_angles(
        stacked(model.annotate([portrait, cv2.warpAffine(portrait, turn, (512, 600))]), ANGLES)
    )
    assert degrees_between(turned(upright, np.radians(np.array(degrees))), tilted) < 3


def test_a_mirrored_photo_gives_the_mirrored_pose(model, portrait):
    plain, mirrored = stacked(model.annotate([portrait, portrait[:, ::-1]]), ANGLES)
    np.testing.assert_allclose(mirrored, plain * [-1, 1, -1], atol=1.5)


def test_given_boxes_come_back_unchanged_and_barely_move_the_pose(model, portrait):
    boxes = np.array(
        [FACE, [170.25, 160.5, 185, 175], [130, 90, 270, 270], [190, 130, 195, 230], [-90, -50, 100, 100]]
    )
    faces = model.annotate(portrait, boxes)
    np.testing.assert_array_equal(stacked(faces, BOX), boxes)
    angles = stacked(faces, ANGLES)
    assert np.ptp(angles[:4], axis=0).max() < 1.5
    assert np.isfinite(angles[4]).all() and faces["score"][4] < 0.5 < faces["score"][:4].min()


@pytest.mark.parametrize("margin", [0, 40, 100])
def test_a_crop_of_any_margin_gives_the_pose(model, portrait, margin):
    x, y, w, h = FACE.astype(int)
    crop = portrait[y - margin : y + h + margin, x - margin : x + w + margin]
    expected = stacked(model.annotate(portrait), ANGLES)
    np.testing.assert_allclose(stacked(model.annotate(crop, crops=True), ANGLES), expected, atol=3)


def test_a_crop_need_not_be_centred(model, portrait):
    expected = stacked(model.annotate(portrait), ANGLES)
    np.testing.assert_allclose(
        stacked(model.annotate(portrait[90:, 150:], crops=True), ANGLES), expected, atol=3
    )


def test_without_alignment_the_pose_depends_on_the_box(model, portrait):
    boxes = [FACE, FACE + np.array([45, 35, 0, 0])]
    gaps = [
        np.ptp(stacked(model.annotate(portrait, boxes, align=align), ANGLES), axis=0).max()
        for align in (True, False)
    ]
    assert gaps[1] > 2 * gaps[0]


def test_size_score_and_count_limit_what_is_found(model, portrait):
    group = np.full((600, 900, 3), 90, np.uint8)
    group[:, :512], group[:300, 520:776], group[400:520, 600:702] = (
        portrait,
        shrunk(portrait, 2),
        shrunk(portrait, 5),
    )
    faces = model.annotate(group)
    assert faces["face"].tolist() == [0, 1, 2] and (np.diff(faces["score"]) <= 0).all()
    assert model.annotate(group, max_faces=2)["x"].tolist() == pytest.approx(faces["x"][:2].tolist())
    assert [len(model.annotate(group, min_face=size)["face"]) for size in (80, 180, 400)] == [2, 1, 0]
    between = faces["score"][1:].mean()
    assert [len(model.annotate(group, min_score=score)["face"]) for score in (between, 1)] == [2, 0]


def test_batches_change_nothing(model, portrait, monkeypatch):
    photos, boxes = (
        [portrait, portrait[:9], shrunk(portrait, 2), portrait[:, ::-1]],
        [None, None, FACE / 2, None],
    )
    together = model.annotate(photos, boxes)
    monkeypatch.setitem(BATCH_PIXELS, "cpu", 1)
    apart = model.annotate(photos, boxes)
    assert together["image"].tolist() == apart["image"].tolist() == [0, 2, 3]
    np.testing.assert_allclose(stacked(together, MEASURES), stacked(apart, MEASURES), atol=0.05)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (np.zeros((9, 9)), {}, "uint8"),
        ("photo.jpg", {}, "takes files"),
        (np.zeros((0, 9), np.uint8), {}, "shape"),
        (np.zeros((2, 9, 9), np.uint8), {"boxes": [None]}, "2 entries"),
        (np.zeros((9, 9), np.uint8), {"boxes": [1, 2, 3]}, "four numbers"),
        (np.zeros((9, 9), np.uint8), {"boxes": [1, 2, 0, 4]}, "at least 1"),
        (np.zeros((9, 9), np.uint8), {"boxes": [np.nan, 2, 3, 4]}, "in pixels"),
        (np.zeros((9, 9), np.uint8), {"min_face": 5}, "at least 20"),
        (np.zeros((9, 9), np.uint8), {"min_score": 50}, "between 0 and 1"),
    ],
)
def test_bad_arguments_are_named(model, images, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.annotate(images, **options)


def test_a_batch_too_large_for_memory_is_split(model, portrait, monkeypatch):
    photos = [shrunk(portrait, factor) for factor in (2, 3, 4, 5, 3)]
    expected, build = model.annotate(photos), model_module.build_pyramid

    def short_of_memory(photos, device):
        if len(photos) > 2:
            raise MemoryError
        return build(photos, device)

    monkeypatch.setattr(model_module, "build_pyramid", short_of_memory)
    np.testing.assert_allclose(
        stacked(model.annotate(photos), MEASURES), stacked(expected, MEASURES), atol=0.05
    )


def test_frames_may_come_in_one_reused_buffer(model, portrait):
    def frames():
        buffer = portrait[..., 1].copy()
        yield buffer
        buffer[:] = 0
        yield buffer

    assert model.annotate(frames())["image"].tolist() == [0]


def test_rounding_errors_in_a_box_do_not_grow(model, portrait):
    boxes = FACE + np.arange(40)[:, None] * [0.7, -0.4, 0, 0]
    first, second = (stacked(model.annotate(portrait, boxes + error), ANGLES) for error in (0, 3e-5))
    assert np.abs(first - second).max() < 0.005


def test_tensors_and_pillow_images_give_what_arrays_give(model, portrait):
    torch = pytest.importorskip("torch")
    palette = Image.fromarray(portrait).quantize()
    image = np.array(palette.convert("RGB"))
    tensor, expected = torch.from_numpy(image).permute(2, 0, 1), model.annotate(image)
    for same in (palette, tensor, tensor[None], [tensor], tensor.permute(1, 2, 0), tensor[None].numpy()):
        np.testing.assert_equal(model.annotate(same), expected)
    assert model.annotate(tensor, torch.tensor([FACE.tolist()]))["x"] == FACE[:1]
