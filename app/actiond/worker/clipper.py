"""Write the clips of a camera's events: what there is as soon as one is raised, and the whole once it is over."""

import asyncio

from actiond.core.concurrency import cancel, patiently, race, surviving
from actiond.live.clips import MAX_CLIP_S, RING_S, Clip, PacketRing
from actiond.live.event_clips import EventClips

MOST_CLIPS = 32
"""How many may be growing or waiting to be stored."""
HEAD_START_S = 0.5
"""The alert goes out first."""
FLUSH_S = 5


class Clipper:
    def __init__(self, clips: EventClips) -> None:
        self._clips = clips
        self.ring = self._new_ring()
        self._growing: dict[str, tuple[Clip, asyncio.Event]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def start_afresh(self) -> None:
        """No clip of the video that follows shows any of the video before."""
        self.ring = self._new_ring()

    def reach_back(self, min_duration_s: float) -> None:
        """Keep enough for an event that is raised this long after it began."""
        if self.ring:
            self.ring.keep_s = min(RING_S + min_duration_s, MAX_CLIP_S - RING_S / 2)

    def start(self, id: str, at_s: float) -> bool:
        """Whether the event will have a clip."""
        if self.ring is None or len(self._tasks) >= MOST_CLIPS:
            return False
        clip, ended = self._growing[id] = self.ring.start_clip(at_s), asyncio.Event()
        task = asyncio.create_task(self._write_twice(id, clip, ended))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return True

    def end(self, id: str, at_s: float) -> None:
        if id in self._growing:
            clip, ended = self._growing[id]
            clip.end(at_s)
            ended.set()

    async def flush(self) -> None:
        """The video has stopped, and every event has ended."""
        try:
            for clip, _ in self._growing.values():
                clip.stop()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=FLUSH_S)
        finally:
            await cancel(self._tasks)

    def _new_ring(self) -> PacketRing | None:
        return PacketRing() if self._clips.max_bytes else None

    async def _write_twice(self, id: str, clip: Clip, ended: asyncio.Event) -> None:
        async def until_ended() -> None:
            await ended.wait()
            await clip.wait()

        try:
            await asyncio.sleep(HEAD_START_S)
            if not clip.is_complete:
                await self._write(id, clip)
                await race(until_ended(), clip.wait_until_complete())
            await self._write(id, clip)
        finally:
            del self._growing[id]

    async def _write(self, id: str, clip: Clip) -> None:
        with surviving():
            async with self._one_at_a_time:
                mp4 = await clip.to_mp4()
                await patiently(lambda: self._clips.put(id, mp4), pause_s=5)
