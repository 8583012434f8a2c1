"""The stored index. It is written a part at a time, each in one transaction with the progress that it stands for."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Update, delete, func, or_, select, update
from ulid import ULID

from actiond.core.errors import NotFoundError
from actiond.library.encoders import index_space, index_version
from actiond.library.entries import ENTRY, Entries
from actiond.library.survey.process import Facts
from actiond.library.videos import look_name
from actiond.schema.library import VideoTag
from actiond.storage.database import Database, Transaction
from actiond.storage.tables.library import counters, index_parts, thumbnails, videos

LATEST_PART = "index_parts"


@dataclass(frozen=True)
class Run:
    """One indexing of a video with one version of the encoders, which any process may carry on."""

    video: str
    id: str
    indexed_s: float
    duration_s: float | None
    is_finished: bool


class OvertakenError(Exception):
    """Another process has carried the run on, or the video has been deleted."""


class Parts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def current_run(self, video: str) -> Run:
        """The video's run, which begins afresh if the encoders have changed."""
        query = select(videos).where(videos.c.id == video)
        row = (await self._database.execute(query)).first()
        if row and row.version != index_version():
            fresh = update(videos).values(run=str(ULID()), version=index_version(), indexed_s=0, is_finished=False)
            await self._database.execute(fresh.where(videos.c.id == video, is_stale()))
            row = (await self._database.execute(query)).first()
        if row is None:
            raise NotFoundError("The video was deleted while it was being indexed.")
        return Run(video, row.run, row.indexed_s, json.loads(row.facts or "{}").get("duration_s"), row.is_finished)

    async def advance(self, run: Run, end_s: float, facts: Facts, entries: Entries, jpegs: Sequence[bytes]) -> Run:
        """Store the entries from where `run` stands to `end_s`, in place of an earlier run's."""
        progress = _at(run).values(indexed_s=end_s, facts=json.dumps(asdict(facts)))
        if facts.recorded_at:
            progress = progress.values(recorded_at=facts.recorded_at)
        async with self._database.transaction() as transaction:
            if not (await transaction.execute(progress)).rowcount:
                raise OvertakenError
            await transaction.execute(delete(index_parts).where(_of_earlier_runs(run), index_parts.c.end_s <= end_s))
            owner = {"video": run.video, "run": run.id, "start_s": run.indexed_s, "end_s": end_s}
            part = await _insert(transaction, owner, entries, jpegs)
            if not run.indexed_s:
                longest = int(np.argmax(entries["end_s"] - entries["start_s"]))
                cover = update(videos).values(cover=look_name(part, longest))
                await transaction.execute(cover.where(videos.c.id == run.video))
        return replace(run, indexed_s=end_s, duration_s=facts.duration_s)

    async def finish(self, run: Run, tags: Sequence[VideoTag]) -> None:
        finished = _at(run).values(is_finished=True, tags=json.dumps([tag.model_dump() for tag in tags]))
        async with self._database.transaction() as transaction:
            if not (await transaction.execute(finished)).rowcount:
                raise OvertakenError
            await transaction.execute(delete(index_parts).where(_of_earlier_runs(run)))

    async def put_event(self, event: str, entries: Entries) -> None:
        """In place of any that it has. Raises `IntegrityError` if the event has expired."""
        async with self._database.transaction() as transaction:
            owner = {"event": event, "run": index_version(), "start_s": 0, "end_s": 0}
            part = await _insert(transaction, owner, entries, [])
            await transaction.execute(delete(index_parts).where(index_parts.c.event == event, index_parts.c.id < part))

    async def entries(self, *conditions: ColumnElement[bool]) -> Entries:
        query = select(index_parts.c.entries).where(index_parts.c.space == index_space(), *conditions)
        stored = (await self._database.execute(query.order_by(index_parts.c.id))).scalars()
        return np.frombuffer(b"".join(stored), ENTRY)

    async def after(self, id: int, limit: int) -> list[tuple[int, Entries]]:
        """The next parts that can be searched, in the order in which they were written."""
        query = select(*index_parts.c["id", "entries"]).where(index_parts.c.space == index_space())
        rows = await self._database.execute(query.where(index_parts.c.id > id).order_by(index_parts.c.id).limit(limit))
        return [(row.id, np.frombuffer(row.entries, ENTRY)) for row in rows]

    async def count(self) -> int:
        return int((await self._database.execute(select(func.count()).select_from(index_parts))).scalar_one())


def is_stale() -> ColumnElement[bool]:
    return or_(videos.c.version.is_(None), videos.c.version != index_version())


def _at(run: Run) -> Update:
    """An update that changes nothing unless the video still stands where `run` does."""
    return update(videos).where(videos.c.id == run.video, videos.c.run == run.id, videos.c.indexed_s == run.indexed_s)


def _of_earlier_runs(run: Run) -> ColumnElement[bool]:
    return (index_parts.c.video == run.video) & (index_parts.c.run != run.id)


async def _insert(transaction: Transaction, owner: dict[str, Any], entries: Entries, jpegs: Sequence[bytes]) -> int:
    """The counter's row stays locked until the commit, so a reader that has seen an id has seen all lower ones."""
    counted = transaction.insert(counters).values(name=LATEST_PART, value=1)
    counted = counted.on_conflict_do_update(index_elements=["name"], set_={"value": counters.c.value + 1})
    id = int((await transaction.execute(counted.returning(counters.c.value))).scalar_one())
    part = transaction.insert(index_parts).values(id=id, space=index_space(), entries=entries.tobytes(), **owner)
    await transaction.execute(part)
    if jpegs:
        rows = [{"part": id, "number": number, "jpeg": jpeg} for number, jpeg in enumerate(jpegs)]
        await transaction.execute(transaction.insert(thumbnails), rows)
    return id
