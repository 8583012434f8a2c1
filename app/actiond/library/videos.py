"""The library's videos. A video is its content: files with the same bytes are one video.

videos/ID    an uploaded video's file
"""

import json
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, delete, exists, select, update
from ulid import ULID

from actiond.core.errors import NotFoundError
from actiond.library.originals import Originals
from actiond.schema.library import Video
from actiond.schema.pages import Page, Paging
from actiond.storage.database import Database, Transaction
from actiond.storage.tables.jobs import jobs
from actiond.storage.tables.library import index_parts, thumbnails, video_files, videos

NO_SUCH_VIDEO = "There is no such video. See GET /videos."

_HAS_NO_FILE = ~exists().where(video_files.c.video == videos.c.id)


class Videos:
    def __init__(self, database: Database, originals: Originals) -> None:
        self._database, self.originals = database, originals

    async def get(self, id: str) -> Video:
        return video_of(await self.row(id))

    async def row(self, id: str) -> Row[Any]:
        if row := (await self._database.execute(select(videos).where(videos.c.id == id))).first():
            return row
        raise NotFoundError(NO_SUCH_VIDEO)

    async def rows(self, ids: Collection[str]) -> dict[str, Row[Any]]:
        return {row.id: row for row in await self._database.execute(select(videos).where(videos.c.id.in_(ids)))}

    async def page(self, paging: Paging) -> Page[Video]:
        """Newest first."""
        query = select(videos).where(videos.c.id < paging.cursor) if paging.cursor else select(videos)
        rows = (await self._database.execute(query.order_by(videos.c.id.desc()).limit(paging.limit + 1))).all()
        items = [video_of(row) for row in rows[: paging.limit]]
        return Page(items=items, next=items[-1].id if len(rows) > paging.limit else None)

    async def add(
        self, transaction: Transaction, *, digest: str, size: int, source: str, folder: str, recorded_at: float
    ) -> str:
        """The id of the video with this content, which is added if it is new."""
        row = {"digest": digest, "size": size, "source": source, "folder": folder, "recorded_at": recorded_at}
        insert = transaction.insert(videos).values(id=str(ULID()), indexed_s=0, is_finished=False, **row)
        upsert = insert.on_conflict_do_update(index_elements=["digest"], set_={"size": size})
        return str((await transaction.execute(upsert.returning(videos.c.id))).scalar_one())

    async def thumbnail(self, id: str, look: str | None) -> bytes:
        """Of the look with that name, or the video's own if that look has been replaced."""
        cover = (await self.row(id)).cover
        for name in filter(None, (look, cover)):
            part, number = map(int, name.split("."))
            query = select(thumbnails.c.jpeg).join(index_parts).where(index_parts.c.video == id)
            found = await self._database.execute(query.where(thumbnails.c.part == part, thumbnails.c.number == number))
            if jpeg := found.scalar():
                return bytes(jpeg)
        raise NotFoundError("This video has no thumbnail yet. It gets one as indexing begins.")

    async def remove(self, id: str) -> None:
        """With its index, thumbnails and cut clips, and an upload's file and job. A user's own files stay."""
        row = await self.row(id)
        await self.originals.discard(row.id, uploaded=row.job is not None)
        async with self._database.transaction() as transaction:
            await transaction.execute(delete(videos).where(videos.c.id == id))
            await transaction.execute(delete(jobs).where(jobs.c.id == row.job, jobs.c.status == "done"))

    async def remove_fileless(self) -> int:
        """Remove the videos whose files have all been changed or pruned, and say how many."""
        fileless = delete(videos).where(videos.c.job.is_(None), _HAS_NO_FILE)
        return int((await self._database.execute(fileless)).rowcount)

    async def remove_abandoned(self) -> None:
        """Remove uploads whose job was cancelled or failed."""
        has_running_job = exists().where(jobs.c.id == videos.c.job, jobs.c.finished_at.is_(None))
        conditions = videos.c.tags.is_(None), videos.c.job.is_not(None), ~has_running_job, _HAS_NO_FILE
        for id in (await self._database.execute(select(videos.c.id).where(*conditions))).scalars():
            with suppress(NotFoundError):
                await self.remove(id)

    async def remove_stray_files(self) -> None:
        """Those that were being stored as their video was deleted."""
        kept = await self.originals.uploaded_ids()  # listed first, since a video's row is written before its file
        uploads = await self._database.execute(select(videos.c.id).where(videos.c.job.is_not(None)))
        for id in set(kept).difference(uploads.scalars()):
            await self.originals.discard(id, uploaded=True)

    async def note_upload(self, transaction: Transaction, id: str, job: str) -> None:
        await transaction.execute(update(videos).where(videos.c.id == id).values(job=job))


def video_of(row: Row[Any]) -> Video:
    facts = json.loads(row.facts or "{}")
    duration_s = facts.get("duration_s")
    return Video(
        id=row.id,
        source=row.source,
        folder=row.folder,
        status="ready" if row.is_finished else "indexing",
        progress=round(min(row.indexed_s / duration_s, 1), 4) if duration_s else 0,
        duration_s=duration_s and round(duration_s, 3),
        width=facts.get("width"),
        height=facts.get("height"),
        size_bytes=row.size,
        recorded_at=datetime.fromtimestamp(row.recorded_at, UTC),
        added_at=ULID.from_str(row.id).datetime,
        tags=json.loads(row.tags or "[]"),
        warnings=facts.get("warnings", []),
        thumbnail_url=row.cover and f"/videos/{row.id}/thumbnail",
    )


def look_name(part: int, number: int) -> str:
    return f"{part}.{number}"
