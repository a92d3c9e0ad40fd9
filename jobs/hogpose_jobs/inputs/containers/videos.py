"""Videos. A frame's address is its timestamp and its keyframe's or, if those are unreliable, its number."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from hogpose_jobs import deadlines
from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.containers import PIXELS_PER_BYTE
from hogpose_jobs.inputs.photos import check_pixels
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.reading import open_file
from hogpose_kernels.devices import HostArray

_SLACK_SECONDS = 1.0
"""How much shorter than its header says a whole video may be."""


def _open(source: str) -> tuple[Any, Any]:
    # A playlist under a video's name must not make FFmpeg open other files or addresses.
    container = av.open(open_file(source), "r", options={"protocol_whitelist": "none"})
    if (stream := container.streams.best("video")) is None or stream.codec_context is None:
        raise PhotoError("the file has no video that can be decoded")
    check_pixels(stream.width * stream.height)
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"err_detect": "explode"}
    return container, stream


def index(file: Input) -> Iterator[Input]:
    """List the frames from the packets, without decoding any."""
    stamps, keys, stored, end = [], [], 0, 0.0
    try:
        container, stream = _open(file.source)
        for packet in container.demux():
            deadlines.renew()
            if (moment := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((moment + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream and packet.size:
                stored += 1
                keys += [packet.pts] * packet.is_keyframe
                stamps += [packet.pts] * (not packet.is_discard)
    except av.FFmpegError as error:
        raise PhotoError(f"cut off, damaged or not a video ({error.strerror})") from error

    # AVI and MPEG-1 do not say when each reordered frame is shown, so frames are counted from the start.
    timed = None not in stamps and not (container.format.name == "avi" and stream.codec_context.has_b_frames)
    stamps, keys = (sorted(stamps), sorted(key for key in keys if key is not None)) if timed else (stamps, [])
    size, starts = stream.width * stream.height // PIXELS_PER_BYTE, stamps[:1] + keys
    for frame, stamp in enumerate(stamps):
        time = (stamp - stamps[0]) * stream.time_base if timed else frame / (stream.guessed_rate or 25)
        address = (stamp, starts[bisect_right(keys, stamp)]) if timed else (frame,)
        yield file._replace(frame=frame, time=round(float(time), 6), size=size, address=address)
    short = end < (container.duration or 0) / av.time_base - _SLACK_SECONDS
    # An AVI counts the frames that were dropped in recording, too.
    promised = stream.frames * stream.time_base > end + 0.5 if container.format.name == "avi" else 0
    if short or promised or (container.format.name != "avi" and stored < stream.frames):
        raise PhotoError(f"the video is cut off after {len(stamps)} frames")


class Reader:
    """Decodes forward from where it is, and seeks only to go back or to skip a keyframe."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._rewind()

    def _rewind(self) -> None:
        self._container, self._stream = _open(self._source)
        self._restart()

    def _restart(self) -> None:
        self._frames, self._count = self._decoded(), -1
        self._frame: Any = None
        self._damaged = False

    def _decoded(self) -> Iterator[Any]:
        for packet in self._container.demux(self._stream):
            deadlines.renew()
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                frames, self._damaged = [], True
            self._damaged |= packet.is_corrupt
            for frame in frames:
                # Later frames are made from a damaged one, up to the next keyframe.
                self._damaged = frame.is_corrupt or (self._damaged and not frame.key_frame)
                yield frame

    def _place(self, timed: bool) -> float:
        if self._frame is None or (timed and self._frame.pts is None):
            return -np.inf
        return self._frame.pts if timed else self._count

    def _advance(self, wanted: int, timed: bool) -> bool:
        while self._place(timed) < wanted and (frame := next(self._frames, None)) is not None:
            self._frame, self._count = frame, self._count + 1
        return self._place(timed) == wanted

    def _find(self, wanted: int, key: int | None = None) -> bool:
        if key is None:
            if self._place(False) > wanted:
                self._rewind()
            return self._advance(wanted, False)
        if key <= self._place(True) <= wanted:
            return self._advance(wanted, True)
        # Seeking in a transport stream may land late.
        for early in (0, round(5 / self._stream.time_base)):
            self._container.seek(key - early, stream=self._stream)
            self._restart()
            if self._advance(wanted, True):
                return True
        return False

    def fetch(self, photo: Input, mode: str) -> HostArray:
        try:
            if not self._find(*photo.address) or self._damaged:
                raise PhotoError("the frame is cut off or damaged")
            frame, stretch = self._frame, self._stream.sample_aspect_ratio or 1
            shown = frame.reformat(
                round(frame.width * stretch), frame.height, "gray" if mode == "L" else "rgb24", threads=1
            )
        except av.FFmpegError as error:
            raise PhotoError(f"the frame cannot be decoded ({error.strerror})") from error
        return np.ascontiguousarray(np.rot90(shown.to_ndarray(), round(frame.rotation / 90)))
