"""Decode chosen packets of a scanned track. Only the packets that they depend on reach the decoder."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import av
import numpy as np
from av.video.frame import VideoFrame

from actiond.video.picture import PictureConverter
from actiond.video.scan import Scan
from actiond.video.track import Packet, Track

DEBLOCK_BELOW_PIXELS = 1280 * 720
"""From this size on, the blockiness that the loop filter removes is lost in scaling down anyway."""


@dataclass
class _Run:
    """Packets that are decoded in one go."""

    first: int
    last: int
    picks: list[int]


class PickDecoder:
    def __init__(self, track: Track, scan: Scan, *, threads: int, pulse: Callable[[], None]) -> None:
        self._track, self._scan, self._index = track, scan, scan.index
        self._threads, self._pulse = threads, pulse
        self.converter = PictureConverter(track.stream.sample_aspect_ratio, track.stream.codec_context.color_trc)
        self.size = track.stream.width, track.stream.height
        """As stored until a frame has been decoded, and then as shown."""

    def frames(self, picks: list[int]) -> Iterator[tuple[float, VideoFrame]]:
        """The time and frame of each pick that can be decoded, in time order."""
        if not picks:
            return
        found = False
        # Some files flag frames that cannot start decoding as keyframes; those are read from their beginning.
        for entries in (self._index.entry[picks], np.zeros(len(picks), int)):
            for time_s, frame in self._decode(picks, entries.tolist()):
                if not found:
                    self.size = self.converter.displayed_size(frame)
                found = True
                yield time_s, frame
            if found:
                return
        self._scan.damaged_s.update(int(time_s) for time_s in self._index.times_s[picks])

    def keyframes_at_once(self, picks: list[int]) -> dict[float, VideoFrame]:
        """Those of `picks` that are keyframes, decoded side by side, by time. Leave any that is missing to `frames`.

        The decoder is not flushed between them, since that waits for its threads; so it may drop or refuse some.
        """
        wanted = {pick for pick in picks if self._index.entry[pick] == pick}
        if len(wanted) < 2 or self._threads < 2 or not self._scan.is_held:
            return {}
        self._configure()
        codec = self._track.stream.codec_context
        codec.flush_buffers()
        codec.skip_frame = "DEFAULT"
        decoded = []
        with suppress(av.FFmpegError):
            for number, packet in self._scan.packets():
                if number in wanted:
                    self._pulse()
                    packet.pts = number
                    decoded += codec.decode(packet)
            decoded += codec.decode(None)
        whole = [frame for frame in decoded if frame.pts in wanted and frame.key_frame and not frame.is_corrupt]
        if whole:
            self.size = self.converter.displayed_size(whole[0])
        return {float(self._index.times_s[frame.pts]): frame for frame in whole}

    def _decode(self, picks: list[int], entries: list[int]) -> Iterator[tuple[float, VideoFrame]]:
        packets, wanted = self._scan.packets(), set(picks)
        self._configure()
        for run in self._runs(picks, entries):
            due_s = deque(sorted(self._index.times_s[[n for n in run.picks if n in wanted]].tolist()))
            spare = None
            for frame in self._decode_run(packets, run, wanted):
                number = frame.pts if frame.pts is not None and 0 <= frame.pts <= run.last else run.first
                time_s = float(self._index.times_s[number])
                if frame.is_corrupt:
                    self._scan.damaged_s.add(int(time_s))
                spare = time_s, frame
                if due_s and (number in wanted or time_s >= due_s[0] + 0.5):
                    while due_s and due_s[0] <= time_s:
                        due_s.popleft()
                    yield spare
                    spare = None
            if due_s and spare:  # the pick held no picture of its own, so its neighbour stands in
                yield spare

    def _configure(self) -> None:
        codec = self._track.stream.codec_context
        if codec.is_open:
            return
        codec.thread_count, codec.thread_type = self._threads, "FRAME"
        if codec.width * codec.height >= DEBLOCK_BELOW_PIXELS:
            codec.options = {**codec.options, "skip_loop_filter": "all"}

    def _runs(self, picks: list[int], entries: list[int]) -> list[_Run]:
        """Each leads from a keyframe to one or more picks."""
        needed = list(zip(entries, picks, strict=True))
        needed += [(number, number) for number in self._scan.reconfiguring]
        runs: list[_Run] = []
        for entry, pick in sorted(needed):
            if not runs or entry > runs[-1].last:
                runs.append(_Run(entry, pick, []))
            runs[-1].last = max(runs[-1].last, pick)
            runs[-1].picks.append(pick)
        return runs

    def _decode_run(self, packets: Iterator[tuple[int, Packet]], run: _Run, wanted: set[int]) -> Iterator[VideoFrame]:
        codec = self._track.stream.codec_context
        codec.flush_buffers()
        for number, packet in packets:
            self._pulse()
            if number >= run.first:
                packet.pts = number  # the frame comes back carrying its packet's number
                codec.skip_frame = "DEFAULT" if number in wanted else "NONREF"
                yield from self._feed(packet, number)
            if number >= run.last:
                break
        yield from self._feed(None, run.last)

    def _feed(self, packet: "Packet | None", number: int) -> list[VideoFrame]:
        try:
            return self._track.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._scan.damaged_s.add(int(self._index.times_s[number]))
            return []
