"""Sampled frames of a video file.

A file is first scanned without decoding, which gives true times and keyframes whatever its header claims.
After that only the packets that the sampled frames depend on reach the decoder.
"""

import math
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from actiond.core.arrays import Pixels
from actiond.core.errors import InvalidError, TooLargeError
from actiond.schema.video import VideoInfo
from actiond.video.clock import Clock
from actiond.video.container import main_stream, open_container, read_packets
from actiond.video.frames import Frame, View
from actiond.video.framing import Framer
from actiond.video.picture import PictureConverter
from actiond.video.sampling import PacketIndex, Span

MAX_DURATION_S = 48 * 3600
MAX_PACKETS = MAX_DURATION_S * 120
HELD_BYTES, HELD_PACKETS = 32 << 20, 4096
"""A span within both keeps its packets in memory; a longer one is read from disk again."""
PIXELS_PER_FRAME = 24 * 1920 * 1080
"""How much decoding a sampled frame is worth while the window can still be refined."""
LONG_RUN = 16
"""Pausing a decoder feeds it a few packets too many, which is worth it after this many."""
DEBLOCK_BELOW_PIXELS = 1280 * 720
"""From this size on, the blockiness that the loop filter removes is lost in scaling down anyway."""


@dataclass
class _Run:
    """Packets that are decoded in one go."""

    first: int
    last: int
    picks: list[int]


