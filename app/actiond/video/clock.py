"""Turn a container's timestamps, which may be missing, offset or jumping, into seconds from the start."""

from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

MAX_REORDER_S = 1.0


class Clock:
    """Gives each packet, in decoding order, the time at which a player would show it."""

    def __init__(self, *, interval_s: float, max_gap_s: float, origin_s: float | None = None) -> None:
        """A jump forward of more than `max_gap_s` is closed; a shorter one is a pause in the recording."""
        self.interval_s = interval_s
        self.max_gap_s = max_gap_s
        self._shift_s = None if origin_s is None else -origin_s
        self._latest_s = -interval_s
        self._longest_step_s = interval_s
        self._stamp_s: float | None = None
        self._started = False
        self.restarted = False
        """Whether the latest timestamp began a new series."""

    @classmethod
    def of(cls, container: InputContainer, stream: VideoStream) -> "Clock":
        rate = stream.guessed_rate or 25
        restarts = container.format.flags & Flags.ts_discont.value  # type: ignore[operator]
        return cls(
            interval_s=1 / float(rate if 0.01 < rate <= 240 else 25),
            max_gap_s=10 if restarts else 3600,
            origin_s=None if container.start_time is None else container.start_time / av.time_base,
        )

    @property
    def origin_s(self) -> float:
        """The container's timestamp for time 0, in the present series of timestamps."""
        return 0 - (self._shift_s or 0.0)

    def stamp(self, packet: "av.Packet[VideoStream]") -> float:
        return self.time_of(stamp_of(packet), keyframe=packet.is_keyframe)

    def skip_to(self, stamp_s: float) -> None:
        """Packets are passed over, with no jump among them; the next one has this timestamp."""
        self._latest_s = stamp_s - self.origin_s - self.interval_s
        self._longest_step_s = self._latest_s  # any step among them may have been that long

    def time_of(self, stamp_s: float | None, *, keyframe: bool) -> float:
        time_s = self._latest_s + self.interval_s
        self.restarted = False
        if stamp_s is not None and stamp_s != self._stamp_s:
            if self._shift_s is None or self._jumped(stamp_s + self._shift_s - self._latest_s, keyframe):
                self._shift_s, self.restarted = time_s - stamp_s, self._started
            time_s = stamp_s + self._shift_s
        self._stamp_s = stamp_s
        if self._started:
            self._longest_step_s = max(self._longest_step_s, time_s - self._latest_s)
        self._latest_s = max(self._latest_s, time_s) if self._started else time_s
        self._started = True
        return time_s

    def _jumped(self, step_s: float, keyframe: bool) -> bool:
        if not self._started:  # an edit list may start a file before zero
            return abs(step_s) > self.max_gap_s
        # B-frames step back, though no further than a reference frame stepped ahead; a keyframe never does.
        return step_s > self.max_gap_s or step_s < (0 if keyframe else -MAX_REORDER_S - self._longest_step_s)


def stamp_of(packet: "av.Packet[Any]") -> float | None:
    """The packet's own timestamp, in seconds."""
    ticks = packet.pts if packet.pts is not None else packet.dts
    base = packet.time_base
    return None if ticks is None or not base else ticks * base.numerator / base.denominator
