"""Find the moments that match a query, among videos and cameras' events."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Row, exists, func, literal, or_, select

from actiond.core.arrays import sigmoid
from actiond.library.entries import Query, is_actor
from actiond.library.files import lies_under
from actiond.library.memory import Candidates, MemoryIndex, Numbers
from actiond.library.moments import Match, Moment, moments_of
from actiond.library.queries import feedback
from actiond.library.videos import Videos, look_name
from actiond.live.event_list import Event, id_at
from actiond.schema.library import Example, Hit, Hits, SearchOptions
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.cameras import events
from actiond.storage.tables.library import index_parts, video_files, videos

LIKELY, UNLIKELY = 0.5, 0.05
"""By default the best hit must reach the first confidence, and those that follow it the second."""
FEWEST_CANDIDATES, CANDIDATES_PER_HIT = 1000, 4
NOTHING_MATCHES = "Nothing matches. Try other words, or set min_confidence to 0 to see the nearest."
NOTHING_INDEXED = "Nothing has been indexed yet. Add videos with `actiond index` or POST /videos."
NOTHING_PASSES = "Nothing that has been indexed passes these filters."


class Search:
    def __init__(self, database: Database, videos: Videos, index: MemoryIndex) -> None:
        self._database, self._videos, self._index = database, videos, index

    async def run(
        self,
        query: Query,
        options: SearchOptions,
        *,
        under: Path | None = None,
        besides: Example | None = None,
    ) -> Hits:
        """Only among files `under` a folder, if that is given, and leaving out the moment `besides`."""
        await self._index.refresh()
        allowed = await self._allowed_parts(options, under)
        count = max(FEWEST_CANDIDATES, CANDIDATES_PER_HIT * options.top_k)
        found, owners = await self._candidates(query, count, allowed)
        if not len(found.parts):
            return Hits(items=[], detail=NOTHING_INDEXED if allowed is None else NOTHING_PASSES)
        if besides:
            found = found[~_is_within(found, owners, besides)]
        needed = LIKELY if options.min_confidence is None else options.min_confidence
        if not (sigmoid(found.logits[:1]) >= needed).any():
            return Hits(items=[], detail=NOTHING_MATCHES)
        if query.feedback:
            found = _with_feedback(found, query)
        found = found[sigmoid(found.logits) >= (UNLIKELY if options.min_confidence is None else needed)]
        moments = await asyncio.to_thread(list, islice(moments_of(_matches(found, owners)), options.top_k))
        hits = await self._hits(found, owners, moments)
        return Hits(items=hits, detail=None if hits else NOTHING_MATCHES)

    async def _allowed_parts(self, options: SearchOptions, under: Path | None) -> Numbers | None:
        """None if there is no filter."""
        conditions = _filters(options, under)
        if not conditions:
            return None
        query = select(index_parts.c.id).outerjoin(videos).outerjoin(events).where(*conditions)
        return np.fromiter((await self._database.execute(query)).scalars(), np.int64)

    async def _candidates(
        self, query: Query, count: int, allowed: Numbers | None
    ) -> tuple[Candidates, dict[int, Row[Any]]]:
        """The best entries that still exist, and whose each of their parts is."""
        while True:
            found = await self._index.best(query, count, allowed)
            ids = set(found.parts.tolist())
            stored = select(*index_parts.c["id", "video", "event"]).where(index_parts.c.id.in_(ids))
            owners = {row.id: row for row in await self._database.execute(stored)}
            if deleted := ids - owners.keys():
                self._index.forget(deleted)
            if len(deleted) <= len(ids) / 2:
                return found[np.isin(found.parts, list(owners))], owners

    async def _hits(self, found: Candidates, owners: dict[int, Row[Any]], moments: Sequence[Moment]) -> list[Hit]:
        theirs = [owners[int(found.parts[moment.best])] for moment in moments]
        video_rows = await self._videos.rows({owner.video for owner in theirs if owner.video})
        query = select(*events.c["id", "record"]).where(events.c.id.in_({owner.event for owner in theirs}))
        records = {row.id: row.record for row in await self._database.execute(query)}
        hits = []
        for moment, owner in zip(moments, theirs, strict=True):
            entry = found.entries[moment.best]
            shared = {
                "start_s": round(moment.start_s, 3),
                "end_s": round(moment.end_s, 3),
                "confidence": round(float(sigmoid(found.logits[moment.best])), 4),
                "box": entry["box"].tolist() if is_actor(entry) else None,
            }
            if video := video_rows.get(owner.video):
                hits.append(_video_hit(video, look_name(owner.id, found.numbers[moment.best]), shared))
            elif owner.event in records and (event := parse_record(Event, records[owner.event], "event")):
                hits.append(_event_hit(event, shared))
        return hits


def _filters(options: SearchOptions, under: Path | None) -> list[ColumnElement[bool]]:
    conditions = []
    its_file = video_files.c.video == videos.c.id
    if options.in_video is not None:
        conditions.append(index_parts.c.video == options.in_video)
    if options.camera is not None:
        conditions.append(events.c.camera == options.camera)
    if under:
        conditions.append(exists().where(its_file, lies_under(under)))
    if options.folder:
        in_folder = [_has_folder(table.c.folder, options.folder) for table in (videos, video_files)]
        conditions.append(or_(in_folder[0], exists().where(its_file, in_folder[1])))
    if options.since:
        video_ends = videos.c.recorded_at + index_parts.c.end_s
        conditions.append(or_(video_ends >= options.since.timestamp(), events.c.id >= id_at(options.since)))
    if options.until:
        video_starts = videos.c.recorded_at + index_parts.c.start_s
        conditions.append(or_(video_starts < options.until.timestamp(), events.c.id < id_at(options.until)))
    return conditions


def _has_folder(column: ColumnElement[str], folder: str) -> ColumnElement[bool]:
    """By `replace`, since the two databases' LIKE treat letter case differently."""
    enclosed = literal("/").concat(column).concat("/")
    return func.replace(enclosed, f"/{folder}/", "") != enclosed


