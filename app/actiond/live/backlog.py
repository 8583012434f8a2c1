"""What waits between a feed and its scoring."""

import asyncio
from collections import deque
from contextlib import aclosing

from actiond.core.concurrency import cancel
from actiond.schema.messages import Status
from actiond.video.samples import Feed, Sample


class Backlog:
    """Holds `room` samples. Beyond that a `lossless` feed is made to wait, and any other loses its oldest."""

    def __init__(self, room: int, *, lossless: bool) -> None:
        self._room, self._lossless = room, lossless
        self._waiting: deque[Sample | Status | str] = deque()
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()

    async def drain(self, feed: Feed) -> Feed:
        """The feed, read ahead at its own speed. If it fails, what it had given comes first."""
        reading = asyncio.create_task(self._read(feed))
        reading.add_done_callback(lambda _: self._arrived.set())
        try:
            while self._waiting or not reading.done():
                if self._waiting:
                    self._taken.set()
                    yield self._waiting.popleft()
                else:
                    self._arrived.clear()
                    await self._arrived.wait()
            reading.result()
        finally:
            await cancel([reading])

    async def _read(self, feed: Feed) -> None:
        async with aclosing(feed):
            async for message in feed:
                self._waiting.append(message)
                self._arrived.set()
                while self._lossless and len(self._waiting) > self._room:
                    self._taken.clear()
                    await self._taken.wait()
                if len(self._waiting) > self._room:
                    self._drop_oldest()

    def _drop_oldest(self) -> None:
        """The next sample answers for whatever moved in the one that is dropped. A status is never dropped."""
        places = [place for place, message in enumerate(self._waiting) if isinstance(message, Sample)]
        if len(places) > self._room:
            dropped, kept = self._waiting[places[0]], self._waiting[places[1]]
            assert isinstance(dropped, Sample) and isinstance(kept, Sample)
            self._waiting[places[1]] = kept.absorbing(dropped)
            del self._waiting[places[0]]
