import os

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs import photos
from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.photos import read_photo

STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture
def image(portrait):
    register_heif_opener()
    return Image.fromarray(portrait).reduce(2)


def assert_shows(photo, image):
    assert (photo.width, photo.height) == image.size
    assert np.abs(photo.pixels - np.asarray(image.convert("L").reduce(photo.reduction), float)).mean() < 5


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *((suffix, "RGB") for suffix in ("jpg", "png", "webp", "avif", "heic", "tif", "bmp", "ppm", "jp2")),
        *(("png", mode) for mode in ("L", "P", "RGBA", "LA")),
        ("jpg", "CMYK"),
        ("gif", "L"),
    ],
)
def test_formats_and_modes_whatever_the_name_says(tmp_path, image, suffix, mode):
    image.convert(mode, dither=Image.Dither.NONE, palette=Image.Palette.ADAPTIVE).save(
        tmp_path / f"photo.{suffix}"
    )
    assert_shows(read_photo((tmp_path / f"photo.{suffix}").rename(tmp_path / "wrong.JPG")), image)


@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, image, white):
    Image.fromarray((np.asarray(image.convert("L")) * (white / 255)).astype(np.uint16)).save(
        tmp_path / "deep.png"
    )
    assert_shows(read_photo(tmp_path / "deep.png"), image)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic"])
@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_photos_come_out_upright(tmp_path, image, suffix, orientation, mode):
    image = image.convert(mode)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image.transpose(STORED_AS[orientation]).save(tmp_path / f"photo.{suffix}", exif=exif.tobytes())
    assert_shows(read_photo(tmp_path / f"photo.{suffix}", lambda width, height: 200), image)


def test_damaged_metadata_does_not_spoil_a_photo(tmp_path, image):
    image.save(tmp_path / "photo.png", exif=b"Exif\0\0nonsense")
    assert_shows(read_photo(tmp_path / "photo.png"), image)


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert (read_photo(tmp_path / "clear.png").pixels == 255).all()


def test_a_jpeg_is_decoded_no_larger_than_needed(tmp_path, image):
    image.crop((0, 0, 255, 299)).save(tmp_path / "photo.jpg")
    reductions = [
        read_photo(tmp_path / "photo.jpg", lambda *_, h=h: h).reduction for h in (40, 200, 400, 9000)
    ]
    assert reductions == [1, 2, 4, 8]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif", "bmp", "gif", "ppm"])
@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_a_cut_off_file_is_an_error(tmp_path, image, suffix, share):
    path = tmp_path / f"photo.{suffix}"
    image.save(path)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(PhotoError):
        read_photo(path)


def test_a_progressive_jpeg_gives_the_same_pixels_and_is_refused_if_cut_off(tmp_path, image):
    for name, progressive in (("plain.jpg", False), ("progressive.jpg", True)):
        image.save(tmp_path / name, progressive=progressive)
    assert (
        read_photo(tmp_path / "plain.jpg").pixels == read_photo(tmp_path / "progressive.jpg").pixels
    ).all()
    os.truncate(tmp_path / "progressive.jpg", (tmp_path / "progressive.jpg").stat().st_size - 500)
    with pytest.raises(PhotoError):
        read_photo(tmp_path / "progressive.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [15812, 60000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    (tmp_path / "large.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    with pytest.raises(PhotoError, match="250 megapixels"):
        read_photo(tmp_path / "large.pgm")


def test_folders_are_walked_in_order_past_clutter_and_loops(tmp_path):
    for name in ("b/c/2.PNG", "a.jpg", "._a.jpg", "Thumbs.db", "notes.txt", "__MACOSX/a.jpg", "b/1.jpeg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert [str(path.relative_to(tmp_path)) for path in find_photos(tmp_path)] == [
        "a.jpg",
        "b/1.jpeg",
        "b/c/2.PNG",
    ]


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
@pytest.mark.parametrize("white", [65535, 1023])
def test_deep_colour_keeps_its_low_bits(tmp_path, image, suffix, white):
    cv2.imwrite(tmp_path / f"deep.{suffix}", (np.asarray(image)[..., ::-1] * (white / 255)).astype(np.uint16))
    assert_shows(read_photo(tmp_path / f"deep.{suffix}"), image)


def test_values_centred_on_zero_keep_their_dark_half(image):
    assert_shows(photos.decode_photo(np.asarray(image.convert("L")) / 127.5 - 1), image)


def test_zeros_may_follow_a_jpeg_but_not_replace_its_end(tmp_path, image):
    image.save(path := tmp_path / "photo.jpg")
    size = path.stat().st_size
    os.truncate(path, size + 1000)
    assert_shows(read_photo(path), image)
    os.truncate(path, size // 2)
    os.truncate(path, 10 * size)
    with pytest.raises(PhotoError, match="cut off"):
        read_photo(path)