def _is_within(found: Candidates, owners: dict[int, Row[Any]], example: Example) -> np.ndarray:
    parts = [id for id, owner in owners.items() if (owner.video, owner.event) == (example.video, example.event)]
    is_theirs = np.isin(found.parts, parts)
    return is_theirs if example.event else is_theirs & overlaps(found.entries, example)


def overlaps(entries: np.ndarray, example: Example) -> np.ndarray:
    """Which of a video's entries the example's time has a part in. Hits' times are rounded, so a touch is none."""
    end_s = example.end_s or np.inf
    shared_s = np.minimum(entries["end_s"], end_s) - np.maximum(entries["start_s"], example.start_s)
    shorter_s = np.minimum(entries["end_s"] - entries["start_s"], end_s - example.start_s)
    return np.asarray(shared_s >= np.minimum(0.3, shorter_s / 2))


def _with_feedback(found: Candidates, query: Query) -> Candidates:
    """The best match stays first: it may be the very clip that was asked about."""
    rescored = found.logits + feedback(query, found.entries)
    rescored[0] = max(rescored.max(), found.logits[0])
    return replace(found, logits=rescored)[np.argsort(-rescored, kind="stable")]


def _matches(found: Candidates, owners: dict[int, Row[Any]]) -> list[Match]:
    names = [owners[part].video or owners[part].event for part in found.parts.tolist()]
    entries = found.entries
    columns = entries["start_s"], entries["end_s"], found.logits, is_actor(entries), entries["follows_cut"] > 0
    return [Match(*values) for values in zip(names, *(column.tolist() for column in columns), strict=True)]


def _video_hit(video: Row[Any], look: str, shared: dict[str, Any]) -> Hit:
    return Hit(
        video=video.id,
        source=video.source,
        folder=video.folder,
        time=datetime.fromtimestamp(round(video.recorded_at + shared["start_s"], 3), UTC),
        thumbnail_url=f"/videos/{video.id}/thumbnail?look={look}",
        clip_url=f"/videos/{video.id}/clip?start_s={shared['start_s']}&end_s={shared['end_s']}",
        **shared,
    )


def _event_hit(event: Event, shared: dict[str, Any]) -> Hit:
    return Hit(
        video=None,
        event=event.id,
        camera=event.camera,
        label=event.label,
        source=event.camera,
        time=event.time,
        thumbnail_url=f"/events/{event.id}/snapshot",
        clip_url=f"/events/{event.id}/clip",
        **shared | {"box": event.box},
    )
