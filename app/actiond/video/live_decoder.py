"""Decode a live stream's packets as they come, and send the parent its samples."""

import time
from dataclasses import dataclass, replace

import av
from av.bitstream import BitStreamFilterContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from actiond.schema.messages import Status
from actiond.video.footage import Footage, Packet, StreamFormat
from actiond.video.picture import PictureConverter
from actiond.video.process import Parent
from actiond.video.samples import Plan, RateLimiter, Sample, Sampler
from actiond.video.stillness import StillnessGate
from actiond.video.watchdog import Watchdog

MAX_LATE_S = 1.0
"""A decoder this far behind its source skips to the next keyframe."""
KEPT_JPEG_FPS = 10


@dataclass(frozen=True)
class Unchanged:
    """Stands for a sample that shows the same as the one before."""

    time_s: float
    arrived_at: float


@dataclass(frozen=True)
class Update:
    sample: Sample | Unchanged
    footage: Footage | None = None
    """The packets since the last update, if they were asked for."""

    def sample_after(self, previous: Sample | None) -> Sample:
        if isinstance(self.sample, Sample):
            return self.sample
        assert previous
        return previous.repeated(self.sample.time_s, self.sample.arrived_at)


class LiveDecoder:
    """Sends an `Update` for each sample, and a `Status` when there will be none for a while."""

    def __init__(self, parent: Parent, plan: Plan, stream: VideoStream, *, footage: bool) -> None:
        self._parent, self._codec, self._aspect = parent, stream.codec_context, stream.sample_aspect_ratio
        self._codec.thread_count, self._name = 1, self._codec.codec.canonical_name
        self._annex_b = None
        if footage and self._name == "h264" and (self._codec.extradata or b"").startswith(b"\x01"):
            self._annex_b = BitStreamFilterContext("h264_mp4toannexb", stream, stream)
        self._sampler, self._limiter = Sampler(plan, PictureConverter(self._aspect)), RateLimiter(plan.fps)
        self._gate, self._watchdog = StillnessGate(plan.views), Watchdog()
        self._independent = self._name == "mjpeg"
        self._keep_footage, self._kept, self._jpeg_limiter = footage, list[Packet](), RateLimiter(KEPT_JPEG_FPS)
        self._arrivals: dict[int, float] = {}
        self._status: Status | None = None
        self._skipping = self._skipped = False
        self._sent_at = time.monotonic()
        self.has_sampled = False

    def take(self, packet: "av.Packet[VideoStream]", time_s: float, arrived_at: float, late_s: float) -> None:
        if time.monotonic() - self._sent_at > 1:  # a sample is a sign of life too
            self._parent.pulse()
        packet.pts = round(time_s * 1000)  # the frame comes back carrying its time
        try:
            packets = self._annex_b.filter(packet) if self._annex_b else [packet]
        except av.FFmpegError:
            packets = [packet]  # its decoding fails too, and is counted
        for each in packets:
            self._keep(each, time_s)
            if self._should_decode(each, time_s, late_s):
                self._arrivals[round(time_s * 1000)] = arrived_at
                if len(self._arrivals) > 64:
                    del self._arrivals[next(iter(self._arrivals))]
                self._codec.skip_frame = "DEFAULT" if self._limiter.is_due(time_s) else "NONREF"
                self._decode(each, time_s)

    def finish(self) -> None:
        """Sample the frames that the codec still holds."""
        self._decode(None, max(self._arrivals, default=0) / 1000)

    def _keep(self, packet: "av.Packet[VideoStream]", time_s: float) -> None:
        if not self._keep_footage or (self._independent and not self._jpeg_limiter.tick(time_s)):
            return
        keyframe = packet.is_keyframe or self._independent
        if keyframe and not self.has_sampled:
            self._kept.clear()
        if self._kept or self.has_sampled or keyframe:
            self._kept.append(Packet(time_s, keyframe, bytes(packet)))

    def _should_decode(self, packet: "av.Packet[VideoStream]", time_s: float, late_s: float) -> bool:
        late = late_s > MAX_LATE_S
        if self._independent and (late or not self._limiter.is_due(time_s)):
            self._skipped = self._skipped or late
            return False
        blindness = self._watchdog.check(time_s, keyframe=packet.is_keyframe)
        self._skipping = (self._skipping or late) and not packet.is_keyframe
        self._skipped = self._skipped or self._skipping
        if blindness:
            self._report(Status(state="offline", detail=blindness))
            del self._kept[: -1 if packet.is_keyframe else len(self._kept)]
        elif self._skipping and self.has_sampled:
            self._report(Status(state="behind"))
        return not self._skipping

    def _report(self, status: Status) -> None:
        if self._status is None or status.state != self._status.state:
            self._status = status
            self._parent.send(status)

    def _decode(self, packet: "av.Packet[VideoStream] | None", time_s: float) -> None:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._watchdog.failed()  # normal until the first keyframe, and after a lost packet
            return
        for frame in frames:
            ms = round(time_s * 1000) if frame.pts is None else frame.pts
            if self._watchdog.accepts(frame, time_s) and self._limiter.tick(ms / 1000):
                sample = self._sample(frame, ms / 1000, self._arrivals.get(ms, time.time()))
                self._parent.send(Update(sample, self._footage(frame)))
                self._sent_at, self._status, self._skipped, self.has_sampled = time.monotonic(), None, False, True

    def _sample(self, frame: VideoFrame, time_s: float, arrived_at: float) -> Sample | Unchanged:
        if not self._gate.admits(frame, time_s) and not self._skipped:
            return Unchanged(time_s, arrived_at)
        sample = self._sampler.sample(frame, time_s, arrived_at, self._name)
        if sample.moved:
            self._gate.saw_motion(time_s)
        return replace(sample, skipped=True) if self._skipped else sample

    def _footage(self, frame: VideoFrame) -> Footage | None:
        if not self._kept:
            return None
        extradata = self._codec.extradata or b""
        format = StreamFormat(self._name, extradata, frame.width, frame.height, frame.format.name, self._aspect)
        packets, self._kept = self._kept, []
        return Footage(format, packets)
