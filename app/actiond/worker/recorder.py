"""A camera's events on their way to the database. They wait here, with their true times, while it is away."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from actiond.core.concurrency import every, race
from actiond.core.errors import UnavailableError
from actiond.live.cameras import channel_of
from actiond.live.event_list import Event
from actiond.live.events import Audience, Events
from actiond.storage.fences import Fence
from actiond.video.frames import Frame

MOST_EVENTS, MOST_PICTURES = 10_000, 32
"""How many may wait. Beyond that, new ones are lost."""
PICTURES_WAIT_S = 2
"""How long an event waits for its pictures to be stored. Slower ones follow it."""
LATE_PICTURES_EVERY_S = 2
HEARTBEAT_S = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pictures:
    snapshot: bytes | None
    frames: Sequence[Frame]


class EventRecorder:
    def __init__(self, events: Events, camera: str, audience: Audience, publish: Callable[[Event], None]) -> None:
        """`publish` is given each event once: when it is recorded or, for an action, when that first fails."""
        self._events = events
        self._camera = camera
        self.audience = audience
        self._publish = publish
        self._fence = Fence(channel_of(camera))
        self._has_taken_over = False
        self._waiting: deque[Event] = deque()
        self._pictures: dict[str, Pictures] = {}
        self._published: set[str] = set()
        self._open_ids: set[str] = set()
        self._arrived = asyncio.Event()
        self.problem: str | None = None
        """Why events cannot be recorded just now."""

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._pictures or self._open_ids)

    def add(self, event: Event, pictures: Pictures | None = None) -> None:
        if len(self._waiting) >= MOST_EVENTS:
            log.warning("Camera %s has %d events waiting to be recorded, and lost one.", self._camera, MOST_EVENTS)
            return
        if pictures and len(self._pictures) < MOST_PICTURES:
            self._pictures[event.id] = pictures
            event.snapshot_url = f"/events/{event.id}/snapshot" if pictures.snapshot else None
        self._waiting.append(event)
        self._arrived.set()

    async def run(self) -> None:
        """Record for ever. Raises `LeaseLostError` once another worker has the camera."""
        await race(self._record_for_ever(), every(LATE_PICTURES_EVERY_S, self._keep_late_pictures))

    async def flush(self, *, removed: bool) -> None:
        """Make a last attempt at whatever is waiting. If the camera was `removed`, its outage ends too."""
        await self._record_waiting()
        if removed:
            await self._events.take_over(self._fence, self._camera, self.audience, removed=True)
        await self._keep_late_pictures()

    async def _record_for_ever(self) -> None:
        while True:
            self._arrived.clear()
            try:
                await self._record_waiting()
                self.problem = None
            except UnavailableError as error:
                self._note_failure(error)
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._arrived.wait()

    async def _record_waiting(self) -> None:
        if not self._has_taken_over:
            await self._events.take_over(self._fence, self._camera, self.audience)
            self._has_taken_over = True
        while self._waiting:
            await self._record(self._waiting[0])
            self._waiting.popleft()
        if self._open_ids:
            await self._events.still_going(self._fence, self._open_ids, time.time())

    async def _keep_late_pictures(self) -> None:
        """Those of events that were recorded without them."""
        for id in self._pictures.keys() - {event.id for event in self._waiting}:
            await self._keep_pictures(id)

    async def _record(self, event: Event) -> None:
        if event.id in self._pictures:
            with suppress(UnavailableError, TimeoutError):
                async with asyncio.timeout(PICTURES_WAIT_S):
                    await self._keep_pictures(event.id)
        is_news = await self._events.record(self._fence, event, self.audience)
        if is_news and event.id not in self._published:
            self._publish(event)
        self._published.discard(event.id)
        if event.phase == "start":
            self._open_ids.add(event.id)
        elif event.closes:
            self._open_ids.discard(event.closes)

    async def _keep_pictures(self, id: str) -> None:
        pictures = self._pictures[id]
        await self._events.keep_pictures(id, pictures.snapshot, pictures.frames)
        del self._pictures[id]

    def _note_failure(self, error: UnavailableError) -> None:
        if self.problem is None:
            log.warning("Camera %s keeps its events in memory for now. %s", self._camera, error)
        self.problem = f"Events are waiting to be recorded. {error}"
        for event in self._waiting:
            if event.label and event.id not in self._published:
                self._published.add(event.id)
                self._publish(event)
