"""Sampled frames of a live source. Each `watch_*` function is the body of a decoder process.

Those that the parent feeds get `(arrival time, bytes)`. Empty bytes end the input, and the answer to that is None.
"""

import math
import time
from collections.abc import AsyncIterator, Iterator

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from actiond.core.errors import InvalidError, SourceError
from actiond.video.clock import Clock
from actiond.video.container import MAX_PIXELS, main_stream, open_container, read_packets
from actiond.video.live_decoder import LiveDecoder, Update
from actiond.video.picture import PictureConverter
from actiond.video.process import Child, Parent
from actiond.video.samples import Plan, RateLimiter, Sampler

SILENCE_S = 5
"""A source that sends nothing for this long is lost. The parent judges that, and kills the decoder."""
PICTURE_CODECS = {b"\xff\xd8\xff": "mjpeg", b"\x89PN": "png"}

_SEND_CONTAINER = "Send WebM, fragmented MP4 or MPEG-TS from its first byte."
_NO_PROBING = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
_BRIEF_PROBING = {"analyzeduration": "300000", "fpsprobesize": "0"}

Arrivals = AsyncIterator[tuple[float, bytes]]
"""Pictures or chunks, each with the time at which it reached us."""


async def send_all(arrivals: Arrivals, child: Child) -> None:
    """The parent's side: feed a decoder, as fast as it reads, to the end of its input."""
    async for arrival in arrivals:
        await child.send(arrival)
    await child.send((0.0, b""))


def watch_rtsp(parent: Parent, plan: Plan, footage: bool, url: str) -> None:
    try:
        container = _open(url, "rtsp", protocol_whitelist="tcp", rtsp_transport="tcp", allowed_media_types="video")
        _watch_camera(parent, plan, container, footage)
    except av.FFmpegError:  # its own text holds the URL, whose query may hold a password
        raise SourceError("The camera sends no video: it hung up, or its stream cannot be read.") from None


def watch_http(parent: Parent, plan: Plan, footage: bool, kind: str) -> None:
    """MJPEG is read as bare JPEGs, skipping what lies between them, since cameras get their boundaries wrong."""
    chunks = _Chunks(parent)
    try:
        if kind == "mjpeg":
            _watch_camera(parent, plan, _open(chunks, "mjpeg", protocol_whitelist="none"), footage, timed_by=chunks)
        else:
            _watch_camera(parent, plan, open_container(chunks, **_BRIEF_PROBING), footage)
    except (av.FFmpegError, InvalidError):
        raise SourceError(f"The camera sends no video: its {kind.upper()} stream cannot be decoded.") from None


def watch_container(parent: Parent, plan: Plan) -> None:
    """A client's WebM, MP4 or MPEG-TS, of which nothing is skipped."""
    chunks = _Chunks(parent)
    container = open_container(chunks, **_BRIEF_PROBING)
    stream = main_stream(container)
    decoder = LiveDecoder(parent, plan, stream, footage=False)
    try:
        for packet, time_s in _stamped(container, stream):
            decoder.take(packet, time_s, chunks.arrived_at, late_s=0)
    except av.FFmpegError:
        if not chunks.ended:
            raise InvalidError(f"The stream is damaged. {_SEND_CONTAINER}") from None
    except SourceError as error:
        raise InvalidError(str(error)) from None
    decoder.finish()
    if not (chunks.ended and decoder.has_sampled):
        raise InvalidError(f"The stream has no picture, or cannot be read in order. {_SEND_CONTAINER}")
    parent.send(None)


def watch_pictures(parent: Parent, plan: Plan) -> None:
    """A client's JPEGs or PNGs, one to a message."""
    sampler, limiter, started_at = Sampler(plan, PictureConverter()), RateLimiter(plan.fps), None
    while True:
        arrived_at, data = parent.receive()
        if not data:
            return parent.send(None)
        started_at = started_at or arrived_at
        if limiter.tick(arrived_at - started_at):
            try:
                name = PICTURE_CODECS[data[:3]]
                codec = av.CodecContext.create(name, "r")
                codec.options, codec.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
                frame = [*codec.decode(av.Packet(data)), *codec.decode(None)][0]  # type: ignore[attr-defined]
            except (KeyError, IndexError, av.FFmpegError):
                parent.send("A frame was skipped: it is not a whole JPEG or PNG picture of at most 8K.")
            else:
                parent.send(Update(sampler.sample(frame, arrived_at - started_at, arrived_at, name)))


class _Chunks:
    """The parent's chunks as a file that can only be read forward."""

    def __init__(self, parent: Parent) -> None:
        self._parent, self._rest = parent, memoryview(b"")
        self.arrived_at = 0.0
        """When the chunk that is being read reached us."""
        self.ended = False

    def read(self, size: int) -> bytes:
        if not self._rest and not self.ended:
            self.arrived_at, chunk = self._parent.receive()
            self._rest, self.ended = memoryview(chunk), not chunk
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)


def _open(source: str | _Chunks, format: str, **options: str) -> InputContainer:
    return av.open(
        source,
        "r",
        format=format,
        container_options=_NO_PROBING | options,
        options={"max_pixels": str(MAX_PIXELS)},
        metadata_errors="replace",
    )


def _watch_camera(
    parent: Parent, plan: Plan, container: InputContainer, footage: bool, timed_by: _Chunks | None = None
) -> None:
    stream = main_stream(container)
    decoder = LiveDecoder(parent, plan, stream, footage=footage)
    packets = _stamped_on_arrival(container, stream, timed_by) if timed_by else _stamped(container, stream)
    origin, latest_s, asked_at = math.inf, 0.0, time.monotonic()
    for packet, time_s in packets:
        now, latest_s = time.monotonic(), max(latest_s, time_s)
        caught_up = now - asked_at > 0.01  # we had to wait for this packet, so none is waiting for us
        origin = now - latest_s if caught_up else min(origin, now - latest_s)
        late_s = now - latest_s - origin
        decoder.take(packet, time_s, time.time() - late_s, late_s)
        asked_at = time.monotonic()
    raise SourceError("The camera stopped sending video.")


def _stamped(container: InputContainer, stream: VideoStream) -> Iterator[tuple["av.Packet[VideoStream]", float]]:
    clock = Clock(interval_s=1 / 25, max_gap_s=SILENCE_S)
    for packet in read_packets(container, stream):
        yield packet, clock.stamp(packet)


def _stamped_on_arrival(
    container: InputContainer, stream: VideoStream, chunks: _Chunks
) -> Iterator[tuple["av.Packet[VideoStream]", float]]:
    started_at, time_s = chunks.arrived_at, -1.0
    for packet in read_packets(container, stream):
        time_s = max(chunks.arrived_at - started_at, time_s + 0.001)
        yield packet, time_s
