"""Events' stored clips, which together stay within `ACTIOND_MAX_EVENT_CLIPS`."""

from pathlib import Path

from sqlalchemy import delete, func, select

from actiond.core.errors import NotFoundError
from actiond.core.settings import Settings
from actiond.storage.blobs import Blobs, dated
from actiond.storage.database import Database
from actiond.storage.tables.cameras import event_clips

FOLDER = "event-clips"
BATCH = 500
GONE = "This event's clip is not kept. The oldest go when ACTIOND_MAX_EVENT_CLIPS is full."


class EventClips:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        self.max_bytes = int(settings.max_event_clips)

    async def put(self, id: str, mp4: bytes) -> None:
        """Add or replace a clip, after deleting the oldest to make room. It is counted before it is written."""
        if len(mp4) > self.max_bytes:
            return
        async with self._database.transaction() as transaction:
            insert = transaction.insert(event_clips).values(event=id, size=len(mp4))
            await transaction.execute(insert.on_conflict_do_update(index_elements=["event"], set_={"size": len(mp4)}))
        if id not in await self._trim():
            await self._blobs.put(_key(id), mp4)

    async def exists(self, id: str) -> bool:
        return await self._blobs.size(_key(id)) is not None

    async def get(self, id: str) -> bytes:
        if (mp4 := await self._blobs.get(_key(id))) is None:
            raise NotFoundError(GONE)
        return mp4

    async def copy(self, id: str, path: Path) -> None:
        await self._blobs.download(_key(id), path)

    async def expire(self, before_id: str) -> None:
        old = select(event_clips.c.event).where(event_clips.c.event < before_id).limit(BATCH)
        while ids := list((await self._database.execute(old)).scalars()):
            await self._delete(ids)
        await self._trim()  # the limit may have been lowered
        await self._blobs.clear_dated(FOLDER, before=before_id)

    async def _trim(self) -> list[str]:
        """Delete the oldest clips that do not fit, and give their events' ids."""
        with_newer = func.sum(event_clips.c.size).over(order_by=event_clips.c.event.desc()).label("total")
        totals = select(event_clips.c.event, with_newer).subquery()
        surplus = select(totals.c.event).where(totals.c.total > self.max_bytes)
        ids = list((await self._database.execute(surplus)).scalars())
        for start in range(0, len(ids), BATCH):
            await self._delete(ids[start : start + BATCH])
        return ids

    async def _delete(self, ids: list[str]) -> None:
        await self._blobs.delete(*map(_key, ids))
        await self._database.execute(delete(event_clips).where(event_clips.c.event.in_(ids)))


def _key(id: str) -> str:
    return dated(FOLDER, f"{id}.mp4")
