"""Cameras' events: stored, then delivered at least once.

events/../ID.CAMERA.json   the event
snapshots/../ID.jpg        the whole picture at its start
reels/../ID.safetensors    the window that raised it
open/CAMERA/ID.json        an event that still needs its counterpart, whichever worker comes to write it
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from ulid import ULID

from actiond.core.errors import InvalidError, NotFoundError
from actiond.core.labels import same_key
from actiond.core.settings import Settings
from actiond.notify.outbox import Outbox
from actiond.notify.webhooks import Webhooks
from actiond.recognition.recording import Recording
from actiond.schema.messages import LiveEvent
from actiond.schema.pages import Paging
from actiond.schema.results import left_out_if_none
from actiond.schema.video import VideoInfo
from actiond.storage.broker import Broker
from actiond.storage.store import Store, dated, is_id
from actiond.video import frame_files
from actiond.video.frames import Frame, View


class Event(LiveEvent):
    id: str = Field(default_factory=lambda: str(ULID()))
    camera: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """When it was raised."""
    closes: str | None = left_out_if_none()
    """The id of the `start` that this ends, or of the `offline`."""
    detail: str | None = left_out_if_none()
    snapshot_url: str | None = left_out_if_none()


class StoredEvent(BaseModel):
    format: Literal[1] = 1
    event: Event


class EventFilter(Paging):
    camera: str | None = None
    label: str | None = None
    since: datetime | None = None
    """ISO 8601 or Unix seconds; UTC if it has no offset."""
    until: datetime | None = None


class Events:
    def __init__(self, settings: Settings, store: Store, broker: Broker, webhooks: Webhooks) -> None:
        self._settings, self._store, self._webhooks = settings, store, webhooks
        self.mqtt_outbox = Outbox("mqtt", store, broker)

    async def record(
        self, event: Event, webhook_url: str | None, snapshot: bytes | None = None, frames: Sequence[Frame] = ()
    ) -> None:
        """Safe to repeat. An opening is noted first and struck off last, so a death never leaves one open."""
        stored = StoredEvent(event=event)
        if snapshot:
            event.snapshot_url = f"/events/{event.id}/snapshot"
            await self._store.put(dated("snapshots", f"{event.id}.jpg"), snapshot)
        if frames:
            await self._store.put(
                dated("reels", f"{event.id}.safetensors"), await asyncio.to_thread(frame_files.pack, frames)
            )
        if not event.closes:
            await self._store.put(f"open/{event.camera}/{event.id}.json", stored)
        if webhook_url:
            await self._webhooks.send(event.id, webhook_url, f"camera.{event.phase}", event)
        if self._settings.mqtt_url:
            await self.mqtt_outbox.put(f"{event.id}.json", stored)
        await self._store.put(dated("events", f"{event.id}.{event.camera}.json"), stored)
        if event.closes:
            await self._store.delete(f"open/{event.camera}/{event.closes}.json")

    async def open(self, camera: str) -> list[Event]:
        names = await self._store.names(f"open/{camera}")
        return [s.event for name in names if (s := await self._store.read(f"open/{camera}/{name}", StoredEvent))]

    async def cameras_with_open(self) -> set[str]:
        return {name.partition("/")[0] for name in await self._store.names("open")}

    async def abandon(self, camera: str, webhook_url: str | None, *, removed: bool) -> None:
        """End the actions that a dead worker left open. An outage stays open unless the camera was `removed`."""
        for event in await self.open(camera):
            if event.phase == "start":
                end = Event(phase="end", camera=camera, label=event.label, score=event.score, zone=event.zone)
                end.closes, end.detail = event.id, "The camera's worker stopped."
                end.duration_s = round((end.time - event.time) / timedelta(seconds=1), 3)
                await self.record(end, webhook_url)
            elif removed:
                await self._store.delete(f"open/{camera}/{event.id}.json")

    async def newest_first(self, wanted: EventFilter) -> AsyncIterator[Event]:
        since, until = _id_at(wanted.since, ""), _id_at(wanted.until, "~")
        async for name in self._store.newest_first("events", before=min(until, wanted.cursor or "~")):
            if name < since:
                return
            if wanted.camera in (None, name.split(".")[1]):
                stored = await self._store.read(dated("events", name), StoredEvent)
                if stored and (wanted.label is None or same_key(wanted.label) == same_key(stored.event.label or "")):
                    yield stored.event

    async def snapshot(self, id: str) -> bytes:
        return await self._attachment("snapshots", id, "jpg")

    async def recording(self, id: str, view: View) -> Recording:
        frames = frame_files.unpack(await self._attachment("reels", id, "safetensors"))
        height, width = frames[0].picture.shape[:2]
        if view.square != (height == width) or (view.square and width != view.size):
            raise InvalidError("This event's frames were cut for another kind of model. Teach on the camera's kind.")
        return Recording(frames, VideoInfo(0, width, height, "mjpeg"))

    async def expire(self) -> None:
        cutoff = str(ULID.from_timestamp(time.time() - self._settings.event_retention_days * 86400))
        for folder in ("events", "snapshots", "reels"):
            async for name in self._store.newest_first(folder, before=cutoff):
                await self._store.delete(dated(folder, name))
        for name in await self.mqtt_outbox.names():
            if name < cutoff:
                await self.mqtt_outbox.remove(name)

    async def _attachment(self, folder: str, id: str, suffix: str) -> bytes:
        if is_id(id) and (data := await self._store.get(dated(folder, f"{id}.{suffix}"))):
            return data
        days = self._settings.event_retention_days
        raise NotFoundError(f"No pictures are kept under this id. Only `start` events have them, for {days:g} days.")


def _id_at(moment: datetime | None, default: str) -> str:
    """The time part of the ids made at `moment`."""
    if moment is None:
        return default
    return str(ULID.from_timestamp(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.0)))[:10]
