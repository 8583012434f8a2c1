"""One video track of a file, read from its start or, where the file's index can be trusted, from near a given time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.video.stream import VideoStream

from actiond.video.clock import Clock, stamp_of
from actiond.video.container import main_stream, open_container, read_packets, video_tracks

Packet: TypeAlias = "av.Packet[VideoStream]"

READ_ERRORS = (av.FFmpegError, OSError, IndexError)
INDEXED_FORMATS = {"mov", "matroska"}
"""With MP4 and WebM. Other formats have no index, or one that says too little about their timestamps."""
TRACK_DURATION_FORMATS = {"mov", "avi"}
"""Their headers give each track's own duration; the others give that of the longest."""
PHOTO_CODECS = {"png", "mjpeg", "bmp", "webp"}
LEAST_SKIPPED_S = 30
"""Reading this much takes no longer than seeking."""
KEYFRAMES_BEFORE = 3
"""An index goes by decoding time, so the nearest keyframe may be shown too late, and the next may lean on a third."""


class Track:
    def __init__(self, path: Path, number: int | None) -> None:
        """`number` counts from 1; None is the track that a player would show."""
        self._file = path.open("rb", buffering=0)
        self._path, self._number = path, number
        self._seek_ticks: int | None = None
        self._open()

    def close(self) -> None:
        self._container.close()
        self._file.close()

    @property
    def skipped(self) -> bool:
        """Whether reading begins after the track's first packet."""
        return self._seek_ticks is not None

    def read_from(self, start_s: float) -> tuple[Clock, Iterator[Packet]]:
        """Packets from some keyframes before `start_s`, and a clock that times them as if all had been read."""
        clock = Clock.of(self._container, self.stream)
        if start_s < LEAST_SKIPPED_S or self._format not in INDEXED_FORMATS:
            return clock, self._packets()
        with suppress(*READ_ERRORS):
            if packets := self._skip(clock, start_s):
                return clock, packets
        self._seek_ticks = None
        packets = self.read_again()
        return Clock.of(self._container, self.stream), packets

    def read_again(self) -> Iterator[Packet]:
        """The packets that `read_from` gave. This replaces `stream`, and so its decoder."""
        self._container.close()
        self._open()
        if self._seek_ticks is not None:
            self._container.seek(self._seek_ticks, stream=self.stream)
        return self._packets()

    def claimed_duration_s(self) -> float:
        if self.stream.duration and self.stream.time_base:
            return float(self.stream.duration * self.stream.time_base)
        return ((self._container.duration or 0) - (self._container.start_time or 0)) / av.time_base

    def others_end_s(self, pulse: Callable[[], None]) -> float:
        """When the file's other tracks end, if its claimed duration may be theirs."""
        if len(self._container.streams) == 1 or self._format in TRACK_DURATION_FORMATS:
            return 0
        origin_s = (self._container.start_time or 0) / av.time_base
        end_s = 0.0
        # Read afresh: not every format can seek to where there is no picture.
        with self._path.open("rb") as file, open_container(file) as container, suppress(*READ_ERRORS):
            for packet in container.demux():
                pulse()
                if packet.stream_index != self.stream.index and (stamp_s := stamp_of(packet)) is not None:
                    end_s = max(end_s, stamp_s + duration_of(packet) - origin_s)
        return end_s

    def warnings(self) -> list[str]:
        """Say so if the caller chose no track, and there was a choice."""
        numbers = {
            stream.index: number
            for number, stream in enumerate(video_tracks(self._container), 1)
            if stream.index == self.stream.index or not self._is_thumbnail(stream)
        }
        if self._number is not None or len(numbers) < 2:
            return []
        chosen = numbers.pop(self.stream.index)
        others = " or ".join(map(str, numbers.values()))
        return [
            f"The file has {len(numbers) + 1} video tracks, and only track {chosen} was looked at. "
            f"Set track to {others} for another."
        ]

    def _open(self) -> None:
        self._file.seek(0)
        self._container = open_container(self._file)
        self._format = self._container.format.name.partition(",")[0]
        self.stream = main_stream(self._container, self._number)

    def _is_thumbnail(self, other: VideoStream) -> bool:
        """Not every format counts a track's frames; but a second camera is not stored as photos beside a video."""
        codec = other.codec_context.name if other.codec_context else None
        return other.frames == 1 or (codec in PHOTO_CODECS and codec != self.stream.codec_context.name)

    def _packets(self) -> Iterator[Packet]:
        return read_packets(self._container, self.stream)

    def _skip(self, clock: Clock, start_s: float) -> Iterator[Packet] | None:
        """Seek, or give None if the index does not show that the times would be the same as without."""
        if not hasattr(self.stream, "index_entries"):  # PyAV 15, the last for macOS 13
            return None
        first = next(self._packets(), None)
        if first is None or not first.time_base:
            return None
        clock.stamp(first)  # it settles the origin
        self._container.seek(first.pts or 0, stream=self.stream)  # Matroska's index is read at the first seek
        entries = self.stream.index_entries
        target = entries.search_timestamp(round((clock.origin_s + start_s) / first.time_base))
        for _ in range(KEYFRAMES_BEFORE - 1):
            if target > 0:
                target = entries.search_timestamp(entries[target].timestamp - 1)
        if target <= 0:
            return None
        ticks = np.fromiter(map(attrgetter("timestamp"), islice(entries, target + 1)), np.int64)
        steps_s = np.diff(ticks) * float(first.time_base)
        if steps_s.min() <= 0 or steps_s.max() > clock.max_gap_s or not self._in_file_order(target):
            return None  # the clock would close a jump here, and shift all later times
        self._seek_ticks = int(ticks[-1])
        self._container.seek(self._seek_ticks, stream=self.stream)
        packets = self._packets()
        landed = next(packets, None)
        if landed is None or not landed.is_keyframe:
            return None
        stamp_s = stamp_of(landed)
        if stamp_s is None or not 0 < stamp_s - clock.origin_s <= start_s:
            return None
        clock.skip_to(stamp_s)
        return chain([landed], packets)

    def _in_file_order(self, last: int) -> bool:
        """Matroska's index is sorted by time as it is read, which hides timestamps that start again."""
        if self._format != "matroska":
            return True
        entries = self.stream.index_entries
        positions = np.fromiter(map(attrgetter("pos"), entries), np.int64)
        return bool((np.diff(positions[: last + 1]) >= 0).all() and positions[last] <= positions[last:].min())


def duration_of(packet: "av.Packet[Any]") -> float:
    """In seconds; 0 if the container does not say."""
    return float((packet.duration or 0) * (packet.time_base or 0))
