"""Index one video from a file on this machine, carrying on from wherever any process left off."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from pathlib import Path

import numpy as np

from actiond.core.concurrency import cancel
from actiond.core.errors import InvalidError, SourceError
from actiond.core.settings import Settings
from actiond.library.encoders import Encoders
from actiond.library.entries import Entries
from actiond.library.parts import OvertakenError, Parts, Run
from actiond.library.survey.looks import Look
from actiond.library.survey.planner import Stretch
from actiond.library.survey.process import Facts, survey
from actiond.library.tags import Tagger
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.storage.tables.library import index_parts

PART_S, PART_ENTRIES = 300, 24
"""A part is stored when it has either. This is the most that a crash can cost."""
FOLLOW_S = 5
"""How long another process that has overtaken this one may make no progress before this one takes over."""
NICENESS = 10


class Indexer:
    def __init__(self, settings: Settings, engine: Engine, parts: Parts) -> None:
        self._engine, self._parts, self._patience_s = engine, parts, settings.decoder_patience_s
        self._tagger = Tagger(settings.cache_dir)
        self._running = 0

    async def index(self, video: str, path: Path, on_progress: Callable[[float], None] = lambda _: None) -> bool:
        """Whether there was anything left to do."""
        run = await self._parts.current_run(video)
        if run.is_finished:
            return False
        encoders = await Encoders.load(self._engine)
        self._running += 1
        try:
            while not run.is_finished:
                with suppress(OvertakenError):
                    await self._carry_on(encoders, run, path, on_progress)
                    break
                run = await self._follow(video)
        finally:
            self._running -= 1
        return True

    async def _carry_on(self, encoders: Encoders, run: Run, path: Path, on_progress: Callable[[float], None]) -> None:
        if run.duration_s is None or run.indexed_s < run.duration_s:
            run = await self._index_rest(encoders, run, path, on_progress)
        entries = await self._parts.entries(index_parts.c.video == run.video, index_parts.c.run == run.id)
        await self._parts.finish(run, await self._tagger.tags(encoders, entries))

    async def _index_rest(self, encoders: Encoders, run: Run, path: Path, on_progress: Callable[[float], None]) -> Run:
        state, draft = await _state_of(path), _Draft()
        threads = min(max(self._engine.pool.count // self._running, 1), 8)
        span = run.indexed_s, math.inf
        stretches = survey(path, span, threads=threads, niceness=NICENESS, patience_s=self._patience_s)
        async with aclosing(stretches), aclosing(self._encoded(encoders, stretches)) as encoded:
            async for stretch, facts, entries in encoded:
                draft.add(stretch, entries)
                is_full = len(draft.jpegs) >= PART_ENTRIES or stretch.end_s - run.indexed_s >= PART_S
                if is_full or not run.indexed_s or stretch.end_s >= facts.duration_s:
                    if await _state_of(path) != state:
                        raise InvalidError("The file changed while it was being indexed. Index it when it is complete.")
                    run = await self._parts.advance(run, stretch.end_s, facts, *draft.take())
                on_progress(min(stretch.end_s / facts.duration_s, 1))
        return run

    async def _encoded(
        self, encoders: Encoders, stretches: AsyncIterator[tuple[Stretch, Facts]]
    ) -> AsyncGenerator[tuple[Stretch, Facts, Entries], None]:
        """A core is left free until the next stretch is there. The decoder yields to the encoders, and would otherwise
        run only when they have nothing to do."""
        upcoming = asyncio.ensure_future(anext(stretches, None))
        try:
            while surveyed := await upcoming:
                upcoming = asyncio.ensure_future(anext(stretches, None))
                threads = asyncio.Semaphore(max(encoders.pool.count - 1, 1))
                upcoming.add_done_callback(lambda _, threads=threads: threads.release())  # type: ignore[misc]
                looks = [look for look in surveyed[0].looks if isinstance(look, Look)]
                yield *surveyed, await encoders.entries(looks, Priority.JOB, threads)
        finally:
            await cancel([upcoming])

    async def _follow(self, video: str) -> Run:
        """Wait for as long as another process makes progress."""
        before, run = None, await self._parts.current_run(video)
        while run != before and not run.is_finished:
            await asyncio.sleep(FOLLOW_S)
            before, run = run, await self._parts.current_run(video)
        return run


class _Draft:
    """The part that is being gathered."""

    def __init__(self) -> None:
        self.jpegs: list[bytes] = []
        self._entries: list[Entries] = []
        self._setting: tuple[Entries, bytes] | None = None
        self._has_setting = False

    def add(self, stretch: Stretch, entries: Entries) -> None:
        """`entries` are those of the stretch's new looks."""
        rows = (entries[number : number + 1] for number in range(len(entries)))
        for look in stretch.looks:
            if isinstance(look, Look):
                self._append(next(rows), look.thumbnail, is_setting=look.is_setting)
            elif self._setting:
                if not self._has_setting:  # each part has its own copy, and so stands alone
                    self._append(self._setting[0].copy(), self._setting[1], is_setting=True)
                    self._setting[0]["start_s"], self._setting[0]["follows_cut"] = look.start_s, False
                self._setting[0]["end_s"] = look.end_s

    def take(self) -> tuple[Entries, list[bytes]]:
        entries, jpegs = np.concatenate(self._entries), self.jpegs
        self._entries, self.jpegs, self._has_setting = [], [], False
        return entries, jpegs

    def _append(self, entry: Entries, jpeg: bytes, *, is_setting: bool) -> None:
        self._entries.append(entry)
        self.jpegs.append(jpeg)
        if is_setting:
            self._setting, self._has_setting = (entry, jpeg), True


async def _state_of(path: Path) -> tuple[int, int]:
    """To a decoder, a drive that is unplugged looks like a video that ends early."""
    try:
        facts = await asyncio.to_thread(path.stat)
    except OSError as error:
        raise SourceError(f"The file can no longer be read: {error.strerror}. Index it again to carry on.") from None
    return facts.st_size, facts.st_mtime_ns
