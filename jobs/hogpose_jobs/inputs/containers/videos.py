"""Videos. A frame's address is its timestamp and its keyframe's or, if those are unreliable, its number."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import av
import numpy as np

from hogpose_jobs import deadlines
from hogpose_jobs.errors import PhotoError
from hogpose_jobs.inputs.containers import PIXELS_PER_BYTE
from hogpose_jobs.inputs.photos import check_pixels
from hogpose_jobs.inputs.records import Input
from hogpose_jobs.storage.reading import open_file, read_bytes
from hogpose_kernels.devices import HostArray

_SLACK_SECONDS = 1.0
"""How much shorter than its header says a whole video may be."""
_PACKET_BYTES = {"mpegts": (188, 192, 204), "mpeg": (2048, 2324)}
_END_CODE = b"\0\0\1\xb9"


def _open(source: str) -> tuple[Any, Any]:
    # A playlist under a video's name must not make FFmpeg open other files or addresses.
    container = av.open(open_file(source), "r", options={"protocol_whitelist": "none"})
    if (stream := container.streams.best("video")) is None or stream.codec_context is None:
        raise PhotoError("the file has no video that can be decoded")
    check_pixels(stream.width * stream.height)
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"err_detect": "explode"}
    return container, stream


def _ends_mid_packet(file: Input, kind: str) -> bool:
    """An MPEG stream has no header to say how long it is, but a whole one is made of whole packets."""
    ragged = kind in _PACKET_BYTES and all(file.size % size for size in _PACKET_BYTES[kind])
    return ragged and read_bytes(file.source, file.size - len(_END_CODE), file.size) != _END_CODE


def _rises(moments: list[Any]) -> bool:
    return None not in moments and all(a < b for a, b in pairwise(moments))


def index(file: Input) -> Iterator[Input]:
    """List the frames from the packets, without decoding any."""
    shown, decoded, keys, stored, end = [], [], [], 0, 0.0
    try:
        container, stream = _open(file.source)
        for packet in container.demux():
            deadlines.renew()
            if (moment := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((moment + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream and packet.size:
                stored += 1
                keys += [packet.pts] * packet.is_keyframe
                shown += [packet.pts] * (not packet.is_discard)
                decoded += [packet.dts] * (not packet.is_discard)
    except av.FFmpegError as error:
        raise PhotoError(f"cut off, damaged or not a video ({error.strerror})") from error
    kind = container.format.name
    if ragged := _ends_mid_packet(file, kind):
        del shown[-1:], decoded[-1:]

    # AVI and MPEG-1 do not say when each reordered frame is shown, and clips that were joined repeat their
    # times. Their frames are counted from the start.
    timed = (
        None not in shown and _rises(sorted(shown)) and _rises([own for own in decoded if own is not None])
    )
    if timed := timed and not (kind == "avi" and stream.codec_context.has_b_frames):
        keys = sorted(keys)
        # A clip that was trimmed may begin with frames that are made from ones before its start.
        moments = sorted(moment for moment in shown if not keys or moment >= keys[0])
    else:
        period = 1 / (stream.guessed_rate or 25) / stream.time_base
        moments = decoded if _rises(decoded) else [frame * period for frame in range(len(decoded))]
    size, starts = stream.width * stream.height // PIXELS_PER_BYTE, moments[:1] + keys
    for frame, moment in enumerate(moments):
        time = round(float((moment - moments[0]) * stream.time_base), 6)
        address = (moment, starts[bisect_right(keys, moment)]) if timed else (frame,)
        yield file._replace(frame=frame, time=time, size=size, address=address)

    slack = max(_SLACK_SECONDS, 2 * end / max(stored, 1))
    # An AVI counts the frames that were dropped in recording, too.
    missing = stream.frames * stream.time_base > end + slack / 2 if kind == "avi" else stored < stream.frames
    if ragged or missing or end < (container.duration or 0) / av.time_base - slack:
        raise PhotoError(f"the video is cut off after {len(moments)} frames")


def _as_shown(pixels: HostArray, frame: Any) -> HostArray:
    """Turn and mirror by the display matrix, which takes (x, y) to (a x + c y, b x + d y)."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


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
        """Frames are made from a damaged one up to the next keyframe. One that was held back is not that."""
        keyframe_since = True
        for packet in self._container.demux(self._stream):
            deadlines.renew()
            try:
                frames, sound = packet.decode(), not packet.is_corrupt
            except av.InvalidDataError:
                frames, sound = [], False
            keyframe_since = sound and (keyframe_since or packet.is_keyframe)
            self._damaged |= not sound
            for frame in frames:
                self._damaged = frame.is_corrupt or (
                    self._damaged and not (frame.key_frame and keyframe_since)
                )
                yield frame

    def _place(self, timed: bool) -> float:
        if self._frame is None or (timed and self._frame.pts is None):
            return -np.inf
        return self._frame.pts if timed else self._count

    def _advance(self, wanted: int, timed: bool) -> bool:
        while self._place(timed) < wanted and (frame := next(self._frames, None)) is not None:
            self._frame, self._count = frame, self._count + 1
        return self._place(timed) == wanted and not self._damaged

    def _find(self, wanted: int, key: int | None = None) -> bool:
        if key is None:
            if self._place(False) > wanted:
                self._rewind()
            return self._advance(wanted, False)
        second = 1 / self._stream.time_base
        if min(key, wanted - second / 4) <= self._place(True) <= wanted:
            return self._advance(wanted, True)
        # Seeking in a transport stream may land late, and with intra refresh a keyframe is not yet whole.
        for early in (0, 5, 30):
            self._container.seek(key - round(early * second), stream=self._stream)
            self._restart()
            if self._advance(wanted, True):
                return True
        return False

    def fetch(self, photo: Input, mode: str) -> HostArray:
        try:
            if not self._find(*photo.address):
                raise PhotoError("the frame is cut off or damaged")
            frame, stretch = self._frame, self._stream.sample_aspect_ratio or 1
            shown = frame.reformat(
                round(frame.width * stretch), frame.height, "gray" if mode == "L" else "rgb24", threads=1
            )
        except av.FFmpegError as error:
            raise PhotoError(f"the frame cannot be decoded ({error.strerror})") from error
        return np.ascontiguousarray(_as_shown(shown.to_ndarray(), frame))
