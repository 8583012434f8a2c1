"""Cameras' events. Each is stored in one transaction with the messages that tell of it.

snapshots/../ID.jpg        the whole picture at its start, with nothing drawn on it
reels/../ID.safetensors    the window that raised it
"""

import asyncio
import json
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, select, update
from ulid import ULID

from actiond.core.errors import InvalidError, NotFoundError, UnavailableError
from actiond.core.labels import same_key
from actiond.core.settings import Settings
from actiond.live.event_clips import GONE, EventClips
from actiond.live.event_list import COUNTERPARTS, Event, EventFilter, amend, id_at, page_query
from actiond.live.marks import Marks
from actiond.live.notices import notice_of
from actiond.notify.links import with_public_links
from actiond.notify.outbox import Outbox
from actiond.notify.phones import Phones
from actiond.notify.webhooks import Webhooks
from actiond.recognition.recording import Recording
from actiond.schema.pages import Page
from actiond.schema.video import VideoInfo
from actiond.storage.blobs import Blobs, dated
from actiond.storage.database import Database, Transaction, parse_record
from actiond.storage.fences import Fence
from actiond.storage.tables.cameras import events
from actiond.video import frame_files
from actiond.video.frames import Frame, View
from actiond.video.snapshots import with_box

FILES = {"snapshots": "jpg", "reels": "safetensors"}
"""The folders of what is kept beside an event, and their files' suffixes."""
EXPIRY_BATCH = 500
CLIP_WAIT = timedelta(seconds=30)
"""For so long after an event, a request for its clip waits for that to be written."""

# A range, not `IS NOT NULL`, so that SQLite prefers the small index of open events to those for lists.
_OPEN = select(events).where(events.c.seen_at > 0)


@dataclass(frozen=True)
class Audience:
    """Who is told of a camera's events, besides MQTT."""

    webhook_url: str | None = None
    phones: bool = False


