"""Index cameras' events from the pictures that were kept of them, so that no camera ever waits for it."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import exists, select
from sqlalchemy.exc import IntegrityError

from actiond.core.arrays import Pixels
from actiond.core.errors import InvalidError, NotFoundError
from actiond.core.regions import Region
from actiond.library.encoders import Encoders, index_version
from actiond.library.parts import Parts
from actiond.library.survey.looks import FRAME_SIDE, Look, evenly
from actiond.live.event_list import Event, id_at
from actiond.live.events import Events
from actiond.recognition.pool import Priority
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.cameras import events
from actiond.storage.tables.library import index_parts
from actiond.video.frames import Frame, View
from actiond.video.snapshots import around, from_jpeg

BATCH = 50
FRAMES = 4
PICTURES_WAIT = timedelta(minutes=5)
"""An event's pictures may be stored after it. One that has none after this long never will."""
LATE = timedelta(hours=1)
"""Once all events are indexed, only those that were raised since this long ago are looked for."""


class EventIndexer:
    def __init__(self, database: Database, events: Events, parts: Parts) -> None:
        self._database, self._events, self._parts = database, events, parts
        self._done_before = ""

    async def waiting(self) -> list[tuple[str, str]]:
        """The ids and records of the newest events that are not indexed."""
        is_indexed = exists().where(index_parts.c.event == events.c.id, index_parts.c.run == index_version())
        query = select(*events.c["id", "record"]).where(events.c.phase == "start", ~is_indexed)
        query = query.where(events.c.id >= self._done_before)
        rows = (await self._database.execute(query.order_by(events.c.id.desc()).limit(BATCH))).all()
        if not rows:
            self._done_before = id_at(datetime.now(UTC) - LATE)
        return [(row.id, row.record) for row in rows]

    async def index(self, encoders: Encoders, id: str, record: str) -> bool:
        """False if it must wait for its pictures."""
        event = parse_record(Event, record, f"event {id}")
        looks = await self._looks(event) if event else []
        if event and not looks and event.snapshot_url and datetime.now(UTC) - event.time < PICTURES_WAIT:
            return False
        entries = await encoders.entries(looks, Priority.JOB)
        with suppress(IntegrityError):  # it has just expired
            await self._parts.put_event(id, entries)
        return True

    async def _looks(self, event: Event) -> list[Look]:
        frames: list[Frame] = []
        snapshot = None
        with suppress(NotFoundError, InvalidError):  # not every model's frames suit X-CLIP
            recording = await self._events.recording(event.id, View(FRAME_SIDE))
            frames = await recording.refine(FRAMES, cheap=False)
        with suppress(NotFoundError):
            snapshot = await self._events.snapshot(event.id)
        return await asyncio.to_thread(_looks_at, event, snapshot, frames)


def _looks_at(event: Event, snapshot: bytes | None, frames: list[Frame]) -> list[Look]:
    """One at the whole picture, and one at the actor."""
    shown: list[tuple[Pixels, Region | None]] = [(frame.picture, None) for frame in frames[-1:]]
    if snapshot and (picture := from_jpeg(snapshot)).ndim:  # a damaged file gives no picture
        shown = [(picture, None)]
        if event.box:
            shown.append((around(picture, event.box), event.box))
    span = 0, frames[-1].time_s if frames else 0
    return [Look.at(span, each, evenly(frames, FRAMES) or [Frame(0, each)], FRAME_SIDE, box) for each, box in shown]
