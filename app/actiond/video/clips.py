"""Write MP4 files that a browser can play: H.264 is copied as it is, and anything else is encoded."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import VideoFrame

from actiond.core.errors import InvalidError
from actiond.video.container import MAX_PIXELS
from actiond.video.footage import Footage, Packet, StreamFormat
from actiond.video.picture import PictureConverter
from actiond.video.process import Parent
from actiond.video.samples import RateLimiter

TICKS_PER_S = 90_000
ENCODED_SIDE = 720
"""The most that the short side of an encoded clip may be."""
ENCODED_FPS = 15

_TICK = Fraction(1, TICKS_PER_S)
_START_CODE = b"\x00\x00\x01"
_SPS = 7
_BT601 = 6


def open_mp4(path: Path) -> OutputContainer:
    """Its index comes first, so that it plays before it has all arrived."""
    return av.open(str(path), "w", format="mp4", options={"movflags": "faststart"})


def plays_in_browsers(codec: str, pixel_format: str | None) -> bool:
    return codec == "h264" and pixel_format in ("yuv420p", "yuvj420p")


class H264Writer:
    """Encodes frames of any kind and size as one upright H.264 track of `output`, which may have other tracks."""

    def __init__(self, output: OutputContainer, first: VideoFrame, pixel_aspect: Fraction | None = None) -> None:
        self._output, self._converter = output, PictureConverter(pixel_aspect)
        self._stream = output.add_stream("libx264", rate=ENCODED_FPS, options={"preset": "superfast", "crf": "26"})
        height, width = self._converter.to_rgb(first, short_side=ENCODED_SIDE).shape[:2]
        self._stream.width, self._stream.height = width + width % 2, height + height % 2
        codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", _TICK, 1
        codec.gop_size, codec.max_b_frames = 2 * ENCODED_FPS, 0
        codec.colorspace = _BT601  # how RGB is converted; unless told, a browser guesses by the picture's size

    def write(self, frame: VideoFrame, time_s: float) -> None:
        """Times start at zero and must grow."""
        picture = VideoFrame.from_ndarray(self._converter.to_rgb(frame, short_side=ENCODED_SIDE))
        picture.pts, picture.time_base = round(time_s * TICKS_PER_S), _TICK
        self._output.mux(self._stream.encode(picture))

    def finish(self) -> None:
        self._output.mux(self._stream.encode())


def write_clip(parent: Parent, path: Path) -> None:
    """The body of a process. The parent sends a list of footage, each from a keyframe, and is told when it is done."""
    parts: list[Footage] = parent.receive()
    format = parts[0].format
    with open_mp4(path) as output:
        if plays_in_browsers(format.codec, format.pixel_format) and all(part.format == format for part in parts):
            _copy(output, format, [packet for part in parts for packet in _shown(part.packets)])
        else:
            _encode(output, parts, parent)
    parent.send(True)


def _shown(packets: Sequence[Packet]) -> list[Packet]:
    """Without those that follow the first keyframe but are shown before it, since they need earlier ones."""
    return [packet for packet in packets if packet.time_s >= packets[0].time_s]


def _copy(output: OutputContainer, format: StreamFormat, packets: Sequence[Packet]) -> None:
    stream = output.add_mux_stream("h264", width=format.width, height=format.height, time_base=_TICK)
    shown = [round((packet.time_s - packets[0].time_s) * TICKS_PER_S) for packet in packets]
    # A camera's own decoding times are often missing. The times of showing will do, sorted and made early enough.
    ordered = list(accumulate(sorted(shown), lambda before, ticks: max(ticks, before + 1)))
    delay = max(ticks - shown_at for ticks, shown_at in zip(ordered, shown, strict=True))
    for number, packet in enumerate(packets):
        copy = av.Packet(packet.data if number else _with_parameters(packet.data, format))
        copy.stream, copy.time_base, copy.is_keyframe = stream, _TICK, packet.keyframe
        copy.pts, copy.dts = shown[number], ordered[number] - delay
        copy.duration = ordered[number] - ordered[number - 1] if number else TICKS_PER_S // ENCODED_FPS
        output.mux(copy)


def _with_parameters(keyframe: bytes, format: StreamFormat) -> bytes:
    """The muxer takes the parameter sets from the first packet. Some cameras send them only when we connect."""
    has_own = any(unit[0] & 0x1F == _SPS for unit in keyframe.split(_START_CODE)[1:] if unit)
    return keyframe if has_own else format.extradata + keyframe


def _encode(output: OutputContainer, parts: Sequence[Footage], parent: Parent) -> None:
    writer, limiter, start_s = None, RateLimiter(ENCODED_FPS), 0.0
    for part in parts:
        for time_s, frame in _decoded(part.format, _shown(part.packets)):
            parent.pulse()
            if writer is None:
                writer, start_s = H264Writer(output, frame, part.format.pixel_aspect), time_s
            if limiter.tick(time_s):
                writer.write(frame, time_s - start_s)
    if writer is None:
        raise InvalidError("None of the clip's video can be decoded.")
    writer.finish()


def _decoded(format: StreamFormat, packets: Iterable[Packet]) -> Iterator[tuple[float, VideoFrame]]:
    codec = av.VideoCodecContext.create(format.codec, "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.options, codec.thread_count, codec.extradata = {"max_pixels": str(MAX_PIXELS)}, 1, format.extradata or None
    for packet in [*packets, None]:
        coded = None
        if packet:
            coded = av.Packet(packet.data)
            coded.pts = round(packet.time_s * TICKS_PER_S)
        with suppress(av.FFmpegError):  # a damaged packet costs its own picture
            yield from ((frame.pts / TICKS_PER_S, frame) for frame in codec.decode(coded) if frame.pts is not None)