class Events:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs, webhooks: Webhooks) -> None:
        self._settings, self._database, self._blobs, self._webhooks = settings, database, blobs, webhooks
        self.mqtt_outbox = Outbox(database, "mqtt")
        self.phones = Phones(settings, database, self.picture)
        self.clips = EventClips(settings, database, blobs)
        self.marks = Marks(database)

    async def take_over(self, fence: Fence, camera: str, audience: Audience, *, removed: bool = False) -> None:
        """Shut out the camera's earlier worker, and end the actions that it left open when it last saw them.

        An outage and the like stay open, unless the camera was `removed`.
        """
        async with self._database.transaction() as transaction:
            await fence.take(transaction)
            for start, seen_at in await self._open(transaction, camera):
                if start.phase == "start":
                    end = Event(phase="end", camera=camera, label=start.label, score=start.score, zone=start.zone)
                    end.closes, end.detail = start.id, "The camera's worker stopped."
                    end.duration_s = round(max(seen_at - start.time.timestamp(), 0), 3)
                    end.clip_url = start.clip_url
                    await self._write(transaction, end, audience)
                elif removed:
                    end = Event(phase=COUNTERPARTS[start.phase], camera=camera, closes=start.id)
                    end.detail = "The camera was removed."
                    await self._write(transaction, end, Audience(audience.webhook_url))

    async def record(self, fence: Fence, event: Event, audience: Audience) -> bool:
        """Store an event and queue its messages, and say whether it was news. Safe to repeat.

        `offline` is no news during an outage, nor `online` outside one, and likewise the other `COUNTERPARTS`. Nor is
        a second end of anything.
        """
        async with self._database.transaction() as transaction:
            await fence.check(transaction)
            for trouble, counterpart in COUNTERPARTS.items():
                if event.phase in (trouble, counterpart):
                    still_open = await self._open(transaction, event.camera)
                    event.closes = next((each.id for each, _ in still_open if each.phase == trouble), None)
                    if (event.closes is None) == (event.phase == counterpart):
                        return False
            return await self._write(transaction, event, audience)

    async def still_going(self, fence: Fence, ids: Collection[str], seen_at: float) -> None:
        """Note that open events had not ended by `seen_at`, in case their worker dies."""
        async with self._database.transaction() as transaction:
            await fence.check(transaction)
            await transaction.execute(
                update(events).where(events.c.id.in_(ids), events.c.seen_at < seen_at).values(seen_at=seen_at)
            )

    async def keep_pictures(self, id: str, snapshot: bytes | None, frames: Sequence[Frame]) -> None:
        if snapshot:
            await self._blobs.put(_key("snapshots", id), snapshot)
        if frames:
            await self._blobs.put(_key("reels", id), await asyncio.to_thread(frame_files.pack, frames))

    async def cameras_with_open(self) -> set[str]:
        return set((await self._database.execute(_OPEN.with_only_columns(events.c.camera))).scalars())

    async def get(self, id: str) -> Event:
        record = (await self._database.execute(select(events.c.record).where(events.c.id == id))).scalar()
        if record and (event := parse_record(Event, record, f"event {id}")):
            return event
        days = self._settings.event_retention_days
        raise NotFoundError(f"There is no such event. Events are kept for {days:g} days; see GET /events.")

    async def page(self, wanted: EventFilter) -> Page[Event]:
        """Newest first."""
        rows = (await self._database.execute(page_query(wanted))).all()
        parsed = (parse_record(Event, row.record, f"event {row.id}") for row in rows[: wanted.limit])
        next_cursor = rows[wanted.limit - 1].id if len(rows) > wanted.limit else None
        return Page(items=[event for event in parsed if event], next=next_cursor)

    async def snapshot(self, id: str) -> bytes:
        return await self._file("snapshots", id)

    async def snapshot_with_box(self, id: str) -> bytes:
        snapshot, box = await self.snapshot(id), (await self.get(id)).box
        return await asyncio.to_thread(with_box, snapshot, box) if box else snapshot

    async def picture(self, id: str) -> bytes | None:
        """For a message, which goes without it rather than not at all."""
        with suppress(NotFoundError, UnavailableError):
            return await self.snapshot_with_box(id)
        return None

    async def wait_for_clip(self, id: str) -> str:
        """The id under which an event's clip is kept, once it is there."""
        event = await self._start_of(id)
        if event.clip_url is None:
            raise NotFoundError("This event has no clip. Actions have one, unless ACTIOND_MAX_EVENT_CLIPS is 0.")
        while not await self.clips.exists(event.id):
            if datetime.now(UTC) - event.time > CLIP_WAIT:
                raise NotFoundError(GONE)
            await asyncio.sleep(0.2)
        return event.id

    async def clip(self, id: str) -> bytes:
        return await self.clips.get(await self.wait_for_clip(id))

    async def mark_wrong(self, id: str) -> Event:
        event = await self._start_of(id)
        if event.phase != "start":
            raise InvalidError(f"Only an action can be wrong, and this event's phase is {event.phase}.")
        return await self.marks.add(event, await self.snapshot(event.id))

    async def unmark_wrong(self, id: str) -> None:
        if not await self.marks.remove(id):
            await self.marks.remove((await self._start_of(id)).id)

    async def recording(self, id: str, view: View) -> Recording:
        frames = frame_files.unpack(await self._file("reels", id))
        height, width = frames[0].picture.shape[:2]
        if view.square != (height == width) or (view.square and width != view.size):
            raise InvalidError("This event's frames were cut for another kind of model. Teach on the camera's kind.")
        return Recording(frames, VideoInfo(0, width, height, "mjpeg"))

    async def expire(self) -> None:
        """Delete old events with their files. One that is still open stays, so that it can be ended."""
        cutoff = max(time.time() - self._settings.event_retention_days * 86400, 0)
        cutoff_id = id_at(datetime.fromtimestamp(cutoff, UTC))
        old = select(*events.c["id", "has_files"]).where(events.c.id < cutoff_id, events.c.seen_at.is_(None))
        while rows := (await self._database.execute(old.order_by(events.c.id).limit(EXPIRY_BATCH))).all():
            await self._blobs.delete(*(_key(folder, row.id) for row in rows if row.has_files for folder in FILES))
            await self._database.execute(delete(events).where(events.c.id.in_([row.id for row in rows])))
        for folder in FILES:  # files whose event was never recorded
            await self._blobs.clear_dated(folder, before=cutoff_id)
        await self.clips.expire(cutoff_id)
        await self.mqtt_outbox.expire(cutoff)

    async def _start_of(self, id: str) -> Event:
        """An action's `end` stands for its `start`."""
        event = await self.get(id)
        return await self.get(event.closes) if event.phase == "end" and event.closes else event

    async def _write(self, transaction: Transaction, event: Event, audience: Audience) -> bool:
        if event.closes and not await self._close(transaction, event.closes):
            return False
        if event.closes:
            await amend(transaction, event.closes, ended_at=event.time)
        insert = transaction.insert(events).values(
            id=event.id,
            camera=event.camera,
            phase=event.phase,
            label_key=same_key(event.label or ""),
            record=event.model_dump_json(),
            has_files=event.phase == "start",
            seen_at=None if event.closes else event.time.timestamp(),
        )
        if not (await transaction.execute(insert.on_conflict_do_nothing())).rowcount:
            return False
        await self._queue_messages(transaction, event, audience)
        return True

    async def _queue_messages(self, transaction: Transaction, event: Event, audience: Audience) -> None:
        public_url = self._settings.public_url
        if audience.webhook_url:
            await self._webhooks.queue(transaction, event.id, audience.webhook_url, f"camera.{event.phase}", event)
        if audience.phones and (notice := notice_of(event, public_url)):
            await self.phones.queue(transaction, event.id, notice)
        if self._settings.mqtt_url:
            body = json.dumps(with_public_links(event, public_url))
            await self.mqtt_outbox.put(transaction, f"actiond/{event.camera}/events", event.id, body)

    async def _close(self, transaction: Transaction, id: str) -> bool:
        """Whether the event was open until now."""
        close = update(events).where(events.c.id == id, events.c.seen_at.is_not(None)).values(seen_at=None)
        return bool((await transaction.execute(close)).rowcount)

    async def _open(self, transaction: Transaction, camera: str) -> list[tuple[Event, float]]:
        """A camera's open events, each with when it was last seen going on."""
        rows = [row for row in await transaction.execute(_OPEN) if row.camera == camera]
        return [(event, row.seen_at) for row in rows if (event := parse_record(Event, row.record, f"event {row.id}"))]

    async def _file(self, folder: str, id: str) -> bytes:
        with suppress(ValueError):  # only a ULID is safe to put in a key
            if data := await self._blobs.get(_key(folder, str(ULID.from_str(id)))):
                return data
        days = self._settings.event_retention_days
        raise NotFoundError(f"No pictures are kept under this id. Only `start` events have them, for {days:g} days.")


def _key(folder: str, id: str) -> str:
    return dated(folder, f"{id}.{FILES[folder]}")