class VideoFile:
    """One open file, or the part of it from `start_s` for `duration_s`."""

    def __init__(
        self,
        path: Path,
        view: View,
        *,
        start_s: float = 0,
        duration_s: float | None = None,
        threads: int = 1,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        """`pulse` is called for every packet, so that a caller can tell slow from stuck."""
        self._view, self._threads, self._pulse = view, threads, pulse
        self._file = path.open("rb", buffering=0)
        self._open()
        self._codec_name = self._stream.codec_context.codec.canonical_name
        self._converter = PictureConverter(self._stream.sample_aspect_ratio)
        self._size = self._stream.width, self._stream.height
        self._warnings: list[str] = []
        self._damaged_s: set[int] = set()
        self._scan(start_s, start_s + (duration_s or math.inf))
        self._framer = Framer(view, memory=64)
        self._taken: list[int] = []
        self._ahead: dict[float, Pixels] = {}
        self._paused: Iterator[tuple[float, Pixels]] = iter(())
        self._paused_picks: list[int] = []
        self._packets_per_frame = PIXELS_PER_FRAME / max(self._stream.width * self._stream.height, 1)
        self._queue: Iterator[Frame] = iter(())

    def close(self) -> None:
        self._paused = self._queue = iter(())  # they refer back to this object, and would keep its frames alive
        self._container.close()
        self._file.close()

    def span(self) -> Span:
        """The part of the video that is to be read."""
        return self._span

    def report(self) -> tuple[VideoInfo, list[str]]:
        """What the video is, and warnings about what could not be read."""
        warnings = list(self._warnings)
        if self._damaged_s:
            places = ", ".join(f"{time_s} s" for time_s in sorted(self._damaged_s)[:5])
            more = " and later" if len(self._damaged_s) > 5 else ""
            warnings.append(f"The video is damaged near {places}{more}; frames there were missed or patched.")
        return VideoInfo(round(self._duration_s, 3), *self._size, self._codec_name), warnings

    def refine(self, count: int, cheap: bool, then: Sequence[int] = ()) -> list[Frame]:
        """Treat the span as one window, and give the further frames that fill it to `count`.

        `then` are the counts that may be asked for next, so that they need not decode the same packets again.
        """
        picks, *steps = self._index.refinements(
            self._span, [count, *then], have=self._taken, cheap=cheap, packets_per_frame=self._packets_per_frame
        )
        self._taken += picks
        later = [pick for step in steps for pick in step]
        self._reach(picks, later)
        due_s = sorted(set(self._ahead) - set(self._index.times_s[later].tolist()))
        pictures = [(time_s, self._ahead.pop(time_s)) for time_s in due_s]
        for _, picture in pictures:
            self._framer.observe(picture)
        return [self._framer.cut(*timed) for timed in pictures]

    def plan(self, spans: Sequence[Span], count: int, cheap: bool, memory: int) -> None:
        """Queue `count` frames from each span for `take`, each framed by the `memory` frames around it."""
        picks = {pick for span in spans for pick in self._index.spread(span, count, cheap=cheap, pulse=self._pulse)}
        self._queue = self._follow(sorted(picks), memory)

    def take(self, count: int) -> list[Frame]:
        return list(islice(self._queue, count))

    def _reach(self, picks: list[int], later: list[int]) -> None:
        """Decode `picks`. The longest run goes last and is paused, having kept those of `later` that it passed."""
        entry, short_side = self._index.entry, self._framer.short_side
        self._resume([pick for pick in picks if pick in self._paused_picks])
        if not (missing := [pick for pick in picks if pick not in self._paused_picks and not self._has(pick)]):
            return
        deepest = max(missing, key=lambda pick: pick - entry[pick])
        last = [pick for pick in missing if entry[pick] == entry[deepest] <= deepest - LONG_RUN]
        self._ahead.update(self._pictures([pick for pick in missing if pick not in last], short_side))
        self._paused_picks = last and last + [p for p in later if entry[p] == entry[deepest] and not self._has(p)]
        self._paused = self._pictures(self._paused_picks, short_side)
        self._resume(last)

    def _resume(self, picks: list[int]) -> None:
        while not all(map(self._has, picks)) and (timed := next(self._paused, None)):
            self._ahead[timed[0]] = timed[1]

    def _has(self, pick: int) -> bool:
        return self._index.times_s[pick] in self._ahead

    def _follow(self, picks: list[int], memory: int) -> Iterator[Frame]:
        framer = Framer(self._view, memory=memory)
        waiting: deque[tuple[float, Pixels]] = deque()
        for time_s, picture in self._pictures(picks, framer.short_side):
            framer.observe(picture)
            waiting.append((time_s, picture))
            if len(waiting) > memory // 2:
                yield framer.cut(*waiting.popleft())
        yield from (framer.cut(*timed) for timed in waiting)

    def _open(self) -> None:
        self._file.seek(0)
        self._container = open_container(self._file)
        self._stream = main_stream(self._container)
        codec = self._stream.codec_context
        codec.thread_count, codec.thread_type = self._threads, "FRAME"
        if codec.width * codec.height >= DEBLOCK_BELOW_PIXELS:
            codec.options = {**codec.options, "skip_loop_filter": "all"}

    def _scan(self, start_s: float, end_s: float) -> None:
        clock = Clock.of(self._container, self._stream)
        times_s, keyframes = array("d"), array("i")
        self._reconfiguring: list[int] = []
        """Packets that change the decoder's parameters, which everything after them depends on."""
        held: deque[tuple[int, av.Packet[VideoStream]]] = deque()
        held_bytes, fits, whole, joined, last_s = 0, True, True, False, 0.0
        try:
            for number, packet in enumerate(read_packets(self._container, self._stream)):
                self._pulse()
                time_s = clock.stamp(packet)
                if packet.is_keyframe and time_s > end_s + 1 and keyframes:
                    whole = False
                    break
                if time_s - start_s > MAX_DURATION_S or number > MAX_PACKETS:
                    raise TooLargeError("The video is longer than 48 hours. Cut it, or set duration_s.")
                times_s.append(time_s)
                if packet.is_keyframe:
                    while keyframes and held and time_s <= start_s and held[0][0] < keyframes[-1]:
                        held_bytes -= held.popleft()[1].size
                    keyframes.append(number)
                    if packet.has_sidedata("new_extradata") and number:
                        self._reconfiguring.append(number)
                if packet.is_corrupt:
                    self._damaged_s.add(int(time_s))
                if clock.restarted:  # recordings joined end to end: the seam looks like damage, and is not
                    self._damaged_s -= {int(seam_s) for seam_s in times_s[-4:]}
                    joined = True
                if time_s >= last_s - clock.interval_s:
                    lasts_s = float((packet.duration or 0) * (packet.time_base or 0)) if number < 2 else 0
                    last_s = time_s + max(lasts_s, clock.interval_s)
                if fits:
                    held.append((number, packet))
                    held_bytes += packet.size
                    fits = held_bytes <= HELD_BYTES and len(held) <= HELD_PACKETS
        except (av.FFmpegError, OSError):
            self._damaged_s.add(int(last_s))
        self._held = held if fits and not self._reconfiguring else None
        self._index = PacketIndex(times_s, keyframes) if times_s else _refuse_empty()
        if not len(self._index.shown):
            _refuse_empty()
        if start_s >= last_s:
            raise InvalidError(f"start_s is {start_s:g}, but the video ends at {last_s:.2f} s.")
        first_s = float(self._index.times_s[self._index.shown[0]])
        self._span = max(start_s, first_s) if first_s < end_s else start_s, min(end_s, last_s)
        claimed_s = 0 if joined else self._claimed_duration_s()
        self._duration_s = last_s if whole else max(last_s, claimed_s)
        if keyframes and keyframes[0] and start_s < first_s:
            self._warnings.append(f"The video starts without a keyframe; its first {first_s:.1f} s were missed.")
        if whole and claimed_s - last_s > max(1, 3 * clock.interval_s):
            self._warnings.append(
                f"The header says {claimed_s:.1f} s but the picture ends at {last_s:.1f} s. "
                "If the file was cut short, the rest was missed."
            )

    def _claimed_duration_s(self) -> float:
        stream = self._stream
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return ((self._container.duration or 0) - (self._container.start_time or 0)) / av.time_base

    def _packets(self) -> Iterator[tuple[int, "av.Packet[VideoStream]"]]:
        if self._held is not None:
            return iter(self._held)
        self._container.close()
        self._open()
        return enumerate(islice(read_packets(self._container, self._stream), len(self._index.times_s)))

    def _pictures(self, picks: list[int], short_side: int) -> Iterator[tuple[float, Pixels]]:
        if not picks:
            return
        found = False
        # Some files flag frames that cannot start decoding as keyframes; those are read from their beginning.
        for entries in (self._index.entry[picks], np.zeros(len(picks), int)):
            for time_s, frame in self._decode(picks, entries.tolist()):
                if not found:
                    self._size = self._converter.displayed_size(frame)
                found = True
                yield time_s, self._converter.to_rgb(frame, short_side=short_side)
            if found:
                return
        self._damaged_s.update(int(time_s) for time_s in self._index.times_s[picks])

    def _decode(self, picks: list[int], entries: list[int]) -> Iterator[tuple[float, VideoFrame]]:
        """Decode each run of packets that leads from a keyframe to one or more picks."""
        runs: list[_Run] = []
        for entry, pick in sorted([*zip(entries, picks, strict=True), *((n, n) for n in self._reconfiguring)]):
            if not runs or entry > runs[-1].last:
                runs.append(_Run(entry, pick, []))
            runs[-1].last = max(runs[-1].last, pick)
            runs[-1].picks.append(pick)
        packets, wanted = self._packets(), set(picks)
        for run in runs:
            due_s = deque(sorted(self._index.times_s[[n for n in run.picks if n in wanted]].tolist()))
            spare = None
            for frame in self._run(packets, run.first, run.last, wanted):
                number = frame.pts if frame.pts is not None and 0 <= frame.pts <= run.last else run.first
                time_s = float(self._index.times_s[number])
                if frame.is_corrupt:
                    self._damaged_s.add(int(time_s))
                spare = time_s, frame
                if due_s and (number in wanted or time_s >= due_s[0] + 0.5):
                    while due_s and due_s[0] <= time_s:
                        due_s.popleft()
                    yield spare
                    spare = None
            if due_s and spare:  # the pick held no picture of its own, so its neighbour stands in
                yield spare

    def _run(
        self, packets: Iterator[tuple[int, "av.Packet[VideoStream]"]], first: int, last: int, wanted: set[int]
    ) -> Iterator[VideoFrame]:
        codec = self._stream.codec_context
        codec.flush_buffers()
        for number, packet in packets:
            self._pulse()
            if number >= first:
                packet.pts = number  # the frame comes back carrying its packet's number
                codec.skip_frame = "DEFAULT" if number in wanted else "NONREF"
                yield from self._feed(packet, number)
            if number >= last:
                break
        yield from self._feed(None, last)

    def _feed(self, packet: "av.Packet[VideoStream] | None", number: int) -> list[VideoFrame]:
        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._damaged_s.add(int(self._index.times_s[number]))
            return []


def _refuse_empty() -> PacketIndex:
    raise InvalidError("The video track holds no frames. The file may have been cut short; copy it again.")
