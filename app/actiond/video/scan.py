"""Read a track's packets without decoding them, which gives true times and keyframes whatever the header claims."""

from array import array
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

import av

from actiond.core.errors import InvalidError, TooLargeError
from actiond.video.sampling import PacketIndex, Span
from actiond.video.track import Packet, Track, duration_of

MAX_DURATION_S = 48 * 3600
MAX_PACKETS = MAX_DURATION_S * 120
HELD_BYTES, HELD_PACKETS = 32 << 20, 4096
"""A span within both keeps its packets in memory; a longer one is read from disk again."""


class Scan:
    """What a track holds between two times. Packets are numbered from the first that was read."""

    def __init__(self, track: Track, start_s: float, end_s: float, pulse: Callable[[], None]) -> None:
        self._track, self._pulse = track, pulse
        self._clock, packets = track.read_from(start_s)
        self._times_s, self._keyframes = array("d"), array("i")
        self._held: deque[tuple[int, Packet]] | None = deque()
        self._held_bytes = 0
        self._last_s = 0.0
        """When the last picture so far ends."""
        self._joined = False
        """Whether this is several recordings end to end, whose header speaks only of one."""
        self.origin_s = 0.0
        """The container's timestamp at time 0."""
        self.sizes = array("i")
        """Each packet's, in bytes."""
        self.reconfiguring: list[int] = []
        """Packets that change the decoder's parameters, which everything after them depends on."""
        self.damaged_s: set[int] = set()
        """The seconds in which something could not be read or decoded."""
        self._warnings = track.warnings()

        reached_end = self._read(packets, start_s, end_s)
        self.index = self._make_index()
        self.span = self._find_span(start_s, end_s)
        claimed_s = 0 if self._joined else track.claimed_duration_s()
        self.duration_s = self._last_s if reached_end else max(self._last_s, claimed_s)
        if reached_end:
            self._check_length(claimed_s)

    @property
    def is_held(self) -> bool:
        """Whether `packets` come from memory."""
        return self._held is not None and not self.reconfiguring

    def packets(self) -> Iterator[tuple[int, Packet]]:
        """The packets again, each with its number; those long before the span may be left out."""
        if self.is_held:
            return iter(self._held or ())
        return enumerate(islice(self._track.read_again(), len(self._times_s)))

    def warnings(self) -> list[str]:
        if not self.damaged_s:
            return list(self._warnings)
        places = ", ".join(f"{time_s} s" for time_s in sorted(self.damaged_s)[:5])
        more = " and later" if len(self.damaged_s) > 5 else ""
        return [*self._warnings, f"The video is damaged near {places}{more}; frames there were missed or patched."]

    def _read(self, packets: Iterator[Packet], start_s: float, end_s: float) -> bool:
        """Note each packet up to a keyframe after `end_s`, and say whether the track ended first."""
        try:
            for number, packet in enumerate(packets):
                self._pulse()
                time_s = self._clock.stamp(packet)
                if packet.is_keyframe and time_s > end_s + 1 and self._keyframes:
                    return False
                if time_s - start_s > MAX_DURATION_S or number > MAX_PACKETS:
                    raise TooLargeError("The video is longer than 48 hours. Cut it, or set duration_s.")
                if packet.is_keyframe and time_s <= start_s and self._keyframes:
                    self._release_before(self._keyframes[-1])
                self._note(number, packet, time_s)
                self._hold(number, packet)
        except (av.FFmpegError, OSError):
            self.damaged_s.add(int(self._last_s))
        return True

    def _note(self, number: int, packet: Packet, time_s: float) -> None:
        clock = self._clock
        self._times_s.append(time_s)
        self.sizes.append(packet.size)
        if number == 0:
            self.origin_s = clock.origin_s
        if packet.is_keyframe:
            self._keyframes.append(number)
            reconfigures = hasattr(packet, "has_sidedata") and packet.has_sidedata("new_extradata")  # not in PyAV 15
            if reconfigures and (number or self._track.skipped):
                self.reconfiguring.append(number)
        if packet.is_corrupt:
            self.damaged_s.add(int(time_s))
        if clock.restarted:  # the seam looks like damage, and is not
            self.damaged_s -= {int(seam_s) for seam_s in self._times_s[-4:]}
            self._joined = True
        if time_s >= self._last_s - clock.interval_s:
            lasts_s = duration_of(packet) if number < 2 else 0  # one or two frames have no rate to go by
            self._last_s = time_s + max(lasts_s, clock.interval_s)

    def _hold(self, number: int, packet: Packet) -> None:
        if self._held is None:
            return
        self._held.append((number, packet))
        self._held_bytes += packet.size
        if self._held_bytes > HELD_BYTES or len(self._held) > HELD_PACKETS:
            self._held = None

    def _release_before(self, number: int) -> None:
        while self._held and self._held[0][0] < number:
            _, packet = self._held.popleft()
            self._held_bytes -= packet.size

    def _make_index(self) -> PacketIndex:
        if self._times_s:
            index = PacketIndex(self._times_s, self._keyframes)
            if len(index.shown):
                return index
        raise InvalidError("The video track holds no frames. The file may have been cut short; copy it again.")

    def _find_span(self, start_s: float, end_s: float) -> Span:
        if start_s >= self._last_s:
            raise InvalidError(f"start_s is {start_s:g}, but the video ends at {self._last_s:.2f} s.")
        first_s = float(self.index.times_s[self.index.shown[0]])
        if self._keyframes and self._keyframes[0] and start_s < first_s:
            self._warnings.append(f"The video starts without a keyframe; its first {first_s:.1f} s were missed.")
        if first_s < end_s:
            start_s = max(start_s, first_s)
        return start_s, min(end_s, self._last_s)

    def _check_length(self, claimed_s: float) -> None:
        least_s = claimed_s - max(1, 3 * self._clock.interval_s)
        # Sound or a second camera may go on after the picture, and then the header is right.
        if self._last_s < least_s and self._track.others_end_s(self._pulse) < least_s:
            self._warnings.append(
                f"The header says {claimed_s:.1f} s but the picture ends at {self._last_s:.1f} s. "
                "If the file was cut short, the rest was missed."
            )
