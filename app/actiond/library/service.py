"""What a worker, the command line and Python do with the library."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path

import numpy as np
from sqlalchemy import select

from actiond.core.errors import ConflictError, CrashError, InvalidError, NotFoundError, SourceError, TooLargeError
from actiond.core.settings import Settings
from actiond.library.encoders import Encoders, encoder_cards
from actiond.library.entries import Entries
from actiond.library.events import EventIndexer
from actiond.library.files import Files
from actiond.library.indexer import Indexer
from actiond.library.memory import MemoryIndex
from actiond.library.parts import Parts, is_stale
from actiond.library.queries import example_query, text_query
from actiond.library.search import Search, overlaps
from actiond.library.survey.looks import Look
from actiond.library.survey.process import survey
from actiond.library.videos import Videos
from actiond.live.events import Events
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.library import Example, Hits, SearchOptions, Video
from actiond.storage.database import Database
from actiond.storage.tables.library import index_parts, videos

LONGEST_EXAMPLE_S = 30
RETRY_REBUILD_S = 600

Progress = Callable[[float], None]

log = logging.getLogger(__name__)


class Library:
    def __init__(self, settings: Settings, engine: Engine, database: Database, videos: Videos, events: Events) -> None:
        self._settings, self._engine, self._database, self._videos = settings, engine, database, videos
        self._parts = Parts(database)
        self._indexer = Indexer(settings, engine, self._parts)
        self._events = EventIndexer(database, events, self._parts)
        self._search = Search(database, videos, MemoryIndex(self._parts, engine.pool))
        self._rebuild_failed_at: dict[str, float] = {}
        self._indexing: dict[str, asyncio.Event] = {}
        self.files = Files(database, videos)

    async def index(self, id: str, path: Path, on_progress: Progress = lambda _: None) -> bool:
        """Whether there was anything to do. A file that proves to be no video is taken out of the library."""
        while twin := self._indexing.get(id):  # a duplicate, in the same folder or sent twice
            await twin.wait()
        done = self._indexing[id] = asyncio.Event()
        try:
            return await self._indexer.index(id, path, on_progress)
        except (InvalidError, TooLargeError) as error:
            with suppress(NotFoundError):
                video = await self._videos.row(id)
                if video.tags is None and not (isinstance(error, CrashError) and video.indexed_s):
                    await self._videos.remove(id)
            raise
        finally:
            del self._indexing[id]
            done.set()

    async def add_upload(
        self, job: str, path: Path, *, digest: str, source: str, folder: str, on_progress: Progress
    ) -> Video:
        """Keep the file, and index it. Safe to repeat."""
        if not path.exists():
            raise InvalidError("The upload has been lost. Send it again.")
        async with self._database.transaction() as transaction:
            size, now = path.stat().st_size, time.time()
            id = await self._videos.add(
                transaction, digest=digest, size=size, source=source, folder=folder, recorded_at=now
            )
            await self._videos.note_upload(transaction, id, job)
        await self._videos.originals.keep(id, path)
        await self.index(id, path, on_progress)
        return await self._videos.get(id)

    async def find_text(self, text: str, options: SearchOptions, under: Path | None = None) -> Hits:
        encoders = await Encoders.load(self._engine)
        [vector] = await encoders.pool.run(Priority.REQUEST, encoders.siglip.texts, [text])
        return await self._search.run(text_query(encoders.lexicon, vector), options, under=under)

    async def find_like_file(
        self, path: Path, example: Example, options: SearchOptions, under: Path | None = None
    ) -> Hits:
        """Like a photo, or a clip's first half minute from `example.start_s`."""
        encoders = await Encoders.load(self._engine)
        span = example.start_s, min(example.end_s or math.inf, example.start_s + LONGEST_EXAMPLE_S)
        async with aclosing(survey(path, span, patience_s=self._settings.decoder_patience_s)) as stretches:
            looks = [look async for stretch, _ in stretches for look in stretch.looks if isinstance(look, Look)]
        entries = await encoders.entries(looks, Priority.REQUEST)
        is_photo = len(looks) == 1 and looks[0].end_s - looks[0].start_s < 1 and len(looks[0].frames) == 1
        query = example_query(entries, is_photo=is_photo)
        return await self._search.run(query, options, under=under)

    async def find_like_moment(self, example: Example, options: SearchOptions) -> Hits:
        """Like a part of an indexed video, or an event, which is itself left out."""
        query = example_query(await self._entries_of(example), is_photo=False)
        return await self._search.run(query, options, besides=example)

    async def index_events(self, *, may_download: bool = False) -> None:
        """A service that has never needed SigLIP does not download it for this."""
        if not may_download and not all(map(self._engine.loader.is_installed, encoder_cards())):
            return
        while waiting := await self._events.waiting():
            encoders = await Encoders.load(self._engine)
            if not any([await self._events.index(encoders, *event) for event in waiting]):
                return

    async def keep_up(self) -> None:
        await self._videos.remove_abandoned()
        await self._rebuild()

    async def _rebuild(self) -> None:
        """Index again what other encoders indexed. A video whose file is out of reach keeps what it has."""
        outdated = select(videos.c.id).where(videos.c.tags.is_not(None), is_stale() | ~videos.c.is_finished)
        for id in (await self._database.execute(outdated)).scalars():
            if time.monotonic() - self._rebuild_failed_at.get(id, -math.inf) < RETRY_REBUILD_S:
                continue
            try:
                await self.index(id, await self._videos.originals.local(await self._videos.row(id)))
            except (ConflictError, InvalidError, NotFoundError, SourceError) as error:
                if id not in self._rebuild_failed_at:
                    log.warning("Video %s cannot be indexed again just now. %s", id, error)
                self._rebuild_failed_at[id] = time.monotonic()

    async def _entries_of(self, example: Example) -> Entries:
        if example.event:
            entries = await self._parts.entries(index_parts.c.event == example.event)
            if not len(entries):
                raise NotFoundError("No such event has been indexed. Only `start` events are, soon after they begin.")
            return entries
        video = await self._videos.row(example.video or "")
        entries = await self._parts.entries(index_parts.c.video == video.id)
        entries = entries[overlaps(entries, example)]
        if not len(entries):
            raise InvalidError(f"Nothing is indexed at that time. The video is indexed up to {video.indexed_s:.1f} s.")
        # A fixed camera's setting lasts longer than anything asked for, and would only find that camera again.
        is_inside = entries["end_s"] - entries["start_s"] <= 2 * ((example.end_s or math.inf) - example.start_s)
        return np.asarray(entries[is_inside] if is_inside.any() else entries)
