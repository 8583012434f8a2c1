"""Sampled frames of a live source. Each `watch_*` function is the body of a decoder process."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from actiond.core.errors import ActiondError, InvalidError, SourceError
from actiond.video.clock import Clock
from actiond.video.container import MAX_PIXELS, main_stream, open_container, read_packets
from actiond.video.picture import PictureConverter
from actiond.video.process import Parent
from actiond.video.samples import Plan, RateLimiter, Sampler

SILENCE_S = 5
"""A source that sends nothing for this long is lost. The parent judges that, and kills the decoder."""
MAX_LATE_S = 1.0
"""A decoder this far behind its source skips to the next keyframe."""
PICTURE_CODECS = {b"\xff\xd8\xff": "mjpeg", b"\x89PN": "png"}


class LoginError(SourceError):
    """The camera turned the user name or password down."""


def watch_rtsp(parent: Parent, plan: Plan, url: str) -> None:
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    options |= {"protocol_whitelist": "tcp", "probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
    try:
        with av.open(
            url,
            format="rtsp",
            container_options=options,
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
        ) as container:
            _decode(parent, plan, container, paced=True)
    except av.FFmpegError as error:
        raise _explain(error) from None  # its own text holds the URL, password and all
    raise SourceError("The camera stopped sending video.")


def watch_container(parent: Parent, plan: Plan) -> None:
    """The parent sends `(arrival time, bytes)` for each chunk."""
    try:
        _decode(parent, plan, open_container(_Chunks(parent), analyzeduration="300000", fpsprobesize="0"), paced=False)
    except av.FFmpegError:
        raise InvalidError("The stream is damaged. Send WebM, fragmented MP4 or MPEG-TS from its first byte.") from None
    raise InvalidError("The stream ended or cannot be read in order. Send WebM, fragmented MP4 or MPEG-TS.")


def watch_pictures(parent: Parent, plan: Plan) -> None:
    """The parent sends `(arrival time, bytes)` for each picture."""
    sampler, limiter, started_at = Sampler(plan, PictureConverter()), RateLimiter(plan.fps), None
    while True:
        arrived_at, data = parent.receive()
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
                parent.send(sampler.sample(frame, arrived_at - started_at, arrived_at, name))


def _decode(parent: Parent, plan: Plan, container: InputContainer, *, paced: bool) -> None:
    stream = main_stream(container)
    codec = stream.codec_context
    codec.thread_count, name = 1, codec.codec.canonical_name
    sampler, limiter = Sampler(plan, PictureConverter(stream.sample_aspect_ratio)), RateLimiter(plan.fps)
    skipping, skipped, arrivals = False, False, dict[int, float]()
    for packet, time_s, late_s in _timed(parent, container, stream):
        late_s *= paced
        skipping = late_s > MAX_LATE_S or skipping
        if skipping and not packet.is_keyframe:
            skipped = True
            continue
        skipping = False
        packet.pts = round(time_s * 1000)  # the frame comes back carrying its time
        arrivals[packet.pts] = time.time() - late_s
        if len(arrivals) > 64:
            del arrivals[next(iter(arrivals))]
        codec.skip_frame = "DEFAULT" if limiter.is_due(time_s) else "NONREF"
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            continue  # normal until the first keyframe, and after a lost packet
        for frame in frames:
            ms = packet.pts if frame.pts is None else frame.pts
            if limiter.tick(ms / 1000):
                sample = sampler.sample(frame, ms / 1000, arrivals.get(ms, time.time()), name)
                parent.send(replace(sample, skipped=skipped))
                skipped = False


def _timed(
    parent: Parent, container: InputContainer, stream: VideoStream
) -> Iterator[tuple["av.Packet[VideoStream]", float, float]]:
    """Each packet, its time, and how long it waited for us to read it."""
    clock = Clock(interval_s=1 / 25, max_gap_s=SILENCE_S)
    origin, latest_s, asked_at = math.inf, 0.0, time.monotonic()
    for packet in read_packets(container, stream):
        parent.pulse()
        time_s, now = clock.stamp(packet), time.monotonic()
        latest_s = max(latest_s, time_s)
        caught_up = now - asked_at > 0.01  # we had to wait for this packet, so none is waiting for us
        origin = now - latest_s if caught_up else min(origin, now - latest_s)
        yield packet, time_s, now - latest_s - origin
        asked_at = time.monotonic()


class _Chunks:
    """The parent's chunks as a file that can only be read forward."""

    def __init__(self, parent: Parent) -> None:
        self._parent, self._rest = parent, b""

    def read(self, size: int) -> bytes:
        while not self._rest:
            _, self._rest = self._parent.receive()
        data, self._rest = self._rest[:size], self._rest[size:]
        return data


def _explain(error: av.FFmpegError) -> ActiondError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return LoginError("Wrong user name or password: the camera refused the login.")
    if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
        return SourceError("Wrong path: the camera has no stream there. Its manual gives the RTSP path.")
    return SourceError("The camera sends no video: it hung up, or does not speak RTSP on this port.")
