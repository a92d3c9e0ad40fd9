import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.containers.videos import Reader
from hogpose_jobs.inputs.indexes import contents
from hogpose_jobs.inputs.records import Input
from tests.jobs.running import annotate, column, work

FRAMES = 60
CODECS = {
    "a.mp4": "libx264",
    "a.mkv": "libx264",
    "a.ts": "libx264",
    "a.webm": "libvpx",
    "a.mpg": "mpeg2video",
    "h264.avi": "libx264",
    "mjpeg.avi": "mjpeg",
    "mpeg4.avi": "mpeg4",
}


@pytest.fixture
def frames(portrait, tmp_path, monkeypatch):
    """A portrait that slides right by two pixels a frame."""
    monkeypatch.chdir(tmp_path)
    canvas = np.pad(Image.fromarray(portrait).reduce(4), ((0, 10), (0, 128), (0, 0)))
    return [np.roll(canvas, 2 * number, axis=1) for number in range(FRAMES)]


def write(name, frames, codec="libx264", ticks=range(FRAMES), prepare=lambda stream: None):
    with av.open(name, "w", options={"movflags": "faststart"} if name.endswith("mp4") else {}) as video:
        stream = video.add_stream(codec, 25, options={"g": "12", "bf": "0" if codec == "mjpeg" else "2"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = "yuvj420p" if codec == "mjpeg" else "yuv420p", 4_000_000
        prepare(stream)
        for tick, pixels in zip(ticks, frames, strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def listed(name):
    return list(
        contents(Input(str(Path(name).absolute()), size=Path(name).stat().st_size, container="videos"))
    )


def gap(pixels, frame):
    return np.abs(pixels - np.asarray(Image.fromarray(frame).convert("L"), float)).mean()


@pytest.mark.parametrize("name", CODECS)
def test_any_frame_can_be_fetched_in_any_order(frames, name, rng):
    write(name, frames, CODECS[name])
    inputs = listed(name)
    assert [(own.frame, own.time, own.error) for own in inputs] == [(n, n / 25, None) for n in range(FRAMES)]
    reader = Reader(inputs[0].source)
    for number in (*rng.permutation(FRAMES), *range(FRAMES)):
        assert gap(reader.fetch(inputs[number], "L"), frames[number]) < 3, number


def test_a_video_gives_every_nth_frame_with_its_own_time(frames):
    ticks = np.cumsum([0, *[1, 3] * 30])[:FRAMES].tolist()
    write("a.mp4", frames, ticks=ticks)
    rows = annotate("a.mp4", "--frame-step", "7", "--overlays", "overlays")
    assert column(rows, "frame", "time") == [[n, ticks[n] / 25] for n in range(0, FRAMES, 7)]
    np.testing.assert_allclose(np.diff(column(rows, "left_eye_x")), 14, atol=1)
    assert Path("overlays/a.mp4/000056.overlay.jpg").exists()
    assert work("a.mp4", "--frame-step", "7") == [0, 9]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_video_comes_out_upright(frames, turns):
    write(
        "a.mp4", [np.rot90(frames[0], -turns)], prepare=lambda stream: stream.set_display_rotation(90 * turns)
    )
    (first,) = listed("a.mp4")
    assert gap(Reader(first.source).fetch(first, "L"), frames[0]) < 3


def test_narrow_pixels_are_stretched_as_a_player_does(frames):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    write("a.mp4", [frames[0][:, ::2]], prepare=stretch)
    assert column(annotate("a.mp4"), "width", "status") == [[256, "ok"]]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.mpg", "mjpeg.avi", "mpeg4.avi"])
def test_a_cut_off_video_gives_whole_frames_and_an_error(frames, name):
    write(name, frames, CODECS[name])
    os.truncate(name, Path(name).stat().st_size * 41 // 100)
    *inputs, last = listed(name)
    assert "cut off" in last.error
    reader, whole = Reader(last.source), 0
    for own in inputs:
        try:
            pixels = reader.fetch(own, "L")
        except PhotoError:
            continue
        assert gap(pixels, frames[round(own.time * 25)]) < 3
        whole += 1
    assert 5 < whole < FRAMES


def test_what_is_no_video_is_an_error_row_and_opens_no_other_file(frames):
    write("other.ts", frames)
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    Path("empty.mov").touch()
    assert column(annotate("list.mp4", "empty.mov", status=3), "status") == ["error"] * 2


def test_a_mirrored_video_is_mirrored_back(frames):
    write("a.mp4", [np.fliplr(frames[0])], prepare=lambda stream: stream.set_display_rotation(0, hflip=True))
    (first,) = listed("a.mp4")
    assert gap(Reader(first.source).fetch(first, "L"), frames[0]) < 3


def test_clips_that_were_joined_give_every_frame(frames):
    write("a.ts", frames[:30])
    write("b.ts", frames[30:])
    Path("both.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    inputs = listed("both.ts")
    assert len({own.address for own in inputs}) == FRAMES
    assert gap(Reader(inputs[0].source).fetch(inputs[45], "L"), frames[45]) < 3
