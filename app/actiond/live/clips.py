"""A camera's latest packets, from which an event's clip is cut.

    clip = ring.start_clip(event.at_s)   # when the event is raised
    first = await clip.to_mp4()          # what there is so far
    clip.end(at_s)                       # when the event ends
    await clip.wait()
    whole = await clip.to_mp4()

Until `to_mp4`, nothing is decoded or copied: the ring and its clips share the packets' bytes.
"""

import asyncio
import tempfile
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakSet

from actiond.core.errors import NotFoundError
from actiond.video.clips import write_clip
from actiond.video.footage import Footage, Packet, StreamFormat
from actiond.video.process import Child

LEAD_S = 5
"""A clip begins at the last keyframe that is at least this long before its event."""
TAIL_S = 2
MAX_CLIP_S = 120
"""Counted from `LEAD_S` before the event."""
MAX_CLIP_BYTES = 64 << 20
RING_S = 30
RING_BYTES = 32 << 20
PACKET_OVERHEAD_BYTES = 150
WRITER_PATIENCE_S = 60


@dataclass
class _Group:
    """A keyframe and the packets that depend on it."""

    format: StreamFormat
    connection: int
    packets: list[Packet] = field(default_factory=list)
    size: int = 0


class Clip:
    """One event's packets. It goes on growing, across reconnections, until it is ended or reaches its limits."""

    def __init__(self, from_s: float, max_s: float) -> None:
        self._until_s = from_s + max_s
        self.parts: list[Footage] = []
        self._connection: int | None = None
        self._size = 0
        self._complete = asyncio.Event()

    @property
    def start_s(self) -> float | None:
        """The stream time of its first picture."""
        return self.parts[0].packets[0].time_s if self.parts else None

    @property
    def is_complete(self) -> bool:
        return self._complete.is_set()

    def end(self, at_s: float) -> None:
        """Stop growing `TAIL_S` after this stream time."""
        self._until_s = min(self._until_s, at_s + TAIL_S)
        if self.parts and self.parts[-1].packets[-1].time_s >= self._until_s:
            self._complete.set()

    async def wait(self) -> None:
        """After `end`, wait for the tail. A camera that has gone sends none, so this gives up within seconds."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._complete.wait(), TAIL_S + 1)
        self._complete.set()

    async def wait_until_complete(self) -> None:
        await self._complete.wait()

    def stop(self) -> None:
        """No more video will come."""
        self._complete.set()

    async def to_mp4(self) -> bytes:
        """The clip so far, made in a process that yields to scoring. Raises an `ActiondError` if there is none."""
        if not self.parts:
            raise NotFoundError("There is no clip: the camera has sent no keyframe lately.")
        with tempfile.TemporaryDirectory(prefix="actiond-clip-") as folder:
            path = Path(folder) / "clip.mp4"
            child = await Child.start(write_clip, path, niceness=10)
            try:
                await child.send(self.parts)
                await child.receive(patience_s=WRITER_PATIENCE_S)
            finally:
                child.kill()
            return await asyncio.to_thread(path.read_bytes)

    def add(self, group: _Group, packet: Packet) -> None:
        self._size += _size_of(packet)
        if self.parts and (packet.time_s > self._until_s or self._size > MAX_CLIP_BYTES):
            self._complete.set()
        if self.is_complete:
            return
        if group.connection != self._connection or group.format != self.parts[-1].format:
            if not packet.keyframe:
                return
            self._connection = group.connection
            self.parts.append(Footage(group.format, []))
        self.parts[-1].packets.append(packet)


class PacketRing:
    """Keeps `keep_s` of video and back to the keyframe before, but never more than `max_bytes`."""

    def __init__(self, keep_s: float = RING_S, max_bytes: int = RING_BYTES) -> None:
        self.keep_s = keep_s
        """To reach back to the start of an event, make this `RING_S` more than the longest `min_duration_s`."""
        self._max_bytes = max_bytes
        self._groups: deque[_Group] = deque()
        self._clips: WeakSet[Clip] = WeakSet()
        self._connection = 0
        self._open: _Group | None = None
        self.size = 0

    def start_clip(self, event_s: float, *, max_s: float = MAX_CLIP_S) -> Clip:
        """A clip of an event that began at this stream time, or from as far back as the ring still reaches."""
        from_s, groups = event_s - LEAD_S, list(self._groups)
        first = max((number for number, group in enumerate(groups) if group.packets[0].time_s <= from_s), default=0)
        if groups and first + 1 < len(groups) and groups[first].packets[-1].time_s < from_s - LEAD_S:
            first += 1  # that keyframe is from before an outage
        clip = Clip(max(from_s, groups[first].packets[0].time_s) if groups else from_s, max_s)
        for group in groups[first:]:
            for packet in group.packets:
                clip.add(group, packet)
        self._clips.add(clip)
        return clip

    def reconnected(self) -> None:
        """The packets that follow do not depend on those before."""
        self._connection += 1
        self._open = None

    def add(self, footage: Footage) -> None:
        for packet in footage.packets:
            if packet.keyframe:
                self._open = _Group(footage.format, self._connection)
                self._groups.append(self._open)
            if self._open is None:
                continue
            for clip in self._clips:
                clip.add(self._open, packet)
            if self._groups:  # it is empty if the open group alone was too large to keep
                self._open.packets.append(packet)
                self._open.size += _size_of(packet)
                self.size += _size_of(packet)
                self._trim(packet.time_s - self.keep_s)

    def _trim(self, needed_s: float) -> None:
        groups = self._groups
        while self.size > self._max_bytes or (len(groups) > 1 and groups[1].packets[0].time_s <= needed_s):
            self.size -= groups.popleft().size


def _size_of(packet: Packet) -> int:
    return len(packet.data) + PACKET_OVERHEAD_BYTES
